"""Would the forecast have been right? Make it from an eighth of the rows, and refit on more."""

from dataclasses import dataclass, replace

import numpy as np

from gengap.arrays import Array
from gengap.errors import InputError
from gengap.forecasting.curves import curve_of, in_scores
from gengap.learners.base import Fit
from gengap.notes import Notes
from gengap.theory.metrics import ERROR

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
    score: Array  # the same five, in the metric
    score_low: Array
    score_high: Array
    measured_score: Array
    score_covered: Array


def run_backtest(fit: Fit) -> Backtest:
    known = fit.checkpoint()
    pilot = known.pilot
    if len(pilot) < FEWEST_PILOT_ROWS or pilot.units < 2:
        raise InputError(
            f"A backtest forecasts from an eighth of the rows, which must be at least {FEWEST_PILOT_ROWS} "
            f"rows in 2 groups, but {pilot.data.name} has {len(fit.problem):,} distinct rows in all. Leave "
            "out --backtest."
        )
    metric = fit.settings.metric
    small = fit.learner.fit(pilot, replace(fit.settings, unlabelled=None, notes=Notes()))
    sizes = np.array([round(point.size) for point in known.errors])
    errors = np.array([point.test for point in known.errors])
    scores = metric.score(np.array([point.test for point in known.scores]))
    error_band = curve_of(small, ERROR).band(sizes)
    score_band = in_scores(curve_of(small, metric).band(sizes), metric)
    return Backtest(
        len(pilot),
        sizes,
        *error_band,
        errors,
        error_band.covers(errors),
        *score_band,
        scores,
        score_band.covers(scores),
    )
