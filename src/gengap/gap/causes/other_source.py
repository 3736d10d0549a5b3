"""Nearly all the test images or texts can be told from the training ones, as another source's can."""

from dataclasses import replace

from gengap.gap.causes import unseen_inputs
from gengap.gap.causes.finding import Finding
from gengap.gap.causes.inputs import Comparison
from gengap.gap.causes.state import State

APART = 0.9  # the AUC of a classifier of the two sets, from which they have too little in common to compare


def find(state: State) -> Finding | None:
    """The few rows that look familiar are of that source too, so it takes all of the gap that is left."""
    if state.test.media is None or state.is_reweighted:
        return None
    inputs = Comparison.of(state)
    found = unseen_inputs.find(state) if inputs.shift.clear and inputs.shift.auc >= APART else None
    return found and replace(found, repair=None, clear=True, is_sure=True)


KIND = replace(unseen_inputs.KIND, find=find)
