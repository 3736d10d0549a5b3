"""Errors and their gap, measured on rows."""

from dataclasses import dataclass

from gengap.arrays import Array
from gengap.theory.intervals import Interval, difference_interval, mean_interval, rate_interval
from gengap.theory.scores import Scores


@dataclass(frozen=True)
class Measured:
    """Mean squared errors, summed over outputs. Accuracies are None for regression."""

    method: str  # "test set", "leave-one-out" or "leave-group-out"
    test_rows: int
    train_error: float
    train_error_interval: Interval
    test_error: float
    test_error_interval: Interval
    gap: float
    gap_interval: Interval
    train_accuracy: float | None
    train_accuracy_interval: Interval | None
    accuracy: float | None
    accuracy_interval: Interval | None


def _accuracy(scores: Scores, level: float, clusters: Array | None) -> tuple[float | None, Interval | None]:
    if scores.correct is None:
        return None, None
    return float(scores.correct.mean()), rate_interval(scores.correct, level, clusters)


def measure(
    train: Scores,
    test: Scores,
    level: float,
    train_clusters: Array | None,
    test_clusters: Array | None,
    rotation: str | None = None,
) -> Measured:
    """With a `rotation`, both scores are of the same rows, and the gap is paired."""
    trained = float(train.losses.mean())
    tested = float(test.losses.mean())
    around_trained = mean_interval(train.losses, level, train_clusters)
    around_tested = mean_interval(test.losses, level, test_clusters)
    if rotation is None:
        around_gap = difference_interval(tested, around_tested, trained, around_trained)
    else:
        around_gap = mean_interval(test.losses - train.losses, level, train_clusters)
    train_accuracy, around_train_accuracy = _accuracy(train, level, train_clusters)
    accuracy, around_accuracy = _accuracy(test, level, test_clusters)
    return Measured(
        method=rotation or "test set",
        test_rows=len(test.losses),
        train_error=trained,
        train_error_interval=around_trained,
        test_error=tested,
        test_error_interval=around_tested,
        gap=tested - trained,
        gap_interval=around_gap,
        train_accuracy=train_accuracy,
        train_accuracy_interval=around_train_accuracy,
        accuracy=accuracy,
        accuracy_interval=around_accuracy,
    )
