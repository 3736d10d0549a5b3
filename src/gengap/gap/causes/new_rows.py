"""What can be said of new rows that have no labels. A changed relation cannot be seen in them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gengap.arrays import Array
from gengap.gap.advice.action import Advice
from gengap.gap.causes import cause, other_units
from gengap.gap.causes.cause import Cause
from gengap.gap.causes.changed_inputs import other_mix
from gengap.gap.causes.conversions import Evidence
from gengap.gap.causes.diagnosis import as_cause
from gengap.gap.causes.finding import Finding
from gengap.gap.causes.inputs import Comparison
from gengap.gap.causes.losses import FEWEST_ROWS, Loss, Scored, Source
from gengap.gap.causes.overlap import hardness
from gengap.gap.causes.relevance import idle_columns
from gengap.gap.causes.state import State, tables_of
from gengap.gap.causes.table import affordable
from gengap.gap.causes.unseen_inputs import far_rows
from gengap.metrics.intervals import critical_value
from gengap.samples.points import spread_rows
from gengap.samples.samples import Samples
from gengap.samples.splits import Estimate

HEAVIEST = 20  # times the usual weight, that a training row may stand for
PRECISION = 0.2  # of the loss, to either side, with which fresh labels should measure it
MOST_LABELS = 100_000


@dataclass(frozen=True)
class NewRows:
    """How rows with no labels differ from the training rows.

    Attributes:
        data, rows: their name and number.
        moved: the columns that moved, the strongest first.
        unseen_share: of rows that are unlike any in training; 0 unless clearly more than by chance.
        causes: estimates of what the inputs alone would cost. They never give the new score.
        labels_needed, labels_reach: so many random labels would measure the score within so much either way.
    """

    data: str
    rows: int
    moved: tuple[str, ...]
    unseen_share: float
    labels_needed: int
    labels_reach: float
    causes: dict[str, Cause]
    _repairs: tuple[Advice, ...] = ()  # of columns that look faulty


def labels_needed(held: Scored, level: float) -> tuple[int, float]:
    """How many fresh labels measure a loss like the held-out one usefully, and how closely."""
    terms = held.metric.terms(held.scores)
    spread = float(critical_value(level) * terms.std())
    wanted = PRECISION * abs(terms.mean())
    count = int(np.clip(float(f"{(spread / wanted) ** 2:.1g}") if wanted else 0, 100, MOST_LABELS))
    return count, spread / np.sqrt(count) or 3 / count


def _cost_of_mix(inputs: Comparison) -> Loss:
    """The held-out loss under the mix of the new rows, less the plain one."""
    held = inputs.old.scored
    expected = hardness(inputs.old.points, inputs.points, held.scores.losses, held.units)
    chances = inputs.chances(expected)[0]
    weights = np.minimum(chances / (1 - chances + 1e-9), HEAVIEST)
    own, theirs = np.split(expected, [len(held)])
    slope = np.cov(held.metric.terms(held.scores), own)[0, 1] / (own.var() or np.inf)
    from_new_rows = Loss.with_error(0, abs(slope) * theirs.std() / np.sqrt(len(theirs)))
    return held.weighted(weights).loss() - held.loss() + from_new_rows


def _findings(
    state: State, inputs: Comparison, new: Samples, rows: Array
) -> Iterator[tuple[str, Finding, Estimate | None]]:
    evident_kinds = Evidence.CERTAIN, Evidence.LIKELY  # the others need labels to bear them out
    evident = {name: one for name, one in other_units.proposals(inputs, new) if one.evidence in evident_kinds}
    if evident:
        yield cause.UNSEEN_INPUTS, other_units.finding_of(evident, inputs), None
        return
    if far := far_rows(inputs, rows, new, "new"):
        yield cause.UNSEEN_INPUTS, replace(far, clear=True), None
    familiar = inputs if inputs.far is None else inputs.select(~inputs.far.new)
    if min(len(familiar.table), len(inputs.old)) >= FEWEST_ROWS and familiar.has_moved:
        cost = _cost_of_mix(familiar)
        finding = replace(other_mix(familiar, cost.value, "new"), clear=abs(cost).is_clear(state.scale))
        if np.isfinite(cost.value):
            yield cause.CHANGED_INPUTS, finding, cost.estimate(state.settings.level)


def describe_new_rows(state: State, new: Samples) -> NewRows:
    rows = spread_rows(len(new), affordable(new))
    table, points = tables_of(new, rows, state.fit)
    units = Source.of(new).units[rows]

    def compared(ignored: tuple[str, ...]) -> Comparison:
        return Comparison(
            state.held_side.without(ignored), table.without(ignored), points.without(ignored), units
        )

    keys = state.subject.validated.fit.samples.split.columns
    whole = compared(keys)
    found = list(_findings(state, compared((*keys, *idle_columns([state.held_side], table))), new, rows))
    causes = {
        name: replace(as_cause(finding, cost, new, state.held_samples), measured=False, rows_of="new")
        for name, finding, cost in found
    }
    advice = [finding.advice for _, finding, _ in found if finding.advice]
    repairs = tuple(one for one in advice if one.action != "label_new_rows")
    unseen = causes.get(cause.UNSEEN_INPUTS)
    moved = whole.table.names([one.column for one in whole.moved])
    needed = labels_needed(state.held, state.settings.level)
    return NewRows(new.name, len(new), moved, (unseen and unseen.share) or 0.0, *needed, causes, repairs)
