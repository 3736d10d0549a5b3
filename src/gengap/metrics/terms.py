"""Each metric as a mean over rows.

A metric such as AUC is no mean of row losses, but to first order it moves like one. Each function
here gives one term a row: the metric's loss plus that row's influence on it. The mean of the terms
is the loss exactly, and their spread gives its standard error, also by group and between learners.
`positive` is the class that a metric is about; with None it is the mean over classes.
"""

from collections.abc import Callable

import numpy as np

from gengap.arrays import Array
from gengap.metrics.scores import Scores


def error(scores: Scores, positive: int | None) -> Array:
    return scores.losses


def squared_error(scores: Scores, positive: int | None) -> Array:
    """The mean over numeric outputs; for classes, the sum."""
    return scores.losses if scores.truth.ndim == 1 else scores.losses / scores.truth.shape[1]


def absolute_error(scores: Scores, positive: int | None) -> Array:
    assert scores.residuals is not None
    return np.abs(scores.residuals).mean(1)


def unexplained(scores: Scores, positive: int | None) -> Array:
    """1 − R². For a constant output it is 0 if that is predicted exactly, and otherwise 1."""
    assert scores.residuals is not None
    errors = scores.residuals**2
    shifted = scores.truth - scores.truth[0]
    deviations = (shifted - shifted.mean(0)) ** 2
    varies = deviations.any(0)
    variance = np.where(varies, deviations.mean(0), np.inf)
    share = np.where(varies, errors.mean(0) / variance, errors.any(0))
    return (share + (errors - share * deviations) / variance).mean(1)


def log_loss(scores: Scores, positive: int | None) -> Array:
    assert scores.entropy is not None
    return scores.entropy


def mistakes(scores: Scores, positive: int | None) -> Array:
    return np.asarray(scores.labels != scores.truth, np.float64)


def balanced_mistakes(scores: Scores, positive: int | None) -> Array:
    wrong = mistakes(scores, positive)
    _, classes, counts = np.unique(scores.truth, return_inverse=True, return_counts=True)
    rates = np.bincount(classes, wrong) / counts
    weights = len(wrong) / (len(counts) * counts)
    return rates.mean() + (wrong - rates[classes]) * weights[classes]


def f1(scores: Scores, positive: int | None) -> Array:
    """1 − F₁, where a class's F₁ is twice its hits over its true and its predicted rows together."""
    assert scores.labels is not None
    truth = scores.truth
    chosen = scores.labels
    size = max(truth.max(), chosen.max(), positive or 0) + 1
    hits = truth == chosen
    mentions = np.bincount(truth, minlength=size) + np.bincount(chosen, minlength=size)
    counted = mentions > 0 if positive is None else np.arange(size) == positive
    weights = counted / counted.sum() / np.maximum(mentions, 1)
    by_class = 2 * np.bincount(truth, hits, size) / np.maximum(mentions, 1)
    gains = 2 * hits * weights[truth] - (by_class * weights)[truth] - (by_class * weights)[chosen]
    return 1 - by_class[counted].mean() - len(truth) * gains


def _over_classes(scores: Scores, positive: int | None, one: Callable[[Array, Array], Array]) -> Array:
    """NaN if no class has rows both in and out of it."""
    assert scores.ranks is not None
    present = np.unique(scores.truth)
    classes = present if positive is None else present[present == positive]
    if len(present) < 2 or not len(classes):
        return np.full(len(scores), np.nan)
    total = sum(one(scores.ranks[:, each], scores.truth == each) for each in classes)
    return np.asarray(total) / len(classes)


def _share_below(values: Array, others: Array) -> Array:
    """Of `others`, with ties as halves."""
    ordered = np.sort(others)
    ends = np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")
    return ends / (2 * len(others))


def _misordered(ranks: Array, inside: Array, folds: Array) -> Array:
    """For each row, the share of the other side's rows in its fold that are on the wrong side of it."""
    shares = np.empty(len(ranks))
    for fold in np.unique(folds):
        ins = (folds == fold) & inside
        outs = (folds == fold) & ~inside
        if ins.any() and outs.any():
            shares[ins] = 1 - _share_below(ranks[ins], ranks[outs])
            shares[outs] = _share_below(ranks[outs], ranks[ins])
        else:
            shares[ins | outs] = np.nan
    return shares


def roc_auc(scores: Scores, positive: int | None) -> Array:
    """1 − AUC, with DeLong's variance.

    Rows are ranked only against those of the same fit where they can be: fits differ in their
    intercepts, which would count against a weak model.
    """
    together = np.zeros(len(scores), int)

    def one(ranks: Array, inside: Array) -> Array:
        shares = _misordered(ranks, inside, together if scores.folds is None else scores.folds)
        if np.isnan(shares).any():
            shares = np.where(np.isnan(shares), _misordered(ranks, inside, together), shares)
        rarer = inside if inside.mean() <= 0.5 else ~inside
        terms = np.full(len(ranks), shares[rarer].mean())
        for side in (inside, ~inside):
            terms[side] += (shares[side] - shares[side].mean()) / side.mean()
        return terms

    return _over_classes(scores, positive, one)


def _imprecision(ranks: Array, inside: Array) -> Array:
    _, steps = np.unique(-ranks, return_inverse=True)
    found = np.bincount(steps, inside)
    taken = np.cumsum(np.bincount(steps))
    precision = np.cumsum(found) / taken
    average = found @ precision / found.sum()
    # A row also counts in the precision of every positive that does not rank above it.
    as_hit = np.cumsum((found / taken)[::-1])[::-1]
    as_taken = np.cumsum((found * precision / taken)[::-1])[::-1]
    gains = inside * (precision[steps] - average + as_hit[steps]) - as_taken[steps]
    return 1 - average - gains / inside.mean()


def average_precision(scores: Scores, positive: int | None) -> Array:
    """1 − the mean, over positive rows, of the precision down to each."""
    return _over_classes(scores, positive, _imprecision)
