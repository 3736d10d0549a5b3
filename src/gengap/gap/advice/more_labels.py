"""Four times the labels, as a rival of the other actions; with groups, whether of new ones or the same."""

from dataclasses import replace

import numpy as np

from gengap.arrays import Array
from gengap.errors import InputError
from gengap.forecasting.forecast import Forecast
from gengap.gap.advice.action import Advice
from gengap.gap.advice.trials import WORTHWHILE, Change, Trials, halves
from gengap.gap.causes.diagnosis import Diagnosis
from gengap.gap.refitting import refit
from gengap.metrics.metric import Metric
from gengap.metrics.paired import difference
from gengap.metrics.scores import Scores
from gengap.samples.samples import Samples
from gengap.samples.splits import GroupSplit, NearCopySplit

FACTOR = 4
FEWEST_GROUPS = 10
LEAST_DOUBT = 0.5  # of a forecast gain, to either side


def _halved(found: Diagnosis, by_group: bool) -> Change:
    def score(train: Samples, scored: Samples) -> Scores:
        units = np.arange(len(train)) if train.clusters is None or not by_group else train.clusters
        return refit(found.fit, train.select(halves(units)[0])).score(scored)

    return Change(Advice("more_groups", ""), score)


def _groups_against_rows(found: Diagnosis) -> str | None:
    """Half of the rows of every group are set against all the rows of half the groups."""
    trials = Trials.on_folds(found.fit, found.held)
    changes = _halved(found, False), _halved(found, True)
    try:
        many_groups, few_groups = (trials.paired(change, trials.measuring)[0] for change in changes)
    except InputError:
        return None
    verdict = difference(found.metric, many_groups, few_groups, found.fit.settings.level).verdict
    return {
        "better": "In refits, more groups did clearly better than as many more rows of the same groups.",
        "worse": "In refits, more rows of the same groups did even better.",
        "too close": "In refits, more rows of the same groups did about as well.",
    }[verdict]


def _forecast_gain(ahead: Forecast, metric: Metric) -> tuple[float, float, float] | None:
    """With the forecast's interval, less the part of it that is doubt about the present score."""
    both = ahead.at([ahead.rows, FACTOR * ahead.rows])
    losses = metric.score(both.score)
    gain = float(losses[0] - losses[1])
    if not gain > 2 * WORTHWHILE * abs(losses[0]):
        return None
    lows, highs = metric.scores(both.score_low, both.score_high)

    def reach(to_end: Array) -> float:
        shared = to_end[0] * losses[1] / losses[0]
        return max(float(np.sqrt(max(to_end[1] ** 2 - shared**2, 0))), LEAST_DOUBT * gain)

    return gain, gain - reach(highs - losses), gain + reach(losses - lows)


def more_labels(found: Diagnosis, ahead: Forecast, can_refit: bool) -> list[Advice]:
    """Where the rows are too few for a forecast, it has no gain."""
    samples = found.fit.samples
    advice = Advice(
        "more_labels", f"Label {FACTOR} times as many rows like these, {FACTOR * ahead.rows:,} in all."
    )
    if not ahead.unclear:
        if (gain := _forecast_gain(ahead, found.metric)) is None:
            return []
        advice = replace(advice, basis="forecast", gain=gain[0], low=gain[1], high=gain[2])
    if samples.split.kind != GroupSplit.kind or isinstance(samples.split, NearCopySplit):
        return [advice]
    can_refit = can_refit and samples.units >= FEWEST_GROUPS and bool(found.fit.settings.clock.left)
    finding = _groups_against_rows(found) if can_refit else None
    text = f"Label {FACTOR} times as many groups, {FACTOR * samples.units:,} in all."
    return [replace(advice, action="more_groups", text=text, columns=samples.split.columns, finding=finding)]
