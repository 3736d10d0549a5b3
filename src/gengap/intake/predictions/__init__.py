"""Labels and the predictions of any models, from arrays or from a table of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gengap.arrays import Array
from gengap.errors import InputError, option
from gengap.formats import files, tables
from gengap.formats.options import ReadOptions
from gengap.intake.predictions.answers import read_classes, read_numbers
from gengap.intake.predictions.classes import Classes
from gengap.intake.predictions.given import Given, Wanted, coded, from_arrays
from gengap.intake.predictions.row_scores import check_no_marks, read_row_scores
from gengap.intake.predictions.scores import Answers, add_up
from gengap.intake.predictions.table import from_table
from gengap.metrics.metric import Metric
from gengap.samples.task import Task, guess_task

MOST_SLICES = 200
MISSING = "(missing)"


@dataclass(frozen=True)
class Slice:
    column: str
    value: str
    rows: Array

    @property
    def name(self) -> str:
        return f"{self.column}={self.value}"


@dataclass(frozen=True)
class Predictions:
    name: str
    truth: Array  # each row's class (rows,), or its numbers (rows, outputs)
    models: Mapping[str, Answers]
    classes: Classes | None
    against: str | None = None  # the model that the others are set against
    slices: tuple[Slice, ...] = ()
    groups: Array | None = None  # the independent units for the scores' intervals, if rows are not
    weights: Array | None = None
    own_metric: Metric | None = None  # where each row came with its own loss, which is then its answer

    @property
    def has_mistakes(self) -> bool:
        """Whether each answer is right or wrong."""
        return self.classes is not None or (self.own_metric is not None and self.own_metric.bounded)

    def errors(self, model: str) -> Array:
        """Each row's mistake, the length of its error, or its own loss."""
        chosen = self.models[model].chosen
        if self.own_metric:
            return chosen
        return self.truth != chosen if self.classes else np.linalg.norm(self.truth - chosen, axis=1)


def rows_by_code(codes: Array, count: int) -> list[Array]:
    """The numbers of the rows that have each code."""
    ends = np.cumsum(np.bincount(codes, minlength=count))
    return np.split(np.argsort(codes, kind="stable"), ends[:-1])


def _slices(column: str, values: Array) -> list[Slice]:
    names, codes = coded(values, "slices")
    if len(names) > MOST_SLICES:
        raise InputError(
            f"{column!r} has {len(names):,} values, and at most {MOST_SLICES} can be slices. Put them in "
            "ranges first."
        )
    shown = [MISSING if name in ("", "nan") else name for name in names]
    return [Slice(column, *part) for part in zip(shown, rows_by_code(codes, len(names)), strict=True)]


def _are_class_scores(values: Array, truth: Array) -> bool:
    """Whether the columns are scores of classes, of which one falls with the label, or several models."""
    has_one_each = values.shape[1] == len(np.unique(truth)) and not (truth % 1).any()
    return add_up(values) or (has_one_each and bool(((truth - truth.mean()) @ values < 0).any()))


def _task(given: Given) -> Task:
    truth = given.truth
    columns = list(given.predicted.values())
    if truth.ndim > 1:
        is_binary = truth.dtype != object and np.isin(truth, (0, 1)).all()
        return "classification" if is_binary else guess_task(truth)
    if truth.dtype == object or any(one.dtype == object or one.ndim > 1 for one in columns):
        return "classification"
    if not (truth % 1).any() and len(np.unique(truth)) <= 2:
        return "classification"
    if all((one % 1).any() for one in columns):
        return "classification" if _are_class_scores(np.column_stack(columns), truth) else "regression"
    return guess_task(truth)


def open_predictions(y: Any, wanted: Wanted, options: ReadOptions) -> Given:
    is_table = files.is_path(y) or tables.is_frame(y) or isinstance(y, Mapping)
    return (from_table if is_table and wanted.names_columns else from_arrays)(y, wanted, options)


def read_predictions(given: Given, wanted: Wanted) -> Predictions:
    task = _task(given) if wanted.task == "auto" and not given.are_scores else wanted.task
    has_classes = task == "classification" and not given.are_scores
    if not has_classes and (wanted.threshold is not None or wanted.positive is not None):
        raise InputError(f"{option('threshold')} and {option('positive')} are for classes, not for numbers.")
    check_no_marks(given)
    classes = metric = None
    if given.are_scores:
        truth = given.truth
        metric, models, against = read_row_scores(given, wanted.metric)
    elif has_classes:
        classes, truth, models, against = read_classes(given, wanted.positive, wanted.threshold)
    else:
        truth, models, against = read_numbers(given)
    slices = tuple(one for column, values in given.slices.items() for one in _slices(column, values))
    return Predictions(given.name, truth, models, classes, against, slices, None, given.weights, metric)
