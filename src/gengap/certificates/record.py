"""What a certificate is about, so that its reader can check that they hold the same."""

import datetime
import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gengap.arrays import Array
from gengap.errors import reading
from gengap.formats import files
from gengap.intake.paths import files_of
from gengap.samples.samples import Samples
from gengap.version import __version__


@dataclass(frozen=True)
class Digest:
    role: str  # such as "test data" or "weights"
    name: str
    of: str  # "file", "folder" or "values"
    sha256: str


@dataclass(frozen=True)
class Record:
    date: str
    version: str  # gengap's
    digests: tuple[Digest, ...]

    @classmethod
    def today(cls, digests: Iterable[Digest]) -> "Record":
        return cls(datetime.datetime.now().astimezone().date().isoformat(), __version__, tuple(digests))


def _of_file(path: Path) -> str:
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def of_parts(role: str, name: str, parts: Iterable[Any], of: str = "values") -> Digest:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return Digest(role, name, of, digest.hexdigest())


def array_bytes(values: Array) -> bytes:
    return (
        repr(values.tolist()).encode() if values.dtype == object else np.ascontiguousarray(values).tobytes()
    )


def _of_folder(role: str, folder: Path) -> Digest:
    """Hash the lines that `sha256sum` prints for the folder's files, sorted by name."""
    names = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    lines = (os.fsencode(f"{_of_file(folder / name)}  {name}\n") for name in names)
    return of_parts(role, folder.resolve().name, lines, "folder")


def of_paths(role: str, source: Any) -> list[Digest]:
    """Hash each file or folder that a source names. Data in memory gives an empty list."""
    if isinstance(source, tuple):
        return [digest for part in source[:2] for digest in of_paths(role, part)]
    if files.is_path(source) and os.path.isdir(folder := Path(source).expanduser()):  # noqa: PTH112
        return [_of_folder(role, folder)]
    return [Digest(role, path.name, "file", _of_file(path)) for path in dict.fromkeys(files_of(source))]


def of_data(role: str, source: Any, data: Samples) -> list[Digest]:
    if all(map(files.is_path, source if isinstance(source, tuple) else [source])):
        return of_paths(role, source)

    def parts() -> Iterable[Any]:
        for one in (data.raw or data.inputs).records():
            yield one if isinstance(one, bytes) else array_bytes(np.asarray(one))
        yield from (array_bytes(values) for values in (data.labels, data.groups) if values is not None)

    return [of_parts(role, data.name, parts())]
