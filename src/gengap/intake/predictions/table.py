"""Which columns of a table are the true labels and the predictions, and what they hold."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gengap.arrays import Array
from gengap.columns import units
from gengap.columns.kinds import ColumnReader, Kind
from gengap.columns.roles import find_column
from gengap.errors import InputError, listing, option, reading
from gengap.formats import files, tables
from gengap.formats.cells import are_long
from gengap.formats.names import LABEL_WORDS, has_name, words
from gengap.formats.options import ReadOptions, as_list
from gengap.formats.tables import Table
from gengap.intake.keys import ABOUT_A_PERSON
from gengap.intake.labels import na_is_a_class
from gengap.intake.opening import open_table
from gengap.intake.predictions import repeats
from gengap.intake.predictions.classes import class_names
from gengap.intake.predictions.given import (
    Columns,
    Given,
    Wanted,
    are_names,
    as_columns,
    as_slices,
    as_weights,
)
from gengap.intake.predictions.outputs import Family, families
from gengap.intake.predictions.scores import CHANCE_WORDS, add_up
from gengap.notes import decide
from gengap.samples.labels import is_absent, match, spelling
from gengap.samples.task import Task, is_one_hot

TRUE_WORDS = {*LABEL_WORDS, "true", "truth", "actual", "gold", "observed", "obs", "outcome", "ytrue"}
PREDICTED_WORDS = {"pred", "preds", "predicted", "prediction", "predictions", "guess", "yhat", "hat", "ypred"}
SCORE_WORDS = {*CHANCE_WORDS, "score", "scores", "logit", "logits", "confidence", "conf"}
FIRST_ROWS = 20
DATE_ORDERS: tuple[ReadOptions, ...] = ({"dates": "dmy"}, {"dates": "mdy"})
# With one of these, a name is of something about a prediction.
ABOUT_WORDS = {"lower", "upper", "std", "sd", "var", "error", "correct", "date", "timestamp", "latency", "ms"}


def _named(value: Any, table: Table) -> list[str]:
    """The columns that an argument names, also by a pattern such as `prob_*`. None if it holds values."""
    if not are_names(value) and not isinstance(value, int):
        return []
    found: list[str] = []
    for name in as_list(value):
        is_pattern = "*" in str(name) and name not in table.columns
        fitting = [column for column in table.columns if is_pattern and fnmatchcase(column, name)]
        found += fitting or [find_column(name, table)]
    return list(dict.fromkeys(found))


def _held(value: Any) -> Any:
    """An argument that holds values, and no names."""
    return None if are_names(value) or isinstance(value, int | Path) else value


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
    """NA may be North America."""
    with reading(f"column {name!r} of {table.name}", pa.ArrowException):
        return table.columns[name].cast(tables.TEXT).fill_null("").to_numpy(zero_copy_only=False)


def _with_class_na(table: Table, texts: Columns) -> Columns:
    """NA is also a class where a model gets it both right and wrong."""
    if not any(is_absent(values).any() for values in texts.values()):
        return texts
    marks = [_as_written(table, name) == "NA" for name in texts]
    names = {name for values in texts.values() for name in set(values)}
    is_confused = any((mark & marks[0]).any() and (mark != marks[0]).any() for mark in marks[1:])
    if not (is_confused or na_is_a_class(table, names)):
        return texts
    return {name: np.where(mark, "NA", texts[name]) for name, mark in zip(texts, marks, strict=True)}


def _values(reader: ColumnReader, named: Sequence[str], task: Task) -> Columns:
    """Each as text or as numbers, so that one class is written alike in all. The labels come first."""
    label, *names = named
    columns = {name: reader.read(name) for name in named}
    numbers = {name: one.values for name, one in columns.items() if one.kind == "number"}
    whole = [name for name, values in numbers.items() if not (np.nan_to_num(values) % 1).any()]
    texts = [name for name, one in columns.items() if one.kind in ("text", "date")]
    if label in numbers and (are_long(numbers[label]) or (task == "classification" and label not in whole)):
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


def _class_columns(reader: ColumnReader, column: str, names: Sequence[str]) -> list[str]:
    """Those that are named by the classes."""
    label = reader.read(column)
    values = reader.read(column, "text").values if label.kind == "truth" else label.values
    distinct = set(values[~is_absent(values)].tolist()) if values.ndim == 1 else set()
    if not 2 <= len(distinct) <= len(names):
        return []
    classes = class_names(np.array(list(distinct), values.dtype))
    found = [one for one in families(names, classes) if _is_of_scores(one, reader)]
    return [name for family in found for name in family.columns.values()]


def _is_of_scores(family: Family, reader: ColumnReader) -> bool:
    """By its name, or because it adds up to 1: `x0` and `x1` are more likely to be inputs."""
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


def _may_be_dates(table: Table, name: str) -> bool:
    """When the rows came. Reading every column in full would be slow."""
    if table.is_on_disk(name) or words(name) & ABOUT_A_PERSON:
        return False
    first = replace(table, columns={name: table.columns[name][:FIRST_ROWS]})
    return any(_complete(ColumnReader(first, way), [name], "date") for way in DATE_ORDERS)


def _predictions(free: Sequence[str], by_class: Collection[str]) -> tuple[list[str], list[str]]:
    """By their names, the columns of predictions, and the others that may hold scores."""
    fitting = [name for name in free if not words(name) & ABOUT_WORDS]
    scores = [name for name in fitting if name in by_class or words(name) & SCORE_WORDS]
    answers = [name for name in fitting if words(name) & PREDICTED_WORDS and name not in scores]
    answers = [name for name in answers if not words(name) & {"id", "time"}] or answers
    chances = [name for name in scores if name in by_class or words(name) & (CHANCE_WORDS | PREDICTED_WORDS)]
    return answers or chances or [name for name in scores if not words(name) & {"confidence", "conf"}], scores


def _is_file(value: Any, table: Table) -> bool:
    return (
        files.is_path(value) and not has_name(str(value), table.columns) and Path(value).expanduser().exists()
    )


@dataclass(frozen=True)
class _Roles:
    label: str
    predicted: list[str]
    against: list[str]
    by: list[str]
    groups: list[str]
    weights: list[str]
    spare: list[str]  # that may hold scores
    others: list[str]


def _roles(reader: ColumnReader, wanted: Wanted, options: ReadOptions) -> _Roles:
    table = reader.table
    arguments = wanted.predicted, wanted.against, wanted.by, options.get("groups"), wanted.sample_weight
    predicted, against, by, groups, weights = (_named(value, table) for value in arguments)
    taken = {*predicted, *against, *_named(options.get("ignore"), table)}
    label = _label_column(table, options.get("target"), [name for name in table.columns if name not in taken])
    free = [name for name in table.columns if name not in {label, *taken, *by, *groups, *weights}]
    found, scores = _predictions(free, _class_columns(reader, label, free))
    predicted = predicted or found
    if not predicted:
        raise InputError(
            f"In {table.name}, the column of predictions is none of {listing(table.columns, 20)}. Name it "
            f"with {option('predicted')}."
        )
    wording = "The true labels are in {label!r}, and the predictions in {columns:6}."
    decide("columns", wording, label=label, columns=predicted)
    if others := [name for name in free if name not in {*predicted, *scores}]:
        decide("unused-columns", "Not read as predictions: {columns:8}.", columns=others)
    spare = [name for name in scores if name not in predicted]
    return _Roles(label, predicted, against, by, groups, weights, spare, others)


def _read(table: Table, wanted: Wanted, options: ReadOptions) -> Given:
    reader = ColumnReader(table, options)
    roles = _roles(reader, wanted, options)
    values = _values(reader, [roles.label, *roles.predicted, *roles.against], wanted.task)
    groups = {name: reader.read(name, "text").values for name in roles.groups}
    weights = [reader.read(name).values for name in roles.weights] or [_held(wanted.sample_weight)]
    if len(weights) > 1:
        raise InputError(f"{option('sample_weight')} names one column, not {listing(roles.weights)}.")
    spare = _complete(reader, roles.spare, "number", "vector")
    if unfit := [name for name in roles.spare if name not in spare]:
        decide(
            "unused-scores",
            "Not read as scores, for lack of a number in each row: {columns:8}.",
            columns=unfit,
        )
    given = Given(
        name=table.name,
        truth=values[roles.label],
        label=roles.label,
        predicted={name: values[name] for name in roles.predicted},
        against={name: values[name] for name in roles.against}
        or as_columns(_held(wanted.against), "against"),
        spare=spare,
        slices={name: _as_written(table, name) for name in roles.by} or as_slices(_held(wanted.by)),
        groups=groups or as_columns(_held(options.get("groups")), "groups"),
        weights=as_weights(weights[0]),
        dates=_complete(reader, [name for name in roles.others if _may_be_dates(table, name)], "date"),
        others={
            name: table.columns[name] for name in (*roles.others, *roles.by) if not table.is_on_disk(name)
        },
    )
    given.check()
    return repeats.last_epoch(given)


def from_table(source: Any, wanted: Wanted, options: ReadOptions) -> Given:
    arguments = wanted.predicted, wanted.against, wanted.by, *map(options.get, ("groups", "target", "ignore"))
    besides = [name for value in arguments if are_names(value) for name in as_list(value)]
    table = open_table(source, "The predictions", options, besides)
    if not _is_file(wanted.against, table):
        return _read(table, wanted, options)
    given = _read(table, replace(wanted, against=None), options)
    alone: ReadOptions = {**options, "groups": None, "ignore": None}
    second = open_table(wanted.against, "The other predictions", alone, besides)
    has_labels = has_name(given.label, second.columns) or any(
        words(name) <= TRUE_WORDS for name in second.columns
    )
    if not has_labels:
        second = _with_labels(second, table, given.label)
    return _set_against(given, _read(second, Wanted(wanted.predicted, task=wanted.task), alone))


def _with_labels(other: Table, table: Table, label: str) -> Table:
    """The other model's table borrows the true labels: by a column that names each row, or else by place."""
    places = pa.array(np.arange(len(other)))
    for name in [name for name in table.columns if name in other.columns and repeats.names_samples(name)]:
        ours, theirs = (one.columns[name].cast(tables.TEXT) for one in (table, other))
        if len(ours.unique()) == len(ours):
            other = other.only(pc.is_in(theirs, ours).to_numpy(zero_copy_only=False))
            places = pc.index_in(theirs, ours).drop_null()
            break
    else:
        places = places if len(other) == len(table) else places[:0]
    if not len(places):
        raise InputError(
            f"{other.name} has no true labels, and its rows are not those of {table.name}. Give both a "
            "column named id."
        )
    return replace(other, columns={**other.columns, label: table.columns[label].take(places)})


def _set_against(given: Given, other: Given) -> Given:
    """Rows are paired by a column that names each once in both tables, or else by their places."""
    for name in [name for name in given.others if name in other.others and repeats.names_samples(name)]:
        ours, theirs = (one.others[name].cast(tables.TEXT) for one in (given, other))
        places = pc.index_in(ours, theirs)
        if len(theirs.unique()) == len(theirs) and len(ours.unique()) == len(ours):
            if places.null_count:
                raise InputError(
                    f"By {name!r}, {other.name} lacks {places.null_count:,} row(s) of {given.name}. Two "
                    "models are compared on the same rows."
                )
            decide("paired-by", "The two tables' rows are paired by {column!r}.", column=name)
            other = other.take(places.to_numpy())
            break
    if (
        other.truth.shape != given.truth.shape
        or (np.not_equal(*match([given.truth.ravel(), other.truth.ravel()])[1])).any()
    ):
        raise InputError(
            f"{given.name} and {other.name} differ in their true labels, so they are not the same rows in "
            "the same order. Give both a column named id."
        )

    def renamed(columns: Columns) -> Columns:
        return {f"{other.name}: {name}": values for name, values in columns.items()}

    return replace(
        given,
        against=renamed(other.predicted),
        spare=given.spare | renamed(other.spare),
        is_against_file=True,
    )
