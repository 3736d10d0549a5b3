"""What can be said of new rows that have no labels. A changed relation cannot be seen in them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from gengap.gap.causes import cause
from gengap.gap.causes.cause import Cause
from gengap.gap.causes.inputs import Comparison
from gengap.gap.causes.losses import Loss, Scored
from gengap.gap.causes.shifts import FEWEST_ROWS, Side, Step, examples, hardness
from gengap.gap.causes.table import Table

HEAVIEST = 20  # times the usual weight, that a training row may stand for
PRECISION = 0.2  # of the loss, to either side, with which fresh labels should measure it
MOST_LABELS = 100_000


@dataclass(frozen=True)
class NewRows:
    """`causes` are estimates of what the inputs alone would cost. They never give the new score."""

    data: str
    rows: int
    moved: tuple[str, ...]  # the columns, strongest first
    unseen_share: float  # of rows that are unlike any in training; 0 unless clearly more than by chance
    labels_needed: int  # drawn at random from them, to measure the score
    labels_reach: float  # to either side, in the metric's units
    causes: dict[str, Cause]


def labels_needed(held: Scored, level: float) -> tuple[int, float]:
    """How many fresh labels measure a loss like the held-out one usefully, and how closely."""
    terms = held.metric.terms(held.scores)
    spread = float(special.ndtri((1 + level) / 2) * terms.std())
    wanted = PRECISION * abs(terms.mean())
    count = int(np.clip(float(f"{(spread / wanted) ** 2:.1g}") if wanted else 0, 100, MOST_LABELS))
    return count, spread / np.sqrt(count) or 3 / count


def _reweighed(held: Side, new: Table, inputs: Comparison) -> Loss:
    """The held-out loss under the mix of the familiar new rows, less the plain one."""
    expected = hardness(held.table, held.scored.scores.losses, held.units, new.select(inputs.familiar))
    chances = inputs.balance(expected).chances[0]
    weights = np.minimum(chances / (1 - chances + 1e-9), HEAVIEST)
    own, theirs = np.split(expected, [len(held.table)])
    terms = held.scored.metric.terms(held.scored.scores)
    slope = np.cov(terms, own)[0, 1] / (own.var() or np.inf)
    from_new_rows = Loss.with_error(0, abs(slope) * theirs.std() / np.sqrt(len(theirs)))
    return held.scored.loss(weights) - held.scored.loss() + from_new_rows


def new_row_steps(held: Side, new: Table, rows: np.ndarray, units: np.ndarray) -> tuple[list[Step], tuple]:
    """The steps that need no labels, and the columns that moved."""
    inputs = Comparison.of(held.table, new, held.units, units)
    steps = []
    if (far := inputs.far) is not None:
        facts = examples(far.new, rows, held.scored.rows[far.nearest]) | inputs.facts(far.new)
        steps.append(Step(cause.UNSEEN_INPUTS, Loss(np.nan), facts))
    if inputs.has_moved and min(inputs.familiar.sum(), len(held.table)) >= FEWEST_ROWS:
        steps.append(Step(cause.CHANGED_INPUTS, _reweighed(held, new, inputs), inputs.facts(inputs.familiar)))
    return steps, new.names([one.column for one in inputs.shift.moved])


def as_estimate(found: Cause, name: str) -> Cause:
    if name == cause.UNSEEN_INPUTS:
        return replace(found, value=None, low=None, high=None, clear=True, measured=False)
    return replace(found, measured=False)
