"""Detectors of the order in which rows came: dates, a rising column, the file's own order, and runs in it."""

from collections.abc import Iterator

import numpy as np

from gengap.arrays import Array
from gengap.columns.identifiers import MANY_GROUPS
from gengap.errors import option
from gengap.formats.names import words
from gengap.geometry.nearby import nearby
from gengap.metrics.paired import is_clear
from gengap.samples import points
from gengap.samples.candidates.candidate import FILES, Candidate, Sheet, Standing
from gengap.samples.candidates.probe import telling_columns
from gengap.samples.candidates.sorting import STRETCH_ROWS, sort_keys, surveyed
from gengap.samples.splits import BlockSplit
from gengap.samples.time_split import TimeSplit
from gengap.seeds import generator

FEWEST_DATES = 4  # with fewer, there are no periods to compare
MOST_UNDATED = 0.2  # of the rows
ABOUT_A_PERSON = {"birth", "birthday", "birthdate", "dob", "born", "dateofbirth", "founded", "built"}
_AFTERWARDS = {"updated", "modified", "last", "end", "enddate", "due", "expiry", "expires", "closed", "death"}
CLOCKS = {"year", "yr", "quarter", "month", "week", "day", "date", "time", "timestamp", "period", "t", "step"}
OUTCOME = 0.5  # the correlation of the target with the wait for a date, above which that date is its outcome
COORDINATES = 48
FOLLOWING = 0.3  # of an input's variance; if a column that sorts the file explains more, it shows no runs
LEAST_NEARBY = 0.1  # share of the rows, beyond chance, whose nearest row is also near in the file
SHORT_RUN = 4  # rows, within which a column must be alike to show runs
RUNS_A_BLOCK = 4
BLOCKS = (8, 40)  # at least and at most


def _by_column(name: str, values: Array, standing: Standing, is_date: bool = False) -> Candidate:
    times = np.where(np.isnan(values), -np.inf, values)
    return Candidate(TimeSplit((name,), is_date), times, standing, option("time", name))


def by_place(sheet: Sheet, standing: Standing) -> Candidate:
    """The order in which the rows stand."""
    return Candidate(TimeSplit(), np.arange(sheet.rows, dtype=float), standing, option("split", "time"))


def _is_outcome(sheet: Sheet, date: Array, other: Array) -> bool:
    """Whether a date follows another, by a wait that tells the target better than that one's time does."""
    waits = date - other
    known = np.isfinite(waits)
    if sheet.targets is None or not known.any() or waits[known].min() < 0:
        return False
    columns = np.c_[sheet.targets.reshape(sheet.rows, -1)[:, 0], waits, other][known]
    target, *rest = points.standardised(columns).T
    by_wait, by_time = np.abs(np.array(rest) @ target) / len(target)
    return bool(by_wait > max(OUTCOME, by_time))


def dates(sheet: Sheet) -> Iterator[Candidate]:
    """Each column of dates, but for dates of birth and of outcomes. One named like `closed` comes second."""
    usable = {
        name: values
        for name, values in sheet.of_kind("date").items()
        if not words(name) & ABOUT_A_PERSON
        and np.isnan(values).mean() <= MOST_UNDATED
        and len(np.unique(values[np.isfinite(values)])) >= FEWEST_DATES
    }
    names = [name for name in usable if not words(name) & _AFTERWARDS] or list(usable)
    for name in sorted(usable, key=lambda name: (-np.nanmean(usable[name]), name)):
        if not any(_is_outcome(sheet, usable[name], usable[other]) for other in usable if other != name):
            yield _by_column(
                name, usable[name], Standing.NAMED if name in names else Standing.SECOND, is_date=True
            )


def file_order(sheet: Sheet) -> Iterator[Candidate]:
    """The order of the rows, unless they were sorted by the target or an ignored column.

    A column that rises with it may be a clock or a feature, so it can lead only if it is named like a clock.
    """
    keys = [key for key in sort_keys(sheet) if key.level == 0]
    if FILES in sheet.columns or any(key.is_target or key.name in sheet.ignored for key in keys):
        return
    if any(key.name in sheet.of_kind("date") for key in keys):
        return
    clocks = [key for key in keys if words(key.name or "") & CLOCKS]
    standing = Standing.SECOND if keys and not clocks else Standing.MEASURED
    finest = max(clocks or keys, key=lambda key: (len(np.unique(key.values)), key.name or ""), default=None)
    numbers = sheet.of_kind("number")
    if finest and finest.name in numbers and finest.is_monotone:
        yield _by_column(str(finest.name), numbers[str(finest.name)], standing)
    else:
        yield by_place(sheet, standing)


def _run_length(places: Array, stretches: Array) -> int:
    """How far apart in the file the most alike rows lie; 0 if anywhere within their sorted stretch."""
    rows = len(places)
    order = generator().permutation(rows)  # so that ties do not go to nearby rows
    probes = np.arange(min(rows, points.SURVEYED_ROWS // 2))
    nearest = order[nearby(places[order], 1, probes)[1][:, 0]]
    own = stretches[nearest]
    starts, ends = np.searchsorted(stretches, own), np.searchsorted(stretches, own, "right")
    reaches = np.unique(np.geomspace(2, max(rows / BLOCKS[0] / 1.5, 2), 12).astype(int))
    lows, highs = order[probes] - reaches[:, None], order[probes] + reaches[:, None] + 1
    found = ((lows <= nearest) & (nearest < highs)).mean(1)
    # The same share if the nearest row could be any row of its stretch.
    chance = ((highs.clip(starts, ends) - lows.clip(starts, ends)) / (ends - starts)).mean(1)
    excess = found - chance
    errors = np.sqrt(3 * chance * (1 - chance) / len(probes))  # neighbours come in small sets
    best = int(np.argmax(excess >= 0.9 * excess.max()))
    is_found = excess[best] > max(LEAST_NEARBY, chance[best]) and is_clear(
        excess[best], errors[best], 0, len(reaches)
    )
    return int(reaches[best]) if is_found else 0


def blocks(sheet: Sheet, length: int) -> Candidate:
    """Stretches of several runs each. A cut moves to the largest step nearby, which is where a run ends."""
    rows = sheet.rows
    count = min(int(np.clip(rows // (RUNS_A_BLOCK * length), *BLOCKS)), rows)
    reach = min(2 * length, rows // count // 3, STRETCH_ROWS)
    around = (np.arange(1, count) * rows // count)[:, None] + np.arange(-reach - 1, reach + 1)
    places = points.as_points(*sheet.dense(around.ravel())).reshape(*around.shape, -1)
    cuts = around[:, 1] + np.linalg.norm(np.diff(places, axis=1), axis=2).argmax(1)
    groups = np.searchsorted(cuts, np.arange(rows), "right")
    return Candidate(BlockSplit(), groups, Standing.MEASURED, option("split", "blocks"))


def runs(sheet: Sheet) -> Iterator[Candidate]:
    """Consecutive rows whose inputs are alike, beyond what the columns that sort the file explain."""
    if sheet.inputs is None or FILES in sheet.columns or sheet.rows < RUNS_A_BLOCK * BLOCKS[0]:
        return
    rows, stretch = surveyed(sheet.rows)
    keys = sort_keys(sheet)
    if any(key.level == 0 and key.name in sheet.of_kind("date") for key in keys):
        return
    places = points.as_points(*sheet.dense(rows))
    changes = np.zeros(len(rows), bool)
    for key in keys:
        if key.is_target or key.name in sheet.ignored or len(np.unique(key.values)) < MANY_GROUPS:
            changes[1:] |= np.diff(key.values) != 0
        else:
            places = places[:, key.explained(places) < FOLLOWING]
    places = (
        places[:, telling_columns(places, np.arange(len(rows)) // SHORT_RUN)] if places.shape[1] else places
    )
    if places.shape[1] and (length := _run_length(points.folded(places, COORDINATES), changes.cumsum())):
        yield blocks(sheet, length if length < stretch else length * sheet.rows // len(rows))
