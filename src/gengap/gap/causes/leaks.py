"""Columns that give the label away."""

from dataclasses import dataclass

import numpy as np

from gengap.arrays import Array
from gengap.gap.causes.regions import MOST_COLUMNS
from gengap.gap.causes.table import Table
from gengap.samples.points import standardised

FEWEST_ROWS = 50  # with fewer, a column can match the label by chance
FEWEST_OF_A_KIND = 10
LEVELS_A_CLASS = 3  # a column with more values tells rows apart, as a name does, and is no recoding
MOST_BANDS = 40
VALLEY = 1.8  # times as far apart; such a cut is between natural clusters
MOST_TERMS = 6
EXACT = 1e-3  # of the target's spread, which leaves room for rounding
MOST_GAPS = 0.1  # share of a column in a formula
GIVES_AWAY = 0.5  # share of the target's variance that one column explains in training
COLLAPSED = 1 / 3  # of that share, which is left in the test set
TELLING = 0.1  # share of the variance, that a column does not explain by chance
BINS = 16


@dataclass(frozen=True)
class Leak:
    columns: list[int]
    finding: str


def _codes(values: Array) -> Array:
    return np.unique(values, return_inverse=True)[1]


def _recodes(levels: Array, classes: Array) -> bool:
    """Whether a few levels decide the class."""
    count = levels.max() + 1
    return count <= LEVELS_A_CLASS * (classes.max() + 1) and len(np.unique(levels + 1j * classes)) == count


def _is_valley(ordered: Array, cut: int, reach: int, step: float) -> bool:
    """Whether the rows around a cut lie much farther apart than the next ones on both sides."""
    below, around, above = np.diff(ordered[cut + np.array([1 - 2 * reach, 1 - reach, reach, 2 * reach])])
    return bool(around / 2 > VALLEY * (max(below, above) + step / 2))


def _are_bands(numbers: Array, bands: Array) -> bool:
    """Whether the bands were cut from the numbers: each is one range, and begins where the last one ends."""
    known = ~np.isnan(numbers)
    if known.mean() < 1 - MOST_GAPS or not 0 < bands.max() < min(MOST_BANDS, known.sum() / FEWEST_OF_A_KIND):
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
    if known.mean() < 1 - MOST_GAPS or len(np.unique(numbers[known])) <= MOST_BANDS:
        return False
    own = target[known]
    return any((np.diff(own[np.lexsort((own, sign * numbers[known]))]) >= 0).all() for sign in (1, -1))


def _is_the_label(values: Array, is_category: bool, target: Array, has_classes: bool) -> bool:
    levels = _codes(values)
    if has_classes:
        gaps = np.isnan(values).astype(int)
        return (
            _recodes(levels, target)
            or _recodes(gaps, target)
            or (not is_category and _are_bands(values, target))
        )
    labels = _codes(target)
    if levels.max() == labels.max() <= len(target) / 2 and _recodes(levels, labels):
        return True
    return _are_bands(target, levels) or (not is_category and _is_monotone(values, target))


def _is_exact(x: Array, y: Array) -> bool:
    return bool((y - x @ np.linalg.lstsq(x, y)[0]).std() <= EXACT)


def _linear_terms(values: Array, columns: Array, target: Array) -> list[int]:
    """The fewest of these columns that add up to the target, if a few do."""
    complete = np.isfinite(values[:, columns]).all(1) & np.isfinite(target)
    if (
        complete.sum() < max(FEWEST_ROWS, 2 * len(columns))
        or not len(columns)
        or not np.ptp(target[complete])
    ):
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
    usable = ~table.categorical & (np.isnan(values).mean(0) <= MOST_GAPS)
    if terms := _linear_terms(values, np.flatnonzero(usable), target):
        return Leak(terms, "an exact weighted sum")
    positive = usable & ((values <= 0).mean(0) <= MOST_GAPS)
    with np.errstate(divide="ignore", invalid="ignore"):
        terms = _linear_terms(np.log(values), np.flatnonzero(positive), np.log(target))
    return Leak(terms, "an exact product or ratio") if terms else None


def label_in_disguise(table: Table, target: Array, has_classes: bool) -> Leak | None:
    """Columns that are the label recoded, or that give it by a formula. An easy table has neither.

    `target` holds class numbers, or one number a row. Some column must be left, or the formula is the task.
    """
    width = len(table.features)
    if len(table) < FEWEST_ROWS or not 1 < width <= MOST_COLUMNS:
        return None
    target = _codes(target) if has_classes else target
    if len(target) - np.bincount(_codes(target)).max() < FEWEST_OF_A_KIND:
        return None
    columns = zip(table.values.T, table.categorical, strict=True)
    found = [place for place, column in enumerate(columns) if _is_the_label(*column, target, has_classes)]
    leak = Leak(found, "the label in another form") if found else None
    leak = leak or (None if has_classes else _formula(table, target))
    return leak if leak and len(table.names(leak.columns)) < len(table.names(np.arange(width))) else None


def _explained(table: Table, targets: Array) -> Array:
    """The share of the targets' variance that each column explains alone, less what chance would."""
    from scipy import stats  # it takes half a second to load

    centred = targets - targets.mean(0)
    total = (centred**2).sum() or np.inf
    shares = np.zeros(len(table.features))
    for column, values in enumerate(table.values.T):
        if not table.categorical[column] and len(np.unique(values)) > BINS:
            values = np.floor(BINS * stats.rankdata(values, nan_policy="omit") / (len(values) + 1))
        bins = _codes(values)
        sums = np.array([np.bincount(bins, output) for output in centred.T])
        unexplained = 1 - (sums**2 / np.bincount(bins)).sum() / total
        spare = len(bins) - bins.max() - 1
        shares[column] = 1 - unexplained * (len(bins) - 1) / spare if spare >= len(bins) / 2 else 0
    return shares


def lost_columns(train: tuple[Table, Array], test: tuple[Table, Array]) -> Leak | None:
    """Columns that predict well alone in training, and say little within the test set.

    Each set is a table and its targets. A column in other units, or with its effect reversed, still says as
    much in the test set. And where the relation changed, other columns gain or lose too.
    """
    if not 1 < len(train[0].features) <= MOST_COLUMNS or min(len(train[0]), len(test[0])) < FEWEST_ROWS:
        return None
    before, after = _explained(*train), _explained(*test)
    lost = np.flatnonzero((before >= GIVES_AWAY) & (after <= COLLAPSED * before))
    if not 0 < len(lost) < len(before):
        return None
    others_before, others_after = np.delete(before, lost), np.delete(after, lost)
    have_faded = others_before.max() > TELLING and others_after.max() < COLLAPSED * others_before.max()
    if have_faded or (others_after - others_before).max() > GIVES_AWAY / 2:
        return None
    lost = lost[np.argsort(after[lost] - before[lost], kind="stable")]
    shares = (
        f"{before[lost[0]]:.0%} of the target in training, and {max(after[lost[0]], 0):.0%} in the test set"
    )
    return Leak(lost.tolist(), f"alone it explains {shares}")
