"""When a pilot cannot tell what more labels would buy."""

from collections.abc import Iterator

from gengap.arrays import Array
from gengap.errors import Caution, option
from gengap.forecasting.curves import Curves
from gengap.learners.base import Fit
from gengap.learners.capabilities import own_curve
from gengap.metrics.table import ERROR
from gengap.samples.splits import BlockSplit

FEWEST_UNITS = 20
WIDEST_FACTOR = 3  # between the ends of an interval of squared errors that still tells something
WIDEST_SHARE = 0.75  # of the constant predictor's loss, likewise for any metric


def _by_theory(fit: Fit, curves: Curves, sizes: Array) -> str | None:
    variance = fit.samples.targets.variance
    error = fit.held_out.losses.mean()
    rows = len(fit.samples)
    if error > 0.99 * variance * (rows / (rows - 1)) ** 2:
        return "the features do no better than the target's mean so far"
    band = curves.errors.band(sizes)
    vague = sizes[band.high > WIDEST_FACTOR * band.low]
    if len(vague) and error > 1e-12 * variance:
        return f"at {vague.min():,} rows the interval spans more than a factor of {WIDEST_FACTOR}"
    return None


def _by_refits(fit: Fit, curves: Curves, sizes: Array) -> str | None:
    metric = curves.metric
    baseline = metric.baseline(fit.held_out.truth, fit.held_out.weights)
    band = curves.chosen.band(sizes)
    if fit.last_point(metric).test >= baseline:
        return f"the {metric.title} is no better than a constant answer's so far"
    vague = sizes[band.high - band.low > WIDEST_SHARE * baseline]
    if len(vague):
        return f"at {vague.min():,} rows the interval spans most of what the {metric.title} can be"
    return None


def why_unclear(fit: Fit, curves: Curves, sizes: Array) -> str | None:
    if not fit.samples.targets.variance:
        return "its target never changes"
    is_cut = isinstance(fit.samples.split, BlockSplit)  # each block holds many runs, and new rows bring more
    if fit.samples.units < FEWEST_UNITS and not is_cut:
        return f"it has only {fit.samples.units} independent rows or groups"
    judge = _by_theory if own_curve(fit, curves.metric) else _by_refits
    return judge(fit, curves, sizes)


def forecast_cautions(fit: Fit, unclear: str | None, next_rows: int, is_shifted: bool) -> Iterator[Caution]:
    if unclear:
        kind = ", drawn like the rows that it is scored on" * is_shifted
        yield Caution(
            "cannot-tell",
            f"This pilot cannot tell what more labels would buy: {unclear}. Label {next_rows:,} more{kind}, "
            "and ask again.",
        )
    if fit.validation.cut_short:
        yield Caution(
            "time-budget",
            f"In the time given, {fit.learner.name} was refitted on at most "
            f"{fit.last_point(ERROR).size:,.0f} of the {len(fit.samples):,} rows, so its held-out figures "
            f"are for that size. Raise {option('time_budget')}.",
        )
