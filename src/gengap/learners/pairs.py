"""Fits set against each other, by their held-out scores."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from gengap.learners.base import Fit
from gengap.metrics.intervals import standard_error
from gengap.metrics.metric import Metric
from gengap.metrics.paired import is_clear, is_clear_gain, is_clearly_better
from gengap.metrics.scores import Scores

ROUNDING = 1e-6  # of the best constant answer's loss; two perfect fits differ by less


def paired_scores(fits: Sequence[Fit]) -> list[Scores]:
    """Each fit's scores on the rows that all of them held out, in the order of those rows."""
    held = [fit.held_out for fit in fits]
    common = reduce(np.intersect1d, map(Scores.places, held))
    return [one.select(np.flatnonzero(np.isin(one.places(), common))) for one in held]


def _exceeds(metric: Metric, loss: float, other: float, held: Scores, noise: float) -> bool:
    rounding = ROUNDING * np.nan_to_num(abs(metric.baseline(held.truth, held.weights)))
    return is_clear(loss - other, noise + rounding, loss)


def is_clearly_harder(fit: Fit, other: Fit) -> bool:
    """Whether the loss of `fit` on its unseen rows lies clearly above that of `other` on its own.

    Where either split could hold out any row, only the rows that both did hold out count. A few outliers
    among the others would pass for a difference.
    """
    metric = fit.settings.metric
    held = other.held_out
    losses = fit.estimate(metric).loss, other.estimate(metric).loss
    if fit.samples.split.is_exchangeable and other.samples.split.is_exchangeable:
        hard, easy = paired_scores([fit, other])
        if len(hard) and len(easy):
            held, losses = easy, (metric.loss(hard), metric.loss(easy))
    return _exceeds(metric, *losses, held, standard_error(metric.terms(held), held.clusters))


def is_harder_row_by_row(fit: Fit, other: Fit) -> bool:
    """Whether it does clearly worse on the rows that both held out.

    Fits to earlier rows have fewer of them, so a split by order must also have a materially higher estimate.
    """
    hard, easy = paired_scores([fit, other])
    split = fit.samples.split
    metric = fit.settings.metric
    if not 0 < len(hard) == len(easy) or not metric.loss(hard):
        return False
    losses = fit.estimate(metric).loss, other.estimate(metric).loss
    if split.kind != "groups" and not _exceeds(metric, *losses, other.held_out, 0):
        return False
    clusters = easy.clusters if hard.clusters is None else hard.clusters
    before = np.sqrt(hard.losses)  # in absolute errors, one outlying label cannot hide the rest
    after = np.sqrt(easy.losses)
    is_farther = is_clear_gain(before - after, before.mean(), clusters)
    return is_farther or is_clearly_better(metric, easy, replace(hard, clusters=clusters))
