"""What the bounds are computed from: the rows, the function, and what the user vouches for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gengap.arrays import Array
from gengap.certificates.claims import Found, NotApplicable
from gengap.certificates.draws import Draws
from gengap.certificates.subject import BoundedFunction, Side, Subject
from gengap.errors import option
from gengap.geometry.distances import chamfer, diameter, nearest


@dataclass(frozen=True)
class Premises:
    """What the user vouches for. Distances are in the units of the inputs as given."""

    level: float
    label_lipschitz: float | None = None
    drift: float | None = None
    loss_range: float | None = None


@dataclass
class Evidence:
    subject: Subject
    premises: Premises
    sampling: Draws | str  # the test rows as draws, or why they cannot be taken as such
    stand_in: Callable[[], Found] | None = None

    @property
    def test(self) -> Side:
        return self.subject.test

    @property
    def train(self) -> Side:
        if self.subject.train is None:
            raise NotApplicable("It needs the training rows.")
        return self.subject.train

    @property
    def draws(self) -> Draws:
        if isinstance(self.sampling, str):
            raise NotApplicable(self.sampling)
        return self.sampling

    @property
    def function(self) -> BoundedFunction:
        if self.subject.function is None:
            raise NotApplicable(self.subject.refusal)
        return self.subject.function

    @property
    def train_y(self) -> Array:
        assert self.train.y is not None
        return self.train.y

    @property
    def test_y(self) -> Array:
        if self.test.y is None:
            raise NotApplicable("It needs the test labels.")
        return self.test.y

    @property
    def drift(self) -> float:
        if self.premises.drift is None:
            raise NotApplicable(f"It needs the distance that inputs may move, {option('drift')}.")
        return self.premises.drift

    @property
    def train_error(self) -> float | None:
        return None if self.subject.train is None else self.subject.train.error

    @property
    def gap(self) -> float | None:
        if self.test.error is None or self.train_error is None:
            return None
        return self.test.error - self.train_error

    @cached_property
    def _labels(self) -> Array:
        return self.train_y if self.test.y is None else self.test.y

    @property
    def constant_error(self) -> float:
        return float(self._labels.var(0).sum())

    @property
    def constant_rate(self) -> float:
        return 1 - float(self._labels.mean(0).max())

    @cached_property
    def mistakes(self) -> Array:
        labels = self.test_y.argmax(1)
        if not self.subject.classes:
            raise NotApplicable("It needs classes.")
        return self.test.chosen != labels

    @cached_property
    def nearest(self) -> tuple[Array, Array]:
        """Each test row's distance to the training rows, and the one that is nearest."""
        return nearest(self.test.x, self.train.x)

    @cached_property
    def residuals(self) -> Array:
        """rᵢ, with room for the rounding of the predictions."""
        assert self.train.losses is not None
        return np.sqrt(self.train.losses) + self.function.rounding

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
