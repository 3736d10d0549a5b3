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
    """`value` is a loss in the metric's units: above 0, this cause makes the score worse."""

    value: float | None  # None where no labels can show it
    low: float | None
    high: float | None
    clear: bool
    columns: tuple[str, ...] = ()  # strongest first
    finding: str | None = None  # what was seen in them, in words
    share: float | None = None  # of the rows that it is about
    rows: tuple[int, ...] = ()  # some of those, counted from 0, of the set that `rows_of` names
    training_rows: tuple[int, ...] = ()  # for each of `rows`, the training row that is most like it
    score_without: float | None = None  # on unseen rows, without the leaking columns or with shuffled folds
    of_target: bool = False  # whether the target itself seems to be in other units
    measured: bool = True  # or else estimated, from new rows with no labels
    rows_of: str = "test"  # or "training", "validation" or "new"
    reason: str = ""  # the whole explanation, as one clause


@dataclass(frozen=True)
class Stop:
    """A score that was measured on the way from the training score to the score on unseen rows.

    A repair may change the score on held-out rows and on the test set. Its cause then has two stops.
    """

    cause: str
    on: str  # "held-out rows" or "test set"
    score: float
    value: float  # the loss that is added since the stop before
    low: float
    high: float


def main_cause(causes: Mapping[str, Cause]) -> str | None:
    """The largest clear cause but overfitting, which users' own cross-validation shows them; else that."""
    clear = {name: cause for name, cause in causes.items() if cause.clear and name != OVERFITTING}
    if not clear:
        return OVERFITTING if causes[OVERFITTING].clear else None
    return max(clear, key=lambda name: size_of(clear[name]))


def size_of(cause: Cause) -> float:
    """A cause of unknown size, or a leak that flatters both sets alike, outranks every measured one."""
    if cause.value is None or (not cause.value and cause.score_without is not None):
        return float("inf")
    return abs(cause.value)
