"""How much each column, taken alone, says about the target."""

from typing import NamedTuple

import numpy as np
from scipy import special

from gengap.arrays import Array, numbered
from gengap.gap.causes.state import Side
from gengap.gap.causes.table import Table

ROWS_PER_BIN = 30
FEWEST_BINS, MOST_BINS = 8, 100
IDLE_BINS = 8  # few, so that a weak trend still shows
IDLE_CHANCE = 1e-3  # above this p-value a column is idle; four are tested for each column


class Explained(NamedTuple):
    """For each column, the share of variance that it explains, and its p-value."""

    shares: Array  # of the outcomes' variance, less what chance would explain
    p_values: Array


def ranks(values: Array) -> Array:
    """Each column as ranks between 0 and 1, so that a few huge values decide nothing. NaN stays."""
    from scipy import stats  # it takes half a second to load

    return stats.rankdata(values, axis=0, nan_policy="omit") / (len(values) + 1)


def outcomes_of(truth: Array) -> Array:
    """Classes one-hot, and numbers as ranks."""
    return (truth[:, None] == np.unique(truth)).astype(float) if truth.ndim == 1 else ranks(truth)


def explained(table: Table, outcomes: Array, bins: int | None = None) -> Explained:
    """An analysis of variance of `outcomes` (rows, Q), by the categories or the quantiles of each column."""
    rows = len(table)
    bins = bins or int(np.clip(rows // ROWS_PER_BIN, FEWEST_BINS, MOST_BINS))
    centred = outcomes - outcomes.mean(0)
    products = centred.T @ centred
    total = np.trace(products)
    found = Explained(np.zeros(len(table.features)), np.ones(len(table.features)))
    for column, values in enumerate(table.values.T if total else ()):
        if not table.categorical[column] and len(np.unique(values)) > bins:
            values = np.floor(bins * ranks(values))
        groups = numbered(values)
        used, spare = groups.max(), rows - groups.max() - 1
        if not used or spare < rows / 2:
            continue
        sums = np.array([np.bincount(groups, outcome) for outcome in centred.T])
        share = min((sums**2 / np.bincount(groups)).sum() / total, 1 - 1e-12)
        outputs = total**2 / (products**2).sum()  # their effective number
        found.shares[column] = 1 - (1 - share) * (rows - 1) / spare
        ratio = share / used / ((1 - share) / spare)
        found.p_values[column] = special.fdtrc(used * outputs, spare * outputs, ratio)
    return found


def _could_be_codes(table: Table) -> Array:
    """Whether each column holds categories, or whole numbers in steps of 1, as identifiers do."""
    values = np.nan_to_num(table.values)
    is_whole = ((values == values.round()) & (np.abs(values) < 2**53)).all(0)
    steps = np.gcd.reduce(np.where(is_whole, values, 0).astype(np.int64))
    return table.categorical | (steps == 1)


def say_nothing(sides: list[Side]) -> Array:
    """Whether each column is unrelated to the target and to the errors, in every one of these sets."""
    is_idle = np.ones(len(sides[0].table.features), bool)
    for side in sides:
        scores = side.scored.scores
        for outcomes in outcomes_of(scores.truth), ranks(scores.losses[:, None]):
            is_idle &= explained(side.table, outcomes, IDLE_BINS).p_values > IDLE_CHANCE
    return is_idle


def idle_columns(sides: list[Side], unlabelled: Table | None = None) -> tuple[str, ...]:
    """The names of categories, identifiers and counters that are unrelated to the target and the errors.

    New values in them are no reason for a worse score, and they would hide copies.
    """
    tables = [*(side.table for side in sides), *([] if unlabelled is None else [unlabelled])]
    if not tables[0].has_columns:
        return ()
    are_codes = np.all([_could_be_codes(table) for table in tables], 0)
    return tables[0].names(np.flatnonzero(are_codes & say_nothing(sides))) if are_codes.any() else ()
