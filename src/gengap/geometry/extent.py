"""The exact diameter of a set of points."""

import numpy as np

from gengap.arrays import Array, spans, squared_norms
from gengap.geometry.neighbours import distinct_rows
from gengap.geometry.screen import Frame, as_left, as_right, margin, underflow
from gengap.progress import track


def find_diameter(points: Array, extent: float) -> float:
    """Search pairs by falling norm, and stop when the sum of two norms cannot beat the longest found."""
    frame, rows, width = Frame.around(points, extent), distinct_rows(points), points.shape[1]
    tiles = spans(len(rows), int(np.clip(2**22 // width, 8, 1024)))
    norms = np.concatenate([squared_norms(frame.place(points[rows[tile]])) for tile in tiles])
    order = np.argsort(-norms)
    rows, radii, weight = rows[order], np.sqrt(norms[order]) * (1 + 1e-9), 1 + margin(width, np.float32)
    own, longest = weight * norms[order] + underflow(width, np.float32), 0.0
    for number, tile in enumerate(track(tiles, "Finding the diameter")):
        if (2 * radii[tile.start]) ** 2 <= longest:
            break
        left = as_left(frame.place(points[rows[tile]]), np.float32)
        for other in tiles[number:]:
            active = np.count_nonzero((radii[tile] + radii[other.start]) ** 2 > longest)
            if not active:
                break
            scores = left[:active] @ as_right(frame.place(points[rows[other]]), weight, np.float32).T
            farthest, mine = scores.argmax(1), own[tile][:active]
            hits = np.flatnonzero(scores[np.arange(active), farthest] + mine > longest)
            squares = frame.exact(points, rows[tile][hits], points, rows[other][farthest[hits]])
            longest = squares.max(initial=longest)
            hit, place = np.nonzero(scores[hits] + mine[hits, None] > longest)
            squares = frame.exact(points, rows[tile][hits[hit]], points, rows[other][place])
            longest = squares.max(initial=longest)
    return float(np.sqrt(longest) / frame.scale)
