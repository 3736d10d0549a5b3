"""The one measurement of a candidate: the same rows are predicted with and without the rows related to them.

The predictor is a ridge fit, corrected by the residuals of related or nearby rows. It is quick, works on a
sample of bounded size, and is the same for every learner.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from gengap.arrays import Array, numbered, squared_norms
from gengap.metrics.paired import is_clear, is_clear_gain
from gengap.samples import points
from gengap.samples.candidates.candidate import Candidate, Sheet
from gengap.seeds import current_seed, generator

PROBED_ROWS = 1500
ROWS_A_GROUP = 25  # at most, unless the groups are too few to fill the sample
FEWEST_TO_PROBE = 30  # rows; with fewer, no fold has enough to show a gain
COORDINATES = 64
NEIGHBOURS = 3
FOLDS = 5
MOST_SHUFFLES = 8  # of the groups of a small table, to see what any groups would gain
WINDOWS = 6  # of time, within which the rows of an order are related
# A table's candidates get about so many tests, which share the chance of a false alarm. It is fixed, so that
# a further column cannot change what is found of the others.
LOOKS = 40
NEAR_LOOKS = 400  # neighbours come in pairs, so in simulation their gains scatter 15% more than is assumed
GIVEN_AWAY = 0.25  # of a group's own effect, which the other inputs must recover to count as giving it away
LEAST_LOSS = 0.1  # of the targets' variance; where less is left, gains must be material beside this
FARTHEST = 5  # standard deviations, to which outlying inputs are pulled in


@dataclass(frozen=True)
class Effect:
    """What the probe found."""

    optimism: float = 0.0  # the share of the loss that goes when related rows may be used
    is_clear: bool = False
    # Whether related rows help without the candidate's own column. Its groups are then units of sampling,
    # which the other inputs give away, and no mere categories.
    is_given_away: bool = False
    is_quantity: bool = False  # whether a column's numbers tell the target, as numbers
    is_category: bool = False  # or tell it better as names


def _sample(candidate: Candidate, rows: Array) -> Array:
    """Whole groups where they are small. A block gives consecutive rows, since its runs may be short."""
    rng = generator()
    if candidate.is_order or len(rows) <= PROBED_ROWS:
        return rng.permutation(rows)[:PROBED_ROWS]
    rows = rows if candidate.split.kind == "blocks" else rng.permutation(rows)
    groups = rng.permutation(candidate.count)[candidate.values[rows]]
    order = np.argsort(groups, kind="stable")
    ranks = np.arange(len(rows)) - np.searchsorted(groups[order], groups[order])
    chosen = order[ranks < max(ROWS_A_GROUP, PROBED_ROWS // candidate.count)][:PROBED_ROWS]
    return rng.permutation(rows[chosen])


def _outputs(targets: Array) -> Array:
    """Classes as points, and numbers with their outliers pulled in."""
    if targets.ndim == 1:
        return points.as_points(targets[:, None].astype(float), np.array([True]))
    return points.standardised(np.clip(targets, *np.quantile(targets, [0.01, 0.99], axis=0)))


def _ridge_residuals(x: Array, y: Array, train: Array) -> Array:
    """The residuals of all rows under a ridge fit to the `train` rows."""
    x = x - x[train].mean(0)
    y = y - y[train].mean(0)
    gram = x[train].T @ x[train]
    penalty = np.trace(gram) / len(x[train]) + 1
    return y - x @ np.linalg.solve(gram + penalty * np.eye(len(gram)), x[train].T @ y[train])


def _neighbours_mean(distances: Array, residuals: Array) -> Array:
    """The mean residual of each row's nearest rows. `distances` is overwritten."""
    total = np.zeros_like(residuals)
    for _ in range(NEIGHBOURS):
        nearest = distances.argmin(1)
        total += residuals[nearest]
        distances[np.arange(len(distances)), nearest] = np.inf
    return total / NEIGHBOURS


@lru_cache(1)
def _tie_breaks(rows: int, seed: int) -> Array:
    """Small additions to the distances, so that ties are broken alike in any order of the columns."""
    return np.random.default_rng(seed).random((rows, rows), np.float32) / 1000


def _less_hints(residuals: Array, *hints: Array) -> Array:
    """The residuals, less a positive multiple of each hint in turn, by least squares."""
    for hint in hints:
        residuals = residuals - hint * max(np.vdot(hint, residuals), 0) / (np.vdot(hint, hint) or 1)
    return residuals


def _smooth_hints(numbers: Array, groups: Array, residuals: Array) -> tuple[Array, Array]:
    """What a column's numbers tell of the residuals: along a line, and through the values on either side."""
    line = points.standardised(numbers[:, None]) / np.sqrt(len(numbers))
    trend = line @ (line.T @ residuals)
    sums = np.zeros((groups.max() + 3, residuals.shape[1]))  # with an empty group at either end
    np.add.at(sums, groups + 1, residuals - trend)
    counts = np.bincount(groups + 1, minlength=len(sums))[:, None]
    return trend, (sums[groups] + sums[groups + 2]) / (counts[groups] + counts[groups + 2] + 1)


def telling_columns(x: Array, groups: Array) -> Array:
    """The columns of `x` whose means differ between the groups beyond chance; all of them, if none does.

    Distances are taken in these alone, so that an idle column cannot blur them.
    """
    rows, count = len(x), groups.max() + 1
    x = points.standardised(x)
    members = sparse.csr_array((np.ones(rows), (groups, np.arange(rows))))
    shares = ((members @ x) ** 2 / np.bincount(groups)[:, None]).sum(0) / rows
    chance = (count - 1) / (rows - 1)
    error = np.sqrt(2 * chance * (1 - chance) / (rows + 1))
    kept = np.array([is_clear(share - chance, error, 0, LOOKS) for share in shares], bool)
    return kept if kept.any() else ~kept


class _Gains(NamedTuple):
    """Each row's squared error, and how much of it goes with each kind of help."""

    plain: Array  # under a fit to the other groups
    alone: Array  # less what the column's numbers tell
    apart: Array  # less what the nearest rows of other groups tell
    level: Array  # from a level for each group
    own: Array  # from that, and slopes for each group
    near: Array  # from the nearest rows, if they may be related


def _gains(x: Array, y: Array, groups: Array, units: Array, numbers: Array | None) -> _Gains:
    """Rows are related if they share one of the `groups`, but not one of the `units`."""
    inputs = points.folded(x, COORDINATES).astype(np.float32)
    folds = generator().permutation(groups.max() + 1)[groups] % FOLDS
    residuals = np.empty_like(y)
    for fold in np.unique(folds):
        residuals[folds == fold] = _ridge_residuals(inputs, y, folds != fold)[folds == fold]
    plain = squared_norms(residuals)
    if numbers is not None:
        residuals = _less_hints(residuals, *_smooth_hints(numbers, groups, residuals)).astype(np.float32)
    alone = squared_norms(residuals)

    # With the candidate known: a level and slopes of its own for each group.
    is_own_unit = units[:, None] == units
    is_related = (groups[:, None] == groups) & ~is_own_unit
    shuffled = generator().permutation(groups)
    is_decoy = (shuffled[:, None] == shuffled) & ~is_related & ~is_own_unit  # as many rows, but unrelated
    counts = np.count_nonzero(is_related, axis=1, keepdims=True).astype(np.float32)
    levelled = _less_hints(residuals, is_related @ residuals / (counts + 1))
    level_gains = alone - squared_norms(levelled)
    products = inputs / (counts + inputs.shape[1] + 1) @ inputs.T
    sloped, control = (_less_hints(levelled, (products * used) @ levelled) for used in (is_related, is_decoy))
    own_gains = level_gains + squared_norms(control) - squared_norms(sloped)

    # With only the other inputs known: the nearest rows, of any group or of the other groups.
    telling = points.folded(x[:, telling_columns(x, groups)], COORDINATES).astype(np.float32)
    distances = telling @ -telling.T
    distances += squared_norms(telling) / 2
    distances += _tie_breaks(len(x), current_seed())
    distances[is_own_unit] = np.inf
    apart = squared_norms(residuals - _neighbours_mean(np.where(is_related, np.inf, distances), residuals))
    distances[is_decoy] = np.inf  # so that both have as many rows to choose from
    near_gains = apart - squared_norms(residuals - _neighbours_mean(distances, residuals))
    return _Gains(plain, alone, apart, level_gains, own_gains, near_gains)


def _effect(gains: _Gains, variance: float, groups: Array, units: Array, is_number: bool) -> Effect:
    plain, alone, apart, level_gain, own_gain, near_gain = (float(one.mean()) for one in gains)
    loss = max(alone, LEAST_LOSS * variance)
    has_leak = is_clear_gain(gains.near, loss, units, NEAR_LOOKS) and near_gain >= plain - alone
    has_effect = any(is_clear_gain(one, loss, units, LOOKS) for one in (gains.level, gains.own))
    if is_number:  # they are names only if many of them, and not just 0, have a level of their own
        has_effect = has_effect and level_gain > plain - alone and is_clear_gain(gains.level, 0, groups)
    return Effect(
        optimism=max(own_gain / (alone or 1), near_gain / (apart or 1), 0.0),
        is_clear=has_leak or has_effect,
        is_given_away=has_leak and near_gain >= GIVEN_AWAY * level_gain,
        is_quantity=is_clear_gain(gains.plain - gains.alone, plain, groups),
        is_category=has_effect,
    )


def _beyond_chance(gains: _Gains, x: Array, y: Array, groups: Array, units: Array) -> _Gains:
    """Related rows are also more rows, which help any fit that has too few. Random groups show how much."""
    rng = generator()
    count = min(PROBED_ROWS // len(x), MOST_SHUFFLES)
    shuffled = [_gains(x, y, rng.permutation(groups), units, None) for _ in range(count)]
    own, near = np.mean([(one.own, one.near) for one in shuffled], axis=(0, 2)).clip(0)
    return gains._replace(own=gains.own - own, near=gains.near - near)


def probe(
    sheet: Sheet, candidate: Candidate, rows: Array, given: Array | None, identifiers: Collection[str]
) -> Effect:
    """Measure what the rows that a candidate relates to a row give away of its target.

    Args:
        sheet: the rows, with their inputs and targets.
        candidate: a grouping or an order of them.
        rows: those that may be used, which are all but the copies.
        given: groups that are known already. Rows never help their own, so only a further effect is found.
        identifiers: columns that are no inputs for the probe.
    """
    if sheet.targets is None:
        return Effect()
    rows = _sample(candidate, rows)
    y = _outputs(sheet.targets[rows])
    if len(rows) < FEWEST_TO_PROBE or not np.ptp(y, axis=0).any():
        return Effect()
    own = () if candidate.is_order else candidate.split.columns
    x = points.as_points(*sheet.dense(rows, {*identifiers, *own}))
    x = np.clip(x - x.mean(0), -FARTHEST, FARTHEST)
    values = candidate.values[rows]
    groups = numbered(
        np.searchsorted(np.sort(values), values) * WINDOWS // len(rows) if candidate.is_order else values
    )
    if not groups.any():
        return Effect()
    units = np.arange(len(rows)) if given is None else numbered(given[rows])
    numbers = sheet.of_kind("number").get(own[0]) if len(own) == 1 else None
    y = y.astype(np.float32)
    gains = _gains(x, y, groups, units, None if numbers is None else numbers[rows])
    judge = partial(
        _effect, variance=y.var(0).sum(), groups=groups, units=units, is_number=numbers is not None
    )
    if not (effect := judge(gains)).is_clear:
        return effect
    return judge(_beyond_chance(gains, x, y, groups, units))
