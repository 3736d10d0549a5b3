"""One step of the way from the training score to the score on unseen rows."""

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
SHIFTS = (LEAKING_COLUMN, UNSEEN_INPUTS, CHANGED_RELATION)  # more rows of the old kind mend none of these
SHOWN_ROWS = 10
MANY_UNSEEN = 0.2  # share of the new rows; so many are worth knowing of, whatever they cost


@dataclass(frozen=True)
class Cause:
    """`value` is a loss in the metric's units: above 0, the score gets worse at this step."""

    value: float | None  # None where no labels can show it
    low: float | None
    high: float | None
    clear: bool
    columns: tuple[str, ...] = ()  # strongest first
    finding: str | None = None  # what was seen in them, in words
    share: float | None = None  # of the rows that it is about
    rows: tuple[int, ...] = ()  # some of those, counted from 0: new rows, or for related rows training rows
    training_rows: tuple[int, ...] = ()  # for each of `rows`, the training row that is most like it
    score_without: float | None = None  # on unseen rows, when trained without leaking columns
    of_target: bool = False  # whether the target itself seems to be in other units
    measured: bool = True  # or else estimated, from new rows with no labels

    @property
    def is_widespread(self) -> bool:
        return (self.share or 0) >= MANY_UNSEEN


def main_cause(causes: Mapping[str, Cause]) -> str | None:
    """The largest clear cause but overfitting, which users' own cross-validation shows them; else that."""
    clear = {name: cause for name, cause in causes.items() if cause.clear and name != OVERFITTING}
    if not clear:
        return OVERFITTING if causes[OVERFITTING].clear else None
    # A step of no known size, or an exact leak, voids the score that the other steps are measured in.
    return max(clear, key=lambda name: abs(clear[name].value or float("inf")))
