"""Nearly all the test images or texts can be told from the training ones, as another source's can."""

from dataclasses import replace

from gengap.errors import InputError
from gengap.gap.causes import unseen_inputs
from gengap.gap.causes.changed_relation import training_on_new_rows
from gengap.gap.causes.finding import Finding
from gengap.gap.causes.inputs import Comparison
from gengap.gap.causes.state import Repair, State

APART = 0.9  # the AUC of a classifier of the two sets, from which they have too little in common to compare


def _clearly_helps(remedy: Repair, given: State) -> bool:
    """A few new rows alone can teach less than many old ones."""
    before = given.repaired(Repair(test_weights=remedy.test_weights)).tested_loss
    try:
        return (before - given.repaired(remedy).tested_loss).is_clear(before.value)
    except InputError:  # the learner cannot take so few rows
        return False


def find(state: State) -> Finding | None:
    """The few rows that look familiar are of that source too, so it takes all of the gap that is left."""
    if state.test.media is None or state.is_reweighted:
        return None
    inputs = Comparison.of(state)
    found = unseen_inputs.find(state) if inputs.shift.clear and inputs.shift.auc >= APART else None
    if found is None:
        return None
    found = replace(found, repair=None, clear=True, is_sure=True)
    advice, remedy = training_on_new_rows(state)
    if remedy is None or not _clearly_helps(remedy, State(state.subject)):
        return found
    return replace(found, advice=advice, remedy=remedy)


KIND = replace(unseen_inputs.KIND, find=find)
