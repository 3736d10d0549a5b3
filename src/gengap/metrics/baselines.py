"""The loss of the best answer that ignores the inputs, for each metric."""

import numpy as np
from scipy import special

from gengap.arrays import Array


def _shares(truth: Array, positive: int | None, weights: Array | None) -> Array:
    """The share of the positive class, or if there is none, of each class that occurs."""
    totals = np.bincount(truth, weights, minlength=(positive or 0) + 1)
    shares = totals / totals.sum()
    return shares[shares > 0] if positive is None else shares[[positive]]


def _variances(truth: Array, weights: Array | None) -> Array:
    return np.average((truth - np.average(truth, 0, weights)) ** 2, 0, weights)


def error(truth: Array, positive: int | None, weights: Array | None) -> float:
    if truth.ndim > 1:
        return float(_variances(truth, weights).sum())
    return float(1 - (_shares(truth, None, weights) ** 2).sum())


def squared_error(truth: Array, positive: int | None, weights: Array | None) -> float:
    return error(truth, positive, weights) / (truth.shape[1] if truth.ndim > 1 else 1)


def root_squared_error(truth: Array, positive: int | None, weights: Array | None) -> float:
    return float(np.sqrt(_variances(truth, weights)).mean())


def absolute_error(truth: Array, positive: int | None, weights: Array | None) -> float:
    median = np.quantile(truth, 0.5, axis=0, method="inverted_cdf", weights=weights)
    return float(np.average(np.abs(truth - median).mean(1), weights=weights))


def log_loss(truth: Array, positive: int | None, weights: Array | None) -> float:
    return float(special.entr(_shares(truth, None, weights)).sum())


def mistakes(truth: Array, positive: int | None, weights: Array | None) -> float:
    return float(1 - _shares(truth, None, weights).max())


def balanced_mistakes(truth: Array, positive: int | None, weights: Array | None) -> float:
    return 1 - 1 / len(_shares(truth, None, weights))


def f1(truth: Array, positive: int | None, weights: Array | None) -> float:
    """Always answering the positive class, or the commonest."""
    shares = _shares(truth, positive, weights)
    return float(1 - 2 * shares.max() / (1 + shares.max()) / len(shares))


def precision(truth: Array, positive: int | None, weights: Array | None) -> float:
    shares = _shares(truth, positive, weights)
    return float(1 - shares.max() / len(shares))


def guessing(truth: Array, positive: int | None, weights: Array | None) -> float:
    """1 − the class's share: the average precision of a constant, and the recall of a guess by the shares."""
    return float(1 - _shares(truth, positive, weights).mean())


def missed_at_precision(least: float, truth: Array, positive: int | None, weights: Array | None) -> float:
    return float((_shares(truth, positive, weights) < least).mean())
