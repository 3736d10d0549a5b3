"""A least-squares linear layer: held out exactly, and described by the mean-field theory."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from gengap.curves.curve import Curve
from gengap.errors import Caution
from gengap.intake.request import Demands
from gengap.learners.accounts import LearningCurve, Spectrum, Theory
from gengap.learners.base import Checkpoint, Fit, Learner, LinearLayer, Settings
from gengap.learners.measured import Measured
from gengap.learners.points import Point
from gengap.learners.ridge import checks, explanation, pilot, subsets
from gengap.learners.ridge.ahead import Ahead
from gengap.learners.ridge.solver import Solver
from gengap.metrics.intervals import Interval, wider
from gengap.metrics.scores import LEAST_SCORE, Need, Scores
from gengap.metrics.table import SQUARED_ERROR, Metric
from gengap.notes import Topic
from gengap.samples.problem import Problem

SHARE_ERROR = 0.25  # how far off the theory's gap may be on real features


@dataclass(frozen=True)
class RidgeLearner(Learner):
    ridge: float | None = None  # None for the least held-out error
    is_fallback: bool = False
    name = "ridge"
    title = "ridge regression"
    ranks_by = SQUARED_ERROR  # which it minimises, and which its theory forecasts

    @property
    def demands(self) -> Demands:
        return Demands(self.name, decomposes=True)

    def with_ridge(self, ridge: float) -> Self:
        return replace(self, ridge=ridge)

    def fit(self, problem: Problem, settings: Settings) -> "RidgeFit":
        if settings.metric.need is Need.PROBABILITIES:
            how = f"its scores are held between {LEAST_SCORE} and 1, and scaled to sum to 1"
            settings.notes.add(f"Ridge gives no probabilities, so {how}.", topic=Topic.LEARNER)
        return RidgeFit(self, Solver(problem, settings.pool, settings.metric.need), settings, self.ridge)


class RidgeFit(Fit):
    learner: RidgeLearner
    ridge: float

    def __init__(self, learner: RidgeLearner, solver: Solver, settings: Settings, ridge: float | None):
        self.learner = learner
        self.problem = solver.problem
        self.settings = settings
        self._solver = solver
        self.ridge = solver.best_ridge if ridge is None else ridge
        self.ridge_method = self.rotation if learner.ridge is None else "given"

    @property
    def rotation(self) -> str:
        return "leave-one-out" if self.problem.clusters is None else "leave-group-out"

    @property
    def inflation(self) -> float:
        return pilot.inflation(self._solver, self.ridge)

    @property
    def trained(self) -> Scores:
        return self._solver.at(self.ridge).trained

    @property
    def held_out(self) -> Scores:
        return self._solver.at(self.ridge).held_out

    def score(self, other: Problem) -> Scores:
        return self._solver.score(other, self.ridge)

    def distinct(self) -> "RidgeFit":
        """With m copies of each row, a ridge weighs 1/m as much."""
        if self.problem.copies is None:
            return self
        solver = Solver(self.problem.distinct(), self.settings.pool, self._solver.need)
        ridge = self.ridge * (len(solver.problem) / len(self.problem))
        return RidgeFit(self.learner, solver, self.settings, ridge)

    def retuned(self) -> "RidgeFit":
        """At the best ridge, as the theory's curve is."""
        if self.ridge == self._solver.best_ridge:
            return self
        return RidgeFit(replace(self.learner, ridge=None), self._solver, self.settings, None)

    @cached_property
    def _refitted(self) -> subsets.RefittedCurve:
        fixed = None if self.learner.ridge is None else self.ridge
        return subsets.RefittedCurve(self._solver, fixed, self.settings)

    def points(self, metric: Metric) -> list[Point]:
        return self._refitted.points(metric)

    def last_point(self, metric: Metric) -> Point:
        return subsets.whole_point(
            metric, self._solver.at(self.ridge), wider(self.settings.level, self.inflation)
        )

    def learning_curve(self) -> LearningCurve:
        return self._refitted.with_theory()

    @cached_property
    def _ahead(self) -> Ahead:
        return Ahead(self._solver, self.settings)

    def own_curve(self, metric: Metric) -> Curve | None:
        return self._ahead.curve(metric)

    def checkpoint(self) -> Checkpoint:
        return subsets.checkpoint(self._solver, self.settings)

    def cautions(self) -> Iterator[Caution]:
        return checks.of_features(self._solver.system, self.problem.data.inputs.width, self.ridge)

    def explain(self, measured: Measured, fitted_features: bool) -> Theory:
        return explanation.explain(self._solver, self.ridge, measured, fitted_features)

    def spectrum(self) -> Spectrum:
        return explanation.spectrum(self._solver)

    @property
    def width(self) -> int:
        """N, with the intercept."""
        return explanation.width_of(self._solver.system)

    def layer(self) -> LinearLayer:
        return self._solver.layer(self.ridge)

    def expected_gap(self, rows: int, ridge: float) -> tuple[float, Interval]:
        """The theory's gap for a layer that is fitted to so many rows like these."""
        band = self._ahead.errors(with_refits=False).band(np.array([float(rows)]))
        share = self._ahead.outlook.gap_share(rows, ridge)
        low = share * band.low.item() * (1 - SHARE_ERROR)
        high = share * band.high.item() * (1 + SHARE_ERROR)
        return share * band.estimate.item(), Interval(low, high)
