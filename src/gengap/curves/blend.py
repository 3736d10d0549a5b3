"""A ridge layer's curves: the theory's, set right by the pilot's own measured curve.

The constants were calibrated on the development tasks of benchmarks/ridge_tasks.py.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from gengap.arrays import Array
from gengap.curves.curve import LARGEST_SIZE, Band, Change, Curve
from gengap.curves.outlook import Outlook, hopeful_reach
from gengap.metrics.intervals import Interval

JUDGED_AT = 8  # times the pilot: where the two curves are set against each other
MOST_WEIGHT = 0.85
DISAGREEMENT_DOUBT = 0.5  # of the amount by which the measured curve is the gloomier
RATE_EXPONENT = 1.5  # where most of the targets is explained, error rates go as this power of the error
RESCALED_SHARE = 0.7  # of the weight that is left; the measured error rates have the rest
RATE_SHAPE_ERROR = 0.33  # of the forecast change in log error rate
FEW_A_CLASS = 2  # over the rows a class, it adds to that on the hopeful side


def _logs(curve: Curve, sizes: Array) -> Array:
    return np.log(np.maximum(curve.band(sizes).estimate, 1e-300))


class BlendedErrors(Curve):
    """`pinned` is `theory`, or a multiple of it. `measured` is None where the pilot sees every mode.

    The theory's tail assumes that unseen modes carry as much of the target as seen ones. So the measured
    curve weighs more the wider the features are, and the more the theory outruns it.
    """

    def __init__(self, pinned: Outlook, theory: Outlook, measured: Curve | None, features: int):
        self.pinned = pinned
        self.theory = theory
        self.measured = measured
        self.rows = pinned.rows
        self.units = pinned.units
        self.level = pinned.level
        gloom = self._gloom(np.array([JUDGED_AT * self.rows])).item()
        odds = -1.2 + 0.4 * np.log(features / self.rows) + 15 * gloom
        self.weight = min(float(special.expit(odds)), MOST_WEIGHT)

    def _gloom(self, sizes: Array) -> Array:
        """How far the measured curve is above the theory's, in logs. Below the pilot, the theory holds."""
        if self.measured is None:
            return np.zeros(len(sizes))
        sizes = np.r_[self.rows, np.maximum(sizes, self.rows)]
        apart = _logs(self.measured, sizes) - _logs(self.theory, sizes)
        return apart[1:] - apart[0]

    def band(self, sizes: Array) -> Band:
        band = self.pinned.band(sizes)
        gloom = self._gloom(sizes)
        scale = np.exp(self.weight * gloom)
        above = np.log(np.maximum(band.high, 1e-300) / np.maximum(band.estimate, 1e-300))
        above = np.hypot(above, self.quantile * DISAGREEMENT_DOUBT * (1 - self.weight) * np.maximum(gloom, 0))
        return Band(band.estimate * scale, band.low * scale, band.estimate * scale * np.exp(above))

    def change(self, sizes: Array) -> Change:
        return self.pinned.change(sizes)

    def train(self, sizes: Array) -> Array:
        return self.pinned.train(sizes) * np.exp(self.weight * self._gloom(sizes))

    def ridges(self, sizes: Array) -> Band:
        return self.pinned.ridges(sizes)

    def tail_from(self) -> float:
        return self.pinned.tail_from()


@dataclass(frozen=True)
class HeldOutScores:
    """A ridge layer's outputs on rows that it did not see."""

    values: Array  # (rows, classes)
    labels: Array
    shares: Array  # π, of the classes

    def mistakes(self, explained: float) -> Callable[[float], float]:
        """As a function of the share a of the targets' variance that is explained.

        Outputs are about π + a(y − π), plus a deviation whose variance goes as a(1 − a). Both parts are
        rescaled from the pilot's `explained`, and the mistakes counted.
        """
        signal = (self.labels[:, None] == np.arange(len(self.shares))) - self.shares
        deviation = (self.values - self.shares - explained * signal) / np.sqrt(explained * (1 - explained))

        def count(share: float) -> float:
            outputs = self.shares + share * signal + np.sqrt(share * (1 - share)) * deviation
            return float((outputs.argmax(1) != self.labels).sum()) + 0.5

        return count


class BlendedRates(Curve):
    """Error rates, from three accounts of which none wins everywhere. Their disagreement widens the interval.

    With many classes the squared error hardly moves while the mistakes halve, so a power of it serves
    only where most of the targets' variance is explained.
    """

    def __init__(
        self,
        errors: BlendedErrors,
        variance: float,
        held: HeldOutScores,
        measured: Curve | None,
        rate: float,
        around: Interval,
    ):
        self.errors = errors
        self.variance = variance
        self.held = held
        self.measured = measured
        self.rows = errors.rows
        self.units = errors.units
        self.level = errors.level
        self.rate = max(rate, 0.5 / self.rows)  # no mistakes in a pilot is no promise of none
        self.around = around
        explained = self._explained(np.array([self.rows])).item()
        by_power = min(explained**1.5, 0.8)
        rescaled = 1 if measured is None else RESCALED_SHARE
        self.weights = np.array([by_power, (1 - by_power) * rescaled, (1 - by_power) * (1 - rescaled)])

    def _explained(self, sizes: Array) -> Array:
        return np.clip(1 - self.errors.band(sizes).estimate / (self.variance or 1), 1e-3, 1 - 1e-4)

    @cached_property
    def _rescaled(self) -> tuple[Array, Array]:
        """Log sizes, and the log change in mistakes there. Counts move in steps, so they are interpolated."""
        factors = np.r_[1e-3, 1 / 8, 1 / 2, 1, 3, 10, 40, 400, LARGEST_SIZE / self.rows]
        sizes = np.unique(np.maximum(self.rows * factors, 2))
        own = int(np.searchsorted(sizes, self.rows))
        explained = self._explained(sizes)
        count = self.held.mistakes(explained[own])
        logs = np.log([count(share) for share in explained])
        below = np.maximum.accumulate(logs[own::-1])[:0:-1]
        return np.log(sizes), np.r_[below, np.minimum.accumulate(logs[own:])] - logs[own]

    def _accounts(self, sizes: Array) -> tuple[Array, Array]:
        """The mean of the three log changes, and their standard deviation."""
        both = np.r_[self.rows, sizes]
        by_power = RATE_EXPONENT * _logs(self.errors, both)
        measured = by_power if self.measured is None else _logs(self.measured, both)
        changes = np.array([by_power, np.interp(np.log(both), *self._rescaled), measured])
        changes = changes[:, 1:] - changes[:, :1]
        mean = self.weights @ changes
        return mean, np.sqrt(self.weights @ (changes - mean) ** 2)

    def change(self, sizes: Array) -> Change:
        change, spread = self._accounts(sizes)
        return Change(RATE_SHAPE_ERROR * self.errors.theory.dependence * np.abs(change), spread)

    def band(self, sizes: Array) -> Band:
        change, spread = self._accounts(sizes)
        share = RATE_SHAPE_ERROR * self.errors.theory.dependence
        sparse = np.where(change < 0, min(FEW_A_CLASS * len(self.held.shares) / self.rows, 0.5), 0)
        ends = np.maximum([self.around.low, self.around.high], 1e-12)
        least, most = np.log(ends / self.rate)
        centre = np.log(self.rate) + change
        _, by_ridge = self.errors.theory.steps(sizes)
        below, above = np.hypot(spread, RATE_EXPONENT * by_ridge)
        low = centre - hopeful_reach(least, self.quantile * np.hypot(below, (share + sparse) * change))
        high = centre + np.hypot(most, self.quantile * np.hypot(above, share * change))
        return Band(*np.exp(np.minimum([centre, low, high], 0)))
