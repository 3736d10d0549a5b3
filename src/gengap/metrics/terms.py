"""Each metric as a mean over rows.

A metric such as AUC is no mean of row losses, but to first order it moves like one. Each function
here gives one term a row: the metric's loss plus that row's influence on it. The plain mean of the
terms is the loss exactly, with the sample weights if there are any, and their spread gives its
standard error, also by group and between learners.
`positive` is the class that a metric is about; with None it is the mean over classes.
"""

from collections.abc import Callable

import numpy as np

from gengap.arrays import Array, numbered
from gengap.metrics.scores import Scores


def of_mean(values: Array, scores: Scores) -> Array:
    """The terms of the weighted mean of one value a row."""
    if scores.weights is None:
        return values
    weights = scores.relative_weights()
    mean = weights @ values / len(values)
    return mean + weights * (values - mean)


def error(scores: Scores, positive: int | None) -> Array:
    return of_mean(scores.losses, scores)


def squared_error(scores: Scores, positive: int | None) -> Array:
    """The mean over numeric outputs; for classes, the sum."""
    return error(scores, positive) / (1 if scores.truth.ndim == 1 else scores.truth.shape[1])


def root_squared_error(scores: Scores, positive: int | None) -> Array:
    """The mean of each output's own root, as in scikit-learn."""
    assert scores.residuals is not None
    weights = scores.relative_weights()
    errors = scores.residuals**2
    root = np.sqrt(weights @ errors / len(errors))
    slope = 0.5 / np.where(root > 0, root, np.inf)
    return root.mean() + weights * ((errors - root**2) * slope).mean(1)


def absolute_error(scores: Scores, positive: int | None) -> Array:
    assert scores.residuals is not None
    return of_mean(np.abs(scores.residuals).mean(1), scores)


def unexplained(scores: Scores, positive: int | None) -> Array:
    """1 − R². For a constant output it is 0 if that is predicted exactly, and otherwise 1."""
    assert scores.residuals is not None
    weights = scores.relative_weights()[:, None]
    errors = weights * scores.residuals**2
    shifted = scores.truth - scores.truth[weights.argmax()]
    deviations = weights * (shifted - (weights * shifted).mean(0)) ** 2
    varies = deviations.any(0)
    variance = np.where(varies, deviations.mean(0), np.inf)
    share = np.where(varies, errors.mean(0) / variance, errors.any(0))
    return (share + (errors - share * deviations) / variance).mean(1)


def log_loss(scores: Scores, positive: int | None) -> Array:
    assert scores.entropy is not None
    return of_mean(scores.entropy, scores)


def mistakes(scores: Scores, positive: int | None) -> Array:
    return of_mean(np.asarray(scores.labels != scores.truth, np.float64), scores)


def _hit_ratio(scores: Scores, counted: Array, of_true: float) -> Array:
    """1 − the mean, over the `counted` classes, of a class's hits over its mentions.

    A row mentions its true class by `of_true`, and its chosen class by the rest. A class with no mentions
    scores 0, as in scikit-learn.
    """
    assert scores.labels is not None
    truth = scores.truth
    chosen = scores.labels
    weights = scores.relative_weights()
    size = max(truth.max(), chosen.max(), counted.max()) + 1
    hits = truth == chosen
    mentions = of_true * np.bincount(truth, weights, size) + (1 - of_true) * np.bincount(
        chosen, weights, size
    )
    mentions[mentions == 0] = np.inf
    by_class = np.bincount(truth, weights * hits, size) / mentions
    per_hit = np.isin(np.arange(size), counted) / len(counted) / mentions
    per_mention = by_class * per_hit
    gains = hits * per_hit[truth] - of_true * per_mention[truth] - (1 - of_true) * per_mention[chosen]
    return 1 - by_class[counted].mean() - len(truth) * weights * gains


def _counted(scores: Scores, positive: int | None) -> Array:
    assert scores.labels is not None
    return np.union1d(scores.truth, scores.labels) if positive is None else np.array([positive])


def _present(scores: Scores) -> Array:
    return np.flatnonzero(np.bincount(scores.truth, scores.relative_weights()))


def balanced_mistakes(scores: Scores, positive: int | None) -> Array:
    return _hit_ratio(scores, _present(scores), of_true=1)


def recall(scores: Scores, positive: int | None) -> Array:
    """NaN with no positive rows: 0 would count against a model that has missed nothing."""
    if positive is not None and positive not in _present(scores):
        return np.full(len(scores), np.nan)
    return _hit_ratio(scores, _counted(scores, positive), of_true=1)


def precision(scores: Scores, positive: int | None) -> Array:
    return _hit_ratio(scores, _counted(scores, positive), of_true=0)


def f1(scores: Scores, positive: int | None) -> Array:
    return _hit_ratio(scores, _counted(scores, positive), of_true=0.5)


def _over_classes(scores: Scores, positive: int | None, one: Callable[[Array, Array, Array], Array]) -> Array:
    """`one` takes a class's ranks, its rows and the weights. NaN if no class has rows in and out of it."""
    ranks = scores.probabilities if scores.ranks is None else scores.ranks
    assert ranks is not None
    present = _present(scores)
    classes = present if positive is None else present[present == positive]
    if len(present) < 2 or not len(classes):
        return np.full(len(scores), np.nan)
    weights = scores.relative_weights()
    total = sum(one(ranks[:, each], scores.truth == each, weights) for each in classes)
    return np.asarray(total) / len(classes)


def _misordered(ranks: Array, inside: Array, weights: Array) -> Array:
    """For each row, the share of the other side's rows that are on the wrong side of it; ties are halves."""
    steps = numbered(ranks)

    def share_below(side: Array) -> Array:
        at_step = np.bincount(steps, weights * side)
        running = np.cumsum(at_step)
        return ((running - at_step / 2) / (running[-1] or np.nan))[steps]

    return np.where(inside, 1 - share_below(~inside), share_below(inside))


def roc_auc(scores: Scores, positive: int | None) -> Array:
    """1 − AUC, with DeLong's variance.

    Rows are ranked only against those of the same fit where they can be: fits differ in their
    intercepts, which would count against a weak model.
    """

    def one(ranks: Array, inside: Array, weights: Array) -> Array:
        shares = np.full(len(ranks), np.nan)
        for fold in () if scores.folds is None else np.unique(scores.folds):
            own = scores.folds == fold
            shares[own] = _misordered(ranks[own], inside[own], weights[own])
        if np.isnan(shares).any():
            shares = np.where(np.isnan(shares), _misordered(ranks, inside, weights), shares)
        rarer = inside if (weights * inside).mean() <= 0.5 else ~inside
        terms = np.full(len(ranks), np.average(shares[rarer], weights=weights[rarer]))
        for side in (inside, ~inside):
            deviations = shares[side] - np.average(shares[side], weights=weights[side])
            terms[side] += weights[side] * deviations / (weights * side).mean()
        return terms

    return _over_classes(scores, positive, one)


def _from_the_top(ranks: Array, inside: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Each row's step down the ranking, the positives found at each step, and all rows taken so far."""
    steps = numbered(-ranks)
    taken = np.cumsum(np.bincount(steps, weights))
    return steps, np.bincount(steps, weights * inside), np.where(taken > 0, taken, np.inf)


def _imprecision(ranks: Array, inside: Array, weights: Array) -> Array:
    steps, found, taken = _from_the_top(ranks, inside, weights)
    precisions = np.cumsum(found) / taken
    average = found @ precisions / found.sum()
    # A row also counts in the precision of every positive that does not rank above it.
    as_hit = np.cumsum((found / taken)[::-1])[::-1]
    as_taken = np.cumsum((found * precisions / taken)[::-1])[::-1]
    gains = inside * (precisions[steps] - average + as_hit[steps]) - as_taken[steps]
    return 1 - average - weights * gains / (weights * inside).mean()


def average_precision(scores: Scores, positive: int | None) -> Array:
    """1 − the mean, over positive rows, of the precision down to each."""
    return _over_classes(scores, positive, _imprecision)


def missed_at_precision(least: float, scores: Scores, positive: int | None) -> float:
    """1 − the most recall at any threshold with at least that precision. It jumps, so it has no terms."""

    def one(ranks: Array, inside: Array, weights: Array) -> Array:
        _, found, taken = _from_the_top(ranks, inside, weights)
        hits = np.cumsum(found)
        return 1 - hits[hits / taken >= least - 1e-12].max(initial=0) / hits[-1]

    return float(_over_classes(scores, positive, one).mean())
