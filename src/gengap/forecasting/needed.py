"""How many labelled rows reach a target, and with what chance?"""

from dataclasses import dataclass

import numpy as np

from gengap.arrays import Array
from gengap.curves.curve import FARTHEST, Curve, first_crossing
from gengap.errors import InputError
from gengap.forecasting.curves import in_scores
from gengap.metrics.table import Metric

LEAST_CHANCE = 0.05  # with unlimited labels; a target with less is out of reach
LIKELY = 0.8  # the chance that a plan names, unless another is asked for
WIDEST_RANGE = 30  # between the ends of a range of rows that one can still plan with
NEXT_FACTORS = (1.5, 2, 3, 4)  # times the rows at hand
WORTHWHILE_NARROWING = 1 / 3  # of the interval's width


@dataclass(frozen=True)
class LabelsNeeded:
    """A labelling plan. Sizes are total numbers of rows, the pilot's included, and infinite if none would do.

    Attributes:
        metric, target, chance: what was asked.
        estimate, groups, cost: the rows that give the target that chance, their groups, and the price of the
            new ones.
        even, likely: the rows for a chance of 50% and of 80%.
        low, high: the range of the rows needed, at the forecast's level.
        can_tell: whether that range is narrow enough to plan with. If not, a size beyond 64 times the rows at
            hand is given as infinite.
        next_rows: how many to label before asking again; 0 if the target is surely met, or out of reach.
        reachable, chance_unlimited: whether unlimited labels give the target a chance of 5%, and that chance.
        floor, floor_low, floor_high: the score with unlimited labels.
        already_met, baseline_meets: whether the rows at hand reach the target, and whether a constant does.
    """

    metric: str
    target: float
    chance: float
    estimate: float
    even: float
    likely: float
    low: float
    high: float
    can_tell: bool
    next_rows: int
    reachable: bool
    chance_unlimited: float
    floor: float
    floor_low: float
    floor_high: float
    already_met: bool
    baseline_meets: bool
    cost: float | None
    groups: float | None


def check_target(metric: Metric, target: float) -> None:
    is_number = isinstance(target, int | float | np.number)
    loss = metric.score(target) if is_number else np.nan
    if metric.bounded and not 0 <= loss <= 1:
        raise InputError(f"The target {metric.title} must lie between 0 and 1, such as 0.85, not {target!r}.")
    if not 0 <= loss < np.inf:
        limit = f"at most {metric.score(0):g}" if metric.rises else "at least 0"
        raise InputError(f"The target {metric.title} must be a number, {limit}, not {target!r}.")


def check_chance(chance: float) -> None:
    if not isinstance(chance, int | float | np.number) or not 0 < chance < 1:
        raise InputError(f"The chance must lie between 0 and 1, such as 0.8, not {chance!r}.")


def price(sizes: Array | float, rows: int, cost_per_label: float | None) -> Array | None:
    """Of the labels beyond the `rows` at hand."""
    if cost_per_label is None:
        return None
    added = np.maximum(np.subtract(sizes, rows), 0)
    return cost_per_label * added if cost_per_label else np.zeros_like(added)


def chance_of(curve: Curve, metric: Metric, target: float, sizes: Array) -> Array:
    check_target(metric, target)
    return curve.chance(metric.score(target), sizes)


def narrowing(curve: Curve, size: float, goal: float) -> float:
    """The share by which a measurement at `size` should narrow the interval at `goal`."""
    now, then = (one.belief(np.array([goal])) for one in (curve, curve.after(size)))
    return max(1 - ((then.below + then.above) / (now.below + now.above)).item(), 0.0)


def next_rows(curve: Curve, size: float) -> int:
    """The fewest to add that narrow the interval at `size` by a worthwhile share."""
    goal = float(np.clip(size, curve.rows, FARTHEST * curve.rows))
    steps = [max(int(float(f"{(factor - 1) * curve.rows:.2g}")), 1) for factor in NEXT_FACTORS]
    worthwhile = (step for step in steps if narrowing(curve, curve.rows + step, goal) >= WORTHWHILE_NARROWING)
    return next(worthwhile, steps[-1])


def labels_needed(
    curve: Curve,
    metric: Metric,
    target: float,
    baseline: float | None,
    chance: float = 0.5,
    cost_per_label: float | None = None,
    rows_per_group: float | None = None,
) -> LabelsNeeded:
    """`baseline` is the constant predictor's score, if that is known."""
    check_chance(chance)
    sizes = curve.sweep()
    chances = chance_of(curve, metric, target, sizes)
    tail = (1 - curve.level) / 2
    wanted = chance, 0.5, LIKELY, tail, 1 - tail
    estimate, even, likely, low, high = (first_crossing(sizes, one - chances) for one in wanted)
    reachable = bool(chances[-1] >= LEAST_CHANCE)
    is_settled = not reachable or high <= curve.rows
    can_tell = is_settled or high <= WIDEST_RANGE * low < np.inf
    if not can_tell:  # a vague range says nothing of sizes at which no forecast was checked
        farthest = FARTHEST * curve.rows
        estimate, even, likely, high = (
            size if size <= farthest else np.inf for size in (estimate, even, likely, high)
        )
        low = min(low, farthest)
    floor = in_scores(curve.band(sizes[-1:]), metric)
    cost = price(estimate, curve.rows, cost_per_label)
    return LabelsNeeded(
        metric=metric.name,
        target=float(target),
        chance=float(chance),
        estimate=estimate,
        even=even,
        likely=likely,
        low=low,
        high=high,
        can_tell=can_tell,
        next_rows=0 if is_settled else next_rows(curve, even),
        reachable=reachable,
        chance_unlimited=float(chances[-1]),
        floor=floor.estimate.item(),
        floor_low=floor.low.item(),
        floor_high=floor.high.item(),
        already_met=estimate <= curve.rows,
        baseline_meets=baseline is not None and bool(metric.score(baseline) <= metric.score(target)),
        cost=None if cost is None else float(cost),
        groups=rows_per_group and float(np.ceil(estimate / rows_per_group)),
    )
