"""How many labelled rows reach a target?"""

from dataclasses import dataclass

import numpy as np

from gengap.theory.curves import Curve, first_crossing


@dataclass(frozen=True)
class LabelsNeeded:
    """Total numbers of labelled rows, the pilot's included. A number is infinite where none suffices."""

    metric: str  # "squared_error" or "accuracy"
    target: float
    reachable: bool  # by the central estimate
    estimate: float
    low: float
    high: float
    floor: float  # the metric with unlimited labels
    floor_low: float
    floor_high: float


def rows_needed(curve: Curve, loss: float) -> tuple[float, float, float]:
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
