"""A curve's shape, pinned to the pilot's measured error, with intervals.

The constants were calibrated on the development tasks of benchmarks/forecast_tasks.py.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from gengap.arrays import Array
from gengap.theory.extrapolation import LARGEST_SIZE, Shape
from gengap.theory.intervals import Interval

LEVEL_INFLATION = 1.15  # held-out losses share their training rows, so their plain standard error is low
SKEW_ALLOWANCE = 2.5  # a skewed pilot has probably missed rows that are worse than any that it holds
WIDEST_LEVEL = 10  # when one row carries all the error, its standard error means little
SHAPE_ERROR = 0.2  # the standard deviation of the forecast log-improvement, as a share of it
RATE_EXPONENT = 1.5  # error rates fall as this power of the squared error
RATE_SHAPE_ERROR = 0.3
NEAR_OPTIMAL = 1.01
TAIL_SHARE = 1.02  # the tail matters once it lowers the forecast by this factor

Band = tuple[Array, Array, Array]  # estimate, low, high


@dataclass(frozen=True)
class Outlook:
    """Errors at any size. Noise is combined in logs, where its sources are independent."""

    shape: Shape
    rows: int  # of the pilot; more than the shape's if that was read from thinned groups
    error: float  # the pilot's held-out error
    relative_error: float  # its standard error, over it
    skewness: float  # of that mean
    units: int  # independent rows or groups
    leverage_ratio: float  # by which the real gap exceeds the theory's
    level: float
    rate: float | None  # the pilot's held-out error rate
    rate_interval: Interval | None

    def _own(self, sizes: Array) -> Array:
        """Sizes in the shape's rows."""
        return np.maximum(sizes * (self.shape.rows / self.rows), 1.5)

    @property
    def quantile(self) -> float:
        return float(special.stdtrit(max(self.units - 1, 2), (1 + self.level) / 2))

    def change(self, sizes: Array) -> tuple[Array, Array]:
        """The log change from the pilot's error, and its `Shape.ridge_spread`."""
        return self.shape.log_ratio(self._own(sizes)), self.shape.ridge_spread(self._own(sizes))

    @property
    def dependence(self) -> float:
        """Up to twice the shape's error when groups make the rows worth fewer."""
        return 2 - self.shape.rows / self.rows

    def errors(self, sizes: Array) -> Band:
        change, spread = self.change(sizes)
        shape = np.hypot(spread, SHAPE_ERROR * self.dependence * change)
        noise, skew = LEVEL_INFLATION * self.relative_error, max(self.skewness, 0)
        centre = self.error * np.exp(change + self.relative_error * skew / 6)  # a skewed mean's median is low
        level = np.minimum(
            self.quantile * noise * np.array([[1], [1 + SKEW_ALLOWANCE * skew]]), np.log(WIDEST_LEVEL)
        )
        below, above = np.hypot(level, self.quantile * shape)
        above = np.where(change < 0, np.minimum(above, level[1] - change), above)  # more rows never hurt
        return centre, centre * np.exp(-below), centre * np.exp(above)

    def accuracies(self, sizes: Array) -> Band:
        assert self.rate is not None and self.rate_interval is not None
        change, spread = self.change(sizes)
        shape = self.quantile * RATE_EXPONENT * np.hypot(spread, RATE_SHAPE_ERROR * self.dependence * change)
        rate = max(self.rate, 0.5 / self.rows)  # no mistakes in a pilot is no promise of none
        least, most = np.log(np.maximum([self.rate_interval.low, self.rate_interval.high], 1e-12) / rate)
        centre = np.log(rate) + RATE_EXPONENT * change
        ends = (
            centre,
            centre + np.hypot(LEVEL_INFLATION * most, shape[1]),
            centre - np.hypot(LEVEL_INFLATION * least, shape[0]),
        )
        estimate, low, high = (1 - np.exp(np.minimum(end, 0)) for end in ends)
        return estimate, low, high

    def train_errors(self, sizes: Array) -> Array:
        """As a power, the leverage ratio multiplies a small gap, and keeps the training error positive."""
        curve = self.shape.path.at_best_ridge(self._own(sizes))
        return self.errors(sizes)[0] * (curve.train_error / curve.test_error) ** self.leverage_ratio

    def ridges(self, sizes: Array) -> Band:
        """The best ridge, and the range whose error is within 1% of it."""
        errors, ridges = self.shape.path.errors(self._own(sizes))
        ridges, near = (
            ridges * (self.rows / self.shape.rows),
            errors <= NEAR_OPTIMAL * errors.min(1, keepdims=True),
        )
        best, low = ridges[np.arange(len(sizes)), errors.argmin(1)], np.where(near, ridges, np.inf).min(1)
        least = np.isfinite(errors).argmax(1)  # if even the least ridge on the path will do, so will none
        return best, np.where(near[np.arange(len(sizes)), least], 0, low), np.where(near, ridges, 0).max(1)

    def sweep(self) -> Array:
        """Sizes from the least to the limit, 2% apart over the range that anyone could label."""
        return np.unique(np.r_[np.geomspace(2, 1e9, 1000).round(), self.rows, LARGEST_SIZE])

    def tail_from(self) -> float:
        """The size past which the assumed tail changes the forecast; infinite if it never does."""
        sizes = np.r_[self.rows * np.geomspace(1, 1e4, 200), LARGEST_SIZE].round()
        seen, whole = (
            path.at_best_ridge(self._own(sizes)).test_error for path in (self.shape.seen, self.shape.path)
        )
        matters = seen > TAIL_SHARE * whole
        return float(sizes[matters.argmax()]) if matters.any() else np.inf


def first_crossing(sizes: Array, excess: Array) -> float:
    """The least size at which `excess` is no longer positive; infinite if there is none."""
    if not (met := excess <= 0).any():
        return np.inf
    at = int(met.argmax())
    if not at:
        return int(sizes[0])
    share = excess[at - 1] / (excess[at - 1] - excess[at])
    return int(np.ceil(sizes[at - 1] + share * (sizes[at] - sizes[at - 1])))
