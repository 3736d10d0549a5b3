"""A ridge layer's curve: the theory's shape, pinned to the pilot's measured error, with intervals.

The constants were calibrated on the development tasks of benchmarks/ridge_tasks.py.
"""

from dataclasses import dataclass

import numpy as np

from gengap.arrays import Array
from gengap.curves.curve import LARGEST_SIZE, Band, Change, Curve
from gengap.curves.shape import Shape

LEVEL_INFLATION = 1.15  # held-out losses share their training rows, so their plain standard error is low
SKEW_ALLOWANCE = 2.5  # a skewed pilot has probably missed rows that are worse than any that it holds
WIDEST_LEVEL = 10  # when one row carries all the error, its standard error means little
SHAPE_ERROR = 0.2  # the standard deviation of the forecast log-improvement, as a share of it
NEAR_OPTIMAL = 1.01
TAIL_SHARE = 1.02  # the tail matters once it lowers the forecast by this factor
UNLUCKY = 0.6  # the correlation of the two doubts in `hopeful_reach`


def hopeful_reach(level: Array, change: Array) -> Array:
    """A pilot whose loss is high by chance also sees too little signal, and so too little to gain."""
    return np.sqrt(level**2 + change**2 + 2 * UNLUCKY * np.abs(level * change))


@dataclass(frozen=True, kw_only=True)
class Outlook(Curve):
    """Squared errors at any size. Noise is combined in logs."""

    shape: Shape
    rows: int  # of the pilot; more than the shape's if that was read from thinned groups
    error: float  # the pilot's held-out error
    relative_error: float  # its standard error, over it
    skewness: float  # of that mean
    units: int
    leverage_ratio: float  # by which the real gap exceeds the theory's
    level: float

    def _own(self, sizes: Array) -> Array:
        """Sizes in the shape's rows."""
        return np.maximum(sizes * (self.shape.rows / self.rows), 1.5)

    @property
    def dependence(self) -> float:
        """Up to twice the shape's error when groups make the rows worth fewer."""
        return 2 - self.shape.rows / self.rows

    def steps(self, sizes: Array) -> tuple[Array, Array]:
        """The log change from the pilot's error, and its `Shape.ridge_spread`."""
        own = self._own(sizes)
        return self.shape.log_ratio(own), self.shape.ridge_spread(own)

    def change(self, sizes: Array) -> Change:
        change, spread = self.steps(sizes)
        return Change(SHAPE_ERROR * self.dependence * np.abs(change), spread.mean(0))

    def band(self, sizes: Array) -> Band:
        change, spread = self.steps(sizes)
        shape = np.hypot(spread, SHAPE_ERROR * self.dependence * change)
        skew = max(self.skewness, 0)
        centre = self.error * np.exp(change + self.relative_error * skew / 6)  # a skewed mean's median is low
        noise = LEVEL_INFLATION * self.relative_error * np.array([[1], [1 + SKEW_ALLOWANCE * skew]])
        level = np.minimum(self.quantile * noise, np.log(WIDEST_LEVEL))
        below = hopeful_reach(level[0], self.quantile * shape[0])
        above = np.hypot(level[1], self.quantile * shape[1])
        above = np.where(change < 0, np.minimum(above, level[1] - change), above)  # more rows never hurt
        return Band(centre, centre * np.exp(-below), centre * np.exp(above))

    def train(self, sizes: Array) -> Array:
        """As a power, the leverage ratio multiplies a small gap, and keeps the training error positive."""
        errors = self.shape.path.at_best_ridge(self._own(sizes))
        return self.band(sizes).estimate * (errors.train_error / errors.test_error) ** self.leverage_ratio

    def ridges(self, sizes: Array) -> Band:
        errors, ridges = self.shape.path.errors(self._own(sizes))
        ridges = ridges * (self.rows / self.shape.rows)
        near = errors <= NEAR_OPTIMAL * errors.min(1, keepdims=True)
        each = np.arange(len(sizes))
        best = ridges[each, errors.argmin(1)]
        low = np.where(near, ridges, np.inf).min(1)
        high = np.where(near, ridges, 0).max(1)
        least = np.isfinite(errors).argmax(1)  # if even the least ridge on the path will do, so will none
        return Band(best, np.where(near[each, least], 0, low), high)

    def tail_from(self) -> float:
        sizes = np.r_[self.rows * np.geomspace(1, 1e4, 200), LARGEST_SIZE].round()
        seen = self.shape.seen.at_best_ridge(self._own(sizes))
        whole = self.shape.path.at_best_ridge(self._own(sizes))
        matters = seen.test_error > TAIL_SHARE * whole.test_error
        return float(sizes[matters.argmax()]) if matters.any() else np.inf

    def gap_share(self, size: float, ridge: float) -> float:
        """The gap at this size and ridge, over the test error at the best ridge."""
        own = np.array([size]) * self.shape.rows / self.rows
        errors = self.shape.path.at_ridge(own, ridge * self.shape.rows / self.rows)
        best = self.shape.path.at_best_ridge(own)
        gap = errors.test_error - errors.train_error
        return float((gap / best.test_error).item() * self.leverage_ratio)
