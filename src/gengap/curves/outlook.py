"""What the theory expects of a ridge layer's curves, as the prior of their posterior."""

from dataclasses import dataclass

import numpy as np

from gengap.arrays import Array
from gengap.curves.curve import LARGEST_SIZE, Band, Curve
from gengap.curves.observed import Expected, Observed
from gengap.curves.shape import Shape

NEAR_OPTIMAL = 1.01
TAIL_SHARE = 1.02  # the tail matters once it lowers the forecast by this factor
THINNED_SD = 0.35  # of the expected change, where the theory was read from very few rows of each group
RATE_EXPONENT = 1.5  # where most of the targets is explained, error rates go as this power of the error
MOST_BY_POWER = 0.8
# Multiples of the pilot. The theory is tabulated at the first, and mistakes are counted at the second.
FACTORS = np.exp(np.r_[-16, -12, -9, -7, np.arange(-6, 6, 0.125), 6, 7, 8, 10, 12, 16, 24, 35])
COUNTED_FACTORS = np.array([1e-3, 1 / 8, 1 / 2, 1, 3, 10, 40, 400, LARGEST_SIZE])


@dataclass(frozen=True)
class HeldOutScores:
    """A ridge layer's outputs on rows that it did not see."""

    values: Array  # (rows, classes)
    labels: Array
    shares: Array  # π, of the classes

    def mistakes(self, explained: float, others: Array) -> Array:
        """Their number at other shares a of the targets' variance that is explained.

        Outputs are about π + a(y − π), plus a deviation whose variance goes as a(1 − a). Both parts are
        rescaled from the pilot's `explained`, and the mistakes counted.
        """
        signal = (self.labels[:, None] == np.arange(len(self.shares))) - self.shares
        deviation = (self.values - self.shares - explained * signal) / np.sqrt(explained * (1 - explained))
        outputs = (self.shares + a * signal + np.sqrt(a * (1 - a)) * deviation for a in others)
        return np.array([(one.argmax(1) != self.labels).sum() + 0.5 for one in outputs])


@dataclass(frozen=True, kw_only=True)
class Outlook:
    """The theory, as it was read from one pilot."""

    shape: Shape
    rows: int  # of the pilot; more than the shape's if that was read from thinned groups
    features: int
    leverage_ratio: float  # by which the real gap exceeds the theory's

    def own(self, sizes: Array) -> Array:
        """Sizes in the shape's rows."""
        return np.maximum(sizes * (self.shape.rows / self.rows), 1.5)

    def errors(self, skewness: float) -> Expected:
        sizes = self.rows * FACTORS
        logs = self.shape.log_ratio(self.own(sizes))
        by_thinning = THINNED_SD * (1 - self.shape.rows / self.rows) * logs
        spread = np.hypot(self.shape.ridge_spread(self.own(sizes)), by_thinning)
        return Expected(sizes, logs, spread, self.features / self.rows, skewness)

    def rates(self, held: HeldOutScores, unexplained: float) -> Expected:
        """Error rates, from two accounts whose disagreement adds to the spread.

        With many classes the squared error hardly moves while the mistakes halve, so a power of it serves
        only where most of the targets' variance is explained. Elsewhere the held-out outputs are rescaled.
        """
        errors = self.errors(0.0)
        places = np.log(COUNTED_FACTORS)
        explained = np.clip(1 - unexplained * np.exp(errors.change(self.rows, places)), 1e-3, 1 - 1e-4)
        now = int(np.searchsorted(places, 0))
        counts = np.log(held.mistakes(explained[now], explained))
        counts = np.r_[np.maximum.accumulate(counts[now::-1])[:0:-1], np.minimum.accumulate(counts[now:])]
        rescaled = np.interp(np.log(FACTORS), places, counts - counts[now])
        apart = RATE_EXPONENT * errors.logs - rescaled
        by_power = min(explained[now] ** RATE_EXPONENT, MOST_BY_POWER)
        spread = np.hypot(RATE_EXPONENT * errors.spread, np.sqrt(by_power * (1 - by_power)) * apart)
        return Expected(errors.sizes, rescaled + by_power * apart, spread, errors.width, 0.0)

    def gap_share(self, size: float, ridge: float) -> float:
        """The gap at this size and ridge, over the test error at the best ridge."""
        own = np.array([size]) * self.shape.rows / self.rows
        errors = self.shape.path.at_ridge(own, ridge * self.shape.rows / self.rows)
        best = self.shape.path.at_best_ridge(own)
        gap = errors.test_error - errors.train_error
        return float((gap / best.test_error).item() * self.leverage_ratio)


class RidgeCurve(Curve):
    """Squared errors, with what the theory adds to them."""

    def __init__(self, seen: Observed, units: int, outlook: Outlook):
        super().__init__(seen, outlook.rows, units)
        self.outlook = outlook
        self._shape = outlook.shape

    def train(self, sizes: Array) -> Array:
        """As a power, the leverage ratio multiplies a small gap, and keeps the training error positive."""
        errors = self._shape.path.at_best_ridge(self.outlook.own(sizes))
        share = (errors.train_error / errors.test_error) ** self.outlook.leverage_ratio
        return self.band(sizes).estimate * share

    def ridges(self, sizes: Array) -> Band:
        errors, ridges = self._shape.path.errors(self.outlook.own(sizes))
        ridges = ridges * (self.rows / self._shape.rows)
        near = errors <= NEAR_OPTIMAL * errors.min(1, keepdims=True)
        each = np.arange(len(sizes))
        best = ridges[each, errors.argmin(1)]
        low = np.where(near, ridges, np.inf).min(1)
        high = np.where(near, ridges, 0).max(1)
        least = np.isfinite(errors).argmax(1)  # if even the least ridge on the path will do, so will none
        return Band(best, np.where(near[each, least], 0, low), high)

    def tail_from(self) -> float:
        sizes = np.r_[self.rows * np.geomspace(1, 1e4, 200), LARGEST_SIZE].round()
        seen = self._shape.seen.at_best_ridge(self.outlook.own(sizes))
        whole = self._shape.path.at_best_ridge(self.outlook.own(sizes))
        matters = seen.test_error > TAIL_SHARE * whole.test_error
        return float(sizes[matters.argmax()]) if matters.any() else np.inf
