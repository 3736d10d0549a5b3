"""A code such as -999 that stands for a missing number in the new rows. The repair fills it in."""

from dataclasses import replace
from functools import partial

import numpy as np

from gengap.arrays import Array
from gengap.gap.advice.action import Advice
from gengap.gap.causes import unseen_inputs
from gengap.gap.causes.finding import Finding
from gengap.gap.causes.inputs import input_sides
from gengap.gap.causes.state import Repair, State
from gengap.gap.refitting import can_convert, with_converted
from gengap.samples.points import FEW_VALUES

USUAL_CODES = (-99, -999, -9999, 999, 9999, 99999)  # which need no score to bear them out
FEWEST_REPEATS = 5  # of one value; fewer may be outliers that happen to be equal
ALONE = 0.8  # of the values outside the training range are this one
APART = 0.1  # of the training range lies between it and that range


def missing_code(old: Array, new: Array) -> float | None:
    """A repeated new value far outside the old range, which probably stands for missing; or None."""
    old, new = old[~np.isnan(old)], new[~np.isnan(new)]
    if len(np.unique(old)) <= FEW_VALUES or len(np.unique(new)) <= FEW_VALUES:
        return None
    margin = APART * np.ptp(old)
    values, counts = np.unique(
        new[(new < old.min() - margin) | (new > old.max() + margin)], return_counts=True
    )
    is_code = len(values) and counts.max() >= max(FEWEST_REPEATS, ALONE * counts.sum())
    return float(values[counts.argmax()]) if is_code else None


def _filled(code: float, usual: float, values: Array) -> Array:
    return np.where(values == code, usual, values)


def find(state: State) -> Finding | None:
    old, new = (side.table for side in input_sides(state))
    for column, feature in enumerate(old.features if old.has_columns and state.test.media is None else ()):
        is_number = feature.kind == "number" and old.may_show(column)
        code = missing_code(old.values[:, column], new.values[:, column]) if is_number else None
        if code is None or not can_convert(state.test, feature.name):
            continue
        usual = float(f"{np.nanmedian(old.values[:, column]):.4g}")
        repair = Repair(
            test=partial(with_converted, conversions={feature.name: partial(_filled, code, usual)})
        )
        gain = state.tested.squared_error() - state.repaired(repair).tested.squared_error()
        if code in USUAL_CODES or gain.is_clear(0):
            share = float(np.mean(new.values[:, column] == code))
            finding = f"{feature.name!r} is {code:g} in {share:.0%} of the test rows, and never in training"
            text = f"In the new rows, replace {code:g} in {feature.name!r} by its median, {usual:g}."
            facts = {"columns": (feature.name,), "finding": finding, "share": share}
            advice = Advice("repair_inputs", text, columns=(feature.name,))
            return Finding(f"{finding}, as if it stood for a missing value", facts, repair, advice=advice)
    return None


KIND = replace(unseen_inputs.KIND, find=find)
