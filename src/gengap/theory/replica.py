"""The replica equations of Ariosto et al. (Eqs. 7–11), written in the effective ridge k = κλ/P.

    d₁(k) = Σ s/(s+k)    d₂(k) = Σ s²/(s+k)²    B(k) = ε_R + Σ b k²/(s+k)²
    P = d₁ + λ/k         test = B/(1 − d₂/P)    train = test/κ²

k stays finite as λ → 0 on both sides of P = N, where κ does not. The training error is not
Eq. 7's as printed, which holds only for λ → 0 with P > N.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize.elementwise import find_root

from gengap.arrays import Array, spans
from gengap.theory.moments import Modes

CELLS = 2_000_000  # points × modes evaluated at once


@dataclass(frozen=True)
class Solution:
    """One value for each (size, ridge) point."""

    test_error: Array
    train_error: Array
    kappa: Array
    effective_ridge: Array


def _shrinkage(modes: Modes, k: Array) -> Array:
    """k/(s+k), with a last axis over modes."""
    return k[..., None] / (modes.eigenvalues + k[..., None])


def _surplus(modes: Modes, sizes: Array) -> Array:
    """P − N."""
    return sizes - len(modes.eigenvalues) - modes.intercept


def _test_error(modes: Modes, sizes: Array, k: Array) -> Array:
    shrunk = _shrinkage(modes, k)
    bias = modes.residual + shrunk**2 @ modes.power
    free = _surplus(modes, sizes) + (shrunk * (2 - shrunk)).sum(-1)  # P − d₂, without cancelling at P = N
    return np.divide(bias * sizes, free, out=np.where(bias > 0, np.inf, 0.0), where=free > 0)


def effective_ridge(modes: Modes, sizes: Array, ridges: Array) -> Array:
    """Solve Eq. 8 for k. It is monotone, so the root is bracketed in log k."""

    def excess(log_k: Array, surplus: Array, ridge: Array) -> Array:
        k = np.exp(log_k)
        return surplus + _shrinkage(modes, k).sum(-1) - ridge / k

    s, surplus = modes.eigenvalues, _surplus(modes, sizes)
    low = np.maximum(ridges / sizes, -surplus * (s[-1] / len(s) if len(s) else 0))
    high = (s.sum() + ridges) / (sizes - modes.intercept)
    k, positive = np.zeros(len(sizes)), low > 0
    if positive.any():
        bracket = np.log(low[positive]) - 1, np.log(high[positive]) + 1
        root = find_root(
            excess, bracket, args=(surplus[positive], ridges[positive]), tolerances={"xatol": 1e-14}
        )
        k[positive] = np.exp(root.x)
    return k


def solve(modes: Modes, sizes: Array, ridges: Array) -> Solution:
    """Eqs. 7 and 8 at each point of two flat arrays."""
    k, test = np.empty(len(sizes)), np.empty(len(sizes))
    for part in spans(len(sizes), CELLS // (len(modes.eigenvalues) + 1)):
        k[part] = effective_ridge(modes, sizes[part], ridges[part])
        test[part] = _test_error(modes, sizes[part], k[part])
    free = np.divide(ridges, k, out=np.maximum(_surplus(modes, sizes), 0.0), where=k > 0)  # P − d₁
    with np.errstate(divide="ignore", over="ignore"):
        kappa = sizes / free
    train = np.where(free > 0, test, 0.0) * (free / sizes) ** 2
    return Solution(test, train, kappa, k)


def best_ridge(modes: Modes, sizes: Array) -> Array:
    """The ridge λ ≥ 0 with the least test error at each size."""
    s, ridges = modes.eigenvalues, np.zeros(len(sizes))
    if not len(s):
        return ridges
    for part in spans(len(sizes), CELLS // (64 * len(s))):
        size = sizes[part, None]
        least = effective_ridge(modes, sizes[part], np.zeros(len(size)))[:, None]  # k at λ = 0
        grid = np.tile(np.linspace(np.log(s[-1]) - 23, np.log(s[0]) + 14, 64), (len(size), 1))
        for _ in range(8):  # each round narrows the bracket around the best point fourfold
            errors = _test_error(modes, size, least + np.exp(grid))
            best = np.take_along_axis(grid, errors.argmin(1)[:, None], 1)
            grid = best + (grid[:, 1:2] - grid[:, :1]) * np.linspace(-1, 1, 9)
        k = least + np.exp(best)
        ridges[part] = (k * (_surplus(modes, size) + _shrinkage(modes, k).sum(-1)))[:, 0]
    return np.maximum(ridges, 0)


def asymptotic_gap(residual: float, width: int, sizes: Array | float) -> Array | float:
    """Eq. 10, 2ε_R·N/P. With T in place of ε_R it is Eq. 11."""
    return 2 * residual * width / sizes


def printed_train_error(modes: Modes, sizes: Array, solution: Solution) -> Array:
    """Eq. 7's training error as the paper prints it, to set beside simulation. It can be negative."""
    share = 1 / solution.kappa
    with np.errstate(invalid="ignore"):  # at the interpolation peak it is 0·∞, and has no value
        return share * (modes.residual + solution.test_error * (1 - share - len(modes.eigenvalues) / sizes))
