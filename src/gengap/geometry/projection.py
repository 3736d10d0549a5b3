"""A shorter stand-in for each point, under which no distance grows; and whether it pays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from gengap.arrays import Array, squared_norms
from gengap.geometry.screen import Frame, margin, sample_of

LEADING = 160  # principal coordinates kept; with 64 or fewer the bound rules out too little
EXACT_COST = 60  # of one direct difference, in pairs of a matrix product
WORTH_PROBING = 2e10  # multiplications in a plain search
PROBED_QUERIES, PROBED_REFERENCES = 64, 3000


@dataclass(frozen=True)
class Projection:
    """Centred points; or with a `basis`, their leading coordinates and the norm of the remainder."""

    frame: Frame
    basis: Array | None
    dtype: Any

    @property
    def columns(self) -> int:
        return len(self.frame.centre) if self.basis is None else self.basis.shape[1] + 1

    @property
    def margin(self) -> float:
        """The remainder's norm is a square root of a float64 difference, which halves its digits."""
        if self.basis is None:
            return margin(self.columns, self.dtype)
        rounding = margin(len(self.basis), np.float64) * (1 + np.sqrt(self.columns))
        return margin(self.columns, self.dtype) + 8 * float(np.sqrt(rounding))

    def __call__(self, points: Array) -> Array:
        placed = self.frame.place(points)
        if self.basis is None:
            return placed
        leading = placed @ self.basis
        return np.c_[leading, np.sqrt(np.maximum(squared_norms(placed) - squared_norms(leading), 0))]


def _surviving(projection: Projection, queries: Array, references: Array, least: Array) -> float:
    """The share of pairs that the bound cannot rule out."""
    a, b = projection(queries), projection(references)
    lower = (1 - projection.margin) * (squared_norms(a)[:, None] + squared_norms(b)) - 2 * a @ b.T
    return float(np.mean(lower - np.finfo(projection.dtype).smallest_normal <= least[:, None]))


def choose_projection(frame: Frame, queries: Array, references: Array) -> Projection:
    """Pick the fastest projection from a trial on a sample. The choice never changes the result."""
    plain, width = Projection(frame, None, np.float32), queries.shape[1]
    work = len(queries) * len(references) * width
    if work < WORTH_PROBING / 100:
        return Projection(frame, None, np.float64)
    large = work >= WORTH_PROBING and 128 <= width <= 4096 and len(queries) >= width
    some = sample_of(queries, PROBED_QUERIES if large else 8)
    others = sample_of(references, PROBED_REFERENCES if large else 500)
    placed = frame.place(others)
    least = cdist(frame.place(some), placed, "sqeuclidean").min(1)
    if _surviving(plain, some, others, least) * EXACT_COST > 1:  # tight clusters, far apart
        return Projection(frame, None, np.float64)
    if not large:
        return plain
    typical = placed[squared_norms(placed) <= 100 * np.median(squared_norms(placed))]
    basis = np.linalg.eigh(typical.T @ typical)[1][:, ::-1][:, : min(LEADING, width // 3)]
    short = Projection(frame, np.ascontiguousarray(basis), np.float32)
    return (
        short if short.columns / width + EXACT_COST * _surviving(short, some, others, least) < 0.8 else plain
    )
