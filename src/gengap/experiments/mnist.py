"""MNIST as regression on the digit's value."""

import io
import re
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import xxhash

from gengap.arrays import Array
from gengap.capture import capturing
from gengap.errors import InputError, first_line, option, reading, require
from gengap.formats.registry import format_of
from gengap.formats.tensors import read_idx


@dataclass(frozen=True, eq=False)
class Digits:
    """Images (rows, 28, 28) as bytes, and their digits."""

    train_images: Array
    train_labels: Array
    test_images: Array
    test_labels: Array

    @property
    def power(self) -> float:
        """T of the training set: 28.1853 for MNIST, where Eq. B2's 28.5 assumes balanced classes."""
        return float(np.mean(self.train_labels.astype(float) ** 2))

    @property
    def checksum(self) -> str:
        return xxhash.xxh3_64_hexdigest(b"".join(array.tobytes() for array in vars(self).values()))


def with_noise(digits: Digits, share: float, rng: np.random.Generator) -> Digits:
    """Each label, in both sets, is replaced by a random digit with this chance."""

    def spoiled(labels: Array) -> Array:
        return np.where(rng.random(len(labels)) < share, rng.integers(10, size=len(labels)), labels)

    return replace(digits, train_labels=spoiled(digits.train_labels), test_labels=spoiled(digits.test_labels))


def _read(folder: Path, pattern: str, shape: tuple[int, ...]) -> Array:
    places = [place for place in (folder, folder / "raw", folder / "MNIST" / "raw") if place.is_dir()]
    with reading(folder):
        found = [path for place in places for path in sorted(place.iterdir()) if re.match(pattern, path.name)]
    if not (found := [path for path in found if path.is_file()]):
        raise InputError(
            f"{folder} does not hold MNIST's four IDX files, such as train-images-idx3-ubyte.gz. Give "
            f"their folder as {option('data')}, or leave that out to download them."
        )
    if format_of(found[0]).name != "idx" or (rows := read_idx(found[0], {})["X"]).shape[1:] != shape:
        raise InputError(f"{found[0]} is not an IDX file of samples with shape {shape}.")
    return rows.read(slice(None))


@lru_cache(maxsize=1)
def load(folder: Path) -> Digits:
    arrays = []
    for prefix in ("train", "t10k"):
        arrays += [_read(folder, f"{prefix}.images", (28, 28)), _read(folder, f"{prefix}.labels", ())]
        if len(arrays[-1]) != len(arrays[-2]):
            raise InputError(
                f"{folder} has {len(arrays[-2]):,} {prefix} images, but {len(arrays[-1]):,} labels."
            )
    return Digits(*arrays)


def download(folder: Path) -> Path:
    """Through torchvision, which fetches nothing if the files are already there."""
    torchvision = require("torchvision", "torch", "Downloading MNIST")
    try:
        with capturing(io.StringIO()):  # where --json goes
            torchvision.datasets.MNIST(str(folder), download=True)
    except (OSError, RuntimeError) as error:
        raise InputError(
            f"Cannot download MNIST: {first_line(error).rstrip(':')}. Give the folder of its IDX files as "
            f"{option('data')}."
        ) from error
    return folder


def noise(rows: int) -> Digits:
    """Images of the same shape, for timing without the data."""
    rng = np.random.default_rng(0)
    images, labels = rng.integers(0, 256, (rows, 28, 28), np.uint8), rng.integers(0, 10, rows, np.uint8)
    return Digits(images, labels, images, labels)
