"""One posterior over learning curves, in closed form. docs/forecast.md explains it.

At x = log(size / the last size),

    log loss = level + slope · shape(x; decay) + a wandering + each point's scatter.

Given the decay, and the strengths of the wandering and of the scatter, that is a linear model with Gaussian
errors. The posterior averages over a grid of those three, so precise points overrule the prior and noisy
ones do not. Functions that take `xp` run on one curve in NumPy, and on a batch of them in PyTorch.
"""

from itertools import product
from typing import Any, NamedTuple

import numpy as np

from gengap.arrays import Array
from gengap.curves.observed import Observed
from gengap.curves.prior import Prior

DECAYS = np.array([-0.5, -0.2, 0.0, 0.08, 0.17, 0.28, 0.42, 0.6, 0.85, 1.3])
LEAST_DECAY_AHEAD = 0.02  # a fall that has been getting steeper is taken to go on as a power law
# The scatter and the roughness, as logs of multiples of the prior's. Each pair has the weight e^-(|a| + |b|).
STRENGTHS = np.array(list(product([-3.2, -1.3, 0.0, 1.1, 2.4], repeat=2)))
STEEPEST = 1.5  # a slope that is steeper still is a sudden drop, which does not go on
WINDOW = 40  # sizes more than so many times below the last say nothing of what follows it
MOST_BINS = 16
LEVEL_WANDER = 0.4  # the variance with which the level wanders, over that with which the slope does
WANDER_DECAY = 0.3  # every curve flattens in the end, so its wandering does too
MOST_RISE = 0.1  # in logs, of a forecast's upper end over the present one's: rows can be left unused
UPPER_END = 1.645  # standard deviations
LEAST_NOISE_SHARE = 0.6  # of the test rows' noise, which all points share and no number of them removes


def stretch(places: Any, decay: Any) -> Any:
    """About `places` near 0, and levelling off at 1/decay."""
    return -np.expm1(-decay * places) / decay


def shapes(seen: Observed, places: Array) -> Array:
    """The change in log loss for a slope of 1, as (decay, place).

    It is that of a power law with a floor, whose own slope shrinks at the rate `decay`. With a theory it is
    the theory's curve, which the decay brings to an earlier halt.
    """
    decays = np.where(places > 0, np.maximum(DECAYS, LEAST_DECAY_AHEAD)[:, None], DECAYS[:, None])
    if seen.expected:
        halted = stretch(np.maximum(places, 0), np.maximum(decays, LEAST_DECAY_AHEAD))
        return seen.expected.change(seen.sizes[-1], np.minimum(places, 0) + halted)
    slope = np.clip(seen.slope, 0.01, STEEPEST)
    power = np.where(slope + decays == 0, 1e-9, slope + decays)
    return np.log1p(-slope * stretch(places, power)) / slope


def wander(near: Any, far: Any) -> Any:
    """Its covariance at two distances from the last size, on the same side, for a roughness of 1."""
    return LEVEL_WANDER * near + near**2 * (3 * far - near) / 6


class Evidence(NamedTuple):
    """The points, in the basis in which their errors are independent."""

    logs: Any  # less the last
    ones: Any
    shapes: Any  # (decay, point)
    wanders: Any  # the variance of each, for a roughness of 1
    counted: Any  # 1, or 0 where a batch is padded
    slope: Any  # of a line through the last points; or 1, which is the theory's
    noise: Any
    least_noise: Any
    scale: Any  # of the roughness: a theory that expects little change is not far wrong


def evidence_of(seen: Observed) -> Evidence:
    """Points are pooled in bins that widen away from the last, so that any number of them is quick."""
    near = seen.within(WINDOW)
    bins = np.minimum(np.floor(6 * np.log1p(-seen.places[near] / 0.3)), MOST_BINS - 1)
    _, bins, counts = np.unique(bins, return_inverse=True, return_counts=True)
    places = np.bincount(bins, seen.places[near]) / counts
    logs = np.bincount(bins, seen.logs[near] - seen.logs[-1]) / counts
    sharpness = np.sqrt(counts) * np.exp(places / 4)  # smaller runs scatter more
    covariance = wander(np.minimum.outer(-places, -places), np.maximum.outer(-places, -places))
    wanders, basis = np.linalg.eigh(covariance * np.outer(sharpness, sharpness))
    basis = sharpness[:, None] * basis
    scale = 1e-4 - seen.expected.change(seen.sizes[-1], np.log([16])).item() if seen.expected else 1.0
    return Evidence(
        logs=logs @ basis,
        ones=basis.sum(0),
        shapes=shapes(seen, places) @ basis,
        wanders=np.maximum(wanders, 0),
        counted=np.ones(len(places)),
        slope=np.array([1 if seen.expected else np.clip(seen.slope, 0, STEEPEST)]),
        noise=np.array([seen.noise]),
        least_noise=np.array([0 if seen.high is None else LEAST_NOISE_SHARE * seen.noise]),
        scale=np.array([abs(scale)]),
    )


class Posterior(NamedTuple):
    """Means and variances over the grid."""

    level: Any  # above the last log loss
    slope: Any
    level_variance: Any
    slope_variance: Any
    covariance: Any
    decays: Any  # the chance of each, from here on
    scatter: Any
    roughness: Any


def _normalised(log_weights: Any, axes: Any, xp: Any) -> Any:
    weights = xp.exp(log_weights - xp.amax(log_weights, axes, keepdims=True))
    return weights / weights.sum(axes, keepdims=True)


def update(prior: Prior, points: Evidence, xp: Any = np) -> Posterior:
    """Arrays here are (strengths, decay). The level's own prior is flat."""
    strengths = xp.asarray(STRENGTHS)
    scatter = (prior.scatter * points.noise * xp.exp(strengths[:, 0]))[..., None]
    roughness = (prior.roughness * points.scale * xp.exp(strengths[:, 1]))[..., None]
    precisions = 1 / (scatter**2 + roughness**2 * points.wanders[..., None, :])

    def dot(first: Any, second: Any) -> Any:
        return precisions @ (first * second).swapaxes(-1, -2)

    logs, ones, shape = points.logs[..., None, :], points.ones[..., None, :], points.shapes
    total = dot(ones, ones)
    mean_log = dot(ones, logs) / total
    mean_shape = dot(ones, shape) / total
    usual_slope = (prior.slope + prior.persistence * points.slope)[..., None]
    usual_precision = prior.slope_sd[..., None] ** -2
    precision = dot(shape, shape) - total * mean_shape**2 + usual_precision
    pull = dot(shape, logs) - total * mean_shape * mean_log + usual_precision * usual_slope
    slope = pull / precision
    level = mean_log - slope * mean_shape

    misfit = dot(logs, logs) - total * mean_log**2 - pull * slope
    log_determinant = (xp.log(precisions) * points.counted[..., None, :]).sum(-1)[..., None]
    log_likelihood = (log_determinant - misfit - xp.log(total * precision)) / 2
    distances = (xp.asarray(DECAYS) - prior.decay) / prior.decay_sd
    log_decays = xp.asarray(np.log(np.gradient(DECAYS))) - 2.5 * xp.log1p(distances**2 / 4)  # Student's
    log_prior = log_decays[..., None, :] - abs(strengths).sum(-1)[:, None]
    weights = _normalised(log_likelihood + log_prior, (-2, -1), xp)

    def mean(values: Any) -> Any:
        return (weights * values).sum((-2, -1))[..., None]

    level_offset = level - mean(level)[..., None]
    slope_offset = slope - mean(slope)[..., None]
    typical_roughness = xp.exp(mean(xp.log(roughness)))
    renewal = typical_roughness / (typical_roughness + prior.steadiness * points.scale)
    return Posterior(
        level=mean(level),
        slope=mean(slope),
        level_variance=mean(level_offset**2 + 1 / total + mean_shape**2 / precision),
        slope_variance=mean(slope_offset**2 + 1 / precision),
        covariance=mean(level_offset * slope_offset - mean_shape / precision),
        decays=(1 - renewal) * weights.sum(-2) + renewal * _normalised(log_decays, -1, xp),
        scatter=xp.exp(mean(xp.log(scatter))),
        roughness=typical_roughness,
    )


class Horizon(NamedTuple):
    """What a forecast needs to know of the sizes that it is for, none of them below the last."""

    shapes: Any  # (decay, size)
    wanders: Any
    variances: Any  # (side, size): those that are known beforehand


def horizon_of(seen: Observed, sizes: Array) -> Horizon:
    places = np.log(np.maximum(sizes / seen.sizes[-1], 1))
    reach = stretch(places, WANDER_DECAY)
    variances = np.array([(seen.crowding / 2 * reach) ** 2, 0 * reach])
    if seen.expected:
        variances += seen.expected.sds(seen.sizes[-1], places) ** 2
    return Horizon(shapes(seen, places), wander(reach, reach), variances)


class Belief(NamedTuple):
    """A median log loss at each size, and its standard deviation on either side."""

    centre: Any
    below: Any
    above: Any


def predict(prior: Prior, points: Evidence, known: Posterior, horizon: Horizon, xp: Any = np) -> Belief:
    """Less the last log loss. The median never rises: a rise so far only widens the side above."""
    shape = (known.decays[..., None] * horizon.shapes).sum(-2)
    shape_variance = (known.decays[..., None] * (horizon.shapes - shape[..., None, :]) ** 2).sum(-2)
    slope = (known.slope + xp.sqrt(known.slope**2 + known.slope_variance / 2)) / 2
    gain = -slope * shape
    present = known.level_variance + (prior.future_scatter * known.scatter) ** 2
    fitted = 2 * known.covariance * shape + known.slope_variance * shape**2
    shared = present + points.least_noise**2 + fitted + slope**2 * shape_variance
    wandering = known.roughness**2 * horizon.wanders

    def variance(side: int, level: Any, of_gain: Any, of_wander: Any) -> Any:
        own = (level * points.noise) ** 2 + (of_gain * gain) ** 2 + of_wander**2 * wandering
        return shared + own + horizon.variances[..., side, :]

    below = variance(0, prior.level_below, prior.gain_below, prior.wander_below)
    above = variance(1, prior.level_above, prior.gain_above, prior.wander_above)
    rise = (slope - known.slope) * shape / 2
    level_sd = xp.hypot(points.least_noise, points.noise * (prior.level_below + prior.level_above) / 2)
    # However badly the curve fits, a last point with a known noise has been measured that well.
    present = xp.where(points.least_noise > 0, xp.minimum(present, points.noise**2), present)
    present = present + points.least_noise**2 + (prior.level_above * points.noise) ** 2
    most = xp.sqrt(present + horizon.variances[..., 1, :]) + (gain + MOST_RISE) / UPPER_END
    centre = known.level + prior.shift * level_sd - gain
    return Belief(centre, xp.sqrt(below), xp.minimum(xp.sqrt(above + rise**2), most))
