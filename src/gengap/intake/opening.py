"""Opening anything that a user passes as data. The one place that decides which rows are training rows."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from gengap.arrays import Array, as_array
from gengap.columns.marks import find_marks
from gengap.columns.roles import find_column, named_columns
from gengap.errors import InputError, option
from gengap.formats import files, tables
from gengap.formats.contents import own_name
from gengap.formats.names import has_name
from gengap.formats.options import ReadOptions
from gengap.formats.tables import Table
from gengap.formats.whole_tables import as_table, read_table
from gengap.intake.labels import as_key, read_labels
from gengap.intake.loaders import Loader, gives_samples
from gengap.intake.paths import from_path, split_paths
from gengap.intake.sources import Opener, Sets, Source, from_arrays
from gengap.rows.given import GivenRows
from gengap.rows.raw import as_raw
from gengap.rows.sparse import in_memory
from gengap.samples.keys import ROLES, Key, Role, names_in
from gengap.samples.labels import type_of


@dataclass(frozen=True)
class Opened:
    train: Source
    test: Opener | None  # of a test set that came in the same file or folder


def _own_inputs(value: Any, name: str) -> Source | None:
    """Open an array or a list for the user's own code, which may take more than a numeric matrix."""
    if tables.is_frame(value) or not (isinstance(value, list) or hasattr(value, "shape")):
        return None
    is_held = isinstance(value, list) or hasattr(value, "iloc") or hasattr(value, "tocsr")
    given = GivenRows(value if is_held else as_array(value, name))
    try:
        source = from_arrays({"X": in_memory(value, name)}, name, {}, False).train()
    except InputError:
        source = Source(name, given)
    return replace(source, given=given)


def _find_sets(value: Any, name: str, options: ReadOptions, labelled: bool, as_given: bool) -> Sets:
    """`labelled` says whether the value must bring labels of its own."""
    is_pair = isinstance(value, tuple | list) and len(value) == 2
    if is_pair and (isinstance(value, tuple) or (labelled and not isinstance(value[1], tuple))):
        tables.check_aligned(value[1], value[0])  # a transformer gives the inputs a fresh index
        source = _find_sets(value[0], name, options, False, as_given).train()
        labels = read_labels(value[1], options, source.inputs)
        return Sets.of(replace(source, labels=labels, label_type=type_of(value[1])))
    if files.is_path(value):
        return from_path(value, options, labelled)
    if as_given and not labelled and (own := _own_inputs(value, name)):
        return Sets.of(own)
    if hasattr(value, "tocsr"):
        return Sets.of(Source(name, in_memory(value, name)))
    if (raw := as_raw(value)) is not None:
        return Sets.of(Source(name, GivenRows(raw)))
    if gives_samples(value) and not hasattr(value, "__array__"):
        return Sets.of(Source(name, Loader(value, name)))
    if tables.is_frame(value):
        return Sets.of(Source(name, tables.with_index(tables.from_frame(value, name), value)))
    if isinstance(value, Mapping):
        arrays = {str(key): in_memory(item, str(key)) for key, item in value.items()}
        return from_arrays(arrays, name, options, labelled)
    if hasattr(value, "shape") or (isinstance(value, list) and not labelled and not _holds_batches(value)):
        return from_arrays({"X": in_memory(value, name)}, name, options, labelled)
    if isinstance(value, Iterable):
        return Sets.of(Source(name, Loader(value, name)))
    raise InputError(
        f"{name} is a {type(value).__name__}. Pass (X, y), a path, a data frame or a loader of batches."
    )


def _holds_batches(items: list[Any]) -> bool:
    return all(isinstance(item, tuple | Mapping) and not np.isscalar(next(iter(item), 0)) for item in items)


def _keys_apart(source: Source, role: Role, value: Any) -> list[Key]:
    """Those that an option holds, or names the files of."""
    known = [*(source.inputs.columns if isinstance(source.inputs, Table) else ())]
    known += [key.name for key in source.keys if key.name]
    if not (names := names_in(value)):
        values = read_labels(value, {}) if files.is_path(value) else value
        columns = as_array(values, role).T if role == "groups" and np.ndim(values) == 2 else [values]
        return [] if value is None else [as_key(role, None, column) for column in columns]
    paths = [name for name in names if not has_name(name, known)]
    for path in paths:
        if not Path(path).expanduser().exists() and "*" not in path:
            if isinstance(source.inputs, Table):
                find_column(path, source.inputs)  # which names the columns that it has
                return []
            raise InputError(f"{source.name} has no array {path!r} for {option(role)}, and that is no file.")
    return [as_key(role, None, read_labels(path, {})) for path in paths]


def _some_rows(source: Source, rows: Array, column: str, part: str) -> Source:
    table = source.inputs
    assert isinstance(table, Table)
    apart = [key.values for key in source.keys] + ([] if source.labels is None else [source.labels])
    if any(values.shape[:1] != (len(table),) for values in apart):
        raise InputError(
            f"{source.name} has {len(table):,} rows, and its labels and groups must have as many."
        )
    return replace(
        source,
        name=source.name + part,
        inputs=replace(table.select(rows), name=table.name + part),
        labels=None if source.labels is None else source.labels[rows],
        keys=tuple(key.select(rows) for key in source.keys),
        split_column=column,
    )


def _by_marks(
    source: Source, options: ReadOptions, besides: Collection[str] = ()
) -> tuple[Opener | None, Opener | None]:
    """The rows that a column marks for training, and for testing. Unmarked rows are both."""
    table = source.inputs
    marks = None
    if isinstance(table, Table) and options.get("split") in (None, "auto"):
        others = [name for name in table.columns if has_name(name, besides)]
        marks = find_marks(table, {*named_columns(table, options), *others})
    if marks is None:
        return lambda: source, None
    part = " (test rows)" if len(marks.train) else ""
    return (
        partial(_some_rows, source, marks.train, marks.column, "") if len(marks.train) else None,
        partial(_some_rows, source, marks.test, marks.column, part) if len(marks.test) else None,
    )


def _with_keys(source: Source, options: ReadOptions) -> Source:
    apart = [key for role in ROLES for key in _keys_apart(source, role, options.get(role))]
    return replace(source, keys=(*source.keys, *apart))


def open_training(
    value: Any,
    options: ReadOptions,
    labelled: bool = True,
    as_given: bool = False,
    name: str = "The training set",
) -> Opened:
    if isinstance(value, Opened):
        return value
    sets = _find_sets(value, name, options, labelled, as_given)
    train, test = _by_marks(_with_keys(sets.train(), options), options)
    if train is None:
        assert test is not None
        return Opened(test(), sets.test)
    return Opened(train(), sets.test or test)


def open_unseen(
    value: Any,
    options: ReadOptions,
    name: str,
    labelled: bool = True,
    as_given: bool = False,
    alone: bool = False,
) -> Source:
    """Open a source's test rows, or else all its rows. If `alone`, it gets the options' keys."""
    sets = _find_sets(value, name, options, labelled, as_given)
    source = (sets.test or sets.train)()
    return _unseen_rows(_with_keys(source, options) if alone else source, options)


def _unseen_rows(source: Source, options: ReadOptions, besides: Collection[str] = ()) -> Source:
    train, test = _by_marks(source, options, besides)
    found = (test or train or (lambda: source))()
    if test is None and found.split_column:
        raise InputError(
            f"In {source.name}, column {found.split_column!r} marks only training rows. Give unseen rows."
        )
    return found


def open_table(value: Any, name: str, options: ReadOptions, besides: Collection[str] = ()) -> Table:
    """The unseen rows of a table that is not learnt from. The columns in `besides` mark no split."""
    if files.is_path(value):
        train, test, root = split_paths(value)
        table = read_table(test or train, root, own_name(value), options)
    else:
        table = tables.with_index(as_table(value, name), value)
    found = _unseen_rows(Source(table.name, tables.without_empty_rows(table)), options, besides).inputs
    assert isinstance(found, Table)
    return replace(found, name=table.name)
