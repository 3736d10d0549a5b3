"""Empty cells, NaN and infinity: refused, dropped or filled in, as the user chooses."""

from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np
from scipy import sparse

from gengap.arrays import Array, Matrix, all_finite
from gengap.errors import InputError, option
from gengap.notes import Notes
from gengap.rows.base import ArrayRows, Rows
from gengap.rows.given import GivenRows
from gengap.rows.passes import Workers, over_rows
from gengap.rows.raw import Form, ObjectRows, is_raw
from gengap.rows.sparse import SparseRows
from gengap.samples.dataset import Dataset

LARGEST = 1e100  # squares of squares of larger values overflow


def _absent(values: Array | None, rows: int) -> Array:
    if values is None:
        return np.zeros(rows, bool)
    absent = values == "" if values.dtype == object else ~np.isfinite(values)
    return np.asarray(absent.reshape(rows, -1).any(1))


def _scan_objects(values: Array) -> tuple[Array, int, str]:
    """Empty texts. The cells of a frame are left to the pipeline, which may fill them in."""
    empty = np.array([values.ndim == 1 and (not is_raw(item) or item == "") for item in values])
    return empty, int(empty.sum()), f"data row {empty.argmax() + 1}" if empty.any() else ""


@dataclass
class Gaps:
    incomplete: Array  # for each row
    count: int = 0  # of cells
    first_feature: int = 0


def _places_of_gaps(batch: Matrix) -> tuple[Array, Array]:
    """Their rows and features, row by row."""
    if not sparse.issparse(batch):
        rows, features = np.nonzero(~np.isfinite(batch))
        return rows, features
    cells = batch.tocoo()
    is_gap = ~np.isfinite(cells.data)
    return cells.row[is_gap], cells.col[is_gap]


def _is_plainly_whole(inputs: Rows) -> bool:
    """Numbers of up to four bytes cannot be too large, so in memory they need no copy in float64."""
    if type(inputs) is not ArrayRows:
        return False
    samples = inputs.read(slice(None))
    return samples.dtype.kind in "biuf" and samples.itemsize <= 4 and all_finite(samples)


def _gaps(name: str, is_first: Array | None, inputs: Rows) -> Gaps:
    """`is_first` marks the features that begin a cell."""
    found = Gaps(np.zeros(len(inputs), bool))
    if _is_plainly_whole(inputs):
        return found
    for part, batch in inputs.operands("Checking values"):
        values = batch.data if sparse.issparse(batch) else batch
        with np.errstate(over="ignore", invalid="ignore"):
            if np.vdot(values, values) < LARGEST:
                continue
        if (np.abs(values[np.isfinite(values)]) > LARGEST**0.7).any():
            raise InputError(f"{name} has values beyond ±1e70, too large to square. Rescale or remove them.")
        rows, features = _places_of_gaps(batch)
        if not len(rows):
            continue
        cells = features if is_first is None else np.cumsum(is_first)[features]
        found.first_feature = found.first_feature if found.count else int(features[0])
        found.count += 1 + int(np.count_nonzero(np.diff(rows) | np.diff(cells)))
        found.incomplete[part.start + rows] = True
    return found


def _known_sums(inputs: Rows) -> Array:
    """(2, features): the sum of each feature's values, and their number."""
    sums = np.zeros((2, inputs.width))
    for _, batch in inputs.operands("Averaging"):
        values = batch.data if sparse.issparse(batch) else batch.ravel()
        features = batch.indices if sparse.issparse(batch) else np.arange(batch.size) % inputs.width
        is_known = np.isfinite(values)
        sums[0] += np.bincount(features[is_known], values[is_known], inputs.width)
        sums[1] += batch.shape[0] - np.bincount(features[~is_known], minlength=inputs.width)
    return sums


class MissingValues:
    """Applies one policy to a training set and then to others, with the training set's means."""

    def __init__(self, policy: str | None, form: Form, notes: Notes, workers: Workers | None):
        # Without a policy, a learner that can take missing values gets them. Category codes have no mean.
        self.keeps = (policy is None and form is not Form.NUMBERS) or (
            policy == "mean" and form is Form.CODES
        )
        self.policy = "drop" if self.keeps else policy or "refuse"
        self.notes = notes
        self.workers = workers
        self.training: Dataset | None = None

    def _means(self) -> Array:
        assert self.training is not None
        inputs = self.training.inputs
        if isinstance(inputs, GivenRows) and sparse.issparse(inputs.values):
            inputs = SparseRows(inputs.values)
        parts = over_rows(inputs, _known_sums, "Averaging", self.workers)
        total, count = reduce(np.add, parts)
        return total / np.maximum(count, 1)

    def _filled(self, inputs: Rows) -> Rows:
        assert self.training is not None
        if isinstance(inputs, GivenRows) and sparse.issparse(inputs.values):
            return GivenRows(SparseRows(inputs.values).gaps_filled(self._means()).values)
        if isinstance(inputs, GivenRows) and isinstance(self.training.inputs, GivenRows):
            return inputs.filled(self.training.inputs)
        return inputs.gaps_filled(self._means())

    def apply(self, data: Dataset) -> Dataset:
        self.training = self.training or data
        incomplete, count, place = (np.zeros(len(data), bool), 0, "") if self.keeps else self._scan(data)
        unlabelled = _absent(data.labels, len(data)) | _absent(data.groups, len(data))
        if self.policy == "refuse" and (count or unlabelled.any()):
            place = place or f"the label or group of data row {unlabelled.argmax() + 1}"
            raise InputError(
                f"{data.name} has {count + unlabelled.sum():,} missing, NaN or infinite value(s), the first "
                f"in {place}. Mend them, or give {option('missing', 'drop')} or {option('missing', 'mean')}. "
                f"Boosting takes them as they are: {option('learner', 'boosting')}."
            )
        fillable = self.policy == "mean" and not isinstance(data.inputs, ObjectRows)
        if count and fillable:
            data = replace(data, inputs=self._filled(data.inputs))
            self.notes.add(f"{data.name}: {count:,} missing value(s) take the training set's mean.")
        dropped = unlabelled if fillable else unlabelled | incomplete
        if dropped.all():
            raise InputError(
                f"Every row of {data.name} has a missing value or label. Try --ignore or --missing mean."
            )
        if dropped.any():
            self.notes.add(f"{data.name}: left out {dropped.sum():,} row(s) with a missing value or label.")
            return data.select(np.flatnonzero(~dropped))
        return data

    def _scan(self, data: Dataset) -> tuple[Array, int, str]:
        """Which rows are incomplete, how many cells are missing, and where the first is."""
        if isinstance(data.inputs, ObjectRows):
            return _scan_objects(data.inputs.values)
        if isinstance(data.inputs, GivenRows):
            absent = data.inputs.absent()
            incomplete = absent > 0
            return incomplete, int(absent.sum()), f"data row {incomplete.argmax() + 1}" * bool(absent.any())
        names = np.array(data.columns or ())
        # A one-hot or vector column is several features, but one cell.
        is_first = np.r_[True, names[1:] != names[:-1]] if len(names) else None
        scan = partial(_gaps, data.name, is_first)
        parts = list(over_rows(data.inputs, scan, "Checking values", self.workers))
        incomplete = np.concatenate([part.incomplete for part in parts])
        first = next((part.first_feature for part in parts if part.count), None)
        if first is None:
            return incomplete, 0, ""
        column = repr(str(names[first])) if len(names) else first + 1
        place = f"data row {incomplete.argmax() + 1}, column {column}"
        return incomplete, sum(part.count for part in parts), place
