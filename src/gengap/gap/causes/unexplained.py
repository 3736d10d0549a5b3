"""What remains of the gap when every other cause has been tried."""

from dataclasses import replace

from gengap.gap.causes import changed_inputs, overfitting
from gengap.gap.causes.changed_classes import ALIKE_AUC
from gengap.gap.causes.finding import Finding, Kind
from gengap.gap.causes.inputs import Comparison
from gengap.gap.causes.state import State


def _has_shifted(state: State) -> bool:
    if not state.can_compare or state.is_reweighted:
        return False
    shift = Comparison.of(state).shift
    return shift.clear and shift.auc >= ALIKE_AUC


def _own_overfitting(state: State) -> Finding | None:
    """Blame overfitting if the features were trained on the held-out rows, and the inputs did not shift."""
    return Finding(overfitting.REASON, clear=None) if state.saw_held and not _has_shifted(state) else None


def _shift_or_overfitting(state: State) -> Finding | None:
    """Blame the shift if there is one too. It cannot be told from overfitting, so its cost is a maximum."""
    if not state.saw_held:
        return None
    return replace(changed_inputs.other_mix(Comparison.of(state), state.distance.value, "test"), clear=None)


def find(state: State) -> Finding:
    how = "worse" if state.distance.value > 0 else "better"
    reason = f"test rows are predicted {how} than held-out rows like them, for no cause that was found"
    return Finding(reason, clear=False if not state.can_compare else None)


OWN_OVERFITTING = replace(overfitting.KIND, find=_own_overfitting, needs_test_set=True)
SHIFT_OR_OVERFITTING = replace(changed_inputs.KIND, find=_shift_or_overfitting)
KIND = Kind("unexplained", "an unexplained difference", find, if_negative="raises the score by")
