"""Inputs that only a model can turn into numbers: texts, images, and the rows of a data frame."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any, Literal

import numpy as np

from gengap.arrays import Array
from gengap.errors import reading
from gengap.rows.base import Rows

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
