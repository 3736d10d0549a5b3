"""A logistic or softmax layer, as scikit-learn defines it, and Eq. 10 for its cross-entropy.

The objective is Σ −log p(yᵢ|xᵢ) + λ|W|²/2, with unpenalised intercepts; scikit-learn's C is 1/λ. Two
classes share one column of weights.
"""

from functools import partial

import numpy as np
from scipy import linalg, special

from gengap.arrays import Array, Matrix, spans
from gengap.learners.logistic.descent import minimise

CURVATURE = 0.02  # a typical p(1 − p) near the optimum. It sets the speed, never the answer
ROUGH_TOLERANCE = 1e-2  # of a first descent, which finds the curvature that the second is scaled by
CURVATURE_SHARE = 0.3  # a few rows hold most of the mean curvature, so most directions have less
LEAST_CURVATURE = 1e-7
MOST_STEPS = 3000
UNCOPIED_WORK = 400_000  # multiplications
BLOCKED_CELLS = 2**23  # a larger design gains more from threads
LEAST_LOSS = 1e-4  # added to the objective, so that separated classes with no penalty come to an end


def log_probabilities(logits: Array) -> Array:
    """(rows, classes), from one logit a class or one for the second of two."""
    if logits.shape[1] == 1:
        return -np.logaddexp(0, np.c_[logits, -logits])
    return special.log_softmax(logits, axis=1)


def _losses_and_misses(logits: Array, labels: Array) -> tuple[Array, Array]:
    """Each row's cross-entropy, and its gradient in the logits, which have one row a class."""
    if len(logits) == 1:
        losses = np.logaddexp(0, np.where(labels, -logits[0], logits[0]))
        return losses, special.expit(logits) - labels.astype(logits.dtype)
    hot = labels, np.arange(len(labels))
    shifted = np.maximum(logits - logits.max(0), -60)  # smaller numbers would be denormal, which is slow
    own = logits[hot] - logits.max(0)
    misses = np.exp(shifted)
    totals = misses.sum(0)
    misses /= totals
    misses[hot] -= 1
    return np.log(totals) - own, misses


class _Products:
    """A design's two products with a few rows of weights or misses, which take nearly all of a fit's time.

    BLAS copies large operands before it multiplies them, and that takes longer than so thin a product.
    Blocks that are small enough to go uncopied are up to three times as fast.
    """

    def __init__(self, design: Matrix, outputs: int):
        rows, width = design.shape
        side = UNCOPIED_WORK // (width * outputs)
        pays = outputs > 1 and side >= 32 and design.dtype == np.float32 and design.size <= BLOCKED_CELLS
        count = rows // side if pays and isinstance(design, np.ndarray) else 0
        self._split = count * side
        self._blocks = design[: self._split].reshape(count, side, width) if count else None
        self._rest = design[self._split :] if count else design

    def logits(self, weights: Array) -> Array:
        """(outputs, rows), from weights (outputs, width)."""
        rest = weights @ self._rest.T
        if self._blocks is None:
            return np.ascontiguousarray(rest)
        blocked = (self._blocks @ weights.T.copy()).reshape(self._split, -1)
        return np.ascontiguousarray(np.hstack([blocked.T, rest]))

    def pulled(self, misses: Array) -> Array:
        """(outputs, width), from misses (outputs, rows)."""
        total = misses[:, self._split :] @ self._rest
        if self._blocks is not None:
            parts = misses[:, : self._split].reshape(len(misses), len(self._blocks), -1).swapaxes(0, 1)
            total += (parts @ self._blocks).sum(0)
        return total


def fit_weights(
    design: Matrix,
    labels: Array,
    penalties: Array,
    tolerance: float,
    start: Array | None = None,
    counts: Array | None = None,
) -> Array:
    """Weights (r + 1, logits) for labels 0, 1, …, which must all occur.

    The design may be float32, for a `tolerance` of 1e-7 or more of the objective.
    `counts` are sample weights.

    The descent is scaled by the curvature at its start. A badly scaled one takes so many steps that it
    magnifies rounding, and then ends at another point on each processor.
    """
    rows = len(labels) if counts is None else counts.sum()
    classes = int(labels.max()) + 1
    outputs = 1 if classes == 2 else classes
    products = _Products(design, outputs)

    def objective(scale: Array, flat: Array) -> tuple[float, Array]:
        weights = flat.reshape(outputs, -1) * scale
        losses, misses = _losses_and_misses(products.logits(weights.astype(design.dtype)), labels)
        if counts is not None:
            losses = losses * counts
            misses *= counts
        loss = float(losses.sum(dtype=np.float64))
        gradient = weights * penalties
        penalty = np.vdot(gradient, weights) / 2
        gradient += products.pulled(misses)
        gradient *= scale / rows
        return (loss + penalty) / rows + LEAST_LOSS, gradient.ravel()

    def descend(weights: Array, curvature: float, tolerance: float) -> Array:
        scale = 1 / np.sqrt(curvature + penalties / rows)
        found = minimise(partial(objective, scale), (weights.T / scale).ravel(), tolerance, MOST_STEPS)
        return (found.reshape(outputs, -1) * scale).T

    if start is None:
        start = descend(np.zeros((len(penalties), outputs)), CURVATURE, ROUGH_TOLERANCE)
    chances = np.exp(log_probabilities(products.logits(start.T.astype(design.dtype)).T))
    curvature = float(np.average((chances * (1 - chances)).mean(1), weights=counts))
    return descend(start, max(CURVATURE_SHARE * curvature, LEAST_CURVATURE), tolerance)


def takeuchi_gap(
    design: Array, labels: Array, weights: Array, penalties: Array, rows: int
) -> tuple[float, float]:
    """Eq. 10 for cross-entropy, tr((H + λI/P)⁺G)/P; and tr((H + λI/P)⁺H), the parameters in use.

    H is the Hessian of the mean loss and G the covariance of the rows' gradients. `design` may be a
    sample of the P `rows`. For a true model with no penalty G = H, and the gap is the parameters over P.
    """
    width, outputs = weights.shape
    chances = np.exp(log_probabilities(design @ weights))[:, -outputs:]
    hot = np.eye(max(outputs, 2))[labels][:, -outputs:]
    size = width * outputs
    hessian = np.zeros((size, size))
    spread = np.zeros((size, size))
    for part in spans(len(design), 2**22 // size):
        expected = (chances[part, :, None] * design[part, None, :]).reshape(-1, size)
        gradients = expected - (hot[part, :, None] * design[part, None, :]).reshape(-1, size)
        diagonal = (design[part].T @ expected).reshape(width, outputs, width).swapaxes(0, 1)
        hessian += linalg.block_diag(*diagonal) - expected.T @ expected
        spread += gradients.T @ gradients
    hessian /= len(design)
    mean = ((chances - hot).T @ design).ravel() / len(design)
    spread = spread / len(design) - np.outer(mean, mean)
    # Adding one number to every intercept changes nothing. No gradient points that way, so any floor will do.
    floor = np.tile(np.maximum(penalties / rows, 1e-10), outputs)
    solved = np.linalg.inv(hessian + np.diag(floor))
    return float((solved * spread).sum() / rows), float((solved * hessian).sum())
