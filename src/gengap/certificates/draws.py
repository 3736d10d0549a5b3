"""Held-out rows as draws from the data to come, and the bounds that they give on it."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from gengap.arrays import Array, numbered
from gengap.certificates.claims import INDEPENDENT, INDEPENDENT_GROUPS, Found, NotApplicable
from gengap.metrics.concentration import betting_bound, clopper_pearson, empirical_bernstein

if TYPE_CHECKING:
    from gengap.certificates.readings import Weighed


@dataclass(frozen=True)
class Draws:
    """How the held-out rows were sampled. `suspect` rows are repeats, or were seen in training.

    They count only where they raise a bound: dropping them all would hide a hard case that is common.
    `others` are further ways in which the rows may have been sampled. Each bound is the highest over all.
    """

    suspect: Array
    groups: Array | None = None
    withheld: str | None = None  # why the rows are no such draws
    unknown: int = 0  # further rows with no label, each of which may be the worst
    others: tuple["Draws", ...] = ()
    readings: tuple["Weighed", ...] = ()  # every candidate that was weighed

    @classmethod
    def of(cls, suspect: Array, groups: Array | None) -> Self:
        alone = groups is None or numbered(groups).max() + 1 == len(groups)
        return cls(suspect, None if alone else groups)

    @property
    def groupings(self) -> list[Array]:
        """Every grouping of the rows that a bound or a verdict must respect."""
        found = [one.values for one in self.readings if one.reading.kind == "groups"] or [self.groups]
        return [groups for groups in found if groups is not None]

    @property
    def assumes(self) -> str:
        return INDEPENDENT if self.groups is None else INDEPENDENT_GROUPS

    def within(self, chosen: Array | slice) -> "Draws":
        groups = None if self.groups is None else self.groups[chosen]
        others = tuple(one.within(chosen) for one in self.others)
        return replace(self, suspect=self.suspect[chosen], groups=groups, others=others)

    def _check(self) -> None:
        if self.withheld:
            raise NotApplicable(self.withheld)

    def need_independent_rows(self) -> None:
        self._check()
        if any(one.groups is not None for one in (self, *self.others)):
            raise NotApplicable("It needs independent rows, and these are in groups.")

    def need_fresh_rows(self) -> None:
        """Refuse unless every row is independent, labelled and not repeated."""
        self.need_independent_rows()
        if self.unknown or self.suspect.any():
            raise NotApplicable("It needs test rows that all have labels, and of which none is repeated.")

    def _by_unit(self, values: Array, counted: Array | slice = slice(None)) -> Array:
        if self.groups is None:
            return values[counted]
        places = numbered(self.groups[counted])
        return np.bincount(places, values[counted]) / np.bincount(places)

    def _found(self, value: float, values: Array, constants: dict[str, float], method: str) -> Found:
        return Found(value, constants, method, float(self._by_unit(values).mean()), self.assumes)

    def _over_groups(
        self, values: Array, counted: Array, largest: float, level: float, times: float
    ) -> Found:
        means = self._by_unit(values, counted)
        value = largest * betting_bound(np.minimum(means / (largest or 1), 1), level, times)
        return self._found(value, values, {"groups": len(means)}, "betting over groups")

    def _highest(self, find: Callable[["Draws"], Found]) -> Found:
        self._check()
        return max(map(find, (self, *self.others)), key=lambda found: found.value)

    def rate(self, events: Array, level: float, times: float = 1) -> Found:
        """Upper bound on the future rate of `events`. `times` gives it for that many times the rows."""
        return self._highest(lambda draws: draws._rate(events, level, times))

    def mean(self, losses: Array, largest: float, level: float, times: float = 1) -> Found:
        """Upper bound on the future mean of losses that lie between 0 and `largest`."""
        return self._highest(lambda draws: draws._mean(losses, largest, level, times))

    def quantile(self, errors: Array, share: float, level: float) -> Found:
        """Upper bound on the `share` quantile of future errors."""
        return self._highest(lambda draws: draws._quantile(errors, share, level))

    def _rate(self, events: Array, level: float, times: float = 1) -> Found:
        counted = events | ~self.suspect
        if not counted.any():
            raise NotApplicable("No test row counts toward it.")
        if self.groups is not None:
            return self._over_groups(events * 1.0, counted, 1.0, level, times)
        mistakes = int(events.sum()) + self.unknown
        rows = int(counted.sum()) + self.unknown
        value = clopper_pearson(mistakes * times, rows * times, level)
        return self._found(value, events, {"mistakes": mistakes, "rows": rows}, "Clopper–Pearson")

    def _mean(self, losses: Array, largest: float, level: float, times: float) -> Found:
        if (~self.suspect).sum() < 2:
            raise NotApplicable("It needs at least two test rows.")
        counted = ~self.suspect | (losses > losses[~self.suspect].mean())
        if self.groups is not None:
            return self._over_groups(losses, counted, largest, level, times)
        taken = np.r_[losses[counted], np.full(self.unknown, largest)]
        value = empirical_bernstein(taken, largest, level, times)
        return self._found(value, losses, {"range": largest, "rows": len(taken)}, "empirical Bernstein")

    def _quantile(self, errors: Array, share: float, level: float) -> Found:
        """Bisect over the observed errors. The test is monotone, so the search needs no correction."""
        ordered = np.unique(errors)
        place = bisect_left(ordered, True, key=lambda top: self._rate(errors > top, level).value <= 1 - share)
        if place == len(ordered):
            raise NotApplicable(f"The test rows are too few for the {100 * share:g}% quantile.")
        found = self._rate(errors > ordered[place], level)
        at = bisect_left(ordered, True, key=lambda top: self._by_unit((errors <= top) * 1.0).mean() >= share)
        return found._replace(value=float(ordered[place]), measured=float(ordered[at]))
