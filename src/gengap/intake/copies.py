"""Rows that repeat: copies of one sample, or separate samples that happen to be equal?"""

from dataclasses import dataclass

import numpy as np
import xxhash
from scipy import sparse

from gengap.arrays import Array
from gengap.data.rows import Rows
from gengap.data.targets import Targets


@dataclass(frozen=True)
class Fingerprints:
    """A 64-bit hash of each row's inputs, and one of its inputs and target together."""

    inputs: Array
    rows: Array


def fingerprints(inputs: Rows, targets: Targets) -> Fingerprints:
    digest = xxhash.xxh3_64_intdigest
    alone = np.fromiter(map(digest, inputs.records()), np.uint64, len(inputs))
    labels = np.ascontiguousarray(targets.values.reshape(len(inputs), -1) + 0.0)
    together = np.fromiter(map(digest, labels, map(int, alone)), np.uint64, len(inputs))
    return Fingerprints(alone, together)


def find_copies(prints: Fingerprints) -> Array | None:
    """For each row, a number that it shares with its copies; None if repeats are absent or natural.

    Where inputs are discrete, separate samples coincide, and future rows will too: holding
    those out together would overstate the error. Repeats count as copies when sampling could
    not have made them, or when equal inputs always bring equal targets and new inputs are common.
    """
    _, first, ids, counts = np.unique(prints.rows, return_index=True, return_inverse=True, return_counts=True)
    if counts.max() == 1:
        return None
    once, twice, thrice = (float((counts == times).sum()) for times in (1, 2, 3))
    multiplied = len(counts) >= 5 and np.gcd.reduce(counts) > 1
    # Independent draws from any distribution have 2·twice² ≤ 3·once·thrice on average (Cauchy–Schwarz).
    too_many_pairs = twice >= 20 and twice**2 > 3 * (once + 5) * (thrice + 5)
    targets_of_input = np.unique(prints.inputs[first], return_counts=True)[1]
    consistent = (targets_of_input > 1).sum() <= 0.05 * (counts > 1).sum()
    varied = once >= 0.05 * len(ids)
    return ids if multiplied or too_many_pairs or (consistent and varied) else None


def merge_clusters(first: Array, second: Array) -> Array:
    """Cluster numbers under which rows that share either number stay together."""
    size = first.max() + second.max() + 2
    links = sparse.coo_array((np.ones(len(first)), (first, first.max() + 1 + second)), shape=(size, size))
    return sparse.csgraph.connected_components(links, directed=False)[1][first]


def leaked_rows(train: Fingerprints, test: Fingerprints, has_copies: bool) -> int:
    """How many test rows equal a training row; 0 if chance explains them, as it does for discrete data."""
    count = int(np.isin(test.rows, train.rows).sum())
    repeats = np.unique(train.rows, return_counts=True)[1]
    chance = 0 if has_copies else len(test.rows) * (1 - (repeats == 1).sum() / len(train.rows))  # Good–Turing
    return count if count > chance + 4 * np.sqrt(chance * (1 + 2 * len(test.rows) / len(train.rows))) else 0
