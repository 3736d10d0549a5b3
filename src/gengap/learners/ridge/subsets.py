"""The learning curve up to the rows at hand: refitted on random subsets, and by the theory."""

import numpy as np
from scipy import special

from gengap.arrays import Array, spans, squared_norms
from gengap.intake.problem import draw_rows
from gengap.learners.accounts import LearningCurve, MeasuredCurve, TheoryCurve
from gengap.learners.base import Checkpoint
from gengap.learners.ridge.solver import Solver
from gengap.progress import track
from gengap.theory.intervals import mean_interval, standard_error
from gengap.theory.moments import centred
from gengap.theory.ridge import ridge_weights
from gengap.theory.sample import PathErrors

POOL_CELLS = 2**24  # subsets are drawn from a random pool of at most this many values
POINTS = 8


class Subsets:
    """Random rows of a problem, in memory and centred, for refitting on subsets."""

    def __init__(self, solver: Solver, rng: np.random.Generator):
        problem, self.rng = solver.problem, rng
        most = max(POOL_CELLS // (problem.data.inputs.width + problem.targets.outputs), 2000)
        if len(problem) > most:
            kept = draw_rows(len(problem), problem.clusters, most, rng)
            single = problem.clusters is not None and np.ptp(problem.clusters[kept]) == 0
            problem = problem.select(
                draw_rows(len(problem), None, most, rng) if single or len(kept) > 2 * most else kept
            )
        self.x, self.y = centred(problem.data.inputs.matrix())[0], centred(problem.targets.matrix())[0]
        self.clusters = problem.clusters if problem.clusters is not None and problem.clusters.any() else None

    def refit(self, size: int, ridge: float, level: float) -> tuple[float, ...]:
        """The mean size, training error and test error over subsets, and the test error's interval."""
        rows, outputs = self.y.shape
        draws = int(np.clip(2 * rows // size, 3, 16))
        subsets = [draw_rows(rows, self.clusters, size, self.rng) for _ in range(draws)]
        losses, inside = np.empty((rows, draws)), np.zeros((rows, draws), bool)
        for part in spans(draws, 2**22 // self.y.size):
            fits = [ridge_weights(self.x[subset], self.y[subset], ridge) for subset in subsets[part]]
            weights, offsets = (np.concatenate(values, axis=-1) for values in zip(*fits, strict=True))
            losses[:, part] = squared_norms(
                (self.x @ weights + offsets).reshape(rows, -1, outputs) - self.y[:, None]
            )
        for draw, subset in enumerate(subsets):
            inside[subset, draw] = True
        by_draw, seen = losses.mean(0, where=~inside), ~inside.all(1)
        by_row = losses[seen].mean(1, where=~inside[seen])
        from_rows = standard_error(by_row, None if self.clusters is None else self.clusters[seen])
        from_draws = standard_error(by_draw) * special.stdtrit(draws - 1, (1 + level) / 2)
        test, half = by_draw.mean(), np.hypot(from_rows * special.ndtri((1 + level) / 2), from_draws)
        return inside.sum(0).mean(), losses.mean(where=inside), test, max(test - half, 0), test + half


def learning_curve(solver: Solver, ridge: float | None, level: float, seed: int) -> LearningCurve:
    """At a fixed ridge; or, with None, at the ridge that the theory finds best for each size."""
    rows, pool = len(solver.problem), Subsets(solver, np.random.default_rng(seed))

    def theory(sizes: Array) -> PathErrors:
        return solver.path.at_best_ridge(sizes) if ridge is None else solver.path.at_ridge(sizes, ridge)

    largest = len(pool.x) // 2
    smallest = min(max(min(rows // 128, max(solver.system.rank // 4, 32)), 16), max(largest // 2, 2))
    wanted = np.unique(np.geomspace(smallest, largest, POINTS - 1).round())
    steps = list(zip(wanted, theory(wanted).ridge, strict=True))
    points = [(*pool.refit(int(size), used, level), used) for size, used in track(steps, "Refitting subsets")]
    whole = solver.at(solver.best_ridge if ridge is None else ridge)
    held, trained = whole.held_out.losses, whole.trained.losses
    around = mean_interval(held, level, solver.problem.clusters)
    points.append((rows, trained.mean(), held.mean(), around.low, around.high, whole.ridge))
    sizes, train, test, low, high, ridges = np.array(sorted(points)).T
    sizes = np.maximum(sizes.round(), 2)

    expected, slack = theory(sizes).test_error, 1e-9 * solver.system.target_variance
    agrees = bool(((expected * 1.1 + slack >= low) & (expected * 0.9 - slack <= high)).all())
    dense = np.unique(np.r_[np.geomspace(sizes[0], rows, 80).round(), sizes])
    line = theory(dense)
    return LearningCurve(
        MeasuredCurve(sizes.astype(int), ridges, train, test, low, high),
        TheoryCurve(dense.astype(int), line.ridge, line.train_error, line.test_error),
        agrees,
    )


def checkpoint(solver: Solver, rng: np.random.Generator, level: float) -> Checkpoint:
    problem = solver.problem
    pool = Subsets(solver, rng)
    pilot = problem.select(draw_rows(len(problem), problem.clusters, max(len(pool.x) // 8, 1), rng))
    wanted = np.array([len(pool.x) // 4, len(pool.x) // 2]).clip(2)
    steps = zip(wanted, solver.path.at_best_ridge(wanted).ridge, strict=True)
    points = [pool.refit(int(size), ridge, level) for size, ridge in steps]
    sizes = np.array([*(round(point[0]) for point in points), len(problem)])
    errors = np.array([*(point[2] for point in points), solver.best.held_out.losses.mean()])
    return Checkpoint(pilot, sizes, errors)
