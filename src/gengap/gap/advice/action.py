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
    """`gain` is a fall of the loss on unseen rows, in the metric's units."""

    action: str
    text: str  # what to do, as a sentence with no figures for the gain
    basis: Literal["refit", "rescored", "forecast", "untried"] = "untried"
    gain: float | None = None
    low: float | None = None
    high: float | None = None
    columns: tuple[str, ...] = ()
    rows: tuple[int, ...] = ()  # to look at, counted from 0
    finding: str | None = None  # what else the refits showed
    cause: str | None = None  # the one that it is sure to remove
    together: Gain | None = None  # of this and the other actions that have one, all followed
    checked_rows: int | None = None  # the unseen rows that measured the gain
