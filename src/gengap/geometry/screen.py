"""Fast bounds on squared distances, and the exact ones that they are checked against.

|a|² + |b|² − 2a·b is one matrix product, but it cancels, so it may only rule pairs out. With unit
roundoff u and d coordinates, storing a and b costs at most 4u(|a|² + |b|²) of the squared
distance, and summing the d + 1 products in any order at most 2(d + 2)u(|a|² + |b|²) (Higham 2002,
§3.1). `margin` covers both with room to spare. It is a share of each point's own squared norm,
so an outlier widens no band but its own.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gengap.arrays import Array, spans, squared_norms

GATHERED_CELLS = 2**16  # differences held at once: they stay in the cache


def margin(columns: int, dtype: Any) -> float:
    return (columns + 16) * float(np.finfo(dtype).eps)  # eps is 2u


def underflow(columns: int, dtype: Any) -> float:
    """What products too small for the type can lose, for points scaled to coordinates below 1."""
    return 8 * (columns + 16) * float(np.finfo(dtype).smallest_normal)


def sample_of(points: Array, count: int) -> Array:
    return points[np.linspace(0, len(points) - 1, min(count, len(points))).astype(int)]


@dataclass(frozen=True)
class Frame:
    """A centre near most points, and a power of two that brings all coordinates below 1."""

    centre: Array
    scale: float

    @classmethod
    def around(cls, points: Array, largest: float) -> "Frame":
        """`largest` is the range of all coordinates."""
        sample = sample_of(points, 500).astype(np.float64)
        median = np.median(sample, axis=0)
        scale = float(np.ldexp(1.0, -np.clip(np.frexp(largest)[1], -1000, 1000)))
        nearer = np.argsort(squared_norms((sample - median) * scale))[: max(len(sample) * 19 // 20, 1)]
        return cls(median + (sample[nearer] - median).mean(0), scale)

    def place(self, points: Array) -> Array:
        placed = np.subtract(points, self.centre, dtype=np.float64)
        placed *= self.scale
        return placed

    def exact(self, first: Array, rows: Array, second: Array, others: Array) -> Array:
        """Scaled squared distances of pairs, by direct differences of the original values in float64."""
        result = np.empty(len(rows))
        for part in spans(len(rows), GATHERED_CELLS // first.shape[1]):
            difference = first[rows[part]].astype(np.float64, copy=False)
            difference -= second[others[part]]
            difference *= self.scale
            result[part] = squared_norms(difference)
        return result


def as_left(points: Array, dtype: Any) -> Array:
    """Rows (a, 1). Times the rows of `as_right`, they give weight·|b|² − 2a·b."""
    return np.hstack([points, np.ones((len(points), 1))], dtype=dtype)


def as_right(points: Array, weight: float, dtype: Any) -> Array:
    right = np.empty((len(points), points.shape[1] + 1), dtype)
    np.multiply(points, -2, out=right[:, :-1])
    right[:, -1] = weight * squared_norms(points)
    return right
