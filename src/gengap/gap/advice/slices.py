"""Where a model is weakest. A slice is found on half of the unseen rows, and measured on the others."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gengap.arrays import Array
from gengap.gap.causes.losses import FEWEST_ROWS, Scored, halves
from gengap.gap.causes.regions import high_regions
from gengap.gap.causes.state import Side
from gengap.metrics.metric import Family, Metric
from gengap.metrics.table import ACCURACY, SQUARED_ERROR

MOST_SLICES, MOST_CLASSES = 3, 2
TRIED = 8
FOUND = 3.0  # standard errors, on the first half
WORSE = 1.25  # times the loss of the other rows
OVERLAP = 0.6  # share of a slice's rows that are in an earlier one, above which it is the same finding


@dataclass(frozen=True)
class Slice:
    """Rows on which the model is weak. Its figures are from the half of the rows that did not choose it.

    Attributes:
        where, column, share: the rows in words, their column (None for a class), and their share of all rows.
        metric, score, low, high: their score, with its interval.
        other_score: that of the other rows.
    """

    where: str
    column: str | None
    share: float
    metric: str
    score: float
    low: float
    high: float
    other_score: float


def _plain_metric(scored: Scored) -> Metric:
    """Choose a metric that is a mean over rows, since an AUC or an R² within a slice says little."""
    metric = scored.metric
    is_mean = metric.family in (Family.RATE, Family.MEAN) or metric.name == SQUARED_ERROR.name
    if is_mean and not metric.is_resampled:
        return metric
    return SQUARED_ERROR if scored.scores.labels is None else replace(ACCURACY, threshold=metric.threshold)


def _confirmed(scored: Scored, inside: Array, where: str, column: str | None, level: float) -> Slice | None:
    if min(inside.sum(), (~inside).sum()) < FEWEST_ROWS:
        return None
    own, others = scored.select(inside), scored.select(~inside)
    loss, other_loss = own.loss(), others.loss()
    excess = loss - other_loss
    if not excess.is_clear(0) or excess.value <= (WORSE - 1) * abs(other_loss.value):
        return None
    metric = scored.metric
    around = metric.interval(own.scores, level)
    scores = metric.score(loss.value), *metric.scores(around.low, around.high), metric.score(other_loss.value)
    return Slice(where, column, float(inside.mean()), metric.name, *scores)


def _by_column(first: Side, second: Side, level: float) -> Iterator[Slice]:
    covered = np.zeros(len(second.table), bool)
    for region in high_regions(first.table, first.scored.metric.terms(first.scored.scores))[:TRIED]:
        inside = region.holds(second.table.values)
        if region.deviations < FOUND or (covered & inside).sum() > OVERLAP * inside.sum():
            continue
        name = first.table.features[region.column].name
        if found := _confirmed(second.scored, inside, region.words(first.table), name, level):
            covered |= inside
            yield found


def _by_class(first: Scored, second: Scored, classes: tuple[str, ...], level: float) -> Iterator[Slice]:
    terms, truth = first.metric.terms(first.scores), first.scores.truth
    excess = np.bincount(truth, terms - terms.mean()) / np.sqrt(np.maximum(np.bincount(truth), 1))
    for place in np.argsort(-excess, kind="stable")[:MOST_CLASSES]:
        where = f"the class is {classes[place]!r}"
        if found := _confirmed(second, second.scores.truth == place, where, None, level):
            yield found


def weakest_slices(side: Side, classes: tuple[str, ...] | None, level: float) -> tuple[Slice, ...]:
    side = replace(side, scored=replace(side.scored, metric=_plain_metric(side.scored)))
    first, second = map(side.select, halves(side.scored.units))
    if min(len(first.table), len(second.table)) < 2 * FEWEST_ROWS:
        return ()
    of_classes = _by_class(first.scored, second.scored, classes, level) if classes else ()
    return *list(_by_column(first, second, level))[:MOST_SLICES], *of_classes
