"""How the inputs of new rows differ from those of the training rows. No labels are needed."""

from dataclasses import dataclass

import numpy as np

from gengap.arrays import Array
from gengap.gap.causes import distances, overlap
from gengap.gap.causes.regions import MOST_COLUMNS
from gengap.gap.causes.table import Table
from gengap.samples import points as geometry
from gengap.samples.shift import Moved, Shift, moved_columns, tell_apart

CERTAIN = 0.95  # chance of being a new row, above which training has next to nothing like it
NAMED_COLUMNS = 5
STRONG = 0.3  # of the distance of the column that moved most
RESCALED = 2.5  # a column's spread and its middle grow by this factor, or shrink by it, in other units


def _commonest(values: Array) -> tuple[float, float]:
    levels, counts = np.unique(values, return_counts=True)
    return levels[counts.argmax()], counts.max() / len(values)


def _change_in_words(train: Table, new: Table, column: int) -> str:
    before, after = train.values[:, column], new.values[:, column]
    name = repr(train.features[column].name)
    gaps = np.isnan(before).mean(), np.isnan(after).mean()
    if abs(gaps[1] - gaps[0]) > 0.2 or max(gaps) == 1:
        return f"{name} is empty in {gaps[1]:.0%} of them, against {gaps[0]:.0%} in training"
    if train.categorical[column] or len(np.unique(np.r_[before, after])) <= 2:
        levels = np.unique(after[~np.isnan(after)])[: geometry.SURVEYED_ROWS]
        shares = np.array([[np.mean(side == level) for side in (before, after)] for level in levels])
        at = np.argmax(shares[:, 1] - shares[:, 0])
        value = train.spell(column, levels[at])
        return f"{name} is {value} in {shares[at, 1]:.0%} of them, against {shares[at, 0]:.0%} in training"
    middles = [np.nanmedian(side) for side in (before, after)]
    what = "median"
    if middles[0] == middles[1]:
        what, middles = "mean", [np.nanmean(side) for side in (before, after)]
    old, now = (train.spell(column, middle) for middle in middles)
    words = f"the {what} of {name} is {now}, against {old} in training"
    with np.errstate(divide="ignore", invalid="ignore"):
        factors = np.abs([middles[1] / middles[0], np.nanstd(after) / np.nanstd(before)])
        is_rescaled = (np.abs(np.log(factors)) > np.log(RESCALED)).all() and 0.5 < factors[0] / factors[1] < 2
    return f"{words}, as if in other units" if is_rescaled else words


def moved_facts(train: Table, new: Table, moved: tuple[Moved, ...]) -> dict:
    """The `columns` and the `finding` of a cause."""
    if not moved or not train.features:
        return {}
    strong = [one.column for one in moved if one.distance >= STRONG * moved[0].distance]
    names = train.names(strong)[:NAMED_COLUMNS]
    if len(train.features) > MOST_COLUMNS or train.features[strong[0]].width > 1:
        return {"columns": names}
    return {"columns": names, "finding": _change_in_words(train, new, strong[0])}


@dataclass(frozen=True)
class Comparison:
    """`units` number the independent rows of each table."""

    train: Table
    new: Table
    units: tuple[Array, Array]
    shift: Shift
    far: distances.Marked | None

    @classmethod
    def of(cls, train: Table, new: Table, train_units: Array, new_units: Array) -> "Comparison":
        units = tuple(np.unique(own, return_inverse=True)[1] for own in (train_units, new_units))
        shift = tell_apart(train.values, new.values, train.categorical, *units)
        certain = (shift.second > CERTAIN) & shift.clear
        far = distances.far_rows(train.values, new.values, train.categorical, units[0], certain)
        return cls(train, new, (units[0], units[1]), shift, far)

    @property
    def familiar(self) -> Array:
        """Which new rows are of the kinds that training had."""
        return np.ones(len(self.new), bool) if self.far is None else ~self.far.new

    @property
    def has_moved(self) -> bool:
        return self.shift.clear or bool(self.shift.moved)

    def moved(self, chosen: Array) -> tuple[Moved, ...]:
        """The columns in which the chosen new rows differ from the training rows."""
        if chosen.all():
            return self.shift.moved
        counts = [float(len(np.unique(own))) for own in (self.units[0], self.units[1][chosen])]
        return moved_columns(self.train.values, self.new.values[chosen], self.train.categorical, counts)

    def facts(self, chosen: Array) -> dict:
        return moved_facts(self.train, self.new.select(chosen), self.moved(chosen))

    def balance(self, hardness: Array) -> overlap.Balance:
        """Of the training rows and the familiar new ones. `hardness` is of both, in that order."""
        values = np.vstack([self.train.values, self.new.values[self.familiar]])
        numbers = [one.column for one in self.moved(self.familiar) if not self.train.categorical[one.column]]
        rough = np.r_[self.shift.first, self.shift.second[self.familiar]]
        return overlap.Balance.of(rough, hardness, values[:, numbers], len(self.train))
