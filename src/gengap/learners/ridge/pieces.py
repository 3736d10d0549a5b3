"""Samples cut into pieces of rows, which can be worked on here or sent to workers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from gengap.arrays import Array, Matrix, spans
from gengap.rows import passes
from gengap.rows.base import BATCH_CELLS, ArrayRows, Rows, as_places
from gengap.runner.pool import Pool
from gengap.samples.samples import Samples
from gengap.samples.targets import Targets
from gengap.theory.holdout import GroupBlock, RowBlock
from gengap.theory.ridge import RidgeSystem

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Piece:
    """The rows at `index`, which are `source`'s rows at `window`."""

    index: slice | Array
    source: Rows
    window: slice | Array
    targets: Targets
    group_size: int
    copies: Array | int

    def matrices(self) -> tuple[Matrix, Array]:
        return self.source.operand(self.window), self.targets.matrix()

    def in_memory(self) -> "Piece":
        """With its rows read, so that any thread can work on it."""
        if not self.source.on_disk:
            return self
        return replace(self, source=ArrayRows(self.source.read(self.window)), window=slice(None))

    def block(self, system: RidgeSystem) -> RowBlock:
        if self.group_size > 1:
            return GroupBlock(system, self.index, *self.matrices(), self.group_size)
        return RowBlock(system, self.index, *self.matrices(), self.copies)


def _sharing(pieces: Sequence[Piece], source_of: Callable[[Array], Rows]) -> list[Piece]:
    """The same pieces, from one source that has only their rows."""
    windows = [as_places(piece.window, len(piece.source)) for piece in pieces]
    kept = np.sort(np.concatenate(windows))
    source = source_of(kept)
    moved: list[Piece] = []
    for piece, window in zip(pieces, windows, strict=True):
        places = np.searchsorted(kept, window)
        own = slice(places[0], places[-1] + 1) if isinstance(piece.window, slice) else places
        moved.append(replace(piece, source=source, window=own))
    return moved


def in_turn(pieces: Sequence[Piece]) -> Iterator[Piece]:
    """Groups may lie anywhere in a file that decodes only forwards, so several pieces are read at once."""
    source = pieces[0].source
    if not source.on_disk or isinstance(pieces[0].window, slice):
        yield from pieces
        return
    for stretch in spans(len(pieces), passes.BATCHES_ON_DISK):
        yield from _sharing(pieces[stretch], lambda kept: ArrayRows(source.read(kept)))


def _partition(samples: Samples, step: int, groups: Array | None) -> Iterator[tuple[slice | Array, int]]:
    """The rows of each piece, and the size of its groups."""
    if groups is None:
        yield from ((part, 1) for part in spans(len(samples), step))
        return
    sizes = np.bincount(groups)[groups]
    order = np.lexsort((groups, sizes))
    for rows in np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1):
        size = int(sizes[rows[0]])
        yield from ((rows[part], size) for part in spans(len(rows), max(step // size, 1) * size))


def cut(samples: Samples, for_holding_out: bool) -> list[Piece]:
    """Cut the samples into pieces. For holding rows out, they are smaller and keep each group whole."""
    inputs, targets = samples.inputs, samples.targets
    step = inputs.operand_rows
    if for_holding_out:
        step = min(step, BATCH_CELLS // min(inputs.width, len(inputs)), 2**21 // targets.outputs, 2048)
    counts = None if samples.copies is None else np.bincount(samples.copies)[samples.copies]
    return [
        Piece(index, inputs, index, targets.select(index), size, 1 if counts is None else counts[index])
        for index, size in _partition(samples, step, samples.held_groups if for_holding_out else None)
    ]


def spread(
    pool: Pool, function: Callable[[Sequence[Piece]], Answer], pieces: Sequence[Piece], description: str
) -> Iterator[Answer]:
    """`function` of one stretch of pieces after another, in order."""
    source = pieces[0].source
    stretches = passes.stretches(
        len(pieces), passes.BATCHES_ON_DISK if source.on_disk else passes.BATCHES_SENT
    )
    tasks = (_sharing(pieces[stretch], source.portable) for stretch in stretches)
    return passes.spread(pool, function, tasks, description, len(stretches))
