"""Which columns of a table are the true labels and the predictions, and what they hold."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gengap import limits
from gengap.arrays import Array, as_numbers
from gengap.columns import units
from gengap.columns.kinds import ColumnReader, Kind
from gengap.columns.roles import find_column
from gengap.errors import InputError, listing, option, reading
from gengap.formats import files, tables
from gengap.formats.cells import are_long
from gengap.formats.names import LABEL_WORDS, has_name, words
from gengap.formats.options import ReadOptions, as_list
from gengap.formats.tables import Table
from gengap.intake.labels import na_is_a_class
from gengap.intake.opening import open_table
from gengap.intake.pairing import pair_rows
from gengap.intake.predictions import passes
from gengap.intake.predictions.classes import class_names
from gengap.intake.predictions.given import Columns, Given, Wanted, are_names, with_arguments
from gengap.intake.predictions.outputs import Family, families
from gengap.intake.predictions.row_scores import MARK_WORDS, check_same_items, from_harness
from gengap.intake.predictions.scores import CHANCE_WORDS, add_up
from gengap.notes import decide, warn
from gengap.samples.labels import is_absent, match, spelling
from gengap.samples.task import Task, is_one_hot

TRUE_WORDS = {*LABEL_WORDS, "true", "truth", "actual", "gold", "observed", "obs", "outcome", "ytrue"}
PREDICTED_WORDS = {"pred", "preds", "predicted", "prediction", "predictions", "guess", "yhat", "hat", "ypred"}
SCORE_WORDS = {*CHANCE_WORDS, "score", "scores", "logit", "logits", "confidence", "conf"}
# With one of these, a name is of something about a prediction.
ABOUT_WORDS = {"lower", "upper", "std", "sd", "var", "error", "date", "timestamp", "latency", "ms"}


def _named(value: Any, table: Table) -> list[str]:
    """The columns that an argument names, also by a pattern such as `prob_*`; empty if it holds values."""
    if not are_names(value) and not isinstance(value, int):
        return []
    found: list[str] = []
    for name in as_list(value):
        is_pattern = "*" in str(name) and name not in table.columns
        fitting = [column for column in table.columns if is_pattern and fnmatchcase(column, name)]
        found += fitting or [find_column(name, table)]
    return list(dict.fromkeys(found))


def _label_column(table: Table, target: Any, free: Sequence[str]) -> str:
    if named := [find_column(name, table) for name in as_list(target)]:
        if len(named) > 1 or named[0] not in free:
            raise InputError("An audit needs one column of true labels, and another of predictions.")
        return named[0]
    found = [name for name in free if words(name) & TRUE_WORDS and not words(name) & PREDICTED_WORDS]
    for narrower in (lambda name: not words(name) & SCORE_WORDS, lambda name: words(name) <= TRUE_WORDS):
        found = list(filter(narrower, found)) or found
    if len(found) != 1:
        doubt = f"could be any of {listing(found)}" if found else f"is none of {listing(table.columns, 20)}"
        raise InputError(
            f"In {table.name}, the column of true labels {doubt}. Name it with {option('target')}."
        )
    return found[0]


def _as_written(table: Table, name: str) -> Array:
    """A column's cells as text, with no missing-value markers removed, since NA may be North America."""
    with reading(f"column {name!r} of {table.name}", pa.ArrowException):
        return table.columns[name].cast(tables.TEXT).fill_null("").to_numpy(zero_copy_only=False)


def _with_class_na(table: Table, texts: Columns) -> Columns:
    """Restore "NA" as a class where the other classes, or a model's mistakes, show that it is one."""
    if not any(is_absent(values).any() for values in texts.values()):
        return texts
    marks = [_as_written(table, name) == "NA" for name in texts]
    names = {name for values in texts.values() for name in set(values)}
    is_confused = any((mark & marks[0]).any() and (mark != marks[0]).any() for mark in marks[1:])
    if not (is_confused or na_is_a_class(table, names)):
        return texts
    return {name: np.where(mark, "NA", texts[name]) for name, mark in zip(texts, marks, strict=True)}


def _has_padded_codes(cells: pa.Array) -> bool:
    """Whether 010 and 10 both occur, and so are two classes."""
    written = set(cells.unique().drop_null().to_pylist()) if cells.type == tables.TEXT else set()
    return len({cell.lstrip("0") for cell in written}) < len(written)


def _values(reader: ColumnReader, named: Sequence[str], task: Task) -> Columns:
    """Read the labels (first) and the predictions, so that each class is spelt alike in all columns."""
    label, *names = named
    columns = {name: reader.read(name) for name in named}
    numbers = {name: one.values for name, one in columns.items() if one.kind == "number"}
    whole = [name for name, values in numbers.items() if not (np.nan_to_num(values) % 1).any()]
    texts = [name for name, one in columns.items() if one.kind in ("text", "date")]
    if label in numbers and (are_long(numbers[label]) or (task == "classification" and label not in whole)):
        texts += numbers
    if label in whole and _has_padded_codes(reader.table.columns[label]):
        texts += numbers
    truths = {name: reader.read(name, "text").values for name, one in columns.items() if one.kind == "truth"}
    vocabulary = {spelling(word) for values in truths.values() for word in set(values)} - {""}
    if not whole and len(vocabulary) <= 2:
        texts += truths
    elif truths:
        decide("truth-values", "Yes and true are read as 1, and no and false as 0.")
    for name in names:
        both = reader.units.get(label, ""), reader.units.get(name, "")
        if {label, name} <= numbers.keys() and units.clash(*both):
            raise units.mixed(f"Between {label!r} and {name!r}, {reader.table.name}", both)
    written = {name: reader.read(name, "text").values for name in columns if name in texts}
    return {name: one.values for name, one in columns.items()} | _with_class_na(reader.table, written)


def _classes(reader: ColumnReader, column: str) -> tuple[str, ...]:
    """The class names in the label column; empty if there are too many for each to have a score column."""
    label = reader.read(column)
    values = reader.read(column, "text").values if label.kind == "truth" else label.values
    distinct = set(values[~is_absent(values)].tolist()) if values.ndim == 1 else set()
    return class_names(np.array(list(distinct), values.dtype)) if 2 <= len(distinct) <= limits.CLASSES else ()


def _is_of_scores(family: Family, reader: ColumnReader) -> bool:
    """Whether a family holds class scores, by its name or its sum of 1. `x0`, `x1` are likelier inputs."""
    if family.pattern == "*" or words(family.pattern) & {*SCORE_WORDS, *PREDICTED_WORDS}:
        return True
    columns = _complete(reader, list(family.columns.values()), "number")
    values = np.column_stack(list(columns.values())) if columns else np.zeros((1, 1))
    return add_up(values) and not is_one_hot(values)


def _complete(reader: ColumnReader, names: Collection[str], *kinds: Kind) -> Columns:
    """Those of these columns that hold a value of such a kind in every row."""
    found = {}
    for name in names:
        with suppress(InputError):
            column = reader.read(name)
            if column.kind in kinds and not is_absent(column.values).any():
                found[name] = column.values
    return found


def _predictions(
    reader: ColumnReader, free: Sequence[str], classes: Sequence[str]
) -> tuple[list[str], list[str]]:
    """Find by name the columns of predictions, and all the columns that may hold scores."""
    found = families(free, classes) if 0 < len(classes) <= len(free) else []
    by_class = [name for one in found if _is_of_scores(one, reader) for name in one.columns.values()]
    fitting = [name for name in free if not words(name) & (ABOUT_WORDS | MARK_WORDS)]
    scores = [name for name in fitting if name in by_class or words(name) & SCORE_WORDS]
    answers = [name for name in fitting if words(name) & PREDICTED_WORDS and name not in scores]
    answers = [name for name in answers if not words(name) & {"id", "time"}] or answers
    chances = [name for name in scores if name in by_class or words(name) & (CHANCE_WORDS | PREDICTED_WORDS)]
    return answers or chances or [name for name in scores if not words(name) & {"confidence", "conf"}], scores


def _is_file(value: Any, table: Table) -> bool:
    if not files.is_path(value) or has_name(str(value), table.columns):
        return False
    path = Path(value).expanduser()
    if path.suffix and not path.exists():
        columns = listing(table.columns)
        raise InputError(f"{str(value)!r} is neither a file nor a column of {table.name}: {columns}.")
    return path.exists()


@dataclass(frozen=True)
class _Roles:
    label: str | None
    predicted: list[str]
    against: list[str]
    spare: list[str]  # that may hold scores
    others: list[str]  # that may pair the rows, or show how they are related


def _roles(table: Table, wanted: Wanted, options: ReadOptions, classes: Sequence[str] | None) -> _Roles:
    """Assign each column its role. A second table needs no labels, and is given the first's `classes`."""
    reader = ColumnReader(table, options)
    predicted, against = _named(wanted.predicted, table), _named(wanted.against, table)
    taken = {*predicted, *against, *_named(options.get("ignore"), table)}
    free = [name for name in table.columns if name not in taken]
    label = None
    if wanted.are_scores or classes is not None:
        named = [
            find_column(name, table) for name in as_list(options.get("target")) if has_name(str(name), free)
        ]
        label = min(named or [name for name in free if words(name) <= TRUE_WORDS], default=None)
    else:
        label = _label_column(table, options.get("target"), free)
        classes = _classes(reader, label)
    free = [name for name in free if name != label]
    if wanted.are_scores:
        return _Roles(label, predicted, against, [], free)
    given = [
        name
        for one in (wanted.by, options.get("groups"), wanted.sample_weight)
        for name in _named(one, table)
    ]
    found, scores = _predictions(reader, [name for name in free if name not in given], classes or ())
    predicted = predicted or found
    if not predicted:
        raise InputError(
            f"In {table.name}, the column of predictions is none of {listing(table.columns, 20)}. Name it "
            f"with {option('predicted')}; or a column of each row's mark or loss with {option('row_scores')}."
        )
    wording = "The true labels are in {label!r}, and the predictions in {columns:6}."
    wording = wording if label else "The predictions of {name} are in {columns:6}."
    decide("columns", wording, name=table.name, label=label, columns=predicted)
    others = [name for name in free if name not in {*predicted, *scores}]
    if unused := [name for name in others if name not in given]:
        decide("unused-columns", "Not read as predictions: {columns:8}.", columns=unused)
    return _Roles(label, predicted, against, [name for name in scores if name not in predicted], others)


def _as_numbers(table: Table, name: str, options: ReadOptions) -> Array:
    values = ColumnReader(table, options).read(name).values
    values = values.reshape(len(values), -1)[:, 0]
    return match([values])[1][0] if values.dtype == object else np.nan_to_num(values)


def _joined(table: Table, roles: _Roles, wanted: Wanted, options: ReadOptions) -> tuple[Table, _Roles]:
    """Join the other file's predictions to the table, row by row."""
    other = open_table(wanted.against, "The other predictions", {**options, "groups": None, "ignore": None})
    other, wanted = from_harness(other, Wanted(wanted.predicted, are_scores=wanted.are_scores))
    own: ReadOptions = {**options, "groups": None, "ignore": None, "target": roles.label}
    classes = _classes(ColumnReader(table, options), roles.label) if roles.label else ()
    theirs = _roles(other, wanted, own, classes)
    other = passes.last_epoch(other, theirs.label, theirs.others)
    for column in map(ColumnReader(other, options).read, theirs.predicted):  # so that faults name this file
        if column.kind != "text":
            Given(other.name, np.zeros(len(other)), {"": column.values}, are_scores=wanted.are_scores).check()
    labels = (roles.label, theirs.label) if roles.label and theirs.label else None

    @cache
    def compared() -> tuple[Array, Array]:
        first = roles.predicted[0] if wanted.are_scores or not roles.label else roles.label
        names = labels or (first, theirs.predicted[0])
        return _as_numbers(table, names[0], options), _as_numbers(other, names[1], options)

    def agreement(places: Array) -> float:
        first, second = compared()
        products = (first - first.mean()) * (second - second.mean())[places]
        return float(abs(products.sum()) / np.linalg.norm(products)) if products.any() else np.inf

    # Without labels to check it by, a pairing must not overlook a key because it is ignored as a group.
    keys = roles.others + ([] if labels else _named(options.get("ignore"), table))
    key = as_list(options.get("key"))
    places = pair_rows(table, other, (keys, theirs.others), key, agreement, not (labels or wanted.are_scores))
    check_same_items(table, other, places)
    if len(other) > len(table):
        wording = (
            "{other} has {rows:,} row(s) that {name} lacks. If the model skipped its hard rows, it is scored "
            "too well, so the gate fails. Give both files the same rows."
        )
        warn("missing-rows", wording, other=other.name, name=table.name, rows=len(other) - len(table))
    names = {name: f"{other.name}: {name}" for name in other.columns if name not in theirs.others}
    columns = {**table.columns, **{new: other.columns[name].take(places) for name, new in names.items()}}
    table = replace(table, columns=columns, doubtful_points=table.doubtful_points or other.doubtful_points)
    if labels:
        both = _values(ColumnReader(table, options), [labels[0], names[labels[1]]], wanted.task).values()
        first, second = match([one.ravel() for one in both])[1]
        if not np.array_equal(first, second):
            raise InputError(
                f"{table.name} and {other.name} differ in their true labels, so they are not the same rows. "
                f"Give both a column that names each row, and name it with {option('key')}."
            )
    against, spare = ([names[name] for name in some] for some in (theirs.predicted, theirs.spare))
    return table, replace(roles, against=against, spare=roles.spare + spare)


def from_table(source: Any, wanted: Wanted, options: ReadOptions) -> Given:
    arguments = wanted.predicted, wanted.against, wanted.by, *map(options.get, ("groups", "target", "ignore"))
    besides = [name for value in arguments if are_names(value) for name in as_list(value)]
    table = open_table(source, "The predictions", options, besides)
    is_against_file = _is_file(wanted.against, table)
    table, own = from_harness(table, replace(wanted, against=None) if is_against_file else wanted)
    roles = _roles(table, own, options, None)
    by, groups, weights = (_named(one, table) for one in (own.by, options.get("groups"), own.sample_weight))
    if len(weights) > 1:
        raise InputError(f"{option('sample_weight')} names one column, not {listing(weights)}.")
    table = passes.last_epoch(table, roles.label, [name for name in roles.others if name not in by + groups])
    if is_against_file:
        second = replace(wanted, predicted=wanted.predicted or own.predicted, are_scores=own.are_scores)
        table, roles = _joined(table, roles, second, options)
    reader = ColumnReader(table, options)
    label = None if own.are_scores else roles.label
    models = [*roles.predicted, *roles.against]
    values = (
        _values(reader, [label, *models], own.task)
        if label
        else {one: reader.read(one).values for one in models}
    )
    spare = _complete(reader, roles.spare, "number", "vector")
    if unfit := [name for name in roles.spare if name not in spare]:
        wording = "Not read as scores, for lack of a number in each row: {columns:8}."
        decide("unused-scores", wording, columns=unfit)
    given = Given(
        name=table.name,
        truth=values[label] if label else np.zeros(len(table), int),
        predicted={name: values[name] for name in roles.predicted},
        against={name: values[name] for name in roles.against},
        spare=spare,
        slices={name: _as_written(table, name) for name in by},
        groups={name: reader.read(name, "text").values for name in groups},
        weights=as_numbers(reader.read(weights[0]).values, "sample_weight") if weights else None,
        others={name: table.columns[name] for name in roles.others if name not in weights},
        are_scores=own.are_scores,
        is_against_file=is_against_file,
    )
    return with_arguments(given, own, options)
