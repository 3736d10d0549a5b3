"""The theory's accounts of the gap, each set against the measured one."""

from dataclasses import dataclass

import numpy as np

from gengap.analysis.fitting import Fit
from gengap.analysis.measured import Measured
from gengap.arrays import Array
from gengap.theory.replica import asymptotic_gap
from gengap.theory.ridge import RidgeSystem
from gengap.theory.sample import leverage_ratio

ROWS_PER_FEATURE = 10  # N ≪ P: Eq. 10 is then within 6% of the full expression
TOLERANCE = 0.1


@dataclass(frozen=True)
class GapEstimate:
    """An estimate of the average gap, never a guarantee. `value` is None if the rows cannot give it."""

    value: float | None
    assumes: str
    assumptions_met: bool
    agrees: bool | None  # within 10% of the measured interval; for Eq. 11, not below it
    kind: str = "estimate"


@dataclass(frozen=True)
class Theory:
    """Sample-corrected quantities of the mean-field theory."""

    rows: int  # P: distinct training rows
    width: int  # N: independent features, plus 1 for the intercept
    effective_dimension: float  # d₁ at the ridge used
    many_rows: bool  # whether N ≪ P
    residual: float | None  # ε_R, Eq. 9
    target_variance: float  # T of the centred targets, which Eq. 11 uses here
    target_power: float  # the paper's T = E|y|²
    leverage_ratio: float
    mean_field: GapEstimate  # Eq. 7 at the ridge used
    leverage_corrected: GapEstimate  # that, times `leverage_ratio`
    asymptotic_gap: GapEstimate  # Eq. 10
    asymptotic_bound: GapEstimate  # Eq. 11


@dataclass(frozen=True)
class Spectrum:
    """The training rows' own covariance, largest mode first."""

    eigenvalues: Array
    target_share: Array  # of the target's variance, in each mode
    chance_share: float | None  # what a mode would get from noise alone


def judge(
    value: float | None, assumes: str, met: bool, measured: Measured, ceiling: bool = False
) -> GapEstimate:
    if value is None or not np.isfinite(value):
        return GapEstimate(None, assumes, met, None)
    margin = TOLERANCE * value + 1e-12 * measured.test_error
    above = value + (0 if ceiling else margin) >= measured.gap_interval.low
    return GapEstimate(
        value, assumes, met, bool(above and (ceiling or value - margin <= measured.gap_interval.high))
    )


def residual_error(fit: Fit) -> float | None:
    """ε_R, unbiased by the degrees of freedom. It takes more rows than independent features."""
    system = fit.system
    return system.unexplained / system.spare_rows if system.spare_rows else None


def width_of(system: RidgeSystem) -> int:
    """N, with the intercept. Only more rows than features can show that some features are dependent."""
    return 1 + (system.rank if system.spare_rows else system.live_features)


def explain(fit: Fit, ridge: float, measured: Measured, fitted_features: bool) -> Theory:
    system, rows = fit.system, fit.at(ridge)
    size, independent = system.rows, fit.problem.groups is None and not fitted_features
    width = width_of(system)
    dimension, residual = system.effective_dimension(ridge), residual_error(fit)
    many_rows = size >= ROWS_PER_FEATURE * width
    gap = float(rows.held_out.losses.mean()) * (1 - (1 - dimension / size) ** 2)  # test·(1 − 1/κ²)
    ratio = leverage_ratio(rows.trained.losses, rows.leverage)
    eq10 = None if residual is None else float(asymptotic_gap(residual, width, size))
    eq11 = float(asymptotic_gap(system.target_variance, width, size))
    even = abs(ratio - 1) <= TOLERANCE
    small_ridge = dimension >= (1 - TOLERANCE) * width
    return Theory(
        rows=size,
        width=width,
        effective_dimension=dimension,
        many_rows=many_rows,
        residual=residual,
        target_variance=system.target_variance,
        target_power=system.target_variance + float(system.target_mean @ system.target_mean),
        leverage_ratio=ratio,
        mean_field=judge(
            gap, "independent rows, errors unrelated to leverage", independent and even, measured
        ),
        leverage_corrected=judge(gap * ratio, "independent rows", independent, measured),
        asymptotic_gap=judge(
            eq10,
            "N ≪ P, a negligible ridge, errors unrelated to leverage",
            independent and even and many_rows and small_ridge,
            measured,
        ),
        asymptotic_bound=judge(
            eq11,
            "N ≪ P, features not fitted to these rows",
            independent and many_rows,
            measured,
            ceiling=True,
        ),
    )


def spectrum(fit: Fit) -> Spectrum:
    system, residual = fit.system, residual_error(fit)
    total = system.rows * system.target_variance or np.inf
    chance = None if residual is None else residual / total
    return Spectrum(system.eigenvalues / system.rows, (system.overlap**2).sum(1) / total, chance)
