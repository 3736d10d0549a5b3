"""Chen et al.'s distances from new rows to the nearest training row, beside those of held-out training rows.

Equal distances mean that whatever closeness there is, is natural. New rows that are nearer are shared with
the training set, and those that are farther lie where it has nothing to say.
"""

from dataclasses import dataclass

import numpy as np

from gengap.arrays import Array
from gengap.geometry.nearby import nearby
from gengap.geometry.neighbours import find_nearest
from gengap.samples import points as geometry

COORDINATES = 128
FEWEST_ROWS = 20
SURROUNDING = 5  # the distance to this neighbour measures how crowded a training row's place is
CLOSENESS = (1e-6, 0.02, 0.05, 0.1, 0.2, 0.35)  # shares of that distance, within which a row may be a copy
LEAST_EXCESS = 0.02  # share of the new rows, above that of held-out training rows
EXCESS_ERRORS = 4
NATURAL = 0.6  # held-out training rows that are as close must be at most this share of the new ones
PROBES = 500
TINY = 1e-8  # in standard deviations; rows that are this close are equal
REFERENCES = 4000
HELD_OUT_PARTS = 5
FAR_QUANTILE, FAR_FACTOR = 0.99, 1.25
RANGE_MARGIN = 0.1  # of a column's range, beyond its ends


def stands_out(new: Array, own: Array, errors: float = EXCESS_ERRORS) -> bool:
    """Whether clearly more of the new rows are marked than of the training rows."""
    pooled = (new.sum() + own.sum()) / (len(new) + len(own))
    error = np.sqrt(pooled * (1 - pooled) * (1 / len(new) + 1 / len(own)))
    excess = new.mean() - own.mean()
    return bool(excess >= max(LEAST_EXCESS, errors * error) and own.mean() <= NATURAL * new.mean())


def _points(train: Array, new: Array, categorical: Array) -> list[Array]:
    points = geometry.as_points(np.vstack([train, new]), categorical, len(train))
    return np.split(geometry.folded(points.clip(-1e6, 1e6), COORDINATES), [len(train)])


def _nearest(queries: Array, references: Array) -> tuple[Array, Array]:
    extent = max(queries.max(), references.max()) - min(queries.min(), references.min())
    return find_nearest(queries, references, float(extent) or 1.0)


@dataclass(frozen=True)
class Marked:
    """Which new rows and which training rows pass one test, and each new row's nearest training row."""

    new: Array
    own: Array
    nearest: Array


def _may_share(references: Array, queries: Array) -> bool:
    """A first look at a few rows of each set, which spares most large sets the full search."""
    distances, nearest = _nearest(queries[geometry.spread_rows(len(queries), PROBES)], references)
    own_distances, own_nearest = nearby(references, 1, geometry.spread_rows(len(references), PROBES))
    around = nearby(references, SURROUNDING + 1, np.r_[nearest, own_nearest[:, 0]])[0]
    ratios = distances / (around[: len(nearest), SURROUNDING - 1] + TINY)
    own_ratios = own_distances[:, 0] / (around[len(nearest) :, SURROUNDING] + TINY)
    return any(stands_out(ratios <= most, own_ratios <= most, EXCESS_ERRORS / 2) for most in CLOSENESS)


def shared_rows(train: Array, new: Array, categorical: Array) -> Marked | None:
    """New rows that are copies or near-copies of training rows, which must hold no copies themselves.

    Distances are set against the crowding at that place, since new rows may merely favour crowded places.
    """
    if len(train) < FEWEST_ROWS:
        return None
    references, queries = _points(train, new, categorical)
    if len(references) > 4 * PROBES and not _may_share(references, queries):
        return None
    distances, nearest = _nearest(queries, references)
    around, neighbours = nearby(references, SURROUNDING + 1)
    ratios = distances / (around[nearest, SURROUNDING - 1] + TINY)
    own_ratios = around[:, 0] / (around[neighbours[:, 0], SURROUNDING] + TINY)  # it is itself one of those
    marks = [Marked(ratios <= most, own_ratios <= most, nearest) for most in CLOSENESS]
    marks = [mark for mark in marks if stands_out(mark.new, mark.own)]
    return max(marks, key=lambda mark: mark.new.mean() - 2 * mark.own.mean(), default=None)


def _outside(values: Array, known: Array, categorical: Array) -> Array:
    """Whether each row has a category, a gap or a number that the known rows give no hint of."""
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
    part = np.random.default_rng(0).permutation(units.max() + 1)[units] % HELD_OUT_PARTS
    held, kept = np.flatnonzero(part == 0), np.flatnonzero(part != 0)
    if min(len(held), len(kept)) < FEWEST_ROWS // HELD_OUT_PARTS:
        return None
    points, queries = _points(train, new, categorical)
    references = kept[geometry.spread_rows(len(kept), REFERENCES)]
    own_distances = _nearest(points[held], points[references])[0]
    distances, nearest = _nearest(queries, points[references])
    reach = FAR_FACTOR * np.quantile(own_distances, FAR_QUANTILE)
    own_outside = _outside(train[held], train[kept], categorical)
    telling = own_outside.mean(0) < LEAST_EXCESS  # some columns, such as names, are always new
    own = (own_distances > reach) | own_outside[:, telling].any(1)
    far = (distances > reach) | _outside(new, train, categorical)[:, telling].any(1) | certain
    return Marked(far, np.zeros(len(train), bool), references[nearest]) if stands_out(far, own) else None
