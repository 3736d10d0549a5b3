"""Decoding images, and giving them to models that have no preprocessing of their own."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from gengap.arrays import Array
from gengap.errors import InputError, first_line


def decode(item: Any) -> Image.Image:
    """An upright 8-bit image from a path, a PIL image, or a uint8 array."""
    if isinstance(item, np.ndarray):
        return _from_array(item)
    if not isinstance(item, str | os.PathLike):
        return item
    try:
        with Image.open(item) as image:
            image.load()
            ImageOps.exif_transpose(image, in_place=True)
            return (
                _from_array((np.asarray(image) >> 8).astype(np.uint8))
                if image.mode.startswith("I;16")
                else image
            )
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(
            f"Cannot decode the image {str(item)[:200]}: {first_line(error)}. Replace or remove it."
        ) from error


def _from_array(pixels: Array) -> Image.Image:
    if pixels.ndim == 3 and pixels.shape[0] in (1, 3) and pixels.shape[2] not in (1, 3, 4):
        pixels = pixels.transpose(1, 2, 0)
    if pixels.dtype != np.uint8 or not (
        pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] in (1, 3, 4))
    ):
        raise InputError(
            "An image model needs uint8 pictures, (height, width) or with 3 channels, or preprocessed "
            f"floats of shape (3, height, width), but a sample is {pixels.dtype} of shape {pixels.shape}. "
            "See --input-shape."
        )
    return Image.fromarray(pixels[:, :, 0] if pixels.shape[2:] == (1,) else pixels)


def is_preprocessed(batch: Array) -> bool:
    return batch.dtype.kind == "f" and batch.ndim == 4 and batch.shape[1] == 3


def natural_shape(item: Any) -> tuple[int, ...]:
    image = decode(item)
    return 1 if image.mode in ("1", "L", "LA") else 3, image.height, image.width


def as_tensor(batch: Array, shape: Sequence[int], resize: bool) -> Array:
    """Pixels from 0 to 255, (rows, channels, height, width)."""
    pictures = []
    for item in batch:
        image = decode(item).convert("L" if shape[0] == 1 else "RGB")
        if (image.height, image.width) != tuple(shape[1:]) and not resize:
            raise InputError(
                f"{item} is {image.height} × {image.width}, but the first image is {shape[1]} × {shape[2]}. "
                "Give --input-shape CHANNELS,HEIGHT,WIDTH to resize them all."
            )
        pictures.append(
            np.atleast_3d(np.asarray(image.resize((shape[2], shape[1]), Image.Resampling.BILINEAR)))
        )
    return np.ascontiguousarray(np.stack(pictures).transpose(0, 3, 1, 2))
