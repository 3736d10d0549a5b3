"""One piece of advice."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Gain:
    value: float
    low: float
    high: float

    def within(self, loss: float, measured_loss: float) -> "Gain":
        """Scaled from the rows that measured it to all rows, if it would exceed their whole `loss`."""
        if not 0 < loss < self.high:
            return self
        share = min(loss / measured_loss, 1) if measured_loss > 0 else 1
        return Gain(*(min(share * one, loss) for one in (self.value, self.low, self.high)))


@dataclass(frozen=True)
class Advice:
    """One thing to do, and what it gained.

    Attributes:
        action, text: its name, such as "drop_columns" (docs/causes.md), and what to do in words.
        gain, low, high: the fall of the loss on unseen rows, in the metric's units. None if it is untried.
        basis: where the gain comes from: "refit", "rescored", "forecast" or "untried".
        checked_rows: how many unseen rows measured the gain.
        together: the `value`, `low` and `high` of the gain of all the actions that have this field.
        columns, rows: those to look at. Rows are counted from 0.
        cause: the one that it is sure to remove.
        finding: what else the refits showed.
    """

    action: str
    text: str
    basis: Literal["refit", "rescored", "forecast", "untried"] = "untried"
    gain: float | None = None
    low: float | None = None
    high: float | None = None
    columns: tuple[str, ...] = ()
    rows: tuple[int, ...] = ()
    finding: str | None = None
    cause: str | None = None
    together: Gain | None = None
    checked_rows: int | None = None
