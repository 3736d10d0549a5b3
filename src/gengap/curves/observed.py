"""What is known of a learning curve: its measured points, and what a theory expects of it."""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property

import numpy as np

from gengap.arrays import Array
from gengap.metrics.intervals import critical_value
from gengap.metrics.table import Family

MANY_RUNS = 6  # at one size, as a forecast makes; more count as no more
NEAR = 12  # sizes within this factor of the last give the curve's present slope
GUESSED_TEST_ROWS = 1000
GUESSED_NOISE = 0.045  # of a loss that has no upper limit, on so many rows
FLAT_SLOPE = 0.02  # in logs: under 1.5% for twice the rows
ERRATIC_STEP = 0.1  # in logs


@dataclass(frozen=True)
class Expected:
    """A theory's curve at increasing sizes. Only the differences between its `logs` count."""

    sizes: Array
    logs: Array
    spread: Array  # standard deviations of the change from the pilot: a row downwards, and a row upwards
    width: float  # features a row
    skewness: float  # of the pilot's mean loss

    def change(self, start: float, places: Array) -> Array:
        """Of the log loss, from the size `start` to e^places times that."""
        known = np.log(self.sizes / start)
        return np.interp(places, known, self.logs) - np.interp(0, known, self.logs)

    def sds(self, start: float, places: Array) -> Array:
        known = np.log(self.sizes / start)
        return np.abs([np.interp(places, known, side) - np.interp(0, known, side) for side in self.spread])


@dataclass(frozen=True)
class Observed:
    """Mean losses at increasing sizes, and what else is known of them."""

    sizes: Array
    test: Array
    train: Array | None
    high: float | None  # the upper end of the last loss's interval, from its test rows alone
    level: float  # of that interval
    family: Family
    baseline: float | None  # the best constant predictor's loss
    runs: float  # behind each mean
    crowding: float = 0.0  # the features' effective number a row. Near 1, a steep fall may be yet to come
    counts_rows: bool = True  # whether the sizes are training rows, and not steps or parameters
    expected: Expected | None = None
    classes: int = 0  # 0 for regression, or if it is not known
    squared: "Observed | None" = None  # for a pilot: the same refits' squared error, which is less noisy

    @property
    def bounded(self) -> bool:
        return self.family in (Family.RATE, Family.SHARE)

    @cached_property
    def logs(self) -> Array:
        """No mistakes so far is no promise of none, so a loss is at least what can be told from zero."""
        unseen = 0.002 * self.bounded if self.high is None else (self.high - self.test[-1]) / 4
        least = max(min(unseen, self.test[-1] or unseen), 1e-6 * self.test.max(), 1e-300)
        return np.log(np.maximum(self.test, least))

    @cached_property
    def places(self) -> Array:
        """Log sizes, with 0 at the last."""
        return np.log(self.sizes / self.sizes[-1])

    @cached_property
    def noise(self) -> float:
        """The standard error of the last log loss, from the rows on which it was measured."""
        loss = np.exp(self.logs[-1])
        if self.high is not None:
            reach = np.log(max(self.high, loss) / loss)
            return float(np.clip(reach / critical_value(self.level), 1e-3, 1.5))
        if self.bounded:
            return float(np.log1p(np.sqrt(max(1 - loss, 0.1) / loss / GUESSED_TEST_ROWS)))
        return GUESSED_NOISE

    def within(self, factor: float) -> slice:
        """The points whose sizes are within a factor of the last, and at least three."""
        first = int(np.searchsorted(self.sizes, self.sizes[-1] / factor))
        return slice(min(first, max(len(self.sizes) - 3, 0)), None)

    def line(self, values: Array, factor: float = NEAR) -> tuple[float, float]:
        """Through one value a size, with more weight on larger sizes: its end and its slope."""
        near = self.within(factor)
        x, y = self.places[near], values[near]
        if len(x) < 2:
            return float(y[-1]), 0.0
        weights = np.exp(x / 2)
        weights /= weights.sum()
        offsets = x - weights @ x
        slope = (weights * offsets) @ y / (weights @ offsets**2)
        return float(weights @ y - slope * (weights @ x)), float(slope)

    @cached_property
    def slope(self) -> float:
        """At which the log loss falls."""
        return -self.line(self.logs)[1]


class Oddity(Enum):
    """A curve that may be of runs that went wrong."""

    FLAT = "does not improve as the sizes grow"
    RISING = "gets worse as the sizes grow"
    ERRATIC = "goes up and down as the sizes grow"


def oddity(seen: Observed) -> Oddity | None:
    steps = np.diff(seen.logs[seen.within(NEAR)])
    swing = max(ERRATIC_STEP, 2 * seen.noise)
    if len(steps) > 1 and steps.max() > swing and steps.min() < -swing:
        return Oddity.ERRATIC
    if seen.slope < -FLAT_SLOPE:
        return Oddity.RISING
    return Oddity.FLAT if len(steps) and seen.slope < FLAT_SLOPE else None
