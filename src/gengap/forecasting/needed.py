"""How many labelled rows reach a target?"""

from dataclasses import dataclass

import numpy as np

from gengap.curves.curve import LARGEST_SIZE, Curve, first_crossing
from gengap.errors import InputError
from gengap.forecasting.curves import in_scores
from gengap.metrics.table import Metric


@dataclass(frozen=True)
class LabelsNeeded:
    """Total numbers of labelled rows, the pilot's included. A number is infinite where none suffices."""

    metric: str
    target: float
    reachable: bool  # by the central estimate
    estimate: float
    low: float
    high: float
    floor: float  # the metric with unlimited labels
    floor_low: float
    floor_high: float
    already_met: bool  # by the central estimate for the rows at hand
    baseline_meets: bool  # whether a constant answer reaches the target, with no learning at all


def _rows_needed(curve: Curve, loss: float) -> tuple[float, float, float]:
    """The sizes at which the estimate reaches a loss, and the two ends of its interval."""
    sizes = curve.sweep()
    band = curve.band(sizes)
    estimate = first_crossing(sizes, band.estimate - loss)
    # Far below the pilot's size the band widens again, which must not count as reaching the target.
    hopeful = band.low - loss
    unmet = np.flatnonzero((hopeful > 0) & (sizes <= min(curve.rows, estimate)))
    start = unmet[-1] if len(unmet) else 0
    low = first_crossing(sizes[start:], hopeful[start:])
    high = first_crossing(sizes, band.high - loss)
    return estimate, low, high


def check_target(metric: Metric, target: float) -> None:
    is_number = isinstance(target, int | float | np.number)
    loss = metric.score(target) if is_number else np.nan
    if metric.bounded and not 0 <= loss <= 1:
        raise InputError(f"The target {metric.title} must lie between 0 and 1, such as 0.85, not {target!r}.")
    if not 0 <= loss < np.inf:
        limit = "at most 1" if metric.rises else "at least 0"
        raise InputError(f"The target {metric.title} must be a number, {limit}, not {target!r}.")


def labels_needed(curve: Curve, metric: Metric, target: float, baseline: float | None) -> LabelsNeeded:
    """`baseline` is the constant predictor's score, if that is known."""
    check_target(metric, target)
    loss = metric.score(target)
    estimate, low, high = _rows_needed(curve, loss)
    floor = in_scores(curve.band(np.array([LARGEST_SIZE])), metric)
    return LabelsNeeded(
        metric=metric.name,
        target=float(target),
        reachable=estimate < np.inf,
        estimate=estimate,
        low=low,
        high=high,
        floor=floor.estimate.item(),
        floor_low=floor.low.item(),
        floor_high=floor.high.item(),
        already_met=estimate <= curve.rows,
        baseline_meets=baseline is not None and bool(metric.score(baseline) <= loss),
    )
