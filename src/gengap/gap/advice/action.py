"""One piece of advice, and what following it gains."""

from dataclasses import dataclass, replace
from typing import Literal

from gengap.metrics.metric import Metric
from gengap.metrics.paired import difference
from gengap.metrics.scores import Scores

Basis = Literal["refit", "rescored", "forecast", "untried"]


@dataclass(frozen=True)
class Gain:
    """A fall of the loss on unseen rows, in the metric's units, with its interval."""

    value: float
    low: float
    high: float

    @classmethod
    def between(cls, metric: Metric, before: Scores, after: Scores, level: float, loss: float) -> "Gain":
        """Compare two sets of scores of the same rows. `loss` is the one that the answer reports."""
        found = difference(metric, after, before, level)
        return cls(found.value, found.low, found.high).within(metric, loss, metric.loss(before))

    def within(self, metric: Metric, loss: float, start: float) -> "Gain":
        """Keep the gain within the `loss` that the answer reports, since no more can be gained.

        The gain may have been taken from a larger loss `start`: that of the few rows that measured it, or
        a forecast's. If it would exceed `loss`, it becomes the same share of that.
        """
        if metric.least_loss != 0 or not 0 <= loss < self.high:
            return self
        share = loss / start if start > loss else 1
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
    basis: Basis = "untried"
    gain: float | None = None
    low: float | None = None
    high: float | None = None
    columns: tuple[str, ...] = ()
    rows: tuple[int, ...] = ()
    finding: str | None = None
    cause: str | None = None
    together: Gain | None = None
    checked_rows: int | None = None

    def with_gain(self, gain: Gain, basis: Basis, rows: int | None = None) -> "Advice":
        return replace(self, basis=basis, gain=gain.value, low=gain.low, high=gain.high, checked_rows=rows)
