"""Sources of rows put together: shards one after another, and blocks of columns side by side."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from gengap.arrays import Array
from gengap.errors import InputError
from gengap.rows.base import ArrayRows, Rows, as_places
from gengap.rows.sparse import SparseRows

JOINED_CELLS = 2**24  # larger blocks are not copied into one array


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
        self.on_disk = any(part.on_disk for part in parts)
        self._last_read = parts[0]

    def _pieces(self, index: slice | Array) -> list[tuple[Rows, Array]]:
        """The parts that hold any of these rows, and the rows' places in them."""
        rows = as_places(index, len(self))
        pieces = np.split(rows, np.searchsorted(rows, self.starts[1:-1]))
        found = zip(self.parts, pieces, self.starts[:-1], strict=True)
        return [(part, piece - start) for part, piece, start in found if len(piece)]

    def read(self, index: slice | Array) -> Array:
        samples = []
        for part, piece in self._pieces(index):
            if part is not self._last_read:
                self.release()
            self._last_read = part
            samples.append(part.read(piece))
        return np.concatenate(samples)

    def release(self) -> None:
        self._last_read.release()

    def portable(self, kept: Array) -> Rows:
        parts = [part.portable(piece) for part, piece in self._pieces(kept)]
        return JoinedRows(parts, [""] * len(parts))


class SideBySideRows(Rows):
    """Blocks of columns."""

    def __init__(self, blocks: Sequence[Rows]):
        self.blocks = blocks
        self.shape = len(blocks[0]), sum(block.width for block in blocks)
        self.on_disk = any(block.on_disk for block in blocks)

    def read(self, index: slice | Array) -> Array:
        return np.hstack([block.matrix(index) for block in self.blocks])

    def column(self, place: int) -> Array:
        starts = np.cumsum([0, *(block.width for block in self.blocks)])
        block = int(np.searchsorted(starts, place, "right")) - 1
        return self.blocks[block].column(place - starts[block])

    def release(self) -> None:
        for block in self.blocks:
            block.release()

    def portable(self, kept: Array) -> Rows:
        return SideBySideRows([block.portable(kept) for block in self.blocks])


def one_after_another(parts: Sequence[Rows], names: Sequence[str]) -> Rows:
    joined = JoinedRows(parts, names)
    matrices = [part.values for part in parts if isinstance(part, SparseRows)]
    return SparseRows(sparse.vstack(matrices, "csr")) if len(matrices) == len(parts) else joined


def side_by_side(blocks: Sequence[Rows]) -> Rows:
    """Join blocks of columns, into one array unless they are on disk or large."""
    apart = blocks[0] if len(blocks) == 1 else SideBySideRows(blocks)
    return in_one_array(apart)


def in_one_array(rows: Rows) -> Rows:
    """Compute lazy rows once and keep them in memory, if they are small."""
    is_small = not rows.on_disk and len(rows) * rows.width <= JOINED_CELLS
    return ArrayRows(rows.matrix()) if is_small and rows.values is None else rows
