"""Do the losses of held-out rows depend on where those rows stand? Independent draws' do not."""

import numpy as np

from gengap.arrays import Array
from gengap.metrics.intervals import numbered

FEWEST_UNITS = 40
MOST_CELLS = 2000  # longer series are averaged down to this, for the slow changes
PERIODS = 8
SHUFFLES = 999
MOST_EXCEEDING = 2  # of the shuffles, for each of three signs: together about 1% of independent series alarm


def _exceeds_shuffles(values: Array) -> bool:
    """In how alike neighbours are, in how far periods differ, or in their trend."""
    shuffled = np.random.default_rng(0).permuted(np.tile(values, (SHUFFLES, 1)), axis=1)
    series = np.vstack([values, shuffled]) - values.mean()
    likeness = np.einsum("ij,ij->i", series[:, 1:], series[:, :-1])
    spread = (np.add.reduceat(series, np.arange(PERIODS) * len(values) // PERIODS, axis=1) ** 2).sum(1)
    trend = np.abs(series @ np.linspace(-1, 1, len(values)))
    signs = np.array([likeness, spread, trend])
    exceeding = (signs[:, 1:] > signs[:, :1]) | np.isclose(signs[:, 1:], signs[:, :1], atol=0)
    return bool(exceeding.sum(1).min() <= MOST_EXCEEDING)


def _means(values: Array, codes: Array) -> Array:
    return np.bincount(codes, values) / np.bincount(codes)


def depend_on_order(losses: Array, places: Array, classes: Array | None, groups: Array | None) -> bool:
    """`places` order the rows. Each class may have its own mean loss, and a group counts as one row."""
    losses = losses.astype(float)
    if classes is not None:
        classes = numbered(classes)
        losses = losses - _means(losses, classes)[classes]
    if groups is not None:
        losses, places = (_means(values, numbered(groups)) for values in (losses, places))
    count = len(losses)
    if count < FEWEST_UNITS or not np.ptp(losses):
        return False
    ties = np.random.default_rng(0).permutation(count)
    values = losses[np.lexsort((ties, places))]
    cells = np.arange(count) * MOST_CELLS // count
    return _exceeds_shuffles(values[:MOST_CELLS]) or (
        count > MOST_CELLS and _exceeds_shuffles(_means(values, cells))
    )
