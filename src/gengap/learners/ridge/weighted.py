"""Ridge with sample weights, as scikit-learn defines it, at every penalty from one eigendecomposition."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from gengap import limits
from gengap.arrays import Array, as_array
from gengap.samples.samples import Samples
from gengap.theory.eigen import eigen_gram


@dataclass(frozen=True)
class WeightedSystem:
    """Minimises Σ wᵢ|yᵢ − b − Wᵀxᵢ|² + λ|W|²."""

    feature_mean: Array
    target_mean: Array
    eigenvalues: Array
    overlap: Array  # (modes, outputs)
    from_modes: Callable[[Array], Array]

    def weights(self, ridge: float) -> Array:
        """The coefficients (features, outputs)."""
        return self.from_modes(self.overlap / (self.eigenvalues + ridge)[:, None])


def _by_features(samples: Samples, w: Array, x_mean: Array, y_mean: Array) -> WeightedSystem:
    """A batch at a time. Sparse rows are centred afterwards, so that they stay sparse."""
    inputs = samples.inputs
    gram = np.zeros((inputs.width, inputs.width))
    pulled = np.zeros((inputs.width, len(y_mean)))
    for part, x in inputs.operands("Taking moments"):
        rows = x if inputs.is_sparse else x - x_mean
        weighted = sparse.diags_array(w[part]) @ rows
        gram += as_array(rows.T @ weighted, "X")
        pulled += weighted.T @ (samples.targets.matrix(part) - y_mean)
    if inputs.is_sparse:
        gram -= w.sum() * np.outer(x_mean, x_mean)
    values, vectors = eigen_gram(gram)
    return WeightedSystem(x_mean, y_mean, values, vectors.T @ pulled, partial(np.matmul, vectors))


def _by_rows(samples: Samples, w: Array, x_mean: Array, y_mean: Array) -> WeightedSystem:
    """For more features than rows."""
    x = samples.inputs.operand()
    x = x if samples.inputs.is_sparse else x - x_mean
    shares = w / w.sum()
    roots = np.sqrt(w)[:, None]
    kernel = as_array(x @ x.T, "X")
    kernel = kernel - shares @ kernel
    kernel -= (kernel @ shares)[:, None]
    values, vectors = eigen_gram(roots * kernel * roots.T)

    def from_modes(modes: Array) -> Array:
        duals = roots * (vectors @ modes)
        return x.T @ (duals - np.outer(shares, duals.sum(0)))

    overlap = vectors.T @ (roots * (samples.targets.matrix() - y_mean))
    return WeightedSystem(x_mean, y_mean, values, overlap, from_modes)


def decompose_weighted(samples: Samples) -> WeightedSystem:
    inputs = samples.inputs
    w = samples.weights
    assert w is not None
    limits.check_fit(len(inputs), inputs.width, inputs.is_sparse)
    w = w if w.any() else np.ones(len(w))  # a small subset may have only rows that count for nothing
    x_sum = sum(x.T @ w[part] for part, x in inputs.operands("Taking means"))
    y_mean = np.average(samples.targets.matrix(), 0, w)
    solve = _by_features if len(inputs) > inputs.width else _by_rows
    return solve(samples, w, np.asarray(x_sum) / w.sum(), y_mean)
