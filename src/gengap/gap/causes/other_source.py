"""Nearly all the test images or texts can be told from the training ones, as another source's can."""

from dataclasses import replace

import numpy as np

from gengap.errors import InputError
from gengap.gap.advice.action import Advice
from gengap.gap.causes import cause, unseen_inputs
from gengap.gap.causes.changed_relation import training_on_new_rows
from gengap.gap.causes.finding import Finding
from gengap.gap.causes.inputs import Comparison, where
from gengap.gap.causes.state import Repair, State

APART = 0.9  # the AUC of a classifier of the two sets, from which they have too little in common to compare


def _clearly_helps(remedy: Repair, given: State) -> bool:
    """Whether training on a few new rows clearly beats the model that was trained on the old ones."""
    before = given.repaired(Repair(test_weights=remedy.test_weights)).tested_loss
    try:
        return (before - given.repaired(remedy).tested_loss).is_clear(before.value)
    except InputError:  # the learner cannot take so few rows
        return False


def find(state: State) -> Finding | None:
    """Find test rows from another source. This cause takes all of the gap that is left."""
    if state.test.media is None or state.is_reweighted:
        return None
    inputs = Comparison.of(state)
    if not inputs.shift.clear or inputs.shift.auc < APART:
        return None
    chances = inputs.shift.second
    newest = state.test_side.rows[np.argsort(-chances, kind="stable")[: cause.SHOWN_ROWS]]
    whole = replace(inputs, old=state.held_side, table=state.test_side.table)  # idle words name a subject too
    facts = whole.facts()
    facts |= {"share": float(np.mean(chances > 0.5)), "rows": newest}
    reason = f"{facts['share']:.0%} of the test {state.test.media.kind} can be told from the training ones"
    advice = Advice("label_new_rows", unseen_inputs.LABEL_THEM, columns=facts.get("columns", ()))
    found = Finding(reason + where(facts), facts, advice=advice)
    priced, remedy = training_on_new_rows(state)
    if remedy is None or not _clearly_helps(remedy, State(state.subject)):
        return found
    return replace(found, advice=priced, remedy=remedy)


KIND = replace(unseen_inputs.KIND, find=find)
