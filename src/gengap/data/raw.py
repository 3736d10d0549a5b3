"""Inputs that only a model can turn into numbers: texts, images, and the rows of a data frame."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any, Literal

import numpy as np

from gengap.arrays import Array
from gengap.data.files import natural_order, reading
from gengap.data.rows import Rows
from gengap.errors import InputError, listing
from gengap.notes import Notes

IMAGE_SUFFIXES = {
    ".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".webp", ".tif", ".tiff", ".ppm", ".pgm", ".avif",
}  # fmt: skip
Takes = Literal["array", "image", "text", "frame", "image or text"]


class ObjectRows(Rows):
    """Strings, image paths or PIL images (rows,); or cells of mixed types (rows, columns)."""

    def __init__(self, values: Array):
        self.values, self.shape = values, values.shape

    def read(self, index: slice | Array) -> Array:
        return self.values[index]

    def portable(self, kept: Array) -> "ObjectRows":
        """A worker may have another working directory."""
        values = self.values[kept]
        if values.ndim == 1:
            values = objects([item.absolute() if isinstance(item, Path) else item for item in values])
        return ObjectRows(values)

    def records(self) -> Iterator[bytes]:
        """An image's contents, or else the text or the cells as Python writes them."""
        for item in self.values:
            if isinstance(item, os.PathLike):
                with reading(item):
                    yield Path(item).read_bytes()
            elif isinstance(item, bytes):
                yield item
            elif hasattr(item, "getbands"):
                yield item.tobytes()
            else:
                yield ascii(item.tolist() if isinstance(item, np.ndarray) else item).encode()


class Form(Enum):
    """How a learner takes its inputs."""

    NUMBERS = auto()  # finite numbers, with categories one-hot
    CODES = auto()  # numbers, with a code for each category and NaN where a value is missing
    GIVEN = auto()  # as they came


@dataclass(frozen=True)
class Wanted:
    """The form in which inputs are needed."""

    takes: Takes | None = None  # what the model takes, if there is one
    columns: Sequence[str] | None = None  # the named columns that a model of frames was fitted on
    form: Form = Form.NUMBERS  # where there is no model
    keeps_shape: bool = False  # whether the samples of a file are given as they are, too
    decomposes: bool = False  # whether the learner needs an eigendecomposition of them
    classifies: bool = False  # whether the user has said that labels are classes


@dataclass(frozen=True)
class Images:
    paths: Array
    classes: Array | None


def objects(items: Sequence[Any]) -> Array:
    """A vector of any objects, even ones that NumPy would unpack."""
    return np.fromiter(items, dtype=object, count=len(items))


def is_raw(item: object) -> bool:
    return isinstance(item, str | bytes | os.PathLike) or hasattr(item, "getbands")


def as_raw(value: Any) -> ObjectRows | None:
    """A list, series or vector of texts or images as rows; None for anything else."""
    if not isinstance(value, list | tuple) and getattr(value, "ndim", None) != 1:
        return None
    if getattr(getattr(value, "dtype", None), "kind", "O") not in "OUT" or not is_raw(
        next(iter(value), None)
    ):
        return None
    return ObjectRows(objects(list(value)))


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__")))


def subfolders(folder: Path) -> list[Path]:
    with reading(folder):
        return [path for path in _visible(folder) if path.is_dir()]


def find_images(folder: Path, notes: Notes) -> Images | None:
    """The images under a folder, each labelled by its first subfolder. None if there are none."""
    with reading(folder):
        tops = _visible(folder)
        files = [
            (top, path)
            for top in tops
            for path in (sorted(top.rglob("*"), key=natural_order) if top.is_dir() else [top])
        ]
        files = [
            (top, p)
            for top, p in files
            if p.is_file() and not any(s.startswith(".") for s in p.relative_to(folder).parts)
        ]
    images = [(top, path) for top, path in files if path.suffix.lower() in IMAGE_SUFFIXES]
    loose = sorted((path for top, path in images if top == path), key=natural_order)
    if not images or (loose and 2 * len(images) <= len(files)):
        return None
    if others := [path.name for _, path in files if path.suffix.lower() not in IMAGE_SUFFIXES]:
        notes.add(f"{folder}: left out {len(others):,} file(s) that are not images: {listing(others, 3)}.")
    if len(loose) == len(images):
        return Images(objects(loose), None)
    if loose:
        raise InputError(f"{loose[0]} lies outside the class folders of {folder}. Move it into one, or out.")
    return Images(objects([path for _, path in images]), objects([top.name for top, _ in images]))
