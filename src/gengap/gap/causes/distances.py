"""Chen et al.'s distances from new rows to the nearest training row, beside those of held-out training rows.

New rows that are farther lie where the training set has nothing to say.
"""

from dataclasses import dataclass

import numpy as np

from gengap.arrays import Array
from gengap.geometry.distances import nearest
from gengap.metrics.paired import is_clear_excess
from gengap.samples import points as geometry
from gengap.samples.samples import FEWEST_TO_HOLD_OUT
from gengap.seeds import generator

COORDINATES = 128
STRICT_TESTS = 1000  # far rows are sought at about four standard errors, as their reach is itself estimated
ALWAYS_NEW = 0.02  # share of held-out training rows; a column with more new values tells nothing
REFERENCES = 4000
HELD_OUT_PARTS = 5
FAR_QUANTILE, FAR_FACTOR = 0.99, 1.25
RANGE_MARGIN = 0.1  # of a column's range, beyond its ends


def _points(train: Array, new: Array, categorical: Array) -> list[Array]:
    points = geometry.as_points(np.vstack([train, new]), categorical, len(train))
    return np.split(geometry.folded(points.clip(-1e6, 1e6), COORDINATES), [len(train)])


@dataclass(frozen=True)
class Marked:
    """Whether each new row is far, and each new row's nearest training row."""

    new: Array
    nearest: Array


def _outside(values: Array, known: Array, categorical: Array) -> Array:
    """For each cell, whether its category is new, its number out of range, or it is newly missing."""
    low, high = np.fmin.reduce(known), np.fmax.reduce(known)
    margin = RANGE_MARGIN * (high - low)
    outside = (values < low - margin) | (values > high + margin)
    for column in np.flatnonzero(categorical):
        outside[:, column] = ~np.isin(values[:, column], known[:, column])
    return np.where(np.isnan(values), ~np.isnan(known).any(0), outside)


def far_rows(train: Array, new: Array, categorical: Array, units: Array, certain: Array) -> Marked | None:
    """New rows that are unlike any training row.

    `units` are the training rows' groups. `certain` marks new rows that a classifier is sure are new.
    """
    part = generator().permutation(units.max() + 1)[units] % HELD_OUT_PARTS
    held, kept = np.flatnonzero(part == 0), np.flatnonzero(part != 0)
    if min(len(held), len(kept)) < FEWEST_TO_HOLD_OUT:
        return None
    points, queries = _points(train, new, categorical)
    references = kept[geometry.spread_rows(len(kept), REFERENCES)]
    own_distances = nearest(points[held], points[references])[0]
    distances, closest = nearest(queries, points[references])
    reach = FAR_FACTOR * np.quantile(own_distances, FAR_QUANTILE)
    own_outside = _outside(train[held], train[kept], categorical)
    telling = own_outside.mean(0) < ALWAYS_NEW
    own = (own_distances > reach) | own_outside[:, telling].any(1)
    far = (distances > reach) | _outside(new, train, categorical)[:, telling].any(1) | certain
    return Marked(far, references[closest]) if is_clear_excess(far, own, STRICT_TESTS) else None
