"""What a row of the table of causes is, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gengap.arrays import Array
from gengap.gap.advice.action import Advice
from gengap.gap.causes.cause import SHOWN_ROWS
from gengap.gap.causes.state import Repair, State
from gengap.samples.splits import Estimate


@dataclass(frozen=True)
class Finding:
    """The evidence for one cause, with its repair and its advice.

    Its cost is what `repair` takes off the distance between the held-out and the test score. A cause within
    the training rows has a `cost` that the split measured instead. With neither, it takes all of the distance
    that is left, and the search ends.
    """

    reason: str  # the clause that follows "The main cause is …:"
    facts: dict[str, Any] = field(default_factory=dict)  # fields of `Cause`; rows as places in their set
    repair: Repair | None = None
    cost: Estimate | None = None
    advice: Advice | None = None
    remedy: Repair | None = None  # what following the advice does; by default a `repair` that edits rows
    clear: bool | None = True  # None where the cost is the only sign, so that it must be clear itself
    is_sure: bool = True  # whether the advice removes the cause, and does not merely lessen it

    @property
    def followed_advice(self) -> Repair | None:
        """The change that following the advice makes. Reweighting is none: it only measures a cause."""
        return self.remedy or (self.repair if self.repair and self.repair.changes_predictions else None)


@dataclass(frozen=True)
class Kind:
    """One row of the table of causes. Two rows may share a name, and their costs are then added."""

    name: str
    title: str  # within a sentence
    find: Callable[[State], Finding | None]
    needs_test_set: bool = True
    is_shift: bool = False  # whether more rows like the training rows cannot mend it
    without: str = "without it the score is"  # introduces `Cause.score_without`
    if_negative: str = "flatters the score by"  # introduces a cost below 0


def examples(marked: Array, rows: Array, nearest: Array) -> dict[str, Any]:
    """The `share` of marked rows, and the first of them with their nearest training rows."""
    shown = np.flatnonzero(marked)[:SHOWN_ROWS]
    return {"share": float(marked.mean()), "rows": rows[shown], "training_rows": nearest[shown]}
