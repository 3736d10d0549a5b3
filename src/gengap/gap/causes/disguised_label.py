"""Columns that are the label in another form. They make every score optimistic, so they widen no gap."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from gengap.arrays import Array, numbered
from gengap.formats.cells import YEAR_SECONDS
from gengap.gap.causes import leaks
from gengap.gap.causes.finding import Finding
from gengap.gap.causes.leaks import FEWEST_FOR_LEAK
from gengap.gap.causes.state import State, tables_of
from gengap.gap.causes.table import Table
from gengap.samples.points import spread_rows, standardised
from gengap.samples.splits import Estimate

SEARCHED_ROWS = 3000
FEWEST_OF_A_KIND = 10
LEVELS_A_CLASS = 3  # a column with more values tells rows apart, as a name does, and is no recoding
MOST_BANDS = 40
VALLEY = 1.8  # times as far apart; such a cut is between natural clusters
MOST_TERMS = 6
EXACT = 1e-3  # of the target's spread, which leaves room for rounding
MOST_MISSING = 0.1  # share of a column in a formula


@dataclass(frozen=True)
class Leak:
    columns: list[int]
    finding: str


def _recodes(levels: Array, classes: Array) -> bool:
    """Whether a column with few levels determines the class."""
    count = levels.max() + 1
    return count <= LEVELS_A_CLASS * (classes.max() + 1) and len(np.unique(levels + 1j * classes)) == count


def _is_valley(ordered: Array, cut: int, reach: int, step: float) -> bool:
    """Whether the rows around a cut lie much farther apart than the next ones on both sides."""
    below, around, above = np.diff(ordered[cut + np.array([1 - 2 * reach, 1 - reach, reach, 2 * reach])])
    return bool(around / 2 > VALLEY * (max(below, above) + step / 2))


def _are_bands(numbers: Array, bands: Array) -> bool:
    """Whether the bands were cut from the numbers: each is one range, and begins where the last one ends."""
    known = ~np.isnan(numbers)
    most_bands = min(MOST_BANDS, known.sum() / FEWEST_OF_A_KIND)
    if known.mean() < 1 - MOST_MISSING or not 0 < bands.max() < most_bands:
        return False
    order = np.argsort(numbers[known], kind="stable")
    numbers, bands = numbers[known][order], bands[known][order]
    cuts = np.flatnonzero(np.diff(bands))
    if not 0 < len(cuts) <= bands.max() or (numbers[cuts] == numbers[cuts + 1]).any():
        return False
    sizes = np.diff(np.r_[-1, cuts, len(numbers) - 1])
    reaches = np.minimum(sizes[:-1], sizes[1:]) // 3
    step = np.median(np.diff(np.unique(numbers)))
    valleys = [
        _is_valley(numbers, int(cut), reach, step) for cut, reach in zip(cuts, reaches, strict=True) if reach
    ]
    return sum(valleys) < len(valleys) / 2


def _is_monotone(numbers: Array, target: Array) -> bool:
    """Whether the two rise or fall together without exception, but for ties from rounding."""
    known = ~np.isnan(numbers)
    if known.mean() < 1 - MOST_MISSING or len(np.unique(numbers[known])) <= MOST_BANDS:
        return False
    own = target[known]
    return any((np.diff(own[np.lexsort((own, sign * numbers[known]))]) >= 0).all() for sign in (1, -1))


def _is_the_label(values: Array, is_category: bool, target: Array, has_classes: bool) -> bool:
    levels = numbered(values)
    if has_classes:
        missing = np.isnan(values).astype(int)
        return (
            _recodes(levels, target)
            or _recodes(missing, target)
            or (not is_category and _are_bands(values, target))
        )
    labels = numbered(target)
    if levels.max() == labels.max() <= len(target) / 2 and _recodes(levels, labels):
        return True
    return _are_bands(target, levels) or (not is_category and _is_monotone(values, target))


def _is_exact(x: Array, y: Array) -> bool:
    return bool((y - x @ np.linalg.lstsq(x, y)[0]).std() <= EXACT)


def _linear_terms(values: Array, columns: Array, target: Array) -> list[int]:
    """The fewest of these columns that add up to the target, if a few do."""
    complete = np.isfinite(values[:, columns]).all(1) & np.isfinite(target)
    has_enough_rows = complete.sum() >= max(FEWEST_FOR_LEAK, 2 * len(columns))
    if not has_enough_rows or not len(columns) or not np.ptp(target[complete]):
        return []
    x, y = standardised(values[np.ix_(complete, columns)]), standardised(target[complete, None])[:, 0]
    if not _is_exact(x, y):
        return []
    weights = np.abs(np.linalg.lstsq(x, y)[0])
    kept = np.argsort(-weights, kind="stable")[: 4 * MOST_TERMS].tolist()
    for place in reversed(kept.copy()):
        if len(others := [one for one in kept if one != place]) and _is_exact(x[:, others], y):
            kept = others
    return columns[kept].tolist() if len(kept) <= MOST_TERMS and _is_exact(x[:, kept], y) else []


def _formula(table: Table, target: Array) -> Leak | None:
    values = table.values
    usable = ~table.categorical & (np.isnan(values).mean(0) <= MOST_MISSING)
    if terms := _linear_terms(values, np.flatnonzero(usable), target):
        return Leak(terms, "an exact weighted sum")
    positive = usable & ((values <= 0).mean(0) <= MOST_MISSING)
    with np.errstate(divide="ignore", invalid="ignore"):
        terms = _linear_terms(np.log(values), np.flatnonzero(positive), np.log(target))
    return Leak(terms, "an exact product or ratio") if terms else None


def _span_of_dates(table: Table, target: Array, has_classes: bool) -> Leak | None:
    """Two dates whose distance gives the label, as the date of an outcome does against that of a booking."""
    dates = [place for place, feature in enumerate(table.features) if feature.kind == "date"]
    for first, second in combinations(dates, 2):
        seconds = np.round((table.values[:, first] - table.values[:, second]) * YEAR_SECONDS)
        if _is_the_label(seconds, False, target, has_classes):
            return Leak([first, second], "the time between two dates is the label in another form")
    return None


def label_in_disguise(table: Table, target: Array, has_classes: bool) -> Leak | None:
    """Columns that are the label recoded, or that give it by a formula. An easy table has neither.

    `target` holds class numbers, or one number a row. Some column must be left, or the formula is the task.
    """
    width = len(table.features)
    if len(table) < FEWEST_FOR_LEAK or not table.has_columns or width < 2:
        return None
    target = numbered(target) if has_classes else target
    if len(target) - np.bincount(numbered(target)).max() < FEWEST_OF_A_KIND:
        return None
    columns = zip(table.values.T, table.categorical, strict=True)
    found = [place for place, column in enumerate(columns) if _is_the_label(*column, target, has_classes)]
    leak = Leak(found, "the label in another form") if found else None
    leak = leak or _span_of_dates(table, target, has_classes)
    leak = leak or (None if has_classes else _formula(table, target))
    return leak if leak and len(table.names(leak.columns)) < len(table.names(np.arange(width))) else None


def find(state: State) -> Finding | None:
    """Find a leak that holds in every set. One that fails in the test set was dropped by `leaks`."""
    train = state.train
    targets = train.targets
    has_columns = train.media is None and state.held_side.table.has_columns
    if not has_columns or not (targets.classes or targets.outputs == 1):
        return None
    rows = spread_rows(len(train), SEARCHED_ROWS)
    table = tables_of(train, rows, state.fit)[0]
    leak = label_in_disguise(table, targets.values[rows].ravel(), bool(targets.classes))
    if leak is None:
        return None
    columns = table.names(leak.columns)
    repair = leaks.dropping(state, columns)
    score = repair and state.metric.score(state.repaired(repair).unseen_loss.value)
    reason, advice = leaks.gives_away(columns, leak.finding)
    facts = {"columns": columns, "finding": leak.finding, "score_without": score}
    return Finding(reason, facts, cost=Estimate(0.0, 0.0, 0.0), advice=advice)


KIND = replace(leaks.KIND, find=find, needs_test_set=False)
