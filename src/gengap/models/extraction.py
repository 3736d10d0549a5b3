"""Streaming batches through a model: shaping its inputs, checking its results, and resuming."""

import math
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from gengap.arrays import Array, all_finite, batch_length, spans
from gengap.errors import InputError, first_line, option, reading
from gengap.models.base import Adapter, ModelOptions, Pass
from gengap.models.noting import note
from gengap.models.self_check import check_consistent, rows_of
from gengap.progress import track
from gengap.rows.base import Rows
from gengap.rows.spool import Spool
from gengap.storage.features_file import Checkpoints


def _is_images(batch: Any) -> bool:
    holds_objects = isinstance(batch, np.ndarray) and batch.dtype == object
    return holds_objects and batch.ndim == 1 and not isinstance(batch[0], str)


class Extractor:
    """An adapter with the user's options."""

    def __init__(self, adapter: Adapter, options: ModelOptions, checkpoints: Checkpoints | None = None):
        self.adapter, self.checkpoints = adapter, checkpoints
        self.takes = adapter.takes
        size = options.get("batch_size")
        shape = options.get("input_shape")
        self.scale = options.get("input_scale")
        counts = [*(shape or ()), 1 if size is None else size]
        if any(not isinstance(count, int | np.integer) or count < 1 for count in counts):
            raise InputError(
                f"batch_size and input_shape take whole numbers, at least 1, not {size} and {shape}."
            )
        if self.scale is not None and (self.takes != "array" or not 0 < abs(self.scale) < np.inf):
            raise InputError(
                "input_scale must be a non-zero number, for a model with no preprocessing of its own."
            )
        self.prompt = options.get("prompt")
        self.batch_size = size or adapter.batch_size
        shape = None if adapter.resizes else shape
        self.shape = tuple(shape) if shape else adapter.input_shape if self.takes == "array" else None
        self.picture: tuple[int, ...] | None = None
        self._resize, self._settled, self._key = bool(self.shape and len(self.shape) == 3), False, b""

    @property
    def stretch(self) -> float:
        """By how much `prepare` multiplies a distance. The pixels of an image file count from 0 to 1."""
        return abs(255 * self._pixel_scale if self.picture else self.scale or 1)

    @property
    def _pixel_scale(self) -> float:
        return self.scale or (1 if self.adapter.takes_bytes else 1 / 255)

    def _pixels(self, batch: Array) -> Array:
        """Decode images to values from 0 to 255, with the channels in the order that the model takes."""
        decoder = self.adapter.images
        shape = self.shape if self._resize and self.shape else decoder.natural_shape(batch[0])
        channels_last = self._resize and shape[0] not in (1, 3) and shape[2] in (1, 3)
        self.picture = self.picture or ((shape[2], *shape[:2]) if channels_last else shape)
        if self.picture[0] not in (1, 3):
            raise InputError(f"Images need an input shape with 1 or 3 channels, first or last, not {shape}.")
        pixels = decoder.as_tensor(batch, self.picture, self._resize)
        pixels = np.ascontiguousarray(pixels.transpose(0, 2, 3, 1)) if channels_last else pixels
        wording = "Images go in as {shape!s} pixels, times {scale:.4g}."
        note(wording, shape=pixels.shape[1:], scale=self._pixel_scale)
        return pixels

    def prepare(self, batch: Any) -> Any:
        """A batch as the model takes it."""
        if isinstance(batch, Mapping):
            return batch
        scale = self.scale
        if self.takes == "array" and _is_images(batch) and not self.adapter.takes_objects:
            batch = self._pixels(batch)
            scale = self._pixel_scale
        if self.prompt is not None:
            if not isinstance(batch[0], str):
                raise InputError(f"{option('prompt')} goes before texts, but these inputs are not.")
            return self.adapter.prompted(batch, self.prompt)
        if batch.dtype == object:
            return batch
        if self.shape and batch.shape[1:] != self.shape:
            if batch[0].size != math.prod(self.shape) or (batch.ndim == 4 and len(self.shape) == 3):
                raise InputError(
                    f"{self.adapter.name} takes samples of shape {self.shape}, but these have "
                    f"{batch.shape[1:]}."
                )
            batch = batch.reshape(len(batch), *self.shape)
        wants_floats = self.takes == "array" and not self.adapter.takes_bytes
        if wants_floats and batch.dtype == np.uint8 and scale is None:
            wording = "uint8 inputs go in as 0 to 255. If the model wants 0 to 1, give {scale} as 1/255."
            note(wording, scale=option("input_scale"))
        return batch * (scale if batch.dtype == np.float64 else np.float32(scale)) if scale else batch

    def _run(self, batch: Any) -> Pass:
        try:
            features, outputs = self.adapter.run(batch)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # the model's own code, which can raise anything
            given = (
                f"the keys {list(batch)}"
                if isinstance(batch, Mapping)
                else f"{batch.dtype} samples of shape {batch.shape[1:]}"
            )
            raise InputError(
                f"{self.adapter.name} cannot take {given}: {first_line(error)}. Check the inputs, or give "
                f"{option('input_shape')}."
            ) from error
        if len(features) != batch_length(batch) or not features.size:
            raise InputError(
                f"{self.adapter.name} gave features of shape {features.shape} for {batch_length(batch)} "
                f"samples. Check {option('input_shape')}, or give as {option('layer')} one whose output has "
                "one row a sample."
            )
        return features, outputs

    def _settle(self, batch: Any) -> None:
        """Find, on a few samples, the shape that the model takes: theirs, with one channel, or flat."""
        sample, failure = rows_of(batch, slice(2)), None
        shapes: list[tuple[int, ...] | None] = [self.shape]
        if self.shape is None and self.takes == "array" and getattr(self.prepare(sample), "ndim", 0) > 2:
            own = self.prepare(sample).shape[1:]
            shapes += [(1, *own), (math.prod(own),)] if len(own) == 2 else [(math.prod(own),)]
        for self.shape in shapes:
            try:
                features, _ = self._run(self.prepare(sample))
            except InputError as error:
                failure = failure or error
                continue
            if failure:
                note("Samples are reshaped to {shape!s} for the model.", shape=self.shape)
            self._settled = True
            check_consistent(lambda rows: self._run(self.prepare(rows)), batch, self.adapter.name)
            if self.checkpoints and (identity := self.adapter.identity()) is not None:
                # The probe's features also catch a change in code that the adapter cannot see.
                settings = f"{self.adapter.layer} {self.shape} {self.scale} {self.picture} {self.prompt}"
                self._key = _digest([self.adapter.source, settings.encode(), features.tobytes()], identity)
            return
        assert failure is not None
        raise failure

    def _resumed(self, batch: Any) -> Pass:
        if not self.checkpoints or not self._key:
            return self._run(self.prepare(batch))
        key = _digest([self._key], _contents(batch, self.takes != "text")).hex()
        if (features := self.checkpoints.get(key)) is None:
            self.checkpoints.put(key, features := self._run(self.prepare(batch))[0])
        return features, None

    def settle(self, batch: Any) -> None:
        """Find the input shape and check the model, as `extract` does with its first batch."""
        if not self._settled:
            with self.adapter.evaluating():
                self._settle(batch)

    def extract(self, batches: Iterable[Any], total: int | None, before: int = 0) -> tuple[Rows, Rows | None]:
        """Run the model, and return its features and outputs. `before` offsets row numbers in messages."""
        features, outputs = Spool(), Spool()
        with self.adapter.evaluating():
            for batch in track(batches, "Running the model", total):
                if not self._settled:
                    self._settle(batch)
                for part in spans(batch_length(batch), self.batch_size):
                    found, own = self._resumed(rows_of(batch, part))
                    if not all_finite(found) or (own is not None and np.isnan(own).any()):
                        row = before + features.count + int(np.isfinite(found).all(1).argmin()) + 1
                        raise InputError(
                            f"{self.adapter.name} gave NaN or infinity near sample {row:,}. Check its "
                            "weights and inputs."
                        )
                    features.add(found)
                    if own is not None:
                        outputs.add(own)
        return features.rows(), outputs.rows() if outputs.count else None


def _digest(*sequences: Iterable[bytes]) -> bytes:
    digest = xxhash.xxh3_128()
    for sequence in sequences:
        for part in sequence:
            digest.update(len(part).to_bytes(8) + part)
    return digest.digest()


def _contents(batch: Mapping[str, Array] | Array, names_are_files: bool) -> Iterable[bytes]:
    """A batch's bytes: an image file's contents, never only its name or date."""
    if isinstance(batch, Mapping):
        for key, values in batch.items():
            yield from (key.encode(), *_contents(values, names_are_files))
    elif batch.dtype != object:
        yield from (f"{batch.dtype} {batch.shape}".encode(), batch.tobytes())
    else:
        for item in batch.ravel():
            if names_are_files and isinstance(item, str | os.PathLike) and os.path.isfile(item):  # noqa: PTH113
                with reading(item):
                    yield Path(item).read_bytes()
            elif hasattr(item, "getbands"):
                yield f"{item.size} {item.mode}".encode() + item.convert("RGBA").tobytes()
            else:
                yield repr(item).encode()
