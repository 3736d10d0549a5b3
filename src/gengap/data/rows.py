"""Sources of numeric rows, read in batches so that memory does not grow with the data."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gengap import limits
from gengap.arrays import Array, as_array, spans
from gengap.errors import InputError
from gengap.progress import track

BATCH_CELLS = 2**22


class Rows(ABC):
    """Samples of one shape. `shape[0]` counts them."""

    shape: tuple[int, ...]
    on_disk = False  # whether it is no more than the paths of lasting files, so cheap to send to a worker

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
        if isinstance(index, slice):
            samples = self.read(slice(*index.indices(len(self))))
        else:
            order = np.argsort(index, kind="stable")
            samples = self.read(index[order])[np.argsort(order)]
        return np.ascontiguousarray(samples, dtype=np.float64).reshape(count, self.width)

    def take(self, index: Array) -> Any:
        """Samples as a learner gets them."""
        return self.matrix(index)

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
            yield from batch + 0.0  # adding zero turns −0.0 into 0.0

    def batches(self, description: str) -> Iterator[tuple[slice, Array]]:
        for part in track(spans(len(self), self.batch_rows), description):
            yield part, self.matrix(part)


class ArrayRows(Rows):
    """An array or a sparse matrix in memory."""

    def __init__(self, values: Any):
        self.values, self.shape = values, tuple(values.shape)

    def read(self, index: slice | Array) -> Array:
        return as_array(self.values[index], "X")


class FileRows(Rows):
    """An array on disk. It is mapped anew for each window, so that pages do not stay resident."""

    def __init__(
        self, path: Path, dtype: np.dtype[Any], shape: tuple[int, ...], offset: int, fortran: bool = False
    ):
        self.path, self.on_disk = path.absolute(), True
        self.dtype, self.shape, self.offset, self.fortran = dtype, shape, offset, fortran

    def _window(self, index: slice | Array) -> Array:
        mapped = np.memmap(self.path, self.dtype, "r", self.offset, self.shape, "F" if self.fortran else "C")
        if not self.fortran or len(self.shape) != 2:
            return np.array(mapped[index])
        # A row's values lie far apart, and the system may map whole large pages around each.
        size, columns = len(self) * self.dtype.itemsize, []
        for part in spans(self.width, 2**26 // size):
            shape = len(self), part.stop - part.start
            columns.append(
                np.array(
                    np.memmap(self.path, self.dtype, "r", self.offset + part.start * size, shape, "F")[index]
                )
            )
        return np.hstack(columns)

    def read(self, index: slice | Array) -> Array:
        if not len(self) or not self.width:
            return np.zeros(self.shape, self.dtype)[index]
        if isinstance(index, slice):
            return self._window(index)
        cuts = np.flatnonzero(np.diff(index // self.batch_rows)) + 1
        return np.concatenate([self._window(part) for part in np.split(index, cuts)])


class JoinedRows(Rows):
    """Shards, one after another."""

    def __init__(self, parts: Sequence[Rows], names: Sequence[str]):
        for part, name in zip(parts, names, strict=True):
            if part.shape[1:] != parts[0].shape[1:]:
                raise InputError(
                    f"{name} has samples of shape {part.shape[1:]}, but {names[0]} has {parts[0].shape[1:]}. "
                    "Shards must agree."
                )
        self.parts, self.starts = parts, np.cumsum([0, *map(len, parts)])
        self.shape = (int(self.starts[-1]), *parts[0].shape[1:])
        self.on_disk = all(part.on_disk for part in parts)

    def read(self, index: slice | Array) -> Array:
        rows = np.arange(index.start, index.stop) if isinstance(index, slice) else index
        pieces = np.split(rows, np.searchsorted(rows, self.starts[1:-1]))
        found = zip(self.parts, pieces, self.starts[:-1], strict=True)
        return np.concatenate([part.read(piece - start) for part, piece, start in found if len(piece)])


class SelectedRows(Rows):
    """Some of another source's rows; `kept` is increasing."""

    def __init__(self, source: Rows, kept: Array):
        self.source, self.kept, self.shape = source, kept, (len(kept), *source.shape[1:])

    def read(self, index: slice | Array) -> Array:
        return self.source.read(self.kept[index])


class MappedRows(Rows):
    """Another source, with a function applied to each float64 batch of flattened rows."""

    def __init__(
        self, source: Rows, function: Callable[[Array], Array], shape: tuple[int, ...] | None = None
    ):
        self.source, self.function = source, function
        self.shape = source.shape if shape is None else (len(source), *shape)

    def read(self, index: slice | Array) -> Array:
        return self.function(self.source.matrix(index)).reshape(-1, *self.shape[1:])
