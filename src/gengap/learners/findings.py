"""What a learner can tell about its gap: its curve, the theory's estimates, and the spectrum."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gengap.arrays import Array
from gengap.learners.points import Point
from gengap.metrics.intervals import Interval

ROWS_PER_FEATURE = 10  # N ≪ P: Eq. 10 is then within 6% of the full expression
TOLERANCE = 0.1


@dataclass(frozen=True)
class GapEstimate:
    """An estimate of the average gap, never a guarantee. `value` is None if the rows cannot give it."""

    value: float | None
    assumes: str
    assumptions_met: bool
    agrees: bool | None  # within 10% of the measured interval; for Eq. 11, not below it
    unmet: tuple[str, ...] = ()  # those of its assumptions that do not look met
    kind: str = "estimate"


@dataclass(frozen=True)
class Theory:
    """What the mean-field theory expects of a linear layer's gap (docs/equations.md).

    Each of the four estimates has a `value`, what it `assumes`, `assumptions_met`, those that are `unmet`,
    and `agrees`. It agrees if it is within 10% of the measured interval; Eq. 11 does if it is not below that.

    Attributes:
        loss, measured_gap: "squared_error", or "log_loss" for a logistic layer; and the gap in that loss.
        mean_field: the estimate of Eq. 7, at the ridge used.
        leverage_corrected, leverage_ratio: that times this ratio, for errors that grow with leverage.
        asymptotic_gap: the estimate of Eq. 10, 2ε_R·N/P.
        asymptotic_bound: that of Eq. 11, 2T·N/P. It is about an average, and is no guarantee.
        rows, width: P, the distinct training rows; and N, the independent features plus 1 for the intercept.
        many_rows: whether N ≪ P, taken as P ≥ 10N.
        effective_dimension: d₁, at the ridge used.
        residual: ε_R of Eq. 9, the error that unlimited rows would leave.
        target_variance, target_power: the T that Eq. 11 uses here, and the paper's uncentred E|y|².
    """

    loss: str
    measured_gap: float
    rows: int
    width: int
    effective_dimension: float | None
    many_rows: bool
    residual: float | None
    target_variance: float
    target_power: float
    leverage_ratio: float | None
    mean_field: GapEstimate
    leverage_corrected: GapEstimate
    asymptotic_gap: GapEstimate
    asymptotic_bound: GapEstimate


@dataclass(frozen=True)
class Spectrum:
    """The training rows' own covariance, largest mode first."""

    eigenvalues: Array
    target_share: Array  # of the target's variance, in each mode
    chance_share: float | None  # what a mode would get from noise alone


@dataclass(frozen=True)
class MeasuredCurve:
    """Means over random subsets, scored on the other rows. The last point holds out every row."""

    sizes: Array
    ridge: Array | None
    train_error: Array
    test_error: Array
    low: Array
    high: Array

    @classmethod
    def of(cls, points: Sequence[Point], ridges: Array | None) -> "MeasuredCurve":
        sizes, train, test, low, high = np.array(points).T
        return cls(np.maximum(sizes.round(), 2).astype(int), ridges, train, test, low, high)


@dataclass(frozen=True)
class TheoryCurve:
    """Eq. 7 with sample-corrected quantities: an estimate."""

    sizes: Array
    ridge: Array
    train_error: Array
    test_error: Array


@dataclass(frozen=True)
class LearningCurve:
    measured: MeasuredCurve
    theory: TheoryCurve | None
    agrees: bool | None  # whether the theory is within 10% of every measured interval


def judge(
    value: float | None, conditions: Mapping[str, bool], gap: Interval, scale: float, ceiling: bool = False
) -> GapEstimate:
    """Set an estimate, or a `ceiling`, against the measured gap. `scale` is the test loss, for rounding."""
    assumes = ", ".join(conditions)
    unmet = tuple(condition for condition, holds in conditions.items() if not holds)
    if value is None or not np.isfinite(value):
        return GapEstimate(None, assumes, not unmet, None, unmet)
    margin = TOLERANCE * value + 1e-12 * scale
    agrees = value >= gap.low if ceiling else gap.low - margin <= value <= gap.high + margin
    return GapEstimate(value, assumes, not unmet, bool(agrees), unmet)
