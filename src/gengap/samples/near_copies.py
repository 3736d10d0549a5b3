"""Rows that are one sample several times over, but for noise or rounding.

Three things tell them from natural neighbours. They are close. They stand apart, in that the next row is
many times as far, more often than independent draws would. And they differ a little in most measurements,
where natural neighbours are equal in most and differ in one or two.
"""

import numpy as np
from scipy import sparse, special
from scipy.sparse.csgraph import connected_components

from gengap.arrays import Array, Matrix
from gengap.geometry.nearby import nearby
from gengap.samples import points as geometry

FEWEST_ROWS = 30
PROBES = (250, 600)  # at least and at most
PROBED_PAIRS = 5e7
NEIGHBOURS = 64  # a larger set of alike rows is a kind of row, not one sample
COORDINATES = 128
JUMPS = (1.6, 2.5, 4, 10, 30)  # how many times farther the first stranger is than the last copy
# Copies lie within this share of the distance between two random rows, times the root of the number of
# measurements: the more of those there are, the less can closeness in all of them be chance.
CLOSENESS, LOOSEST = 0.07, 0.5
LEAST_SHARE = 0.05  # of rows with a copy; fewer move no score by much
FEWEST_SETS = 8
CHANCE = 1e-4
ROWS_BETWEEN = 0.03  # share of all rows
LARGEST_SET = 0.1  # share of the rows; a larger one is a chain of natural neighbours
SETS_A_CLASS = 3  # with fewer, the sets are the classes themselves


def _other_values(values: Array, first: Array, second: Array) -> Array:
    """Whether two rows hold, in some column, values that others share and that many rows lie between.

    A column with a long tail makes such rows look close. Noise would have given values never seen before.
    """
    found = np.zeros(len(first), bool)
    for column, *pair in zip(np.sort(values, axis=0).T, first.T, second.T, strict=True):
        ends = np.sort(pair, axis=0)
        below, up_to = np.searchsorted(column, ends), np.searchsorted(column, ends, "right")
        found |= (up_to - below > 1).all(0) & (below[1] - up_to[0] > ROWS_BETWEEN * len(column))
    return found


def _differ_like_copies(values: Array, rows: Array, others: Array) -> Array:
    """`values` are the measured columns of the distinct rows."""
    first, second = values[rows], values[others]
    sample = values[geometry.spread_rows(len(values), geometry.SURVEYED_ROWS)]
    differs = np.abs(first - second) > 0
    usual = np.sort(np.nan_to_num(sample), axis=0)[len(sample) // 2]
    telling = differs | (np.abs(first - usual) > 0)  # two blank pixels say nothing
    in_most = differs.sum(1) > telling.sum(1) / 2
    if values.shape[1] < geometry.ALIKE_COLUMNS:
        in_most &= ~_other_values(values, first, second)
    continuous = geometry.continuous_columns(sample)
    in_continuous = differs[:, continuous].all(1) & (continuous.sum() > 1)
    rounded = _is_rounding(first, second) | _is_rounding(second, first)
    return in_most | in_continuous | (rounded | ~differs).all(1)


def _is_rounding(short: Array, long: Array) -> Array:
    """Whether each short value is the long one in single precision, or to two decimals or more."""
    with np.errstate(all="ignore"):
        decimals = np.floor(-np.log10(2 * np.abs(short - long)))
        units = short * 10**decimals
        return (np.abs(short - long) <= 1e-6 * np.abs(long)) | (
            (decimals >= 2) & (np.abs(units - np.round(units)) < 1e-6)
        )


def _widest_jumps(distances: Array, reach: float) -> tuple[Array, Array]:
    """For each row, the largest ratio of one neighbour's distance to the last one's, and that one's rank."""
    inner = np.maximum(distances[:, :-1], 1e-3 * reach)  # a rounded copy must not hide a noisy one
    ratios = np.where(distances[:, :-1] <= reach, distances[:, 1:] / inner, 0)
    return ratios.max(1), ratios.argmax(1)


def _chance_of_jump(distances: Array, jump: float, measurements: int) -> float:
    """Among independent rows in D dimensions, the step after the jth neighbour exceeds r with chance r^(−jD).

    D is read from the farther neighbours and halved, since data is often flatter at close range.
    """
    growth = np.log(distances[:, -1] / distances[:, distances.shape[1] // 2 - 1])
    dimensions = np.minimum(np.log(2) / np.maximum(growth, 1e-9), measurements)
    powers = np.maximum(dimensions / 2, 1)[:, None] * np.arange(1, distances.shape[1])
    return float(np.mean(1 - np.prod(1 - float(jump) ** -powers, axis=1)))


def _telling_jump(distances: Array, jumps: Array, measurements: int) -> float | None:
    """The smallest jump that far more rows have than chance gives."""
    for jump in JUMPS:
        found = int((jumps >= jump).sum())
        expected = min(2 * _chance_of_jump(distances, jump, measurements), 1)
        pairs = found // 2  # the two rows of a pair are one piece of evidence
        enough = found >= (LEAST_SHARE + expected) * len(jumps) and pairs >= FEWEST_SETS
        if enough and special.bdtrc(pairs - 1, len(jumps) // 2, expected) < CHANCE:
            return jump
    return None


def _connected(neighbours: Array, linked: Array) -> Array:
    rows = np.nonzero(linked)[0]
    links = sparse.coo_array((np.ones(len(rows)), (rows, neighbours[linked])), shape=(len(linked),) * 2)
    return connected_components(links, directed=False)[1]


def _sets(points: Array, count: int, reach: float, jump: float, radius: float) -> Array:
    """Join the rows before each jump, and also all within the copies' `radius`, unless that makes chains."""
    distances, neighbours = nearby(points, count)
    jumps, ranks = _widest_jumps(distances, min(reach, 2 * radius))
    apart = (jumps >= jump)[:, None] & (np.arange(distances.shape[1]) <= ranks[:, None])
    for within in (1.25 * radius, radius / 2, 0):
        sets = _connected(neighbours, apart | (distances <= within))
        if np.bincount(sets).max() <= max(LARGEST_SET * len(sets), NEIGHBOURS):
            break
    return sets


def _are_the_classes(sets: Array, classes: Array) -> bool:
    codes = np.unique(classes, return_inverse=True)[1].ravel()
    sets_of_class = np.bincount(np.unique(np.c_[codes, sets], axis=0)[:, 0])
    return bool(np.median(sets_of_class[codes]) < SETS_A_CLASS)


def find_near_copies(inputs: Matrix, categorical: Array | None, classes: Array | None = None) -> Array | None:
    """A number for each row, which its near-copies share; or None where the rows are separate samples."""
    if inputs.shape[0] < FEWEST_ROWS:
        return None
    values, categorical = geometry.as_dense(inputs, categorical)
    measured = geometry.measured_columns(values, categorical)
    if not measured.any():
        return None
    points = geometry.folded(geometry.as_points(values, categorical), COORDINATES)
    distinct, places = geometry.distinct_points(points)
    if len(distinct) < FEWEST_ROWS:
        return None
    points, values = points[distinct], values[np.ix_(distinct, measured)]

    probes = geometry.spread_rows(len(points), int(np.clip(PROBED_PAIRS / len(points), *PROBES)))
    strangers = np.random.default_rng(0).integers(len(points), size=len(probes))
    usual = np.median(np.linalg.norm(points[probes] - points[strangers], axis=1))
    reach = usual * min(CLOSENESS * np.sqrt(measured.sum()), LOOSEST)
    distances, neighbours = nearby(points, min(NEIGHBOURS, len(points) // 4), probes)
    jumps, ranks = _widest_jumps(distances, reach)
    last = np.arange(len(probes)), ranks
    jumps[~_differ_like_copies(values, probes, neighbours[last])] = 0
    jump = _telling_jump(distances, jumps, int(measured.sum()))
    if jump is None:
        return None

    copied = jumps >= jump
    radius = np.quantile(distances[last][copied], 0.9)
    sets = _sets(points, min(2 * ranks[copied].max() + 4, NEIGHBOURS), reach, jump, radius)
    if (np.bincount(sets) > 1).sum() < FEWEST_SETS:
        return None
    return None if classes is not None and _are_the_classes(sets[places], classes) else sets[places]
