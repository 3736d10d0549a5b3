"""Several near neighbours of each point, for a bounded amount of work."""

import numpy as np

from gengap.arrays import Array, spans, squared_norms

EXACT_PAIRS = 1e8  # about a second's work; beyond it, neighbours are sought within random cells
CELL_ROWS = 2048
PARTITIONS = 4  # two close points are seldom parted in all of them
HELD_CELLS = 2**21
FEWEST_QUERIES = 8  # in one product
BUCKET_COLUMNS = 32  # the minimum of so many columns is far quicker to find than a partition


def _smallest(scores: Array, count: int) -> Array:
    """Column indices of the `count` smallest scores in each row, in no order.

    The columns are dealt into buckets. Only the `count` buckets with the smallest minima need a search.
    """
    buckets = scores.shape[1] // BUCKET_COLUMNS
    if count == 1:
        return scores.argmin(1)[:, None]
    if buckets < 4 * count:
        return np.argpartition(scores, count - 1)[:, :count]
    minima = scores[:, : BUCKET_COLUMNS * buckets].reshape(len(scores), BUCKET_COLUMNS, buckets).min(1)
    best = np.argpartition(minima, count - 1)[:, :count]
    places = (best[:, :, None] + buckets * np.arange(BUCKET_COLUMNS)).reshape(len(scores), -1)
    rest = np.arange(BUCKET_COLUMNS * buckets, scores.shape[1])
    places = np.hstack([places, np.broadcast_to(rest, (len(scores), len(rest)))])
    chosen = np.argpartition(np.take_along_axis(scores, places, 1), count - 1)[:, :count]
    return np.take_along_axis(places, chosen, 1)


def _candidates(points: Array, rows: Array, others: Array, count: int) -> Array:
    """For each of `rows`, the `count` nearest of `others` by a matrix product, not counting itself."""
    references = np.empty((len(others), points.shape[1] + 1))
    known = points if len(others) == len(points) else points[others]
    centre = known.mean(0)
    np.subtract(known, centre, out=references[:, :-1])
    references[:, -1] = squared_norms(references[:, :-1]) / 2
    queries = np.c_[centre - points[rows], np.ones(len(rows))]
    places = np.searchsorted(others, rows).clip(max=len(others) - 1)
    is_among = others[places] == rows
    found = np.empty((len(rows), count), np.int64)
    for part in spans(len(rows), max(HELD_CELLS // len(others), FEWEST_QUERIES)):
        scores = queries[part] @ references.T
        scores[np.flatnonzero(is_among[part]), places[part][is_among[part]]] = np.inf
        found[part] = others[_smallest(scores, count)]
    return found


def _cells(points: Array, rows: Array, rng: np.random.Generator) -> list[Array]:
    """Partition the rows by a random projection tree, into cells of at most `CELL_ROWS`."""
    if len(rows) <= CELL_ROWS:
        return [np.sort(rows)]
    first, second = points[rng.choice(rows, 2, replace=False)]
    order = rows[np.argsort(points[rows] @ (first - second), kind="stable")]
    return [cell for half in np.array_split(order, 2) for cell in _cells(points, half, rng)]


def _candidates_in_cells(points: Array, count: int, known: int, seed: int) -> Array:
    found = np.empty((len(points), count), np.int64)
    for cell in _cells(points, np.arange(len(points)), np.random.default_rng(seed)):
        others = cell[cell < known]
        others = others if len(others) > count else np.union1d(others, np.arange(count + 1))
        found[cell] = _candidates(points, cell, others, count)
    return found


def _nearest_of(points: Array, rows: Array, candidates: Array, count: int) -> tuple[Array, Array]:
    """Rank the candidates by exact distances, since the matrix product loses digits for close points."""
    candidates = np.sort(candidates)
    squares = np.empty(candidates.shape)
    for part in spans(len(rows), HELD_CELLS // 8 // (candidates.shape[1] * points.shape[1])):
        squares[part] = squared_norms(points[candidates[part]] - points[rows[part], None])
    squares[:, 1:][np.diff(candidates) == 0] = np.inf
    order = np.argsort(squares, kind="stable")[:, :count]
    return np.sqrt(np.take_along_axis(squares, order, 1)), np.take_along_axis(candidates, order, 1)


def nearby(
    points: Array, count: int, rows: Array | None = None, known: int | None = None
) -> tuple[Array, Array]:
    """Distances to, and indices of, the `count` nearest other points, nearest first.

    They are exact for the given `rows`, and for all rows of a set of moderate size. In a large set the
    closest neighbours are nearly always found, and farther ones may give way to others. With `known`, only
    so many first points can be neighbours.
    """
    every = np.arange(len(points))
    known = known or len(points)
    count = min(count, known - 1, CELL_ROWS // 2 - 1)
    if rows is not None or len(points) * known <= EXACT_PAIRS:
        rows = every if rows is None else rows
        return _nearest_of(points, rows, _candidates(points, rows, every[:known], count), count)
    found = np.empty((len(points), 0), np.int64)
    for seed in range(PARTITIONS):
        candidates = np.hstack([found, _candidates_in_cells(points, count, known, seed)])
        distances, found = _nearest_of(points, every, candidates, count)
    return distances, found
