"""Would the forecast have been right? Make it from an eighth of the rows, and refit on more."""

from dataclasses import dataclass

import numpy as np

from gengap.analysis.curve import Subsets
from gengap.analysis.fitting import Fit
from gengap.analysis.pilot import outlook
from gengap.analysis.problem import draw_rows
from gengap.arrays import Array
from gengap.errors import InputError

FEWEST_PILOT_ROWS = 10


@dataclass(frozen=True)
class Backtest:
    pilot_rows: int
    sizes: Array
    test_error: Array  # forecast from the pilot alone
    low: Array
    high: Array
    measured: Array  # by refitting on that many rows
    covered: Array


def run_backtest(fit: Fit, level: float, seed: int) -> Backtest:
    problem, rng = fit.problem, np.random.default_rng(seed)
    pool = Subsets(fit, rng)
    pilot = problem.select(draw_rows(len(problem), problem.clusters, max(len(pool.x) // 8, 1), rng))
    if len(pilot) < FEWEST_PILOT_ROWS or (pilot.clusters is not None and not pilot.clusters.any()):
        raise InputError(
            f"A backtest forecasts from an eighth of the rows, which must be at least {FEWEST_PILOT_ROWS} "
            f"rows in 2 groups, but {problem.data.name} has {len(problem):,} distinct rows in all. Leave out "
            "--backtest."
        )
    wanted = np.array([len(pool.x) // 4, len(pool.x) // 2])
    steps = zip(wanted, fit.path.at_best_ridge(wanted).ridge, strict=True)
    points = [pool.refit(int(size), ridge, level) for size, ridge in steps]
    sizes = np.array([*(round(point[0]) for point in points), len(problem)])
    measured = np.array([*(point[2] for point in points), fit.at(fit.best_ridge).held_out.losses.mean()])
    estimate, low, high = outlook(Fit(pilot), level, seed).errors(sizes)
    return Backtest(len(pilot), sizes, estimate, low, high, measured, (low <= measured) & (measured <= high))
