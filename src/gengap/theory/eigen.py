"""Eigendecompositions that find the rank, and survive columns on very different scales."""

import numpy as np

from gengap.arrays import Array
from gengap.theory import sparse

EPS = float(np.finfo(np.float64).eps)
CLIFF = 1e3
SPARSE_RESOLUTION = 1e-11  # of the largest eigenvalue; five digits are enough to leave sparse rows sparse


def _leading(matrix: Array) -> tuple[Array, Array]:
    """Eigenpairs above the rounding level, largest first."""
    values, vectors = np.linalg.eigh(matrix)
    kept = np.flatnonzero(values > max(values[-1], 0) * EPS * max(len(values), 32))[::-1]
    return values[kept], vectors[:, kept]


def _graded(variances: Array, values: Array, expected: int) -> bool:
    """Whether the columns' units, rather than the data, may have pushed modes into the rounding."""
    unresolved = len(values) < expected or values[-1] < 1e-8 * values[0]
    return bool(unresolved and variances.max() > 1e6 * variances.min())


def _resolved(singular: Array, vectors: Array) -> tuple[Array, Array]:
    """Eigenpairs from an SVD. Columns under 1e-12 of the largest, as some embeddings have, count as dead."""
    kept = singular > 1e-12 * singular[0]
    return singular[kept] ** 2, vectors[:, kept]


def eigen_gram(gram: Array) -> tuple[Array, Array]:
    """The positive eigenvalues (r,) of a Gram matrix, descending, and their vectors (N, r)."""
    live = np.flatnonzero(np.diag(gram) > 0)
    if not len(live):
        return np.zeros(0), np.zeros((len(gram), 0))
    live = live[np.argsort(-np.diag(gram)[live], kind="stable")]
    block = gram[np.ix_(live, live)]
    values, vectors = _leading(block)
    if _graded(np.diag(block), values, len(live)):
        # The correlation matrix has no units, so it shows the true rank. It gives a factor
        # of the Gram matrix, whose singular values span only half as many decades.
        scale = np.sqrt(np.diag(block))
        values, vectors = _leading(block / np.outer(scale, scale))
        vectors, singular, _ = np.linalg.svd(vectors * np.sqrt(values) * scale[:, None], full_matrices=False)
        values, vectors = _resolved(singular, vectors)
    full = np.zeros((len(gram), len(values)))
    full[live] = vectors
    return values, full


def eigen_diagonal(diagonal: Array) -> tuple[Array, Array]:
    """The positive entries (r,) of a diagonal matrix, descending, and their places.

    Tiny ones are real where a spectrum decays to them. After a cliff, or beside negative ones, they are
    the rounding of whatever computed it.
    """
    places = np.argsort(-diagonal, kind="stable")[: np.count_nonzero(diagonal > 0)]
    values = diagonal[places]
    clear = np.count_nonzero(values > diagonal.max() * EPS * max(len(diagonal), 32))
    if 0 < clear < len(values) and (diagonal.min() < 0 or values[clear - 1] > CLIFF * values[clear]):
        places = places[:clear]
    return diagonal[places], places


def eigen_rows(x: sparse.Centred) -> tuple[Array, Array]:
    """The positive eigenvalues (r,) of x xᵀ for centred x (n, N), and their vectors (n, r)."""
    variances = sparse.column_squares(x)
    if not variances.any():
        return np.zeros(0), np.zeros((len(x), 0))
    products = sparse.kernel(x)
    products += 2 * variances.sum() / len(x)  # lifts the constant vector out of the smallest modes
    values, vectors = _leading(products)
    values, vectors = values[1:], vectors[:, 1:]
    live = variances > 0
    if _graded(variances[live], values, min(len(x) - 1, int(live.sum()))):
        unitless = sparse.scaled_columns(x, live / np.sqrt(np.where(live, variances, 1)))
        rank = len(_leading(sparse.kernel(unitless))[0])
        has_digits = np.count_nonzero(values > SPARSE_RESOLUTION * values[0]) >= rank
        if not (has_digits and isinstance(x, sparse.CentredSparse)):
            order = np.argsort(-variances)[: live.sum()]
            _, singular, rotation = np.linalg.svd(sparse.dense_columns(x, order).T, full_matrices=False)
            values, vectors = _resolved(singular[:rank], rotation[:rank].T)
    return values, np.ascontiguousarray(vectors)
