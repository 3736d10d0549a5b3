"""Which of a split's folds and subsets are refitted, and in which order."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice, zip_longest

import numpy as np

from gengap.samples.samples import Samples
from gengap.samples.splits import DRAWS, SCORED_ROWS, Fold, deal

HELD_OUT_PARTS = 4  # a learner whose runs are costly is scored on one of so many
SMALLEST_SUBSET = 6  # rows that a point of the learning curve is fitted to
ENOUGH_ROWS = 50_000  # once the folds have held out this many, more would hardly narrow an interval


def folds(samples: Samples, seed: int, enough: int = ENOUGH_ROWS) -> Iterator[Fold]:
    held = 0
    for count, fold in enumerate(samples.split.folds(samples, np.random.default_rng([seed, 1])), 1):
        yield fold
        held += len(fold.test)
        if held >= enough and count >= samples.split.fewest_folds:
            return


def _can_divide(samples: Samples, divisor: int) -> bool:
    """Whether every subset gets a few rows, and two classes."""
    if len(samples) < SMALLEST_SUBSET * divisor or samples.units < max(divisor, 3):
        return False
    if not samples.targets.classes:
        return True
    counts = np.sort(np.bincount(samples.targets.values, minlength=2))
    return bool(counts[-2] >= divisor)


def full_plan(samples: Samples, seed: int, with_subsets: bool, enough: int = ENOUGH_ROWS) -> list[Fold]:
    """One of each size in turn, smallest first, so that the list can be cut short anywhere."""
    top = list(folds(samples, seed, enough))
    divisors = [divisor for divisor in DRAWS if with_subsets and _can_divide(samples, divisor)]
    sizes = [
        list(samples.split.subsets(samples, one, np.random.default_rng([seed, one]))) for one in divisors
    ]
    if not samples.split.is_exchangeable:  # each subset is then of one fold's training rows
        sizes = [subsets[: len(top)] for subsets in sizes]
    return [fold for fold in chain.from_iterable(zip_longest(*sizes, top)) if fold]


def lean_plan(samples: Samples, seed: int, with_subsets: bool) -> list[Fold]:
    """For costly runs: as few folds as can be, and each subset of a fold inside the next."""
    rng = np.random.default_rng([seed, 1])
    parts = max(HELD_OUT_PARTS, len(samples) // SCORED_ROWS)
    plan = []
    for top in islice(samples.split.folds(samples, rng, parts), samples.split.fewest_folds):
        part = deal(samples, max(DRAWS), rng, top.train)
        rest = samples.select(top.train)
        smaller = [divisor for divisor in DRAWS if with_subsets and _can_divide(rest, divisor)]
        plan += [replace(top, train=top.train[part % divisor == 0], divisor=divisor) for divisor in smaller]
        plan.append(top)
    return plan
