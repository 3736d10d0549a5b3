"""The images behind the rows. Each is read once, and only its properties and a thumbnail are kept."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from PIL import Image

from gengap.arrays import Array, spans
from gengap.columns.coding import Feature
from gengap.media import measures
from gengap.media.pixels import Layout, as_picture, decoded, shrunk
from gengap.progress import track
from gengap.rows.base import Rows
from gengap.rows.spool import Spool
from gengap.samples.media import Media, Reading

MEASURED_SIDE = 96  # larger images are shrunk before they are measured
THUMBNAIL_SIDE = 32
PLAIN_SIDE = 10
BATCH_CELLS = 2**20
BATCH_FILES = 32


@dataclass(frozen=True)
class Survey:
    properties: Array
    fingerprints: Array
    thumbnails: Rows  # on disk, if they are many


@dataclass(frozen=True, eq=False)
class ImageSource:
    """Images as arrays with a `layout`, or as paths, bytes or Pillow images with none."""

    rows: Rows
    layout: Layout | None

    def _pixels(self, part: slice) -> tuple[Array, Array]:
        """The shrunken pixels of a batch, and each image's size as the square root of its area."""
        batch = self.rows.read(part)
        if self.layout:
            size = np.sqrt(self.layout.height * self.layout.width)
            return shrunk(self.layout.pixels(batch), MEASURED_SIDE), np.full(len(batch), size)
        pixels, sizes = [], []
        for image in map(decoded, batch):
            small = image.resize((MEASURED_SIDE, MEASURED_SIDE), Image.Resampling.BILINEAR)
            pixels.append(np.asarray(small.convert("RGB")))
            sizes.append(np.sqrt(image.width * image.height))
        return np.stack(pixels) / np.float32(255), np.array(sizes)

    @cached_property
    def survey(self) -> Survey:
        properties, fingerprints, thumbnails = [], [], Spool()
        batch_rows = max(BATCH_CELLS // self.rows.width, 1) if self.layout else BATCH_FILES
        for part in track(spans(len(self.rows), batch_rows), "Looking at the images"):
            pixels, sizes = self._pixels(part)
            small = shrunk(pixels, THUMBNAIL_SIDE)
            properties.append(measures.properties(pixels, sizes))
            fingerprints.append(measures.fingerprints(small).astype(np.float32))
            thumbnails.add(small.clip(-6e4, 6e4).astype(np.float16))
        return Survey(np.concatenate(properties), np.concatenate(fingerprints), thumbnails.rows())


@dataclass(frozen=True, eq=False)
class Images(Media):
    source: ImageSource
    places: Array  # in the source
    reading: Reading
    kind = "images"

    @classmethod
    def of(cls, rows: Rows, layout: Layout | None, reading: Reading | None = None) -> "Images":
        return cls(ImageSource(rows, layout), np.arange(len(rows)), reading or Reading())

    def __len__(self) -> int:
        return len(self.places)

    def select(self, kept: Array) -> "Images":
        return replace(self, places=self.places[kept])

    def rows(self) -> Rows:
        """The images in the form in which the user gave them."""
        rows = self.source.rows
        return rows if np.array_equal(self.places, np.arange(len(rows))) else rows.select(self.places)

    def of_thumbnails(self, measure: Callable[[Array], Array]) -> Array:
        """Apply `measure` to the thumbnails' pixels, a batch at a time."""
        thumbnails = self.source.survey.thumbnails
        batches = (self.places[part] for part in spans(len(self), BATCH_CELLS // thumbnails.width))
        pixels = (thumbnails.matrix(batch).reshape(-1, *thumbnails.shape[1:]) for batch in batches)
        return np.concatenate([measure(part.astype(np.float32)) for part in pixels])

    def fingerprints(self) -> Array:
        return self.source.survey.fingerprints[self.places]

    def plain_features(self) -> Array:
        """Coarse pixels, with whole-image properties added since shrinking would hide a blur."""
        smoothed = self.of_thumbnails(lambda pixels: shrunk(pixels, PLAIN_SIDE).reshape(len(pixels), -1))
        overall = self.source.survey.properties[self.places, : -len(measures.REGIONS)]
        return np.hstack([smoothed, np.log1p(np.abs(overall))])

    def properties(self) -> tuple[tuple[Feature, ...], Array]:
        features = tuple(Feature(name, "number") for name in measures.PROPERTIES)
        return features, self.source.survey.properties[self.places]

    def picture(self, row: int) -> Image.Image:
        """One image, at its original size."""
        batch = self.source.rows.read(self.places[[row]])
        layout = self.source.layout
        return as_picture(layout.pixels(batch)[0]) if layout else decoded(batch[0])
