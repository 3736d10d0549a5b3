"""One bound: what it is about, its value, and what it rests on."""

from dataclasses import dataclass, field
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
    method: str | None = None
    side: Literal["upper", "lower"] = "upper"
    is_rate: bool = False  # whether it is a share of rows, and not an error in the target's units


class Found(NamedTuple):
    """What a bound's function returns. The last three are for where they depend on the rows."""

    value: float
    constants: dict[str, float]
    method: str | None = None
    measured: float | None = None
    assumes: str | None = None


class NotApplicable(Exception):
    """A premise is missing or fails. The message says which."""
