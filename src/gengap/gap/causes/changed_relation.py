"""Concept shift: the same inputs now have other labels. The sign is that the new errors can be learnt."""

from dataclasses import replace
from typing import Any

import numpy as np

from gengap.arrays import Array, squared_norms
from gengap.gap.advice.action import Advice
from gengap.gap.causes import cause
from gengap.gap.causes.finding import Finding, Kind
from gengap.gap.causes.inputs import LISTED_COLUMNS, input_sides
from gengap.gap.causes.losses import Loss, halves
from gengap.gap.causes.overlap import TREE_OUTPUTS, small_trees
from gengap.gap.causes.regions import high_regions
from gengap.gap.causes.state import Repair, Side, State
from gengap.gap.causes.table import Table
from gengap.samples import points as geometry
from gengap.samples.samples import Samples
from gengap.samples.shift import TREE_COLUMNS
from gengap.samples.splits import RandomSplit

REGION_DEVIATIONS = 4.0  # the best of many cuts of many columns reaches about 3.5 by chance
TWIN = 0.9  # of the best column's deviations: such columns can take each other's place
UNIFORM = 0.9  # of the added squared error
PENALTIES = np.logspace(-1, 5, 7)


def _residuals(state: State, samples: Samples, rows: Array) -> tuple[Array, Array]:
    """The fit's predictions for these rows, and its errors.

    For classes, the predictions are first made as sure or unsure as suits these labels, since labels that
    are merely noisier or cleaner could be learnt in that way too.
    """
    distinct, places = np.unique(rows, return_inverse=True)
    some = samples.select(distinct)
    truth = some.targets.matrix()[places]
    predicted = state.fit.predict(some).values[places, : truth.shape[1]]
    if not samples.targets.classes:
        return predicted, truth - predicted
    even = 1 / truth.shape[1]
    slope = np.sum((truth - even) * (predicted - even)) / (np.sum((predicted - even) ** 2) or 1)
    return predicted, truth - even - max(slope, 0) * (predicted - even)


def _learnable(side: Side, predicted: Array, residuals: Array) -> Loss:
    """How much squared error a correction removes, when each half of the rows is corrected from the other."""
    from sklearn.linear_model import RidgeCV

    points = side.points
    values = np.c_[points.values, predicted]
    categorical = np.r_[points.categorical, np.zeros(predicted.shape[1], bool)]
    linear = geometry.as_points(values, categorical)
    has_trees = points.values.shape[1] <= TREE_COLUMNS and residuals.shape[1] <= TREE_OUTPUTS
    corrections = np.zeros((1 + has_trees, *residuals.shape))
    parts = halves(side.scored.units)
    if min(map(len, parts)) < 2:
        return Loss(0.0)
    for known, asked in parts, parts[::-1]:
        line = RidgeCV(PENALTIES).fit(linear[known], residuals[known])
        corrections[0, asked] = line.predict(linear[asked]).reshape(len(asked), -1)
        for output, errors in enumerate(residuals.T if has_trees else ()):
            corrections[1, asked, output] = small_trees(
                values[known], errors[known], values[asked], categorical
            )
    # Half of a correction still gains three quarters of a real effect, and adds only a quarter of its noise.
    gains = [squared_norms(residuals) - squared_norms(residuals - one / 2) for one in corrections]
    return side.scored.mean_of(max(gains, key=np.mean))


def _can_be_learnt(state: State, held: Side, test: Side) -> bool:
    """Whether residuals are clearly more predictable in the test set than in the held-out rows."""
    new = _learnable(test, *_residuals(state, state.test, test.rows))
    if not new.is_clear(0, tests=1):
        return False
    old = _learnable(held, *_residuals(state, state.held_samples, held.rows))
    return old.value <= 0 or (new - old).is_clear(0, tests=1)


def _uniform_change(state: State, test: Side) -> dict[str, Any]:
    """Facts for the finding if one offset or factor on the target explains nearly all the added error."""
    if state.train.targets.classes or state.train.targets.outputs > 1:
        return {}
    predicted, residuals = (one.ravel() for one in _residuals(state, state.test, test.rows))
    offset, growth = residuals.mean(), residuals @ predicted / (predicted @ predicted or np.inf)
    left = {
        f"{abs(offset):,.3g} {'higher' if offset > 0 else 'lower'} than": np.mean((residuals - offset) ** 2),
        f"{1 + growth:.3g} times as large as": np.mean((residuals - growth * predicted) ** 2),
    }
    words = min(left, key=left.__getitem__)
    held, now = state.held.squared_error().value, np.mean(residuals**2)
    is_uniform = now - left[words] >= UNIFORM * (now - held) > 0
    return {"finding": f"as the labels are about {words} predicted throughout"} if is_uniform else {}


def _region_facts(held: Side, test: Side, is_worse: bool) -> dict[str, Any]:
    """The column whose range best marks the test rows that do worse than held-out rows like them."""
    table: Table = test.table
    if not table.has_columns:
        return {}
    errors = [np.sqrt(side.scored.scores.losses) for side in (held, test)]
    excess = errors[1] - small_trees(held.table.values, errors[0], table.values, table.categorical)
    regions = high_regions(table, excess if is_worse else -excess)
    if not regions or regions[0].deviations < REGION_DEVIATIONS:
        return {}
    twins = [one.column for one in regions if one.deviations >= TWIN * regions[0].deviations]
    inside = np.flatnonzero(regions[0].holds(table.values))
    worst = inside[np.argsort(-np.abs(excess[inside]), kind="stable")[: cause.SHOWN_ROWS]]
    return {
        "columns": table.names(twins)[:LISTED_COLUMNS],
        "finding": f"mostly where {regions[0].words(table)}",
        "share": len(inside) / len(excess),
        "rows": test.rows[worst],
    }


def training_on_new_rows(state: State) -> tuple[Advice, Repair | None]:
    """The advice to label new rows, with a repair that trains on half the test set and scores the rest."""
    tested = State(state.subject).tested
    labelled, scored = (tested.rows[half] for half in halves(tested.units))
    given = state.subject.test
    assert given is not None
    rows = replace(given.select(labelled), split=RandomSplit())
    if not rows.can_hold_out or state.fit.learner.is_costly:
        return Advice("label_new_rows", "Label rows of the new kind, and train on those."), None
    text = f"Label about {len(rows):,} rows of the new kind, and train on those."
    advice = Advice("label_new_rows", text, finding="It was trained on half of the test rows alone.")
    return advice, Repair(training=lambda _: rows, test_weights=1.0 * np.isin(np.arange(len(given)), scored))


def find(state: State) -> Finding | None:
    distance = state.distance
    if state.saw_held or not abs(distance).is_clear(state.scale):
        return None
    held, test = input_sides(state)
    if not _can_be_learnt(state, state.held_side, state.test_side):
        return None
    is_worse = distance.value > 0
    facts = _uniform_change(state, test) or _region_facts(held, test, is_worse)
    reason = (
        f"test rows are predicted {'worse' if is_worse else 'better'} than training rows with the same inputs"
    )
    if facts:
        reason += f", {facts['finding']}"
    if twins := facts.get("columns", ())[1 : cause.NAMED_COLUMNS]:
        reason += f" ({' and '.join(map(repr, twins))} would tell as much)"
    advice, remedy = training_on_new_rows(state)
    return Finding(reason, facts, advice=advice if is_worse else None, remedy=remedy)


KIND = Kind(cause.CHANGED_RELATION, "other labels for the same inputs", find, is_shift=True)
