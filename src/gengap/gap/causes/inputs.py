"""How the inputs of new rows differ from those of held-out training rows. No labels are needed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gengap.arrays import Array, numbered
from gengap.gap.causes import distances, overlap
from gengap.gap.causes.relevance import idle_columns
from gengap.gap.causes.state import Side, State
from gengap.gap.causes.table import Table
from gengap.samples import points as geometry
from gengap.samples.shift import Moved, Shift, moved_columns, tell_apart

CERTAIN = 0.95  # chance of being a new row, above which training has next to nothing like it
WIDESPREAD = 0.2  # share of the new rows; so many are worth knowing of, whatever they cost
LISTED_COLUMNS = 5
STRONG = 0.3  # of the distance of the column that moved most


def ignored_columns(state: State) -> tuple[str, ...]:
    """The columns whose changes do not matter: the split's dates and groups, and uninformative codes."""
    split = state.subject.validated.fit.samples.split

    def find() -> tuple[str, ...]:
        return *split.columns, *idle_columns([state.held_side, state.test_side])

    return state.subject.once(("ignored", state.repairs), find)


def input_sides(state: State) -> tuple[Side, Side]:
    """The held-out and the test rows, with only the columns in which a change could matter."""
    ignored = ignored_columns(state)
    return state.held_side.without(ignored), state.test_side.without(ignored)


def change_of_middle(old: Table, new: Table, column: int) -> str:
    """Describe how a column's median moved, or its mean if the medians are equal."""
    both = old.values[:, column], new.values[:, column]
    what, middles = "median", [float(np.nanmedian(values)) for values in both]
    if middles[0] == middles[1]:
        what, middles = "mean", [float(np.nanmean(values)) for values in both]
    was, now = (old.spell(column, middle) for middle in middles)
    return f"the {what} of {old.features[column].name!r} is {now}, against {was} in training"


def _change_in_words(old: Table, new: Table, column: int, chosen: Array | None) -> str:
    """Describe how a column changed. Shares are of all new rows, and a median is of the `chosen` ones."""
    before, after = old.values[:, column], new.values[:, column]
    name = repr(old.features[column].name)
    if not old.may_show(column):
        return f"{name} has other values than in training"
    missing = np.isnan(before).mean(), np.isnan(after).mean()
    is_emptied = chosen is not None and np.isnan(after[chosen]).mean() > 0.5 > missing[0]
    if is_emptied or abs(missing[1] - missing[0]) > WIDESPREAD or max(missing) == 1:
        return f"{name} is empty in {missing[1]:.0%} of the rows, against {missing[0]:.0%} in training"
    if old.categorical[column] or len(np.unique(np.r_[before, after])) <= 2:
        levels = np.unique(after[~np.isnan(after)])[: geometry.SURVEYED_ROWS]
        shares = np.array([[np.mean(side == level) for side in (before, after)] for level in levels])
        at = np.argmax(shares[:, 1] - shares[:, 0])
        value = old.spell(column, levels[at])
        return (
            f"{name} is {value} in {shares[at, 1]:.0%} of the rows, against {shares[at, 0]:.0%} in training"
        )
    if chosen is not None and not np.isnan(after[chosen]).all():
        new = new.select(chosen)
    return change_of_middle(old, new, column)


def where(facts: dict[str, Any]) -> str:
    """A clause that says where the inputs differ, from the result of `Comparison.facts`."""
    if facts.get("finding"):
        return f" ({facts['finding']})"
    return f", in {facts['columns'][0]!r}" if facts.get("columns") else ""


@dataclass(frozen=True)
class Comparison:
    """The inputs of held-out rows (`old`) beside those of new rows (`table`, `points` and `units`)."""

    old: Side
    table: Table
    points: Table
    units: Array

    @classmethod
    def of(cls, state: State) -> "Comparison":
        def make() -> Comparison:
            old, new = input_sides(state)
            return cls(old, new.table, new.points, new.scored.units)

        return state.subject.once(("comparison", state.repairs), make)

    def select(self, kept: Array) -> "Comparison":
        return Comparison(self.old, self.table.select(kept), self.points.select(kept), self.units[kept])

    @cached_property
    def shift(self) -> Shift:
        old = self.old.points
        return tell_apart(old.values, self.points.values, old.categorical, self.old.scored.units, self.units)

    @property
    def has_moved(self) -> bool:
        return self.shift.clear or bool(self.shift.moved)

    @cached_property
    def moved(self) -> tuple[Moved, ...]:
        """The columns of `table` that clearly differ, strongest first."""
        old = self.old.table
        counts = [float(len(np.unique(units))) for units in (self.old.scored.units, self.units)]
        return moved_columns(old.values, self.table.values, old.categorical, counts) if old.features else ()

    def _far_in(self, columns: Array) -> distances.Marked | None:
        old = self.old.points
        units = numbered(self.old.scored.units)
        certain = (self.shift.second > CERTAIN) & self.shift.clear
        values = old.values[:, columns], self.points.values[:, columns]
        return distances.far_rows(*values, old.categorical[columns], units, certain)

    @cached_property
    def far(self) -> distances.Marked | None:
        """The new rows that are unlike any old row.

        Many columns that stayed as they were can drown a few in which rows are new, such as the coordinates
        of new places. So the measurements that moved are also looked at alone.
        """
        old = self.old.points
        found = self._far_in(np.arange(old.values.shape[1]))
        moved = np.array([one.column for one in self.shift.moved], int)
        moved = moved[geometry.continuous_columns(old.values[:, moved]) & ~old.categorical[moved]]
        alone = self._far_in(moved) if 1 < len(moved) < old.values.shape[1] else None
        least = max(WIDESPREAD, found.new.mean() if found else 0)
        return alone if alone and alone.new.mean() > least else found

    def facts(self, chosen: Array | None = None) -> dict[str, Any]:
        """The `columns` in which the chosen new rows differ, and a `finding` about the first."""
        moved = self.moved if chosen is None or chosen.all() else self.select(chosen).moved
        if not moved:
            return {}
        old = self.old.table
        strong = [one.column for one in moved if one.distance >= STRONG * moved[0].distance]
        facts: dict[str, Any] = {"columns": old.names(strong)[:LISTED_COLUMNS]}
        is_plain = old.has_columns and old.features[strong[0]].width == 1
        if is_plain:
            facts["finding"] = _change_in_words(old, self.table, strong[0], chosen)
        return facts

    def chances(self, hardness: Array) -> list[Array]:
        """The propensity of being a new row, for old and new rows. `hardness` lists the old ones first."""
        old = self.old.points
        numbers = [one.column for one in self.shift.moved if not old.categorical[one.column]]
        values = np.vstack([old.values[:, numbers], self.points.values[:, numbers]])
        rough = np.r_[self.shift.first, self.shift.second]
        return overlap.balanced_chances(rough, hardness, values, len(old))
