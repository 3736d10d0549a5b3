"""Rows that stay in their file."""

from abc import abstractmethod
from collections.abc import Generator
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np

from gengap.arrays import Array, spans
from gengap.rows.base import Rows, as_places

Blocks = Generator[tuple[int, Array], None, None]  # the number of each one's first row, and its rows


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
            block = np.memmap(self.path, self.dtype, "r", self.offset + part.start * size, shape, "F")
            columns.append(np.array(block[index]))
            del block  # unmapped before the next is mapped
        return np.hstack(columns)

    def read(self, index: slice | Array) -> Array:
        if not len(self) or not self.width:
            return np.zeros(self.shape, self.dtype)[index]
        if isinstance(index, slice):
            return self._window(index)
        cuts = np.flatnonzero(np.diff(index // self.batch_rows)) + 1
        return np.concatenate([self._window(part) for part in np.split(index, cuts)])


class DecodedRows(Rows):
    """A file that can only be decoded forwards. It stays open, so that a pass in order decodes it once."""

    on_disk = True
    _open: Blocks | None = None
    _start: int
    _block: Array

    @abstractmethod
    def blocks(self, first: int) -> Blocks:
        """Decode blocks of rows, from a starting row that `entry` gave to the end of the file."""

    def entry(self, row: int) -> int:
        """The last row up to this one at which decoding can start."""
        return 0

    def release(self) -> None:
        if self._open is not None:
            self._open.close()
            del self._open, self._block

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_open", "_block")}

    def _reach(self, row: int) -> None:
        if self._open is None or row < self._start or self.entry(row) > self._start + len(self._block):
            self.release()
            blocks = copy(self).blocks(self.entry(row))  # with no cycle, its buffers go when this does
            self._start, self._block = next(blocks)
            self._open = blocks
        while row >= self._start + len(self._block):
            self._start, self._block = next(self._open)

    def read(self, index: slice | Array) -> Array:
        rows = as_places(index, len(self))
        self._reach(rows[0] if len(rows) else 0)
        samples = np.empty((len(rows), *self.shape[1:]), self._block.dtype)
        done = 0
        while done < len(rows):
            self._reach(rows[done])
            end = int(np.searchsorted(rows, self._start + len(self._block)))
            samples[done:end] = self._block[rows[done:end] - self._start]
            done = end
        if self._start + len(self._block) == len(self) and len(self) - 1 in rows[-1:]:
            self.release()
        return samples
