"""Rows that were made on the line between two others of their class, as SMOTE and ADASYN make them.

A row is between two neighbours if they lie in opposite directions from it. That happens by chance too, on
a grid or in few dimensions. But chance gives more near misses than hits, and spares no class.
"""

from collections.abc import Iterator

import numpy as np

from gengap.arrays import Array, Matrix, spans
from gengap.geometry.nearby import nearby
from gengap.samples import points as geometry

FEWEST_IN_CLASS = 12  # rows, for a class to be searched
PROBES = 400  # over all classes
FEWEST_PROBES = 40  # of a class
MOST_CLASSES = 30  # the largest are probed
NEARER, FARTHER = 16, 96  # one end is sought among so many neighbours, and the other among so many
COORDINATES = 24
# Oversampled tables are often saved with their whole numbers cut back to whole numbers. So columns whose
# last digit is worth at most these shares of their spread are tried, the finest first.
COARSENESS = (1e-3, 0.02, 0.1)
BENDS = (1e-6, 1e-4, 1e-3, 0.01, 0.03, 0.1)  # in radians, that rounding may have put in a line
NEAR_MISS = 3  # times the bend
LEAST_SHARE = 0.15  # of a class
FEWEST_MADE = 8
CONTRAST = 3  # hits and clear misses against near misses; squared, against the hits of a natural class
BY_CHANCE = 0.1  # share of natural rows that may seem to lie on a line
FLAT = 0.01  # a direction with less than this share of the widest one's extent is no dimension
ROUNDS = 3
ROWS_A_LAW = 8  # on each line; and lines for each end, where every row of a curve has its own
TELLING_COLUMNS = 3  # a line that moves in fewer is often a formula, unless there are only two, with no ties
GRID_STEPS = 5  # two ends that are fewer last digits apart have grid points between them


def _steps(values: Array) -> Array:
    """The smallest difference between two values of each column."""
    spacings = np.diff(
        np.sort(values[geometry.spread_rows(len(values), geometry.SURVEYED_ROWS)], axis=0), axis=0
    )
    return np.where(spacings > 0, spacings, np.inf).min(0)


def _bends(points: Array, steps: Array, rows: Array | None = None) -> tuple[Array, Array]:
    """For each row, the least angle by which a path between two neighbours turns at it; and its direction."""
    distances, neighbours = nearby(points, FARTHER, rows)
    rows = np.arange(len(points)) if rows is None else rows
    bends = np.empty(len(rows))
    ways = np.empty((len(rows), points.shape[1]))
    for part in spans(len(rows), 128):
        offsets = points[neighbours[part]] - points[rows[part], None]
        off_grid = (np.abs(offsets) > GRID_STEPS * steps).sum(2) >= min(TELLING_COLUMNS, points.shape[1])
        directions = offsets / np.maximum(distances[part], 1e-300)[..., None]
        opposite = (directions * off_grid[..., None]).transpose(0, 2, 1)
        cosines = (directions[:, :NEARER] @ opposite).min(2)
        bends[part] = np.sqrt(2 * np.maximum(1 + cosines.min(1), 0))
        ways[part] = directions[np.arange(len(cosines)), cosines.argmin(1)]
    return bends, ways


def _column_choices(numbers: Array) -> Iterator[Array]:
    coarseness = _steps(numbers)
    tried = 1 if geometry.continuous_columns(numbers).sum() > 1 else TELLING_COLUMNS - 1
    for most in COARSENESS:
        if (chosen := coarseness <= most).sum() > tried:
            tried = chosen.sum()
            yield chosen


def _widest_bend(points: Array) -> float:
    """In D dimensions, two random directions are opposite within b with a chance of about (b/2)^(D−1)."""
    sample = points[geometry.spread_rows(len(points), PROBES)]
    extents = np.linalg.svd(sample - sample.mean(0), compute_uv=False)
    dimensions = (extents > FLAT * extents[0]).sum()
    return 2 * (BY_CHANCE / (NEARER * FARTHER)) ** (1 / (dimensions - 1)) if dimensions > 1 else 0.0


def _made_share(bends: Array, bend: float) -> float:
    """The share of rows that lie on a line, or 0 if chance can explain them."""
    hits = int((bends <= bend).sum())
    near_misses = (bends <= NEAR_MISS * bend).sum() - hits
    stand_out = CONTRAST * near_misses <= min(hits, len(bends) - hits)
    return hits / len(bends) if stand_out and hits >= max(LEAST_SHARE * len(bends), FEWEST_MADE) else 0


def _telling_bend(classes: list[Array]) -> float | None:
    """The widest bend that parts made rows from the others. The largest class comes first."""
    probes = max(PROBES // len(classes), FEWEST_PROBES)
    bends = [_bends(own, _steps(own), geometry.spread_rows(len(own), probes))[0] for own in classes]
    widest = [_widest_bend(own) for own in classes]
    large = [found for found in bends if 2 * len(found) >= max(map(len, bends))]
    for bend in reversed(BENDS):
        shares = [_made_share(found, bend) for found, most in zip(bends, widest, strict=True) if bend <= most]
        if min(np.mean(found <= bend) for found in large) < max(shares, default=0) / CONTRAST**2:
            return bend
    return None


def _obey_a_law(ways: Array, bend: float, ends: int) -> np.bool_:
    """Whether rows lie on a few full lines, as under fixed tariffs, or on a curve. `ways` are a sample's.

    SMOTE joins each real row to a few neighbours. So it has about as many lines as ends, or a few times more.
    """
    parallel = np.abs(ways @ ways.T) >= np.cos(NEAR_MISS * bend)
    lines = (1 / np.maximum(parallel.sum(1), 1)).sum()
    return (lines < ends and len(ways) > ROWS_A_LAW * lines) or lines > ROWS_A_LAW * ends


def _peeled(points: Array, bend: float) -> Array:
    """Made rows crowd the true ends out of a row's neighbours, so look again without those found."""
    made, steps = np.zeros(len(points), bool), _steps(points)
    sample, ways = _bends(points, steps, geometry.spread_rows(len(points), PROBES))
    if bend > _widest_bend(points) or np.mean(sample <= bend) < LEAST_SHARE / 2:
        return made
    for _ in range(ROUNDS):
        left = np.flatnonzero(~made)
        if len(left) > 2:
            made[left] = _bends(points[left], steps)[0] <= bend
    return made & ~_obey_a_law(ways[sample <= bend], bend, int((~made).sum()))


def _made_rows(points: Array, members: list[Array]) -> Array | None:
    """`members` holds the rows of each class, the largest first."""
    distinct = [(rows, *geometry.distinct_points(points[rows])) for rows in members]
    distinct = [(rows, points[rows[first]], places) for rows, first, places in distinct]
    distinct = [(rows, own, places) for rows, own, places in distinct if len(own) >= FEWEST_IN_CLASS]
    if len(distinct) < 2 or (bend := _telling_bend([own for _, own, _ in distinct[:MOST_CLASSES]])) is None:
        return None
    made = np.zeros(len(points), bool)
    for rows, own, places in distinct:
        made[rows] = _peeled(own, bend)[places]
    return made if made.any() else None


def find_interpolated(inputs: Matrix, categorical: Array | None, classes: Array) -> Array | None:
    """Which rows were made between two others; or None where no class was oversampled in that way."""
    _, codes, sizes = np.unique(classes, return_inverse=True, return_counts=True)
    if (sizes >= FEWEST_IN_CLASS).sum() < 2:
        return None
    members = sorted(np.split(np.argsort(codes.ravel(), kind="stable"), np.cumsum(sizes)[:-1]), key=len)[::-1]
    values, categorical = geometry.as_dense(inputs, categorical)
    numbers = geometry.standardised(values[:, geometry.measured_columns(values, categorical)])
    for chosen in _column_choices(numbers):
        if (made := _made_rows(geometry.folded(numbers[:, chosen], COORDINATES), members)) is not None:
            return made
    return None
