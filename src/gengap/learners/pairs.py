"""Fits set against each other, by their held-out scores."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from gengap.arrays import Array
from gengap.learners.base import Fit
from gengap.metrics.intervals import standard_error
from gengap.metrics.paired import is_clear, is_clearly_better
from gengap.metrics.scores import Scores
from gengap.metrics.table import ERROR


def _rows(scores: Scores) -> Array:
    return np.arange(len(scores)) if scores.rows is None else scores.rows


def paired_scores(fits: Sequence[Fit]) -> list[Scores]:
    """Each fit's scores on the rows that all of them held out, in the order of those rows."""
    held = [fit.held_out for fit in fits]
    common = reduce(np.intersect1d, map(_rows, held))
    return [one.select(np.flatnonzero(np.isin(_rows(one), common))) for one in held]


def is_clearly_harder(fit: Fit, other: Fit) -> bool:
    """Whether the estimate of `fit` for its unseen rows lies clearly above that of `other` for its own."""
    metric = fit.settings.metric
    noise = standard_error(metric.terms(other.held_out), other.held_out.clusters)
    loss = fit.estimate(metric).loss
    return is_clear(loss - other.estimate(metric).loss, noise, loss)


def is_harder_row_by_row(fit: Fit, other: Fit) -> bool:
    """Whether its estimate is higher at all, and it does clearly worse on the rows that both held out."""
    metric = fit.settings.metric
    hard, easy = paired_scores([fit, other])
    if not 0 < len(hard) == len(easy) or fit.estimate(metric).loss <= other.estimate(metric).loss:
        return False
    hard = replace(hard, clusters=easy.clusters) if hard.clusters is None else hard
    return is_clearly_better(metric, easy, hard) or is_clearly_better(ERROR, easy, hard)
