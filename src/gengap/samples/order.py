"""Does the order of the rows matter? If so they are not independent draws, and held-out figures are too kind.

Each test asks whether rows that lie close together in the file are more alike than a shuffle would make
them: in their inputs, in their residuals, or in the two together, which is a drift in the weights.
"""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from gengap.arrays import Array, Matrix
from gengap.geometry.nearby import nearby
from gengap.samples import points as geometry

FEWEST_ROWS = 40
WAVES = 2  # a drift is looked for in the slowest cosines over the file
RESTARTS, STEPS_A_RESTART = 3, 30  # a few sorted files, one after another, are still merely sorted
SCREENED_ROWS = 200
MOST_KEYS = 12  # that a file is sorted by; in sparse columns, chance would supply ever more
COORDINATES, OUTPUTS = 48, 4
FARTHEST = 4  # standard deviations
# Three views are tested for runs and, in two ways, for a drift: together about 1% of shuffled files alarm.
RUN_DEVIATIONS = 3.5
DRIFT_CHANCE, SHUFFLES = 9e-4, 5000
FIRST_SHUFFLES = 200  # which settle it for most shuffled files
LEAST_LIKENESS = 0.03  # correlation of consecutive rows; a long file shows less, which changes no score
LEAST_DRIFT = 0.01  # share of a column's variance, likewise
FADED = 0.1  # of the likeness of consecutive rows
PARTS = 40
STRETCHES, STRETCH_ROWS = 80, 500
FEWEST_RUNS = 6  # fewer cannot be held out in turn, and are a drift
UNSORTED_SHARE = 0.9
PROBES, NEAR_DEVIATIONS = 1000, 6
LEAST_NEARBY = 0.1  # share of the rows, beyond chance, whose nearest row is also near in the file


@dataclass(frozen=True)
class Order:
    """`length` is the number of rows over which they stay alike."""

    kind: Literal["blocks", "drift"]
    length: int


def _is_sorted(column: Array, is_category: bool, same: Array) -> bool:
    """Whether the column is in order within the stretches that earlier keys leave tied."""
    steps = np.diff(column)[same]
    rises, falls = int((steps > 0).sum()), int((steps < 0).sum())
    against = min(rises, falls)
    if not rises + falls:
        return False
    if against <= min(RESTARTS, (rises + falls) // STEPS_A_RESTART):
        return True
    if not is_category and rises + falls > 2 * (~same).sum() + 2:
        return False
    stretches = np.r_[0, np.cumsum(~same)]
    starts = np.r_[True, ~same | (np.diff(column) != 0)]
    runs = stretches[starts] + 1j * column[starts]
    if is_category:  # each category in one run, whatever their codes
        return len(np.unique(runs)) == len(runs) and len(runs) <= len(column) / 2
    marked = runs[runs.imag != 0]  # one column of a one-hot code
    is_code = np.isin(column, (0, 1)).all() and column.sum() > len(marked)  # a lone 1 is in no order
    return bool(is_code) and len(np.unique(marked)) == len(marked)


def _ties(columns: Array, categorical: Array) -> Array:
    """For each row but the first, whether it equals the last in every column that the file is sorted by."""
    columns = np.nan_to_num(columns, nan=1e300).T
    same = np.ones(columns.shape[1] - 1, bool)
    left = np.flatnonzero(columns.min(1) < columns.max(1)).tolist()
    for _ in range(MOST_KEYS):
        head = same[:SCREENED_ROWS]  # most columns are out of order within a few rows
        steps = np.diff(columns[:, : SCREENED_ROWS + 1])[:, head]
        hopeful = categorical | (
            np.minimum((steps > 0).sum(1), (steps < 0).sum(1)) <= RESTARTS + (~head).sum()
        )
        keys = [key for key in left if hopeful[key] and _is_sorted(columns[key], categorical[key], same)]
        if not keys:
            break
        same = same & (np.diff(columns[keys]) == 0).all(0)
        left = np.setdiff1d(left, keys).tolist()
    return same


def _within(values: Array, stretches: Array) -> Array:
    """Less the mean of each row's stretch, in standard deviations, with outliers pulled in."""
    sizes = np.bincount(stretches)
    means = np.add.reduceat(values, np.cumsum(sizes) - sizes) / sizes[:, None]
    values = values - means[stretches]
    spreads = values.std(0)
    values = np.clip(values / np.where(spreads > 1e-9, spreads, np.inf), -FARTHEST, FARTHEST)
    return values - values.mean(0)


def _views(points: Array, targets: Array, stretches: Array) -> list[Array]:
    """The inputs, the residuals of a linear fit, and their products, whose mean moves with the relation."""
    x = _within(geometry.folded(points, COORDINATES), stretches)
    y = _within(geometry.folded(geometry.standardised(targets), OUTPUTS), stretches)
    weights = np.linalg.solve(x.T @ x + x.shape[1] * np.eye(x.shape[1]), x.T @ y)
    residuals = _within(y - x @ weights, stretches)
    products = (x[:, :, None] * residuals[:, None]).reshape(len(x), -1)
    return [x, residuals, _within(geometry.folded(products, COORDINATES), stretches)]


def _run_length(view: Array) -> int:
    """The lag at which rows are no longer alike, or 0 if consecutive ones are not."""
    products = np.einsum("ij,ij->i", view[:-1], view[1:])
    likeness = products.mean()
    if products.sum() <= RUN_DEVIATIONS * np.linalg.norm(products):
        return 0
    if likeness < LEAST_LIKENESS * np.vdot(view, view) / len(view):
        return 0
    for lag in np.unique(np.geomspace(2, len(view) // 2, 40).astype(int)):
        if np.vdot(view[:-lag], view[lag:]) / (len(view) - lag) < FADED * likeness:
            return int(lag)
    return len(view) // 2


def _neighbours_reach(points: Array) -> int:
    """How far apart in the file the rows lie that are most alike, or 0 if they may lie anywhere.

    This finds runs within which the classes take turns, so that consecutive rows differ.
    """
    rows = len(points)
    places = np.random.default_rng(0).permutation(rows)  # so that ties do not go to nearby rows
    probes = np.arange(min(rows, PROBES))
    nearest = nearby(points[places], 1, probes)[1][:, 0]
    reaches = np.unique(np.geomspace(2, max(rows // FEWEST_RUNS / 2, 2), 12).astype(int))
    chance = 2 * reaches / rows
    excess = (np.abs(places[probes] - places[nearest]) <= reaches[:, None]).mean(1) - chance
    least = np.maximum(NEAR_DEVIATIONS * np.sqrt(chance * (1 - chance) / len(probes)), LEAST_NEARBY)
    return int(reaches[np.argmax(excess >= 0.9 * excess.max())]) if (excess > least).any() else 0


@cache
def _shuffles(parts: int) -> Array:
    """The first is no shuffle."""
    orders = np.random.default_rng(0).permuted(np.tile(np.arange(parts), (SHUFFLES, 1)), axis=1)
    orders[0] = np.arange(parts)
    return orders


def _stands_out(waves: Array, means: Array, orders: Array) -> bool:
    """Whether so few of these orders have as much power in the waves as the first."""
    powers = ((waves[:, orders] @ means) ** 2).sum(0)
    in_all, in_one = powers.sum(1), (powers / np.maximum((means**2).sum(0), 1e-12)).max(1)
    return any(np.sum(power >= power[0]) < DRIFT_CHANCE * SHUFFLES for power in (in_all, in_one))


def _has_trend(view: Array, parts: int) -> bool:
    """Whether the means of consecutive parts change more slowly than those of shuffled parts do."""
    means = np.array([part.mean(0) for part in np.array_split(view, parts)])
    means -= means.mean(0)
    places = (np.arange(parts) + 0.5) / parts
    waves = np.sqrt(2 / parts) * np.cos(np.pi * np.arange(1, WAVES + 1)[:, None] * places)
    if ((waves @ means) ** 2).sum(0).max() / parts < LEAST_DRIFT:
        return False
    orders = _shuffles(parts)
    return all(_stands_out(waves, means, orders[:count]) for count in (FIRST_SHUFFLES, SHUFFLES))


def _order_in_stretches(inputs: Matrix, categorical: Array | None, targets: Array) -> Order | None:
    """Of a long file, from evenly spread stretches: each shows short runs, and together they show a drift."""
    rows = inputs.shape[0]
    starts = np.linspace(0, rows - STRETCH_ROWS, STRETCHES).astype(int)
    kept = (starts[:, None] + np.arange(STRETCH_ROWS)).ravel()
    order = find_order(inputs[kept], categorical, np.asarray(targets)[kept])
    if order is None or order.length < STRETCH_ROWS:
        return order
    return Order(order.kind, order.length * rows // len(kept))


def find_order(inputs: Matrix, categorical: Array | None, targets: Array) -> Order | None:
    """How the order of the rows matters, or None where they are shuffled or merely sorted."""
    rows = inputs.shape[0]
    if rows < FEWEST_ROWS or not inputs.shape[1]:
        return None
    if rows > 2 * STRETCHES * STRETCH_ROWS:
        return _order_in_stretches(inputs, categorical, targets)
    values, categorical = geometry.as_dense(inputs, categorical)
    targets = np.asarray(targets, np.float64).reshape(rows, -1)
    same = _ties(np.hstack([values, targets]), np.r_[categorical, np.zeros(targets.shape[1], bool)])
    if same.sum() < FEWEST_ROWS - 1:
        return None
    stretches = np.r_[0, np.cumsum(~same)]
    views = _views(geometry.as_points(values, categorical), targets, stretches)
    lengths = [length for length in map(_run_length, views) if length]
    length = int(np.median(lengths)) if lengths else 0
    longest = rows // FEWEST_RUNS
    if np.bincount(stretches).max() >= UNSORTED_SHARE * rows:  # the end of a sorted file is not its future
        length = max(length, _neighbours_reach(views[0]))
        parts = min(PARTS, rows // max(length, 2))
        if length > longest or any(_has_trend(view, parts) for view in views):
            return Order("drift", max(min(length, longest), 1))
    return Order("blocks", min(length, longest)) if length else None
