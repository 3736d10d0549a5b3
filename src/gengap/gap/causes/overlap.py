"""Weights under which training rows and new rows are the same mix of inputs.

With π the chance that a row with these inputs is a new one, training rows weigh π and new rows 1 − π. Both
then stand for the inputs that the sets share (Cai, Namkoong and Yadlowsky 2023), so whatever difference is
left between their losses is a change in the relation.
"""

import numpy as np
from scipy import special

from gengap.arrays import Array
from gengap.gap.causes.losses import halves
from gengap.gap.causes.table import Table
from gengap.samples import points as geometry
from gengap.samples.shift import TREE_COLUMNS, tree_inputs
from gengap.seeds import random_state
from gengap.threads import one_thread

FITTED_ROWS = 6000
TREE_OUTPUTS = 4  # at most, since each needs trees of its own
BALANCED_COLUMNS = 4  # that moved most
LEAST_CHANCE = 1e-3
CLIPPED_AT = 4  # standard deviations, at which a column is clipped so that no outlier sets the weights


def small_trees(known: Array, outcomes: Array, asked: Array, categorical: Array) -> Array:
    """The outcomes that small boosted trees expect of the `asked` inputs, having seen the `known` ones."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    trees = HistGradientBoostingRegressor(
        learning_rate=0.2,
        max_iter=20,
        max_leaf_nodes=6,
        max_bins=63,
        categorical_features=categorical,
        early_stopping=False,
        random_state=random_state(),
    )
    rows = geometry.spread_rows(len(known), FITTED_ROWS)
    inputs = tree_inputs(np.vstack([known[rows], asked]), categorical)
    with one_thread():
        return trees.fit(inputs[: len(rows)], outcomes[rows]).predict(inputs[len(rows) :])


def hardness(old: Table, new: Table, losses: Array, units: Array) -> Array:
    """The expected size of each row's error from its inputs alone: the old rows', then the new rows'.

    `losses` and `units` are of the old rows, or of both. A row is judged by the losses of other units.
    """
    values, categorical = np.vstack([old.values, new.values]), old.categorical
    if values.shape[1] > TREE_COLUMNS and not categorical.any():
        values = geometry.folded(geometry.standardised(values), TREE_COLUMNS)
        categorical = categorical[:TREE_COLUMNS]
    first, second = halves(np.r_[units, units.max() + 1 + np.arange(len(values) - len(units))])
    expected = np.zeros(len(values))
    for asked, others in (first, second), (second, first):
        known = others[others < len(units)]
        if len(known) and len(asked):
            expected[asked] = small_trees(values[known], np.sqrt(losses[known]), values[asked], categorical)
    return expected


def balanced_chances(rough_chances: Array, hardness: Array, moved: Array, old_rows: int) -> list[Array]:
    """The propensity π of being a new row, for the old rows and for the new rows.

    It comes from a logistic fit, whose weights give both sets the same mean of a classifier's rough odds, of
    their hardness, and of the columns that moved most.
    """
    from sklearn.linear_model import LogisticRegression

    odds = special.logit(rough_chances.clip(LEAST_CHANCE, 1 - LEAST_CHANCE))
    numbers = geometry.standardised(moved[:, :BALANCED_COLUMNS]).clip(-CLIPPED_AT, CLIPPED_AT)
    covariates = geometry.standardised(np.c_[odds, hardness, numbers])
    is_new = np.arange(len(covariates)) >= old_rows
    fit = LogisticRegression(class_weight="balanced").fit(covariates, is_new)
    return np.split(fit.predict_proba(covariates)[:, 1], [old_rows])
