"""Repairs of images and texts, made to the rows as the user gave them."""

import os
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from gengap.arrays import Array
from gengap.media import measures
from gengap.media.images import Images
from gengap.media.pixels import Layout, as_picture, decoded
from gengap.media.texts import WORD, Texts
from gengap.rows.base import Rows, as_places
from gengap.rows.given import GivenRows
from gengap.rows.raw import objects
from gengap.samples.samples import Samples

Box = tuple[float, float, float, float]  # top, left, bottom and right, in shares of the height and the width


class ImageEdit(ABC):
    @abstractmethod
    def __call__(self, pixels: Array) -> Array:
        """The edited pixels. The argument may be changed."""


@dataclass(frozen=True)
class Mask(ImageEdit):
    """Paint the boxes black."""

    boxes: tuple[Box, ...]

    def __call__(self, pixels: Array) -> Array:
        height, width = pixels.shape[1:3]
        for top, left, bottom, right in self.boxes:
            down = slice(round(top * height), round(bottom * height))
            pixels[:, down, round(left * width) : round(right * width)] = 0
        return pixels


@dataclass(frozen=True)
class Relight(ImageEdit):
    """Multiply every pixel by `gain`, and add `offset`."""

    gain: float
    offset: float = 0.0

    def __call__(self, pixels: Array) -> Array:
        return (self.gain * pixels + self.offset).clip(0, 1)


@dataclass(frozen=True)
class Equalise(ImageEdit):
    """Give every image one mean brightness; unless `keeps_colour`, in grey."""

    brightness: float
    keeps_colour: bool

    def __call__(self, pixels: Array) -> Array:
        if not self.keeps_colour:
            pixels[:] = measures.grey(pixels)[..., None]
        means = np.maximum(pixels.mean((1, 2, 3), keepdims=True), measures.DARKEST)
        return (pixels * (self.brightness / means)).clip(0, 1)


@dataclass(frozen=True)
class Strip:
    """Remove these phrases in any case, with the punctuation that clings to them."""

    phrases: tuple[tuple[str, ...], ...]

    def _words(self, text: str) -> Iterator[tuple[int, int]]:
        matches = list(WORD.finditer(text))
        words = tuple(match[0].lower() for match in matches)
        for phrase in self.phrases:
            for at in (at for at, word in enumerate(words) if word == phrase[0]):
                if words[at : at + len(phrase)] == phrase:
                    yield matches[at].start(), matches[at + len(phrase) - 1].end()

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Where the phrases stand in a text, in order."""
        found = []
        for start, end in sorted(self._words(text)):
            while start and _is_punctuation(text[start - 1]):
                start -= 1
            while end < len(text) and _is_punctuation(text[end]):
                end += 1
            found.append((start, end))
        return found

    def __call__(self, text: str) -> str:
        kept, place = [], 0
        for start, end in self.spans(text):
            kept.append(text[place:start].strip())
            place = max(place, end)
        return " ".join(filter(None, [*kept, text[place:].strip()])) if place else text


def _is_punctuation(character: str) -> bool:
    return not character.isalnum() and not character.isspace()


Edit = ImageEdit | Strip


def edited_picture(image: Image.Image, edit: ImageEdit) -> Image.Image:
    pixels = edit(np.atleast_3d(np.asarray(image))[None] / np.float32(255))[0]
    return as_picture(pixels)


class EditedImages(Rows):
    """Images that are edited as they are read, so that no second copy of them is held.

    With `keeps_form`, a path or bytes stay that, since the user's own code may expect nothing else.
    """

    def __init__(self, source: Rows, layout: Layout | None, edit: ImageEdit, keeps_form: bool):
        self.source = source
        self.layout = layout
        self.edit = edit
        self.shape = source.shape
        self.is_numeric = source.is_numeric
        self._folder = tempfile.TemporaryDirectory(prefix="gengap-") if keeps_form and not layout else None

    def _edited(self, item: object, row: int) -> object:
        if self._folder is None or not isinstance(item, str | bytes | os.PathLike):
            return edited_picture(decoded(item), self.edit)
        path = Path(self._folder.name, f"{row}.png")
        if not path.exists():
            edited_picture(decoded(item), self.edit).save(path, compress_level=1)
        return path.read_bytes() if isinstance(item, bytes) else str(path) if isinstance(item, str) else path

    def read(self, index: slice | Array) -> Array:
        batch = self.source.read(index)
        if self.layout:
            return self.layout.restored(self.edit(self.layout.pixels(batch)), batch)
        return objects(list(map(self._edited, batch, as_places(index, len(self)))))


def edited(samples: Samples, edit: Edit) -> Samples:
    """The samples with their images or texts edited, and their inputs computed again."""
    media = samples.media
    assert media is not None and media.reading.again is not None
    read_again = media.reading.again
    rows: Rows
    if isinstance(media, Texts) and isinstance(edit, Strip):
        media = replace(media, texts=objects(list(map(edit, media.texts))))
        rows = GivenRows(media.texts)
    else:
        assert isinstance(media, Images) and isinstance(edit, ImageEdit)
        rows = EditedImages(media.rows(), media.source.layout, edit, media.reading.by_own_code)
        media = Images.of(rows, media.source.layout, media.reading)
    return replace(read_again(samples, rows), media=media)
