"""Which rows each refit trains on and is scored on. Classes are spread evenly, and clusters stay whole."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, count, islice, zip_longest

import numpy as np

from gengap.arrays import Array
from gengap.samples.problem import Problem

SMALL = 2000  # rows; up to here, which rows a fit gets matters enough to need many fits
FOLDS = (10, 5)  # for a small problem, and a large one
DRAWS = {8: (8, 4), 4: (8, 4), 2: (6, 2)}  # of an eighth, a quarter and a half of the rows, likewise
SURE_DRAWS = (4, 2)  # of each size; the others are spares
HELD_OUT_PARTS = 4  # a dear learner is scored on one of so many
FEWEST_ROWS = 6
SCORED_ROWS = 10_000  # by one refit of a subset
ENOUGH_ROWS = 50_000  # once the folds have held out this many, more would hardly narrow an interval


@dataclass(frozen=True)
class Refit:
    """Increasing row numbers."""

    divisor: int  # it trains on this part of the rows; 1 for all but a fold
    number: int  # among those of its size
    train: Array
    test: Array
    is_spare: bool = False  # whether it is made only if the others of its size disagree


def deal(problem: Problem, parts: int, rng: np.random.Generator) -> Array:
    """Each row's part. A cluster counts as a row of its rarest class."""
    units = np.arange(len(problem)) if problem.clusters is None else problem.clusters
    strata = np.zeros(problem.units, int)
    if problem.targets.classes:
        labels = problem.targets.values
        rarity = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))
        np.maximum.at(strata, units, rarity[labels])
    order = np.lexsort((rng.random(len(strata)), strata))
    return (np.argsort(order) % parts)[units]


def fold_count(problem: Problem) -> int:
    return min(FOLDS[len(problem) > SMALL], problem.units)


def folds(problem: Problem, parts: int, rng: np.random.Generator) -> Iterator[Refit]:
    fold = deal(problem, parts, rng)
    held = 0
    for number in range(parts):
        test = np.flatnonzero(fold == number)
        yield Refit(1, number, np.flatnonzero(fold != number), test)
        held += len(test)
        if held >= ENOUGH_ROWS:
            return


def subsets(problem: Problem, divisor: int, rng: np.random.Generator) -> Iterator[Refit]:
    """Without end. The subsets of one deal share no row, so their noise partly cancels."""
    numbers = count()
    while True:
        part = deal(problem, divisor, rng)
        for own in range(divisor):
            others = np.flatnonzero(part != own)
            if len(others) > SCORED_ROWS:
                others = np.sort(rng.choice(others, SCORED_ROWS, replace=False))
            yield Refit(divisor, next(numbers), np.flatnonzero(part == own), others)


def _can_divide(problem: Problem, divisor: int) -> bool:
    """Whether every subset gets a few rows, and two classes."""
    if len(problem) < FEWEST_ROWS * divisor or problem.units < max(divisor, 3):
        return False
    if not problem.targets.classes:
        return True
    counts = np.sort(np.bincount(problem.targets.values, minlength=2))
    return bool(counts[-2] >= divisor)


def _with_spares(draws: Iterable[Refit], large: bool) -> list[Refit]:
    return [replace(refit, is_spare=refit.number >= SURE_DRAWS[large]) for refit in draws]


def plan(problem: Problem, seed: int, with_subsets: bool) -> list[Refit]:
    """One of each size in turn, smallest first, so that the list can be cut short anywhere."""
    large = len(problem) > SMALL
    sizes = [
        _with_spares(
            islice(subsets(problem, divisor, np.random.default_rng([seed, divisor])), draws[large]), large
        )
        for divisor, draws in DRAWS.items()
        if with_subsets and _can_divide(problem, divisor)
    ]
    sizes.append(list(folds(problem, fold_count(problem), np.random.default_rng([seed, 1]))))
    return [refit for refit in chain.from_iterable(zip_longest(*sizes)) if refit]


def nested(problem: Problem, seed: int, with_subsets: bool) -> list[Refit]:
    """For a learner whose runs are dear: one held-out part, and each subset of the rest inside the next."""
    rng = np.random.default_rng([seed, 1])
    parts = min(max(HELD_OUT_PARTS, len(problem) // SCORED_ROWS), problem.units)
    (top,) = islice(folds(problem, parts, rng), 1)
    rest = problem.select(top.train)
    part = deal(rest, max(DRAWS), rng)
    smaller = [divisor for divisor in DRAWS if with_subsets and _can_divide(rest, divisor)]
    return [*(Refit(divisor, 0, top.train[part % divisor == 0], top.test) for divisor in smaller), top]
