"""Centred matrices, dense or sparse. A sparse one is never formed, since centring would fill it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from gengap import limits
from gengap.arrays import Array, Matrix, spans, squared_norms

PRODUCT_CELLS = 2**22  # of a sparse product that is held at once


def mostly_filled(x: sparse.csr_array) -> Array:
    """Which columns have a value in most rows. Only those can have a mean above their deviation."""
    return np.bincount(x.indices, minlength=x.shape[1]) > x.shape[0] / 2


@dataclass(frozen=True)
class CentredSparse:
    """`rest` less `offset` in every row. Filled columns are centred outright, which keeps their digits."""

    rest: sparse.csr_array
    offset: Array  # (N,)

    @classmethod
    def about(cls, x: sparse.csr_array, centre: Array) -> "CentredSparse":
        filled = mostly_filled(x)
        row = sparse.csr_array(np.where(filled, centre, 0)[None])
        return cls(x - row[np.zeros(x.shape[0], int)], np.where(filled, 0, centre))

    @property
    def shape(self) -> tuple[int, int]:
        return self.rest.shape

    def __len__(self) -> int:
        return self.shape[0]

    def __matmul__(self, weights: Array) -> Array:
        product = self.rest @ weights
        product -= self.offset @ weights
        return product


Centred = Array | CentredSparse


def centred(values: Matrix) -> tuple[Any, Array]:
    """Values less their mean, and the mean. A constant column becomes exactly zero."""
    if sparse.issparse(values):
        first = values[:1].toarray()[0] * mostly_filled(values)
        mean = first + CentredSparse.about(values, first).rest.sum(0) / values.shape[0]
        return CentredSparse.about(values, mean), mean
    result = values - values[0]
    mean = result.mean(0)
    result -= mean
    return result, values[0] + mean


def less(x: Matrix, centre: Array) -> Centred:
    return CentredSparse.about(x, centre) if sparse.issparse(x) else x - centre


def _dense_square(x: sparse.csr_array) -> Array:
    """x xᵀ. As a sparse matrix it would take three times the room while it is made."""
    side = x.shape[0]
    other = x.T.tocsr()
    product = np.empty((side, side))
    for part in spans(side, PRODUCT_CELLS // side):
        product[part] = (x[part] @ other).toarray()
    return product


def pulled(x: Centred, values: Array) -> Array:
    """xᵀ values."""
    if isinstance(x, CentredSparse):
        return x.rest.T @ values - np.outer(x.offset, values.sum(0))
    return x.T @ values


def kernel(x: Centred) -> Array:
    """x xᵀ."""
    if not isinstance(x, CentredSparse):
        return x @ x.T
    along = x.rest @ x.offset - x.offset @ x.offset / 2
    product = _dense_square(x.rest)
    product -= along
    product -= along[:, None]
    return product


def gram(x: Centred) -> Array:
    """xᵀx, for columns that are centred on their own means."""
    if not isinstance(x, CentredSparse):
        return x.T @ x
    product = _dense_square(x.rest.T.tocsr())
    product -= np.outer(len(x) * x.offset, x.offset)
    return product


def column_squares(x: Centred) -> Array:
    """The diagonal of `gram`."""
    if not isinstance(x, CentredSparse):
        return squared_norms(x.T)
    return np.bincount(x.rest.indices, x.rest.data**2, x.shape[1]) - len(x) * x.offset**2


def scaled_columns(x: Centred, factors: Array) -> Centred:
    if not isinstance(x, CentredSparse):
        return x * factors
    return CentredSparse(x.rest @ sparse.diags_array(factors), x.offset * factors)


def dense_columns(x: Centred, columns: Array) -> Array:
    if not isinstance(x, CentredSparse):
        return x[:, columns]
    what = "The size in bytes of sparse rows whose columns differ too much in scale to stay sparse"
    limits.check(8.0 * len(x) * len(columns), limits.BYTES_IN_MEMORY, what, "Standardize them.")
    return x.rest[:, columns].toarray() - x.offset[columns]
