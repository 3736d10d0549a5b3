"""Is one model better than another, on the same rows?

`is_clear` is the one test behind every automatic choice: of splits, learners, causes, advice and slices.
`difference` gives the full comparison that a user reads.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft, special

from gengap.arrays import Array
from gengap.metrics.intervals import critical_value, effective_count, influence, mean_interval, standard_error
from gengap.metrics.metric import Family, Metric
from gengap.metrics.resampling import bootstrap
from gengap.metrics.scores import Scores

FALSE_ALARMS = 0.025  # the chance that noise passes for a clear gain: about two standard errors
MATERIAL_SHARE = 0.02  # of the loss; enough rows make any difference significant, but a smaller one is idle
NATURAL_SHARE = 0.6  # of the new rows' rate; a reference with more explains most of what they show
POWER = 0.8  # the chance that `rows_needed` rows settle a difference as large as the measured one
FEWEST_DIFFERING = 4  # rows of a rare class; at 2, F1 with four positives was covered too seldom
FEW_GROUPS = 30  # with more, the terms give the jackknife's variance closely enough
MOST_PRODUCTS = 3e7  # for the exact test over groups: about a second. Past it, Student's test is as good


@dataclass(frozen=True)
class Difference:
    """A paired comparison of two models on the same rows.

    Attributes:
        value, low, high: the first model's gain, in the metric's units. Above 0, it is the better one.
        verdict: "better", "worse" or "too close".
        test, p_value: the test's name, and its two-sided p-value for no difference.
        rows_needed: if it is too close, the size of a fresh test set that would settle it four times in five.
            Infinite if nothing differs.
    """

    value: float
    low: float
    high: float
    verdict: Literal["better", "worse", "too close"]
    p_value: float
    test: str
    rows_needed: float | None


def is_clear(gain: float, error: float, loss: float, tests: int = 1, freedom: float = math.inf) -> bool:
    """Whether a gain is both beyond its noise and large enough to matter.

    Args:
        gain: the measured fall in a loss, or any other effect that counts only above 0.
        error: its standard error.
        loss: the loss that it must be a material share of; 0 if any size matters.
        tests: how many such gains are looked at together. They share the chance of a false alarm.
        freedom: the degrees of freedom of `error`.

    >>> is_clear(3, 1, loss=10), is_clear(3, 1, loss=1000), is_clear(3, 1, loss=10, tests=100)
    (True, False, False)
    """
    quantile = special.stdtrit(max(freedom, 1), 1 - FALSE_ALARMS / max(tests, 1))
    return bool(gain > quantile * error and gain > MATERIAL_SHARE * abs(loss))


def is_clear_gain(gains: Array, loss: float, clusters: Array | None = None, tests: int = 1) -> bool:
    """`is_clear` for the mean of each row's gain. The rows of one cluster count as one observation."""
    units = len(gains) if clusters is None else len(np.unique(clusters))
    if units < 2:
        return False
    return is_clear(float(gains.mean()), standard_error(gains, clusters), loss, tests, units - 1)


def is_clearly_better(metric: Metric, first: Scores, second: Scores) -> bool:
    """Whether `first` clearly beats `second`. Both must score the same rows, in the same order."""
    losses = metric.terms(second)
    return is_clear_gain(losses - metric.terms(first), float(losses.mean()), second.clusters)


def are_clear_together(z_scores: ArrayLike, tests: int = 1) -> bool:
    """Whether independent differences, each in standard errors, are jointly beyond noise (chi-squared)."""
    squares = np.square(z_scores)
    return bool(special.chdtrc(len(squares), squares.sum()) < FALSE_ALARMS / tests)


def is_clear_excess(new: Array, reference: Array, tests: int) -> bool:
    """Whether clearly more `new` rows are marked than `reference` rows, by a test of two proportions."""
    pooled = np.r_[new, reference].mean()
    error = math.sqrt(pooled * (1 - pooled) * (1 / len(new) + 1 / len(reference)))
    is_large = reference.mean() <= NATURAL_SHARE * new.mean()
    return is_large and is_clear(new.mean() - reference.mean(), error, 1, tests)


def _sign_test(gains: Array) -> float | None:
    """The exact chance of so large a total of whole numbers, if either sign of each were as likely."""
    sizes, counts = np.unique(np.abs(gains[gains != 0]), return_counts=True)
    total = int(sizes @ counts)
    lesser = (total - abs(int(gains.sum()))) // 2
    if (sizes == 1).all():
        return min(1.0, 2 * float(special.bdtr(lesser, total, 0.5)))
    if total * len(sizes) > MOST_PRODUCTS:
        return None
    length = fft.next_fast_len(total + 1, real=True)
    angles = np.pi * np.arange(length // 2 + 1) / length
    transform = np.exp(-1j * total * angles)
    for size, count in zip(sizes, counts, strict=True):
        transform *= np.cos(size * angles) ** count
    return float(np.clip(2 * fft.irfft(transform, length)[: lesser + 1].sum(), 0, 1))


def _exact_p_value(metric: Metric, first: Scores, gains: Array) -> float | None:
    if metric.family is not Family.RATE or first.weights is not None:
        return None
    return _sign_test(np.bincount(first.units(), gains).round().astype(int))


def _allowing_for_unseen(variance: float, metric: Metric, first: Scores, loss: float) -> float:
    """Raise the variance, since the models may differ on rows too rare to have been sampled.

    So a rate allows for one more each way (Bonett and Price 2012). A metric that rests on a rare class is
    taken to be no surer than if a few of that class's rows differed. Under a ranking, such a row moves by
    about the share that is misordered, and not all the way.
    """
    if metric.family is Family.RATE:
        return variance + 2 / (len(first) + 2) ** 2
    if first.truth.ndim > 1 or not (metric.bounded or metric.reads_decisions):
        return variance
    share = 1 / (metric.effective_size(replace(first, clusters=None)) + 2)
    if not metric.reads_decisions:
        return max(variance, float(np.clip(loss, share, 0.25)) * share**2)
    scale = 1.0 if metric.bounded else metric.baseline(first.truth, first.weights)
    return max(variance, FEWEST_DIFFERING * (scale * share) ** 2)


def _jackknife_variance(parts: Array, shares: Array) -> float:
    """The jackknife variance from influences, corrected for units with a large share of the weight."""
    return float(((parts / np.maximum(1 - shares, 1e-9)) ** 2).sum()) * (len(parts) - 1) / len(parts)


def _variance_without_each(metric: Metric, first: Scores, second: Scores) -> float:
    """The exact leave-one-group-out jackknife, for a non-linear metric such as AUC over few groups."""
    units = first.units()
    rests = (units != unit for unit in range(units.max() + 1))
    gains = np.array([metric.loss(second.select(rest)) - metric.loss(first.select(rest)) for rest in rests])
    return float(np.nan_to_num(gains.var() * (len(gains) - 1)))


def _degrees_of_freedom(parts: Array, shares: Array) -> float:
    """Satterthwaite's degrees of freedom, capped by the effective number of units."""
    squares = (parts / (np.abs(parts).max() or 1)) ** 2
    unevenness = len(parts) * squares.var()
    by_spread = 2 * squares.sum() ** 2 / unevenness if unevenness else math.inf
    return max(min(by_spread, effective_count(shares) - 1), 1)


def _freedom_of_class(metric: Metric, scores: Scores) -> float:
    """Degrees of freedom for a metric about one class: the effective number of its groups, less 1."""
    if scores.clusters is None or metric.positive is None:
        return math.inf
    totals = np.bincount(scores.units(), scores.relative_weights() * (scores.truth == metric.positive))
    return max(effective_count(totals) - 1, 1) if totals.any() else 1


def _stretches(gains: Array, level: float, clusters: Array | None) -> tuple[float, float]:
    """Factors of at least 1 that lengthen the interval below and above, to allow for skewness."""
    around = mean_interval(gains - gains.mean(), level, clusters)
    below, above = -around.low, around.high
    half = (below + above) / 2
    if min(below, above) <= 0:
        return 1, 1
    return max(float(below / half), 1), max(float(above / half), 1)


def difference(metric: Metric, first: Scores, second: Scores, level: float) -> Difference:
    """By how much `first` beats `second`. Its clusters and weights must be those of `second` too.

    Error rates get an exact test: McNemar's, or with clusters the same over their totals. The rest get
    Student's test on the paired terms, which for AUC is DeLong's, or on a paired bootstrap.
    """
    terms = metric.terms(first), metric.terms(second)
    losses = metric.mean(terms[0]), metric.mean(terms[1])
    gains = terms[1] - terms[0]
    value = losses[1] - losses[0]
    parts = influence(gains, first.clusters)
    if len(parts) < 2 or math.isnan(value):
        return Difference(value, -math.inf, math.inf, "too close", 1.0, "none", math.inf)
    shares = np.bincount(first.units(), first.relative_weights()) / len(first)
    variance = _jackknife_variance(parts, shares)
    test = "Student's paired test"
    if metric.is_resampled:

        def gain_on(rows: Array) -> float:
            return metric.loss(second.select(rows)) - metric.loss(first.select(rows))

        deviations = bootstrap(gain_on, first.units(), value)
        variance = float(np.mean(deviations**2)) if len(deviations) else math.inf
        test = "a paired bootstrap"
    elif first.clusters is not None and metric.family is Family.SHARE and len(parts) <= FEW_GROUPS:
        variance = max(variance, _variance_without_each(metric, first, second))
    error = math.sqrt(_allowing_for_unseen(variance, metric, first, max(losses)))
    freedom = min(_degrees_of_freedom(parts, shares), _freedom_of_class(metric, first))
    reach = error * critical_value(level, freedom)
    p_value = _exact_p_value(metric, first, gains)
    if p_value is None:
        p_value = 2 * float(special.stdtr(freedom, -abs(value) / error)) if error else float(value == 0)
    else:
        test = "McNemar's exact test" if first.clusters is None else "an exact sign test over groups"
    below, above = _stretches(gains, level, first.clusters)
    low, high = value - below * reach, value + above * reach
    if metric.bounded:
        low, high = max(low, -1.0), min(high, 1.0)
    # The interval yields to the test, so that the two never disagree.
    if p_value > 1 - level:
        spread = (critical_value(level) + special.ndtri(POWER)) * error
        growth = (spread / value) ** 2 if abs(value) > 1e-9 * error else math.inf
        needed = float(np.ceil(len(first) * max(growth, 2)))
        return Difference(value, min(low, 0.0), max(high, 0.0), "too close", p_value, test, needed)
    if value > 0:
        return Difference(value, max(low, 0.0), high, "better", p_value, test, None)
    return Difference(value, low, min(high, 0.0), "worse", p_value, test, None)
