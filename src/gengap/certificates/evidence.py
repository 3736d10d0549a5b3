"""What the bounds are computed from: the rows, the function, and what the user vouches for."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gengap.arrays import Array, squared_norms
from gengap.certificates.subject import BoundedFunction, Subject
from gengap.geometry.distances import chamfer, diameter

ROUNDED_UP = 1 + 1e-12
Found = tuple[float, dict[str, float]]  # a bound's value and its constants


@dataclass(frozen=True)
class Premises:
    """What the user vouches for."""

    level: float
    label_lipschitz: float | None = None
    drift: float | None = None
    loss_range: float | None = None


class NotApplicable(Exception):
    """A premise is missing or fails. The message says which."""


class Evidence:
    """`dependence` says why the test rows are not independent, if they are not."""

    def __init__(self, subject: Subject, neighbours: Array, premises: Premises, dependence: str | None):
        self.subject = subject
        self.neighbours = neighbours
        self.premises = premises
        self.dependence = dependence
        self.train = subject.train
        self.test = subject.test
        assert self.train.y is not None
        self.train_y = self.train.y
        self.losses = self.test.losses
        self.train_error = float(squared_norms(self.train.f - self.train_y).mean())
        self.test_error = None if self.losses is None else float(self.losses.mean())
        reference = self.train_y if self.test.y is None else self.test.y
        self.constant_error = float(reference.var(0).sum())
        self.constant_rate = 1 - float(reference.mean(0).max())
        self.mistakes = None
        if subject.classifies and self.test.y is not None:
            self.mistakes = int((self.test.f.argmax(1) != self.test.y.argmax(1)).sum())

    @property
    def gap(self) -> float | None:
        return None if self.test_error is None else self.test_error - self.train_error

    @property
    def function(self) -> BoundedFunction:
        if self.subject.function is None:
            raise NotApplicable(self.subject.refusal)
        return self.subject.function

    @property
    def test_y(self) -> Array:
        if self.test.y is None:
            raise NotApplicable("It needs the test labels.")
        return self.test.y

    @cached_property
    def residuals(self) -> Array:
        """rᵢ, with room for the rounding of the predictions."""
        largest = math.sqrt(max(squared_norms(self.train.f).max(), squared_norms(self.test.f).max()))
        return np.sqrt(squared_norms(self.train.f - self.train_y)) + self.function.rounding * largest

    @cached_property
    def joint(self) -> Array:
        """The points (x, y): training rows, then test rows."""
        return np.block([[self.train.x, self.train_y], [self.test.x, self.test_y]])

    @cached_property
    def chamfer_distance(self) -> float:
        """Test given train. Eqs. 1.24 and 3.12 print the arguments the other way round."""
        return chamfer(self.joint[len(self.train_y) :], self.joint[: len(self.train_y)])

    @cached_property
    def span(self) -> float:
        return diameter(self.joint)
