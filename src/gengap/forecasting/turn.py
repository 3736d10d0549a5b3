"""Where the held-out loss of a training run turns for the worse, by more than its noise."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.optimize import isotonic_regression

from gengap.arrays import Array
from gengap.curves.observed import Observed
from gengap.metrics.paired import is_clear

PARTS = (10, 4)  # of the log, over which it is averaged: the first finds a late turn, the second a slow one
LONG_LOG = 10  # evaluations. In so many, a lone spike is an accident and no turn
SPIKE = 2  # times the size that nine in ten residuals stay under; a larger one counts as that much
MOST_ABSORBED = 0.3  # of the noise's correlation, which the fit hides by following its slow part
USUAL_NOISE = 0.03  # of the loss, from one evaluation to the next, for a log too short to show its own
USUAL_WEIGHT = 6  # the number of evaluations that this counts for
FREEDOM_A_LEVEL = 1.5  # that a monotone fit uses up for each of its levels, as Meyer and Woodroofe found


class Noise(NamedTuple):
    deviation: float
    correlation: float  # between neighbouring evaluations
    freedom: float

    def error(self, window: int) -> float:
        """The standard error of the difference between two means of so many evaluations."""
        independent = max(window * (1 - self.correlation) / (1 + self.correlation), 1)
        return self.deviation * np.sqrt(2 / independent)


def _without_spikes(losses: Array) -> Array:
    if len(losses) < LONG_LOG:
        return losses
    medians = np.median(sliding_window_view(losses, 3), axis=1)
    return np.r_[losses[0], medians, medians[-1]]


def _noise(losses: Array, best: int) -> Noise:
    """From the residuals of a curve that falls until `best` and then rises, whatever its shape."""
    falling = isotonic_regression(losses[best // 2 : best + 1], increasing=False).x
    fitted = np.r_[falling, isotonic_regression(losses[best + 1 :]).x]
    residuals = losses[best // 2 :] - fitted
    limit = SPIKE * np.quantile(np.abs(residuals), 0.9)
    residuals = residuals.clip(-limit, limit)
    squares = residuals @ residuals
    used = min(FREEDOM_A_LEVEL * len(np.unique(fitted)), len(fitted))
    freedom = len(fitted) - used + USUAL_WEIGHT
    variance = (squares + USUAL_WEIGHT * (USUAL_NOISE * losses[best]) ** 2) / freedom
    shown = residuals[1:] @ residuals[:-1] / squares if squares else 0.0
    correlation = float(np.clip(shown + min(used / len(fitted), MOST_ABSORBED), 0, 1))
    # The fit also takes that slow part out of the residuals' size.
    return Noise(np.sqrt(variance) * (1 + max(shown, 0)), correlation, freedom)


def find_turn(losses: Array) -> int | None:
    """The place of a run's best loss, if the run ends clearly worse than that; otherwise None.

    The mean of the last evaluations is set against the least mean of as many. Every stretch that lies below
    the last could have been the least by chance, so they all share the chance of a false alarm.

    >>> find_turn(np.array([0.6, 0.4, 0.35, 0.42, 0.5, 0.6])), find_turn(np.array([0.6, 0.4, 0.35, 0.36]))
    (2, None)
    """
    steady = _without_spikes(losses)
    for window in sorted({max(len(losses) // parts, 1) for parts in PARTS}):
        means = sliding_window_view(steady, window).mean(1)
        start = int(means.argmin())
        rise = means[-1] - means[start]
        if rise <= 0:
            continue
        noise = _noise(losses, start + (window - 1) // 2)
        stretches = int((means < means[-1]).sum()) // window
        if is_clear(rise, noise.error(window), means[start], stretches, noise.freedom):
            first = max(start - window, 0)
            return first + int(losses[first : start + 2 * window].argmin())
    return None


@dataclass(frozen=True)
class Turn:
    """Where a training run was at its best.

    Attributes:
        at, epoch: the epoch or step; and the epoch of that step, if the log has both.
        score: the held-out score there.
        gap, last_gap: how much better the training score is, there and at the end. None without one.
        kind: "overfits"; "worsens" if the training score does too; or "diverges" if the score ends in NaN.
    """

    at: int
    epoch: float | None
    score: float
    gap: float | None
    last_gap: float | None
    kind: Literal["overfits", "worsens", "diverges"]

    @classmethod
    def of(
        cls, seen: Observed, scores: Array, unit: int, epochs: dict[float, float], diverges: bool
    ) -> "Turn | None":
        """`scores` are `seen`'s as the user has them, and `unit` is what a loss of 1 is in those."""
        best = find_turn(seen.test)
        if best is None and not diverges:
            return None
        kind: Literal["overfits", "diverges"] = "diverges" if best is None else "overfits"
        best = int(seen.test.argmin()) if best is None else best
        at = int(seen.sizes[best])
        turn = cls(at, epochs.get(at), float(scores[best]), None, None, kind)
        if seen.train is None:
            return turn
        gaps = unit * (seen.test - seen.train)
        rise, training_rise = (losses[-1] - losses[best] for losses in (seen.test, seen.train))
        worsens = kind == "overfits" and training_rise > rise / 2 and find_turn(seen.train) is not None
        return replace(
            turn, gap=float(gaps[best]), last_gap=float(gaps[-1]), kind="worsens" if worsens else kind
        )
