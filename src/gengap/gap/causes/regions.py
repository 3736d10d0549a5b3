"""The range or category of one column in which a value of each row is unlike that of the other rows."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from gengap.arrays import Array
from gengap.gap.causes.losses import FEWEST_ROWS
from gengap.gap.causes.table import Table

LEAST_SHARE = 0.04  # of the rows, on either side


@dataclass(frozen=True)
class Region:
    """A condition on one column. `deviations` is the z-score of the mean inside against that outside."""

    column: int
    relation: Literal["above", "at most", "equal"]
    value: float
    deviations: float

    def holds(self, values: Array) -> Array:
        own = values[:, self.column]
        if self.relation == "equal":
            return np.isnan(own) if np.isnan(self.value) else own == self.value
        return own > self.value if self.relation == "above" else own <= self.value

    def words(self, table: Table) -> str:
        relation = "" if self.relation == "equal" else f"{self.relation} "
        return f"{table.features[self.column].name!r} is {relation}{table.spell(self.column, self.value)}"


def _best_region(table: Table, column: int, scores: Array) -> Region:
    """The threshold or category of a column that best separates high standardised `scores` from low."""
    levels, places, counts = np.unique(table.values[:, column], return_inverse=True, return_counts=True)
    sums = np.bincount(places, scores)
    known = ~np.isnan(levels)
    single = ~known | table.categorical[column] | (len(levels) <= 2)
    options = {"equal": (levels[single], sums[single], counts[single])}
    if not single.all():
        below, count_below = np.cumsum(sums[known]), np.cumsum(counts[known])
        options["at most"] = levels[known], below, count_below
        options["above"] = levels[known], below[-1] - below, count_below[-1] - count_below
    best = Region(column, "equal", np.inf, 0.0)
    fewest = max(LEAST_SHARE * len(scores), FEWEST_ROWS)
    for relation, (values, totals, inside) in options.items():
        outside = len(scores) - inside
        spreads = np.sqrt(np.maximum(inside * outside, 1) / len(scores))
        deviations = np.where(np.minimum(inside, outside) >= fewest, totals / spreads, 0)
        if deviations.max(initial=0) > best.deviations:
            best = Region(column, relation, values[deviations.argmax()], deviations.max())  # type: ignore[arg-type]
    return best


def high_regions(table: Table, values: Array) -> list[Region]:
    """For each column that is not private, where `values` are highest. The clearest comes first."""
    if not table.has_columns or not len(values) or not values.std() > 0:
        return []
    scores = (values - values.mean()) / values.std()
    shown = filter(table.may_show, range(len(table.features)))
    regions = [_best_region(table, column, scores) for column in shown]
    return sorted((one for one in regions if one.deviations), key=lambda one: -one.deviations)
