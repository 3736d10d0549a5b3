"""Sources of numeric rows, read in batches so that memory does not grow with the data."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from gengap import limits
from gengap.arrays import Array, Matrix, as_array, spans
from gengap.progress import track

BATCH_CELLS = 2**22
STREAMED_BYTES = 2**27  # files that decode to more than this in all are not held in memory
SPARSEST = 16  # a row, or a matrix, is sparse with at most one value in so many cells
NARROWEST = 256  # and at least this many columns


class Rows(ABC):
    """Samples of one shape. `shape[0]` counts them."""

    shape: tuple[int, ...]
    on_disk = False  # whether its values lie in lasting files, which a worker can read itself
    is_sparse = False  # whether `operand` is

    @abstractmethod
    def read(self, index: slice | Array) -> Array:
        """Samples in their own shape and type. An index array must be increasing."""

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def width(self) -> int:
        return math.prod(self.shape[1:])

    @property
    def batch_rows(self) -> int:
        return int(np.clip(BATCH_CELLS // max(self.width, 1), 16, 8192))

    def matrix(self, index: slice | Array = slice(None)) -> Array:
        """Samples as the rows of a float64 matrix, in the order of `index`."""
        count = len(range(len(self))[index]) if isinstance(index, slice) else len(index)
        limits.check_bytes(8.0 * count * self.width, f"{count:,} rows of {self.width:,} features")
        if self.on_disk and count > self.batch_rows:
            return self._gathered(as_places(index, len(self)))
        if isinstance(index, slice):
            samples = self.read(slice(*index.indices(len(self))))
        elif (np.diff(index) >= 0).all():
            samples = self.read(index)
        else:
            order = np.argsort(index, kind="stable")
            samples = self.read(index[order])[np.argsort(order)]
        return np.ascontiguousarray(samples, dtype=np.float64).reshape(count, self.width)

    def _gathered(self, places: Array) -> Array:
        """A batch at a time, in the file's order, so that no second copy of them all is made."""
        order = np.argsort(places, kind="stable")
        samples = np.empty((len(places), self.width))
        for part in spans(len(places), self.batch_rows):
            samples[order[part]] = self.matrix(places[order[part]])
        self.release()
        return samples

    def operand(self, index: slice | Array = slice(None)) -> Matrix:
        """The same for arithmetic, which stays sparse if the samples are."""
        return self.matrix(index)

    @property
    def operand_rows(self) -> int:
        """How many make a batch of those."""
        return self.batch_rows

    def take(self, index: Array) -> Any:
        """Samples as a learner gets them."""
        return self.operand(index)

    def portable(self, kept: Array) -> "Rows":
        """As `select`, but with nothing of the other rows, so that it can be sent to a worker."""
        return SelectedRows(self, kept) if self.on_disk else ArrayRows(self.read(kept))

    def release(self) -> None:
        """Let go of any open file, and of what was kept for the next read."""
        return

    def flattened(self) -> "Rows":
        return self if len(self.shape) == 2 else MappedRows(self, np.asarray, (self.width,))

    def scaled(self, centre: Array, deviation: Array) -> "Rows":
        return MappedRows(self, partial(_scaled, centre, deviation))

    def gaps_filled(self, means: Array) -> "Rows":
        return MappedRows(self, partial(_gaps_filled, means))

    def select(self, kept: Array) -> "Rows":
        """The rows at the increasing indices `kept`."""
        return SelectedRows(self, kept)

    def sketch(self, index: Array) -> Array:
        """Samples as numbers, for telling how alike they are."""
        return self.matrix(index)

    def measurements(self, index: Array) -> Array:
        """The columns that are dense numbers, the same ones for any rows."""
        return self.matrix(index)

    def files(self) -> list[Path]:
        """Those that the samples are the paths of."""
        return []

    def records(self) -> Iterator[Any]:
        """A buffer for each row, the same for equal rows."""
        for _, batch in self.batches("Looking for duplicates"):
            values = batch + 0.0  # which turns −0.0 into 0.0
            counts = (values != 0).sum(1, dtype=np.int32).tolist()
            for row, count in zip(values, counts, strict=True):
                is_sparse = has_few_values(count, self.width)
                yield sparse_record(places := np.flatnonzero(row), row[places]) if is_sparse else row

    def batches(self, description: str) -> Iterator[tuple[slice, Array]]:
        for part in track(spans(len(self), self.batch_rows), description):
            yield part, self.matrix(part)

    def operands(self, description: str) -> Iterator[tuple[slice, Matrix]]:
        for part in track(spans(len(self), self.operand_rows), description):
            yield part, self.operand(part)


def has_few_values(count: float, width: int) -> bool:
    """Whether a row with so many values counts as sparse."""
    return width >= NARROWEST and count * SPARSEST <= width


def sparse_record(places: Array, values: Array) -> bytes:
    """One row gives one record, whether it is kept dense or sparse."""
    return places.astype(np.int64).tobytes() + values.tobytes()


def _scaled(centre: Array, deviation: Array, batch: Array) -> Array:
    return (batch - centre) / deviation


def _gaps_filled(means: Array, batch: Array) -> Array:
    return np.where(np.isfinite(batch), batch, means)


def as_places(index: slice | Array, rows: int) -> Array:
    return np.arange(*index.indices(rows)) if isinstance(index, slice) else index


class ArrayRows(Rows):
    """An array in memory."""

    def __init__(self, values: Any):
        self.values, self.shape = values, tuple(values.shape)

    def read(self, index: slice | Array) -> Array:
        return as_array(self.values[index], "X")


class SelectedRows(Rows):
    """Some of another source's rows; `kept` is increasing."""

    def __init__(self, source: Rows, kept: Array):
        self.source = source
        self.shape = (len(kept), *source.shape[1:])
        self.on_disk = source.on_disk
        is_run = len(kept) > 1 and (np.diff(kept) == 1).all()
        self._kept: Array | range = range(kept[0], kept[-1] + 1) if is_run else kept  # which is small to send

    def _places(self, index: slice | Array) -> Array:
        if isinstance(self._kept, range):
            return self._kept.start + as_places(index, len(self))
        return self._kept[index]

    def read(self, index: slice | Array) -> Array:
        return self.source.read(self._places(index))

    def release(self) -> None:
        self.source.release()

    def portable(self, kept: Array) -> Rows:
        return self.source.portable(self._places(kept))


class MappedRows(Rows):
    """Another source, with a function that can be pickled applied to each float64 batch of flat rows."""

    def __init__(
        self, source: Rows, function: Callable[[Array], Array], shape: tuple[int, ...] | None = None
    ):
        self.source, self.function = source, function
        self.shape = source.shape if shape is None else (len(source), *shape)
        self.on_disk = source.on_disk

    def read(self, index: slice | Array) -> Array:
        return self.function(self.source.matrix(index)).reshape(-1, *self.shape[1:])

    def release(self) -> None:
        self.source.release()

    def portable(self, kept: Array) -> Rows:
        return MappedRows(self.source.portable(kept), self.function, self.shape[1:])
