"""Which rows are held out from which. Every fold, subset and pilot comes from a `Split`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gengap.arrays import Array, numbered
from gengap.columns.identifiers import plural_owner
from gengap.errors import listing
from gengap.metrics.metric import Metric
from gengap.metrics.scores import Scores

if TYPE_CHECKING:
    from gengap.samples.samples import Samples

SMALL = 2000  # rows; up to here, which rows a fit gets matters enough to need many fits
FOLDS = (10, 5)  # for few rows, and for more
DRAWS = {8: (8, 2), 4: (8, 2), 2: (6, 2)}  # of an eighth, a quarter and a half of the rows, likewise
SURE_DRAWS = (4, 2)  # of each size; the others are spares
FOLD_INFLATION = 1.15  # of an interval, as folds share training rows; from benchmarks/interval_coverage.py
SCORED_ROWS = 10_000  # by the fit to one subset


@dataclass(frozen=True)
class Fold:
    """Row numbers, increasing unless from a splitter. Those of `test` are among the `scored` samples."""

    train: Array
    test: Array
    number: int = 0  # among those of its size
    divisor: int = 1  # it trains on this part of the rows
    is_spare: bool = False  # whether it is needed only if the others of its size disagree


class Estimate(NamedTuple):
    """Of a loss on unseen rows."""

    loss: float
    low: float
    high: float


@dataclass(frozen=True)
class Split(ABC):
    """It serves any subset of the samples that it was made for."""

    columns: tuple[str, ...] = ()  # that say which rows belong together, or in which order they came

    kind = "random"
    is_exchangeable = False  # whether any cluster may be left out of all the others, as leave-one-out does
    fewest_folds = 1  # that give an interval

    @abstractmethod
    def unseen(self, samples: "Samples") -> str:
        """The rows that are held out, after "on"."""

    @abstractmethod
    def method(self, samples: "Samples") -> str:
        """What a table calls its folds."""

    @abstractmethod
    def folds(self, samples: "Samples", rng: np.random.Generator, parts: int | None = None) -> Iterator[Fold]:
        """The most telling comes first. Each holds out one of so many `parts`, where that is free."""

    def subsets(self, samples: "Samples", divisor: int, rng: np.random.Generator) -> Iterator[Fold]:
        """For the learning curve: each fold, with a part of its training rows."""
        for fold in self.folds(samples, rng):
            own = deal(samples, divisor, rng, fold.train) == 0
            yield Fold(fold.train[own], at_most(fold.test, SCORED_ROWS, rng), fold.number, divisor)

    def estimate(self, metric: Metric, held: Scores, level: float) -> Estimate:
        """From the scores of the folds' test rows."""
        return plain_estimate(metric, held, level)

    def groups(self, samples: "Samples") -> Array | None:
        """Rows with one number are not independent, and stay together."""
        return None

    def units(self, samples: "Samples") -> int:
        """How many rows, groups or periods an interval rests on."""
        return samples.units

    def scored(self, samples: "Samples") -> "Samples":
        """The samples that the folds' test rows index."""
        return samples

    def for_tuning(self) -> "Split":
        """The one by which settings may be chosen."""
        return self


@dataclass(frozen=True)
class RandomSplit(Split):
    """Classes are spread evenly, and clusters stay whole."""

    is_exchangeable = True

    def unseen(self, samples: "Samples") -> str:
        return "unseen rows"

    def method(self, samples: "Samples") -> str:
        return f"{self._parts(samples)}-fold cross-validation"

    def _parts(self, samples: "Samples", wanted: int | None = None) -> int:
        return min(wanted or FOLDS[len(samples) > SMALL], samples.units)

    def folds(self, samples: "Samples", rng: np.random.Generator, parts: int | None = None) -> Iterator[Fold]:
        parts = self._parts(samples, parts)
        part = deal(samples, parts, rng)
        for number in range(parts):
            yield Fold(np.flatnonzero(part != number), np.flatnonzero(part == number), number)

    def subsets(self, samples: "Samples", divisor: int, rng: np.random.Generator) -> Iterator[Fold]:
        """The subsets of one deal share no row, so their noise partly cancels."""
        is_large = len(samples) > SMALL
        for number in range(DRAWS[divisor][is_large]):
            if not number % divisor:
                part = deal(samples, divisor, rng)
            own = part == number % divisor
            others = at_most(np.flatnonzero(~own), SCORED_ROWS, rng)
            yield Fold(np.flatnonzero(own), others, number, divisor, number >= SURE_DRAWS[is_large])


@dataclass(frozen=True)
class GroupSplit(RandomSplit):
    groups_are: str | None = None  # in words, where the name of a column does not say it
    is_idle: bool = False  # whether only their name speaks for them, and they have no measured effect

    kind = "groups"

    def unseen(self, samples: "Samples") -> str:
        if self.groups_are:
            return f"{self.groups_are} ({samples.units:,} of them)"
        owners = plural_owner(self.columns[0]) if len(self.columns) == 1 else None
        by = f", by {listing(self.columns)}" if self.columns else ""
        return f"new {owners or 'groups'} ({samples.units:,} of them{by})"

    def groups(self, samples: "Samples") -> Array | None:
        return samples.groups


@dataclass(frozen=True)
class NearCopySplit(GroupSplit):
    def unseen(self, samples: "Samples") -> str:
        return f"rows with no near-copy in training ({samples.units:,} distinct samples)"


@dataclass(frozen=True)
class BlockSplit(GroupSplit):
    """Its groups are stretches of the file, whose consecutive rows are alike."""

    kind = "blocks"

    def unseen(self, samples: "Samples") -> str:
        return f"other blocks of consecutive rows ({samples.units:,} of them)"


def plain_estimate(metric: Metric, scores: Scores, level: float) -> Estimate:
    around = metric.interval(scores, level)
    return Estimate(metric.loss(scores), around.low, around.high)


def at_most(rows: Array, count: int, rng: np.random.Generator) -> Array:
    return rows if len(rows) <= count else np.sort(rng.choice(rows, count, replace=False))


def deal(
    samples: "Samples", parts: int, rng: np.random.Generator, rows: Array | slice = slice(None)
) -> Array:
    """The part of each of these rows. A cluster counts as a row of its rarest class."""
    clusters = np.arange(len(samples)) if samples.clusters is None else samples.clusters
    units = numbered(clusters[rows])
    strata = np.zeros(units.max() + 1, int)
    if samples.targets.classes:
        labels = samples.targets.values[rows]
        rarity = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))
        np.maximum.at(strata, units, rarity[labels])
    order = np.lexsort((rng.random(len(strata)), strata))
    return (np.argsort(order) % parts)[units]


def draw_rows(rows: int, clusters: Array | None, size: int, rng: np.random.Generator) -> Array:
    """About `size` random rows in whole clusters, in increasing order. Some cluster is always left."""
    if clusters is None:
        return np.sort(rng.choice(rows, size, replace=False))
    ranks = rng.permutation(clusters.max() + 1)[clusters]
    totals = np.cumsum(np.bincount(ranks))
    candidates = np.flatnonzero((totals > 0) & (totals < rows))
    return np.flatnonzero(ranks <= candidates[np.abs(totals[candidates] - size).argmin()])


def eighth(samples: "Samples", rng: np.random.Generator) -> "Samples":
    """A backtest's pilot. Of only a few groups, it has some rows of each."""
    is_few = samples.units < 8 * FOLDS[1]
    part = deal(replace(samples, split=RandomSplit()) if is_few else samples, 8, rng)
    return samples.select(np.flatnonzero(part == 0))


def thinned(samples: "Samples", most: int, rng: np.random.Generator) -> "Samples":
    """About so many of them: whole clusters, unless those are too few."""
    if len(samples) <= most:
        return samples
    clusters = samples.clusters
    kept = draw_rows(len(samples), clusters, most, rng)
    if clusters is not None and (len(np.unique(clusters[kept])) < 2 * FOLDS[0] or len(kept) > 2 * most):
        kept = draw_rows(len(samples), None, most, rng)
    return samples.select(kept)
