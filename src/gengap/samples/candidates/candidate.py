"""What a detector looks at, and what it proposes."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np
import pyarrow as pa

from gengap.arrays import Array, Matrix
from gengap.columns.kinds import Column
from gengap.metrics.intervals import effective_count
from gengap.samples import points
from gengap.samples.labels import is_absent
from gengap.samples.splits import Split

FEWEST_GROUPS = 5  # with fewer, holding some out tells nothing
FILES = "file name"  # the column that holds the paths of images


class Standing(Enum):
    """How far a candidate is believed before anything is measured."""

    DECLARED = auto()  # an option names it
    NAMED = auto()  # dates, or an identifier by its name
    MEASURED = auto()  # only if the measurement bears it out
    SECOND = auto()  # it never leads, but its score may be shown


@dataclass(frozen=True, eq=False)
class Candidate:
    """One reading of how the rows depend on each other: a grouping, or an order."""

    split: Split  # which holds rows out under this reading
    values: Array  # each row's group, numbered from 0; or its time, with -inf for none
    standing: Standing
    option: str  # that would make it lead
    # From the cells of the split's first column to the names of the groups, so that other sets get them too.
    read: Callable[[Array], Array] | None = None
    detector: str = "option"

    @property
    def is_named(self) -> bool:
        """Whether it is credible without a measurement."""
        return self.standing in (Standing.DECLARED, Standing.NAMED)

    @property
    def is_order(self) -> bool:
        return self.split.kind == "time"

    @property
    def is_column(self) -> bool:
        """Whether its groups are simply the values of its columns."""
        return self.read is np.asarray or (self.standing is Standing.DECLARED and not self.is_order)

    @property
    def count(self) -> int:
        """The number of groups, or of distinct times."""
        return len(np.unique(self.values)) if self.is_order else int(self.values.max()) + 1


@dataclass(frozen=True, eq=False)
class Sheet:
    """All that is known of one set of rows. A table of predictions has `columns`, and no `inputs`."""

    rows: int
    columns: Mapping[str, Column]  # of a table, but for its target
    ignored: Collection[str] = ()  # those of them that may only show that the file was sorted
    targets: Array | None = None  # class numbers (rows,), or numbers (rows, outputs)
    inputs: Matrix | None = None
    categorical: Array | None = None  # whether each input holds the codes of categories
    names: Sequence[str] = ()  # the column behind each input, if they came from a table
    near_copies: Callable[[], Array | None] = field(default=lambda: None)

    def of_kind(self, *kinds: str) -> dict[str, Array]:
        """The values of the columns that hold one of these kinds, and are not ignored."""
        chosen = {name: column.values for name, column in self.columns.items() if column.kind in kinds}
        return {name: values for name, values in chosen.items() if name not in self.ignored}

    def dense(self, rows: Array, without: Collection[str] = ()) -> tuple[Array, Array]:
        """Some rows' inputs, less those of these columns, and which of them are categories."""
        if self.inputs is None:
            return np.zeros((len(rows), 0)), np.zeros(0, bool)
        values, categorical = points.as_dense(self.inputs[rows], self.categorical)
        kept = [name not in without for name in self.names] or slice(None)
        return values[:, kept], categorical[kept]


def group_numbers(values: Array) -> Array:
    """Each row's group, numbered from 0, with numbers in their order. Each empty cell is its own group."""
    if values.dtype == object:
        values = np.where(values == "", np.nan, pa.array(values, pa.string()).dictionary_encode().indices)
    absent = is_absent(values)
    return np.unique(np.where(absent, np.nan, values), return_inverse=True, equal_nan=False)[1]


def effective_groups(groups: Array) -> int:
    """How many groups of equal size these are worth. Rows that are alone in their group do not count."""
    sizes = np.bincount(groups)
    return round(effective_count(sizes[sizes > 1])) if sizes.max() > 1 else 0


def follows(values: Array, groups: Array) -> bool:
    """Whether all the rows of a group have the same value."""
    member = np.empty(groups.max() + 1, np.int64)
    member[groups] = np.arange(len(groups))
    return bool((values == values[member[groups]]).all())
