"""The loss in the next period, and its interval, from the losses in the periods before it.

A period's log loss is a level, plus a random walk, a trend, a jump of its own and the noise of its rows. One
unknown scale sets the size of the walk, the trend and the jumps. A few periods say little about that scale,
so it has a prior from real tables, and the prediction averages over its posterior.
"""

from collections.abc import Sequence

import numpy as np
from scipy import optimize, special

from gengap.arrays import Array
from gengap.metrics.intervals import standard_error
from gengap.metrics.metric import Family, Metric
from gengap.metrics.scores import Scores

# These four were chosen on 22 public tables, by retraining. docs/coverage.md has the check on others.
USUAL_SCALE = 0.08  # the prior's median step of the walk: 8% of the loss, and twice that for squared errors
SCALE_SPREAD = 0.85  # the prior's standard deviation of the log scale
TREND_VARIANCE = 0.25  # of the change a period, over that of the walk's step
JUMP_VARIANCE = 0.25  # likewise
SCALES = np.geomspace(1 / 50, 50, 25)  # over the usual one: the grid on which the posterior is summed
FEWEST_IN_PERIOD = 10  # rows; a smaller period has too erratic a loss, and joins the one before it


def next_loss(metric: Metric, periods: Sequence[Scores], level: float) -> tuple[float, float, float] | None:
    """The median loss of one more period, and the ends of its interval.

    `periods` has the latest first. Returns None if the metric is undefined on all of them.
    """
    parts = [scores for scores in _joined(periods) if np.isfinite(metric.loss(scores))]
    if not parts:
        return None
    losses = np.array([metric.loss(scores) for scores in parts])
    errors = np.array([standard_error(metric.terms(scores), scores.clusters) for scores in parts])
    sizes = np.array([len(scores) for scores in parts])
    rows = np.r_[np.mean([len(scores) for scores in periods]), sizes]  # the next period's, and then theirs
    scale = USUAL_SCALE * (2 if metric.family is Family.SQUARES else 1)
    shares = (0.5, (1 - level) / 2, (1 + level) / 2)
    # One more mistake in a period, or a small part of the usual loss, keeps the logarithm finite.
    floor = 1 / sizes.mean() if metric.bounded else 1e-3 * np.abs(losses).mean()
    if not floor:
        return 0.0, 0.0, 0.0
    if metric.least_loss < 0 or (losses < 0).any():
        noise = np.mean(errors**2 * sizes) / rows
        found = _quantiles(losses, noise, scale * np.abs(losses).mean(), shares)
    else:
        # Rows with no mistake still leave room for one: among all of them, or for a metric that rests on
        # a class's few rows, in each period.
        room = floor * metric.bounded / (sizes.sum() if metric.family is Family.RATE else sizes.mean())
        relative = (errors**2 + room) / (losses + floor) ** 2
        noise = np.log1p(np.mean(relative * sizes) / rows)  # the variance of a log-normal's logarithm
        logs = _quantiles(np.log1p(losses / floor), noise, scale, shares)
        found = floor * np.expm1(logs.round(10))  # so that periods with no mistake give exactly 0
        if metric.family is Family.RATE:  # mistakes are whole, and a short period often has none
            found[1] -= 0.5 / rows[0]
        found = np.clip(found, 0, 1 if metric.bounded else np.inf)
    loss, low, high = found.tolist()
    return loss, low, high


def _joined(periods: Sequence[Scores]) -> list[Scores]:
    """The periods, with neighbours joined until each has enough rows."""
    parts = [periods[0]]
    left = sum(map(len, periods[1:]))
    for scores in periods[1:]:
        if min(len(parts[-1]), left) < FEWEST_IN_PERIOD:
            parts[-1] = Scores.join([parts[-1], scores])
        else:
            parts.append(scores)
        left -= len(scores)
    return parts


def _quantiles(values: Array, noise: Array, usual_scale: float, shares: Sequence[float]) -> Array:
    """Quantiles of the next value. `noise` has its variance from the rows, and then that of each value."""
    ages = np.arange(len(noise))  # the next period's is 0
    shape = np.minimum.outer(ages, ages) + TREND_VARIANCE * np.outer(ages, ages)
    shape += JUMP_VARIANCE * np.eye(len(ages))
    covariances = (usual_scale * SCALES[:, None, None]) ** 2 * shape + np.diag(noise)
    # Differences from the latest value do not depend on the level, which therefore needs no prior.
    differences = np.delete(np.eye(len(ages)) - (ages == 1), 1, axis=0)
    covariances = differences @ covariances @ differences.T
    seen = values[1:] - values[0]
    precisions = np.linalg.inv(covariances[:, 1:, 1:])
    weights = np.einsum("si,sij->sj", covariances[:, 0, 1:], precisions)
    centres = values[0] + weights @ seen
    deviations = np.sqrt(covariances[:, 0, 0] - (weights * covariances[:, 0, 1:]).sum(1))
    log_likelihoods = (np.linalg.slogdet(precisions).logabsdet - precisions @ seen @ seen) / 2
    posterior = special.softmax(log_likelihoods - (np.log(SCALES) / SCALE_SPREAD) ** 2 / 2)

    def excess(value: float, share: float) -> float:
        return float(posterior @ special.ndtr((value - centres) / deviations)) - share

    ends = (centres - 10 * deviations).min(), (centres + 10 * deviations).max()
    return np.array([optimize.brentq(excess, *ends, (share,), 1e-12 * usual_scale) for share in shares])
