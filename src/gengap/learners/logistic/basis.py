"""Coordinates for a linear layer in which its penalty is still diagonal, and L-BFGS is far quicker."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from gengap import limits
from gengap.arrays import Array, Matrix, as_array
from gengap.theory.eigen import eigen_gram, eigen_rows
from gengap.theory.sparse import centred, column_squares, less, mostly_filled

MOST_ROTATED = 1000  # filled columns of a sparse matrix


def _principal(x: Array) -> tuple[Array, Array]:
    """The directions (N, r) and the variances (r,) of centred rows."""
    if len(x) > x.shape[1]:
        values, vectors = eigen_gram(x.T @ x)
    else:
        values, duals = eigen_rows(x)
        vectors = x.T @ (duals / np.sqrt(values))
    return vectors, values / len(x)


@dataclass(frozen=True)
class Basis:
    """The principal directions of the `rotated` columns, and then each of the `scaled` columns alone.

    Sparse columns are only scaled, so that they stay sparse; and so are any too many to decompose.
    """

    centre: Array  # (N,); 0 for a sparse column
    rotated: Array | slice
    vectors: Array  # (rotated, modes)
    scaled: Array
    variances: Array  # (r,): of the modes, and then of the scaled columns

    @classmethod
    def of(cls, x: Matrix) -> "Basis":
        rows, centre = centred(x)
        if not sparse.issparse(x) and min(x.shape) <= limits.SQUARE_SIDE:
            vectors, variances = _principal(rows)
            return cls(centre, slice(None), vectors, np.zeros(0, int), variances)
        filled = mostly_filled(x) if sparse.issparse(x) else np.ones(len(centre), bool)
        rotates = filled & (filled.sum() <= MOST_ROTATED)
        vectors, variances = _principal(as_array(x[:, rotates], "X") - centre[rotates])
        squares = column_squares(rows)
        scaled = np.flatnonzero(~rotates & (squares > 0))
        variances = np.r_[variances, squares[scaled] / len(rows)]
        return cls(centre * filled, np.flatnonzero(rotates), vectors, scaled, variances)

    @property
    def _modes(self) -> int:
        return self.vectors.shape[1]

    def design(self, x: Matrix) -> Matrix:
        """(rows, r + 1): each coordinate at unit variance, and a column of ones."""
        factors = 1 / np.sqrt(self.variances)
        near = as_array(x[:, self.rotated], "X") - self.centre[self.rotated]
        modes = near @ (self.vectors * factors[: self._modes])
        ones = np.ones((len(modes), 1))
        others = x[:, self.scaled]
        if sparse.issparse(others) and len(self.scaled):
            others = others - sparse.csr_array(self.centre[None, self.scaled])[np.zeros(len(ones), int)]
            others = others @ sparse.diags_array(factors[self._modes :])
            return sparse.hstack([sparse.csr_array(modes), others, sparse.csr_array(ones)], "csr")
        others = (as_array(others, "X") - self.centre[self.scaled]) * factors[self._modes :]
        return np.hstack([modes, others, ones])

    def penalties(self, ridge: float) -> Array:
        """λ for each column of a design."""
        return np.r_[ridge / self.variances, 0]

    def logits(self, x: Matrix, weights: Array) -> Array:
        """The same as `design(x) @ weights`, with no rotation of the rows."""
        own = weights[:-1] / np.sqrt(self.variances)[:, None]
        direct = np.zeros((len(self.centre), own.shape[1]))
        direct[self.rotated] = self.vectors @ own[: self._modes]
        direct[self.scaled] = own[self._modes :]
        return less(x, self.centre) @ direct + weights[-1]
