"""Errors and their gap, measured on rows."""

from dataclasses import dataclass

from gengap.analysis.fitting import Scores
from gengap.arrays import Array
from gengap.theory.intervals import Interval, difference_interval, mean_interval, rate_interval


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
    method: str,
    train: Scores,
    test: Scores,
    level: float,
    train_clusters: Array | None,
    test_clusters: Array | None,
) -> Measured:
    """With any method but "test set", both scores are of the same rows, and the gap is paired."""
    trained, around_trained = float(train.losses.mean()), mean_interval(train.losses, level, train_clusters)
    tested, around_tested = float(test.losses.mean()), mean_interval(test.losses, level, test_clusters)
    if method == "test set":
        around_gap = difference_interval(tested, around_tested, trained, around_trained)
    else:
        around_gap = mean_interval(test.losses - train.losses, level, train_clusters)
    return Measured(
        method,
        len(test.losses),
        trained,
        around_trained,
        tested,
        around_tested,
        tested - trained,
        around_gap,
        *_accuracy(train, level, train_clusters),
        *_accuracy(test, level, test_clusters),
    )
