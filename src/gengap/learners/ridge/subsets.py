"""The learning curve up to the rows at hand: refitted on random subsets, and by the theory."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from gengap import threads
from gengap.arrays import Array
from gengap.learners.base import Checkpoint, Settings, beside_rows
from gengap.learners.findings import TOLERANCE, LearningCurve, MeasuredCurve, TheoryCurve
from gengap.learners.points import Point, defined_terms, folds_point, subsets_point
from gengap.learners.ridge.solver import RowResults, Solver
from gengap.learners.ties import residual_scores, with_tied_ranks
from gengap.metrics.table import ACCURACY, ERROR, Metric
from gengap.samples.samples import Samples
from gengap.samples.splits import draw_rows, eighth, plain_estimate
from gengap.theory.ridge_subsets import Fitter, SubsetFits
from gengap.theory.sample import PathErrors

POOL_CELLS = 2**24  # subsets are drawn from a random pool of at most this many values
POINTS = 8
ENOUGH_DRAWN = 4000  # rows in all the draws of a size: beyond, a fit hardly depends on which rows it got
Step = dict[Metric, Point | None]  # one size, in the squared error and in the chosen metric


def _pool(samples: Samples, rng: np.random.Generator) -> Samples:
    most = max(POOL_CELLS // (samples.inputs.width + samples.targets.outputs), 2000)
    if len(samples) <= most:
        return samples
    kept = draw_rows(len(samples), samples.clusters, most, rng)
    one_cluster = samples.clusters is not None and np.ptp(samples.clusters[kept]) == 0
    if one_cluster or len(kept) > 2 * most:
        kept = draw_rows(len(samples), None, most, rng)
    return samples.select(kept)


def _step(pool: Samples, settings: Settings, draws: tuple[Fitter, Sequence[Array]]) -> Step:
    fitter, subsets = draws
    clusters = pool.clusters if pool.units > 1 else None
    places = np.arange(len(pool))
    trained = []
    held = []
    for subset, residuals in zip(subsets, fitter(subsets), strict=True):
        scores = with_tied_ranks(residual_scores(residuals, pool.targets.values, settings.need))
        scores = replace(scores, losses=scores.losses.astype(np.float64), rows=places, clusters=clusters)
        trained.append(scores.select(subset))
        held.append(scores.select(np.delete(places, subset)))
    size = float(np.mean([len(subset) for subset in subsets]))
    metrics = {ERROR, settings.metric}
    if settings.metric.threshold:
        metrics.add(ACCURACY.deciding_as(settings.metric))
    return {metric: subsets_point(metric, size, trained, held, settings.level) for metric in metrics}


def _refit(
    sizes: Array, ridges: Array, rng: np.random.Generator, pool: Samples, settings: Settings
) -> list[Step]:
    fits = SubsetFits(pool.inputs.operand(), pool.targets.matrix())
    clusters = pool.clusters if pool.units > 1 else None
    wanted = []
    for size, ridge in zip(sizes.astype(int), ridges, strict=True):
        draws = int(np.clip(min(2 * len(pool), ENOUGH_DRAWN) // size, 3 if size < ENOUGH_DRAWN else 2, 16))
        subsets = [draw_rows(len(pool), clusters, size, rng) for _ in range(draws)]
        wanted.append((fits.at(size, ridge), subsets))
    longest_first = threads.each(partial(_step, pool, settings), wanted[::-1], "Refitting subsets")
    return longest_first[::-1]


class Subsets:
    """Random rows of the samples, for refitting on subsets of them."""

    def __init__(self, samples: Samples, settings: Settings):
        self.settings = settings
        self.rng = np.random.default_rng(settings.seed)
        self.samples = _pool(samples, self.rng)

    def __len__(self) -> int:
        return len(self.samples)

    def refit(self, sizes: Array, ridges: Array) -> list[Step]:
        return beside_rows(partial(_refit, sizes, ridges, self.rng), self.samples, self.settings)


def whole_point(metric: Metric, whole: RowResults, level: float) -> Point:
    held = whole.held_out
    defined_terms(metric, held)
    return folds_point(metric, len(held), [whole.trained], plain_estimate(metric, held, level))


class RefittedCurve:
    """At a fixed ridge; or, with None, at the ridge that the theory finds best for each size."""

    def __init__(self, solver: Solver, ridge: float | None, settings: Settings):
        self.solver = solver
        self.ridge = ridge
        self.level = settings.level
        self.whole = solver.best if ridge is None else solver.at(ridge)
        pool = Subsets(solver.samples, settings)
        largest = len(pool) // 2
        smallest = max(min(len(solver.samples) // 128, max(solver.system.rank // 4, 32)), 16)
        smallest = min(smallest, max(largest // 2, 2))
        sizes = np.unique(np.geomspace(smallest, largest, POINTS - 1).round())
        ridges = self._theory(sizes).ridge
        steps = zip(pool.refit(sizes, ridges), ridges, strict=True)
        self.steps = sorted(steps, key=lambda step: step[0][ERROR] or ())  # groups make sizes inexact

    def _theory(self, sizes: Array) -> PathErrors:
        path = self.solver.path
        return path.at_best_ridge(sizes) if self.ridge is None else path.at_ridge(sizes, self.ridge)

    def points(self, metric: Metric) -> list[Point]:
        below = [step[metric] for step, _ in self.steps]
        return [*filter(None, below), whole_point(metric, self.whole, self.level)]

    def with_theory(self) -> LearningCurve:
        ridges = np.array([*(used for _, used in self.steps), self.whole.ridge])
        measured = MeasuredCurve.of(self.points(ERROR), ridges)
        sizes = measured.sizes.astype(float)
        expected = self._theory(sizes).test_error
        slack = TOLERANCE * expected + 1e-9 * self.solver.system.target_variance
        agrees = bool(((measured.low <= expected + slack) & (expected - slack <= measured.high)).all())
        dense = np.unique(np.r_[np.geomspace(sizes[0], sizes[-1], 80).round(), sizes])
        line = self._theory(dense)
        theory = TheoryCurve(dense.astype(int), line.ridge, line.train_error, line.test_error)
        return LearningCurve(measured, theory, agrees)


def checkpoint(solver: Solver, settings: Settings) -> Checkpoint:
    samples = solver.samples
    pool = Subsets(samples, settings)
    pilot = eighth(pool.samples, pool.rng)
    sizes = np.array([len(pool) // 4, len(pool) // 2]).clip(2)
    steps = pool.refit(sizes, solver.path.at_best_ridge(sizes).ridge)
    steps = [step for step in steps if step[settings.metric]]

    def points(metric: Metric) -> list[Point]:
        below = [step[metric] for step in steps]
        return [*filter(None, below), whole_point(metric, solver.best, settings.level)]

    return Checkpoint(pilot, points(ERROR), points(settings.metric))
