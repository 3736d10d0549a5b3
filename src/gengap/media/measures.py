"""What is measured of each image. Every function takes pixels, as pixels.py defines them."""

from itertools import product

import numpy as np

from gengap.arrays import Array

REGIONS = (
    *("top left", "top", "top right"),
    *("left", "centre", "right"),
    *("bottom left", "bottom", "bottom right"),
)
PROPERTIES = ("brightness", "contrast", "sharpness", "colour", "size", *REGIONS)
FREQUENCIES = 7  # waves across an image, at most, in its fingerprint; re-saving changes the finer ones
DARKEST = 1e-3  # keeps the ratios of a black image finite


def region_at(down: float, across: float) -> str:
    """The ninth that holds a point, whose place is given in shares of the height and the width."""
    return REGIONS[3 * min(int(3 * down), 2) + min(int(3 * across), 2)]


def grey(pixels: Array) -> Array:
    return pixels @ np.full(pixels.shape[-1], 1 / pixels.shape[-1], np.float32)


def properties(pixels: Array, sizes: Array) -> Array:
    """The columns of `PROPERTIES`. All but brightness and size are ratios, which darkness leaves alone.

    Contrast is the pixels' standard deviation over their mean, and sharpness the size of their Laplacian over
    that deviation. Colour is how far the channels differ, and a region is its brightness, both over the mean.
    """
    levels = grey(pixels)
    brightness = levels.mean((1, 2))
    mean = np.maximum(brightness, DARKEST)
    deviation = levels.std((1, 2))
    laplacian = np.diff(levels, 2, axis=1)[:, :, 1:-1] + np.diff(levels, 2, axis=2)[:, 1:-1]
    sharpness = np.sqrt(np.square(laplacian).mean((1, 2))) / np.maximum(deviation, DARKEST)
    colour = np.abs(pixels - levels[..., None]).mean((1, 2, 3))
    thirds = [
        [slice(side * part // 3, side * (part + 1) // 3) for part in range(3)] for side in levels.shape[1:]
    ]
    regions = [levels[:, down, across].mean((1, 2)) / mean for down, across in product(*thirds)]
    return np.column_stack([brightness, deviation / mean, sharpness, colour / mean, sizes, *regions])


def fingerprints(pixels: Array) -> Array:
    """Unit vectors of each image's low-frequency Fourier magnitudes, for finding edited copies.

    A shift changes only their phases, and a flip swaps each wave with its mirror image, so those are sorted.
    Level and upright waves are left out, since a border that was filled in adds to them.
    """
    levels = grey(pixels)
    down, across = (np.arange(1, min(FREQUENCIES, side // 2) + 1) for side in levels.shape[1:])
    strengths = np.abs(np.fft.rfft2(levels))[:, :, across]
    pairs = np.sort([strengths[:, down], strengths[:, -down]], axis=0)
    pairs *= np.hypot(down[:, None], across)  # pictures have the more power, the coarser the wave
    points = np.hstack(list(pairs.reshape(2, len(pixels), -1)))
    return points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), DARKEST)
