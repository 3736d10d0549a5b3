"""Labels and predictions of any model, from arrays or from a table of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from gengap.arrays import Array
from gengap.columns import units
from gengap.columns.identifiers import names_groups
from gengap.columns.kinds import ColumnReader
from gengap.errors import Caution, InputError, listing, option, reading
from gengap.formats import files, tables
from gengap.formats.cells import are_long, category
from gengap.formats.names import LABEL_WORDS, words
from gengap.formats.options import ReadOptions, as_list
from gengap.formats.tables import Table
from gengap.formats.whole_tables import open_table
from gengap.intake.class_names import distinct_names, match_classes, spelling
from gengap.intake.encoding import find_column
from gengap.intake.labels import tidy_labels
from gengap.intake.run_rows import unseen_rows
from gengap.intake.task import task_by_labels
from gengap.notes import Notes
from gengap.samples.targets import Task, is_one_hot

TRUE_WORDS = {*LABEL_WORDS, "true", "truth", "actual", "gold", "observed", "outcome", "ytrue"}
PREDICTED_WORDS = {"pred", "preds", "predicted", "prediction", "predictions", "guess", "yhat", "hat", "ypred"}
CHANCE_WORDS = {"prob", "proba", "probability", "score", "confidence"}
MOST_SLICES = 200


@dataclass(frozen=True)
class Predictions:
    """Each row's index into `classes`; or numbers (rows, outputs)."""

    name: str
    truth: Array
    predicted: Array
    classes: Sequence[str] | None
    slices: Mapping[str, Array] = field(default_factory=dict)  # a text for each row
    groups: Array | None = None
    cautions: tuple[Caution, ...] = ()


@dataclass(frozen=True)
class Given:
    """The arrays as the user has them."""

    name: str
    truth: Array
    predicted: Array
    slices: dict[str, Array]
    groups: Array | None
    cautions: tuple[Caution, ...] = ()


def _column(table: Table, given: Any, found: list[str], what: str, setting: str) -> str:
    if given is not None:
        if not isinstance(given, str | int):
            raise InputError(f"With a table, {option(setting)} names one of its columns.")
        return find_column(given, table)
    if len(found) != 1:
        doubt = f"could be any of {listing(found)}" if found else f"is none of {listing(table.columns, 20)}"
        raise InputError(f"In {table.name}, the column of {what} {doubt}. Name it with {option(setting)}.")
    return found[0]


def _as_written(table: Table, name: str) -> Array:
    """As a slice, NA may be North America."""
    name = find_column(name, table)
    with reading(f"column {name!r} of {table.name}", pa.ArrowException):
        return table.columns[name].cast(tables.TEXT).fill_null("").to_numpy(zero_copy_only=False)


def _by_names(scores: Any, y: Any) -> Any:
    """A frame of scores whose columns name the classes, as the class that each row favours."""
    values = tidy_labels(scores)
    if not tables.is_frame(scores) or values.ndim < 2 or values.dtype == object or _absent(values).any():
        return values
    names = np.array([str(name) for name in scores.columns], object)
    is_named = set(map(spelling, distinct_names(y)[0])) <= set(map(spelling, names))
    return names[values.argmax(1)] if is_named and y.ndim == 1 else values


def _from_table(
    source: Any, predicted: Any, by: Any, task: Task, options: ReadOptions, notes: Notes
) -> Given:
    groups = options.get("groups")
    table = open_table(source, "The predictions", options)
    notes.add(*table.notes)
    guesses = [
        name for name in table.columns if words(name) & PREDICTED_WORDS and not words(name) & CHANCE_WORDS
    ]
    guess = _column(table, predicted, guesses, "predictions", "predicted")
    labels = [name for name in table.columns if words(name) & TRUE_WORDS and name not in (guess, *guesses)]
    (target, *more) = as_list(options.get("target")) or [None]
    label = _column(table, target, labels, "true labels", "target")
    if more or label == guess:
        raise InputError("An audit needs one column of true labels, and another of predictions.")
    notes.add(f"The true labels are in {label!r}, and the predictions in {guess!r}.")
    table = unseen_rows(table, notes, besides=(label, guess))
    reader = ColumnReader(table, options)

    def text(name: str | int) -> Array:
        return reader.read(find_column(name, table), "text").values

    columns = [reader.read(name) for name in (label, guess)]
    kinds = {column.kind for column in columns}
    values = [column.values for column in columns]
    are_codes = kinds == {"number"} and (task == "classification" or (task == "auto" and are_long(values[0])))
    if kinds == {"truth"} and not (set(text(guess)) & set(text(label))):
        notes.add("Yes and true are read as 1, and no and false as 0.")
    elif kinds == {"truth"} or kinds & {"text", "date"} or are_codes:
        values = [text(label), text(guess)]
    if kinds == {"number"} and units.clash(*(written := (reader.units[label], reader.units[guess]))):
        raise units.mixed(f"Between {label!r} and {guess!r}, {table.name}", written)
    slices = (
        {find_column(name, table): _as_written(table, name) for name in as_list(by)}
        if _are_names(by)
        else _slices(by)
    )
    used = {label, guess, *slices}
    cautions = [
        Caution(
            "repeated-identifier",
            f"{name!r} names the same thing in several rows. If so the rows are not independent, and the "
            f"bounds are false unless you give {option('groups', name)}.",
        )
        for name in table.columns
        if groups is None and name not in used and names_groups(name, table)
    ]
    grouping = text(groups) if isinstance(groups, str) else None if groups is None else tidy_labels(groups)
    return Given(table.name, values[0], values[1], slices, grouping, tuple(cautions))


def _are_names(by: Any) -> bool:
    """Column names, and not one value a row."""
    is_list = isinstance(by, list | tuple) and all(isinstance(name, str) for name in by)
    return by is None or isinstance(by, str) or is_list


def _slices(by: Any) -> dict[str, Array]:
    if by is None:
        return {}
    if isinstance(by, Mapping) or tables.is_frame(by):
        return {str(name): tidy_labels(by[name]) for name in (by if isinstance(by, Mapping) else by.columns)}
    return {str(getattr(by, "name", None) or "by"): tidy_labels(by)}


def _is_reordered(first: Any, second: Any) -> bool:
    """A fresh index on the predictions, from 0 up, says nothing about where their rows came from."""
    fresh = second.tolist() == list(range(len(second)))
    return not fresh and not first.equals(second) and set(first) == set(second)


def given_as(y: Any, predicted: Any, by: Any, task: Task, options: ReadOptions, notes: Notes) -> Given:
    groups = options.get("groups")
    is_table = files.is_path(y) or tables.is_frame(y) or isinstance(y, Mapping)
    if is_table and (predicted is None or isinstance(predicted, str | int)):
        return _from_table(y, predicted, by, task, options, notes)
    if predicted is None or any(map(files.is_path, (y, predicted, by, groups))):
        raise InputError("Give the true labels and the predictions as arrays, or one table that holds both.")
    grouping = None if groups is None else tidy_labels(groups)
    if hasattr(y, "iloc") and hasattr(predicted, "iloc") and _is_reordered(y.index, predicted.index):
        raise InputError(
            "The labels and the predictions have the same index in another order. Rows are paired by "
            "position, so align them first, or pass their values."
        )
    truth = tidy_labels(y)
    return Given("The predictions", truth, _by_names(predicted, truth), _slices(by), grouping)


def _absent(values: Array) -> Array:
    gone = values == "" if values.dtype == object else ~np.isfinite(values)
    return np.asarray(gone.reshape(len(values), -1).any(1))


def _check(given: Given) -> None:
    rows = len(given.truth) if given.truth.ndim else 0
    if not rows:
        raise InputError(f"{given.name} has no rows.")
    needed = {"true label": given.truth, "prediction": given.predicted, "group": given.groups}
    for what, values in (*needed.items(), *((f"value of {name!r}", v) for name, v in given.slices.items())):
        if values is None:
            continue
        flat = what not in ("true label", "prediction")
        if values.shape[:1] != (rows,) or values.ndim > 2 - flat or not values.size:
            raise InputError(
                f"Each of the {rows:,} rows needs one {what}, but they have shape {values.shape}."
            )
        if what in needed and (absent := _absent(values)).any():
            raise InputError(
                f"{given.name} lacks a {what} in {absent.sum():,} row(s), the first in data row "
                f"{absent.argmax() + 1}. Leaving out rows could make a bound false, so fill them in or "
                "remove them yourself."
            )


def _slice_names(column: str, values: Array) -> Array:
    names, places = distinct_names(values)
    spellings: dict[str, str] = {}
    names = [
        spellings.setdefault(category(name), name) if name not in ("", "nan") else "(missing)"
        for name in names
    ]
    if len(set(names)) > MOST_SLICES:
        raise InputError(
            f"{column!r} has {len(set(names)):,} values, and at most {MOST_SLICES} can be slices. Put them "
            "in ranges first."
        )
    return np.array(names, object)[places]


def _task(given: Given, notes: Notes) -> Task:
    truth = given.truth
    if truth.ndim > 1:
        return "classification" if is_one_hot(truth) else "regression"
    if object in (truth.dtype, given.predicted.dtype) or given.predicted.ndim > 1:
        return "classification"
    if (given.predicted % 1 != 0).any() and len(np.unique(truth)) > 2:
        return "regression"
    return (
        "classification"
        if len(np.unique(truth)) <= 2 and not (truth % 1).any()
        else task_by_labels(truth, notes)
    )


def prepare_predictions(given: Given, task: Task, notes: Notes) -> Predictions:
    _check(given)
    slices = {name: _slice_names(name, values) for name, values in given.slices.items()}
    groups = None
    if given.groups is not None:
        names, places = distinct_names(given.groups)
        groups = np.unique([spelling(name) for name in names], return_inverse=True)[1][places]
    if (_task(given, notes) if task == "auto" else task) == "classification":
        classes, truth, predicted = match_classes(given.truth, given.predicted, notes)
        return Predictions(given.name, truth, predicted, classes, slices, groups, given.cautions)
    if object in (given.truth.dtype, given.predicted.dtype) or given.truth.shape != given.predicted.shape:
        raise InputError("For numbers, the true labels and the predictions must be numbers of one shape.")
    truth, predicted = (
        values.astype(float).reshape(len(values), -1) for values in (given.truth, given.predicted)
    )
    return Predictions(given.name, truth, predicted, None, slices, groups, given.cautions)
