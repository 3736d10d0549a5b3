"""Fitting the last layer to samples, in a few streaming passes over its rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from itertools import chain

import numpy as np

from gengap import limits, threads
from gengap.arrays import Array
from gengap.learners.capabilities import LinearLayer
from gengap.learners.ridge.pieces import Answer, Piece, cut, in_turn, spread
from gengap.learners.ties import residual_scores, tied, with_tied_ranks
from gengap.metrics.scores import Need, Scores
from gengap.progress import track
from gengap.runner.pool import Pool
from gengap.samples.samples import Samples
from gengap.theory.holdout import GroupBlock, RowBlock, least_error_ridge
from gengap.theory.moments import SecondMoments, batch_moments
from gengap.theory.ridge import RidgeSystem
from gengap.theory.sample import Path, sample_path
from gengap.theory.sparse import less

CACHED_CELLS = 2**25  # scores are kept between passes up to this many
EXACT_GROUP_WORK = 1e8  # squared sizes of groups × modes; with more, only some ridges are tried exactly
OUTPUT_CELLS = 2_000_000


@dataclass(frozen=True)
class RowResults:
    """The fit at one ridge, row by row."""

    ridge: float
    trained: Scores
    held_out: Scores
    leverage: Array
    outputs: Array  # held out, of evenly spread rows; only for classes
    output_classes: Array


def _moments(pieces: Iterable[Piece]) -> SecondMoments:
    return reduce(SecondMoments.merge, (batch_moments(*piece.matrices()) for piece in pieces))


def decompose(samples: Samples, pool: Pool | None = None) -> RidgeSystem:
    inputs, targets = samples.inputs, samples.targets
    limits.check_fit(len(inputs), inputs.width, inputs.is_sparse)
    if len(inputs) <= inputs.width + 1:
        return RidgeSystem.from_rows(inputs.operand(), targets.matrix())
    pieces, description = cut(samples, for_holding_out=False), "Taking moments"
    if pool is None or inputs.is_sparse:
        return RidgeSystem.from_moments(_moments(track(pieces, description)))
    return RidgeSystem.from_moments(reduce(SecondMoments.merge, spread(pool, _moments, pieces, description)))


def layer_of(system: RidgeSystem, ridge: float) -> LinearLayer:
    return LinearLayer(system.feature_mean, system.weights(ridge), system.target_mean)


def _total_losses(shrinkage: Array, interpolates: bool, block: RowBlock) -> Array:
    if interpolates and isinstance(block, GroupBlock):
        return block.interpolated_losses(shrinkage)
    return block.held_out_losses(shrinkage).sum(0)


def _row_results(ridge: float, classes: bool, need: Need, stride: int, block: RowBlock) -> RowResults:
    """Outputs are kept for one row in `stride`."""
    truth = block.targets.argmax(1) if classes else block.targets
    trained, held_out, leverage = block.at(ridge)
    kept = slice(None, None, stride) if classes else slice(0)
    return RowResults(
        ridge=ridge,
        trained=with_tied_ranks(residual_scores(trained, truth, need)),
        held_out=residual_scores(held_out, truth, need),
        leverage=leverage,
        outputs=block.targets[kept] - held_out[kept],
        output_classes=block.targets[kept].argmax(1),
    )


def _on_blocks(
    system: RidgeSystem, job: Callable[[RowBlock], Answer], pieces: Sequence[Piece]
) -> list[Answer]:
    return [job(piece.block(system)) for piece in in_turn(pieces)]


def _scores(layer: LinearLayer, need: Need, pieces: Iterable[Piece]) -> Scores:
    parts = []
    for piece in pieces:
        x, y = piece.matrices()
        residuals = y - layer.offset - less(x, layer.centre) @ layer.weights
        parts.append(with_tied_ranks(residual_scores(residuals, piece.targets.values, need)))
    return Scores.join(parts)


class Solver:
    """Ridge regression on samples, with exact held-out errors. Each pass is made when first needed."""

    def __init__(self, samples: Samples, pool: Pool | None = None, need: Need = Need.NOTHING):
        self.samples = samples
        self.need = need
        self._workers = pool
        self._results: dict[float, RowResults] = {}

    @cached_property
    def system(self) -> RidgeSystem:
        return decompose(self.samples, self._workers)

    @cached_property
    def ridges(self) -> Array:
        return self.system.ridge_grid()

    @property
    def _pool(self) -> Pool | None:
        return self._workers if self.system.centred_rows is None else None  # wide data is in memory already

    @cached_property
    def _pieces(self) -> list[Piece]:
        return cut(self.samples, for_holding_out=True)

    def _pass(self, job: Callable[[RowBlock], Answer], description: str) -> Iterator[Answer]:
        """`job` of each piece's block, in order."""
        if self._pool:
            work = partial(_on_blocks, self.system, job)
            return chain.from_iterable(spread(self._pool, work, self._pieces, description))
        if len(self.samples) * (self.system.rank + 2 * self.samples.targets.outputs) <= CACHED_CELLS:
            return iter(threads.each(job, self._blocks, description))
        return iter(self._each_block(job, description))

    def _each_block(self, job: Callable[[RowBlock], Answer], description: str) -> list[Answer]:
        system = self.system
        pieces = map(Piece.in_memory, in_turn(self._pieces))
        return threads.each(lambda piece: job(piece.block(system)), pieces, description, len(self._pieces))

    @cached_property
    def _blocks(self) -> list[RowBlock]:
        return self._each_block(lambda block: block, "Rotating rows")

    @cached_property
    def errors(self) -> Array:
        """The held-out error at each of `ridges`."""
        groups = self.samples.held_groups
        work = 0 if groups is None else (np.bincount(groups) ** 2).sum() * self.system.rank
        job = partial(_total_losses, self.system.shrinkage(self.ridges), work > EXACT_GROUP_WORK)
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
        samples = self.samples
        stride = max(len(samples) * samples.targets.outputs // OUTPUT_CELLS, 1)
        job = partial(_row_results, ridge, bool(samples.targets.classes), self.need, stride)
        parts = list(self._pass(job, "Holding rows out"))
        order: Array | slice = slice(None)
        if samples.held_groups is not None:
            order = np.argsort(np.concatenate([piece.index for piece in self._pieces]))

        def in_order(scores: Sequence[Scores]) -> Scores:
            return replace(Scores.join(scores).select(order), clusters=samples.clusters)

        return RowResults(
            ridge=ridge,
            trained=in_order([part.trained for part in parts]),
            held_out=self._with_common_mean(in_order([part.held_out for part in parts])),
            leverage=np.concatenate([part.leverage for part in parts])[order],
            outputs=np.concatenate([part.outputs for part in parts]),
            output_classes=np.concatenate([part.output_classes for part in parts]),
        )

    def _with_common_mean(self, held: Scores) -> Scores:
        """Leaving a row out moves the mean away from its class, which would rank a useless fit backwards."""
        if held.ranks is None:
            return held
        units = np.arange(len(held)) if held.clusters is None else held.clusters
        sums = np.zeros((self.samples.units, held.ranks.shape[1]))
        np.add.at(sums, units, self.samples.targets.matrix() - self.system.target_mean)
        others = len(held) - np.bincount(units)
        return replace(held, ranks=tied(held.ranks + (sums / others[:, None])[units]))

    def score(self, other: Samples, ridge: float) -> Scores:
        """How the fit does on rows that it has not seen."""
        work = partial(_scores, layer_of(self.system, ridge), self.need)
        pieces = cut(other, for_holding_out=False)
        if self._pool and other.inputs.on_disk:
            scores = Scores.join(list(spread(self._pool, work, pieces, "Scoring")))
        else:
            scores = work(track(pieces, "Scoring"))
        return replace(scores, clusters=other.clusters, weights=other.weights)
