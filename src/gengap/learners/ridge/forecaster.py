"""A ridge layer's curves beyond its pilot: the theory's, as the prior of the refits on its subsets."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from gengap.curves.curve import Curve
from gengap.curves.observed import Observed
from gengap.curves.outlook import HeldOutScores, Outlook, RidgeCurve
from gengap.learners.base import Settings
from gengap.learners.points import Point, observed
from gengap.learners.ridge import pilot, subsets
from gengap.learners.ridge.solver import Solver
from gengap.metrics.intervals import critical_value, wider
from gengap.metrics.table import ACCURACY, ERROR, Family, Metric

SEES_ALL = 20  # rows a feature; with more, the theory needs no tail, and refits add nothing to it
FEWEST_PILOT_ROWS = 48


class Forecaster:
    """At the best ridge. `solver` must be of distinct rows."""

    def __init__(self, solver: Solver, settings: Settings):
        self.solver = solver
        self.settings = settings
        self.samples = solver.samples

    @cached_property
    def outlook(self) -> Outlook:
        return pilot.outlook(self.solver, self.settings)

    @cached_property
    def _steps(self) -> list[subsets.Step]:
        system = self.solver.system
        exact = self.solver.best.held_out.losses.mean() <= 1e-12 * system.target_variance
        if exact or not FEWEST_PILOT_ROWS <= system.rows < SEES_ALL * system.live_features:
            return []
        metric = ACCURACY if self.samples.targets.classes else ERROR
        pool = subsets.Subsets(self.samples, replace(self.settings, metric=metric))
        sizes = len(pool) // np.array([8, 4, 2])
        return pool.refit(sizes, self.solver.path.at_best_ridge(sizes).ridge)

    def _refits(self, metric: Metric) -> list[Point]:
        below = {point.size: point for step in self._steps if (point := step[metric])}  # groups may tie sizes
        return sorted(below.values())

    def _observed(self, metric: Metric, refits: list[Point], level: float) -> Observed:
        points = [*refits, subsets.whole_point(metric, self.solver.best, level)]
        return observed(points, metric, metric.baseline(self.samples.targets.values), self.settings.level)

    def errors(self, metric: Metric = ERROR, with_refits: bool = True) -> RidgeCurve:
        """In any multiple of the squared error, such as 1 − R²."""
        seen = self._observed(ERROR, self._refits(ERROR) if with_refits else [], self.settings.level)
        terms = metric.terms(self.solver.best.held_out)
        multiple = terms.mean() / seen.test[-1] if seen.test[-1] else 1
        noise, skewness = pilot.level_noise(self.solver, terms)
        seen = replace(
            seen,
            test=multiple * seen.test,
            train=None if seen.train is None else multiple * seen.train,
            high=terms.mean() * np.exp(noise * critical_value(seen.level)),
            baseline=seen.baseline and multiple * seen.baseline,
            expected=self.outlook.errors(skewness),
        )
        return RidgeCurve(seen, self.samples.units, self.outlook)

    @cached_property
    def _rates(self) -> Curve:
        best = self.solver.best
        scores = HeldOutScores(best.outputs, best.output_classes, self.solver.system.target_mean)
        unexplained = best.held_out.losses.mean() / (self.samples.targets.variance or 1)
        level = wider(self.settings.level, pilot.inflation(self.solver, self.solver.best_ridge))
        seen = self._observed(ACCURACY, self._refits(ACCURACY), level)
        seen = replace(seen, expected=self.outlook.rates(scores, unexplained))
        return Curve(seen, len(self.samples), self.samples.units)

    def curve(self, metric: Metric) -> Curve | None:
        if metric.family is Family.SQUARES:
            return self.errors(metric)
        return self._rates if metric.family is Family.RATE and metric.threshold is None else None
