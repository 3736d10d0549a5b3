"""Sources of numeric rows, read in batches so that memory does not grow with the data."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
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
    is_numeric = True  # whether it has a `matrix`
    values: Any = None  # what holds them, if they are in memory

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

    def at(self, places: Array) -> Array:
        """As `read`, for places in any order."""
        if (np.diff(places) >= 0).all():
            return self.read(places)
        order = np.argsort(places, kind="stable")
        return self.read(places[order])[np.argsort(order)]

    def matrix(self, index: slice | Array = slice(None)) -> Array:
        """Samples as the rows of a float64 matrix, in the order of `index`."""
        count = len(range(len(self))[index]) if isinstance(index, slice) else len(index)
        limits.check_bytes(8.0 * count * self.width, f"{count:,} rows of {self.width:,} features")
        if self.on_disk and count > self.batch_rows:
            return self._gathered(as_places(index, len(self)))
        samples = self.read(slice(*index.indices(len(self)))) if isinstance(index, slice) else self.at(index)
        return np.ascontiguousarray(samples, dtype=np.float64).reshape(count, self.width)

    def _gathered(self, places: Array) -> Array:
        """Read rows from disk a batch at a time, in the file's order, to avoid a second full copy."""
        order = np.argsort(places, kind="stable")
        samples = np.empty((len(places), self.width))
        for part in spans(len(places), self.batch_rows):
            samples[order[part]] = self.matrix(places[order[part]])
        self.release()
        return samples

    def operand(self, index: slice | Array = slice(None)) -> Matrix:
        """Like `matrix`, but sparse if the samples are."""
        return self.matrix(index)

    @property
    def operand_rows(self) -> int:
        """The number of rows in one batch of `operands`."""
        return self.batch_rows

    def take(self) -> Any:
        """All the samples, as a learner gets them."""
        return self.operand()

    def whole(self) -> Array:
        """All the samples, in their own shape and type."""
        limits.check_bytes(len(self) * self.read(slice(0, 1)).nbytes, f"{len(self):,} rows")
        return self.read(slice(0, len(self)))

    def column(self, place: int) -> Array:
        return np.concatenate([batch[:, place].copy() for _, batch in self.batches("Reading a column")])

    def portable(self, kept: Array) -> "Rows":
        """Like `select`, but holding no other rows, so that it can be sent to a worker."""
        return self.select(kept) if self.on_disk else ArrayRows(self.read(kept))

    def release(self) -> None:
        """Let go of any open file, and of what was kept for the next read."""
        return

    def select(self, kept: Array) -> "Rows":
        """The rows at the indices `kept`, in that order."""
        return View(self, kept)

    def mapped(self, function: Callable[[Matrix], Matrix], width: int | None = None) -> "Rows":
        """A view that applies a picklable function to each batch."""
        return View(self, range(len(self)), function, self.width if width is None else width)

    def flat(self) -> "Rows":
        return self if len(self.shape) == 2 else self.mapped(np.asarray)

    def like(self, training: "Rows", name: str) -> "Rows":
        """These rows with the columns of `training`, for a format that does not record its width."""
        return self

    def sketch(self, index: Array) -> Array:
        """Samples as numbers, for telling how alike they are."""
        return self.matrix(index)

    def files(self) -> list[Path]:
        """The files that the samples name, if they are paths."""
        return []

    def records(self) -> Iterator[Any]:
        """A buffer for each row, the same for equal rows."""
        for _, batch in self.batches("Looking for duplicates"):
            values = batch + 0.0  # which turns −0.0 into 0.0
            are_sparse = has_few_values(np.count_nonzero(values, axis=1), self.width).tolist()
            for row, is_sparse in zip(values, are_sparse, strict=True):
                yield sparse_record(places := np.flatnonzero(row), row[places]) if is_sparse else row

    def batches(self, description: str) -> Iterator[tuple[slice, Array]]:
        for part in track(spans(len(self), self.batch_rows), description):
            yield part, self.matrix(part)

    def operands(self, description: str) -> Iterator[tuple[slice, Matrix]]:
        for part in track(spans(len(self), self.operand_rows), description):
            yield part, self.operand(part)


def has_few_values(count: Any, width: int) -> Any:
    """Whether a row with so many values counts as sparse; or whether each does, for an array of counts."""
    return (width >= NARROWEST) & (count * SPARSEST <= width)


def sparse_record(places: Array, values: Array) -> bytes:
    """One row gives one record, whether it is kept dense or sparse."""
    return places.astype(np.int64).tobytes() + values.tobytes()


def as_places(index: slice | Array, rows: int) -> Array:
    return np.arange(*index.indices(rows)) if isinstance(index, slice) else index


class ArrayRows(Rows):
    """An array in memory."""

    def __init__(self, values: Any):
        self.values, self.shape = values, tuple(values.shape)

    def read(self, index: slice | Array) -> Array:
        return as_array(self.values[index], "X")


class View(Rows):
    """A selection of another source's rows, in any order, optionally transformed by `function`."""

    def __init__(
        self,
        source: Rows,
        kept: Array | range,
        function: Callable[[Matrix], Matrix] | None = None,
        width: int = 0,
    ):
        self.source = source
        self.function = function
        self.shape = (len(kept), width) if function else (len(kept), *source.shape[1:])
        self.on_disk = source.on_disk
        is_run = len(kept) > 1 and (isinstance(kept, range) or (np.diff(kept) == 1).all())
        self._kept = range(kept[0], kept[-1] + 1) if is_run else kept  # which is small to send

    def _places(self, index: slice | Array) -> Array:
        if isinstance(self._kept, range):
            return self._kept.start + as_places(index, len(self))
        return self._kept[index]

    def read(self, index: slice | Array) -> Array:
        if self.function is None:
            return self.source.at(self._places(index))
        return as_array(self.function(self.source.matrix(self._places(index))), "X")

    def release(self) -> None:
        self.source.release()

    def portable(self, kept: Array) -> Rows:
        places = self._places(kept)
        distinct, inverse = np.unique(places, return_inverse=True)
        source = self.source.portable(distinct)
        source = source if np.array_equal(places, distinct) else source.select(inverse)
        return source.mapped(self.function, self.width) if self.function else source
