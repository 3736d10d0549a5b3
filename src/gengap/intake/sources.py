"""Opening anything that a user passes as data: paths, arrays, frames and loaders."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from gengap.arrays import Array, as_numbers
from gengap.errors import InputError, listing, reading
from gengap.formats import files, tables
from gengap.formats import names as roles
from gengap.formats.arrow_files import parquet_files, read_partitions
from gengap.formats.images import find_images, subfolders
from gengap.formats.libsvm import IndexedRows, join_indexed
from gengap.formats.options import ReadOptions, as_list
from gengap.formats.streamed_tables import open_streamed
from gengap.formats.table_files import READERS
from gengap.formats.tables import Table
from gengap.formats.tensors import read_arrays
from gengap.intake.labels import concatenate_labels, read_labels, tidy_labels, whole_labels
from gengap.intake.loaders import Loader, gives_samples
from gengap.notes import Notes
from gengap.progress import track
from gengap.rows.base import ArrayRows, MappedRows, Rows
from gengap.rows.given import as_given
from gengap.rows.joined import one_after_another
from gengap.rows.raw import Form, ObjectRows, as_raw
from gengap.rows.sparse import SparseRows, in_memory


@dataclass(frozen=True)
class Source:
    """Data as it was found: a table is not yet encoded, and labels may still be among its columns."""

    name: str
    inputs: Rows | Table | Loader
    labels: Array | None = None
    groups: Array | None = None
    target: str | None = None
    test: "Source | None" = None  # a test set that came in the same file or folder
    outputs: Rows | None = None  # a model's own, where `inputs` are its features


def open_source(
    value: Any, name: str, options: ReadOptions, labelled: bool, notes: Notes, form: Form = Form.NUMBERS
) -> Source:
    """`labelled` says whether the source must bring labels of its own."""
    if isinstance(value, Source):
        return value
    pair = isinstance(value, tuple | list) and len(value) == 2
    if pair and (isinstance(value, tuple) or (labelled and not isinstance(value[1], tuple))):
        given = as_given(value[0]) if form is Form.GIVEN and not tables.is_frame(value[0]) else None
        source = (
            open_source(value[0], name, options, False, notes, form) if given is None else Source(name, given)
        )
        return replace(source, labels=read_labels(value[1], options, notes, source.inputs), test=None)
    if files.is_path(value):
        return _open_path(value, options, labelled, notes, form)
    if hasattr(value, "tocsr"):
        return Source(name, SparseRows(value))
    if raw := as_raw(value):
        return Source(name, raw)
    if gives_samples(value) and not hasattr(value, "__array__"):
        return Source(name, Loader(value, name))
    if tables.is_frame(value):
        return Source(name, tables.from_frame(value, name, whole=form is not Form.NUMBERS))
    if isinstance(value, Mapping):
        arrays = {str(key): in_memory(item, str(key)) for key, item in value.items()}
        return _from_arrays(arrays, name, options, labelled)
    batches = isinstance(value, list) and (
        labelled
        or all(isinstance(item, tuple | Mapping) and not np.isscalar(next(iter(item), 0)) for item in value)
    )
    if hasattr(value, "shape") or (isinstance(value, list) and not batches):
        return _from_arrays({"X": in_memory(value, name)}, name, options, labelled)
    if isinstance(value, Iterable):
        return Source(name, Loader(value, name))
    raise InputError(
        f"{name} is a {type(value).__name__}. Pass (X, y), a path, a data frame or a loader of batches."
    )


def files_of(value: Any) -> list[Path]:
    """Every file that opening `value` may read, so that no output can replace one."""
    if isinstance(value, tuple):
        return [path for part in value[:2] for path in files_of(part)]
    found: list[Path] = []
    if files.is_path(value):
        with suppress(InputError):  # reading it will say why
            found = files.expand(value)
    return [*found, *filter(None, map(roles.label_file, found))]


def _numeric(rows: Rows, name: str) -> Rows:
    if isinstance(rows, ArrayRows) and isinstance(rows.values, np.ndarray):
        return ArrayRows(as_numbers(rows.values, name))
    as_numbers(rows.read(slice(0, 1)), name)
    rows.release()
    return rows


def _from_arrays(arrays: Mapping[str, Rows], name: str, options: ReadOptions, labelled: bool) -> Source:
    train, test = roles.train_and_test(list(arrays))
    wanted = [str(target) for target in as_list(options.get("target"))]
    if test and not options.get("features"):
        first, second = ({key: arrays[key] for key in keys} for keys in (train, test))
        source = _from_arrays(first, name, options, labelled)
        return replace(source, test=_from_arrays(second, f"{name} ({listing(test)})", {}, labelled))
    groups = options.get("groups")
    groups = "groups" if groups is None else groups
    key = None
    if isinstance(groups, str) and len(arrays) > 1 + labelled and roles.has_name(groups, arrays):
        key = roles.match_name(groups, list(arrays), name, "array")
    rest = {other: rows for other, rows in arrays.items() if other != key}
    single = len(rest) == 1
    features = None if single else options.get("features")
    x, y = roles.pick_arrays(rest, name, features, wanted[0] if wanted and not single else None, labelled)
    inputs = _numeric(rest[x], name if single else f"{name}, array {x!r},")
    if single and wanted and labelled:
        return _split_columns(inputs, wanted, name)
    labels = whole_labels(rest[y]) if y else None
    if labels is not None and labels.shape == (1, len(inputs)):  # a row vector, as MATLAB saves them
        labels = labels[0]
    if len(wanted) > 1 and not single:
        labels = np.column_stack(
            [whole_labels(rest[roles.match_name(one, list(rest), name, "array")]) for one in wanted]
        )
    return Source(name, inputs, labels, whole_labels(arrays[key]) if key else None, ", ".join(wanted) or y)


def _split_columns(rows: Rows, wanted: list[str], name: str) -> Source:
    """Take the targets out of a single matrix."""
    width = rows.width
    if not all(column.lstrip("-").isdigit() and -width <= int(column) < width for column in wanted):
        raise InputError(
            f"{name} is one array of {width} unnamed columns, so --target must be a position from 0 "
            f"(-1 for the last), not {listing(wanted)}. For labels in another file, use --labels."
        )
    places = [int(column) % width for column in wanted]
    labels = tidy_labels(
        np.concatenate([batch[:, places] for _, batch in rows.batches("Reading the target")])
    )
    inputs = MappedRows(rows, partial(np.delete, obj=places, axis=1), (width - len(set(places)),))
    return Source(name, inputs, labels, target=f"column {', '.join(wanted)}")


def _open_images(folder: Path, notes: Notes) -> Source | None:
    """A folder of images, which may be split into train and test folders."""
    names = [path.name for path in subfolders(folder)]
    if roles.train_and_test(names)[1] or (names and all(map(roles.split_of, names))):
        train, test = roles.split_names(names, folder, pending := Notes())
        if len(train) == 1 and len(test) <= 1:
            if (first := _open_images(folder / train[0], notes)) and pending:
                notes.add(*pending.texts())
            return first and replace(first, test=_open_images(folder / test[0], notes) if test else None)
    images = find_images(folder, notes)
    return Source(str(folder), ObjectRows(images.paths), images.classes) if images else None


def _nested_parquet(folder: Path) -> list[Path]:
    """Its Parquet files, if they are all that it offers and lie in subfolders."""
    with reading(folder):
        if files.data_files(folder):
            return []
    paths = parquet_files(folder)
    plain = {
        tuple(
            part
            for part in path.relative_to(folder).parts[:-1]
            if "=" not in part and not roles.split_of(part)
        )
        for path in paths
    }
    if len(plain) > 1:
        raise InputError(
            f"{folder} holds Parquet files in {listing(sorted('/'.join(parts) for parts in plain), 5)}, "
            "which may be different data sets. Give one folder, or a pattern."
        )
    return paths


def _open_path(source: Any, options: ReadOptions, labelled: bool, notes: Notes, form: Form) -> Source:
    is_folder = os.path.isdir(folder := Path(source).expanduser())  # noqa: PTH112
    if is_folder and (found := _open_images(folder, notes)):
        return found
    nested = _nested_parquet(folder.absolute()) if is_folder else []
    paths = nested or files.expand(source)
    top = os.path.commonpath([path.absolute().parent for path in paths])
    named = {os.path.relpath(path, top): path for path in paths}

    def opened(names: list[str]) -> Source:
        chosen = [named[name] for name in names]
        root = folder.absolute() if nested else None
        may_stream = form is not Form.GIVEN and not any(map(roles.label_file, chosen))
        if may_stream and (table := open_streamed(chosen, root, str(source))):
            return Source(table.name, table)
        if root:
            return Source(str(source), read_partitions(chosen, root, str(source)))
        return _open_files(chosen, str(source), options, labelled, notes)

    train, test = roles.split_names(list(named), source, notes)
    return replace(opened(train), test=opened(test)) if test else opened(train)


def _open_files(paths: list[Path], name: str, options: ReadOptions, labelled: bool, notes: Notes) -> Source:
    partners = {path: roles.label_file(path) for path in paths}
    if len(paths) > 1:
        paths = [path for path in paths if path not in partners.values()]
    parts = []
    for path in track(paths, "Reading"):
        kind, partner = files.file_kind(path), partners[path]
        if kind in files.TABLES:
            part = Source(str(path), READERS[kind](path, options))
            partner = partner if "x" in roles.words(path.stem) and not options.get("target") else None
        else:
            arrays = read_arrays(path, kind, options.get("trust", False), len(paths))
            part = _from_arrays(arrays, str(path), options, labelled)
        if labelled and part.labels is None and partner:
            part = replace(part, labels=read_labels(partner, options, notes, part.inputs))
            if path == paths[0]:
                notes.add(f"Labels for {path.name} come from {partner.name}.")
        parts.append(part)
    if len(parts) == 1:
        return parts[0]
    notes.add(f"{name}: {len(parts)} files are read as one data set.")
    return _join(parts, name)


def _join(parts: list[Source], name: str) -> Source:
    def column(field: str) -> Array | None:
        values = [getattr(part, field) for part in parts]
        for part, value in zip(parts, values, strict=True):
            if (value is None) != (values[0] is None) or (
                value is not None and value.shape[:1] != (len(part.inputs),)  # type: ignore[arg-type]
            ):
                raise InputError(
                    f"{part.name} must have {field} for each of its rows, like the other files of {name}."
                )
        return None if values[0] is None else concatenate_labels(values, name)

    found = [part.inputs for part in parts if isinstance(part.inputs, Table)]
    arrays = [part.inputs for part in parts if isinstance(part.inputs, Rows)]
    if found and arrays:
        raise InputError(
            f"{name} mixes tables with arrays. Choose the files with a pattern, such as '*.npy'."
        )
    indexed = [rows for rows in arrays if isinstance(rows, IndexedRows)]
    inputs: Rows | Table
    if found:
        inputs = tables.join(found, name)
    elif len(indexed) == len(parts):
        inputs = join_indexed(indexed)
    else:
        inputs = one_after_another(arrays, [part.name for part in parts])
    return Source(name, inputs, column("labels"), column("groups"), parts[0].target)
