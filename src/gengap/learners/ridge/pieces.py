"""A problem cut into pieces of rows, which can be worked on here or sent to workers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np

from gengap.arrays import Array, spans
from gengap.data import files
from gengap.data.rows import ArrayRows, Rows
from gengap.data.targets import Targets
from gengap.intake.problem import Problem
from gengap.progress import track
from gengap.runner.pool import Pool
from gengap.theory.holdout import GroupBlock, RowBlock
from gengap.theory.ridge import RidgeSystem

Answer = TypeVar("Answer")
PIECES_ON_DISK, PIECES_SENT = 16, 2  # in one task


@dataclass(frozen=True)
class Piece:
    """The problem's rows at `index`, which are `source`'s rows at `window`."""

    index: slice | Array
    source: Rows
    window: slice | Array
    targets: Targets
    group_size: int
    copies: Array | int

    def matrices(self) -> tuple[Array, Array]:
        return self.source.matrix(self.window), self.targets.matrix()

    def block(self, system: RidgeSystem) -> RowBlock:
        if self.group_size > 1:
            return GroupBlock(system, self.index, *self.matrices(), self.group_size)
        return RowBlock(system, self.index, *self.matrices(), self.copies)

    def portable(self) -> "Piece":
        """A worker reads the user's own files itself. Any other rows travel to it."""
        if self.source.on_disk:
            return self
        return replace(self, source=ArrayRows(self.source.matrix(self.window)), window=slice(None))


def _partition(problem: Problem, step: int, groups: Array | None) -> Iterator[tuple[slice | Array, int]]:
    """The rows of each piece, and the size of its groups."""
    if groups is None:
        yield from ((part, 1) for part in spans(len(problem), step))
        return
    sizes = np.bincount(groups)[groups]
    order = np.lexsort((groups, sizes))
    for rows in np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1):
        size = int(sizes[rows[0]])
        yield from ((rows[part], size) for part in spans(len(rows), max(step // size, 1) * size))


def cut(problem: Problem, for_holding_out: bool) -> list[Piece]:
    """For holding rows out, pieces are smaller, and keep each group whole."""
    inputs, targets = problem.data.inputs, problem.targets
    step = min(inputs.batch_rows, 2**21 // targets.outputs, 4096) if for_holding_out else inputs.batch_rows
    counts = None if problem.copies is None else np.bincount(problem.copies)[problem.copies]
    return [
        Piece(index, inputs, index, targets.select(index), size, 1 if counts is None else counts[index])
        for index, size in _partition(problem, step, problem.groups if for_holding_out else None)
    ]


def _on_worker(function: Callable[[Sequence[Piece]], Answer], pieces: Sequence[Piece]) -> Answer:
    with files.reading("the data on a worker, which needs it at the same path"):
        return function(pieces)


def spread(
    pool: Pool, function: Callable[[Sequence[Piece]], Answer], pieces: Sequence[Piece], description: str
) -> Iterator[Answer]:
    """`function` of one stretch of pieces after another, in order."""
    most = PIECES_ON_DISK if pieces[0].source.on_disk else PIECES_SENT
    stretches = spans(len(pieces), min(most, max(len(pieces) // 8, 1)))
    tasks = ([piece.portable() for piece in pieces[stretch]] for stretch in stretches)
    yield from track(pool.map(partial(_on_worker, function), tasks), description, len(stretches))
