"""Columns that are in other units in the new rows. The repair converts them back."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from gengap.errors import listing
from gengap.gap.advice.action import Advice
from gengap.gap.causes import unseen_inputs
from gengap.gap.causes.conversions import Conversion, Evidence, best_conversion
from gengap.gap.causes.finding import Finding
from gengap.gap.causes.inputs import Comparison, change_of_middle
from gengap.gap.causes.losses import Loss
from gengap.gap.causes.state import Repair, State
from gengap.gap.refitting import can_convert, with_converted
from gengap.samples.samples import Samples

MOST_TRIED = 8  # columns, each of which costs one more prediction of the test set
KNOWN_VALUES = 0.9  # if so many of the new values occur in training too, only their mix has changed
RESTORES = 2 / 3  # of the distance to the test set, which an unusual conversion must remove


def proposals(inputs: Comparison, samples: Samples) -> Iterator[tuple[str, Conversion]]:
    """The columns that moved in a way that a conversion undoes, the strongest first."""
    table = inputs.old.table
    for moved in inputs.moved[:MOST_TRIED] if table.has_columns else ():
        feature = table.features[moved.column]
        old, new = table.values[:, moved.column], inputs.table.values[:, moved.column]
        is_free = table.may_show(moved.column) and can_convert(samples, feature.name)
        if feature.kind != "number" or not is_free or not (conversion := best_conversion(old, new)):
            continue
        if conversion.evidence is Evidence.CERTAIN or np.isin(new[~np.isnan(new)], old).mean() < KNOWN_VALUES:
            yield feature.name, conversion


def _repair(conversions: dict[str, Conversion]) -> Repair:
    return Repair(test=partial(with_converted, conversions=conversions))


def finding_of(conversions: dict[str, Conversion], inputs: Comparison) -> Finding:
    columns = tuple(conversions)
    old = inputs.old.table
    finding = change_of_middle(old, inputs.table, old.place_of(columns[0]))
    steps = "; ".join(conversion.instruction(repr(name)) for name, conversion in conversions.items())
    return Finding(
        f"{listing(columns)} {'seem' if len(columns) > 1 else 'seems'} to be in other units ({finding})",
        {"columns": columns, "finding": finding, "share": 1.0},
        _repair(conversions),
        advice=Advice("repair_inputs", f"In the new rows, {steps}.", columns=columns),
    )


def _is_borne_out(conversion: Conversion, before: Loss, after: Loss, held: Loss) -> bool:
    """Whether the scores confirm a conversion. The weaker its evidence, the more it must gain.

    Beside a changed relation it can make them better by chance, so weak evidence needs more than a gain.
    """
    gain = before - after
    helps = gain.is_clear(after.value)
    return {
        Evidence.CERTAIN: True,
        Evidence.LIKELY: not (-gain).is_clear(after.value),
        Evidence.USUAL: helps,
        Evidence.WEAK: helps and gain.value >= RESTORES * (before.value - held.value),
    }[conversion.evidence]


def find(state: State) -> Finding | None:
    inputs = Comparison.of(state)
    kept: dict[str, Conversion] = {}
    gains: dict[str, float] = {}
    before = state.tested.squared_error()
    for name, conversion in proposals(inputs, state.test):
        after = state.repaired(_repair(kept | {name: conversion})).tested.squared_error()
        if _is_borne_out(conversion, before, after, state.held.squared_error()):
            kept[name], gains[name] = conversion, before.value - after.value
            before = after
    strongest_first = {name: kept[name] for name in sorted(kept, key=lambda name: -gains[name])}
    return finding_of(strongest_first, inputs) if kept else None


KIND = replace(unseen_inputs.KIND, find=find)
