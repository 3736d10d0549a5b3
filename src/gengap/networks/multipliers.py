"""Certificates for a stretch of dense layers, with all multipliers optimised together.

Let every difference of pre-activations lie in the ellipsoid of Γ, which starts as W₁W₁ᵀ. For slopes
in m ± ρ and any diagonal T with T − Γ positive definite, the S-procedure puts the differences of
activations in that of

    G = ρ²T + m²(Γ + Γ(T − Γ)⁻¹Γ),      and then Γ ← W G Wᵀ.

For slopes in [0, 1] this is ECLipsE's ¼T(T − Γ)⁻¹T (Xu and Sivaranjani 2024). The bound is
√λmax of the last Γ. Every feasible T is a certificate, so the search may stop at any time.
"""

import time
from collections.abc import Callable, Sequence

import numpy as np
from scipy import linalg, optimize, special

from gengap.arrays import Array
from gengap.networks.norms import EPS, largest_eigenvalue, rounding

Slopes = tuple[float, float]
BARRIERS = (1e-2, 1e-3, 1e-4, 1e-5)
STEPS_PER_BARRIER = 60
MEMORY = 20


class Stretch:
    """Matrices of norm 1 with an activation between each two."""

    def __init__(self, weights: Sequence[Array], slopes: Sequence[Slopes]):
        self.first, self.later = weights[0] @ weights[0].T, weights[1:]
        self.first_shape = weights[0].shape
        self.sectors = [((low + high) / 2, (high - low) / 2) for low, high in slopes]
        self.cuts = np.cumsum([len(weight) for weight in weights[:-2]]).astype(int)

    def certify(self, choose: Callable[[int, Array], Array]) -> float:
        """The bound for the T that `choose` gives each layer's Γ; infinite if one is not feasible.

        Rounding cannot make it too low: each Γ is enlarged, and each T − Γ is shrunk, by more than
        the backward error of the products and of Cholesky's factorisation.
        """
        gram = self.first + (rounding(*self.first_shape) - 1) * np.eye(len(self.first))
        for layer, (weight, (middle, radius)) in enumerate(zip(self.later, self.sectors, strict=True)):
            t = choose(layer, gram)
            try:
                factor = linalg.cholesky(np.diag(t * (1 - 8 * (len(t) + 8) ** 2 * EPS)) - gram, lower=True)
            except (linalg.LinAlgError, ValueError):
                return np.inf
            solved = linalg.solve_triangular(factor, gram, lower=True)
            reach = np.diag(radius**2 * t) + middle**2 * (gram + solved.T @ solved)
            gram = weight @ reach @ weight.T
            gram += np.eye(len(gram)) * (rounding(*weight.shape) - 1) * (weight**2 @ np.diag(reach)).max()
        return float(np.sqrt(largest_eigenvalue(gram) * rounding(*gram.shape)))

    def objective(self, log_t: Array, barrier: float) -> tuple[float, Array]:
        """A smoothed log λmax with a log-det barrier, and its gradient. Infinite outside the feasible set."""
        gram, value, tape = self.first, 0.0, []
        multipliers = np.split(np.exp(log_t), self.cuts)
        for t, weight, (middle, radius) in zip(multipliers, self.later, self.sectors, strict=True):
            factor, failed = linalg.lapack.dpotrf(np.diag(t) - gram, lower=1, overwrite_a=1)
            if failed:
                return np.inf, log_t
            value += barrier * (np.log(t).sum() - 2 * np.log(np.diag(factor)).sum())
            half = linalg.lapack.dtrtri(factor, lower=1, overwrite_c=1)[0]
            inverse, scaled = half.T @ half, weight * t
            through = scaled @ inverse
            gram = middle**2 * through @ scaled.T + (radius**2 - middle**2) * scaled @ weight.T
            tape.append((t, weight, middle, radius, inverse, through))
        if not np.isfinite(gram).all():
            return np.inf, log_t
        values, vectors = np.linalg.eigh(gram)
        values, softness = np.maximum(values, 1e-300), 10 * barrier
        value += softness * special.logsumexp(np.log(values) / softness)
        pull, gradients = (vectors * special.softmax(np.log(values) / softness) / values) @ vectors.T, []
        for t, weight, middle, radius, inverse, through in reversed(tape):
            pulled = pull @ through
            direct = 2 * middle**2 * (pulled * weight).sum(0)
            direct += (radius**2 - middle**2) * (pull @ weight * weight).sum(0)
            pull = middle**2 * through.T @ pulled + barrier * inverse
            gradients.append(t * (direct - np.diag(pull)) + barrier)
        return float(value), np.concatenate(gradients[::-1])


def _direction(gradient: Array, history: list[tuple[Array, Array]]) -> Array:
    """The L-BFGS direction, from past steps and the changes that they made to the gradient."""
    if not history:
        return -gradient
    steps, changes = np.array(history).swapaxes(0, 1)
    scale = steps[-1] @ changes[-1] / (changes[-1] @ changes[-1])  # of the initial inverse Hessian
    return -scale * optimize.LbfgsInvHessProduct(steps, scale * changes).matvec(gradient)


def _descend(stretch: Stretch, point: Array, barrier: float, deadline: float) -> Array:
    """L-BFGS with backtracking. SciPy's line searches cannot step back from an infeasible point."""
    history: list[tuple[Array, Array]] = []
    value, gradient = stretch.objective(point, barrier)
    for _ in range(STEPS_PER_BARRIER if np.isfinite(value) else 0):
        direction = _direction(gradient, history)
        step = direction / max(np.abs(direction).max(), 1)
        for _ in range(30):
            if time.monotonic() > deadline:
                return point
            new_value, new_gradient = stretch.objective(point + step, barrier)
            if new_value < value + 1e-4 * gradient @ step:
                break
            step = step / 3
        else:
            break
        if step @ (change := new_gradient - gradient) > 1e-16:
            history = [*history[-MEMORY + 1 :], (step, change)]
        point, value, gradient = point + step, new_value, new_gradient
    return point


def stretch_bound(weights: Sequence[Array], slopes: Sequence[Slopes], seconds: float) -> float:
    """Bound a stretch of matrices of norm at most 1. With no time, T = 2λmax(Γ) needs no search."""
    stretch = Stretch(weights, slopes)
    start = time.monotonic()
    deadline = start + seconds
    first: list[Array] = []

    def plain(_layer: int, gram: Array) -> Array:
        first.append(np.full(len(gram), 2 * largest_eigenvalue(gram) + 1e-300))
        return first[-1]

    best = stretch.certify(plain)
    if not 1e-100 < best < np.inf:
        return best
    point = np.log(np.concatenate(first))
    with np.errstate(all="ignore"):
        for stage, barrier in enumerate(BARRIERS, 1):
            if time.monotonic() > deadline:
                break
            point = _descend(stretch, point, barrier, start + seconds * stage / len(BARRIERS))
            parts = np.split(np.exp(point), stretch.cuts)
            best = min(best, stretch.certify(lambda layer, _gram: parts[layer]))  # noqa: B023
    return best
