"""A least-squares linear layer: held out exactly, and described by the mean-field theory."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gengap.arrays import Array
from gengap.errors import Caution
from gengap.intake.problem import Problem
from gengap.learners.accounts import LearningCurve, Spectrum, Theory
from gengap.learners.base import Checkpoint, Fit, Learner, Settings
from gengap.learners.measured import Measured
from gengap.learners.ridge import checks, explanation, pilot, subsets
from gengap.learners.ridge.solver import Solver
from gengap.theory.curves import Curve
from gengap.theory.intervals import Interval, rate_interval
from gengap.theory.outlook import Outlook, RateOutlook
from gengap.theory.scores import Scores

SHARE_ERROR = 0.25  # how far off the theory's gap may be on real features


@dataclass(frozen=True)
class LinearLayer:
    centre: Array  # (N,)
    weights: Array  # (N, Q)
    offset: Array  # (Q,)

    def __call__(self, x: Array) -> Array:
        return (x - self.centre) @ self.weights + self.offset


@dataclass(frozen=True)
class RidgeLearner(Learner):
    ridge: float | None = None  # None for the least held-out error

    def fit(self, problem: Problem, settings: Settings) -> "RidgeFit":
        return RidgeFit(self, problem, settings, self.ridge)


class RidgeFit(Fit):
    learner: RidgeLearner

    def __init__(self, learner: RidgeLearner, problem: Problem, settings: Settings, ridge: float | None):
        self.learner = learner
        self.problem = problem
        self.settings = settings
        self._solver = Solver(problem, settings.pool)
        self.rotation = "leave-one-out" if problem.clusters is None else "leave-group-out"
        self.ridge = self._solver.best_ridge if ridge is None else ridge
        self.ridge_method = self.rotation if learner.ridge is None else "given"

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
        problem = self.problem.distinct()
        ridge = self.ridge * (len(problem) / len(self.problem))
        return RidgeFit(self.learner, problem, self.settings, ridge)

    def learning_curve(self) -> LearningCurve:
        fixed = None if self.learner.ridge is None else self.ridge
        return subsets.learning_curve(self._solver, fixed, self.settings.level, self.settings.seed)

    @cached_property
    def _outlook(self) -> Outlook:
        return pilot.outlook(self._solver, self.settings)

    def curves(self) -> tuple[Curve, Curve | None]:
        correct = self._solver.best.held_out.correct
        if correct is None:
            return self._outlook, None
        around = rate_interval(~correct, self.settings.level, self.problem.clusters)
        return self._outlook, RateOutlook(self._outlook, 1 - float(correct.mean()), around)

    def retuned(self) -> "RidgeFit":
        if self.ridge == self._solver.best_ridge:
            return self
        other = copy(self)
        other.learner = replace(self.learner, ridge=None)
        other.ridge = self._solver.best_ridge
        return other

    def checkpoint(self, rng: np.random.Generator) -> Checkpoint:
        return subsets.checkpoint(self._solver, rng, self.settings.level)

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
        system = self._solver.system
        return LinearLayer(system.feature_mean, system.weights(self.ridge), system.target_mean)

    def expected_gap(self, rows: int, ridge: float) -> tuple[float, Interval]:
        """The theory's gap for a layer that is fitted to so many rows like these."""
        band = self._outlook.band(np.array([float(rows)]))
        share = self._outlook.gap_share(rows, ridge)
        low = share * band.low.item() * (1 - SHARE_ERROR)
        high = share * band.high.item() * (1 + SHARE_ERROR)
        return share * band.estimate.item(), Interval(low, high)
