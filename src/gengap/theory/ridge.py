"""Ridge regression with an intercept, at every ridge from one eigendecomposition."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gengap.arrays import Array, Matrix
from gengap.theory.eigen import EPS, eigen_gram, eigen_rows
from gengap.theory.moments import SecondMoments, batch_moments
from gengap.theory.sparse import Centred, centred, column_squares, less, pulled


@dataclass(frozen=True)
class RidgeSystem:
    """The centred training matrix as U·diag(√e)·Vᵀ, with the targets' overlap Uᵀy.

    Built from moments it holds V; built from fewer rows than features it holds U and the rows.
    """

    rows: int
    feature_mean: Array  # (N,)
    target_mean: Array  # (Q,)
    target_variance: float
    eigenvalues: Array  # e (r,), of XᵀX: sums over rows, not means
    overlap: Array  # (r, Q)
    live_features: int  # columns that are not constant
    vectors: Array  # V (N, r), or U (rows, r) when `centred_rows` is given
    centred_rows: Centred | None = None

    @classmethod
    def from_moments(cls, moments: SecondMoments) -> "RidgeSystem":
        rows, x_mean, y_mean = moments.rows, moments.feature_mean, moments.target_mean
        assert rows is not None and x_mean is not None and y_mean is not None
        values, vectors = eigen_gram(moments.phi)
        values, vectors = values[: rows - 1] * rows, vectors[:, : rows - 1]
        overlap = vectors.T @ moments.j * rows / np.sqrt(values)[:, None]
        live = int((np.diag(moments.phi) > 0).sum())
        return cls(rows, x_mean, y_mean, moments.t, values, overlap, live, vectors)

    @classmethod
    def from_rows(cls, x: Matrix, y: Array) -> "RidgeSystem":
        """Decompose the smaller of XᵀX and XXᵀ."""
        if x.shape[0] > x.shape[1] + 1:
            return cls.from_moments(batch_moments(x, y))
        (x, x_mean), (y, y_mean) = centred(x), centred(y)
        values, vectors = eigen_rows(x)
        variance = float((y**2).sum()) / len(x)
        live = int(np.count_nonzero(column_squares(x)))
        return cls(len(x), x_mean, y_mean, variance, values, vectors.T @ y, live, vectors, x)

    @property
    def rank(self) -> int:
        return len(self.eigenvalues)

    @property
    def spare_rows(self) -> int:
        """Directions in row space that no fit can reach: 0 when the features can fit any labels."""
        return self.rows - 1 - self.rank

    @property
    def unexplained(self) -> float:
        """The sum of squared residuals at ridge 0."""
        rest = self.rows * self.target_variance - float((self.overlap**2).sum())
        return max(rest, 0.0) if self.spare_rows else 0.0

    @property
    def leverage_tolerance(self) -> float:
        """How close to 1 a leverage must be for the difference to be rounding."""
        if not self.spare_rows:
            return np.inf
        spread = self.eigenvalues[0] / self.eigenvalues[-1] if self.rank else 1
        return float(np.clip(10 * EPS * spread, 1e-12, 1e-8))

    @cached_property
    def _whitening(self) -> Array:
        return self.vectors / np.sqrt(self.eigenvalues)

    def scores(self, x: Matrix, index: Array | slice) -> Array:
        """U's rows for the training rows `x`, which stand at `index`."""
        if self.centred_rows is not None:
            return self.vectors[index]
        return less(x, self.feature_mean) @ self._whitening

    def weights(self, ridge: float) -> Array:
        """The coefficients (N, Q); at ridge 0, those of least norm."""
        scaled = self.overlap / (self.eigenvalues + ridge)[:, None]
        if self.centred_rows is not None:
            return pulled(self.centred_rows, self.vectors @ scaled)
        return self.vectors @ (np.sqrt(self.eigenvalues)[:, None] * scaled)

    def shrinkage(self, ridges: Array) -> Array:
        """λ/(e+λ), shape (ridges, r). Ridge 0 is taken as a limit, which leave-one-out needs."""
        if self.rank:
            ridges = np.maximum(ridges, 1e-13 * self.eigenvalues[-1])
        return ridges[:, None] / (self.eigenvalues + ridges[:, None])

    def effective_dimension(self, ridge: float) -> float:
        """d₁: how many parameters the fit really uses, the intercept included."""
        return 1 + float((self.eigenvalues / (self.eigenvalues + ridge)).sum())

    def ridge_grid(self, per_decade: float = 3) -> Array:
        """Ridges from far below the least eigenvalue to far above the largest.

        Outside that range the fit no longer changes, so the best ridge cannot lie beyond the grid.
        """
        if not self.rank:
            return np.logspace(-1, 1, 5)
        low, high = np.log10(self.eigenvalues[-1]) - 4, np.log10(self.eigenvalues[0]) + 4
        return np.logspace(low, high, int((high - low) * per_decade + 1.5))
