"""Rows that are one sample several times over, but for noise, rounding or a light edit.

A copy lies many times nearer to its original than to the rows beyond. Splits, causes and certificates all
ask here whether more rows do than chance gives. Images and texts are compared by their fingerprints.

Between two sets, the first set's own rows show what chance gives. Within one set it is taken from theory, so
two more things must tell copies from natural neighbours: they are close, and they differ a little in most
measurements, where natural neighbours are equal in most and differ in one or two.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from gengap.arrays import Array, Matrix, spans
from gengap.geometry.nearby import nearby
from gengap.metrics.intervals import effective_count
from gengap.metrics.paired import FALSE_ALARMS, NATURAL_SHARE, is_clear
from gengap.rows.base import ArrayRows, Rows
from gengap.samples import points as geometry
from gengap.samples.samples import Samples
from gengap.seeds import generator

FEWEST_TO_SEARCH = 30  # rows; fewer do not show how far apart rows usually lie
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
HELD_CELLS = 2e7  # rows are sampled, or their coordinates folded, to stay within these
FEWEST_COORDINATES = 8
SURROUNDING = 5  # the distance to this neighbour measures how crowded a row's place is
NEARNESS = (1e-6, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5)  # shares of that distance, within which a copy may lie
EDITED_NEARNESS = (*NEARNESS, 0.65, 0.8)  # an edit moves a fingerprint more than noise moves a row
SHARED_PROBES = 500  # at least
ROUNDING = 0.02  # of the distance within which only one known row in twenty has another
TINY = 1e-8  # in standard deviations; rows that are this close are equal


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
    if inputs.shape[0] < FEWEST_TO_SEARCH:
        return None
    values, categorical = geometry.as_dense(inputs, categorical)
    measured = geometry.measured_columns(values, categorical)
    if not measured.any():
        return None
    points = geometry.folded(geometry.as_points(values, categorical), COORDINATES)
    distinct, places = geometry.distinct_points(points)
    if len(distinct) < FEWEST_TO_SEARCH:
        return None
    points, values = points[distinct], values[np.ix_(distinct, measured)]

    probes = geometry.spread_rows(len(points), int(np.clip(PROBED_PAIRS / len(points), *PROBES)))
    strangers = generator().integers(len(points), size=len(probes))
    usual = np.median(np.linalg.norm(points[probes] - points[strangers], axis=1))
    reach = usual * min(CLOSENESS * np.sqrt(measured.sum()), LOOSEST)
    distances, neighbours = nearby(points, min(NEIGHBOURS, len(points) // 4), probes)
    jumps, ranks = _widest_jumps(distances, reach)
    if (jumps >= JUMPS[0]).mean() < LEAST_SHARE:
        return None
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


def compared_numbers(samples: Samples) -> tuple[Rows, Array | None]:
    """The numbers by which rows are compared, and which columns are categories.

    They are never a model's features where there is a choice, since those may tell the rows that it knows.
    """
    if samples.media is not None:
        return ArrayRows(samples.media.fingerprints()), None
    if samples.raw is not None and samples.raw.is_numeric:
        return samples.raw, None
    return samples.inputs, samples.categorical


def near_copy_sets(samples: Samples) -> Array | None:
    """`find_near_copies` for samples of any kind. Of very many rows, a sample is searched."""
    return _sets_among(samples, *compared_numbers(samples))


def _sets_among(samples: Samples, numbers: Rows, categorical: Array | None) -> Array | None:
    if not numbers.is_numeric:
        return None
    rows = geometry.spread_rows(len(numbers), int(np.clip(HELD_CELLS / numbers.width, 100, 50_000)))
    targets = samples.targets
    classes = targets.values[rows] if targets.classes and len(targets.values) else None
    found = find_near_copies(numbers.operand(rows), categorical, classes)
    if found is None:
        return None
    sets = found.max() + 1 + np.arange(len(numbers))
    sets[rows] = found
    return sets


@dataclass(frozen=True)
class Shared:
    """New rows that are copies of known ones."""

    new: Array  # whether each new row is one
    nearest: Array  # for each of those, the known row that it copies
    own: Array  # whether each known row is as near to another, by nature
    clear: bool  # false if they are only a few, which equal known rows but for rounding


def _points(sets: list[Rows], categorical: Array | None, in_one_unit: bool) -> Array:
    """The rows of all the sets, a batch at a time, in the standard deviations of the first."""
    is_sparse = any(rows.is_sparse for rows in sets)

    def dense(rows: Rows, index: Array | slice) -> Array:
        values = rows.operand(index)
        return geometry.as_dense(sparse.csr_array(values) if is_sparse else values, None)[0]

    sample = dense(
        sets[0], geometry.spread_rows(len(sets[0]), min(geometry.SURVEYED_ROWS, sets[0].batch_rows))
    )
    is_category = np.zeros(sample.shape[1], bool) if is_sparse or categorical is None else categorical
    origin = np.nan_to_num(np.fmin.reduce(sample))
    spreads = np.ones(sample.shape[1]) if in_one_unit else geometry.centred(sample)[1]
    if len(spreads) >= geometry.ALIKE_COLUMNS:
        spreads = np.maximum(spreads, np.quantile(spreads, 0.75))
    spreads = np.where(spreads > 0, spreads, 1)
    width = int(np.clip(HELD_CELLS / sum(map(len, sets)), FEWEST_COORDINATES, COORDINATES))
    waves = generator().uniform(1, 1000, FEWEST_COORDINATES // 2)  # which put any two categories well apart
    parts = []
    for rows in sets:
        for part in spans(len(rows), rows.operand_rows):
            values = dense(rows, part)
            numbers = np.nan_to_num(((values - origin) / spreads)[:, ~is_category], nan=-1).clip(-1e6, 1e6)
            codes = np.cos((np.nan_to_num(values[:, is_category, None], nan=-2) + 3) * waves)
            parts.append(geometry.folded(np.hstack([numbers, codes.reshape(len(values), -1) / 2]), width))
    return np.concatenate(parts)


def _nearness(distances: Array, usual: float) -> Array:
    """A row that is farther from all others than the `usual` surroundings is a copy of none."""
    return np.where(distances[:, 0] <= usual + TINY, distances[:, 0] / (distances[:, -1] + TINY), 1)


def _telling_nearness(new: Array, own: Array, own_count: float, limits: tuple[float, ...]) -> float | None:
    """The limit under which the new rows most exceed the known rows at the same places.

    One known row may stand for many new ones, so `own` is worth only `own_count` independent rows.
    """
    excesses = {}
    for most in limits:
        share, natural = float(np.mean(new <= most)), float(np.mean(own <= most))
        error = np.sqrt(share * (1 - share) / len(new) + natural * (1 - natural) / own_count)
        is_significant = is_clear(share - natural, error, 1, round(FALSE_ALARMS / CHANCE))
        if is_significant and natural <= NATURAL_SHARE * share:
            excesses[most] = share - 2 * natural
    return max(excesses, key=excesses.__getitem__, default=None)


def _rounded(points: Array, known: int, apart: Array) -> tuple[Array, Array]:
    """Which new points equal a known one but for rounding, and that one. `apart` is between known ones."""
    reach = ROUNDING * np.quantile(apart, 0.05)
    few = geometry.folded(points, FEWEST_COORDINATES)
    if reach < TINY:  # equal rows are then nothing special
        return np.zeros(len(points) - known, bool), np.zeros(len(points) - known, int)
    nearest = KDTree(few[:known]).query(few[known:], distance_upper_bound=2 * reach)[1].clip(max=known - 1)
    distances = np.linalg.norm(points[known:] - points[nearest], axis=1)
    return (distances < reach) & ((distances > TINY) | (apart.min() > TINY)), nearest


def find_shared(known: Samples, new: Samples) -> Shared | None:
    """The new rows that are copies or near-copies of known rows, if there are any."""
    (first, categorical), (second, _) = compared_numbers(known), compared_numbers(new)
    if not (first.is_numeric and second.is_numeric and first.width == second.width):
        return None
    rows = np.arange(len(known))
    for sets in known.copies, _sets_among(known, first, categorical):  # one row stands for each set
        rows = rows if sets is None else np.sort(rows[np.unique(sets[rows], return_index=True)[1]])
    count = len(rows)
    if count <= 2 * SURROUNDING:
        return None
    points = _points([first.select(rows), second], categorical, known.media is not None)

    probes = count + geometry.spread_rows(len(new), max(int(PROBED_PAIRS / count), SHARED_PROBES))
    distances, neighbours = nearby(points, SURROUNDING, probes, count)
    own_distances = nearby(points, SURROUNDING, neighbours[:, -1], count)[0]
    usual = float(np.median(own_distances[:, -1]))
    limits = NEARNESS if known.media is None else EDITED_NEARNESS
    own_count = effective_count(np.bincount(neighbours[:, -1]))
    most = _telling_nearness(_nearness(distances, usual), _nearness(own_distances, usual), own_count, limits)
    own = np.zeros(len(known), bool)
    if most is None:
        marked, nearest = _rounded(points, count, own_distances[:, 0])
        return Shared(marked, rows[nearest], own, clear=False) if marked.any() else None
    distances, neighbours = nearby(points, SURROUNDING, known=count)
    marked = _nearness(distances, usual) <= most
    own[rows] = marked[:count]
    return Shared(marked[count:], rows[neighbours[count:, 0]], own, clear=True)
