"""Later rows as the unseen ones: periods of one length, each scored by a fit to all the earlier rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from gengap.arrays import Array
from gengap.errors import InputError, option
from gengap.metrics.metric import Metric
from gengap.metrics.next_period import next_loss
from gengap.metrics.scores import Scores
from gengap.samples.horizon import Horizon, named_unit, round_durations
from gengap.samples.splits import Estimate, Fold, Split, plain_estimate

if TYPE_CHECKING:
    from gengap.samples.samples import Samples

DEFAULT_SHARE = 0.2  # of the span of the dates, or of the rows
LEAST_TRAINED = 0.15  # of the rows; a fit to fewer says too little about the fit to all of them
PERIODS = (6, 24)  # at most; and at most while they hold under SCORED_ROWS in all
SCORED_ROWS = 200
LEAST_STEPS = 0.75  # from one time to the next, in a horizon; under 1, so that "30D" serves monthly dates


@dataclass(frozen=True)
class TimeSplit(Split):
    """With no column, the time is the place in the file. Equal times are never on both sides."""

    is_date: bool = False
    horizon: Horizon | None = None  # the length of the next period and of each past one; None for the default
    share: float = DEFAULT_SHARE  # of the rows that a horizon in rows is, so that it serves subsets too

    kind = "time"
    fewest_folds = 3

    @classmethod
    def of(
        cls, times: Array, columns: tuple[str, ...] = (), is_date: bool = False, horizon: object = None
    ) -> "TimeSplit":
        """The split for rows with these times. `horizon` is as the user gave it, or None for the default.

        The default is the round duration nearest a fifth of the dates' span, or the next shorter one that
        gives three periods. Without dates it is a fifth of the rows.
        """
        ordered = np.sort(times)
        known = ordered[np.isfinite(ordered)]
        distinct = len(np.unique(known))

        def split(length: Horizon) -> "TimeSplit":
            share = DEFAULT_SHARE if length.is_duration else length.count / len(times)
            return cls(columns, is_date, length, share)

        if horizon is not None:
            return split(Horizon.read(horizon))._checked(ordered)
        if is_date and (step := _usual_step(ordered)):
            # A few mistaken dates, such as 1900-01-01, do not stretch the span.
            first, last = np.quantile(known, [0.01, 0.99], method="nearest")
            for length in round_durations(max(DEFAULT_SHARE * (last - first + step), step)):
                if length.years < LEAST_STEPS * step:
                    break
                if len(split(length)._cuts(ordered)) >= min(cls.fewest_folds, distinct - 1):
                    return split(length)
        rows = max(DEFAULT_SHARE * len(times), len(known) / max(distinct, 1), 1)
        return split(Horizon(round(float(f"{rows:.2g}")), "row"))

    def settled(self, times: Array) -> "TimeSplit":
        """This split, with the default horizon for these times if it has none."""
        return self if self.horizon else self.of(times, self.columns, self.is_date)

    @property
    def _unit(self) -> float | None:
        """The years that one unit of the times lasts, if that is known."""
        if self.is_date:
            return 1.0
        named = named_unit(self.columns[0]) if self.columns else None
        return named.years if named else None

    def _checked(self, ordered: Array) -> "TimeSplit":
        """This split, if the user's horizon can be measured on these times."""
        assert self.horizon is not None
        asked = f"{option('horizon')} is {self.horizon}"
        if self.horizon.is_duration and not self._unit:
            lack = f"{self.columns[0]!r} holds no dates" if self.columns else "the rows have no dates"
            remedy = f"Give a number of rows, or name a column of dates with {option('time')}."
            raise InputError(f"{asked}, but {lack}. {remedy}")
        if not (step := _usual_step(ordered)):
            return self
        usual = TimeSplit.of(ordered, self.columns, self.is_date).horizon
        if self._unit and self.horizon.is_duration and self.horizon.years < LEAST_STEPS * step * self._unit:
            apart = round_durations(step * self._unit)[0]
            raise InputError(f"{asked}, but the times lie about {apart} apart. Give at least that.")
        together = np.median(np.unique(ordered[np.isfinite(ordered)], return_counts=True)[1])
        if not self.horizon.is_duration and self.horizon.count < LEAST_STEPS * together:
            raise InputError(
                f"{asked}, but about {together:,.0f} rows share each time, and are held out together. "
                "A bare number counts rows: give at least that many."
            )
        if self._cut(ordered, len(ordered), step) < LEAST_TRAINED * len(ordered):
            raise InputError(
                f"{asked}, but under {LEAST_TRAINED:.0%} of the {len(ordered):,} rows come before a period "
                f"of that length, too few to train on. Give a shorter one, such as {usual}."
            )
        return self

    def _cut(self, ordered: Array, end: int, step: float) -> int:
        """The place among the sorted times at which the period begins that ends before the place `end`."""
        if self._unit and self.horizon and self.horizon.is_duration:
            # Half a step keeps the edge away from regular dates, whose months differ in length.
            edge = ordered[end - 1] - max(self.horizon.years / self._unit - step / 2, 0)
            return int(np.searchsorted(ordered, edge))
        wanted = int(np.clip(round(end - self.share * len(ordered)), 0, end - 1))
        before, after = (int(np.searchsorted(ordered, ordered[wanted], side)) for side in ("left", "right"))
        return after if after < end and after - wanted < wanted - before else before

    def _cuts(self, ordered: Array) -> list[int]:
        """The place among the sorted times at which each period begins, the latest first."""
        step = _usual_step(ordered)
        cuts = [len(ordered)]
        while step and len(cuts) <= PERIODS[len(ordered) - cuts[-1] < SCORED_ROWS]:
            cut = self._cut(ordered, cuts[-1], step)
            if cut < LEAST_TRAINED * len(ordered) or not np.isfinite(ordered[cut]):
                break
            cuts.append(cut)
        # Where one time holds nearly all the rows, it is still scored.
        last = int(np.searchsorted(ordered, ordered[-1]))
        return cuts[1:] or [last] * (last > 0)

    def unseen(self, samples: "Samples") -> str:
        return f"later rows, by {self.columns[0]!r}" if self.columns else "later rows"

    def method(self, samples: "Samples") -> str:
        return "one later period" if (count := self.units(samples)) == 1 else f"{count} later periods"

    def units(self, samples: "Samples") -> int:
        return len(self.starts(samples))

    def starts(self, samples: "Samples") -> Array:
        """The first time of each period, the latest first."""
        assert samples.times is not None
        ordered = np.sort(samples.times)
        return ordered[self.settled(ordered)._cuts(ordered)]

    def folds(self, samples: "Samples", rng: np.random.Generator, parts: int | None = None) -> Iterator[Fold]:
        times = samples.times
        assert times is not None
        end = np.inf
        for number, start in enumerate(self.starts(samples)):
            yield Fold(
                np.flatnonzero(times < start), np.flatnonzero((start <= times) & (times < end)), number
            )
            end = start

    def estimate(self, metric: Metric, held: Scores, level: float) -> Estimate:
        """Estimate the next period's loss. Periods differ more than rows do, so they set the interval."""
        found = next_loss(metric, by_fold(held), level)
        return Estimate(*found) if found else plain_estimate(metric, held, level)


def by_fold(held: Scores) -> list[Scores]:
    assert held.folds is not None
    return [held.select(held.folds == number) for number in np.unique(held.folds)]


def _usual_step(ordered: Array) -> float:
    """The median step from one of the sorted times to the next that differs; 0 if none does."""
    steps = np.diff(ordered[np.isfinite(ordered)])
    return float(np.median(steps[steps > 0])) if steps.any() else 0.0
