"""New rows that lie far from all training rows. The step leaves them out, since nothing can repair them."""

from dataclasses import replace

import numpy as np

from gengap.arrays import Array
from gengap.errors import listing
from gengap.gap.advice.action import Advice
from gengap.gap.causes import cause
from gengap.gap.causes.finding import Finding, Kind, examples
from gengap.gap.causes.inputs import WIDESPREAD, Comparison, where
from gengap.gap.causes.state import Repair, State
from gengap.samples.samples import Samples

LABEL_THEM = "Label rows of the new kind, and train on them too."


def is_faulty(inputs: Comparison, column: int) -> bool:
    """Whether a column looks broken in the new rows: constant, far emptier, or with other categories."""
    old = inputs.old.table
    before, after = old.values[:, column], inputs.table.values[:, column]
    is_emptier = np.isnan(after).mean() - np.isnan(before).mean() > WIDESPREAD
    return old.has_columns and bool(is_emptier or old.categorical[column] or len(np.unique(after)) == 1)


def far_rows(inputs: Comparison, rows: Array, new: Samples, whose: str) -> Finding | None:
    """The finding of rows unlike any in training, with no repair yet. `rows` index the set `new`."""
    far = inputs.far
    if far is None:
        return None
    facts = examples(far.new, rows, inputs.old.rows[far.nearest]) | inputs.facts(far.new)
    columns = facts.get("columns", ())
    is_broken = bool(columns) and new.media is None and is_faulty(inputs, inputs.table.place_of(columns[0]))
    advice = Advice("label_new_rows", LABEL_THEM, columns=columns)
    if is_broken:
        text = f"Check how {listing(columns[:1])} is filled in and coded in the new rows."
        advice = Advice("check_columns", text, columns=columns[:1])
    return Finding(
        f"{facts['share']:.0%} of the {whose} rows lie outside what it was trained on{where(facts)}",
        facts,
        advice=advice,
        clear=True if facts["share"] >= WIDESPREAD and (is_broken or new.media is not None) else None,
        is_sure=is_broken or facts["share"] >= WIDESPREAD,
    )


def find(state: State) -> Finding | None:
    if state.is_reweighted:
        return None
    inputs, side = Comparison.of(state), state.test_side
    found = far_rows(inputs, side.rows, state.test, "test")
    if found is None or inputs.far is None:
        return None
    if state.subject.validation:  # the nearest rows are then not training rows
        del found.facts["training_rows"]
    return replace(found, repair=Repair(test_weights=side.weights(~inputs.far.new)))


KIND = Kind(cause.UNSEEN_INPUTS, "inputs unlike any in training", find, is_shift=True)
