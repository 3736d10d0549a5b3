"""Fitting the last layer to a problem, in a few streaming passes over its rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from gengap import limits
from gengap.analysis.problem import Problem
from gengap.arrays import Array, spans, squared_norms
from gengap.progress import track
from gengap.theory.holdout import GroupBlock, RowBlock, error_path, least_error_ridge
from gengap.theory.moments import SecondMoments, batch_moments
from gengap.theory.ridge import RidgeSystem
from gengap.theory.sample import Path, sample_path

CACHED_CELLS = 2**25  # scores are kept between passes up to this many


@dataclass(frozen=True)
class Scores:
    """Each row's squared error, and for classes whether its largest output is the right one."""

    losses: Array
    correct: Array | None

    @classmethod
    def empty(cls, problem: Problem) -> "Scores":
        return cls(np.empty(len(problem)), np.empty(len(problem), bool) if problem.targets.classes else None)

    def record(self, index: Array | slice, targets: Array, residuals: Array) -> None:
        self.losses[index] = squared_norms(residuals)
        if self.correct is not None:
            self.correct[index] = (targets - residuals).argmax(1) == targets.argmax(1)


@dataclass(frozen=True)
class RowResults:
    """The fit at one ridge, row by row."""

    ridge: float
    trained: Scores
    held_out: Scores
    leverage: Array


def decompose(problem: Problem) -> RidgeSystem:
    inputs, targets = problem.data.inputs, problem.targets
    remedy = "Use fewer rows, or reduce the features, as with PCA."
    limits.check(
        min(len(inputs), inputs.width), limits.SQUARE_SIDE, "The smaller of rows and features", remedy
    )
    if len(inputs) <= inputs.width + 1:
        return RidgeSystem.from_rows(inputs.matrix(), targets.matrix())
    parts = (batch_moments(batch, targets.matrix(part)) for part, batch in inputs.batches("Taking moments"))
    return RidgeSystem.from_moments(reduce(SecondMoments.merge, parts))


class Fit:
    """Ridge regression on a problem, with exact held-out errors. Each pass is made when first needed."""

    def __init__(self, problem: Problem):
        self.problem, self.system = problem, decompose(problem)
        self.ridges = self.system.ridge_grid()
        self._results: dict[float, RowResults] = {}
        self._cache: list[RowBlock] = []
        self._parts = list(self._partition())

    def _partition(self) -> Iterator[tuple[slice | Array, int]]:
        """The rows of each block, and the size of its groups."""
        step = min(self.problem.data.inputs.batch_rows, 2**21 // self.problem.targets.outputs, 4096)
        if (groups := self.problem.groups) is None:
            yield from ((part, 1) for part in spans(len(self.problem), step))
            return
        sizes = np.bincount(groups)[groups]
        order = np.lexsort((groups, sizes))
        for rows in np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1):
            size = int(sizes[rows[0]])
            yield from ((rows[part], size) for part in spans(len(rows), max(step // size, 1) * size))

    def _build(self) -> Iterator[RowBlock]:
        problem = self.problem
        counts = None if problem.copies is None else np.bincount(problem.copies)[problem.copies]
        for index, size in self._parts:
            x, y = problem.data.inputs.matrix(index), problem.targets.matrix(index)
            if size > 1:
                yield GroupBlock(self.system, index, x, y, size)
            else:
                yield RowBlock(self.system, index, x, y, 1 if counts is None else counts[index])

    def blocks(self, description: str) -> Iterable[RowBlock]:
        small = len(self.problem) * (self.system.rank + 2 * self.problem.targets.outputs) <= CACHED_CELLS
        if small and not self._cache:
            self._cache = list(track(self._build(), description, len(self._parts)))
        return track(self._cache or self._build(), description, len(self._parts))

    @cached_property
    def errors(self) -> Array:
        """The held-out error at each of `ridges`."""
        return error_path(self.system, self.blocks("Trying ridges"), self.ridges)

    @cached_property
    def best_ridge(self) -> float:
        return least_error_ridge(self.ridges, self.errors)

    @cached_property
    def path(self) -> Path:
        return sample_path(self.system, self.ridges, self.errors)

    def at(self, ridge: float) -> RowResults:
        if ridge not in self._results:
            shrinkage = self.system.shrinkage(np.array([ridge]))
            rows = RowResults(
                ridge, Scores.empty(self.problem), Scores.empty(self.problem), np.empty(len(self.problem))
            )
            for block in self.blocks("Holding rows out"):
                rows.trained.record(block.index, block.targets, block.trained(shrinkage)[:, 0])
                rows.held_out.record(block.index, block.targets, block.held_out(shrinkage)[:, 0])
                rows.leverage[block.index] = block.leverage(shrinkage)[:, 0]
            self._results[ridge] = rows
        return self._results[ridge]

    def score(self, other: Problem, ridge: float) -> Scores:
        """How the fit does on rows that it has not seen."""
        weights, scores = self.system.weights(ridge), Scores.empty(other)
        for part, batch in other.data.inputs.batches("Scoring"):
            targets = other.targets.matrix(part)
            scores.record(part, targets, self.system.residuals(batch, targets, weights))
        return scores
