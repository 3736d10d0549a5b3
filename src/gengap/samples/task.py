"""Classes or numbers? The one place where that is guessed."""

from typing import Literal

import numpy as np

from gengap.arrays import Array
from gengap.errors import InputError, option
from gengap.notes import decide

Task = Literal["auto", "regression", "classification"]

FEW_CLASSES = 20  # up to this many whole numbers are classes, however they are numbered


def check_task(task: str) -> None:
    if task not in ("auto", "regression", "classification"):
        raise InputError(f"task must be 'auto', 'regression' or 'classification', not {task!r}.")


def is_one_hot(labels: Array) -> bool:
    return labels.ndim == 2 and bool(((labels == 0) | (labels == 1)).all() and (labels.sum(1) == 1).all())


def _looks_like_classes(values: Array, counts: Array) -> bool:
    """Few distinct whole numbers, or many that are numbered from 0 or 1 and about equally common."""
    repeated = 2 <= len(values) <= counts.sum() / 2
    numbered = values[0] in (0, 1) and len(values) >= 0.8 * (float(values[-1]) + 1)
    even = counts.max() <= 3 * counts.mean() + 5
    return bool(repeated and (len(values) <= FEW_CLASSES or (numbered and even)))


def guess_task(labels: Array, expected: Task = "auto") -> Task:
    """`expected` is what the learner, the metric or the predictions are for. It wins where it can be true."""
    if labels.dtype == object:
        return "classification"
    if expected == "regression":
        return expected
    if labels.ndim > 1:
        return "classification" if is_one_hot(labels) else "regression"
    if labels.dtype == bool:
        return "classification"
    if (labels != np.round(labels)).any():
        return "regression"
    values, counts = np.unique(labels, return_counts=True)
    if expected == "classification" and len(values) <= max(len(labels) / 2, FEW_CLASSES):
        return expected
    task: Task = "classification" if _looks_like_classes(values, counts) else "regression"
    other = option("task", "regression" if task == "classification" else "classification")
    wording = "The target has {count:,} distinct whole numbers, so this is {task}; {other} overrides that."
    decide("task", wording, count=len(values), task=task, other=other)
    return task
