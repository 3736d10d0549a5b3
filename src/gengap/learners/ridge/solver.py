"""Fitting the last layer to a problem, in a few streaming passes over its rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from itertools import chain

import numpy as np

from gengap import limits
from gengap.arrays import Array
from gengap.intake.problem import Problem
from gengap.learners.base import LinearLayer
from gengap.learners.ridge.pieces import Answer, Piece, cut, in_turn, spread
from gengap.progress import track
from gengap.runner.pool import Pool
from gengap.theory.holdout import RowBlock, least_error_ridge
from gengap.theory.moments import SecondMoments, batch_moments
from gengap.theory.ridge import RidgeSystem
from gengap.theory.sample import Path, sample_path
from gengap.theory.scores import Need, Scores
from gengap.theory.sparse import less

CACHED_CELLS = 2**25  # scores are kept between passes up to this many


@dataclass(frozen=True)
class RowResults:
    """The fit at one ridge, row by row."""

    ridge: float
    trained: Scores
    held_out: Scores
    leverage: Array


def _moments(pieces: Iterable[Piece]) -> SecondMoments:
    return reduce(SecondMoments.merge, (batch_moments(*piece.matrices()) for piece in pieces))


def decompose(problem: Problem, pool: Pool | None = None) -> RidgeSystem:
    inputs, targets = problem.data.inputs, problem.targets
    limits.check_fit(len(inputs), inputs.width, inputs.is_sparse)
    if len(inputs) <= inputs.width + 1:
        return RidgeSystem.from_rows(inputs.operand(), targets.matrix())
    pieces, description = cut(problem, for_holding_out=False), "Taking moments"
    if pool is None or inputs.is_sparse:
        return RidgeSystem.from_moments(_moments(track(pieces, description)))
    return RidgeSystem.from_moments(reduce(SecondMoments.merge, spread(pool, _moments, pieces, description)))


def _total_losses(shrinkage: Array, block: RowBlock) -> Array:
    return block.held_out_losses(shrinkage).sum(0)


def _row_results(
    shrinkage: Array, classes: bool, need: Need, block: RowBlock
) -> tuple[Scores, Scores, Array]:
    truth = block.targets.argmax(1) if classes else block.targets
    trained = Scores.of_residuals(block.trained(shrinkage)[:, 0], truth, need)
    held_out = Scores.of_residuals(block.held_out(shrinkage)[:, 0], truth, need)
    return trained, held_out, block.leverage(shrinkage)[:, 0]


def _on_blocks(
    system: RidgeSystem, job: Callable[[RowBlock], Answer], pieces: Sequence[Piece]
) -> list[Answer]:
    return [job(piece.block(system)) for piece in in_turn(pieces)]


def _held_out_outputs(shrinkage: Array, stride: int, block: RowBlock) -> tuple[Array, Array]:
    outputs = block.targets - block.held_out(shrinkage)[:, 0]
    return outputs[::stride].copy(), block.targets[::stride].argmax(1)


def _scores(layer: LinearLayer, need: Need, pieces: Iterable[Piece]) -> Scores:
    parts = []
    for piece in pieces:
        x, y = piece.matrices()
        residuals = y - layer.offset - less(x, layer.centre) @ layer.weights
        parts.append(Scores.of_residuals(residuals, piece.targets.values, need))
    return Scores.join(parts)


class Solver:
    """Ridge regression on a problem, with exact held-out errors. Each pass is made when first needed."""

    def __init__(self, problem: Problem, pool: Pool | None = None, need: Need = Need.NOTHING):
        self.problem = problem
        self.need = need
        self.system = decompose(problem, pool)
        self.ridges = self.system.ridge_grid()
        self._pool = pool if self.system.centred_rows is None else None  # wide data is in memory already
        self._results: dict[float, RowResults] = {}
        self._cache: list[RowBlock] = []
        self._pieces = cut(problem, for_holding_out=True)

    def _pass(
        self, job: Callable[[RowBlock], Answer], description: str, spacing: int = 1
    ) -> Iterator[Answer]:
        """`job` of the block of one piece in `spacing`, in order."""
        pieces = self._pieces[::spacing]
        if self._pool:
            work = partial(_on_blocks, self.system, job)
            return chain.from_iterable(spread(self._pool, work, pieces, description))
        blocks = (piece.block(self.system) for piece in in_turn(pieces))
        small = len(self.problem) * (self.system.rank + 2 * self.problem.targets.outputs) <= CACHED_CELLS
        if small and not self._cache and spacing == 1:
            self._cache = list(track(blocks, description, len(pieces)))
        return map(job, track(self._cache[::spacing] or blocks, description, len(pieces)))

    @cached_property
    def errors(self) -> Array:
        """The held-out error at each of `ridges`."""
        job = partial(_total_losses, self.system.shrinkage(self.ridges))
        return reduce(np.add, self._pass(job, "Trying ridges")) / self.system.rows

    @cached_property
    def best_ridge(self) -> float:
        return least_error_ridge(self.ridges, self.errors)

    @cached_property
    def path(self) -> Path:
        return sample_path(self.system, self.ridges, self.errors)

    @property
    def best(self) -> RowResults:
        return self.at(self.best_ridge)

    def at(self, ridge: float) -> RowResults:
        if ridge not in self._results:
            self._results[ridge] = self._hold_out(ridge)
        return self._results[ridge]

    def _hold_out(self, ridge: float) -> RowResults:
        problem = self.problem
        job = partial(
            _row_results, self.system.shrinkage(np.array([ridge])), bool(problem.targets.classes), self.need
        )
        trained, held_out, leverage = zip(*self._pass(job, "Holding rows out"), strict=True)
        order: Array | slice = slice(None)
        if problem.groups is not None:
            order = np.argsort(np.concatenate([piece.index for piece in self._pieces]))

        def in_order(parts: Sequence[Scores]) -> Scores:
            return replace(Scores.join(parts).select(order), clusters=problem.clusters)

        held = self._with_common_mean(in_order(held_out))
        return RowResults(ridge, in_order(trained), held, np.concatenate(leverage)[order])

    def _with_common_mean(self, held: Scores) -> Scores:
        """Leaving a row out moves the mean away from its class, which would rank a useless fit backwards."""
        if held.ranks is None:
            return held
        units = np.arange(len(held)) if held.clusters is None else held.clusters
        sums = np.zeros((self.problem.units, held.ranks.shape[1]))
        np.add.at(sums, units, self.problem.targets.matrix() - self.system.target_mean)
        others = len(held) - np.bincount(units)
        return replace(held, ranks=(held.ranks + (sums / others[:, None])[units]).round(12))

    def held_out_outputs(self, most: int) -> tuple[Array, Array]:
        """At the best ridge, for about `most` evenly spread rows; and those rows' classes."""
        shrinkage = self.system.shrinkage(np.array([self.best_ridge]))
        stride = max(len(self.problem) // most, 1)
        spacing = min(stride, max(len(self._pieces) // 16, 1))
        job = partial(_held_out_outputs, shrinkage, stride // spacing)
        outputs, labels = zip(*self._pass(job, "Holding rows out", spacing), strict=True)
        return np.concatenate(outputs), np.concatenate(labels)

    def layer(self, ridge: float) -> LinearLayer:
        return LinearLayer(self.system.feature_mean, self.system.weights(ridge), self.system.target_mean)

    def score(self, other: Problem, ridge: float) -> Scores:
        """How the fit does on rows that it has not seen."""
        work = partial(_scores, self.layer(ridge), self.need)
        pieces = cut(other, for_holding_out=False)
        if self._pool and other.data.inputs.on_disk:
            scores = Scores.join(list(spread(self._pool, work, pieces, "Scoring")))
        else:
            scores = work(track(pieces, "Scoring"))
        return replace(scores, clusters=other.clusters)
