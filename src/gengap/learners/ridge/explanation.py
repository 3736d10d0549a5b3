"""The theory's accounts of the gap, each set against the measured one."""

from functools import partial

import numpy as np

from gengap.learners.findings import ROWS_PER_FEATURE, TOLERANCE, Spectrum, Theory, judge
from gengap.learners.measured import Measured
from gengap.learners.ridge.solver import Solver
from gengap.theory.replica import asymptotic_gap
from gengap.theory.ridge import RidgeSystem
from gengap.theory.sample import leverage_ratio


def residual_error(solver: Solver) -> float | None:
    """ε_R, unbiased by the degrees of freedom. It takes more rows than independent features."""
    system = solver.system
    return system.unexplained / system.spare_rows if system.spare_rows else None


def width_of(system: RidgeSystem) -> int:
    """N, with the intercept. Only more rows than features can show that some features are dependent."""
    return 1 + (system.rank if system.spare_rows else system.live_features)


def explain(solver: Solver, ridge: float, measured: Measured, fitted_features: bool) -> Theory:
    system = solver.system
    rows = solver.at(ridge)
    width = width_of(system)
    dimension = system.effective_dimension(ridge)
    residual = residual_error(solver)
    ratio = leverage_ratio(rows.trained.losses, rows.leverage)
    eq7 = float(rows.held_out.losses.mean()) * (1 - (1 - dimension / system.rows) ** 2)  # test·(1 − 1/κ²)
    eq10 = None if residual is None else float(asymptotic_gap(residual, width, system.rows))
    eq11 = float(asymptotic_gap(system.target_variance, width, system.rows))

    is_independent = solver.samples.held_groups is None and solver.samples.times is None
    many_rows = system.rows >= ROWS_PER_FEATURE * width
    independent = {"independent rows": is_independent and not fitted_features}
    even = {"errors unrelated to leverage": abs(ratio - 1) <= TOLERANCE}
    limit = {"N ≪ P": many_rows, "a negligible ridge": dimension >= (1 - TOLERANCE) * width}
    fresh = {"N ≪ P": many_rows, "features not fitted to these rows": not fitted_features}
    against = partial(judge, gap=measured.gap_interval, scale=measured.test_error)
    return Theory(
        loss="squared_error",
        measured_gap=measured.gap,
        rows=system.rows,
        width=width,
        effective_dimension=dimension,
        many_rows=many_rows,
        residual=residual,
        target_variance=system.target_variance,
        target_power=system.target_variance + float(system.target_mean @ system.target_mean),
        leverage_ratio=ratio,
        mean_field=against(eq7, independent | even),
        leverage_corrected=against(eq7 * ratio, independent),
        asymptotic_gap=against(eq10, independent | limit | even),
        asymptotic_bound=against(eq11, independent | fresh, ceiling=True),
    )


def spectrum(solver: Solver) -> Spectrum:
    system = solver.system
    residual = residual_error(solver)
    total = system.rows * system.target_variance or np.inf
    chance = None if residual is None else residual / total
    return Spectrum(system.eigenvalues / system.rows, (system.overlap**2).sum(1) / total, chance)
