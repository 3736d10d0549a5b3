"""Would the forecast have been right? Make it from an eighth of the rows, and refit on more."""

from dataclasses import dataclass, replace

import numpy as np

from gengap.arrays import Array
from gengap.errors import InputError
from gengap.learners.base import Fit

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


def run_backtest(fit: Fit) -> Backtest:
    known = fit.checkpoint(np.random.default_rng(fit.settings.seed))
    pilot = known.pilot
    if len(pilot) < FEWEST_PILOT_ROWS or pilot.units < 2:
        raise InputError(
            f"A backtest forecasts from an eighth of the rows, which must be at least {FEWEST_PILOT_ROWS} "
            f"rows in 2 groups, but {pilot.data.name} has {len(fit.problem):,} distinct rows in all. Leave "
            "out --backtest."
        )
    settings = replace(fit.settings, pool=None, unlabelled=None)
    errors, _ = fit.learner.fit(pilot, settings).curves()
    band = errors.band(known.sizes)
    covered = (band.low <= known.errors) & (known.errors <= band.high)
    return Backtest(len(pilot), known.sizes, *band, known.errors, covered)
