"""Terms and intervals for a loss that has no formula for them. Every draw is seeded."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from gengap.arrays import Array
from gengap.metrics.intervals import Interval
from gengap.metrics.scores import Scores
from gengap.seeds import generator

BLOCKS = 32  # the standard error is then good to an eighth
MOST_KINDS = 100  # of rows, for an exact jackknife: the pairs of ten classes
DRAWS = 300
MOST_DRAWN = 5000  # units in one draw. With more, fewer are drawn and the spread is scaled down


@dataclass(frozen=True)
class Resampled:
    """Row terms for a metric that has no formula for them. `loss` gives NaN where it is undefined."""

    loss: Callable[[Scores, int | None], float]

    def __call__(self, scores: Scores, positive: int | None) -> Array:
        """Jackknife the loss: exactly if there are few kinds of rows, and otherwise over blocks of units."""
        whole = self.loss(scores, positive)
        if np.isnan(whole) or len(scores) < 2:
            return np.full(len(scores), whole)

        def rise_from(rows: Array) -> float:
            return float(np.nan_to_num(whole - self.loss(scores.select(~rows), positive)))

        influence = _by_kinds(scores, rise_from)
        if influence is None:
            influence = _by_blocks(scores, rise_from)
        return whole + influence - influence.mean()


def _by_kinds(scores: Scores, rise_from: Callable[[Array], float]) -> Array | None:
    """Exact jackknife influences, one for each pair of true and predicted class; None if that fails."""
    others = scores.weights, scores.ranks, scores.probabilities
    if scores.labels is None or any(values is not None for values in others):
        return None
    pairs = scores.truth * (scores.labels.max() + 1) + scores.labels
    _, firsts, kinds = np.unique(pairs, return_index=True, return_inverse=True)
    if len(firsts) > MOST_KINDS:
        return None
    rises = np.array([rise_from(np.arange(len(scores)) == first) for first in firsts])
    return (len(scores) - 1) * rises[kinds]


def _by_blocks(scores: Scores, rise_from: Callable[[Array], float]) -> Array:
    """Influences from a block jackknife, shared out among each block's units with the same variance.

    The blocks depend on the units alone, so the terms of two models on the same rows can be paired.
    """
    units = scores.units()
    count = min(BLOCKS, units.max() + 1)
    if count < 2:
        return np.zeros(len(scores))
    block_of_unit = generator().permutation(units.max() + 1) % count
    blocks = block_of_unit[units]
    rises = np.array([rise_from(blocks == block) for block in range(count)])
    of_block = (rises - rises.mean()) * np.sqrt((count - 1) / count)
    of_unit = (of_block / np.sqrt(np.bincount(block_of_unit)))[block_of_unit]
    return len(scores) * (of_unit / np.bincount(units))[units]


def _draws(units: Array, size: int) -> Iterator[Array]:
    """The rows of `size` units, drawn with replacement."""
    rng = generator()
    ordered = np.argsort(units, kind="stable")
    lengths = np.bincount(units)
    ends = np.cumsum(lengths)
    for _ in range(DRAWS):
        drawn = rng.integers(len(lengths), size=size)
        shifts = ends[drawn] - np.cumsum(lengths[drawn])
        yield ordered[np.repeat(shifts, lengths[drawn]) + np.arange(lengths[drawn].sum())]


def bootstrap(statistic: Callable[[Array], float], units: Array, value: float) -> Array:
    """How far a `statistic` of the given rows deviates from its `value` on all of them, in each draw."""
    count = units.max() + 1
    size = min(count, MOST_DRAWN)
    deviations = np.array([statistic(rows) for rows in _draws(units, size)]) - value
    return deviations[np.isfinite(deviations)] * np.sqrt(size / max(count - 1, 1))


def percentile_interval(value: float, deviations: Array, level: float) -> Interval:
    """The bootstrap percentile interval; unbounded if the statistic was undefined in most draws."""
    if len(deviations) < DRAWS / 2:
        return Interval(-np.inf, np.inf)
    below, above = np.quantile(deviations, [(1 - level) / 2, (1 + level) / 2], method="weibull")
    return Interval(float(value + min(below, 0)), float(value + max(above, 0)))
