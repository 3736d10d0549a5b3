"""Second moments of features and targets (Ariosto et al., Eq. 6), and how they accumulate."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from gengap.arrays import Array, as_finite
from gengap.errors import InputError
from gengap.theory.eigen import eigen_gram


@dataclass(frozen=True)
class Modes:
    """A task in the eigenbasis of Φ. Modes with no variance are left out."""

    eigenvalues: Array  # s, descending
    power: Array  # b: the target's power in each mode
    residual: float  # ε_R, Eq. 9
    intercept: bool


@dataclass(frozen=True, eq=False)
class SecondMoments:
    """Φ = E[φφᵀ] (N, N), J = E[φyᵀ] (N, Q) and T = E|y|²; centred when the means are given."""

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
        phi, j = mine * self.phi + theirs * other.phi, mine * self.j + theirs * other.j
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
        eigenvalues, vectors = eigen_gram(self.phi)
        overlap = vectors.T @ self.j
        power = (overlap**2).sum(1) / eigenvalues
        if self.rows is None:
            self._check_consistent(eigenvalues, vectors, overlap, float(power.sum()))
        return Modes(eigenvalues, power, max(self.t - float(power.sum()), 0.0), self.intercept)

    def _check_consistent(self, eigenvalues: Array, vectors: Array, overlap: Array, explained: float) -> None:
        trace = float(np.trace(self.phi))
        if abs(eigenvalues.sum() - trace) > 1e-5 * abs(trace) or (np.diag(self.phi) < 0).any():
            raise InputError("phi has negative eigenvalues, so it is not a matrix of second moments.")
        outside = float(((self.j - vectors @ overlap) ** 2).sum())
        if explained > self.t * (1 + 1e-5) or outside > 1e-9 * trace * self.t:
            raise InputError(
                f"No data can have these moments: j implies more target power than t = {self.t:.6g}. "
                "Take phi, j and t from the same distribution, all centred or all not."
            )


def checked(phi: object, j: object, t: object) -> tuple[Array, Array, float]:
    """Validate a user's Φ, J and T."""
    gram, overlap, power = as_finite(phi, "phi"), as_finite(j, "j"), as_finite(t, "t")
    if gram.ndim != 2 or gram.shape[0] != gram.shape[1] or not gram.size:
        raise InputError(f"phi must be a square matrix, but has shape {gram.shape}.")
    if overlap.ndim not in (1, 2) or len(overlap) != len(gram):
        raise InputError(f"j must have shape ({len(gram)},) or ({len(gram)}, outputs), not {overlap.shape}.")
    if power.size != 1 or power.item() < 0:
        raise InputError("t must be one number, at least 0: the mean of |y|², summed over outputs.")
    if np.abs(gram - gram.T).max() > 1e-6 * np.abs(gram).max():
        raise InputError("phi is not symmetric, so it is not a matrix of second moments.")
    return gram, overlap.reshape(len(gram), -1), power.item()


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


def batch_moments(x: Array, y: Array, intercept: bool = True) -> SecondMoments:
    """The moments of one float64 batch: x is (rows, N), y is (rows, Q)."""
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


def centred(values: Array) -> tuple[Array, Array]:
    """Values less their mean, and the mean. A constant column becomes exactly zero."""
    result = values - values[0]
    mean = result.mean(0)
    result -= mean
    return result, values[0] + mean
