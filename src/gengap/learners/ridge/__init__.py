"""A least-squares linear layer: held out exactly, and described by the mean-field theory."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from gengap import limits
from gengap.curves.curve import Curve
from gengap.errors import Caution
from gengap.intake.request import Demands
from gengap.learners.base import Checkpoint, Fit, Learner, Settings, Validation
from gengap.learners.capabilities import LeastSquares, LinearLayer, Predicted
from gengap.learners.design import Design
from gengap.learners.findings import LearningCurve, Spectrum, Theory
from gengap.learners.measured import Measured
from gengap.learners.points import Point
from gengap.learners.ridge import checks, explanation, pilot, subsets
from gengap.learners.ridge.forecaster import Forecaster
from gengap.learners.ridge.refitted import RefittedRidge as RefittedRidge
from gengap.learners.ridge.refitted import mean_weight, predict, tune
from gengap.learners.ridge.solver import Solver, layer_of
from gengap.metrics.intervals import Interval, wider
from gengap.metrics.scores import LEAST_SCORE, Prediction, Scores
from gengap.metrics.table import SQUARED_ERROR, Metric
from gengap.notes import decide
from gengap.samples.samples import Samples
from gengap.samples.splits import RandomSplit

QUICK_GROUP_WORK = 1e10  # squared sizes of groups × features, which take a few seconds
SHARE_ERROR = 0.25  # how far off the theory's gap may be on real features


def check_classes(samples: Samples) -> None:
    if samples.targets.outputs > limits.MANY_CLASSES:
        limits.check_class_cells(len(samples), samples.targets.outputs)


@dataclass(frozen=True)
class RidgeLearner(Learner):
    ridge: float | None = None  # None for the least held-out error
    scales_numbers: bool = False
    reads_words: bool = False
    name = "ridge"
    title = "ridge regression"
    ranks_by = SQUARED_ERROR  # which it minimises, and which its theory forecasts

    @property
    def demands(self) -> Demands:
        return Demands(self.name, decomposes=True)

    def with_ridge(self, ridge: float) -> Self:
        return replace(self, ridge=ridge)

    def exact(self, samples: Samples, settings: Settings) -> "RidgeFit":
        """Held out by leave-one-out, even where the split would not allow that. It tunes the ridge."""
        check_classes(samples)
        design = Design.fit(
            samples, self.scales_numbers, settings.standardize, settings.pool, self.reads_words
        )
        tuning = replace(design(samples), split=samples.split.for_tuning())
        split = tuning.split if tuning.split.is_exchangeable else RandomSplit()
        solver = Solver(replace(tuning, split=split, weights=None), settings.pool, settings.need)
        ridge = tune(solver, tuning, settings) if self.ridge is None else self.ridge
        alike = replace(samples, split=split, weights=None)
        return RidgeFit(self, alike, design, solver, settings, ridge / mean_weight(samples))

    def fit(self, samples: Samples, settings: Settings) -> "RidgeFit | RefittedRidge":
        if settings.metric.need.is_probabilistic:
            wording = (
                "Ridge gives no probabilities, so its scores are held between {least} and 1, and scaled to "
                "sum to 1."
            )
            decide("no-probabilities", wording, least=LEAST_SCORE)
        exact = self.exact(samples, settings)
        is_exact = samples.split.is_exchangeable and samples.weights is None
        return exact if is_exact else RefittedRidge(exact, samples)


class RidgeFit(Fit, LeastSquares, Predicted):
    """The `solver` has the rows of the design matrix."""

    learner: RidgeLearner

    def __init__(
        self,
        learner: RidgeLearner,
        samples: Samples,
        design: Design,
        solver: Solver,
        settings: Settings,
        ridge: float,
    ):
        self.learner = learner
        self.samples = samples
        self.settings = settings
        self.design = design
        self.features = design.width
        self._solver = solver
        self.ridge = ridge
        self.ridge_method = self.validation.method if learner.ridge is None else "given"

    @property
    def validation(self) -> Validation:
        method = "leave-one-out" if self.samples.clusters is None else "leave-group-out"
        return Validation(method, pilot.inflation(self._solver, self.ridge))

    @property
    def trained(self) -> Scores:
        return self._solver.at(self.ridge).trained

    @property
    def held_out(self) -> Scores:
        return self._solver.at(self.ridge).held_out

    def score(self, other: Samples) -> Scores:
        return self._solver.score(self.design(other), self.ridge)

    def predict(self, samples: Samples) -> Prediction:
        return predict(self.design, self.layer(), samples)

    def distinct(self) -> "RidgeFit":
        """Refit to the distinct rows. The penalty shrinks with their number, to keep its effect."""
        if not self.samples.has_repeats:
            return self
        solver = Solver(self._solver.samples.distinct(), self.settings.pool, self._solver.need)
        ridge = self.ridge * (len(solver.samples) / len(self.samples))
        return RidgeFit(self.learner, self.samples.distinct(), self.design, solver, self.settings, ridge)

    def like(self, samples: Samples) -> Fit:
        """Where large groups would take minutes to hold out exactly, folds are refitted at this ridge."""
        groups = samples.held_groups
        if groups is None or (np.bincount(groups) ** 2).sum() * self.features <= QUICK_GROUP_WORK:
            return super().like(samples)
        settings = replace(self.settings, with_curve=False, unlabelled=None)
        return RefittedRidge(self.learner.with_ridge(self.ridge).exact(samples, settings), samples)

    def retuned(self) -> "RidgeFit":
        """The fit at the best penalty, which is what the theory's curve describes."""
        best = self._solver.best_ridge
        if self.ridge == best:
            return self
        return RidgeFit(
            replace(self.learner, ridge=None), self.samples, self.design, self._solver, self.settings, best
        )

    @cached_property
    def _refitted(self) -> subsets.RefittedCurve:
        fixed = None if self.learner.ridge is None else self.ridge
        return subsets.RefittedCurve(self._solver, fixed, self.settings)

    def points(self, metric: Metric) -> list[Point]:
        return self._refitted.points(metric)

    def last_point(self, metric: Metric) -> Point:
        return subsets.whole_point(
            metric, self._solver.at(self.ridge), wider(self.settings.level, self.validation.inflation)
        )

    def learning_curve(self) -> LearningCurve:
        return self._refitted.with_theory()

    @cached_property
    def _forecaster(self) -> Forecaster:
        unlabelled = self.settings.unlabelled
        return Forecaster(
            self._solver, replace(self.settings, unlabelled=unlabelled and self.design(unlabelled))
        )

    def own_curve(self, metric: Metric) -> Curve | None:
        return self._forecaster.curve(metric)

    def checkpoint(self) -> Checkpoint:
        return subsets.checkpoint(self._solver, self.settings)

    def cautions(self) -> Iterator[Caution]:
        return checks.of_features(self._solver.system, self.features, self.ridge)

    def explain(self, measured: Measured, fitted_features: bool) -> Theory:
        return explanation.explain(self._solver, self.ridge, measured, fitted_features)

    def spectrum(self) -> Spectrum:
        return explanation.spectrum(self._solver)

    @property
    def width(self) -> int:
        """N, with the intercept."""
        return explanation.width_of(self._solver.system)

    def layer(self) -> LinearLayer:
        return layer_of(self._solver.system, self.ridge)

    def expected_gap(self, rows: int, ridge: float) -> tuple[float, Interval]:
        """The theory's gap for a layer that is fitted to so many rows like these."""
        band = self._forecaster.errors(with_refits=False).band(np.array([float(rows)]))
        share = self._forecaster.outlook.gap_share(rows, ridge)
        low = share * band.low.item() * (1 - SHARE_ERROR)
        high = share * band.high.item() * (1 + SHARE_ERROR)
        return share * band.estimate.item(), Interval(low, high)
