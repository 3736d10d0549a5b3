"""Errors, scores and their gaps, measured on rows."""

from collections.abc import Callable
from dataclasses import dataclass

from gengap.arrays import Array
from gengap.learners.points import defined_terms
from gengap.metrics.intervals import Interval, difference_interval, mean_interval, rate_interval, wider
from gengap.metrics.scores import Scores
from gengap.metrics.table import ACCURACY, ERROR, Metric


@dataclass(frozen=True)
class CrossEntropy:
    train: float
    test: float
    gap: float
    gap_interval: Interval


@dataclass(frozen=True)
class Measured:
    """Errors are mean squared errors, summed over outputs. Accuracies are None for regression."""

    method: str  # "test set", or how training rows were held out
    test_rows: int
    train_error: float
    train_error_interval: Interval
    test_error: float
    test_error_interval: Interval
    gap: float
    gap_interval: Interval  # for the average over training sets of this size
    fit_gap_interval: Interval  # for this very fit, whose training error is known exactly
    train_accuracy: float | None
    train_accuracy_interval: Interval | None
    accuracy: float | None
    accuracy_interval: Interval | None
    baseline_accuracy: float | None  # of always answering the commonest class
    cross_entropy: CrossEntropy | None  # where there are probabilities
    metric: str
    positive: str | None  # the class that the metric is about
    train_score: float
    train_score_interval: Interval
    test_score: float
    test_score_interval: Interval
    baseline_score: float  # of the best constant predictor for the test rows
    score_gap: float  # how much better the training rows score
    score_gap_interval: Interval  # for this very fit


def _accuracy(scores: Scores, level: float) -> tuple[float | None, Interval | None]:
    correct = scores.correct
    if correct is None:
        return None, None
    return float(correct.mean()), rate_interval(correct, level, scores.clusters)


def _gap_interval(
    before: Array, after: Array, train: Scores, test: Scores, level: float, paired: bool
) -> Interval:
    if paired:
        return mean_interval(after - before, level, train.clusters)
    around_before = mean_interval(before, level, train.clusters)
    around_after = mean_interval(after, level, test.clusters)
    return difference_interval(float(after.mean()), around_after, float(before.mean()), around_before)


def _cross_entropy(train: Scores, test: Scores, level: float, paired: bool) -> CrossEntropy | None:
    if train.entropy is None or test.entropy is None:
        return None
    trained = float(train.entropy.mean())
    tested = float(test.entropy.mean())
    around = _gap_interval(train.entropy, test.entropy, train, test, level, paired)
    return CrossEntropy(trained, tested, tested - trained, around)


def lowered(around: Interval, gain: float) -> Interval:
    return Interval(around.low * gain, around.high)


def positive_name(metric: Metric, classes: tuple[str, ...] | None) -> str | None:
    return None if classes is None or metric.positive is None else classes[metric.positive]


def measure(
    train: Scores,
    test: Scores,
    metric: Metric,
    classes: tuple[str, ...] | None,
    level: float,
    rotation: str | None = None,
    inflation: float = 1.0,
    gain: Callable[[Metric], float] = lambda _: 1.0,
) -> Measured:
    """With a `rotation`, the test scores are of training rows that were held out.

    Their intervals are then wider by `inflation`, and their least loss is multiplied by its `gain`.
    """
    test_level = wider(level, inflation)
    paired = rotation is not None and len(test) == len(train)
    trained = float(train.losses.mean())
    tested = float(test.losses.mean())
    train_accuracy, around_train_accuracy = _accuracy(train, level)
    accuracy, around_accuracy = _accuracy(test, test_level)
    train_loss = metric.mean(defined_terms(metric, train))
    test_loss = metric.mean(defined_terms(metric, test))
    around_train = metric.interval(train, level)
    around_test = lowered(metric.interval(test, test_level), gain(metric))
    around_error = lowered(mean_interval(test.losses, test_level, test.clusters), gain(ERROR))
    if around_accuracy is not None:
        around_accuracy = Interval(around_accuracy.low, 1 - (1 - around_accuracy.high) * gain(ACCURACY))
    return Measured(
        method=rotation or "test set",
        test_rows=len(test),
        train_error=trained,
        train_error_interval=mean_interval(train.losses, level, train.clusters),
        test_error=tested,
        test_error_interval=around_error,
        gap=tested - trained,
        gap_interval=_gap_interval(train.losses, test.losses, train, test, level, paired),
        fit_gap_interval=Interval(around_error.low - trained, around_error.high - trained),
        train_accuracy=train_accuracy,
        train_accuracy_interval=around_train_accuracy,
        accuracy=accuracy,
        accuracy_interval=around_accuracy,
        baseline_accuracy=1 - ACCURACY.baseline(test.truth) if classes else None,
        cross_entropy=_cross_entropy(train, test, level, paired),
        metric=metric.name,
        positive=positive_name(metric, classes),
        train_score=metric.score(train_loss),
        train_score_interval=Interval(*metric.scores(around_train.low, around_train.high)),
        test_score=metric.score(test_loss),
        test_score_interval=Interval(*metric.scores(around_test.low, around_test.high)),
        baseline_score=metric.score(metric.baseline(test.truth)),
        score_gap=test_loss - train_loss,
        score_gap_interval=Interval(around_test.low - train_loss, around_test.high - train_loss),
    )
