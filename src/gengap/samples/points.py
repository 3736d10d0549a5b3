"""Rows of numbers, category codes and missing values as points, between which distances mean something."""

import numpy as np
from scipy import sparse

from gengap.arrays import Array, Matrix
from gengap.seeds import generator

DENSE_COLUMNS = 256  # a sparse matrix that is wider is folded into this many
CATEGORY_COORDINATES = 16
FEW_VALUES = 10  # a column of numbers with no more than these is a scale of grades, not a measurement
ALIKE_COLUMNS = 50  # so many measurements are pixels or an embedding, and share their units
CONTINUOUS_SHARE = 0.95  # of a column's values that are distinct
SURVEYED_ROWS = 2000


def spread_rows(count: int, most: int) -> Array:
    """Up to `most` of `count` rows, in order. They are drawn, since even steps could match a period."""
    if count <= most:
        return np.arange(count)
    return np.sort(generator().choice(count, most, replace=False))


def folded(values: Matrix, width: int) -> Array:
    """Add the columns, with random signs, into `width` of them. Lines stay lines, and distances similar."""
    columns = values.shape[1]
    if columns <= width:
        return values.toarray() if sparse.issparse(values) else values
    rng = generator()
    places = np.arange(columns), rng.permutation(columns) % width
    fold = sparse.csr_array((rng.choice([-1.0, 1.0], columns), places), shape=(columns, width))
    return folded(values @ (fold if sparse.issparse(values) else fold.toarray()), width)


def as_dense(inputs: Matrix, categorical: Array | None) -> tuple[Array, Array]:
    """The inputs in float64 with every gap as NaN, and which of those columns are categories."""
    if sparse.issparse(inputs):
        inputs = folded(sparse.csr_array(inputs), DENSE_COLUMNS)
        categorical = None
    values = np.asarray(inputs, np.float64)
    if np.isinf(values).any():
        values = np.where(np.isinf(values), np.nan, values)
    return values, np.zeros(values.shape[1], bool) if categorical is None else np.asarray(categorical, bool)


def distinct_counts(values: Array) -> Array:
    """How many values each column takes, not counting missing ones."""
    ordered = np.sort(values, axis=0)
    return (np.diff(ordered, axis=0) > 0).sum(0) + ~np.isnan(ordered[0])


def measured_columns(values: Array, categorical: Array) -> Array:
    return ~categorical & (distinct_counts(values[spread_rows(len(values), SURVEYED_ROWS)]) > FEW_VALUES)


def continuous_columns(numbers: Array) -> Array:
    """Mark the columns in which hardly any two rows are equal."""
    sample = numbers[spread_rows(len(numbers), SURVEYED_ROWS)]
    return distinct_counts(sample) >= CONTINUOUS_SHARE * (~np.isnan(sample)).sum(0)


def centred(numbers: Array) -> tuple[Array, Array]:
    """The columns less their means, with 0 where missing, and their standard deviations."""
    missing = np.isnan(numbers)
    known = np.maximum(len(numbers) - missing.sum(0), 1)
    values = numbers - np.nan_to_num(np.fmin.reduce(numbers))  # a constant column becomes exactly 0
    values[missing] = 0
    values -= values.sum(0) / known
    values[missing] = 0
    reach = np.maximum(np.abs(values).max(0), np.finfo(float).tiny)  # squares of huge values overflow
    shrunk = values / reach
    return values, reach * np.sqrt(np.einsum("ij,ij->j", shrunk, shrunk) / known)


def standardised(numbers: Array) -> Array:
    values, spreads = centred(numbers)
    return values / np.where(spreads > 0, spreads, 1)


def _category_points(codes: Array) -> Array:
    """One-hot, or random directions where the categories are many."""
    levels, places = np.unique(codes, return_inverse=True)
    if len(levels) <= CATEGORY_COORDINATES:
        return np.eye(len(levels))[places]
    directions = generator().normal(size=(len(levels), CATEGORY_COORDINATES))
    return (directions / np.linalg.norm(directions, axis=1, keepdims=True))[places]


def as_points(values: Array, categorical: Array, known: int | None = None) -> Array:
    """Numbers in standard deviations, a mark for each gap, and categories about √2 apart.

    With `known`, the deviations are those of so many first rows, unless those are all equal.
    """
    numbers = values[:, ~categorical] if categorical.any() else values
    points, spreads = centred(numbers)
    if known is not None:
        own = centred(numbers[:known])[1]
        spreads = np.where(own > 0, own, spreads)
    if len(spreads) >= ALIKE_COLUMNS:  # the noise on a blank pixel must not count as much as the picture
        spreads = np.maximum(spreads, np.quantile(spreads, 0.75))
    points /= np.where(spreads > 0, spreads, 1)
    missing = np.isnan(numbers)
    return np.hstack([points, missing[:, missing.any(0)], *map(_category_points, values[:, categorical].T)])


def distinct_points(points: Array) -> tuple[Array, Array]:
    """The first row of each set of equal ones, and each row's place among those."""
    keys = np.einsum("ij,j->i", points, np.random.default_rng(0).random(points.shape[1]))
    _, first, places = np.unique(keys, return_index=True, return_inverse=True)
    return first, places
