"""Ridge under a split that leave-one-out cannot serve, such as later rows, or with sample weights."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from gengap.arrays import squared_norms
from gengap.errors import Caution
from gengap.learners import plans
from gengap.learners.base import Fit, Settings
from gengap.learners.capabilities import LeastSquares, LinearLayer
from gengap.learners.design import Design
from gengap.learners.findings import Spectrum, Theory
from gengap.learners.measured import Measured
from gengap.learners.refitted import RefittedFit
from gengap.learners.ridge.solver import Solver, decompose
from gengap.learners.ridge.weighted import WeightedSystem, decompose_weighted
from gengap.learners.ties import tied
from gengap.learners.training import Predictor, Trainer
from gengap.metrics.scores import Prediction, Scores
from gengap.samples.samples import Samples
from gengap.samples.splits import at_most
from gengap.theory.ridge import RidgeSystem
from gengap.theory.sparse import less

if TYPE_CHECKING:
    from gengap.learners.ridge import RidgeFit

TRIED_RIDGES = 24
TUNING_ROWS = 2000  # of each fold


def predict(design: Design, layer: LinearLayer, samples: Samples) -> Prediction:
    batches = design(samples).inputs.operands("Predicting")
    outputs = np.concatenate([less(x, layer.centre) @ layer.weights + layer.offset for _, x in batches])
    return Prediction(tied(outputs) if samples.targets.classes else outputs)


def _system(samples: Samples) -> RidgeSystem | WeightedSystem:
    return decompose(samples) if samples.weights is None else decompose_weighted(samples)


def mean_weight(samples: Samples) -> float:
    """Doubling every weight is the same as halving the penalty."""
    return 1.0 if samples.weights is None else float(samples.weights.mean())


@dataclass(frozen=True)
class RidgeTrainer(Trainer):
    design: Design
    ridge: float

    def train(self, samples: Samples) -> Predictor:
        return partial(predict, self.design, self.layer(samples))

    def layer(self, samples: Samples) -> LinearLayer:
        system = _system(self.design(samples))
        return LinearLayer(system.feature_mean, system.weights(self.ridge), system.target_mean)


def tune(solver: Solver, samples: Samples, settings: Settings) -> float:
    """The ridge with the least error over the split's folds. `samples` are those of the design matrix."""
    if samples.split.is_exchangeable and samples.weights is None:
        return solver.best_ridge
    ridges = solver.ridges[:: -(-len(solver.ridges) // TRIED_RIDGES)] * mean_weight(samples)
    rng = np.random.default_rng(settings.seed)
    log_errors = np.zeros(len(ridges))
    for fold in plans.folds(samples, settings.seed):
        system = _system(samples.select(fold.train))
        scored = at_most(fold.test, TUNING_ROWS, rng)
        x = less(samples.inputs.operand(scored), system.feature_mean)
        y = samples.targets.matrix(scored) - system.target_mean
        weights = np.ones(len(scored)) if samples.weights is None else samples.weights[scored]
        errors = [weights @ squared_norms(y - x @ system.weights(ridge)) for ridge in ridges]
        log_errors += np.log(np.add(errors, 1e-300))
    return float(ridges[log_errors.argmin()])


class RefittedRidge(RefittedFit, LeastSquares):
    """`exact` is the same layer, with no weights and its rows left out one at a time, as in the theory."""

    trainer: RidgeTrainer

    def __init__(self, exact: "RidgeFit", samples: Samples):
        self.ridge = exact.learner.ridge or exact.ridge * mean_weight(samples)
        super().__init__(exact.learner, RidgeTrainer(exact.design, self.ridge), samples, exact.settings)
        self.exact = exact
        self.design = exact.design
        self.features = exact.features
        self.ridge_method = "held-out error" if exact.learner.ridge is None else "given"

    def score(self, other: Samples) -> Scores:
        return self.exact.score(other) if self.samples.weights is None else super().score(other)

    def like(self, samples: Samples) -> Fit:
        return self.learner.with_ridge(self.ridge).fit(samples, replace(self.settings, with_curve=False))

    def explain(self, measured: Measured, fitted_features: bool) -> Theory:
        return self.exact.explain(measured, fitted_features)

    def layer(self) -> LinearLayer:
        return self.exact.layer() if self.samples.weights is None else self.trainer.layer(self.samples)

    def spectrum(self) -> Spectrum:
        return self.exact.spectrum()

    def cautions(self) -> Iterator[Caution]:
        return self.exact.cautions()
