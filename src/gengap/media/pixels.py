"""Images as pixels: floats of shape (rows, height, width, channels), 0 for black and 1 for white."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from PIL import Image

from gengap.arrays import Array
from gengap.models.images import Decoder
from gengap.notes import recording
from gengap.rows.base import Rows
from gengap.samples.points import spread_rows

SMALLEST_SIDE = 8
SURVEYED_CELLS = 2**21
SMOOTHNESS = 0.15  # the least correlation of neighbouring pixels, along both sides; a table has next to none


@cache
def _resampling(old: int, new: int) -> Array:
    """The matrix by which Pillow resizes one side."""
    identity = Image.fromarray(np.eye(old, dtype=np.float32))
    return np.asarray(identity.resize((old, new), Image.Resampling.BILINEAR))


def shrunk(pixels: Array, side: int) -> Array:
    """Resize the images to a height and a width of at most `side`."""
    rows, height, width, channels = pixels.shape
    if height > side:
        pixels = _resampling(height, side) @ pixels.reshape(rows, height, -1)
        pixels = pixels.reshape(-1, side, width, channels)
    if width > side:
        pixels = np.tensordot(pixels, _resampling(width, side), (2, 1)).swapaxes(2, 3)
    return pixels


@recording()
def decoded(item: object) -> Image.Image:
    """A path, bytes or a Pillow image, with 8 bits of grey or of each colour."""
    image = Decoder().exact(item)
    return image.convert("L" if image.mode in ("1", "L", "F") else "RGB")


def as_picture(pixels: Array) -> Image.Image:
    """Convert one image's pixels to a Pillow image."""
    levels = (255 * pixels.clip(0, 1)).round().astype(np.uint8)
    return Image.fromarray(levels if levels.shape[2] == 3 else levels[:, :, 0])


@dataclass(frozen=True, eq=False)
class Layout:
    """How an array holds images. `black` and `white` are the values of those, for each channel."""

    height: int
    width: int
    channels: int
    channels_first: bool
    black: Array | float = 0.0
    white: Array | float = 1.0

    def pixels(self, batch: Array) -> Array:
        if self.channels_first:
            values = batch.reshape(-1, self.channels, self.height, self.width).transpose(0, 2, 3, 1)
        else:
            values = batch.reshape(-1, self.height, self.width, self.channels)
        values = (values.astype(np.float32) - self.black) / (self.white - self.black)
        return np.nan_to_num(values.astype(np.float32), copy=False, posinf=1, neginf=0)

    def restored(self, pixels: Array, like: Array) -> Array:
        """The inverse of `pixels`, with the shape and the type of `like`."""
        values = pixels * (self.white - self.black) + self.black
        values = values.transpose(0, 3, 1, 2) if self.channels_first else values
        values = values if like.dtype.kind == "f" else values.round()
        return values.reshape(like.shape).astype(like.dtype)


def _layouts(shape: tuple[int, ...]) -> list[Layout]:
    if len(shape) == 1:
        sides = {channels: math.isqrt(shape[0] // channels) for channels in (1, 3)}
        squares = [
            (side, side, channels) for channels, side in sides.items() if channels * side**2 == shape[0]
        ]
        return [Layout(*square, first) for square in squares for first in (False, True)]
    if len(shape) == 2:
        return [Layout(shape[0], shape[1], 1, False)]
    if len(shape) != 3:
        return []
    layouts = [Layout(shape[0], shape[1], shape[2], False), Layout(shape[1], shape[2], shape[0], True)]
    return [layout for layout in layouts if layout.channels in (1, 3)]


def possible_layouts(shape: tuple[int, ...]) -> list[Layout]:
    """The ways in which a row of this shape could be an image."""
    return [layout for layout in _layouts(shape) if min(layout.height, layout.width) >= SMALLEST_SIDE]


def _smoothness(pixels: Array) -> float:
    """The lesser of the correlations of a pixel with the one below it, and with the one beside it.

    What all the pixels of an image share does not count, or any correlated columns would pass.
    """
    pixels = pixels - pixels.mean(0)
    pixels = pixels - pixels.mean((1, 2), keepdims=True)
    products = (pixels[:, 1:] * pixels[:, :-1]).mean(), (pixels[:, :, 1:] * pixels[:, :, :-1]).mean()
    return float(min(products) / (np.square(pixels).mean() or np.inf))


def find_layout(rows: Rows) -> Layout | None:
    """How the rows hold images; None unless their shape fits and neighbouring pixels correlate."""
    layouts = possible_layouts(rows.shape[1:])
    if not layouts or not rows.is_numeric or rows.is_sparse:
        return None
    sample = rows.read(spread_rows(len(rows), int(np.clip(SURVEYED_CELLS // rows.width, 8, 200))))
    with np.errstate(all="ignore"):
        smoothness = np.nan_to_num([_smoothness(layout.pixels(sample)) for layout in layouts])
    if smoothness.max() < SMOOTHNESS:
        return None
    layout = layouts[smoothness.argmax()]
    values = layout.pixels(sample)
    black, white = values.min((0, 1, 2)), values.max((0, 1, 2))
    if black.min() >= 0 or (black == white).any():  # otherwise each channel was standardised by itself
        usual = [level for level in (1.0, 255.0) if level / 2 < white.max() <= level]
        black, white = min(float(black.min()), 0.0), usual[0] if usual else float(white.max())
    return Layout(layout.height, layout.width, layout.channels, layout.channels_first, black, white)
