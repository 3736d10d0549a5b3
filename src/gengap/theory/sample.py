"""The population's functions of k, read off a sample's ridge path.

A sample's own moments must never stand for the population's in Eq. 7: they have been fitted,
and with fewer rows than features they promise zero error. Instead, with n rows and
A = (XXᵀ + aI)⁻¹, each trial ridge a gives consistent estimates

    k = 1/tr A     d₁ = n − a·tr A     d₂ = n − (tr A)²/tr A²     B = error(a)·(1 − d₂/n)

where error(a) is the leave-one-out error, and the traces leave out the constant direction.
"""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline

from gengap.arrays import Array
from gengap.theory.ridge import RidgeSystem


@dataclass(frozen=True)
class PathErrors:
    """The best that a path allows at each size."""

    test_error: Array
    train_error: Array
    ridge: Array


@dataclass(frozen=True)
class Path:
    """d₁, d₂ and B on an increasing grid of effective ridges k."""

    k: Array
    d1: Array
    d2: Array
    bias: Array

    def errors(self, sizes: Array) -> tuple[Array, Array]:
        """Test error and ridge, each (sizes, k). The error is infinite where k needs λ < 0."""
        size = sizes[:, None]
        allowed = (size >= self.d1) & (size > self.d2)
        test = np.divide(self.bias * size, size - self.d2, out=np.full(allowed.shape, np.inf), where=allowed)
        return test, self.k * (size - self.d1)

    def at_best_ridge(self, sizes: Array) -> PathErrors:
        test, ridges = self.errors(sizes)
        rows, best = np.arange(len(sizes)), test.argmin(1)
        error = test[rows, best]
        return PathErrors(error, error * (1 - self.d1[best] / sizes) ** 2, ridges[rows, best])

    def at_ridge(self, sizes: Array, ridge: float) -> PathErrors:
        """Solve Eq. 8 on the grid. Below the grid's first k, the functions have stopped changing."""
        position = -(self.d1 + ridge / self.k)
        d1, d2, bias = (np.interp(-sizes, position, values) for values in (self.d1, self.d2, self.bias))
        test = np.divide(bias * sizes, sizes - d2, out=np.full(len(sizes), np.inf), where=sizes > d2)
        train = np.where(sizes > d2, test, 0) * np.maximum(1 - d1 / sizes, 0) ** 2
        return PathErrors(test, train, np.full(len(sizes), ridge))


def traces(eigenvalues: Array, rows: int, ridges: Array) -> tuple[Array, Array, Array]:
    """k, d₁ and d₂ at each trial ridge, from the positive eigenvalues of the centred XᵀX."""
    inverse, spare = 1 / (eigenvalues + ridges[:, None]), rows - 1 - len(eigenvalues)
    first, second = inverse.sum(1) + spare / ridges, (inverse**2).sum(1) + spare / ridges**2
    return 1 / first, rows - ridges * first, rows - first**2 / second


def sample_path(system: RidgeSystem, ridges: Array, errors: Array) -> Path:
    """The path that the rows can see, from their leave-one-out `errors` at `ridges`."""
    fine = np.linspace(np.log(ridges[0]), np.log(ridges[-1]), 64 * len(ridges))
    k, d1, d2 = traces(system.eigenvalues, system.rows, np.exp(fine))
    smooth = np.exp(CubicSpline(np.log(ridges), np.log(errors))(fine)) if errors.all() else 0 * fine
    return Path(k, d1, d2, smooth * (1 - d2 / system.rows))


def leverage_ratio(train_losses: Array, leverage: Array) -> float:
    """Takeuchi's E[|r|² φᵀΦ⁻¹φ] over its Gaussian value ε_R·N: 1 if residuals ignore leverage.

    A training residual is smaller than the best predictor's by √(1 − h). Rows fitted exactly
    say nothing about theirs, and are left out.
    """
    seen = leverage < 1 - 1e-6
    losses = train_losses[seen] / (1 - leverage[seen])
    if not losses.any():
        return 1.0
    return float(losses @ leverage[seen] / (losses.mean() * leverage[seen].sum()))
