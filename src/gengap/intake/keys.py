"""Which of the keys give the rows their groups, times and weights."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from gengap.arrays import Array
from gengap.errors import InputError, listing, option
from gengap.formats.names import words
from gengap.notes import decide
from gengap.samples.copies import merge_clusters, numbered
from gengap.samples.keys import Key, Role
from gengap.samples.labels import is_absent, match
from gengap.samples.samples import Samples

FEWEST_DATES = 4  # with fewer, there are no periods to compare
MOST_UNDATED = 0.2  # of the rows
ABOUT_A_PERSON = {"birth", "birthday", "birthdate", "dob", "born", "dateofbirth", "founded", "built"}
_AFTERWARDS = {"updated", "modified", "last", "end", "enddate", "due", "expiry", "expires", "closed", "death"}
_OF_THE_EVENT = {"created", "timestamp", "time", "date", "datetime", "order", "ordered", "event", "visit"}
LARGEST_PART = 0.5  # of the rows; if several kinds of group join more into one, they cross


def keys_of(samples: Samples, role: Role, is_declared: bool) -> list[Key]:
    return [key for key in samples.keys if key.role == role and key.is_declared == is_declared]


def counterpart(key: Key, other: Samples | None) -> Key | None:
    """In another set: by its name, or as the only one that was declared."""
    keys = keys_of(other, key.role, key.is_declared) if other else []
    named = [one for one in keys if one.name == key.name]
    return next(iter(named or (keys if key.is_declared and len(keys) == 1 else ())), None)


def weights_of(samples: Samples) -> Array | None:
    keys = keys_of(samples, "sample_weight", True)
    if not keys:
        return None
    values = keys[0].values
    if (
        len(keys) > 1
        or values.dtype == object
        or not np.isfinite(values).all()
        or values.min() < 0
        or not values.any()
    ):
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
            f"In {name}, {option('time')} holds text whose order is unknown, such as "
            f"{listing(sorted(known), 3)}. "
            "Give dates or numbers."
        )
    return np.where(absent, -np.inf, numbered(key.values))


def _likelihood(key: Key) -> tuple[bool, bool, bool, float]:
    """That a column of dates is when the rows came."""
    parts = words(key.name or "")
    steps = np.diff(key.values[np.isfinite(key.values)])
    is_sorted = bool((steps >= 0).all() or (steps <= 0).all())
    return (
        is_sorted,
        not parts & _AFTERWARDS,
        bool(parts & _OF_THE_EVENT),
        -float(np.isnan(key.values).mean()),
    )


def likeliest_dates(samples: Samples) -> Key | None:
    usable = [
        key
        for key in keys_of(samples, "time", False)
        if not words(key.name or "") & ABOUT_A_PERSON
        and np.isnan(key.values).mean() <= MOST_UNDATED
        and len(np.unique(key.values[np.isfinite(key.values)])) >= FEWEST_DATES
    ]
    chosen = max(usable, key=_likelihood, default=None)
    if chosen and len(usable) > 1:
        wording = "Of the dates {columns}, {chosen!r} is taken as the rows' time; {other} chooses another."
        decide(
            "time-column",
            wording,
            columns=[key.name for key in usable],
            chosen=chosen.name,
            other=option("time"),
        )
    return chosen


def finest_identifier(samples: Samples) -> Key | None:
    """Patients, and not their hospitals: new rows are more often of new patients."""
    return max(keys_of(samples, "groups", False), key=lambda key: len(set(key.values.tolist())), default=None)


def group_codes(key: Key, sets: Sequence[Samples | None]) -> list[Array | None]:
    """For each set, of which the first has the key. A group has one number in all of them."""
    keys = [key, *(counterpart(key, other) for other in sets[1:])]
    codes = iter(match([one.values for one in keys if one], "groups")[1])
    return [next(codes) if one else None for one in keys]


def joined_groups(codes: Sequence[Sequence[Array | None]]) -> list[Array | None]:
    """From each key's `group_codes`: rows that share any group are in one."""
    present = [
        place for place, own in enumerate(zip(*codes, strict=True)) if all(one is not None for one in own)
    ]
    columns = [np.concatenate([np.asarray(one[place]) for place in present]) for one in codes]
    ends = np.cumsum([len(np.asarray(codes[0][place])) for place in present])
    parts = dict(zip(present, np.split(reduce(merge_clusters, columns), ends[:-1]), strict=True))
    return [parts.get(place) for place in range(len(codes[0]))]


def are_crossed(joined: Array, codes: Sequence[Array]) -> bool:
    largest = max(np.bincount(one).max() for one in codes)
    return bool(np.bincount(joined).max() > max(LARGEST_PART * len(joined), largest))
