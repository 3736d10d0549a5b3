"""The causes of a gap, as a result gives them."""

from collections.abc import Mapping
from dataclasses import dataclass

OVERFITTING = "overfitting"
RELATED_ROWS = "related_rows"
TIME = "time"
LEAKING_COLUMN = "leaking_column"
SHARED_ROWS = "shared_rows"
UNSEEN_INPUTS = "unseen_inputs"
CHANGED_INPUTS = "changed_inputs"
CHANGED_RELATION = "changed_relation"
SHOWN_ROWS = 10
NAMED_COLUMNS = 3  # in one sentence


@dataclass(frozen=True)
class Cause:
    """One cause of the gap, with its cost and its evidence (docs/causes.md).

    Attributes:
        value, low, high: how much worse it makes the score, in the metric's units. It may be negative, and is
            None where no labels can show it.
        clear: whether the evidence for it is clear, however little it costs.
        columns: those concerned, the strongest first.
        finding, reason: what was seen in them, and the whole explanation, in words.
        share: of the rows that it is about.
        rows, rows_of: up to ten of those, counted from 0, and their set: "test", "training", "validation" or
            "new".
        training_rows: for each of `rows`, the training row that is most like it.
        score_without: the score on unseen rows without the leaking columns, or with shuffled folds.
        of_target: whether the target itself seems to be in other units.
        measured: false if the cost is estimated from new rows with no labels.
    """

    value: float | None
    low: float | None
    high: float | None
    clear: bool
    columns: tuple[str, ...] = ()
    finding: str | None = None
    share: float | None = None
    rows: tuple[int, ...] = ()
    training_rows: tuple[int, ...] = ()
    score_without: float | None = None
    of_target: bool = False
    measured: bool = True
    rows_of: str = "test"
    reason: str = ""


@dataclass(frozen=True)
class Stop:
    """A score that was measured on the way from the training score to the score on unseen rows.

    Attributes:
        cause: the one whose step ends here. A repair that changes both sets' scores has two stops.
        on, score: "held-out rows" or "test set", and the score there.
        value, low, high: the loss that is added since the stop before.
    """

    cause: str
    on: str
    score: float
    value: float
    low: float
    high: float


def main_cause(causes: Mapping[str, Cause]) -> str | None:
    """The largest clear cause. Overfitting leads only alone, since cross-validation already shows it."""
    clear = {name: cause for name, cause in causes.items() if cause.clear and name != OVERFITTING}
    if not clear:
        return OVERFITTING if causes[OVERFITTING].clear else None
    return max(clear, key=lambda name: size_of(clear[name]))


def size_of(cause: Cause) -> float:
    """The size by which causes are ranked. An unknown cost, or a leak in both sets, ranks first."""
    if cause.value is None or (not cause.value and cause.score_without is not None):
        return float("inf")
    return abs(cause.value)
