"""For each test row, the training row that gives the least pointwise bound."""

import numpy as np

from gengap.arrays import Array, spans, squared_norms
from gengap.progress import track

TILE_ROWS = 2048


def pair_distances(first: Array, second: Array, chosen: Array) -> Array:
    """Exact distances from each row of `first` to its chosen row of `second`."""
    parts = spans(len(first), 2**18 // first.shape[1])
    return np.sqrt(np.concatenate([squared_norms(first[part] - second[chosen[part]]) for part in parts]))


def _rough_distances(first: Array, second: Array, centre: Array, weight: float) -> Array:
    a, b = (((points - centre) * weight).astype(np.float32) for points in (first, second))
    squares = a @ (-2 * b).T
    squares += squared_norms(a)[:, None]
    squares += squared_norms(b)
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)


def cheapest(terms: list[tuple[float, Array, Array]], costs: Array, fallback: Array) -> tuple[Array, Array]:
    """Minimise Σ weight·|test − train[i]| + costs[i] over i, for terms (weight, test, train).

    Every i gives a valid bound, so float32 may choose it. The value is then computed exactly, and
    is never above that of the `fallback` choice.
    """
    count, centres = len(fallback), [train.mean(0) for _, _, train in terms]
    unit = max(costs.max(), *(w * max(np.ptp(test), np.ptp(train)) for w, test, train in terms)) or 1.0
    least, chosen = np.full(count, np.inf), fallback.copy()
    for part in track(spans(count, TILE_ROWS), "Pairing rows"):
        for tile in spans(len(costs), TILE_ROWS):
            total = (costs[tile] / unit).astype(np.float32)
            for (weight, test, train), centre in zip(terms, centres, strict=True):
                total = total + _rough_distances(test[part], train[tile], centre, weight / unit)
            best, values = total.argmin(1), total.min(1)
            chosen[part] = np.where(values < least[part], best + tile.start, chosen[part])
            least[part] = np.fmin(least[part], values)
    found, other = (
        costs[rows] + sum(w * pair_distances(test, train, rows) for w, test, train in terms)
        for rows in (chosen, fallback)
    )
    return np.minimum(found, other), np.where(found <= other, chosen, fallback)
