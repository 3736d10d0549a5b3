"""A learning curve: a loss at any number of training rows, with its doubts."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from scipy import special

from gengap.arrays import Array

LARGEST_SIZE = 1e15  # stands for unlimited labels


class Band(NamedTuple):
    """One value a size."""

    estimate: Array
    low: Array
    high: Array

    def covers(self, values: Array) -> Array:
        return (self.low <= values) & (values <= self.high)


class Change(NamedTuple):
    """Standard deviations of the log change from the measured loss to that at each size."""

    shared: Array  # the part that other curves for the same labels may have in common
    own: Array


class Curve(ABC):
    """Less is better. `rows` are those at hand, and `units` the independent rows or groups among them."""

    rows: int
    units: int
    level: float

    @abstractmethod
    def band(self, sizes: Array) -> Band:
        """The loss on unseen rows."""

    @abstractmethod
    def change(self, sizes: Array) -> Change:
        """What is in doubt beyond the noise of the rows at hand."""

    def train(self, sizes: Array) -> Array | None:
        """The loss on training rows, where the curve knows it."""
        return None

    def ridges(self, sizes: Array) -> Band | None:
        """The best penalty and the range that does nearly as well, where the curve knows them."""
        return None

    def tail_from(self) -> float:
        """The size past which an assumed spectrum changes the forecast; infinite if none does."""
        return np.inf

    @property
    def quantile(self) -> float:
        return float(special.stdtrit(max(self.units - 1, 2), (1 + self.level) / 2))

    def sweep(self) -> Array:
        """Sizes from the least to the limit, 2% apart over the range that anyone could label."""
        return np.unique(np.r_[np.geomspace(2, 1e9, 1000).round(), self.rows, LARGEST_SIZE])


def first_crossing(sizes: Array, excess: Array) -> float:
    """The least size at which `excess` is no longer positive; infinite if there is none."""
    met = excess <= 0
    if not met.any():
        return np.inf
    at = int(met.argmax())
    if not at:
        return int(sizes[0])
    share = excess[at - 1] / (excess[at - 1] - excess[at])
    return int(np.ceil(sizes[at - 1] + share * (sizes[at] - sizes[at - 1])))
