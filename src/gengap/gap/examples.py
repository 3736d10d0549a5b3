"""A few of the user's own images or texts for each finding, which the page shows."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from PIL import Image, ImageDraw

from gengap.arrays import Array
from gengap.media.edits import Edit, ImageEdit, Mask, Strip, edited_picture
from gengap.media.images import Images
from gengap.media.texts import Texts
from gengap.samples.samples import Samples

SIDE = 144  # of a thumbnail, in pixels
OUTLINE = "#e6261f"
EXCERPT = 200  # characters
LEAD = 60  # of them before the first marked phrase


@dataclass(frozen=True)
class Example:
    """An image, or an excerpt of a text in which every second part is to be marked."""

    name: str  # of its file, or else its row
    caption: str
    jpeg: bytes = b""
    parts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Strand:
    """A row of examples under one heading. Those of one group belong together, as a copy and its original."""

    heading: str
    groups: tuple[tuple[Example, ...], ...]


@dataclass(frozen=True)
class Gallery:
    title: str
    strands: tuple[Strand, ...]


def _thumbnail(image: Image.Image, outlined: Edit | None) -> bytes:
    scale = SIDE / max(image.size)
    size = max(round(scale * image.width), 1), max(round(scale * image.height), 1)
    blocky = scale >= 2  # smoothing a tiny image would hide how sharp it is
    image = image.convert("RGB").resize(
        size, Image.Resampling.NEAREST if blocky else Image.Resampling.LANCZOS
    )
    width, height = size[0] - 1, size[1] - 1
    for top, left, bottom, right in outlined.boxes if isinstance(outlined, Mask) else ():
        corners = left * width, top * height, right * width, bottom * height
        ImageDraw.Draw(image).rectangle(corners, outline=OUTLINE, width=2)
    image.save(file := io.BytesIO(), "JPEG", quality=88, subsampling=0)
    return file.getvalue()


def _excerpt(text: str, outlined: Edit | None) -> tuple[str, ...]:
    spans = outlined.spans(text) if isinstance(outlined, Strip) else []
    start = max(spans[0][0] - LEAD, 0) if spans else 0
    end = start + EXCERPT
    cuts = np.maximum.accumulate([start, *(place for span in spans for place in span), end]).clip(max=end)
    parts = [text[first:last] for first, last in pairwise(cuts)]
    parts[0] = "…" * bool(start) + parts[0]
    parts[-1] += "…" * (end < len(text))
    return tuple(parts)


def example(
    samples: Samples, row: int, caption: str, outlined: Edit | None = None, edit: Edit | None = None
) -> Example:
    """One row as an example. What `outlined` would remove is marked, and `edit` is applied to an image."""
    media = samples.media
    shown = Example(samples.shown_name(row) or f"row {samples.source_rows(row)}", caption)
    if isinstance(media, Texts):
        return replace(
            shown, parts=_excerpt(" ".join(media.vocabulary.masked(media.texts[row]).split()), outlined)
        )
    assert isinstance(media, Images)
    image = media.picture(row)
    image = edited_picture(image, edit) if isinstance(edit, ImageEdit) else image
    return replace(shown, jpeg=_thumbnail(image, outlined))


def class_name(name: str) -> str:
    return f"class {name}" if name.isdigit() else name


def label_of(samples: Samples, row: int) -> str:
    targets = samples.targets
    if not len(targets.values):
        return ""
    value = targets.values[row]
    return class_name(targets.classes[value]) if targets.classes else f"{value[0]:.4g}"


def places_of(samples: Samples, rows: Sequence[int]) -> Array:
    """Convert row numbers in the user's data to indices in the samples."""
    if samples.origin is None:
        return np.array(rows, int)
    order = np.argsort(samples.origin)
    return order[np.searchsorted(samples.origin[order], rows)]


def singly(heading: str, examples: Iterator[Example]) -> Strand:
    return Strand(heading, tuple((one,) for one in examples))
