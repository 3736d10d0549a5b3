"""Four times the labels, where the forecast shows a gain worth having."""

from dataclasses import replace

import numpy as np

from gengap.arrays import Array, squared_norms
from gengap.errors import InputError
from gengap.forecasting.forecast import Forecast
from gengap.gap.advice.action import Advice, Gain
from gengap.gap.advice.trials import Change, Trials
from gengap.gap.causes.losses import halves
from gengap.gap.causes.state import State
from gengap.gap.refitting import refit
from gengap.metrics.paired import difference, is_clear, is_clear_gain
from gengap.metrics.scores import Scores
from gengap.samples.samples import Samples
from gengap.samples.splits import GroupSplit, NearCopySplit

FACTOR = 4
FEWEST_GROUPS_TO_FORECAST = 10
WORTH_LABELLING = 0.05  # of the loss; labels cost far more than a refit
PERFECT = 1e-6  # of a constant answer's loss; what is left is rounding
LEAST_DOUBT = 0.5  # of a forecast gain, to either side


def _halved(state: State, by_group: bool) -> Change:
    def score(train: Samples, scored: Samples) -> Scores:
        units = np.arange(len(train)) if train.clusters is None or not by_group else train.clusters
        return refit(state.fit, train.select(halves(units)[0])).score(scored)

    return Change(Advice("more_groups", ""), score)


def _groups_against_rows(state: State) -> str | None:
    """Say which trains better: half of the rows of every group, or all the rows of half the groups."""
    trials = Trials.on_folds(state.subject.held_fit, state.held)
    changes = _halved(state, False), _halved(state, True)
    try:
        many_groups, few_groups = (trials.paired(change, trials.measuring)[0] for change in changes)
    except InputError:
        return None
    verdict = difference(state.metric, many_groups, few_groups, state.fit.settings.level).verdict
    return {
        "better": "In refits, more groups did clearly better than as many more rows of the same groups.",
        "worse": "In refits, more rows of the same groups did even better.",
        "too close": "In refits, more rows of the same groups did about as well.",
    }[verdict]


def _forecast_gain(ahead: Forecast, state: State) -> Gain | None:
    """Return the gain from `FACTOR` times the rows, unless it is too small to be worth labelling for.

    Its interval is the forecast's, less the part that is doubt about the present score.
    """
    metric = state.metric
    both = ahead.at([ahead.rows, FACTOR * ahead.rows])
    losses = metric.score(both.score)
    gain = float(losses[0] - losses[1])
    if not gain > WORTH_LABELLING * abs(losses[0]):
        return None
    lows, highs = metric.scores(both.score_low, both.score_high)

    def reach(to_end: Array) -> float:
        shared = to_end[0] * losses[1] / losses[0]
        return max(float(np.sqrt(max(to_end[1] ** 2 - shared**2, 0))), LEAST_DOUBT * gain)

    found = Gain(gain, gain - reach(highs - losses), gain + reach(losses - lows))
    return found.within(metric, metric.score(state.subject.measured.test_score), float(losses[0]))


def _has_room(state: State) -> bool:
    """Whether the model has learnt something, and still makes errors. A curve of noise promises nothing."""
    measured, metric = state.subject.measured, state.metric
    loss, constant = metric.score(measured.test_score), metric.score(measured.baseline_score)
    if not loss < constant or abs(loss) <= PERFECT * abs(constant):
        return False
    scores = state.held.scores
    if scores.labels is None:  # a few large targets blur both losses, but not their difference
        gains = squared_norms(scores.truth - scores.truth.mean(0)) - scores.losses
        if is_clear_gain(gains, 0, scores.clusters):
            return True
    return is_clear(constant - loss, state.unseen_loss.error, 0)


def more_labels(state: State, ahead: Forecast, can_refit: bool) -> list[Advice]:
    """Advise more rows, or where the rows come in groups, more groups."""
    gain = _forecast_gain(ahead, state) if _has_room(state) else None
    if gain is None or (ahead.unclear and gain.low <= 0):
        return []
    if -gain.low >= gain.high:  # by its interval, as much may be lost as gained
        return []
    samples = state.fit.samples
    text = f"Label {FACTOR} times as many rows like these, {FACTOR * ahead.rows:,} in all."
    advice = Advice("more_labels", text).with_gain(gain, "forecast")
    if samples.split.kind != GroupSplit.kind or isinstance(samples.split, NearCopySplit):
        return [advice]
    can_refit = (
        can_refit
        and not state.subject.validation
        and FEWEST_GROUPS_TO_FORECAST <= samples.units <= len(samples) / 2  # so that groups can be halved
        and bool(state.fit.settings.clock.left)
    )
    finding = _groups_against_rows(state) if can_refit else None
    text = f"Label {FACTOR} times as many groups, {FACTOR * samples.units:,} in all."
    return [replace(advice, action="more_groups", text=text, columns=samples.split.columns, finding=finding)]
