"""Some of the samples' inputs, in memory, with the names that users know them by."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from gengap.arrays import Array, Matrix
from gengap.columns.coding import Feature
from gengap.rows.base import Rows
from gengap.rows.passes import Workers, on_sample
from gengap.samples import points as geometry
from gengap.samples.samples import Samples

MOST_ROWS = 20_000
MOST_CELLS = 2e6
SEARCHED_CELLS, SEARCHED_ROWS = 1e7, 100_000  # of a set in which the neighbours of other rows are sought
LEAST_SAMPLE = 200  # rows that are looked at, however wide they are
MOST_COLUMNS = 200  # wider inputs are embeddings or pixels, and no one column means anything
WIDEST = 1024  # wider inputs are folded, and have no columns to name


def _values(rows: Rows) -> Array:
    values: Matrix = rows.operand() if rows.is_numeric else rows.sketch(np.arange(len(rows)))
    if values.shape[1] > WIDEST:
        finite = values if sparse.issparse(values) else np.nan_to_num(values, posinf=0, neginf=0)
        values = geometry.folded(finite, geometry.DENSE_COLUMNS)
    return geometry.as_dense(values.toarray() if sparse.issparse(values) else values, None)[0]


def affordable(samples: Samples, cells: float = MOST_CELLS, rows: int = MOST_ROWS) -> int:
    """How many rows may be looked at."""
    inputs = samples.inputs
    width = geometry.DENSE_COLUMNS if inputs.is_sparse and inputs.width > WIDEST else inputs.width
    return int(np.clip(cells / width, LEAST_SAMPLE, rows))


@dataclass(frozen=True)
class Table:
    """A sample of the inputs as a dense matrix. `features` is empty unless the columns are the user's."""

    values: Array
    categorical: Array
    features: tuple[Feature, ...] = ()
    private: frozenset[str] = frozenset()  # the columns whose values must not be shown

    @classmethod
    def of(cls, samples: Samples, workers: Workers | None) -> "Table":
        values = on_sample(samples.inputs, np.arange(len(samples)), _values, workers)
        if values.shape[1] != samples.inputs.width or not samples.inputs.is_numeric:
            return cls(values, np.zeros(values.shape[1], bool))
        features = [feature for feature in samples.features for _ in range(feature.width)]
        features = features or [Feature(name, "number") for name in samples.columns]
        are_named = samples.raw is None
        return cls(values, samples.categorical, tuple(features) if are_named else (), samples.private)

    @property
    def has_columns(self) -> bool:
        """Whether its columns have names, and are few enough for one of them to mean something."""
        return 0 < len(self.features) <= MOST_COLUMNS

    def place_of(self, name: str) -> int:
        return [feature.name for feature in self.features].index(name)

    def may_show(self, column: int) -> bool:
        return self.features[column].name not in self.private

    def __len__(self) -> int:
        return len(self.values)

    def select(self, rows: Array) -> "Table":
        return replace(self, values=self.values[rows])

    def without(self, names: tuple[str, ...]) -> "Table":
        """Drop the columns with these names, unless none would be left."""
        kept = [place for place, feature in enumerate(self.features) if feature.name not in names]
        if len(kept) in (0, len(self.features)):
            return self
        features = tuple(self.features[place] for place in kept)
        return Table(self.values[:, kept], self.categorical[kept], features, self.private)

    def names(self, columns: list[int] | Array) -> tuple[str, ...]:
        """The distinct names of these columns. All the columns of an embedding share one."""
        return tuple(dict.fromkeys(self.features[place].name for place in columns)) if self.features else ()

    def spell(self, column: int, value: float) -> str:
        """A value as the user would write it."""
        feature = self.features[column]
        if np.isnan(value):
            return "empty"
        if feature.categories == ("absent", "present") and value >= 0:  # of a word in a text
            return feature.categories[int(value)]
        if self.categorical[column]:
            return repr(feature.categories[int(value)]) if value >= 0 else "a new category"
        if feature.kind == "date":
            return str(np.datetime64("2000-01-01") + np.timedelta64(round(value * 365.25), "D"))
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.3g}"
