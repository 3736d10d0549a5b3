"""The advice of each clear cause, with what the test score gained when it was followed."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from gengap.errors import InputError
from gengap.gap.advice.action import Advice, Gain
from gengap.gap.causes.cause import size_of
from gengap.gap.causes.diagnosis import Diagnosis, Step
from gengap.gap.causes.state import Repair, State
from gengap.metrics.intervals import wider
from gengap.metrics.paired import difference

UNSURE_SHARE = 0.1  # of a cause's cost, which advice that only lessens it is taken to win back
REFIT_INFLATION = 1.2  # of an interval, since another run of the training would gain a little more or less

Ranked = tuple[float, Advice]


def _gain(given: State, after: State) -> Gain | None:
    """From the data as they were given, to the same after some remedies. None if they cannot be scored."""
    level, metric = given.settings.level, given.metric
    with suppress(InputError):  # the learner cannot take so few rows
        if not any(repair.changes_predictions for repair in after.repairs):
            gain = Gain(*(given.tested_loss - after.tested_loss).estimate(level))
        else:
            before = given.tested.select(after.tested.rows).scores
            changed = replace(after.tested.scores, clusters=before.clusters, weights=before.weights)
            is_refit = any(repair.training for repair in after.repairs)
            found = difference(metric, changed, before, wider(level, REFIT_INFLATION) if is_refit else level)
            gain = Gain(found.value, found.low, found.high)
            if metric.least_loss == 0:
                gain = gain.within(given.tested_loss.value, metric.loss(before))
        return gain if np.isfinite([gain.value, gain.low, gain.high]).all() else None
    return None


def _measured(advice: Advice, remedy: Repair, given: State) -> Advice:
    after = given.repaired(remedy)
    if (gain := _gain(given, after)) is None:
        return advice
    advice = replace(advice, gain=gain.value, low=gain.low, high=gain.high, checked_rows=len(after.tested))
    return replace(advice, basis="refit" if remedy.training else "rescored")


def _of_step(diagnosis: Diagnosis, step: Step, may_refit: bool) -> Ranked:
    """Its rank is the size of its cause or its gain. It is last if it does harm until another is followed."""
    finding, found = step.finding, diagnosis.cause_of(step)
    advice, remedy = finding.advice, finding.followed_advice
    assert advice is not None
    if not advice.rows and advice.action != "label_new_rows":
        advice = replace(advice, rows=found.rows)
    if remedy and (may_refit or remedy.training is None or remedy is finding.repair):  # that refit is at hand
        advice = _measured(advice, remedy, diagnosis.given)
    if not finding.is_sure:
        return UNSURE_SHARE * size_of(found), advice
    does_harm = remedy is not None and remedy.changes_predictions and (advice.high or 0) < 0
    return 0.0 if does_harm else max(size_of(found), advice.gain or 0), replace(advice, cause=step.name)


def _calls_for_advice(step: Step) -> bool:
    """New labels are no remedy for rows that are predicted better than the old ones."""
    advice = step.finding.advice
    return bool(step.finding.clear and advice and (advice.action != "label_new_rows" or step.cost.loss > 0))


def advice_for_causes(diagnosis: Diagnosis, may_refit: bool) -> list[Ranked]:
    """Each gain is of one action alone. One fault can mask another, so edits also get their joint gain."""
    steps = list(filter(_calls_for_advice, diagnosis.steps))
    ranked = [_of_step(diagnosis, step, may_refit) for step in steps]
    advised = [step.finding.followed_advice for step in steps]
    edits = tuple(one for one in diagnosis.repaired.repairs if one.changes_predictions and one in advised)
    if len(edits) < 2:
        return ranked
    together = _gain(diagnosis.given, State(diagnosis.given.subject, edits))
    return [
        (rank, replace(advice, together=together) if step.finding.repair in edits else advice)
        for step, (rank, advice) in zip(steps, ranked, strict=True)
    ]
