"""Batches that can be seen only once, kept so that they can be read again."""

import tempfile
import weakref
from pathlib import Path

import numpy as np

from gengap.arrays import Array
from gengap.errors import InputError
from gengap.rows.base import ArrayRows, Rows
from gengap.rows.on_disk import FileRows

BYTES_IN_MEMORY = 2**26


class Spool:
    """Collects batches in memory, and in a temporary file once they are large."""

    def __init__(self) -> None:
        self.waiting: list[Array] = []
        self.path: Path | None = None
        self.like: Array | None = None
        self.count = self.waiting_bytes = 0

    def add(self, batch: Array) -> None:
        if self.like is None:
            self.like = batch[:0].copy()
        if batch.shape[1:] != self.like.shape[1:] or not np.can_cast(batch.dtype, self.like.dtype):
            raise InputError(
                f"A batch after row {self.count:,} has {batch.dtype} samples of shape {batch.shape[1:]}, but "
                f"the first had {self.like.dtype} samples of shape {self.like.shape[1:]}. All batches must "
                "agree."
            )
        self.waiting.append(np.array(batch, self.like.dtype, order="C"))  # loaders reuse their buffers
        self.count += len(batch)
        self.waiting_bytes += batch.nbytes
        if self.path or self.waiting_bytes > BYTES_IN_MEMORY:
            self._spill()

    def _spill(self) -> None:
        try:
            if self.path is None:
                self.folder = tempfile.TemporaryDirectory(prefix="gengap-")
                self.path = Path(self.folder.name) / "rows"
            with self.path.open("ab") as file:
                file.writelines(batch.tobytes() for batch in self.waiting)
        except OSError as error:
            raise InputError(
                f"Cannot write a temporary file: {error}. Set TMPDIR to a folder with room."
            ) from error
        self.waiting.clear()

    def rows(self) -> Rows:
        if self.like is None:
            raise InputError("The loader gave no batches. If it is a generator, it may have been used up.")
        if self.path is None:
            return ArrayRows(np.concatenate(self.waiting))
        rows = FileRows(self.path, self.like.dtype, (self.count, *self.like.shape[1:]), 0)
        rows.on_disk = False  # a worker on another machine would not find it
        weakref.finalize(rows, self.folder.cleanup)
        return rows
