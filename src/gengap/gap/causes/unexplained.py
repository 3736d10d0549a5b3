"""What is left of the way when every other cause has been sought."""

from dataclasses import replace

from gengap.gap.causes import overfitting
from gengap.gap.causes.finding import Finding, Kind
from gengap.gap.causes.inputs import Comparison
from gengap.gap.causes.state import State


def _own_overfitting(state: State) -> Finding | None:
    """Features that saw the held-out rows flatter them. Unless the inputs moved, that explains the rest."""
    if not state.saw_held or (
        state.can_compare and not state.is_reweighted and Comparison.of(state).has_moved
    ):
        return None
    return Finding(overfitting.REASON, clear=None)


def find(state: State) -> Finding:
    how = "worse" if state.distance.value > 0 else "better"
    reason = f"test rows are predicted {how} than held-out rows like them, for no cause that was found"
    return Finding(reason, clear=False if state.saw_held or not state.can_compare else None)


OWN_OVERFITTING = replace(overfitting.KIND, find=_own_overfitting, needs_test_set=True)
KIND = Kind("unexplained", "an unexplained difference", find, if_negative="raises the score by")
