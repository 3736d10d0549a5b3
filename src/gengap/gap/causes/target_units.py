"""A test set whose target is on another scale, which its inputs do not explain."""

from dataclasses import replace
from functools import partial

import numpy as np

from gengap.gap.advice.action import Advice
from gengap.gap.causes.changed_relation import KIND as CHANGED_RELATION
from gengap.gap.causes.conversions import Conversion, best_conversion
from gengap.gap.causes.finding import Finding
from gengap.gap.causes.inputs import WIDESPREAD, Comparison
from gengap.gap.causes.state import Repair, State
from gengap.samples.samples import Samples

OTHER_SCALE = 5  # between the two sets' spreads; a changed relation seldom comes near


def _converted(conversion: Conversion, samples: Samples) -> Samples:
    return replace(samples, targets=replace(samples.targets, values=conversion(samples.targets.values)))


def find(state: State) -> Finding | None:
    train, test = state.train, state.test
    if train.targets.classes or train.targets.outputs > 1:
        return None
    old, new = train.targets.values.ravel(), test.targets.values.ravel()
    before, after = (np.quantile(values, [0.1, 0.5, 0.9]) for values in (old, new))
    narrow, wide = sorted([np.ptp(before), np.ptp(after)])
    if not 0 < OTHER_SCALE * narrow < wide:
        return None
    far = Comparison.of(state).far
    conversion = best_conversion(old, new)
    if conversion is None or (far and far.new.mean() >= WIDESPREAD):  # new inputs could explain any target
        return None
    finding = f"the target's median is {after[1]:,.6g}, against {before[1]:,.6g} in training"
    columns = (train.target,) if train.target else ()
    text = f"In the test set, {conversion.instruction('the target')}: it seems to be in other units."
    return Finding(
        f"{finding}, as if it were in other units",
        {"columns": columns, "finding": finding, "of_target": True},
        Repair(test=partial(_converted, conversion)),
        advice=Advice("check_columns", text, columns=columns),
    )


KIND = replace(CHANGED_RELATION, find=find)
