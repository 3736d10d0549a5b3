"""Classes or numbers? The one place where that is guessed."""

from typing import Literal

import numpy as np

from gengap.arrays import Array
from gengap.errors import InputError, option
from gengap.geometry.nearby import nearby
from gengap.metrics.paired import is_clear_gain
from gengap.notes import decide
from gengap.rows.base import Rows
from gengap.samples import points

Task = Literal["auto", "regression", "classification"]

FEW_CLASSES = 20  # up to this many whole numbers are classes, however they are numbered
FEW_GRADES = 7  # up to this many are classes even if they are ordered, as stars and grades are
CLOSER = 0.7  # of the step by chance; among numbered classes, alike ones are somewhat close too
UNEVEN = 5  # times as many rows in the commonest value of a scale as in its rarest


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


def _are_ratings(ranks: Array, inputs: Rows, categorical: Array | None, share: float) -> bool:
    """Whether the labels of alike rows, where they differ, do so by clearly under this share of chance."""
    rows = points.spread_rows(len(ranks), points.SURVEYED_ROWS)
    places = points.as_points(*points.as_dense(inputs.operand(rows), categorical))
    ranks = ranks[rows]
    steps = np.abs(ranks[nearby(places, 1)[1][:, 0]] - ranks)
    distances = np.abs(np.subtract.outer(*[np.arange(ranks.max() + 1)] * 2))
    shares = np.bincount(ranks) / len(ranks)
    by_chance = (distances @ shares / np.maximum(1 - shares, 1e-9))[ranks]
    return is_clear_gain((share * by_chance - steps)[steps > 0], by_chance.mean())


def guess_task(
    labels: Array, expected: Task = "auto", inputs: Rows | None = None, categorical: Array | None = None
) -> Task:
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
    values, ranks, counts = np.unique(labels, return_inverse=True, return_counts=True)
    if expected == "classification" and len(values) <= max(len(labels) / 2, FEW_CLASSES):
        return expected
    task: Task = "classification" if _looks_like_classes(values, counts) else "regression"
    # Classes that are numbered in the order of a taxonomy have alike neighbours too, but come in even shares.
    is_numbered = values[0] in (0, 1)
    may_be_scale = len(values) > FEW_GRADES and (not is_numbered or counts.max() > UNEVEN * counts.min())
    if task == "classification" and may_be_scale and inputs is not None and inputs.is_numeric:
        task = (
            "regression" if _are_ratings(ranks, inputs, categorical, CLOSER if is_numbered else 1) else task
        )
    other = option("task", "regression" if task == "classification" else "classification")
    wording = "The target has {count:,} distinct whole numbers, so this is {task}; {other} overrides that."
    decide("task", wording, count=len(values), task=task, other=other)
    return task
