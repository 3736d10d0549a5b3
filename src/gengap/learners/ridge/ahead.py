"""A ridge layer's curves beyond its pilot."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from gengap.curves.blend import BlendedErrors, BlendedRates, HeldOutScores
from gengap.curves.curve import Curve
from gengap.curves.model import ModelledCurve
from gengap.curves.outlook import LEVEL_INFLATION, Outlook
from gengap.learners.base import Settings
from gengap.learners.points import observed
from gengap.learners.ridge import pilot, subsets
from gengap.learners.ridge.solver import Solver
from gengap.metrics.intervals import wider
from gengap.metrics.table import ACCURACY, ERROR, Family, Metric

SEES_ALL = 20  # rows a feature; with more, the theory needs no tail, and refits add nothing to it
FEWEST_ROWS = 48


class Ahead:
    """At the best ridge. `solver` must be of distinct rows."""

    def __init__(self, solver: Solver, settings: Settings):
        self.solver = solver
        self.settings = settings
        self.problem = solver.problem

    @cached_property
    def outlook(self) -> Outlook:
        return pilot.outlook(self.solver, self.settings)

    @cached_property
    def _steps(self) -> list[subsets.Step]:
        system = self.solver.system
        exact = self.outlook.error <= 1e-12 * system.target_variance
        if exact or not FEWEST_ROWS <= system.rows < SEES_ALL * system.live_features:
            return []
        metric = ACCURACY if self.problem.targets.classes else ERROR
        pool = subsets.Subsets(self.problem, replace(self.settings, metric=metric))
        sizes = len(pool) // np.array([8, 4, 2])
        return pool.refit(sizes, self.solver.path.at_best_ridge(sizes).ridge)

    def _measured(self, metric: Metric) -> Curve | None:
        if not self._steps:
            return None
        level = self.settings.level
        below = {point.size: point for step in self._steps if (point := step[metric])}  # groups may tie sizes
        points = [*sorted(below.values()), subsets.whole_point(metric, self.solver.best, level)]
        seen = observed(points, metric, metric.baseline(self.problem.targets.values), level)
        return ModelledCurve(seen, len(self.problem), self.problem.units)

    @cached_property
    def _measured_errors(self) -> Curve | None:
        return self._measured(ERROR)

    def _errors(self, metric: Metric) -> BlendedErrors:
        pinned = pilot.repinned(self.outlook, self.solver, metric.terms(self.solver.best.held_out))
        return BlendedErrors(
            pinned, self.outlook, self._measured_errors, max(self.solver.system.live_features, 1)
        )

    @cached_property
    def _rates(self) -> BlendedRates:
        targets = self.problem.targets
        held = self.solver.best.held_out
        best = self.solver.best
        scores = HeldOutScores(best.outputs, best.output_classes, self.solver.system.target_mean)
        rate = ACCURACY.mean(ACCURACY.terms(held))
        inflation = max(pilot.inflation(self.solver, self.solver.best_ridge), LEVEL_INFLATION)
        around = ACCURACY.interval(held, wider(self.settings.level, inflation))
        return BlendedRates(
            self._errors(ERROR), targets.variance, scores, self._measured(ACCURACY), rate, around
        )

    def curve(self, metric: Metric) -> Curve | None:
        if metric.family is Family.SQUARES:
            return self._errors(metric)
        return self._rates if metric.family is Family.RATE else None
