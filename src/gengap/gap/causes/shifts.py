"""From held-out training rows to the rows of a test set.

The distance between the two losses is measured again after each of three changes, which are made to both
sides: without shared rows, without far ones, and with the inputs weighed alike. Each change is one step.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from gengap.arrays import Array, all_finite
from gengap.gap.causes import cause, overlap
from gengap.gap.causes.distances import Marked
from gengap.gap.causes.inputs import NAMED_COLUMNS, Comparison
from gengap.gap.causes.losses import Loss, Scored
from gengap.gap.causes.regions import MOST_COLUMNS, high_regions
from gengap.gap.causes.table import Table
from gengap.metrics.scores import Scores
from gengap.samples import points as geometry

FEWEST_ROWS = 20  # on each side, for a loss to be split any further
REGION_DEVIATIONS = 4.0  # the best of many cuts of many columns reaches about 3.5 by chance
TWIN = 0.9  # of the best column's deviations: such columns can take each other's place
TREE_COLUMNS = 64
NO_SHIFT = 1.0  # standard errors


class Step(NamedTuple):
    name: str
    loss: Loss
    facts: dict[str, Any]


@dataclass(frozen=True)
class Side:
    """Scored rows, with their inputs."""

    scored: Scored
    table: Table

    def select(self, kept: Array) -> "Side":
        return Side(self.scored.select(kept), self.table.select(kept))

    @property
    def units(self) -> Array:
        return self.scored.source.units[self.scored.rows]


def _distance(held: Scored, test: Scored) -> Loss | None:
    """None where too little is left to tell."""
    if min(len(held), len(test)) < FEWEST_ROWS:
        return None
    distance = test.loss() - held.loss()
    return distance if np.isfinite(distance.value) else None


def examples(marked: Array, rows: Array, nearest: Array) -> dict[str, Any]:
    """The `share` of marked rows, and the first of them with their nearest training rows."""
    shown = np.flatnonzero(marked)[: cause.SHOWN_ROWS]
    return {"share": float(marked.mean()), "rows": rows[shown], "training_rows": nearest[shown]}


def flattery_of(held: Scored, test: Scored, shared: Marked) -> Loss | None:
    """What the test loss gains from its shared rows, against their training rows' held-out predictions."""
    order = np.argsort(held.rows, kind="stable")
    twins = order[np.searchsorted(held.rows[order], shared.nearest).clip(max=len(held) - 1)]
    if (held.rows[twins] != shared.nearest)[shared.new].any():
        return None
    places = np.where(shared.new, len(test) + twins, np.arange(len(test)))
    honest = Scores.join([replace(one.scores, rows=None, folds=None) for one in (test, held)]).select(places)
    return test.loss() - replace(test, scores=replace(honest, rows=test.rows)).loss()


def hardness(known: Table, losses: Array, units: Array, others: Table | None = None) -> Array:
    """The expected size of the error of each known row, and then of the others, from their inputs alone."""
    values = known.values if others is None else np.vstack([known.values, others.values])
    categorical = known.categorical
    if values.shape[1] > TREE_COLUMNS and not categorical.any():
        values = geometry.folded(geometry.standardised(values), TREE_COLUMNS)
        categorical = categorical[:TREE_COLUMNS]
    return overlap.expected_losses(values, categorical, np.sqrt(losses), units)


def _relation_facts(held: Side, test: Side, is_worse: bool) -> dict[str, Any]:
    """The column whose range best marks the test rows that do worse than held-out rows like them."""
    errors = [np.sqrt(side.scored.scores.losses) for side in (held, test)]
    if not 0 < len(test.table.features) <= MOST_COLUMNS or min(map(len, errors)) < FEWEST_ROWS:
        return {}
    expected = overlap.trees_for(held.table.values, errors[0], test.table.values, test.table.categorical)
    excess = errors[1] - expected
    regions = high_regions(test.table, excess if is_worse else -excess)
    if not regions or regions[0].deviations < REGION_DEVIATIONS:
        return {}
    twins = [one.column for one in regions if one.deviations >= TWIN * regions[0].deviations]
    inside = np.flatnonzero(regions[0].holds(test.table.values))
    worst = inside[np.argsort(-np.abs(excess[inside]), kind="stable")[: cause.SHOWN_ROWS]]
    return {
        "columns": test.table.names(twins)[:NAMED_COLUMNS],
        "finding": f"mostly where {regions[0].words(test.table)}",
        "share": len(inside) / len(excess),
        "rows": test.scored.rows[worst],
    }


def _weighed_alike(held: Side, test: Side, inputs: Comparison) -> Loss:
    losses = np.r_[held.scored.scores.losses, test.scored.scores.losses]
    units = np.r_[held.units, held.units.max() + 1 + test.units]
    both = replace(held.table, values=np.vstack([held.table.values, test.table.values]))
    balance = inputs.balance(hardness(both, losses, units))
    terms = [side.scored.terms(weights) for side, weights in zip((held, test), balance.weights, strict=True)]
    if not all(map(all_finite, terms)):
        return Loss(np.nan)
    own, new = balance.unexplained(terms)
    return test.scored.of_terms(new) - held.scored.of_terms(own)


def _is_large(distance: Loss) -> bool:
    return abs(distance.value) > distance.error


def shift_steps(
    held: Side, test: Side, whole: Loss, shared: Marked | None, flattery: Loss | None
) -> Iterator[Step]:
    """Steps that add up to `whole`, the test loss less the held-out one. The sides may be samples of those.

    `flattery` measures the shared rows' step more closely, provided that the other rows show no shift.
    """
    rest = _distance(held.scored, test.scored)
    if rest is None:
        yield Step(cause.SHARED_ROWS if shared else cause.CHANGED_RELATION, whole, {})
        return
    left: Loss = rest
    offset = whole - left  # from sampling, and from a split whose estimate is no plain mean

    if shared is not None:
        facts = examples(shared.new, test.scored.rows, shared.nearest)
        held, test = held.select(~shared.own), test.select(~shared.new)
        if (rest := _distance(held.scored, test.scored)) is None:
            yield Step(cause.SHARED_ROWS, left + offset, facts)
            return
        is_closer = flattery and abs((whole - flattery).value) < NO_SHIFT * rest.error
        step = flattery if flattery and is_closer else left - rest
        yield Step(cause.SHARED_ROWS, step, facts)
        offset += left - rest - step
        left = rest

    inputs = Comparison.of(held.table, test.table, held.units, test.units)
    if (far := inputs.far) is not None:
        facts = examples(far.new, test.scored.rows, held.scored.rows[far.nearest]) | inputs.facts(far.new)
        test = test.select(~far.new)
        if (rest := _distance(held.scored, test.scored)) is None:
            yield Step(cause.UNSEEN_INPUTS, left + offset, facts)
            return
        yield Step(cause.UNSEEN_INPUTS, left - rest, facts)
        left = rest

    if inputs.has_moved and np.isfinite((rest := _weighed_alike(held, test, inputs)).value):
        yield Step(cause.CHANGED_INPUTS, left - rest, inputs.facts(inputs.familiar))
        left = rest

    left = left + offset
    yield Step(
        cause.CHANGED_RELATION, left, _relation_facts(held, test, left.value > 0) if _is_large(left) else {}
    )
