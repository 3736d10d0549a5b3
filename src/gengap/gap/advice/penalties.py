"""For the usual estimators, one clear step toward a simpler model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gengap.arrays import Array
from gengap.learners.base import Fit, Learner, Settings
from gengap.learners.boosting import BoostingLearner, BoostingTrainer
from gengap.learners.capabilities import Penalised
from gengap.learners.choice import open_learner
from gengap.learners.refitted import RefittedFit
from gengap.samples.samples import Samples

FEWER_LEAVES = 6

# The first of these settings that an estimator has is the one that is changed.
_STEPS: tuple[tuple[str, tuple[str, ...], Callable[[Any], Any]], ...] = (
    ("max_leaf_nodes", ("HistGradientBoosting",), lambda now: max((now or 31) // 5, 2)),
    ("num_leaves", ("LGBM",), lambda now: max(now // 5, 2)),
    ("max_depth", ("XGB", "GradientBoosting"), lambda now: max((now or 6) // 2, 1)),
    ("depth", ("CatBoost",), lambda now: max(now // 2, 1)),
    ("min_samples_leaf", ("DecisionTree", "ExtraTreeC", "ExtraTreeR"), lambda now: max(4 * now, 20)),
    ("min_samples_leaf", ("RandomForest", "ExtraTrees"), lambda now: max(3 * now, 5)),
    ("n_neighbors", ("KNeighbors",), lambda now: max(3 * now, 10)),
    ("C", ("LogisticRegression", "SVC", "SVR", "LinearSV"), lambda now: now / 10),
    ("alpha", ("MLP",), lambda now: max(10 * now, 1.0)),
    ("alpha", ("Ridge", "Lasso", "ElasticNet", "SGD", "KernelRidge"), lambda now: 10 * now),
)


@dataclass(frozen=True)
class SmallTreesTrainer(BoostingTrainer):
    def _estimator(self, samples: Samples, categorical: Array) -> Any:
        estimator = super()._estimator(samples, categorical)
        getattr(estimator, "estimator", estimator).set_params(max_leaf_nodes=FEWER_LEAVES)
        return estimator


class SmallTrees(BoostingLearner):
    def fit(self, samples: Samples, settings: Settings) -> RefittedFit:
        return RefittedFit(self, SmallTreesTrainer(settings.seed), samples, settings)


def _simpler_estimator(estimator: Any) -> tuple[Learner, str] | None:
    """Take the step in place, so `estimator` must be a clone."""
    last = estimator
    while hasattr(last, "steps"):
        last = last.steps[-1][1]
    settings, kind = last.get_params(deep=False), type(last).__name__
    for name, kinds, step in _STEPS:
        if name in settings and kind.startswith(kinds) and isinstance(settings[name], int | float | None):
            now, simpler = settings[name], step(settings[name])
            last.set_params(**{name: simpler})
            return open_learner(estimator), f"Give {kind} {name}={simpler:g} in place of {now}."
    return None


def simpler(fit: Fit) -> tuple[Learner, str] | None:
    """Return a simpler learner and the advice to use it, or None if no such step is known."""
    learner = fit.learner
    if isinstance(fit, Penalised):
        if fit.ridge_method != "given" or not fit.ridge:
            return None
        penalty = 10 * fit.ridge
        return learner.with_ridge(penalty), f"Raise the penalty from {fit.ridge:g} to {penalty:g}."
    if isinstance(learner, BoostingLearner):
        return SmallTrees(), f"Grow smaller trees: max_leaf_nodes={FEWER_LEAVES} in place of 31."
    recipe = learner.recipe()
    return _simpler_estimator(recipe) if hasattr(recipe, "get_params") else None
