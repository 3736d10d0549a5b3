"""Decoding images, and giving them to models that have no preprocessing of their own."""

import io
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from gengap.arrays import Array
from gengap.errors import InputError, first_line, option
from gengap.models.noting import note

DEEP_MODES = ("I", "F")  # and I;16. Pillow opens 16 bits as either I or I;16, by version and format
FEWEST_LEVELS = 2  # of 256; a deep picture with no more is lost


def _name(item: Any) -> str:
    is_path = isinstance(item, str | os.PathLike)
    return str(item)[:200] if is_path else getattr(item, "filename", "") or "(unnamed)"


def _opened(item: Any) -> Image.Image:
    if isinstance(item, np.ndarray):
        return _from_array(item)
    if not isinstance(item, str | bytes | os.PathLike):
        return item
    try:
        with Image.open(io.BytesIO(item) if isinstance(item, bytes) else item) as image:
            image.load()
            ImageOps.exif_transpose(image, in_place=True)
            return image
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(
            f"Cannot decode the image {_name(item)}: {first_line(error)}. Replace or remove it."
        ) from error


class Decoder:
    """Decodes the images for one model, and checks that all have the same scale of values."""

    def __init__(self) -> None:
        self._whites: dict[str, int] = {}

    def _white(self, image: Image.Image, pixels: Array, name: str) -> int:
        """The value that stands for white. Floats and 32-bit numbers do not record it."""
        if image.mode.startswith("I;16") or (image.mode == "I" and image.format in ("PNG", "PPM")):
            return 65535
        whites = (1, 255) if image.mode == "F" else (255, 65535)
        if not pixels.min() >= 0 or not pixels.max() <= whites[1]:
            raise InputError(
                f"{name} has values from {pixels.min():g} to {pixels.max():g}, so it is not known which is "
                "white. Save it with 8 or 16 bits, or as floats from 0 to 1."
            )
        white = whites[0] if pixels.max() <= whites[0] else whites[1]
        if pixels.any() and self._whites.setdefault(image.mode, white) != white:
            raise InputError(
                f"{name} has values up to {pixels.max():g}, on another scale than the images before it."
            )
        return white

    def _levels(self, image: Image.Image, name: str) -> Image.Image:
        """Rescale an image of more than 8 bits to floats from 0 to 255."""
        pixels = np.asarray(image).astype(np.float32)
        white = self._white(image, pixels, name)
        if pixels.any():
            note("Images of more than 8 bits are scaled so that {white:,} is white.", white=white)
        return Image.fromarray(pixels * np.float32(255 / white))

    def _opaque(self, image: Image.Image) -> Image.Image:
        """Lay a transparent image on white, or on black if it is itself nearly white."""
        whole = image.convert("RGBA")
        pixels = np.asarray(whole)
        if pixels[:, :, 3].min() == 255:
            return image
        visible = pixels[pixels[:, :, 3] > 0, :3]
        ground = "black" if visible.size and visible.min() > 200 else "white"
        note("Transparent images are laid on {ground}.", ground=ground)
        return Image.alpha_composite(Image.new("RGBA", whole.size, ground), whole)

    def exact(self, item: Any) -> Image.Image:
        """Upright and opaque, from a path, bytes, a PIL image or a uint8 array. A deep image has mode F."""
        image = _opened(item)
        if image.mode.partition(";")[0] in DEEP_MODES:
            return self._levels(image, _name(item))
        return self._opaque(image) if image.mode.endswith("A") or "transparency" in image.info else image

    def rgb(self, item: Any) -> Image.Image:
        """Decode to 8-bit RGB, as pretrained models take it."""
        image = self.exact(item)
        if image.mode != "F":
            return image.convert("RGB")
        pixels = np.asarray(image)
        if np.ptp(pixels) and pixels.max() < FEWEST_LEVELS:
            raise InputError(
                f"{_name(item)} uses so little of its range that 8 bits show it black. Rescale it."
            )
        return Image.fromarray(pixels.round().astype(np.uint8)).convert("RGB")

    def natural_shape(self, item: Any) -> tuple[int, ...]:
        image = _opened(item)
        is_grey = image.mode.partition(";")[0] in ("1", "L", "LA", *DEEP_MODES)
        return 1 if is_grey else 3, image.height, image.width

    def as_tensor(self, batch: Array, shape: Sequence[int], resize: bool) -> Array:
        """Pixels from 0 to 255, (rows, channels, height, width)."""
        channels, height, width = shape
        pictures = []
        for item in batch:
            image = self.exact(item)
            image = image if image.mode == "F" else image.convert("L" if channels == 1 else "RGB")
            if (image.height, image.width) != (height, width) and not resize:
                raise InputError(
                    f"{_name(item)} is {image.height} × {image.width}, but the first image is {height} × "
                    f"{width}. To resize them all, give {option('input_shape')}: channels, height, width."
                )
            pixels = np.atleast_3d(np.asarray(image.resize((width, height), Image.Resampling.BILINEAR)))
            pictures.append(np.broadcast_to(pixels, (height, width, channels)))
        return np.ascontiguousarray(np.stack(pictures).transpose(0, 3, 1, 2))


def _from_array(pixels: Array) -> Image.Image:
    if pixels.ndim == 3 and pixels.shape[0] in (1, 3) and pixels.shape[2] not in (1, 3, 4):
        pixels = pixels.transpose(1, 2, 0)
    is_picture = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] in (1, 3, 4))
    if pixels.dtype != np.uint8 or not is_picture:
        raise InputError(
            "An image model needs uint8 pictures, (height, width) or with 3 channels, or preprocessed "
            f"floats of shape (3, height, width), but a sample is {pixels.dtype} of shape {pixels.shape}. "
            f"See {option('input_shape')}."
        )
    return Image.fromarray(pixels[:, :, 0] if pixels.shape[2:] == (1,) else pixels)


def is_preprocessed(batch: Array) -> bool:
    return batch.dtype.kind == "f" and batch.ndim == 4 and batch.shape[1] == 3
