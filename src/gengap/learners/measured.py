"""Errors, scores and their gaps, measured on rows."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from gengap.arrays import Array
from gengap.errors import InputError
from gengap.learners.base import Fit
from gengap.learners.points import defined_terms
from gengap.learners.tuned import Tuned
from gengap.metrics.intervals import Interval, difference_interval, mean_interval
from gengap.metrics.scores import Scores
from gengap.metrics.table import ACCURACY, ERROR, LOG_LOSS, METRICS, Metric
from gengap.samples.splits import Estimate, plain_estimate


@dataclass(frozen=True)
class CrossEntropy:
    train: float
    test: float
    gap: float
    gap_interval: Interval


@dataclass(frozen=True)
class RankScore:
    """On the unseen rows, in a metric that needs no threshold."""

    metric: str
    positive: str | None
    score: float
    interval: Interval
    baseline: float


@dataclass(frozen=True)
class Measured:
    """The scores of one fit. Each figure has an `Interval` under its name plus `_interval`.

    Attributes:
        metric, positive, threshold: the metric, the class that it is about, and any threshold that was given.
        method, test_rows: "test set" or how training rows were held out, and how many were scored.
        train_score, test_score: in the metric, on the training rows and on unseen rows.
        score_gap: how much better the training rows score. Its interval is for this very fit.
        baseline_score, baseline_accuracy: those of the best constant answer for the unseen rows.
        train_error, test_error, gap: in mean squared error, summed over outputs. For a classifier other than
            ridge, that is the error of its probabilities.
        fit_gap_interval: the interval of `gap` for this very fit. `gap_interval` is for the average over
            training sets of this size: without a test set it is far narrower, and seldom holds this fit's
            gap.
        train_accuracy, accuracy: for classes.
        cross_entropy: its `train` and `test` values, where there are probabilities.
        ranking: AUC and average precision, where one class has 80% of the rows.
        tuned: the `score` at another `threshold`, where one is clearly better.
    """

    method: str
    test_rows: int
    train_error: float
    train_error_interval: Interval
    test_error: float
    test_error_interval: Interval
    gap: float
    gap_interval: Interval
    fit_gap_interval: Interval
    train_accuracy: float | None
    train_accuracy_interval: Interval | None
    accuracy: float | None
    accuracy_interval: Interval | None
    baseline_accuracy: float | None
    cross_entropy: CrossEntropy | None
    metric: str
    positive: str | None
    train_score: float
    train_score_interval: Interval
    test_score: float
    test_score_interval: Interval
    baseline_score: float
    score_gap: float
    score_gap_interval: Interval
    ranking: tuple[RankScore, ...] = ()
    threshold: float | None = None
    tuned: Tuned | None = None


def _gap_interval(
    before: Array, after: Array, train: Scores, test: Scores, level: float, paired: bool
) -> Interval:
    if paired:
        return mean_interval(after - before, level, train.clusters)
    around_before = mean_interval(before, level, train.clusters)
    around_after = mean_interval(after, level, test.clusters)
    return difference_interval(float(after.mean()), around_after, float(before.mean()), around_before)


def positive_name(metric: Metric, classes: tuple[str, ...] | None) -> str | None:
    return None if classes is None or metric.positive is None else classes[metric.positive]


@dataclass(frozen=True)
class _Figures:
    """In one metric."""

    train: float
    train_interval: Interval
    test: float
    test_interval: Interval
    baseline: float
    gap: float
    gap_interval: Interval  # for this very fit

    @classmethod
    def of(cls, metric: Metric, train: Scores, test: Scores, level: float, unseen: Estimate) -> "_Figures":
        trained = metric.mean(defined_terms(metric, train))
        around = metric.interval(train, level)
        return cls(
            train=metric.score(trained),
            train_interval=Interval(*metric.scores(around.low, around.high)),
            test=metric.score(unseen.loss),
            test_interval=Interval(*metric.scores(unseen.low, unseen.high)),
            baseline=metric.score(metric.baseline(test.truth, test.weights)),
            gap=unseen.loss - trained,
            gap_interval=Interval(unseen.low - trained, unseen.high - trained),
        )


def _on_test_set(test: Scores, level: float, metric: Metric) -> Estimate:
    defined_terms(metric, test)
    return plain_estimate(metric, test, level)


def measure(
    train: Scores,
    test: Scores,
    metric: Metric,
    classes: tuple[str, ...] | None,
    level: float,
    method: str = "test set",
    estimate: Callable[[Metric], Estimate] | None = None,
) -> Measured:
    """With an `estimate` of the unseen loss, the test scores are of training rows that were held out."""
    paired = estimate is not None and len(test) == len(train)
    unseen = estimate or partial(_on_test_set, test, level)

    @cache
    def figures(one: Metric) -> _Figures:
        return _Figures.of(one, train, test, level, unseen(one))

    def average_gap(one: Metric) -> Interval:
        if estimate is not None and not np.isclose(figures(one).test, one.loss(test)):  # no mean over rows
            return figures(one).gap_interval
        return _gap_interval(one.terms(train), one.terms(test), train, test, level, paired)

    chosen = figures(metric)
    error = figures(ERROR)
    accuracy = figures(ACCURACY.deciding_as(metric)) if classes else None
    entropy = None if train.entropy is None or test.entropy is None else figures(LOG_LOSS)
    return Measured(
        method=method,
        test_rows=len(test),
        train_error=error.train,
        train_error_interval=error.train_interval,
        test_error=error.test,
        test_error_interval=error.test_interval,
        gap=error.gap,
        gap_interval=average_gap(ERROR),
        fit_gap_interval=error.gap_interval,
        train_accuracy=accuracy.train if accuracy else None,
        train_accuracy_interval=accuracy.train_interval if accuracy else None,
        accuracy=accuracy.test if accuracy else None,
        accuracy_interval=accuracy.test_interval if accuracy else None,
        baseline_accuracy=accuracy.baseline if accuracy else None,
        cross_entropy=CrossEntropy(entropy.train, entropy.test, entropy.gap, average_gap(LOG_LOSS))
        if entropy
        else None,
        metric=metric.name,
        positive=positive_name(metric, classes),
        train_score=chosen.train,
        train_score_interval=chosen.train_interval,
        test_score=chosen.test,
        test_score_interval=chosen.test_interval,
        baseline_score=chosen.baseline,
        score_gap=chosen.gap,
        score_gap_interval=chosen.gap_interval,
        threshold=metric.threshold.value if metric.threshold else None,
    )


def ranking(fit: Fit, test: Scores | None = None) -> tuple[RankScore, ...]:
    """On a test set, or else on the held-out rows. Nothing for a learner that gives only classes."""
    scores = test or fit.held_out
    targets = fit.samples.targets
    if not fit.settings.with_ranks or scores.ranks is None or len(np.unique(scores.ranks[:1000])) <= 2:
        return ()
    positive = int(np.bincount(targets.values).argmin()) if targets.outputs == 2 else None
    found = []
    for name in [name for name in ("roc_auc", "average_precision") if name != fit.settings.metric.name]:
        metric = METRICS[name].for_targets(targets.values, positive=positive)
        with suppress(InputError):  # the rows lack a class
            loss, low, high = _on_test_set(test, fit.settings.level, metric) if test else fit.estimate(metric)
            around = Interval(*metric.scores(low, high))
            baseline = metric.score(metric.baseline(scores.truth, scores.weights))
            found.append(
                RankScore(name, positive_name(metric, targets.classes), metric.score(loss), around, baseline)
            )
    return tuple(found)


def measure_held_out(fit: Fit) -> Measured:
    trained = fit.train_all()
    validation = fit.validation
    classes = fit.samples.targets.classes
    settings = fit.settings
    return measure(
        validation.trained or trained,
        fit.held_out,
        settings.metric,
        classes,
        settings.level,
        validation.method,
        fit.estimate,
    )
