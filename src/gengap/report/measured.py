"""Measured errors in a sentence and a table."""

from gengap.learners.measured import Measured
from gengap.report.document import Grid
from gengap.report.wording import interval, number, percent


def gap_sentence(subject: str, measured: Measured, level: float) -> str:
    sentence = (
        f"{subject} is {number(measured.gap)} ({level:.0%} interval {interval(measured.gap_interval)}): "
        f"squared error is {number(measured.train_error)} on training rows and {number(measured.test_error)} "
        "on unseen rows."
    )
    if measured.accuracy is None:
        return sentence
    return f"{sentence} Accuracy is {percent(measured.train_accuracy)} and {percent(measured.accuracy)}."


def measured_table(measured: Measured, level: float) -> Grid:
    rows = [
        ["Train error", number(measured.train_error, 4), interval(measured.train_error_interval)],
        [
            f"Test error ({measured.method})",
            number(measured.test_error, 4),
            interval(measured.test_error_interval),
        ],
        ["Gap", number(measured.gap, 4), interval(measured.gap_interval)],
    ]
    if measured.accuracy is not None:
        rows.append(
            [
                "Train accuracy",
                percent(measured.train_accuracy),
                interval(measured.train_accuracy_interval, percent),
            ]
        )
        rows.append(
            ["Test accuracy", percent(measured.accuracy), interval(measured.accuracy_interval, percent)]
        )
    return Grid(["", "Value", f"{level:.0%} interval"], rows)
