"""The table of causes. Each is sought in the data as the ones before it have repaired them."""

from gengap.gap.causes import (
    changed_classes,
    changed_inputs,
    changed_relation,
    disguised_label,
    idle_shift,
    leaks,
    missing_codes,
    other_light,
    other_source,
    other_units,
    over_time,
    overfitting,
    related_rows,
    shared_rows,
    shortcut,
    target_units,
    unexplained,
    unseen_inputs,
    wrong_labels,
    wrong_numbers,
)
from gengap.gap.causes.finding import Kind

KINDS: tuple[Kind, ...] = (
    overfitting.KIND,
    related_rows.KIND,
    over_time.KIND,
    target_units.KIND,
    leaks.KIND,  # a model that leans on a leak shows no other fault
    disguised_label.KIND,
    shortcut.KIND,
    missing_codes.KIND,
    other_units.KIND,
    idle_shift.KIND,
    other_light.KIND,
    shared_rows.KIND,  # a leak or other units would hide the copies
    wrong_numbers.KIND,
    changed_classes.KIND,  # other shares of the classes move the inputs too
    other_source.KIND,
    unseen_inputs.KIND,
    changed_inputs.KIND,
    wrong_labels.IN_TRAINING,
    changed_relation.KIND,
    wrong_labels.IN_TEST_SET,
    unexplained.OWN_OVERFITTING,
    unexplained.SHIFT_OR_OVERFITTING,
    unexplained.KIND,
)


def kind_of(name: str) -> Kind:
    return next(kind for kind in KINDS if kind.name == name)
