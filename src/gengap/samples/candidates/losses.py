"""Do a model's losses depend on a grouping or an order of the rows? Those of independent draws do not.

This is the measurement for where there are only losses, and no learner to refit. It asks whether two rows
of one group, or of one period, have more alike losses than any two rows have.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gengap.arrays import Array, numbered
from gengap.metrics.paired import is_clear, is_clear_gain

# Each test allows for this many, and not for the table's own number of columns. Otherwise one more
# column could hide what another shows.
TESTS = 25
ORDER_TESTS = 10  # a table has few orders. With all its signs, about 1% of idle ones alarm
PERIODS = (8, 64, 512)  # from slow changes to short runs
NEIGHBOURLY = 1 / 3  # of the likeness within one value; if the next value shares more, it is a quantity


@dataclass(frozen=True)
class Dependence:
    share: float  # of the variance of the losses that lies between the groups or the periods
    is_clear: bool


def _centred(values: Array, codes: Array | None) -> Array:
    """Subtract from each value the mean of the rows with the same code."""
    if codes is None:
        return values - values.mean()
    codes = numbered(codes)
    return values - (np.bincount(codes, values) / np.bincount(codes))[codes]


def _likeness(residuals: Array, groups: Array, clusters: Array | None) -> tuple[float, float]:
    """The covariance of two rows in one group, and its standard error if there is none.

    Rows of one cluster are not paired. The error comes from the products themselves, so it holds for rare
    and for uneven losses. With few groups their sum is skewed like a chi-square, and the error is
    widened to match (Wilson and Hilferty's cube root).
    """
    sums = residuals
    counts: Array = np.ones(len(groups))
    if clusters is not None:
        cells = numbered(groups.astype(np.int64) * (clusters.max() + 1) + clusters)
        sums = np.bincount(cells, residuals)
        counts = np.bincount(cells)
        groups = np.bincount(cells, groups).astype(np.int64) // counts
    sizes = np.bincount(groups, counts)
    weights = 1 / np.maximum(sizes, 1)
    squares = sums * sums
    second, fourth, sixth = (np.bincount(groups, one) for one in (squares, squares**2, squares**2 * squares))
    products = weights @ (np.bincount(groups, sums) ** 2 - second)
    variance = 2 * weights**2 @ (second**2 - fourth)
    if products <= 0 or variance <= 1e-12 * (weights**2 @ second**2):
        return 0.0, np.inf
    third = 8 * weights**3 @ (second**3 - 3 * second * fourth + 2 * sixth)
    skew = max(float(third / variance**1.5), 1e-6)
    deviations = 6 / skew * (np.cbrt(1 + skew * products / np.sqrt(variance) / 2) - 1) + skew / 6
    covariance = products / (weights @ (sizes**2 - np.bincount(groups, counts**2)))
    return float(covariance), float(covariance / deviations)


def _follows_values(residuals: Array, groups: Array, covariance: float) -> bool:
    """Whether groups with neighbouring numbers are alike too, as ages are and identifiers are not."""
    sizes = np.bincount(groups)
    sums = np.bincount(groups, residuals)
    weights = 1 / np.sqrt(sizes[1:] * sizes[:-1])
    between = weights @ (sums[1:] * sums[:-1]) / (1 / weights).sum()
    return bool(np.ptp(sizes) and between > NEIGHBOURLY * covariance)


def on_groups(
    losses: Array, groups: Array, classes: Array | None, is_number: bool = False, any_size: bool = True
) -> Dependence:
    """Whether the losses differ from group to group.

    Args:
        classes: each row's true one. Each class may have its own mean loss.
        is_number: whether the groups are in the order of a column's numbers, which may be a quantity.
        any_size: whether to count a difference that is no material share of the variance.
    """
    residuals = _centred(losses.astype(float), classes)
    variance = float(residuals.var())
    if variance <= 1e-20 * float(np.mean(losses.astype(float) ** 2)):
        return Dependence(0.0, False)
    groups = numbered(groups)
    share, error = _likeness(residuals / np.sqrt(variance), groups, None)
    differs = is_clear(share, error, 0 if any_size else 1, TESTS)
    is_quantity = differs and is_number and _follows_values(residuals, groups, share * variance)
    return Dependence(min(share, 1.0), differs and not is_quantity)


def _over_time(residuals: Array, ranks: Array, loss: float, clusters: Array | None) -> Dependence:
    """A trend, or periods that differ. `ranks` run from 0 to 1."""
    change = 12 * residuals * (ranks - ranks.mean())  # its mean is the rise from the first row to the last
    changes = any(is_clear_gain(sign * change, loss, clusters, ORDER_TESTS) for sign in (1, -1))
    largest = 0.0
    for count in PERIODS:
        covariance, error = _likeness(residuals, (count * ranks).astype(np.int64), clusters)
        is_material = is_clear(covariance**0.5, 0, loss)
        changes = changes or (is_material and is_clear(covariance, error, 0, ORDER_TESTS))
        largest = largest or covariance
    return Dependence(min(largest, 1.0), changes)


def on_order(
    losses: Array, places: Array, classes: Array | None, groupings: Sequence[Array] = ()
) -> Dependence:
    """Whether the losses change along an order. Rows with no finite place are left out of this test.

    Rows of one group are alike wherever they stand, so for each of the `groupings` the change must show
    across its groups, or within them.
    """
    known = np.isfinite(places)
    values = losses[known].astype(float)
    if not len(values):
        return Dependence(0.0, False)
    residuals = _centred(values, None if classes is None else classes[known])
    spread = float(residuals.std())
    if spread <= 1e-10 * float(np.abs(values).mean()):
        return Dependence(0.0, False)
    residuals /= spread
    loss = float(np.abs(values).mean()) / spread
    steps = numbered(places[known])
    counts = np.bincount(steps)
    ranks = ((np.cumsum(counts) - counts / 2) / len(steps))[steps]
    found = _over_time(residuals, ranks, loss, None)
    for groups in (numbered(one[known]) for one in groupings if found.is_clear):
        views = residuals, _centred(residuals, groups)
        if not any(view.std() > 1e-9 and _over_time(view, ranks, loss, groups).is_clear for view in views):
            return Dependence(found.share, False)
    return found
