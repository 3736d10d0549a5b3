"""The bounds of Chen et al., ours from the same triangle inequality, and held-out ones."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from gengap.analysis.subject import Function, Subject
from gengap.arrays import Array, squared_norms
from gengap.geometry.anchors import cheapest, pair_distances
from gengap.geometry.distances import chamfer, diameter, nearest
from gengap.theory.concentration import clopper_pearson, empirical_bernstein

Kind = Literal["deterministic", "probabilistic", "heuristic"]
ROUNDED_UP = 1 + 1e-12
_THESE_ROWS = "Nothing: it is about these rows only."
_INDEPENDENT = (
    "Test rows are independent draws from the data to come, and played no part in making the model."
)
DESCRIPTIONS: dict[str, tuple[Kind, str, str]] = {  # kind, what is bounded, what is assumed
    "held_out_error_rate": ("probabilistic", "future error rate", _INDEPENDENT),
    "held_out_loss": (
        "probabilistic",
        "future test error",
        f"{_INDEPENDENT} No loss can exceed the stated range.",
    ),
    "pointwise": ("deterministic", "test error", _THESE_ROWS),
    "chamfer": ("deterministic", "test error", _THESE_ROWS),
    "chamfer_recentred": ("deterministic", "test error", _THESE_ROWS),
    "diameter": ("deterministic", "absolute gap", _THESE_ROWS),
    "diameter_recentred": ("deterministic", "absolute gap", _THESE_ROWS),
    "unlabelled": (
        "deterministic",
        "test error",
        "Labels are a noiseless function of the inputs, with the stated Lipschitz constant.",
    ),
    "drift": (
        "deterministic",
        "test error after drift",
        "No input moves by more than the stated distance, and no label changes.",
    ),
    "vc": (
        "heuristic",
        "absolute gap",
        "One distribution for both sets. Its constants are unknown: it is an order of magnitude.",
    ),
}


@dataclass(frozen=True)
class Bound:
    """`value` is None, with a `reason`, where the bound does not apply."""

    value: float | None
    kind: Kind
    quantity: str  # what it bounds
    assumes: str
    level: float | None = None  # of a probabilistic bound
    constants: dict[str, float] = field(default_factory=dict)
    measured: float | None = None  # the quantity, on these rows
    ratio: float | None = None  # value over measured
    vacuous: bool | None = None  # above what the best constant predictor gets
    reason: str | None = None


@dataclass(frozen=True)
class Premises:
    """What the user vouches for."""

    level: float
    label_lipschitz: float | None = None
    drift: float | None = None
    loss_range: float | None = None


class NotApplicable(Exception):
    """A premise is missing or fails. The message says which."""


Found = tuple[float, dict[str, float]]  # a value and its constants


class Bounds:
    """One method for each bound. `dependence` says why the test rows are not independent, if they are not."""

    def __init__(self, subject: Subject, neighbours: Array, premises: Premises, dependence: str | None):
        self.subject, self.neighbours, self.premises, self.dependence = (
            subject,
            neighbours,
            premises,
            dependence,
        )
        self.train, self.test = subject.train, subject.test
        assert self.train.y is not None
        self.train_y, self.losses = self.train.y, self.test.losses
        self.train_error = float(squared_norms(self.train.f - self.train_y).mean())
        self.test_error = None if self.losses is None else float(self.losses.mean())
        reference = self.train_y if self.test.y is None else self.test.y
        self.constant_error, self.constant_rate = (
            float(reference.var(0).sum()),
            1 - float(reference.mean(0).max()),
        )
        known = subject.classifies and self.test.y is not None
        self.mistakes = int((self.test.f.argmax(1) != reference.argmax(1)).sum()) if known else None

    @property
    def function(self) -> Function:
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

    def _factor(self, recentred: bool) -> Found:
        """C₀(1 + R), Eq. 3.8. With the origin at the mean (x₀, y₀), |f(0)| becomes |f(x₀) − y₀|."""
        function, inputs = self.function, self.train.x.shape[1]
        origin = self.joint.mean(0) * recentred
        at_origin = float(np.linalg.norm(function.evaluate(origin[None, :inputs]) - origin[inputs:]))
        radius = float(pair_distances(self.joint, origin[None], np.zeros(len(self.joint), int)).max())
        c0 = function.constant
        big = 8 * (1 + at_origin + c0) * (1 + at_origin + c0)
        shown = {} if recentred else {"f0_bound": function.at_zero_bound}
        return big * (1 + radius), {"c0": c0, "f0": at_origin, **shown, "C0": big, "R": radius}

    def diameter(self, recentred: bool = False) -> Found:
        """Eq. 1.17."""
        factor, constants = self._factor(recentred)
        return factor * self.span, {**constants, "diameter": self.span}

    def chamfer(self, recentred: bool = False) -> Found:
        """Eq. 1.19, in a form that holds for any residuals."""
        (factor, constants), worst = self._factor(recentred), float(self.residuals.max())
        value = (math.sqrt(factor * self.chamfer_distance) + worst) ** 2
        return value, {**constants, "chamfer_distance": self.chamfer_distance, "max_residual": worst}

    def diameter_recentred(self) -> Found:
        return self.diameter(recentred=True)

    def chamfer_recentred(self) -> Found:
        return self.chamfer(recentred=True)

    def pointwise(self) -> Found:
        c0 = self.function.constant
        terms = [(c0, self.test.x, self.train.x), (1.0, self.test_y, self.train_y)]
        return float(np.mean(cheapest(terms, self.residuals, self.neighbours)[0] ** 2)), {"c0": c0}

    def unlabelled(self) -> Found:
        if (smoothness := self.premises.label_lipschitz) is None:
            raise NotApplicable("It needs the labels' Lipschitz constant, --label-lipschitz.")
        c0, x, y = self.function.constant, self.train.x, self.train_y
        brackets, chosen = cheapest([(c0 + smoothness, self.test.x, x)], self.residuals, self.neighbours)
        # Labels that are at hand can refute the constant, though never confirm it.
        pairs = [(x[1::2], y[1::2], 2 * nearest(x[1::2], x[::2])[1])] if len(x) > 1 else []
        for inputs, labels, others in (
            pairs if self.test.y is None else [*pairs, (self.test.x, self.test.y, chosen)]
        ):
            apart, allowed = pair_distances(labels, y, others), smoothness * pair_distances(inputs, x, others)
            if (apart > allowed * (1 + 1e-9)).any():
                raise NotApplicable(
                    f"The labels at hand change faster than the stated constant, {smoothness:g}."
                )
        return float(np.mean(brackets**2)) * (1 + 2e-9), {"c0": c0, "K": smoothness}

    def drift(self) -> Found:
        if (distance := self.premises.drift) is None:
            raise NotApplicable("It needs the distance that inputs may move, --drift.")
        c0, error = self.function.constant, float(squared_norms(self.test.f - self.test_y).mean())
        return (math.sqrt(error) + c0 * distance) ** 2, {"c0": c0, "rho": distance}

    def vc(self) -> Found:
        """Eq. 2.1, with d ≈ W·L·log W."""
        weights, depth, rows = self.function.weights, self.function.depth, len(self.train_y)
        dimension, delta = weights * depth * math.log(max(weights, 2)), 1 - self.premises.level
        value = math.sqrt(dimension / rows) + math.sqrt(math.log(1 / delta) / rows)
        return value, {"W": weights, "L": depth, "d": dimension, "delta": delta}

    def _independent_rows(self) -> int:
        rows = len(self.test_y)
        if self.dependence or rows < 2:
            raise NotApplicable(self.dependence or "It needs at least two test rows.")
        return rows

    def held_out_error_rate(self) -> Found:
        rows = self._independent_rows()
        if self.mistakes is None:
            raise NotApplicable("It needs classes.")
        return clopper_pearson(self.mistakes, rows, self.premises.level), {
            "mistakes": self.mistakes,
            "rows": rows,
        }

    def held_out_loss(self) -> Found:
        rows, largest = self._independent_rows(), self.premises.loss_range
        largest = 2.0 if largest is None and self.subject.probabilities else largest
        assert self.losses is not None
        if largest is None:
            raise NotApplicable("It needs the largest loss that a row can have, --loss-range.")
        if self.losses.max() > largest * ROUNDED_UP:
            raise NotApplicable(
                f"A test row has a loss of {self.losses.max():.4g}, above the stated range, {largest:g}."
            )
        return empirical_bernstein(self.losses, largest, self.premises.level), {
            "range": largest,
            "rows": rows,
        }

    def all(self) -> Iterator[tuple[str, Bound]]:
        gap = None if self.test_error is None else abs(self.test_error - self.train_error)
        rate = None if self.mistakes is None else self.mistakes / len(self.test.x)
        for name, (kind, quantity, assumes) in DESCRIPTIONS.items():
            measured = {"absolute gap": gap, "future error rate": rate}.get(quantity, self.test_error)
            level = self.premises.level if kind == "probabilistic" else None
            bound = Bound(None, kind, quantity, assumes, level, measured=measured)
            try:
                value, constants = getattr(self, name)()
            except NotApplicable as reason:
                yield name, replace(bound, reason=str(reason))
            except OverflowError:
                yield name, replace(bound, value=math.inf, vacuous=True)
            else:
                value = value * ROUNDED_UP if kind == "deterministic" else value
                trivial = self.constant_rate if quantity == "future error rate" else self.constant_error
                ratio = value / measured if measured else None
                yield (
                    name,
                    replace(
                        bound, value=value, constants=constants, ratio=ratio, vacuous=not value <= trivial
                    ),
                )
