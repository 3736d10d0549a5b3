"""Second moments of features and targets (Ariosto et al., Eq. 6), and how they accumulate."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from gengap.arrays import Array, Matrix, as_finite
from gengap.errors import InputError
from gengap.theory.eigen import eigen_diagonal, eigen_gram
from gengap.theory.sparse import centred, gram, pulled


@dataclass(frozen=True)
class Modes:
    """A task in the eigenbasis of Φ. Modes with no variance are left out."""

    eigenvalues: Array  # s, descending
    power: Array  # b: the target's power in each mode
    residual: float  # ε_R, Eq. 9
    intercept: bool


@dataclass(frozen=True, eq=False)
class SecondMoments:
    """Φ = E[φφᵀ] (N, N), J = E[φyᵀ] (N, Q) and T = E|y|²; centred when the means are given.

    A diagonal Φ may be its diagonal alone, (N,).
    """

    phi: Array
    j: Array
    t: float
    rows: int | None = field(default=None, kw_only=True)
    feature_mean: Array | None = field(default=None, kw_only=True)
    target_mean: Array | None = field(default=None, kw_only=True)

    @property
    def intercept(self) -> bool:
        """Whether the moments are centred, so that the last layer has an unpenalised intercept."""
        return self.feature_mean is not None

    def merge(self, other: "SecondMoments") -> Self:
        """The moments of both sets of rows together."""
        if self.rows is None or other.rows is None:
            raise InputError("Only moments accumulated from data can be merged: these have no row count.")
        if self.j.shape != other.j.shape or self.intercept != other.intercept:
            raise InputError(
                f"Cannot merge moments with (features, outputs) = {self.j.shape}, intercept={self.intercept} "
                f"and moments with {other.j.shape}, intercept={other.intercept}."
            )
        rows = self.rows + other.rows
        mine, theirs = self.rows / rows, other.rows / rows
        phi = mine * _square(self.phi) + theirs * _square(other.phi)
        j = mine * self.j + theirs * other.j
        t = mine * self.t + theirs * other.t
        x_mean = y_mean = None
        if self.feature_mean is not None and self.target_mean is not None:
            dx, dy = other.feature_mean - self.feature_mean, other.target_mean - self.target_mean
            phi += np.outer(mine * theirs * dx, dx)
            j += np.outer(mine * theirs * dx, dy)
            t += mine * theirs * float(dy @ dy)
            x_mean, y_mean = self.feature_mean + theirs * dx, self.target_mean + theirs * dy
        return type(self)(phi, j, t, rows=rows, feature_mean=x_mean, target_mean=y_mean)

    @cached_property
    def _modes(self) -> Modes:
        if self.phi.ndim == 1:
            eigenvalues, places = eigen_diagonal(self.phi)
            overlap = self.j[places]
            outside = np.delete(self.j, places, axis=0)
        else:
            eigenvalues, vectors = eigen_gram(self.phi)
            overlap = vectors.T @ self.j
            outside = self.j - vectors @ overlap
        power = (overlap**2).sum(1) / eigenvalues
        if self.rows is None:
            self._check_consistent(eigenvalues, float((outside**2).sum()), float(power.sum()))
        return Modes(eigenvalues, power, max(self.t - float(power.sum()), 0.0), self.intercept)

    def _check_consistent(self, eigenvalues: Array, outside: float, explained: float) -> None:
        """`outside` is the part of |J|² in directions with no variance."""
        diagonal = self.phi if self.phi.ndim == 1 else np.diag(self.phi)
        trace = float(diagonal.sum())
        if abs(eigenvalues.sum() - trace) > 1e-5 * abs(trace) or diagonal.min() < -1e-10 * abs(trace):
            raise InputError("phi has negative eigenvalues, so it is not a matrix of second moments.")
        if explained > self.t * (1 + 1e-5) or outside > 1e-9 * trace * self.t:
            raise InputError(
                f"No data can have these moments: j implies more target power than t = {self.t:.6g}. "
                "Take phi, j and t from the same distribution, all centred or all not."
            )


def _square(phi: Array) -> Array:
    return np.diag(phi) if phi.ndim == 1 else phi


def checked(phi: object, j: object, t: object) -> tuple[Array, Array, float]:
    """Validate a user's Φ, J and T."""
    second, overlap, power = as_finite(phi, "phi"), as_finite(j, "j"), as_finite(t, "t")
    if second.ndim not in (1, 2) or second.shape[0] != second.shape[-1] or not second.size:
        raise InputError(f"phi must be a square matrix or a spectrum, but has shape {second.shape}.")
    side = len(second)
    if overlap.ndim not in (1, 2) or len(overlap) != side:
        raise InputError(f"j must have shape ({side},) or ({side}, outputs), not {overlap.shape}.")
    if power.size != 1 or power.item() < 0:
        raise InputError("t must be one number, at least 0: the mean of |y|², summed over outputs.")
    if np.abs(second - second.T).max() > 1e-6 * np.abs(second).max():
        raise InputError("phi is not symmetric, so it is not a matrix of second moments.")
    return second, overlap.reshape(side, -1), power.item()


def _shifted(values: Array) -> tuple[Array, Array]:
    """Subtract a typical row, if an offset would cost more than two digits of the covariance.

    The median makes a constant column exactly zero. Skipping the copy otherwise is what
    keeps the pass near the speed of a bare product.
    """
    sample = values[:: max(len(values) // 32, 1)]
    shift = np.median(sample, axis=0)
    if (np.abs(shift) <= 10 * np.abs(sample - shift).mean(0)).all():
        return values, np.zeros_like(shift)
    return values - shift, shift


def _sparse_moments(x: sparse.csr_array, y: Array) -> SecondMoments:
    rows = len(y)
    x, x_mean = centred(x)
    y, y_mean = centred(y)
    phi = gram(x)
    phi /= rows
    t = float((y**2).sum()) / rows
    return SecondMoments(phi, pulled(x, y) / rows, t, rows=rows, feature_mean=x_mean, target_mean=y_mean)


def batch_moments(x: Matrix, y: Array, intercept: bool = True) -> SecondMoments:
    """The moments of one float64 batch: x is (rows, N), y is (rows, Q). A sparse x gets an intercept."""
    if sparse.issparse(x):
        return _sparse_moments(x, y)
    rows = len(x)
    if not intercept:
        return SecondMoments(x.T @ x / rows, x.T @ y / rows, float((y**2).sum()) / rows, rows=rows)
    x, shift = _shifted(x)
    y, y_mean = centred(y)
    phi = x.T @ x
    sums = np.vstack([y.T, np.ones(rows)]) @ x / rows  # J and the mean, in one reading of x
    mean = sums[-1]
    phi /= rows
    phi -= np.outer(mean, mean)
    j = sums[:-1].T - np.outer(mean, y.mean(0))
    return SecondMoments(
        phi, j, float((y**2).sum()) / rows, rows=rows, feature_mean=shift + mean, target_mean=y_mean
    )
