"""One size on a measured learning curve."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gengap.arrays import Array
from gengap.curves.observed import MANY_RUNS, Observed
from gengap.errors import InputError
from gengap.metrics.intervals import critical_value, standard_error
from gengap.metrics.scores import Scores
from gengap.metrics.table import Metric
from gengap.samples.splits import Estimate


class Point(NamedTuple):
    """Losses, as means over the fits of one size."""

    size: float
    train: float
    test: float
    low: float
    high: float


def defined_terms(metric: Metric, scores: Scores) -> Array:
    terms = metric.terms(scores)
    if np.isnan(terms).any():
        raise InputError(
            f"{metric.name} needs rows both in and out of a class, but the {len(scores):,} rows to be scored "
            "have only one of the two. Use more rows, or another metric."
        )
    return terms


def _training_loss(metric: Metric, trained: Sequence[Scores]) -> float:
    terms = np.concatenate([np.full(len(scores), metric.loss(scores)) for scores in trained])
    known = terms[~np.isnan(terms)]
    return metric.mean(known) if len(known) else np.nan


def folds_point(metric: Metric, size: float, trained: Sequence[Scores], held: Estimate) -> Point:
    return Point(size, _training_loss(metric, trained), *held)


def subsets_point(
    metric: Metric, size: float, trained: Sequence[Scores], held: Sequence[Scores], level: float
) -> Point | None:
    """From fits that were each scored on many other rows. None if the metric is undefined on all of them."""
    scored = [(scores, metric.terms(scores)) for scores in held]
    scored = [(scores, terms) for scores, terms in scored if not np.isnan(terms).any()]
    if not scored:
        return None
    by_draw = np.array([metric.mean(terms) for _, terms in scored])
    places = [scores.rows for scores, _ in scored if scores.rows is not None]
    count = max(rows.max() for rows in places) + 1
    totals = np.zeros(count)
    times = np.zeros(count)
    clusters = np.zeros(count, int)
    for rows, (scores, terms) in zip(places, scored, strict=True):
        totals[rows] += terms
        times[rows] += 1
        if scores.clusters is not None:
            clusters[rows] = scores.clusters
    seen = times > 0
    grouped = held[0].clusters is not None
    from_rows = standard_error(totals[seen] / times[seen], clusters[seen] if grouped else None)
    from_draws = standard_error(by_draw) * critical_value(level, max(len(by_draw) - 1, 1))
    half = float(np.hypot(from_rows * critical_value(level), from_draws))
    test = float(by_draw.mean())
    high = min(test + half, 1) if metric.bounded else test + half
    return Point(size, _training_loss(metric, trained), test, max(test - half, 0), high)


def observed(
    points: list[Point], metric: Metric, baseline: float, level: float, runs: float = MANY_RUNS
) -> Observed:
    """What the curve model reads."""
    sizes, train, test, _, high = np.array(points).T
    known = np.isfinite(train).all()
    return Observed(sizes, test, train if known else None, high[-1], level, metric.family, baseline, runs)
