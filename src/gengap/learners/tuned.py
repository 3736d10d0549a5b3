"""The score at a better threshold, where the usual one is all that holds F1 or recall down."""

from dataclasses import dataclass, replace

import numpy as np

from gengap.arrays import Array
from gengap.learners.base import Fit
from gengap.metrics.intervals import Interval
from gengap.metrics.paired import is_clear_gain
from gengap.metrics.scores import Need, Scores, Threshold
from gengap.metrics.table import METRICS
from gengap.metrics.thresholds import best_threshold
from gengap.samples.splits import at_most, plain_estimate

PARTS = 5
TUNING_ROWS = 20_000  # more would not move one number
WORTH_TUNING = 0.05  # the least gain worth a second score: in the metric, and in F1 over a constant answer
LEAST_F1_GAIN = 0.02  # with less, recall has only been bought with precision


@dataclass(frozen=True)
class Tuned:
    """The threshold has the best F1 on held-out rows, and no row is scored at one that it helped choose."""

    threshold: float
    score: float
    interval: Interval
    precision: float


def _threshold(fit: Fit, scores: Scores) -> Threshold:
    metric = fit.settings.metric
    assert metric.positive is not None
    rows = at_most(np.arange(len(scores)), TUNING_ROWS, np.random.default_rng(fit.settings.seed))
    return Threshold(metric.positive, best_threshold(metric, scores.select(rows), metric.positive))


def _parts(held: Scores, seed: int) -> Array:
    """Whole folds, where there are several, and otherwise whole groups."""
    has_folds = held.folds is not None and len(np.unique(held.folds)) > 1
    units = np.unique(held.folds, return_inverse=True)[1] if has_folds else held.units()  # type: ignore[call-overload]
    return np.random.default_rng(seed).permutation(units.max() + 1)[units] % PARTS


def _cross_fitted(fit: Fit, held: Scores) -> Array:
    """Each part's classes, at the threshold that the other parts choose."""
    assert held.labels is not None and held.probabilities is not None
    labels = held.labels.copy()
    parts = _parts(held, fit.settings.seed)
    for part in np.unique(parts):
        inside = parts == part
        if not inside.all():
            labels[inside] = _threshold(fit, held.select(~inside)).choose(held.probabilities[inside])
    return labels


def tuned_score(fit: Fit, test: Scores | None = None) -> Tuned | None:
    """On a test set, or else on the held-out rows. None unless it is clearly better."""
    settings = fit.settings
    metric = settings.metric
    if settings.need is not Need.ANY_THRESHOLD or fit.no_refits:
        return None
    held = fit.held_out
    before = test or held
    if before.probabilities is None:
        return None
    threshold = _threshold(fit, held)
    labels = threshold.choose(before.probabilities) if test else _cross_fitted(fit, held)
    after = replace(before, labels=labels)
    f1, precision = (replace(METRICS[name], positive=metric.positive) for name in ("f1", "precision"))
    gains = metric.terms(before) - metric.terms(after)
    is_clear = gains.mean() > WORTH_TUNING and is_clear_gain(gains, 0, before.clusters)
    to_beat = min(f1.loss(before) - LEAST_F1_GAIN, f1.baseline(before.truth, before.weights) - WORTH_TUNING)
    if not (is_clear and f1.loss(after) < to_beat):
        return None
    estimate = plain_estimate if test else fit.samples.split.estimate
    loss, low, high = estimate(metric, after, settings.level)
    around = Interval(*metric.scores(low, high))
    return Tuned(threshold.value, metric.score(loss), around, precision.score(precision.loss(after)))
