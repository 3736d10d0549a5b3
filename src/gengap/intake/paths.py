"""The data sets behind a file's name, a folder or a pattern."""

import os
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from gengap.arrays import Array
from gengap.errors import InputError, listing, reading
from gengap.formats import files, registry, tables
from gengap.formats.contents import own_name
from gengap.formats.images import find_images, subfolders
from gengap.formats.libsvm import IndexedRows, join_indexed
from gengap.formats.names import label_file, split_names, split_of, train_and_test, words
from gengap.formats.options import ReadOptions
from gengap.formats.parquet import open_parquet, parquet_files
from gengap.formats.tables import Table
from gengap.intake.labels import read_labels
from gengap.intake.sources import Sets, Source, from_arrays
from gengap.notes import decide
from gengap.progress import track
from gengap.rows.base import Rows
from gengap.rows.given import GivenRows
from gengap.rows.joined import one_after_another
from gengap.samples.labels import concatenate


def files_of(value: Any) -> list[Path]:
    """Every file that opening `value` may read, so that no output can replace one."""
    if isinstance(value, tuple):
        return [path for part in value[:2] for path in files_of(part)]
    found: list[Path] = []
    if files.is_path(value):
        with suppress(InputError):  # reading it will say why
            found = files.expand(value)
    return [*found, *filter(None, map(label_file, found))]


def _images(folder: Path, name: str) -> Sets | None:
    """A folder of images, which may be split into train and test folders."""
    names = [path.name for path in subfolders(folder)]
    is_split = train_and_test(names)[1] or (names and all(map(split_of, names)))
    images = find_images(folder / (train_and_test(names)[0][0] if is_split else ""))
    if images is None:
        return None
    if not is_split:
        return Sets.of(Source(name, GivenRows(images.paths), images.classes))
    train, test = split_names(names, name)
    if len(train) > 1 or len(test) > 1:
        raise InputError(
            f"{name} has the folders {listing(names)}. Give one for training, and one for testing."
        )
    first = Source(f"{name}/{train[0]}", GivenRows(images.paths), images.classes)
    second = _images(folder / test[0], f"{name}/{test[0]}") if test else None
    return Sets(lambda: first, second.train if second else None)


def _nested_parquet(folder: Path) -> list[Path]:
    """The Parquet files in a folder's subfolders, if it has no data files of its own."""
    with reading(folder):
        if files.data_files(folder):
            return []
    paths = parquet_files(folder)
    places = [path.relative_to(folder).parts[:-1] for path in paths]
    plain = {"/".join(part for part in parts if "=" not in part and not split_of(part)) for parts in places}
    if len(plain) > 1:
        raise InputError(
            f"{folder} holds Parquet files in {listing(sorted(plain), 5)}, which may be different data sets. "
            "Give one folder, or a pattern."
        )
    return paths


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112, since a pattern may be too long for a name


def split_paths(source: Any) -> tuple[list[Path], list[Path], Path | None]:
    """The files of the training set and of any test set, and the folder that holds their partitions."""
    folder = Path(source).expanduser().absolute()
    nested = _nested_parquet(folder) if _is_folder(folder) else []
    paths = nested or files.expand(source)
    top = os.path.commonpath([path.absolute().parent for path in paths])
    named = {os.path.relpath(path, top): path for path in paths}
    train, test = split_names(list(named), own_name(source))
    return [named[name] for name in train], [named[name] for name in test], folder if nested else None


def from_path(source: Any, options: ReadOptions, labelled: bool) -> Sets:
    name = own_name(source)
    if _is_folder(folder := Path(source).expanduser()) and (found := _images(folder, name)):
        return found
    train, test, root = split_paths(source)

    def opened(paths: list[Path]) -> Sets:
        is_parquet = all(registry.format_of(path).name == "parquet" for path in paths)
        if root or (is_parquet and not any(map(label_file, paths))):
            own = paths[0].name if len(paths) == 1 and not root else name
            return Sets.of(Source(own, open_parquet(paths, root, own)))
        return _files(paths, name, options, labelled)

    return Sets(lambda: opened(train).train(), lambda: opened(test).train()) if test else opened(train)


def _with_partner(sets: Sets, path: Path, options: ReadOptions) -> Source:
    """The training source, with the labels of a neighbouring file if it has none of its own."""
    source = sets.train()
    partner = label_file(path)
    may_hold_target = isinstance(source.inputs, Table) and (
        options.get("target") or "x" not in words(path.stem)
    )
    if source.labels is not None or partner is None or may_hold_target:
        return source
    decide("label-file", "Labels for {inputs} come from {labels}.", inputs=path.name, labels=partner.name)
    return replace(source, labels=read_labels(partner, options, source.inputs))


def _file(path: Path, shards: int, options: ReadOptions, labelled: bool) -> Sets:
    content = registry.read(path, options, shards)
    if isinstance(content, Table):
        sets = Sets.of(Source(path.name, content))
    else:
        sets = from_arrays(content, path.name, options, labelled)
    return replace(sets, train=partial(_with_partner, sets, path, options)) if labelled else sets


def _files(paths: list[Path], name: str, options: ReadOptions, labelled: bool) -> Sets:
    partners = set(map(label_file, paths))
    paths = [path for path in paths if path not in partners] or paths
    parts = [_file(path, len(paths), options, labelled) for path in track(paths, "Reading")]
    if len(parts) == 1:
        return parts[0]
    decide("shards", "{name}: {files} files are read as one data set.", name=name, files=len(parts))
    tests = [part.test for part in parts if part.test]
    return Sets(
        lambda: _joined([part.train() for part in parts], name),
        (lambda: _joined([test() for test in tests], name)) if tests else None,
    )


def _joined_inputs(parts: list[Source], name: str) -> Rows | Table:
    found = [part.inputs for part in parts if isinstance(part.inputs, Table)]
    arrays = [part.inputs for part in parts if isinstance(part.inputs, Rows)]
    indexed = [rows for rows in arrays if isinstance(rows, IndexedRows)]
    if found and arrays:
        raise InputError(
            f"{name} mixes tables with arrays. Choose the files with a pattern, such as '*.npy'."
        )
    if found:
        return tables.join(found, name)
    return (
        join_indexed(indexed) if indexed == arrays else one_after_another(arrays, [one.name for one in parts])
    )


def _joined(parts: list[Source], name: str) -> Source:
    def column(what: str, values: list[Array | None]) -> Array:
        for part, own in zip(parts, values, strict=True):
            if own is None or own.shape[:1] != (len(part.inputs),):  # type: ignore[arg-type]
                raise InputError(
                    f"{part.name} must have {what} for each of its rows, like the other files of {name}."
                )
        return concatenate([own for own in values if own is not None], name)

    labels = [part.labels for part in parts]
    own_keys = [{key.name: key.values for key in part.keys} for part in parts]
    keys = {key.name: key for part in parts for key in part.keys}.values()
    return Source(
        name,
        _joined_inputs(parts, name),
        None if all(one is None for one in labels) else column("labels", labels),
        parts[0].target,
        tuple(replace(key, values=column(key.role, [own.get(key.name) for own in own_keys])) for key in keys),
    )
