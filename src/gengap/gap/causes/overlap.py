"""Weights under which training rows and new rows are the same mix of inputs.

With π the chance that a row with these inputs is a new one, training rows weigh π and new rows 1 − π. Both
then stand for the inputs that the sets share (Cai, Namkoong and Yadlowsky 2023), so whatever difference is
left between their losses is a change in the relation.
"""

import numpy as np
from scipy import special

from gengap.arrays import Array
from gengap.samples import points as geometry
from gengap.samples.shift import one_thread, tree_inputs

FITTED_ROWS = 6000
BALANCED_COLUMNS = 4  # that moved most
LEAST_CHANCE = 1e-3


def trees_for(known: Array, losses: Array, asked: Array, categorical: Array) -> Array:
    """The losses that small trees expect of the `asked` inputs, having seen those of the `known` ones."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    trees = HistGradientBoostingRegressor(
        learning_rate=0.2,
        max_iter=20,
        max_leaf_nodes=6,
        max_bins=63,
        categorical_features=categorical,
        early_stopping=False,
        random_state=0,
    )
    rows = geometry.spread_rows(len(known), FITTED_ROWS)
    inputs = tree_inputs(np.vstack([known[rows], asked]), categorical)
    with one_thread():
        return trees.fit(inputs[: len(rows)], losses[rows]).predict(inputs[len(rows) :])


def expected_losses(values: Array, categorical: Array, losses: Array, units: Array) -> Array:
    """How hard each row's inputs are, judged by the losses of other units. Only the first rows have those."""
    rng = np.random.default_rng(0)
    half = np.r_[rng.permutation(units.max() + 1)[units], np.arange(len(values) - len(units))] % 2 == 0
    expected = np.zeros(len(values))
    for asked in half, ~half:
        known = np.flatnonzero(~asked[: len(units)])
        if len(known) and asked.any():
            expected[asked] = trees_for(values[known], losses[known], values[asked], categorical)
    return expected


def balancing_terms(chances: Array, hardness: Array, moved: Array) -> Array:
    """What must be balanced: the classifier's odds, the expected loss, and the numbers that moved most."""
    odds = special.logit(chances.clip(LEAST_CHANCE, 1 - LEAST_CHANCE))
    numbers = geometry.standardised(moved[:, :BALANCED_COLUMNS]).clip(-4, 4)
    return geometry.standardised(np.c_[odds, hardness, numbers])


def balanced_chances(terms: Array, is_new: Array) -> Array:
    """π from a logistic fit, whose overlap weights give both sets the same mean of every term."""
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(class_weight="balanced").fit(terms, is_new).predict_proba(terms)[:, 1]
