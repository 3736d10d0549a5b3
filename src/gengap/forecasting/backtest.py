"""Would the forecast have been right? Make it from an eighth of the rows, and refit on more."""

from dataclasses import dataclass, replace

import numpy as np

from gengap.arrays import Array
from gengap.errors import InputError, option
from gengap.forecasting.curves import curve_of, in_scores
from gengap.learners.base import Fit
from gengap.metrics.table import ERROR
from gengap.notes import recording
from gengap.samples.samples import Samples

FEWEST_PILOT_ROWS = 10
TELLING_ROWS = 100
TELLING_ROWS_A_CLASS = 5


@dataclass(frozen=True)
class Backtest:
    """A forecast from an eighth of the rows, beside refits on more.

    Attributes:
        pilot_rows, sizes: the rows that made the forecast, and the sizes at which it was checked.
        score, score_low, score_high: the forecast, in the metric.
        measured_score, score_covered: what the refits gave, and whether the interval holds that.
        test_error, low, high, measured, covered: the same five in squared error.
        missed, verdict: whether any measured score lies outside its interval, and the finding in words.
        too_few_rows: whether the small pilot, or the measurements, are too rough for a miss to tell.
    """

    pilot_rows: int
    sizes: Array
    test_error: Array
    low: Array
    high: Array
    measured: Array
    covered: Array
    score: Array
    score_low: Array
    score_high: Array
    measured_score: Array
    score_covered: Array
    missed: bool
    too_few_rows: bool
    verdict: str


def run_backtest(fit: Fit) -> Backtest:
    known = fit.checkpoint()
    pilot = known.pilot
    if len(pilot) < FEWEST_PILOT_ROWS or pilot.units < 2:
        raise InputError(
            f"A backtest forecasts from an eighth of the rows, which must be at least {FEWEST_PILOT_ROWS} "
            f"rows in 2 groups, but {pilot.name} has {len(fit.samples):,} distinct rows in all. Leave "
            f"out {option('backtest', True)}."
        )
    metric = fit.settings.metric
    sizes = np.array([round(point.size) for point in known.errors])
    errors = np.array([point.test for point in known.errors])
    scores = metric.score(np.array([point.test for point in known.scores]))
    with recording():  # what is decided for the small pilot is not about the answer
        small = fit.learner.fit(pilot, replace(fit.settings, unlabelled=None))
        error_band = curve_of(small, ERROR).band(sizes)
        score_band = in_scores(curve_of(small, metric).band(sizes), metric)
    covered = score_band.covers(scores)
    low, high = metric.scores(*np.array([(point.low, point.high) for point in known.scores]).reshape(-1, 2).T)
    apart = (high < score_band.low) | (low > score_band.high)
    rough = _too_small(pilot) or not apart.any()
    return Backtest(
        len(pilot),
        sizes,
        *error_band,
        errors,
        error_band.covers(errors),
        *score_band,
        scores,
        covered,
        missed=not covered.all(),
        too_few_rows=_too_small(pilot) if covered.all() else rough,
        verdict=_verdict(covered, _too_small(pilot), rough),
    )


def _too_small(pilot: Samples) -> bool:
    targets = pilot.targets
    rare = (
        targets.classes
        and np.bincount(targets.values, minlength=targets.outputs).min() < TELLING_ROWS_A_CLASS
    )
    return bool(pilot.units < TELLING_ROWS or rare)


def _verdict(covered: Array, small: bool, rough: bool) -> str:
    if not len(covered):
        return "The backtest has no refit that is large enough to check."
    if covered.all():
        return "The backtest covers every size" + (
            ", though its rows are too few to tell much." if small else "."
        )
    missed = f"The backtest missed at {(~covered).sum()} of {len(covered)} sizes"
    if small:
        return (
            f"{missed}, but its rows were too few to tell whether the forecast from all of them is at fault."
        )
    if rough:
        return f"{missed}, but narrowly: the rows are too few to tell that from noise in the measurements."
    return (
        f"{missed}, and it had rows enough to tell. The forecast may not suit this data, so allow a wider "
        "range."
    )
