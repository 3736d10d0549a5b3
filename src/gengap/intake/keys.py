"""The groups, times and weights that options give, and the same groups in the other sets."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from gengap.arrays import Array, numbered
from gengap.errors import InputError, option
from gengap.notes import decide
from gengap.samples.candidates.candidate import Candidate, Standing, group_numbers
from gengap.samples.copies import merge_clusters
from gengap.samples.fixed_splits import CrossedGroups
from gengap.samples.keys import Key, Role
from gengap.samples.labels import is_absent, match
from gengap.samples.samples import Samples
from gengap.samples.splits import GroupSplit, Split
from gengap.samples.time_split import TimeSplit

LARGEST_PART = 0.5  # of the rows; if several kinds of group join more into one, they cross


def keys_of(samples: Samples, role: Role) -> list[Key]:
    return [key for key in samples.keys if key.role == role]


def counterpart(key: Key, other: Samples) -> Key | None:
    """The matching key in another set: the one with its name, or the only one with its role."""
    keys = keys_of(other, key.role)
    named = [one for one in keys if one is key] or [one for one in keys if one.name == key.name]
    return next(iter(named or (keys if len(keys) == 1 else ())), None)


def weights_of(samples: Samples) -> Array | None:
    keys = keys_of(samples, "sample_weight")
    if not keys:
        return None
    values = keys[0].values
    are_numbers = len(keys) == 1 and values.dtype != object and np.isfinite(values).all()
    if not are_numbers or values.min() < 0 or not values.any():
        raise InputError(
            f"In {samples.name}, {option('sample_weight')} must be one number a row, at least 0."
        )
    return values.astype(np.float64)


def note_weights(train: Samples, test: Samples | None, is_certified: bool) -> None:
    if train.weights is None:
        return
    wording = "The fits and the scores follow the sample weights."
    if is_certified:
        wording = "The bounds count every row alike, whatever its weight."
    elif test is not None and test.weights is None:
        wording = "The training rows have weights. {test} has none, so its rows count alike."
    decide("weights", wording, test=test and test.name)


def times_of(key: Key, name: str) -> Array:
    """Rows with no time come first, and so are never scored. Periods such as 2024-Q1 sort as text."""
    absent = is_absent(key.values)
    if key.values.dtype != object:
        return np.where(absent, -np.inf, key.values)
    known = set(key.values[~absent])
    if len(set(map(len, known))) > 1 or not all(text[:4].isdigit() for text in known):
        raise InputError(
            f"In {name}, {option('time')} holds text whose order is unknown. Give dates or numbers."
        )
    return np.where(absent, -np.inf, numbered(key.values))


def _numbers(cells: Sequence[Array]) -> Array:
    """The groups of one column, through several sets in turn. Each empty cell is a group of its own."""
    codes = np.concatenate(match(cells, "groups")[1])
    return group_numbers(np.where(np.concatenate(list(map(is_absent, cells))), np.nan, codes))


def shared_groups(names: Sequence[Sequence[Array | None]]) -> list[Array | None]:
    """Each set's groups, with one number for a group in all of them; None for a set that lacks a column.

    `names` has a row for each column of groups, with its cells in each set. Rows that share any are joined.
    """
    present = [
        place for place, own in enumerate(zip(*names, strict=True)) if all(one is not None for one in own)
    ]
    cells = [[np.asarray(row[place]) for place in present] for row in names]
    joined = reduce(merge_clusters, map(_numbers, cells))
    parts = dict(zip(present, np.split(joined, np.cumsum(list(map(len, cells[0])))[:-1]), strict=True))
    return [parts.get(place) for place in range(len(names[0]))]


def declared(train: Samples) -> list[Candidate]:
    """The candidates that `groups` and `time` name."""
    found = []
    if keys := keys_of(train, "groups"):
        columns = tuple(key.name for key in keys if key.name)
        codes = [_numbers([key.values]) for key in keys]
        groups = reduce(merge_clusters, codes)
        split: Split = GroupSplit(columns)
        if np.bincount(groups).max() > max(
            LARGEST_PART * len(groups), *(np.bincount(one).max() for one in codes)
        ):
            groups, split = min(codes, key=np.max), CrossedGroups.crossing(columns, codes, train)
        found.append(Candidate(split, groups, Standing.DECLARED, option("split", "groups")))
    for key in keys_of(train, "time")[:1]:
        split = TimeSplit((key.name,) if key.name else (), key.is_date)
        found.append(Candidate(split, times_of(key, train.name), Standing.DECLARED, option("split", "time")))
    return found
