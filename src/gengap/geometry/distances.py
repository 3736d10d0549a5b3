"""The public distances, and the checks of their arguments."""

from typing import Any

import numpy as np

from gengap.arrays import Array, as_finite, as_numbers
from gengap.errors import InputError
from gengap.geometry.extent import find_diameter
from gengap.geometry.neighbours import find_nearest


def _points(value: Any, name: str) -> tuple[Array, float, float]:
    """A matrix in its own type, so that nothing large is copied, with its least and greatest value."""
    points = as_numbers(value, name)
    if not points.ndim or not points.size:
        raise InputError(f"{name} has shape {points.shape}, but needs at least one point.")
    points = points if points.dtype.kind in "biuf" else points.astype(np.float32)
    low, high = float(points.min()), float(points.max())
    if not max(-low, high) < 1e300:
        as_finite(points, name)
        raise InputError(f"{name} has values beyond ±1e300, whose distances overflow.")
    return points.reshape(len(points), -1), low, high


def _extent(low: float, high: float) -> float:
    return max(high - low, 1e-200 * max(-low, high))  # the floor keeps scaled coordinates finite


def nearest(queries: Any, references: Any) -> tuple[Array, Array]:
    """Find the nearest reference to each query, exactly.

    Args:
        queries, references: points, one a row.

    Returns:
        Each query's Euclidean distance to its nearest reference, and that reference's index. Distances are
        exact to float64 rounding, and 0 for equal rows.

    Example:
        >>> distances, indices = nearest([[0, 0], [5, 5]], [[5, 5], [3, 4]])
        >>> distances.tolist(), indices.tolist()
        ([5.0, 0.0], [1, 0])
    """
    (first, *ends), (second, *more) = _points(queries, "queries"), _points(references, "references")
    if first.shape[1] != second.shape[1]:
        raise InputError(
            f"queries have {first.shape[1]:,} coordinates, but references have {second.shape[1]:,}."
        )
    return find_nearest(first, second, _extent(min(*ends, *more), max(*ends, *more)))


def chamfer(queries: Any, references: Any) -> float:
    """Measure how far queries lie from references (Chen et al., Eq. 1.20). It is not symmetric.

    Args:
        queries, references: points, one a row. The bound on the test error takes the test rows as queries.

    Returns:
        The mean distance from a query to its nearest reference.

    Example:
        >>> chamfer([[0, 0], [5, 5]], [[5, 5], [3, 4]])
        2.5
    """
    return float(nearest(queries, references)[0].mean())


def diameter(points: Any) -> float:
    """Measure the extent of a set of points, exactly.

    Args:
        points: one a row.

    Returns:
        The largest Euclidean distance between two of them.

    Example:
        >>> diameter([[0, 0], [1, 1], [3, 4]])
        5.0
    """
    matrix, low, high = _points(points, "points")
    return find_diameter(matrix, _extent(low, high))
