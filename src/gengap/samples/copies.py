"""Rows that repeat: copies of one sample, or separate samples that happen to be equal?"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import xxhash
from scipy import sparse

from gengap.arrays import Array
from gengap.errors import option
from gengap.notes import decide
from gengap.rows.base import Rows
from gengap.rows.passes import Workers, on_sample, over_rows
from gengap.samples.targets import Targets

NARROW = 64  # columns
PROBES = 100  # the most repeated rows
REFERENCE_CELLS = 1_000_000
CROWDED_SHARE = 0.5
MANY_DISTINCT = 50  # rows; so many with no near misses were resampled, even if none is left single


@dataclass(frozen=True)
class Fingerprints:
    """A 64-bit hash of each row's inputs, and one of its inputs and target together."""

    inputs: Array
    rows: Array


def _mixed(words: Array) -> Array:
    """SplitMix64's finaliser."""
    words = (words ^ (words >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> 27)) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> 31)


def _by_columns(values: Array, hashes: Array) -> Array:
    """Hash narrow rows a column at a time, which is far faster than one call for each row."""
    for column in (values + 0.0).view(np.uint64).T:  # the sum turns −0.0 into 0.0
        hashes = _mixed(_mixed(hashes + np.uint64(1)) ^ column)
    return hashes


def _hashes(inputs: Rows) -> Array:
    if not inputs.is_numeric or inputs.width > NARROW:
        return np.fromiter(map(xxhash.xxh3_64_intdigest, inputs.records()), np.uint64, len(inputs))
    batches = inputs.batches("Looking for duplicates")
    return np.concatenate([_by_columns(batch, np.zeros(len(batch), np.uint64)) for _, batch in batches])


def fingerprints(inputs: Rows, targets: Targets, workers: Workers | None = None) -> Fingerprints:
    alone = np.concatenate(list(over_rows(inputs, _hashes, "Looking for duplicates", workers)))
    if not len(targets.values):
        return Fingerprints(alone, alone)
    return Fingerprints(alone, _by_columns(targets.values.reshape(len(inputs), -1).astype(np.float64), alone))


def _near_misses(probes: Array, sample: Rows) -> list[bool]:
    """For each of these rows of the sample, whether another differs from it in only a cell or two."""
    values = np.nan_to_num(sample.sketch(np.arange(len(sample))))
    reach = 1 if values.shape[1] < 6 else 2  # one category is two cells, if it came one-hot
    found = []
    for probe in probes:
        same = np.delete(values == values[probe], probe, axis=0)
        discrete = same.any(0).all()
        found.append(bool(discrete and (values.shape[1] - same.sum(1) <= reach).any()))
    return found


def _crowded(inputs: Rows, first: Array, counts: Array, workers: Workers | None) -> bool:
    """Whether the repeated rows have near misses.

    There, separate samples will often be equal. A copy of a rich row has no such near misses.
    """
    if not inputs.is_numeric:
        return False
    repeated = np.argsort(-counts, kind="stable")[: min(PROBES, int((counts > 1).sum()))]
    count = min(len(first), max(REFERENCE_CELLS // min(inputs.width, 2000), PROBES))
    chosen = np.union1d(np.linspace(0, len(first) - 1, count).astype(int), repeated)
    rows = np.sort(first[chosen])
    crowded = on_sample(inputs, rows, partial(_near_misses, np.searchsorted(rows, first[repeated])), workers)
    return bool(np.average(crowded, weights=counts[repeated] - 1) >= CROWDED_SHARE)


def _are_copies(
    prints: Fingerprints, inputs: Rows, first: Array, counts: Array, workers: Workers | None
) -> bool:
    """Where inputs are discrete, separate samples coincide, and future rows will too.

    Holding those out together would overstate the error. Repeats count as copies when sampling could
    not have made them; or when equal inputs always bring equal targets, inputs are varied, and
    near misses are not.
    """
    once, twice, thrice = (float((counts == times).sum()) for times in (1, 2, 3))
    multiplied = len(counts) >= 5 and np.gcd.reduce(counts) > 1
    # Independent draws from any distribution have 2·twice² ≤ 3·once·thrice on average (Cauchy–Schwarz).
    too_many_pairs = twice >= 20 and twice**2 > 3 * (once + 5) * (thrice + 5)
    if multiplied or too_many_pairs:
        return True
    _, targets_of_input = np.unique(prints.inputs[first], return_counts=True)
    consistent = (targets_of_input > 1).sum() <= 0.05 * (counts > 1).sum()
    varied = once >= 0.05 * counts.sum() or len(counts) >= MANY_DISTINCT
    return bool(consistent and varied and not _crowded(inputs, first, counts, workers))


def find_copies(
    prints: Fingerprints, inputs: Rows, name: str, choice: str | None, workers: Workers | None = None
) -> Array | None:
    """For each row, a number that it shares with its copies; None if repeats are absent or natural."""
    if choice == "separate" or np.diff(np.sort(prints.rows)).all():
        return None
    _, first, ids, counts = np.unique(prints.rows, return_index=True, return_inverse=True, return_counts=True)
    if choice == "together" or _are_copies(prints, inputs, first, counts, workers):
        return ids
    decide(
        "equal-rows",
        "{name}: {rows:,} rows equal earlier ones, and are taken as separate samples that coincide. If they "
        "are copies, held-out figures are too good: give {other}.",
        name=name,
        rows=len(ids) - len(counts),
        other=option("copies", "together"),
    )
    return None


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
