"""Steps that are fitted to training rows, and turn coded columns into what a linear layer takes.

scikit-learn's imputer and scaler need the rows in one place. These take their sums from files that stream,
and from workers.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy import sparse

from gengap.arrays import Array, Matrix, as_array
from gengap.columns.coding import NEW
from gengap.rows.base import Rows
from gengap.rows.joined import in_one_array
from gengap.rows.passes import Workers, over_rows
from gengap.rows.sparse import SparseRows

Step = Callable[[Rows], Rows]
OUTLYING_SHARE = 0.02  # at each end of a column, outside its usual range
OUTLYING_RANGES = 5  # times that range; a lognormal column seldom reaches so far beyond it


@dataclass(frozen=True)
class Summary:
    """The count, mean and sum of squared deviations of each column, without its missing values."""

    count: Array
    mean: Array
    squares: Array  # the sum of squared deviations from it

    @classmethod
    def of(cls, inputs: Rows, workers: Workers | None) -> "Summary":
        return reduce(cls._merge, over_rows(inputs, cls._of_rows, "Averaging", workers))

    @classmethod
    def _of_rows(cls, inputs: Rows) -> "Summary":
        return reduce(cls._merge, (cls._of_batch(batch) for _, batch in inputs.operands("Averaging")))

    @classmethod
    def _of_batch(cls, batch: Matrix) -> "Summary":
        rows, width = batch.shape
        if not sparse.issparse(batch):
            known = np.isfinite(batch)
            first = np.nan_to_num(batch[known.argmax(0), np.arange(width)], posinf=0, neginf=0)
            shifted = np.where(known, batch - first, 0)  # so that a constant column has no spread at all
            mean = shifted.sum(0) / np.maximum(known.sum(0), 1)
            return cls(known.sum(0), first + mean, (np.where(known, shifted - mean, 0) ** 2).sum(0))
        known = np.isfinite(batch.data)
        columns = batch.indices[known]
        count = rows - np.bincount(batch.indices[~known], minlength=width)
        mean = np.bincount(columns, batch.data[known], width) / np.maximum(count, 1)
        zeros = count - np.bincount(columns, minlength=width)
        squares = np.bincount(columns, (batch.data[known] - mean[columns]) ** 2, width) + zeros * mean**2
        return cls(count, mean, squares)

    def _merge(self, other: "Summary") -> "Summary":
        count = self.count + other.count
        share = other.count / np.maximum(count, 1)
        step = other.mean - self.mean
        squares = self.squares + other.squares + step**2 * self.count * share
        return Summary(count, self.mean + step * share, squares)


@dataclass(frozen=True)
class Fill:
    """Fills missing values with the mean, and adds a 0/1 indicator for each `marked` column."""

    means: Array
    marked: Array

    @classmethod
    def fit(cls, summary: Summary, rows: int, marks: bool, codes: Array) -> "Fill":
        """The `codes` of categories have no mean, and keep their missing values."""
        is_code = np.isin(np.arange(len(summary.mean)), codes)
        marked = np.flatnonzero((summary.count < rows) & ~is_code & marks)
        return cls(np.where(is_code, np.nan, summary.mean), marked)

    def _filled(self, batch: Matrix) -> Matrix:
        if not sparse.issparse(batch):
            known = np.isfinite(batch)
            return np.hstack([np.where(known, batch, self.means), ~known[:, self.marked]])
        known = np.isfinite(batch.data)
        filled = batch.copy()
        filled.data = np.where(known, batch.data, self.means[batch.indices])
        marks = sparse.csr_array((1.0 - known, batch.indices, batch.indptr), batch.shape)
        return sparse.hstack([filled, marks[:, self.marked]], "csr")

    def __call__(self, inputs: Rows) -> Rows:
        return in_one_array(inputs.mapped(self._filled, inputs.width + len(self.marked)))


@dataclass(frozen=True)
class Scale:
    """Standardises the columns. Sparse rows are not centred, which the intercept makes up for."""

    centre: Array
    deviation: Array

    @classmethod
    def fit(cls, summary: Summary, inputs: Rows, codes: Array) -> "Scale":
        centre = np.zeros(inputs.width) if inputs.is_sparse else summary.mean.copy()
        deviation = np.where(summary.squares > 0, np.sqrt(summary.squares / len(inputs)), 1.0)
        centre[codes] = 0
        deviation[codes] = 1
        return cls(centre, deviation)

    def _scaled(self, batch: Matrix) -> Matrix:
        if sparse.issparse(batch) and not self.centre.any():
            return batch @ sparse.diags_array(1 / self.deviation)
        return (as_array(batch, "X") - self.centre) / self.deviation

    def __call__(self, inputs: Rows) -> Rows:
        return in_one_array(inputs.mapped(self._scaled))


class OneHot:
    """One-hot codes the columns at these places. Missing is a category; an unseen one gets all zeros."""

    def __init__(self, inputs: Rows, places: Array):
        from sklearn.preprocessing import OneHotEncoder

        known = {int(place): np.unique(inputs.column(place))[:, None] for place in places}
        self.encoders = {
            place: OneHotEncoder(handle_unknown="ignore").fit(codes) for place, codes in known.items()
        }
        self.width = inputs.width + sum(len(codes) - 1 for codes in known.values())

    def _blocks(self, batch: Array) -> list[Matrix]:
        blocks = []
        start = 0
        for place, encoder in self.encoders.items():
            blocks += [batch[:, start:place], encoder.transform(batch[:, [place]])]
            start = place + 1
        return [*blocks, batch[:, start:]]

    def _dense(self, batch: Array) -> Array:
        return np.hstack([as_array(block, "X") for block in self._blocks(batch)])

    def __call__(self, inputs: Rows) -> Rows:
        if inputs.on_disk or not SparseRows.pays(len(inputs) * inputs.width, len(inputs), self.width):
            return in_one_array(inputs.mapped(self._dense, self.width))
        return SparseRows(sparse.hstack(list(map(sparse.csr_array, self._blocks(inputs.matrix()))), "csr"))


@dataclass(frozen=True)
class Keep:
    """Keeps only the columns at these places."""

    places: Array

    def _kept(self, batch: Matrix) -> Matrix:
        return batch[:, self.places]

    def __call__(self, inputs: Rows) -> Rows:
        return in_one_array(inputs.mapped(self._kept, len(self.places)))


@dataclass(frozen=True)
class AsCategory:
    """One column's numbers as codes: their places among the known `numbers`, or `NEW`."""

    place: int
    numbers: Array

    def _coded(self, batch: Array) -> Array:
        values = batch[:, self.place]
        codes = np.where(np.isin(values, self.numbers), np.searchsorted(self.numbers, values), NEW)
        coded = batch.copy()
        coded[:, self.place] = np.where(np.isnan(values), np.nan, codes)
        return coded

    def __call__(self, inputs: Rows) -> Rows:
        return in_one_array(inputs.mapped(self._coded))


@dataclass(frozen=True)
class Clip:
    """Far outliers, such as a mistyped year, are pulled in to the range of the other training values."""

    low: Array
    high: Array

    @classmethod
    def fit(cls, values: Array, codes: Array) -> "Clip":
        """Only columns with a value that lies many times their usual range away are clipped."""
        first, last = np.quantile(values, [OUTLYING_SHARE, 1 - OUTLYING_SHARE], axis=0)
        reach = np.where(last > first, OUTLYING_RANGES * (last - first), np.inf)
        reach[codes] = np.inf
        usual = np.where((first - reach <= values) & (values <= last + reach), values, np.nan)
        low, high = np.nanmin(usual, 0), np.nanmax(usual, 0)
        return cls(np.where(values.min(0) < low, low, -np.inf), np.where(values.max(0) > high, high, np.inf))

    @property
    def places(self) -> Array:
        return np.flatnonzero(np.isfinite(self.low) | np.isfinite(self.high))

    def _clipped(self, batch: Array) -> Array:
        return np.clip(batch, self.low, self.high)

    def __call__(self, inputs: Rows) -> Rows:
        return in_one_array(inputs.mapped(self._clipped))


def apply(steps: Sequence[Step], inputs: Rows) -> Rows:
    for step in steps:
        inputs = step(inputs)
    return inputs
