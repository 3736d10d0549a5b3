"""Weights under which training rows and new rows are the same mix of inputs.

With π the chance that a row with these inputs is a new one, training rows weigh π and new rows 1 − π. Both
then stand for the inputs that the sets share (Cai, Namkoong and Yadlowsky 2023), so whatever difference is
left between their losses is a change in the relation.
"""

from dataclasses import dataclass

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


@dataclass(frozen=True)
class Balance:
    """Each list holds the training rows' values, and then the new rows'."""

    chances: list[Array]
    covariates: list[Array]

    @classmethod
    def of(cls, rough_chances: Array, hardness: Array, moved: Array, training_rows: int) -> "Balance":
        """π from a logistic fit, whose weights give both sets the same mean of every covariate."""
        from sklearn.linear_model import LogisticRegression

        odds = special.logit(rough_chances.clip(LEAST_CHANCE, 1 - LEAST_CHANCE))
        numbers = geometry.standardised(moved[:, :BALANCED_COLUMNS]).clip(-4, 4)
        covariates = geometry.standardised(np.c_[odds, hardness, numbers])
        is_new = np.arange(len(covariates)) >= training_rows
        fit = LogisticRegression(class_weight="balanced").fit(covariates, is_new)
        chances = fit.predict_proba(covariates)[:, 1]
        return cls(np.split(chances, [training_rows]), np.split(covariates, [training_rows]))

    @property
    def weights(self) -> list[Array]:
        return [self.chances[0], 1 - self.chances[1]]

    def unexplained(self, terms: list[Array]) -> list[Array]:
        """The terms of the weighted losses, less what the balanced covariates explain."""
        slopes, weighted = [], []
        for own, weights, covariates in zip(terms, self.weights, self.covariates, strict=True):
            centred = covariates - np.average(covariates, 0, weights)
            weighted.append(centred * (weights / weights.mean())[:, None])
            slopes.append(np.linalg.lstsq(centred.T @ weighted[-1], centred.T @ (own - own.mean()))[0])
        return [own - part @ np.mean(slopes, 0) for own, part in zip(terms, weighted, strict=True)]
