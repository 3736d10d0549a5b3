"""Inputs that only a model can turn into numbers: texts and images."""

import os
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from gengap.arrays import Array

IMAGE_SUFFIXES = {
    ".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".webp", ".tif", ".tiff", ".ppm", ".pgm", ".avif",
}  # fmt: skip

Takes = Literal["array", "image", "text", "frame", "image or text"]


def objects(items: Sequence[Any]) -> Array:
    """A vector of any objects, even ones that NumPy would unpack."""
    return np.fromiter(items, dtype=object, count=len(items))


def is_raw(item: object) -> bool:
    return isinstance(item, str | bytes | os.PathLike) or hasattr(item, "getbands")


def as_raw(value: Any) -> Array | None:
    """A list, series or vector of texts or images as a vector; None for anything else."""
    is_vector = isinstance(value, list | tuple) or getattr(value, "ndim", None) == 1
    holds_objects = getattr(getattr(value, "dtype", None), "kind", "O") in "OUT"
    if is_vector and holds_objects and is_raw(next(iter(value), None)):
        return objects(list(value))
    return None
