"""From what is known of the rows to the split that holds them out.

An option says it outright. Otherwise, in this order: dates, a repeating identifier, near-copies, the order of
the rows, and at random.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import call
from typing import Any

import numpy as np

from gengap import threads
from gengap.arrays import Array
from gengap.errors import InputError, listing, option
from gengap.intake import keys, repeats
from gengap.intake.request import Request
from gengap.notes import decide, warn
from gengap.samples.fixed_splits import CrossedGroups, GivenFolds
from gengap.samples.samples import Samples
from gengap.samples.splits import GroupSplit, NearCopySplit, Split
from gengap.samples.structure import Structure
from gengap.samples.time_split import TimeSplit

KINDS = ("auto", "random", "time", "groups", "blocks")
LASTING = 0.5  # of the latest rows; if so many are of groups that came before, the same groups go on


@dataclass(frozen=True)
class Arranged:
    train: Samples
    test: Samples | None
    validation: Samples | None
    unlabelled: Samples | None
    rival: Samples | None = None  # the training rows under a split that leads if it is less hopeful
    second: Samples | None = None  # and under one whose score is given second


def _kind(request: Request) -> str:
    split = request.options.get("split")
    if split is not None and not isinstance(split, str):
        return "splitter"
    if split not in (None, *KINDS):
        raise InputError(
            f"{option('split')} must be one of {listing(KINDS)} or a scikit-learn splitter, not {split!r}."
        )
    return split or "auto"


def _less_identifiers(samples: Samples, names: list[str]) -> Samples:
    """A new group has none of their values. The user's own code still gets them."""
    has_others = any(feature.name not in names for feature in samples.features)
    return replace(samples.without(names), given=samples.given) if has_others else samples


def _lasts(groups: Array, times: Array) -> bool:
    is_late = times >= np.quantile(times, 5 / 6, method="higher")
    return bool(np.isin(groups[is_late], groups[~is_late]).mean() >= LASTING)


class _Chooser:
    """Gives the sets their groups, times and weights, and offers each split that those allow."""

    def __init__(self, sets: list[Samples | None], kind: str):
        train = sets[0]
        assert train is not None
        detects = kind in ("auto", "time", "groups", "splitter")
        found = keys.finest_identifier(train) if detects else None
        self.group_keys = keys.keys_of(train, "groups", True) or ([found] if found else [])
        self.names = [key.name for key in self.group_keys if key.name]
        self.time = next(iter(keys.keys_of(train, "time", True)), None)
        self.time = self.time or (keys.likeliest_dates(train) if kind in ("auto", "time") else None)
        self.codes = [keys.group_codes(key, sets) for key in self.group_keys]
        groups = keys.joined_groups(self.codes) if self.codes else [None] * len(sets)
        self.sets = [one and self._filled(one, own) for one, own in zip(sets, groups, strict=True)]

    def _filled(self, samples: Samples, groups: Array | None) -> Samples:
        key = self.time and keys.counterpart(self.time, samples)
        times = keys.times_of(key, samples.name) if key else None
        return replace(samples, groups=groups, times=times, weights=keys.weights_of(samples), keys=())

    def by_time(self, train: Samples) -> Samples:
        key = self.time
        times = np.arange(len(train), dtype=float) if train.times is None else train.times
        columns = (key.name,) if key and key.name else ()
        found = replace(train, times=times, split=TimeSplit(columns, bool(key and key.is_date)))
        if not found.split.units(found):
            raise InputError(f"All the rows of {train.name} have one {option('time')}, so none is later.")
        return found

    def by_groups(self, train: Samples) -> Samples:
        codes = [np.asarray(own[0]) for own in self.codes]
        train = _less_identifiers(train, self.names)
        if train.groups is None:
            raise InputError(
                f"{train.name} has no identifier that repeats. Name its groups with {option('groups')}."
            )
        if not keys.are_crossed(train.groups, codes):
            return replace(train, split=GroupSplit(tuple(self.names)))
        train = replace(train, groups=min(codes, key=np.max))
        return replace(train, split=CrossedGroups.crossing(self.names, codes, train))

    def by_keys(self, train: Samples) -> tuple[Samples | None, Samples | None, Samples | None]:
        """The leading split, its rival and the second."""
        if self.time is None or not self.group_keys:
            only = self.by_time(train) if self.time else self.by_groups(train) if self.group_keys else None
            return only, None, None
        later = self.by_time(train)
        others = self.by_groups(train)
        said_time, said_groups = self.time.is_declared, self.group_keys[0].is_declared
        if said_groups and not said_time:
            return others, None, later
        if (said_time and not said_groups) or _lasts(np.asarray(train.groups), np.asarray(later.times)):
            return later, None, others
        return others, _less_identifiers(later, self.names), None


def _check_groups(train: Samples, test: Samples | None) -> None:
    if test is None or train.groups is None or train.split.kind != "groups":
        return
    if test.groups is None:
        warn(
            "ungrouped-test-set",
            "The training rows are in groups, but {name} has none. Its rows are taken as independent, so its "
            "intervals may be too narrow, and groups that are in both sets go unseen.",
            name=test.name,
        )
    elif shared := len(np.intersect1d(train.groups, test.groups)):
        wording = "{count:,} group(s) have rows in both sets, so the test error may be too low."
        warn("shared-groups", wording, count=shared)


def _detected(train: Samples, structure: Structure | None, rows: Array, request: Request) -> Samples:
    """Where no column says how the rows belong together."""
    if structure is None:
        return train
    is_separate = request.options.get("copies") == "separate"
    is_by_folder = train.file_of(0) is not None  # images come one class after another
    searches: list[Callable[[], Any]] = [
        lambda: None if is_separate else structure.near_copies(rows),
        lambda: None if is_by_folder else structure.by_order(train, rows),
    ]
    near, ordered = threads.each(call, searches, "Comparing rows")
    if near is not None and len(np.unique(near)) < train.units:
        return replace(train, groups=near, split=NearCopySplit())
    return ordered or train


def _note(train: Samples, chooser: _Chooser) -> None:
    """Of a split that no option asked for."""
    columns = train.split.columns
    if (
        any(key and key.is_declared for key in (chooser.time, *chooser.group_keys))
        or train.split.kind == "random"
    ):
        return
    reasons = {
        ("time", True): "{columns} holds dates, so later rows are held out",
        ("time", False): "The rows drift from the start of the data to its end, so later ones are held out",
        ("groups", True): "{columns} is an identifier that repeats, so its groups are held out whole",
        ("groups", False): "Many rows are near-copies of others, and are held out with them",
        ("blocks", False): "Consecutive rows are alike, so blocks of them are held out",
    }
    wording = reasons[train.split.kind, bool(columns)] + "; {other} overrides that."
    decide("split", wording, kind=train.split.kind, columns=columns, other=option("split", "random"))


def arrange(
    train: Samples,
    test: Samples | None,
    validation: Samples | None,
    unlabelled: Samples | None,
    request: Request,
) -> Arranged:
    kind = _kind(request)
    looks = kind in ("auto", "blocks") and train.inputs.is_numeric
    structure = Structure([train, test] if test else [train], request.pool) if looks else None
    rows = np.arange(len(train))
    if structure and kind == "auto":
        train, test, rows = repeats.without_interpolated(train, test, structure.interpolated())
    train, test = repeats.with_copies(train, test, request)
    chooser = _Chooser([train, test, validation, unlabelled], kind)
    first, test, validation, unlabelled = chooser.sets
    assert first is not None
    keys.note_weights(first, test, request.demands.own_outputs)
    rival = second = None
    if kind == "auto":
        keyed, rival, second = chooser.by_keys(first)
        _check_groups(keyed or first, test)
        first = keyed or _detected(first, structure, rows, request)
        _note(first, chooser)
    elif kind in ("time", "groups"):
        first = chooser.by_time(first) if kind == "time" else chooser.by_groups(first)
        _check_groups(first, test)
    elif kind == "blocks":
        first = (structure and structure.by_order(first, rows, always_blocks=True)) or first
    elif kind == "splitter":
        split = request.options.get("split")
        first = replace(first, split=split if isinstance(split, Split) else GivenFolds.of(split, first))
    return Arranged(
        first, _like(test, first), _like(validation, first), _like(unlabelled, first), rival, second
    )


def _like(other: Samples | None, train: Samples) -> Samples | None:
    """With the training set's columns. Rows of one group count as one in its intervals."""
    if other is None:
        return None
    gone = {feature.name for feature in other.features} - {feature.name for feature in train.features}
    other = _less_identifiers(other, list(gone)) if gone else other
    is_grouped = other.groups is not None and train.split.kind == "groups"
    return replace(other, split=GroupSplit(train.split.columns)) if is_grouped else other
