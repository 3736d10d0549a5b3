"""Test rows that are training rows, or each other, but for rounding or noise."""

import numpy as np
from scipy import sparse, special
from scipy.spatial import KDTree

from gengap.arrays import Array, Matrix, spans
from gengap.rows.base import Rows
from gengap.samples import points as geometry
from gengap.samples.near_copies import find_near_copies
from gengap.samples.samples import Samples

DIMENSIONS = 8  # of the projection in which neighbours are looked for
SURVEYED_ROWS = 1000
FEWEST_ROWS = 20
ROUNDING = 0.02  # of the distance within which only one training row in twenty has another
CLOSE_SHARE = 0.01  # of fresh rows, which lie as close to a training row by chance
BY_CHANCE = 1e-3
MOST_CELLS = 2e7  # of one set, in a search that holds the rows in memory
MOST_ROWS = 50_000


def numbers_of(samples: Samples) -> tuple[Rows, Array | None]:
    """What a model was given, since its features may tell the rows that it knows; and which are "
    "categories."""
    if samples.raw is not None and samples.raw.is_numeric:
        return samples.raw, None
    return samples.inputs, samples.categorical


def surveyed(rows: Rows) -> Array:
    """As many of them as may be held in memory."""
    return geometry.spread_rows(len(rows), int(np.clip(MOST_CELLS / rows.width, 100, MOST_ROWS)))


def stacked(parts: list[Matrix]) -> Matrix:
    if any(map(sparse.issparse, parts)):
        return sparse.vstack(list(map(sparse.csr_array, parts)), format="csr")
    return np.vstack(parts)


def are_comparable(first: Rows, second: Rows) -> bool:
    return first.is_numeric and second.is_numeric and first.width == second.width


def _dense(rows: Rows, index: Array, is_sparse: bool) -> Array:
    values = rows.operand(index)
    return np.nan_to_num(geometry.as_dense(sparse.csr_array(values) if is_sparse else values, None)[0])


def close_to_training(test: Rows, train: Rows) -> Array:
    """Which test rows lie closer to a training row than chance allows.

    A fresh row is as far from its nearest training row as a training row is from the next.
    """
    none = np.zeros(len(test), bool)
    if not are_comparable(test, train):
        return none
    is_sparse = any(sparse.issparse(rows.operand(np.arange(1))) for rows in (test, train))
    sample = _dense(train, geometry.spread_rows(len(train), SURVEYED_ROWS), is_sparse)
    spread = np.where(np.ptp(sample, axis=0) > 0, np.ptp(sample, axis=0), np.inf)
    projection = np.random.default_rng(0).normal(size=(len(spread), DIMENSIONS)) / spread[:, None]

    def projected(rows: Rows) -> Array:
        batches = (np.arange(part.start, part.stop) for part in spans(len(rows), rows.operand_rows))
        return np.concatenate(
            [(_dense(rows, batch, is_sparse) - sample[0]) @ projection for batch in batches]
        )

    points = projected(train)
    distinct = np.unique(points.round(9), axis=0)
    if len(distinct) < FEWEST_ROWS or not np.isfinite(points).all():
        return none
    tree = KDTree(distinct)
    apart = tree.query(distinct[geometry.spread_rows(len(distinct), SURVEYED_ROWS)], k=2)[0][:, 1]
    reach = ROUNDING * np.quantile(apart, 0.05)
    wide = max(0.99 * np.quantile(apart, CLOSE_SHARE, method="lower"), reach)  # short of a grid's step
    distances = tree.query(np.nan_to_num(projected(test)), distance_upper_bound=wide)[0]
    if len(distinct) < len(points):  # then equal inputs are nothing special, and are judged elsewhere
        distances[distances < 1e-8] = np.inf
    close = np.isfinite(distances)
    # Neighbours come in pairs, so the quantile rests on half as many distances.
    chance = special.betaincinv(CLOSE_SHARE * len(apart) / 2 + 1, len(apart) / 2, 0.95)
    is_beyond_chance = close.any() and special.bdtrc(close.sum() - 1, len(test), chance) < BY_CHANCE
    return close if is_beyond_chance else distances < reach


def _classes(parts: list[tuple[Samples, Array]]) -> Array | None:
    if not all(samples.targets.classes and len(samples.targets.values) for samples, _ in parts):
        return None
    return np.concatenate([samples.targets.values[rows] for samples, rows in parts])


def near_copy_sets(samples: Samples, others: Samples | None = None) -> tuple[Array | None, Array]:
    """A number that each row shares with its near-copies, if any has some; and whether one is in `others`."""
    rows, categorical = numbers_of(samples)
    none = np.zeros(len(rows), bool)
    if not rows.is_numeric or (others and not are_comparable(rows, numbers_of(others)[0])):
        return None, none
    parts = [(one, surveyed(numbers_of(one)[0])) for one in (samples, others) if one]
    values = stacked([numbers_of(one)[0].operand(index) for one, index in parts])
    found = find_near_copies(values, categorical, _classes(parts))
    if found is None:
        return None, none
    own = parts[0][1]
    sets = found.max() + 1 + np.arange(len(rows))
    sets[own] = found[: len(own)]
    return sets, np.isin(sets, found[len(own) :])
