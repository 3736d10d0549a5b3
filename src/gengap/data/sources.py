"""Opening anything that a user passes as data: paths, arrays, frames and loaders."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gengap.arrays import Array, as_array, as_numbers
from gengap.data import files, roles, tables
from gengap.data.columns import ColumnReader
from gengap.data.encoding import find_column
from gengap.data.options import ReadOptions, as_list
from gengap.data.rows import ArrayRows, JoinedRows, MappedRows, Rows
from gengap.data.spool import Spool
from gengap.data.tables import Table
from gengap.data.tensors import read_arrays
from gengap.errors import InputError, listing
from gengap.progress import track


@dataclass(frozen=True)
class Source:
    """Data as it was found: a table is not yet encoded, and labels may still be among its columns."""

    name: str
    inputs: Rows | Table
    labels: Array | None = None
    groups: Array | None = None
    target: str | None = None
    test: "Source | None" = None  # a test set that came in the same file or folder


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def open_source(value: Any, name: str, options: ReadOptions, labelled: bool, notes: list[str]) -> Source:
    """`labelled` says whether the source must bring labels of its own."""
    if isinstance(value, tuple | list) and len(value) == 2 and (isinstance(value, tuple) or labelled):
        source = open_source(value[0], name, options, False, notes)
        return replace(source, labels=read_labels(value[1], options, notes), test=None)
    if is_path(value):
        return _open_path(value, options, labelled, notes)
    if tables.is_frame(value):
        return Source(name, tables.from_frame(value, name))
    if isinstance(value, Mapping):
        arrays = {str(key): ArrayRows(as_array(item, str(key))) for key, item in value.items()}
        return _from_arrays(arrays, name, options, labelled)
    if hasattr(value, "tocsr"):
        return Source(name, ArrayRows(value.tocsr()))
    if hasattr(value, "shape") or (isinstance(value, list) and not labelled):
        return _from_arrays({"X": ArrayRows(as_array(value, name))}, name, options, labelled)
    if isinstance(value, Iterable):
        return _from_loader(value, name)
    raise InputError(
        f"{name} is a {type(value).__name__}. Pass (X, y), a path, a data frame or a loader of batches."
    )


def read_labels(value: Any, options: ReadOptions, notes: list[str]) -> Array:
    """Labels given apart from the inputs: an array, a series, or a file."""
    if not is_path(value):
        return tidy_labels(value)
    parts = []
    for path in files.expand(value):
        kind, wanted = files.file_kind(path), as_list(options.get("target"))
        if kind in files.TABLES:
            table = tables.READERS[kind](path, options)
            notes += table.notes
            name = find_column(wanted[0], table) if wanted else list(table.columns)[-1]
            if not wanted and len(table.columns) > 2:
                raise InputError(
                    f"{path} has the columns {listing(table.columns)}. Choose one with --target."
                )
            parts.append(ColumnReader(table, options).read(name).values)
        else:
            arrays = read_arrays(path, kind, options.get("trust", False))
            usual = [key for key in arrays if len(arrays) == 1 or roles.words(key) & set(roles.LABEL_WORDS)]
            key = (
                usual[0]
                if len(usual) == 1
                else roles.match_name(str(*wanted[:1]), list(arrays), str(path), "array")
            )
            parts.append(_whole(arrays[key]))
    return _concatenate(parts, str(value))


def tidy_labels(value: Any) -> Array:
    """Numbers, or an object array of text with "" for missing. A single column becomes a vector."""
    labels = as_array(value, "y")
    labels = labels[:, 0] if labels.ndim == 2 and labels.shape[1] == 1 else labels
    if labels.dtype.kind in "USO":
        items = labels.ravel().tolist()
        gone = [item is None or str(item) in ("nan", "<NA>", "NaT") for item in items]
        if not any(isinstance(item, str | bytes) for item in items):
            numbers = [np.nan if missing else item for item, missing in zip(items, gone, strict=True)]
            return as_numbers(numbers, "y").reshape(labels.shape)
        text = [item.decode(errors="replace") if isinstance(item, bytes) else str(item) for item in items]
        return np.where(gone, "", np.array(text, dtype=object)).reshape(labels.shape)
    labels = as_numbers(labels, "y")
    return labels if labels.dtype.kind in "biu" else labels.astype(np.float64)


def _whole(rows: Rows) -> Array:
    return tidy_labels(rows.read(slice(0, len(rows))) if rows.shape else 0)


def _concatenate(parts: list[Array], name: str) -> Array:
    if len(parts) > 1 and (
        len({(part.shape[1:], part.dtype == object) for part in parts}) > 1 or not parts[0].ndim
    ):
        raise InputError(f"The labels of {name} differ in shape or type from one part to the next.")
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _numeric(rows: Rows, name: str) -> Rows:
    if isinstance(rows, ArrayRows) and isinstance(rows.values, np.ndarray):
        return ArrayRows(as_numbers(rows.values, name))
    as_numbers(rows.read(slice(0, 1)), name)
    return rows


def _from_arrays(arrays: Mapping[str, Rows], name: str, options: ReadOptions, labelled: bool) -> Source:
    train, test = roles.train_and_test(list(arrays))
    wanted = [str(target) for target in as_list(options.get("target"))]
    if test and not options.get("features"):
        first, second = ({key: arrays[key] for key in keys} for keys in (train, test))
        source = _from_arrays(first, name, options, labelled)
        return replace(source, test=_from_arrays(second, f"{name} ({listing(test)})", {}, labelled))
    groups = options.get("groups")
    key = (
        roles.match_name(groups, list(arrays), name, "array")
        if isinstance(groups, str) and len(arrays) > 2
        else None
    )
    rest = {other: rows for other, rows in arrays.items() if other != key}
    single = len(rest) == 1
    features = None if single else options.get("features")
    x, y = roles.pick_arrays(rest, name, features, wanted[0] if wanted and not single else None, labelled)
    inputs = _numeric(rest[x], name if single else f"{name}, array {x!r},")
    if single and wanted and labelled:
        return _split_columns(inputs, wanted, name)
    labels = _whole(rest[y]) if y else None
    if len(wanted) > 1 and not single:
        labels = np.column_stack(
            [_whole(rest[roles.match_name(one, list(rest), name, "array")]) for one in wanted]
        )
    return Source(name, inputs, labels, _whole(arrays[key]) if key else None, ", ".join(wanted) or y)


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
    inputs = MappedRows(rows, lambda batch: np.delete(batch, places, axis=1), (width - len(set(places)),))
    return Source(name, inputs, labels, target=f"column {', '.join(wanted)}")


def _open_path(source: Any, options: ReadOptions, labelled: bool, notes: list[str]) -> Source:
    paths = files.expand(source)
    names, test = roles.train_and_test([path.name for path in paths])
    train = _open_files([path for path in paths if path.name in names], str(source), options, labelled, notes)
    if not test:
        return train
    held = [path for path in paths if path.name in test]
    return replace(train, test=_open_files(held, str(source), options, labelled, notes))


def _open_files(
    paths: list[Path], name: str, options: ReadOptions, labelled: bool, notes: list[str]
) -> Source:
    partners = {path: roles.label_file(path) for path in paths}
    if len(paths) > 1:
        paths = [path for path in paths if path not in partners.values()]
    parts = []
    for path in track(paths, "Reading"):
        kind, partner = files.file_kind(path), partners[path]
        if kind in files.TABLES:
            part = Source(str(path), tables.READERS[kind](path, options))
            partner = partner if "x" in roles.words(path.stem) and not options.get("target") else None
        else:
            part = _from_arrays(
                read_arrays(path, kind, options.get("trust", False)), str(path), options, labelled
            )
        if labelled and part.labels is None and partner:
            part = replace(part, labels=read_labels(partner, options, notes))
            notes += [f"Labels for {path.name} come from {partner.name}."] if path == paths[0] else []
        parts.append(part)
    if len(parts) == 1:
        return parts[0]
    notes.append(f"{name}: {len(parts)} files are read as one data set.")
    return _join(parts, name)


def _join(parts: list[Source], name: str) -> Source:
    def column(field: str) -> Array | None:
        values = [getattr(part, field) for part in parts]
        for part, value in zip(parts, values, strict=True):
            if (value is None) != (values[0] is None) or (
                value is not None and value.shape[:1] != (len(part.inputs),)
            ):
                raise InputError(
                    f"{part.name} must have {field} for each of its rows, like the other files of {name}."
                )
        return None if values[0] is None else _concatenate(values, name)

    found = [part.inputs for part in parts if isinstance(part.inputs, Table)]
    arrays = [part.inputs for part in parts if isinstance(part.inputs, Rows)]
    if found and arrays:
        raise InputError(
            f"{name} mixes tables with arrays. Choose the files with a pattern, such as '*.npy'."
        )
    inputs = tables.join(found, name) if found else JoinedRows(arrays, [part.name for part in parts])
    return Source(name, inputs, column("labels"), column("groups"), parts[0].target)


def _from_loader(loader: Iterable[Any], name: str) -> Source:
    """Read a loader once, since it may shuffle or be a generator."""
    spool, labels = Spool(), []
    for batch in track(loader, "Reading batches"):
        x, *rest = batch if isinstance(batch, tuple | list) and len(batch) else [batch]
        if not (x := as_numbers(x, f"A batch of {name}")).ndim:
            raise InputError(f"{name} must be (X, y), or give batches of the form (X, y).")
        spool.add(x)
        if rest:
            labels.append(tidy_labels(rest[0]))
            if labels[-1].shape[:1] != x.shape[:1]:
                raise InputError(
                    f"A batch of {name} has {len(x)} rows, but labels of shape {labels[-1].shape}."
                )
    return Source(name, spool.rows(), _concatenate(labels, name) if labels else None)
