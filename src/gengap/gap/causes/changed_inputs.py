"""Covariate shift: a harder or easier mix of familiar rows. Its cost is found by reweighting both sets."""

from dataclasses import replace

import numpy as np

from gengap.gap.advice.action import Advice
from gengap.gap.causes import cause
from gengap.gap.causes.finding import Finding, Kind
from gengap.gap.causes.inputs import Comparison, where
from gengap.gap.causes.overlap import hardness
from gengap.gap.causes.state import Repair, State
from gengap.gap.causes.unseen_inputs import LABEL_THEM


def other_mix(inputs: Comparison, cost: float, whose: str) -> Finding:
    """The finding of a harder or easier mix of rows. The caller adds the repair."""
    facts = inputs.facts()
    advice = Advice("label_new_rows", LABEL_THEM, columns=facts.get("columns", ()))
    reason = f"the {whose} set has more of the {'harder' if cost > 0 else 'easier'} rows{where(facts)}"
    return Finding(reason, facts, advice=advice if cost > 0 else None, clear=None, is_sure=False)


def find(state: State) -> Finding | None:
    inputs = Comparison.of(state)
    if state.is_reweighted or not inputs.has_moved:
        return None
    held, test = state.held_side, state.test_side
    losses = np.r_[held.scored.scores.losses, test.scored.scores.losses]
    units = np.r_[held.scored.units, held.scored.units.max() + 1 + test.scored.units]
    expected = hardness(inputs.old.points, inputs.points, losses, units)
    old, new = inputs.chances(expected)
    repair = Repair(
        held_weights=held.weights(old),
        test_weights=test.weights(1 - new),
        balanced=(held.weights(expected[: len(held)]), test.weights(expected[len(held) :])),
    )
    cost = state.distance - state.repaired(repair).distance
    return replace(other_mix(inputs, cost.value, "test"), repair=repair) if np.isfinite(cost.value) else None


KIND = Kind(cause.CHANGED_INPUTS, "another mix of rows", find)
