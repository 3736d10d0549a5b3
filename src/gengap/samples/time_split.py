"""Later rows as the unseen ones. Each window is scored by a fit to all the rows before it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from gengap.arrays import Array
from gengap.metrics.intervals import standard_error
from gengap.metrics.metric import Metric
from gengap.metrics.scores import Scores
from gengap.samples.horizon import Horizon
from gengap.samples.splits import Estimate, Fold, Split, plain_estimate

if TYPE_CHECKING:
    from gengap.samples.samples import Samples

WINDOWS = 6
GROWTH = 1.2  # each window, like the next period, has a fifth as many rows as came before it
# A window's weight in the estimate, over that of the next one: where periods really differ, and where the
# noise of their rows explains their scatter. Chosen on 15 public tables, by retraining.
MEMORY = (0.1, 0.8)


@dataclass(frozen=True)
class TimeSplit(Split):
    """With no column, the time is the place in the file. Equal times are never on both sides."""

    is_date: bool = False
    horizon: Horizon | None = None

    kind = "time"
    fewest_folds = 3

    @classmethod
    def of(
        cls, times: Array, columns: tuple[str, ...] = (), is_date: bool = False, horizon: object = None
    ) -> "TimeSplit":
        """The split for rows with these times. `horizon` is as the user gave it, or None for the default."""
        return cls(columns, is_date, None if horizon is None else Horizon.read(horizon))

    def unseen(self, samples: "Samples") -> str:
        return f"later rows, by {self.columns[0]!r}" if self.columns else "later rows"

    def method(self, samples: "Samples") -> str:
        return "one later period" if (count := self.units(samples)) == 1 else f"{count} later periods"

    def units(self, samples: "Samples") -> int:
        return len(self.starts(samples))

    def starts(self, samples: "Samples") -> Array:
        """The first time of each window, the latest first."""
        assert samples.times is not None
        ordered = np.sort(samples.times)
        changes = np.flatnonzero(ordered[1:] > ordered[:-1]) + 1
        if not len(changes):
            return ordered[:0]
        wanted = len(ordered) / GROWTH ** np.arange(1, WINDOWS + 1)
        nearest = changes[np.abs(changes - wanted[:, None]).argmin(1)]
        return ordered[np.unique(nearest)[::-1]]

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
        """For the next period. Periods differ far more than rows do, so their scatter sets the interval."""
        windows = [scores for scores in by_fold(held) if np.isfinite(metric.loss(scores))]
        if len(windows) < 2:
            return plain_estimate(metric, held, level)
        losses = np.array([metric.loss(scores) for scores in windows])
        errors = np.array([standard_error(metric.terms(scores), scores.clusters) for scores in windows])
        if metric.least_loss < 0 or (losses < 0).any():
            return Estimate(*_next_value(losses, errors, level))
        # One more mistake in a window, or a small part of the usual loss, keeps the logarithm finite.
        floor = 1 / np.mean([len(scores) for scores in windows]) if metric.bounded else 1e-3 * losses.mean()
        if not floor:
            return Estimate(0.0, 0.0, 0.0)
        errors = np.hypot(errors, floor * metric.bounded)
        logs = _next_value(np.log(losses + floor), errors / (losses + floor), level)
        loss, low, high = np.clip(np.exp(logs) - floor, 0, 1 if metric.bounded else np.inf)
        return Estimate(float(loss), float(low), float(high))


def by_fold(held: Scores) -> list[Scores]:
    assert held.folds is not None
    return [held.select(held.folds == number) for number in np.unique(held.folds)]


def _fading(memory: float, count: int) -> Array:
    weights = memory ** np.arange(count)
    return weights / weights.sum()


def _next_value(values: Array, errors: Array, level: float) -> tuple[float, float, float]:
    """Student's prediction interval for one more of the values, of which the latest comes first.

    Its variance is that of the steps from one value to the next, which follows a slow drift.
    """
    count = len(values)
    recent = _fading(max(MEMORY), count)
    noise = float(recent @ errors**2)
    scatter = recent @ (values - recent @ values) ** 2 / (1 - recent @ recent)
    explained = 1.0 if scatter <= noise else noise / scatter
    weights = _fading(float(np.interp(explained**2, [0, 1], MEMORY)), count)
    centre = float(weights @ values)
    variance = max(_fading(max(MEMORY), count - 1) @ np.diff(values) ** 2 / 2, noise)
    reach = float(special.stdtrit(count - 1, (1 + level) / 2) * np.sqrt(variance * (1 + weights @ weights)))
    return centre, centre - reach, centre + reach
