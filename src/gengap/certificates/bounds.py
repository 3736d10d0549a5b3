"""The table of bounds: what each is about, what it assumes, and the function that computes it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

from gengap.certificates import geometric, held_out
from gengap.certificates.evidence import ROUNDED_UP, Evidence, Found, NotApplicable

Kind = Literal["deterministic", "probabilistic", "heuristic"]
Comparands = tuple[float | None, float]  # a quantity on these rows, and for the best constant predictor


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


def _error(known: Evidence) -> Comparands:
    return known.test_error, known.constant_error


def _gap(known: Evidence) -> Comparands:
    return None if known.gap is None else abs(known.gap), known.constant_error


def _rate(known: Evidence) -> Comparands:
    return None if known.mistakes is None else known.mistakes / len(known.test.x), known.constant_rate


@dataclass(frozen=True)
class Recipe:
    compute: Callable[[Evidence], Found]
    kind: Kind = "deterministic"
    quantity: str = "test error"
    comparands: Callable[[Evidence], Comparands] = _error
    assumes: str = "Nothing: it is about these rows only."

    def bound(self, known: Evidence) -> Bound:
        measured, trivial = self.comparands(known)
        level = known.premises.level if self.kind == "probabilistic" else None
        bound = Bound(None, self.kind, self.quantity, self.assumes, level, measured=measured)
        try:
            value, constants = self.compute(known)
        except NotApplicable as reason:
            return replace(bound, reason=str(reason))
        except OverflowError:
            return replace(bound, value=math.inf, vacuous=True)
        if self.kind == "deterministic":
            value *= ROUNDED_UP
        ratio = value / measured if measured else None
        return replace(bound, value=value, constants=constants, ratio=ratio, vacuous=not value <= trivial)


_INDEPENDENT = (
    "Test rows are independent draws from the data to come, and played no part in making the model."
)
_on_gap = partial(Recipe, quantity="absolute gap", comparands=_gap)
RECIPES = {
    "held_out_error_rate": Recipe(
        held_out.error_rate, "probabilistic", "future error rate", _rate, _INDEPENDENT
    ),
    "held_out_loss": Recipe(
        held_out.loss,
        "probabilistic",
        "future test error",
        assumes=f"{_INDEPENDENT} No loss can exceed the stated range.",
    ),
    "pointwise": Recipe(geometric.pointwise),
    "chamfer": Recipe(geometric.chamfer),
    "chamfer_recentred": Recipe(partial(geometric.chamfer, recentred=True)),
    "diameter": _on_gap(geometric.diameter),
    "diameter_recentred": _on_gap(partial(geometric.diameter, recentred=True)),
    "unlabelled": Recipe(
        geometric.unlabelled,
        assumes="Labels are a noiseless function of the inputs, with the stated Lipschitz constant.",
    ),
    "drift": Recipe(
        geometric.drift,
        quantity="test error after drift",
        assumes="No input moves by more than the stated distance, and no label changes.",
    ),
    "vc": _on_gap(
        geometric.vc,
        "heuristic",
        assumes="One distribution for both sets. Its constants are unknown: it is an order of magnitude.",
    ),
}
