"""Which inputs are images or texts, and keeping hold of them while they are turned into numbers."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from gengap.arrays import Array
from gengap.errors import InputError
from gengap.media.images import Images
from gengap.media.pixels import Layout, find_layout, possible_layouts, shrunk
from gengap.media.texts import Texts, Vocabulary
from gengap.models.extraction import Extractor
from gengap.rows.base import Rows
from gengap.rows.given import GivenRows
from gengap.rows.raw import is_raw, objects
from gengap.rows.spool import Spool
from gengap.samples.media import Media, Reading
from gengap.samples.samples import Samples

KEPT_SIDE = 48  # of a loader's images, which are read once. Larger ones are kept shrunk, and cannot be edited


class Passing:
    """A loader's batches on their way to a model. Texts, paths and small copies of images are kept."""

    def __init__(self, batches: Iterable[Any]):
        self._batches = batches
        self._images = Spool()
        self._names: list[Any] = []
        self._is_complete = True
        self.is_shrunk = False

    def _keep(self, batch: Any) -> bool:
        if not isinstance(batch, np.ndarray):
            return False
        if batch.dtype == object:
            self._names.extend(batch)
            return batch.ndim == 1 and not hasattr(batch[0], "getbands") and not isinstance(batch[0], bytes)
        layouts = possible_layouts(batch.shape[1:]) if batch.ndim > 2 else []
        if not layouts:
            return False
        if max(layouts[0].height, layouts[0].width) > KEPT_SIDE:
            batch = shrunk(layouts[0].pixels(batch), KEPT_SIDE).astype(np.float16)
            self.is_shrunk = True
        if self._images.like is not None and self._images.like.shape[1:] != batch.shape[1:]:
            return False
        self._images.add(batch)
        return True

    def __iter__(self) -> Iterator[Any]:
        for batch in self._batches:
            self._is_complete = self._is_complete and self._keep(batch)
            yield batch

    def rows(self) -> Rows | None:
        if not self._is_complete:
            return None
        return GivenRows(objects(self._names)) if self._names else self._images.rows()


ReadAgain = Callable[[Samples, Rows], Samples]  # the same samples, with edited images or texts


class MediaFinder:
    """For all the sets of one analysis, which share the first one's layout of pixels, and a vocabulary."""

    def __init__(self, model: Extractor | None, as_given: bool):
        self._has_model = model is not None
        by_own_code = model.adapter.takes_objects if model else as_given
        self._reading = Reading(None, by_own_code, bool(model and model.adapter.is_pretrained))
        self._vocabulary = Vocabulary()
        self._layouts: dict[tuple[int, ...], Layout | None] = {}

    def of(self, samples: Samples, again: ReadAgain) -> Media | None:
        """The images or texts behind the samples; None for a table, even one with a column of free text."""
        if samples.features:
            return None
        reading = replace(self._reading, again=again)
        if samples.texts is None or samples.file_of(0) is not None:
            return self._of_rows(samples.inputs, reading)
        self._vocabulary.columns += [(name, column.values) for name, column in samples.table.items()]
        for key in samples.keys:
            if key.role == "groups" and key.values.dtype == object:
                self._vocabulary.hide(key.values)
        is_one_column = samples.given is None or samples.given.width == 1
        return self._texts(samples.texts, reading if is_one_column else Reading())

    def of_passing(self, passing: Passing, again: ReadAgain) -> Media | None:
        rows = passing.rows()
        reading = self._reading if passing.is_shrunk else replace(self._reading, again=again)
        return None if rows is None else self._of_rows(rows, reading)

    def _texts(self, texts: Array, reading: Reading) -> Texts:
        texts = objects([text if isinstance(text, str) else "" for text in texts])
        self._vocabulary.sets.append(texts)
        return Texts(texts, self._vocabulary, reading)

    def _of_rows(self, rows: Rows, reading: Reading) -> Media | None:
        if rows.is_numeric:
            shape = rows.shape[1:]
            if shape not in self._layouts:  # with no model to say otherwise, flat rows are a table
                self._layouts[shape] = find_layout(rows) if len(shape) > 1 or self._has_model else None
            layout = self._layouts[shape]
            return None if layout is None else Images.of(rows, layout, reading)
        if len(rows.shape) != 1 or not is_raw(first := rows.read(slice(0, 1))[0]):
            return None
        if isinstance(first, str) and not rows.select(np.arange(1)).files():
            return self._texts(rows.whole(), reading)
        images = Images.of(rows, None, reading)
        if reading.by_own_code:  # which may read files that Pillow cannot, such as sounds
            try:
                images.fingerprints()
            except InputError:
                return None
        return images


def in_given_form(values: Array, given: GivenRows) -> GivenRows:
    """Edited images or texts, in the container that the user's own code got the others in."""
    old = given.values
    if isinstance(old, np.ndarray):
        return GivenRows(values.reshape(old.shape))
    if isinstance(old, list):
        return GivenRows(list(values))
    import narwhals as nw

    own = nw.from_native(old, eager_only=True, allow_series=True)
    column = own if isinstance(own, nw.Series) else own[:, 0]
    column = column.scatter(range(len(values)), list(values))
    return GivenRows((column if isinstance(own, nw.Series) else column.to_frame()).to_native())
