"""Exact nearest neighbours: a matrix product rules pairs out, and direct differences decide."""

import os
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor

import numpy as np
from scipy.spatial import KDTree

from gengap.arrays import Array, spans, squared_norms
from gengap.geometry.projection import Projection, choose_projection
from gengap.geometry.screen import Frame, as_left, as_right, underflow
from gengap.progress import track
from gengap.threads import blas

TREE_COLUMNS = 8  # up to here a k-d tree is faster
BOX_COLUMNS = 12  # leading coordinates by which whole leaves are skipped
LEAF_ROWS, TILE_ROWS, QUERY_ROWS = 512, 1024, 1024
INDEXED_CELLS = 2**26  # references are indexed this many values at a time
PENDING_PAIRS = 2**20


def _leaves(coordinates: Array, rows: Array) -> list[Array]:
    """Partition the rows as a k-d tree does, into leaves of at most `LEAF_ROWS`."""
    if len(rows) <= LEAF_ROWS:
        return [rows]
    values = coordinates[rows]
    order = rows[np.argpartition(values[:, values.var(0).argmax()], len(rows) // 2)]
    return _leaves(coordinates, order[: len(rows) // 2]) + _leaves(coordinates, order[len(rows) // 2 :])


class Index:
    """Some references, as tiles for the product. Under a projection, each tile has a bounding box."""

    def __init__(self, references: Array, rows: Array, projection: Projection, pool: Executor):
        right = np.empty((len(rows), projection.columns + 1), projection.dtype)
        leading = np.empty((len(rows), 0 if projection.basis is None else BOX_COLUMNS))

        def fill(part: slice) -> None:
            points = projection(references[rows[part]])
            right[part] = as_right(points, 1 - projection.margin, projection.dtype)
            leading[part] = points[:, : leading.shape[1]]

        list(pool.map(fill, spans(len(rows), 2**18 // references.shape[1])))
        tiles = _leaves(leading, np.arange(len(rows))) if leading.size else spans(len(rows), TILE_ROWS)
        self.rows, self.tiles = [rows[tile] for tile in tiles], [right[tile] for tile in tiles]
        reach = 1e-9 * np.sqrt(np.abs(right[:, -1:]))  # far above the float64 error of the coordinates
        self.low = np.array([(leading[tile] - reach[tile]).min(0) for tile in tiles])
        self.high = np.array([(leading[tile] + reach[tile]).max(0) for tile in tiles])
        self.middle = np.array([leading[tile].mean(0) for tile in tiles])

    def box_distances(self, points: Array) -> Array:
        """Squared distances (tiles, points) to the boxes."""
        total = np.zeros((len(self.tiles), len(points)))
        for low, high, values in zip(self.low.T, self.high.T, points.T, strict=False):
            total += (values - np.clip(values, low[:, None], high[:, None])) ** 2
        return total


class Search:
    """The best reference found so far for each query. Threads work on different queries."""

    def __init__(self, queries: Array, references: Array, projection: Projection):
        self.queries, self.references, self.projection = queries, references, projection
        self.least, self.best = np.full(len(queries), np.inf), np.zeros(len(queries), np.int64)

    def _decide(self, rows: Array, others: Array) -> None:
        """Measure these pairs exactly, and keep the nearest. A tie goes to the first reference."""
        exact = self.projection.frame.exact(self.queries, rows, self.references, others)
        order = np.lexsort((others, exact, rows))
        first = order[np.diff(rows[order], prepend=-1) > 0]
        rows, others, exact = rows[first], others[first], exact[first]
        better = (exact < self.least[rows]) | ((exact == self.least[rows]) & (others < self.best[rows]))
        self.least[rows[better]], self.best[rows[better]] = exact[better], others[better]

    def scan(self, index: Index, rows: Array) -> None:
        projection = self.projection
        points = projection(self.queries[rows])
        left, boxes = as_left(points, projection.dtype), index.box_distances(points)
        own = (1 - projection.margin) * squared_norms(points)
        own -= underflow(projection.columns, projection.dtype)
        pending: list[tuple[Array, Array, Array]] = []

        def flush() -> None:
            if pending:
                pairs, others, lower = map(np.concatenate, zip(*pending, strict=True))
                alive = lower <= self.least[pairs]
                self._decide(pairs[alive], others[alive])
                pending.clear()

        for tile in np.argsort(boxes.mean(1), kind="stable"):
            active = np.flatnonzero(boxes[tile] * (1 - 1e-6) <= self.least[rows] + 1e-12 * np.abs(own))
            scores = (left if len(active) == len(left) else left[active]) @ index.tiles[tile].T
            closest = scores.argmin(1)
            hits = np.flatnonzero(
                scores[np.arange(len(active)), closest] + own[active] <= self.least[rows[active]]
            )
            if not len(hits):
                continue
            # The likeliest candidate tightens the limit now. The others wait: most fall to a later one.
            active, closest, scores = active[hits], closest[hits], scores[hits]
            self._decide(rows[active], index.rows[tile][closest])
            scores[np.arange(len(hits)), closest] = np.inf
            limit = np.nextafter((self.least[rows[active]] - own[active]).astype(scores.dtype), np.inf)
            hit, place = np.divmod(np.flatnonzero(scores <= limit[:, None]), scores.shape[1])
            pending.append(
                (rows[active[hit]], index.rows[tile][place], scores[hit, place] + own[active[hit]])
            )
            if sum(len(part[0]) for part in pending) > PENDING_PAIRS:
                flush()
        flush()

    def blocks(self, index: Index, workers: int) -> list[Array]:
        """Split the queries into blocks. Under a projection, nearby queries share a block."""
        count, width = self.queries.shape
        order = np.arange(count)
        if (basis := self.projection.basis) is not None:
            parts = spans(count, QUERY_ROWS)
            leading = np.vstack(
                [self.projection.frame.place(self.queries[p]) @ basis[:, :BOX_COLUMNS] for p in parts]
            )
            order = np.argsort(KDTree(index.middle).query(leading)[1], kind="stable")
        size = min(QUERY_ROWS, max(2**22 // width, 8))
        return [
            block for block in np.array_split(order, workers * -(-count // (size * workers))) if len(block)
        ]


def distinct_rows(points: Array) -> Array:
    """The first of each set of equal rows, so that copies need not all be measured. A few may stay."""
    weights = np.random.default_rng(0).random(points.shape[1]) / points.shape[1]
    keys = np.concatenate([points[part] @ weights for part in spans(len(points), 2**18 // points.shape[1])])
    order = np.argsort(keys, kind="stable")
    suspects, kept = np.flatnonzero(np.diff(keys[order]) == 0), np.ones(len(points), bool)
    for part in spans(len(suspects), 2**18 // points.shape[1]):
        earlier, later = order[suspects[part]], order[suspects[part] + 1]
        kept[later] = (points[earlier] != points[later]).any(1)
    return np.flatnonzero(kept)


def _run(pool: Executor, scan: Callable[[Index, Array], None], index: Index, blocks: list[Array]) -> None:
    for _ in track(pool.map(scan, [index] * len(blocks), blocks), "Finding neighbours", len(blocks)):
        pass


def find_nearest(queries: Array, references: Array, extent: float) -> tuple[Array, Array]:
    """Distance to, and index of, each query's nearest reference. `extent` spans all coordinates."""
    frame, rows = Frame.around(references, extent), distinct_rows(references)
    workers = max((library.num_threads for library in blas().lib_controllers), default=os.cpu_count() or 1)
    if queries.shape[1] <= TREE_COLUMNS:
        tree = KDTree(references[rows].astype(np.float64) * frame.scale)
        distances, found = tree.query(queries.astype(np.float64) * frame.scale, workers=workers)
        return distances / frame.scale, rows[found]
    projection = choose_projection(frame, queries, references)
    search = Search(queries, references, projection)
    cells = INDEXED_CELLS * 4 // np.dtype(projection.dtype).itemsize
    with blas().limit(limits=1), ThreadPoolExecutor(workers) as pool:
        for part in spans(len(rows), min(cells // (projection.columns + 1), 2**20)):
            index = Index(references, rows[part], projection, pool)
            _run(pool, search.scan, index, search.blocks(index, workers))
    return np.sqrt(search.least) / frame.scale, search.best
