"""One bound: what it is about, its value, and what it rests on."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

Kind = Literal["deterministic", "probabilistic", "heuristic"]
ROUNDED_UP = 1 + 1e-12
INDEPENDENT = "Test rows are independent draws from the data to come, and played no part in making the model."
INDEPENDENT_GROUPS = (
    "Test groups are independent draws from the groups to come, and played no part in making the model. "
    "Each group weighs the same, whatever its number of rows."
)


@dataclass(frozen=True)
class Bound:
    """One guarantee, with what it assumes.

    Attributes:
        value, reason: the bound; or None, and why it does not apply.
        quantity, side: what it bounds, and whether it is an "upper" or a "lower" bound.
        is_rate: whether that is a share of rows, and not an error in the target's units.
        kind, level: "deterministic", "heuristic", or "probabilistic" with the probability that it holds.
        method, assumes, constants: how it is proved, its premises in words, and the numbers that went into
            it.
        measured, ratio: the quantity on these rows, and `value` over that.
        vacuous: whether it is no better than what the best constant answer gets.
    """

    value: float | None
    kind: Kind
    quantity: str
    assumes: str
    level: float | None = None
    constants: dict[str, float] = field(default_factory=dict)
    measured: float | None = None
    ratio: float | None = None
    vacuous: bool | None = None
    reason: str | None = None
    method: str | None = None
    side: Literal["upper", "lower"] = "upper"
    is_rate: bool = False


class Found(NamedTuple):
    """A computed bound. The optional fields override the defaults where they depend on the data."""

    value: float
    constants: dict[str, float]
    method: str | None = None
    measured: float | None = None
    assumes: str | None = None


class NotApplicable(Exception):
    """A premise is missing or fails. The message says which."""


@dataclass(frozen=True)
class Claim:
    """What is to be bounded, and the function that bounds it. Every `Bound` is assembled here."""

    quantity: str
    find: Callable[..., Found]  # of the level, and of how many times these rows there are
    trivial: float = math.inf  # what `find` gives for the best constant answer
    is_rate: bool = True
    best: float | None = None  # for a score: its perfect value, of which `find` bounds the shortfall

    def score(self, loss: float) -> float:
        """Convert a bounded loss to the reported quantity. It is its own inverse."""
        return loss if self.best is None else self.best - loss

    def bound(self, level: float, blank: Bound) -> Bound:
        """Compute the bound at `level`, and fill it into `blank`, which holds the default fields."""
        side: Literal["upper", "lower"] = "upper" if self.best is None else "lower"
        blank = replace(blank, quantity=self.quantity, is_rate=self.is_rate, side=side)
        try:
            found = self.find(level)
        except NotApplicable as reason:
            return replace(blank, reason=str(reason))
        except OverflowError:
            return replace(blank, value=math.inf, vacuous=True)
        value = self.score(found.value * ROUNDED_UP if blank.kind == "deterministic" else found.value)
        measured = blank.measured if found.measured is None else self.score(found.measured)
        return replace(
            blank,
            value=value,
            measured=measured,
            ratio=value / measured if measured else None,
            vacuous=not found.value <= self.trivial or (self.is_rate and found.value >= 1),
            constants=found.constants,
            method=found.method or blank.method,
            assumes=found.assumes or blank.assumes,
        )
