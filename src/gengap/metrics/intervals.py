"""Confidence intervals for means of skewed losses, and for rates."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from gengap.arrays import Array, numbered


@dataclass(frozen=True)
class Interval:
    """A range from `low` to `high` that holds the true value at the result's `level`."""

    low: float
    high: float


def critical_value(level: float, freedom: float | None = None) -> float:
    """Half the width of a two-sided interval, in standard errors: normal, or Student's with `freedom`."""
    share = (1 + level) / 2
    return float(special.ndtri(share) if freedom is None else special.stdtrit(freedom, share))


def wider(level: float, factor: float) -> float:
    """The confidence level whose interval is `factor` times as wide as that of `level`."""
    if factor <= 1:
        return level
    return float(min(2 * special.ndtr(factor * critical_value(level)) - 1, 1 - 1e-12))


def influence(values: Array, clusters: Array | None) -> Array:
    """Each independent unit's contribution to the error of the mean: rows, or clusters of rows."""
    centred = (values - values.mean()) / len(values)
    return centred if clusters is None else np.bincount(numbered(clusters), centred)


def standard_error(values: Array, clusters: Array | None = None) -> float:
    terms = influence(values, clusters)
    return float(np.sqrt(terms @ terms * len(terms) / max(len(terms) - 1, 1)))


def mean_interval(values: Array, level: float, clusters: Array | None = None) -> Interval:
    """Student's interval with Hall's (1992) correction for skewness, which losses always have."""
    terms, mean, error = influence(values, clusters), float(values.mean()), standard_error(values, clusters)
    if len(terms) < 2:
        return Interval(-np.inf, np.inf)
    if error <= 1e-14 * abs(mean):
        return Interval(mean, mean)
    quantile = critical_value(level, len(terms) - 1) * np.array([1, -1])
    # The skewness of the mean. Past the cap, Hall's transformation would shorten the long side again.
    cap = 1 / (abs(quantile[0]) + 1 / 6)
    skew = float(np.clip(((terms / error) ** 3).sum(), -cap, cap))
    if abs(skew) > 1e-6:
        quantile = 3 / skew * (np.cbrt(1 + skew * (quantile - skew / 6)) - 1)
    low, high = mean - error * quantile
    return Interval(max(float(low), 0.0) if values.min() >= 0 else float(low), float(high))


def difference_interval(
    first: float, around_first: Interval, second: float, around_second: Interval
) -> Interval:
    """The interval of first − second, for independent estimates (Zou and Donner 2008)."""
    below = np.hypot(first - around_first.low, around_second.high - second)
    above = np.hypot(around_first.high - first, second - around_second.low)
    return Interval(float(first - second - below), float(first - second + above))


def wilson(rate: float, count: float, level: float) -> Interval:
    z2 = critical_value(level) ** 2
    centre = (rate * count + z2 / 2) / (count + z2)
    half = np.sqrt(z2 * (count * rate * (1 - rate) + z2 / 4)) / (count + z2)
    return Interval(min(max(float(centre - half), 0.0), rate), max(min(float(centre + half), 1.0), rate))


def effective_count(weights: Array) -> float:
    """How many units of equal weight these are worth (Kish 1965)."""
    return float(weights.sum() ** 2 / (weights @ weights))


def rate_interval(
    successes: Array, level: float, clusters: Array | None = None, weights: Array | None = None
) -> Interval:
    """Wilson's interval; clusters and weights shrink the row count to what they are worth.

    With `weights`, the successes are a weighted rate's terms.
    """
    rate = float(np.clip(successes.mean(), 0, 1))
    if clusters is None and weights is None:
        return wilson(rate, len(successes), level)
    error = standard_error(successes.astype(float), clusters)
    rows = len(successes) if weights is None else effective_count(weights)
    if error > 1e-12:
        return wilson(rate, min(rows, rate * (1 - rate) / error**2), level)
    return wilson(rate, rows if clusters is None else min(rows, len(np.unique(clusters))), level)


def share_interval(terms: Array, level: float, clusters: Array | None) -> Interval:
    """Wilson's interval for a mean between 0 and 1, at the sample size that its standard error implies."""
    share = float(np.clip(terms.mean(), 0, 1))
    error = standard_error(terms, clusters)
    if error > 1e-12 and 0 < share < 1:
        return wilson(share, share * (1 - share) / error**2, level)
    return Interval(share, share)


def allowing_for_one(share: float, around: Interval, level: float, effective_size: float) -> Interval:
    """Widen an interval for a rare class, whose few rows can understate the standard error.

    Each end allows for one of the `effective_size` rows having come out the other way.
    """
    step = critical_value(level) / (effective_size + 2)
    low = share - np.hypot(share - around.low, step * share)
    high = share + np.hypot(around.high - share, step * (1 - share))
    return Interval(max(float(low), 0.0), min(float(high), 1.0))
