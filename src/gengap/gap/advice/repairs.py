"""The advice of each clear cause, with what the test score gained when it was followed."""

from dataclasses import replace

import numpy as np

from gengap.errors import InputError
from gengap.gap.advice.action import Advice, Gain
from gengap.gap.causes.cause import size_of
from gengap.gap.causes.diagnosis import Diagnosis, Step
from gengap.gap.causes.state import State
from gengap.metrics.intervals import wider
from gengap.metrics.paired import is_clear

UNSURE_SHARE = 0.1  # of a cause's cost, which advice that only lessens it is taken to win back
REFIT_INFLATION = 1.2  # of an interval, since another run of the training would gain a little more or less

Ranked = tuple[float, Advice]


def _gain(given: State, after: State) -> Gain:
    """Compare the test score of the data as they were given with that after some repairs."""
    level, metric, loss = given.settings.level, given.metric, given.tested_loss.value
    if not any(repair.changes_predictions for repair in after.repairs):
        return Gain(*(given.tested_loss - after.tested_loss).estimate(level)).within(metric, loss, loss)
    if any(repair.training for repair in after.repairs):
        level = wider(level, REFIT_INFLATION)
    before = given.tested.select(after.tested.rows).scores
    changed = replace(after.tested.scores, clusters=before.clusters, weights=before.weights)
    return Gain.between(metric, before, changed, level, loss)


def _gain_if_known(given: State, after: State) -> Gain | None:
    try:
        gain = _gain(given, after)
    except InputError:  # the learner cannot take so few rows
        return None
    return gain if np.isfinite([gain.value, gain.low, gain.high]).all() else None


def _of_step(diagnosis: Diagnosis, step: Step, may_refit: bool) -> Ranked:
    """Return a cause's advice with its rank: the larger of the cause's cost and the advice's gain.

    A repair that does harm until another is made ranks last.
    """
    finding, found = step.finding, diagnosis.cause_of(step)
    advice, remedy = finding.advice, finding.followed_advice
    assert advice is not None
    if not advice.rows and advice.action != "label_new_rows":
        advice = replace(advice, rows=found.rows)
    if remedy and (may_refit or remedy.training is None or remedy is finding.repair):  # that refit is at hand
        after = diagnosis.given.repaired(remedy)
        if gain := _gain_if_known(diagnosis.given, after):
            advice = advice.with_gain(gain, "refit" if remedy.training else "rescored", len(after.tested))
    if not finding.is_sure:
        return UNSURE_SHARE * size_of(found), advice
    does_harm = remedy is not None and remedy.changes_predictions and (advice.high or 0) < 0
    return 0.0 if does_harm else max(size_of(found), advice.gain or 0), replace(advice, cause=step.name)


def _calls_for_advice(step: Step, loss: float) -> bool:
    """A clear cause does. But labels are dear, so only a shift that costs something calls for new ones."""
    finding, cost = step.finding, step.cost
    if not finding.clear or finding.advice is None:
        return False
    # Without a measured cost or remedy of its own, a cause may be clear by its sign alone.
    is_sure_to_cost = cost.low > 0 or finding.cost is not None or finding.remedy is not None
    is_costly = is_sure_to_cost and is_clear(cost.loss, 0, loss)
    return is_costly or finding.advice.action != "label_new_rows"


def advice_for_causes(diagnosis: Diagnosis, may_refit: bool) -> list[Ranked]:
    """Return the advice of each clear cause, with the gain of that action alone.

    One fault can mask another, so several repairs also get the gain of making them all.
    """
    steps = [step for step in diagnosis.steps if _calls_for_advice(step, diagnosis.given.unseen_loss.value)]
    ranked = [_of_step(diagnosis, step, may_refit) for step in steps]
    advised = [step.finding.followed_advice for step in steps]
    edits = tuple(one for one in diagnosis.repaired.repairs if one.changes_predictions and one in advised)
    if len(edits) < 2:
        return ranked
    together = _gain_if_known(diagnosis.given, State(diagnosis.given.subject, edits))
    return [
        (rank, replace(advice, together=together) if step.finding.repair in edits else advice)
        for step, (rank, advice) in zip(steps, ranked, strict=True)
    ]
