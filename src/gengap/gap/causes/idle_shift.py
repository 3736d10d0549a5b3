"""Measurements that moved, but say nothing of the target.

They would make every new row look unlike the training rows, and so hide the real cause. The repair moves them
back, which leaves them only the cost of a model that leans on them by mistake.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from gengap.arrays import Array
from gengap.errors import listing
from gengap.gap.advice.action import Advice
from gengap.gap.causes import leaks, unseen_inputs
from gengap.gap.causes.finding import Finding
from gengap.gap.causes.inputs import Comparison, change_of_middle, input_sides
from gengap.gap.causes.relevance import say_nothing
from gengap.gap.causes.state import Repair, State
from gengap.gap.refitting import can_convert, with_converted

FAR = 0.3  # the distance between the two distributions, as a share of the rows


def _moved_back(old: Array, new: Array, values: Array) -> Array:
    """Each value becomes the old one of the same rank."""
    levels = np.linspace(0, 1, 101)
    return np.interp(values, np.nanquantile(new, levels), np.nanquantile(old, levels))


def find(state: State) -> Finding | None:
    inputs = Comparison.of(state)
    old, new = inputs.old.table, inputs.table
    moved = [one.column for one in inputs.moved if one.distance >= FAR] if old.has_columns else []
    if not moved or state.test.media is not None:
        return None
    is_idle = say_nothing(list(input_sides(state)))
    conversions = {
        old.features[column].name: partial(_moved_back, old.values[:, column], new.values[:, column])
        for column in moved
        if is_idle[column] and not old.categorical[column] and old.may_show(column)
        if not unseen_inputs.is_faulty(inputs, column) and can_convert(state.test, old.features[column].name)
    }
    if not conversions:
        return None
    repair = Repair(test=partial(with_converted, conversions=conversions))
    before, after = (one.tested.squared_error() for one in (state, state.repaired(repair)))
    held = state.held.squared_error()
    if (after - before).is_clear(held.value) and not (before - held).is_clear(held.value):
        return None  # the model is right to use them, as they matter together with others
    columns = tuple(conversions)
    finding = change_of_middle(old, new, old.place_of(columns[0]))
    reason = f"the model leans on {listing(columns)}, with no bearing on the target ({finding})"
    found = Finding(reason, {"columns": columns, "finding": finding}, repair, clear=None)
    if not (before - after).is_clear(held.value):
        return found
    advice = Advice("drop_columns", f"Train without {listing(columns)}.", columns=columns)
    remedy = leaks.dropping(state, columns)
    return replace(found, advice=advice, remedy=remedy) if remedy else found


KIND = replace(unseen_inputs.KIND, find=find)
