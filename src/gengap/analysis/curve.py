"""The learning curve up to the rows at hand: refitted on random subsets, and by the theory."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from gengap.analysis.fitting import Fit
from gengap.analysis.problem import draw_rows
from gengap.arrays import Array, spans, squared_norms
from gengap.progress import track
from gengap.theory.intervals import mean_interval, standard_error
from gengap.theory.moments import centred
from gengap.theory.ridge import ridge_weights
from gengap.theory.sample import Curve

POOL_CELLS = 2**24  # subsets are drawn from a random pool of at most this many values
POINTS = 8


@dataclass(frozen=True)
class MeasuredCurve:
    """Means over random subsets, scored on the other rows. The last point holds rows out one at a time."""

    sizes: Array
    ridge: Array
    train_error: Array
    test_error: Array
    low: Array
    high: Array


@dataclass(frozen=True)
class TheoryCurve:
    """Eq. 7 with sample-corrected quantities: an estimate."""

    sizes: Array
    ridge: Array
    train_error: Array
    test_error: Array


@dataclass(frozen=True)
class LearningCurve:
    measured: MeasuredCurve
    theory: TheoryCurve
    agrees: bool  # whether the theory is within 10% of every measured interval


class Subsets:
    """Random rows of a problem, in memory and centred, for refitting on subsets."""

    def __init__(self, fit: Fit, rng: np.random.Generator):
        problem, self.rng = fit.problem, rng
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


def learning_curve(fit: Fit, ridge: float | None, level: float, seed: int) -> LearningCurve:
    """At a fixed ridge; or, with None, at the ridge that the theory finds best for each size."""
    rows, pool = len(fit.problem), Subsets(fit, np.random.default_rng(seed))

    def theory(sizes: Array) -> Curve:
        return fit.path.at_best_ridge(sizes) if ridge is None else fit.path.at_ridge(sizes, ridge)

    largest = len(pool.x) // 2
    smallest = min(max(min(rows // 128, max(fit.system.rank // 4, 32)), 16), max(largest // 2, 2))
    wanted = np.unique(np.geomspace(smallest, largest, POINTS - 1).round())
    steps = list(zip(wanted, theory(wanted).ridge, strict=True))
    points = [(*pool.refit(int(size), used, level), used) for size, used in track(steps, "Refitting subsets")]
    whole = fit.at(fit.best_ridge if ridge is None else ridge)
    held, trained = whole.held_out.losses, whole.trained.losses
    around = mean_interval(held, level, fit.problem.clusters)
    points.append((rows, trained.mean(), held.mean(), around.low, around.high, whole.ridge))
    sizes, train, test, low, high, ridges = np.array(sorted(points)).T
    sizes = np.maximum(sizes.round(), 2)

    expected, slack = theory(sizes).test_error, 1e-9 * fit.system.target_variance
    agrees = bool(((expected * 1.1 + slack >= low) & (expected * 0.9 - slack <= high)).all())
    dense = np.unique(np.r_[np.geomspace(sizes[0], rows, 80).round(), sizes])
    line = theory(dense)
    return LearningCurve(
        MeasuredCurve(sizes.astype(int), ridges, train, test, low, high),
        TheoryCurve(dense.astype(int), line.ridge, line.train_error, line.test_error),
        agrees,
    )
