"""Which columns of a table are the true labels and the predictions, and what they hold."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gengap.arrays import Array
from gengap.columns import units
from gengap.columns.kinds import Column, ColumnReader
from gengap.errors import InputError, listing, option, reading
from gengap.formats import files, tables
from gengap.formats.cells import are_long
from gengap.formats.names import LABEL_WORDS, has_name, words
from gengap.formats.options import ReadOptions, as_list
from gengap.formats.tables import Table
from gengap.formats.whole_tables import open_table
from gengap.intake.encoding import find_column
from gengap.intake.predictions import repeats
from gengap.intake.predictions.answers import CHANCE_WORDS
from gengap.intake.predictions.given import (
    Columns,
    Given,
    Wanted,
    are_names,
    as_columns,
    as_slices,
    as_weights,
)
from gengap.intake.predictions.scores import families
from gengap.intake.run_rows import unseen_rows
from gengap.notes import Notes, decide, recording
from gengap.samples.labels import is_absent, match, spelling
from gengap.samples.task import Task

TRUE_WORDS = {*LABEL_WORDS, "true", "truth", "actual", "gold", "observed", "obs", "outcome", "ytrue"}
PREDICTED_WORDS = {"pred", "preds", "predicted", "prediction", "predictions", "guess", "yhat", "hat", "ypred"}
SCORE_WORDS = {*CHANCE_WORDS, "score", "scores", "logit", "logits", "confidence", "conf"}
# With one of these, a name is of something about a prediction.
ABOUT_WORDS = {"lower", "upper", "std", "sd", "var", "error", "correct", "date", "timestamp", "latency", "ms"}


def _unseen_table(source: Any, options: ReadOptions, besides: Collection[str]) -> Table:
    notes = Notes()
    table = open_table(source, "The predictions", options)
    table = unseen_rows(table, notes, {name for name in table.columns if has_name(name, besides)})
    for note in notes:
        decide("split-column", "{text}", text=note.text)
    return table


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
    """NA is a class among codes such as EU, or where it is not missing from the labels and answers alike."""
    if not any(is_absent(values).any() for values in texts.values()):
        return texts
    marks = [_as_written(table, name) == "NA" for name in texts]
    others = {name for values in texts.values() for name in set(values)} - {""}
    are_codes = all(name.isupper() and 2 <= len(name) <= 5 and spelling(name).isalpha() for name in others)
    is_confused = any((mark & marks[0]).any() and (mark != marks[0]).any() for mark in marks[1:])
    if not (table.typed or is_confused or (are_codes and not others & {"YES", "NO"})):
        return texts
    return {name: np.where(mark, "NA", texts[name]) for name, mark in zip(texts, marks, strict=True)}


def _values(reader: ColumnReader, columns: dict[str, Column], task: Task) -> Columns:
    """Each as text or as numbers, so that one class is written alike in all. The labels come first."""
    label, *names = columns
    numbers = {name: one.values for name, one in columns.items() if one.kind == "number"}
    whole = [name for name, values in numbers.items() if not np.nan_to_num(values % 1).any()]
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
        if {label, name} <= numbers.keys() and units.clash(
            *(both := (reader.units[label], reader.units[name]))
        ):
            raise units.mixed(f"Between {label!r} and {name!r}, {reader.table.name}", both)
    written = {name: reader.read(name, "text").values for name in columns if name in texts}
    return {name: one.values for name, one in columns.items()} | _with_class_na(reader.table, written)


def _class_columns(label: Column, names: Sequence[str], reader: ColumnReader, column: str) -> list[str]:
    """Those that are named by the classes."""
    values = reader.read(column, "text").values if label.kind == "truth" else label.values
    if values.ndim > 1 or len(distinct := set(values[~is_absent(values)].tolist())) not in range(
        2, len(names) + 1
    ):
        return []
    with recording():
        classes = match([np.array(list(distinct), values.dtype)])[0]
    found = [
        one
        for one in families(names, classes)
        if set(one.columns) <= set(classes) or _is_of_scores(one.pattern)
    ]
    return [name for family in found for name in family.columns.values()]


def _is_of_scores(pattern: str) -> bool:
    return bool(words(pattern) & {*SCORE_WORDS, *PREDICTED_WORDS, "p", "class"})


def _scores(reader: ColumnReader, names: Collection[str]) -> Columns:
    """Those of these columns that hold a number, or a vector of them, in every row."""
    found = {}
    for name in names:
        with suppress(InputError):
            column = reader.read(name)
            if column.kind in ("number", "vector") and not is_absent(column.values).any():
                found[name] = column.values
    return found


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


def from_table(source: Any, wanted: Wanted, options: ReadOptions) -> Given:
    groups = options.get("groups")
    arguments = (
        wanted.predicted,
        wanted.against,
        wanted.by,
        groups,
        options.get("target"),
        options.get("ignore"),
    )
    besides = [name for value in arguments if are_names(value) for name in as_list(value)]
    table = _unseen_table(source, options, besides)
    in_file = _is_file(wanted.against, table)
    predicted, by, grouping, weights, ignored = (
        _named(value, table)
        for value in (wanted.predicted, wanted.by, groups, wanted.sample_weight, options.get("ignore"))
    )
    against = [] if in_file else _named(wanted.against, table)
    label = _label_column(
        table, options.get("target"), [n for n in table.columns if n not in {*predicted, *against, *ignored}]
    )
    free = [
        n for n in table.columns if n not in {label, *predicted, *against, *by, *grouping, *weights, *ignored}
    ]
    reader = ColumnReader(table, options)
    truth = reader.read(label)
    found, scores = _predictions(free, _class_columns(truth, free, reader, label))
    predicted = predicted or found
    if not predicted:
        raise InputError(
            f"In {table.name}, the column of predictions is none of {listing(table.columns, 20)}. Name it "
            f"with {option('predicted')}."
        )
    wording = "The true labels are in {label!r}, and the predictions in {columns:6}."
    decide("columns", wording, label=label, columns=predicted)
    columns = {label: truth} | {name: reader.read(name) for name in (*predicted, *against)}
    values = _values(reader, columns, wanted.task)
    others = [name for name in (*free, *by) if name not in {*predicted, *scores}]
    if unused := [name for name in others if name not in by]:
        decide("unused-columns", "Not read as predictions: {columns:8}.", columns=unused)
    given = Given(
        table.name,
        values[label],
        {name: values[name] for name in predicted},
        {name: values[name] for name in against} or as_columns(_held(wanted.against), "against"),
        _scores(reader, [name for name in scores if name not in predicted]),
        {name: _as_written(table, name) for name in by} or as_slices(_held(wanted.by)),
        {name: reader.read(name, "text").values for name in grouping} or as_columns(_held(groups), "groups"),
        as_weights(reader.read(weights[0]).values if weights else _held(wanted.sample_weight)),
        {name: table.columns[name] for name in others if not table.is_on_disk(name)},
    )
    given.check()
    given = repeats.last_epoch(given)
    if in_file:
        other = from_table(
            wanted.against, Wanted(wanted.predicted, task=wanted.task), {**options, "groups": None}
        )
        given = _set_against(given, other)
    return given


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
