"""Detectors of rows that belong together."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from gengap.arrays import Array, numbered
from gengap.columns.identifiers import (
    MANY_GROUPS,
    is_free_text,
    is_named_like_one,
    names_people,
    plural_owner,
)
from gengap.errors import listing, option
from gengap.samples.candidates.candidate import (
    FEWEST_GROUPS,
    FILES,
    Candidate,
    Sheet,
    Standing,
    effective_groups,
    group_numbers,
)
from gengap.samples.near_copies import LEAST_SHARE, find_near_copies
from gengap.samples.points import SURVEYED_ROWS, distinct_points, measured_columns, spread_rows
from gengap.samples.splits import GroupSplit, NearCopySplit
from gengap.seeds import generator

MOST_GROUPS = 0.98  # of the rows; with more, a column names the rows themselves
MOST_REPEATING = 24  # columns are proposed; more than these of whole numbers are pixels or counts
# Of a name: each of its first words, all but its last words, and its folder.
NAME_PARTS = (
    *(rf"(?:.*/)?(?:[^\W_]+[-_. ]+){{{place}}}([^\W_]+)[^/]*" for place in range(5)),
    *(rf"(?:.*/)?([^/]+?)(?:[-_. ]+[^\W_]+){{{dropped}}}" for dropped in (1, 2, 3)),
    r"(?:.*/)?([^\W\d_]*\d+)[^\W\d_]+\d+[^/]*",
    r"(?:.*/)?([^/]+)/[^/]+",
)
_HASH = re.compile(r"(?i)(.*/)?[0-9a-f-]*[a-f][0-9a-f-]{15,}(\.\w+)?")
MOST_COMPARED = 50_000  # rows, in the second search for copies
MOST_COORDINATES = 12  # columns whose pairs are tried
MAPPED_ROWS = 1000
LINK = 0.6  # times the side over the root of the rows: half of the distance at which even points all join
CLUSTERED = 4  # times fewer clusters than the same columns have when they are paired at random


def _are_groups(groups: Array) -> bool:
    """Whether they are enough to hold some out, and rows share them."""
    return effective_groups(groups) >= FEWEST_GROUPS and groups.max() < MOST_GROUPS * len(groups)


def _standing(groups: Array) -> Standing:
    return Standing.MEASURED if effective_groups(groups) >= MANY_GROUPS else Standing.SECOND


def _discrete(sheet: Sheet) -> Iterator[tuple[str, Array]]:
    """The name and the groups of each column of text or whole numbers that repeats its values."""
    for name, values in sheet.of_kind("text", "number").items():
        some = values[spread_rows(sheet.rows, SURVEYED_ROWS)]
        is_discrete = values.dtype == object or not np.nan_to_num(some % 1).any()
        if is_discrete and name != FILES and _are_groups(groups := group_numbers(values)):
            yield name, groups


def repeating_columns(sheet: Sheet) -> Iterator[Candidate]:
    """Any column that repeats. It is an identifier if it is named for people, or like one and has many."""
    found = sorted(_discrete(sheet), key=lambda pair: (-effective_groups(pair[1]), pair[0]))
    counts = [name for name, _ in found if sheet.columns[name].kind == "number"]
    unnamed = [name for name, _ in found if len(counts) <= MOST_REPEATING or name not in counts]
    for name, groups in found:
        standing = _standing(groups)
        settles = option("groups", name)
        if names_people(name) or (is_named_like_one(name) and standing is Standing.MEASURED):
            yield Candidate(GroupSplit((name,)), groups, Standing.NAMED, settles, np.asarray)
        elif name in unnamed[:MOST_REPEATING]:
            yield Candidate(
                GroupSplit((name,), f"new values of {name!r}"), groups, standing, settles, np.asarray
            )


def _part(pattern: str, names: Array) -> Array:
    """What the pattern's group matches in each name, or "" where it does not."""
    match = re.compile(pattern).fullmatch
    return np.array([found[1] if (found := match(name.replace("\\", "/"))) else "" for name in names], object)


def parts_of_names(sheet: Sheet) -> Iterator[Candidate]:
    """A part that repeats among names that mostly differ, as in `patient007_slice3.png`."""
    for name, values in sheet.of_kind("text").items():
        some = values[spread_rows(sheet.rows, SURVEYED_ROWS)]
        if (
            2 * len(set(some)) < len(some)
            or _HASH.fullmatch(some[0])
            or (name != FILES and is_free_text(some))
        ):
            continue
        for pattern in NAME_PARTS:
            parts = _part(pattern, some)
            known = parts[parts != ""]
            if not FEWEST_GROUPS <= len(set(known)) < len(known) or 2 * len(known) < len(parts):
                continue
            if _are_groups(groups := group_numbers(_part(pattern, values))):
                stems = {re.sub(r"[\W\d_]+$", "", part) for part in known}
                stem = stems.pop() if len(stems) == 1 else ""
                owners = plural_owner(stem) if names_people(stem) else None
                split = GroupSplit((name,), f"new {owners or 'groups'}, by a part of {name!r}")
                standing = Standing.NAMED if owners else Standing.MEASURED
                anywhere = (
                    rf".*(?<![^\W_])({re.escape(stem)}\d+).*"  # for names of another shape in other sets
                )
                is_stemmed = stem and np.array_equal(_part(anywhere, some), parts)
                read = partial(_part, anywhere if is_stemmed else pattern)
                yield Candidate(split, groups, standing, option("split", "groups"), read)


def _clusters(places: Array) -> Array:
    """Single-linkage clusters of points in the unit square."""
    pairs = KDTree(places).query_pairs(LINK / np.sqrt(len(places)), output_type="ndarray")
    links = sparse.coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(places),) * 2)
    return sparse.csgraph.connected_components(links, directed=False)[1]


def clusters_of_coordinates(sheet: Sheet) -> Iterator[Candidate]:
    """Two columns of fractions whose points lie in many tight clusters, as samples from a few sites do.

    They can lead only if both are named like coordinates.
    """
    some = spread_rows(sheet.rows, MAPPED_ROWS)
    numbers = {name: np.nan_to_num(values) for name, values in sheet.of_kind("number").items()}
    axes = [name for name, values in numbers.items() if (values[some] % 1).any()]
    named = [name for name in numbers if re.search(r"(?i)lat|lon|lng|east|north|coord|^[xy]$", name)]
    axes = sorted({*named[:MOST_COORDINATES], *(axes if len(axes) <= MOST_COORDINATES else ())})
    ranks = {name: np.searchsorted(np.sort(numbers[name][some]), numbers[name]) / len(some) for name in axes}
    for pair in sorted(combinations(axes, 2), key=lambda pair: not set(pair) <= set(named)):
        first, second = (ranks[name][some] for name in pair)
        clusters = _clusters(np.c_[first, second])
        if CLUSTERED * clusters.max() > len(some) or not _are_groups(clusters):
            continue
        if CLUSTERED * clusters.max() < _clusters(np.c_[first, generator().permutation(second)]).max():
            nearest = KDTree(np.c_[first, second]).query(np.column_stack([ranks[name] for name in pair]))[1]
            groups = numbered(clusters[nearest])
            split = GroupSplit(pair, f"new clusters of {listing(pair)}")
            standing = _standing(groups) if set(pair) <= set(named) else Standing.SECOND
            yield Candidate(split, groups, standing, option("split", "groups"))
            return


def _equal_rows(values: Array) -> Array | None:
    """The sets of equal rows, if far more rows repeat than the same columns give in a random pairing."""
    sets = distinct_points(values)[1]
    repeats = len(values) - sets.max() - 1
    by_chance = len(values) - len(distinct_points(generator().permuted(values, axis=0))[0])
    return sets if repeats > max(LEAST_SHARE * len(values), CLUSTERED * by_chance) else None


def _copied_measurements(sheet: Sheet) -> Array | None:
    """Copies that a category or a counter tells apart, so that only their measurements show them."""
    if not sheet.names or sheet.targets is None or sheet.rows > MOST_COMPARED:
        return None
    values, categorical = sheet.dense(np.arange(sheet.rows))
    is_measured = measured_columns(values, categorical) & ~(np.diff(values, axis=0) >= 0).all(0)
    if is_measured.all() or is_measured.sum() < 2:
        return None
    values = values[:, is_measured]
    sets = find_near_copies(values, None, sheet.targets if sheet.targets.ndim == 1 else None)
    return _equal_rows(np.nan_to_num(np.c_[values, sheet.targets])) if sets is None else sets


def near_copies(sheet: Sheet) -> Iterator[Candidate]:
    """Rows that are one sample, but for noise or rounding. Finding whole rows so is itself a measurement."""
    settles = option("split", "groups")
    if (sets := sheet.near_copies()) is not None:
        yield Candidate(NearCopySplit(), numbered(sets), Standing.NAMED, settles)
    if (sets := _copied_measurements(sheet)) is not None:
        yield Candidate(NearCopySplit(), numbered(sets), Standing.MEASURED, settles)
