"""Labels and the predictions of any models, from arrays or from a table of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gengap.arrays import Array
from gengap.errors import InputError, option
from gengap.formats import files, tables
from gengap.formats.options import ReadOptions
from gengap.intake.predictions import repeats
from gengap.intake.predictions.answers import read_classes, read_numbers
from gengap.intake.predictions.classes import Classes
from gengap.intake.predictions.given import Given, Wanted, coded, from_arrays
from gengap.intake.predictions.scores import Answers, add_up
from gengap.intake.predictions.table import from_table
from gengap.samples.task import Task, guess_task

MOST_SLICES = 200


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
    groups: Array | None = None
    weights: Array | None = None
    dates: Mapping[str, Array] = field(default_factory=dict)
    withheld: str | None = None  # why no bound holds on such rows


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
    shown = ["(missing)" if name in ("", "nan") else name for name in names]
    return [Slice(column, *part) for part in zip(shown, rows_by_code(codes, len(names)), strict=True)]


def _are_class_scores(values: Array, truth: Array) -> bool:
    """Several models' predictions of a number all rise with it. The score of the first class falls."""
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
    given = (from_table if is_table and wanted.names_columns else from_arrays)(y, wanted, options)
    return repeats.counted_once(given)


def read_predictions(given: Given, wanted: Wanted) -> Predictions:
    task = _task(given) if wanted.task == "auto" else wanted.task
    classes = None
    if task == "classification":
        classes, truth, models, against = read_classes(given, wanted.positive, wanted.threshold)
    elif wanted.threshold is not None or wanted.positive is not None:
        raise InputError(f"{option('threshold')} and {option('positive')} are for classes, not for numbers.")
    else:
        truth, models, against = read_numbers(given)
    slices = tuple(one for column, values in given.slices.items() for one in _slices(column, values))
    return Predictions(
        given.name,
        truth,
        models,
        classes,
        against,
        slices,
        given.units,
        given.weights,
        given.dates,
        given.withheld,
    )
