"""How sure the ratio of two forecasts is, when both come from the same labelled rows.

The constants were calibrated with benchmarks/compare_accuracy.py.
"""

import numpy as np

from gengap.arrays import Array
from gengap.curves.curve import Curve
from gengap.learners.base import Fit
from gengap.metrics.intervals import critical_value, standard_error

LEVEL_INFLATION = 1.5  # which rows a fit was trained on also moves it, and that is not shared
OWN_INFLATION = 1.3
SHAPE_CORRELATION = 0.5  # between the errors of two forecasts for the same labels
PARTING_ERROR = 0.4  # of the amount by which the two curves are forecast to close in or to part


def _relative_terms(fit: Fit) -> Array:
    """Each row's share in the held-out loss; NaN for a row that time did not allow to be held out."""
    held = fit.held_out
    terms = fit.settings.metric.terms(held)
    relative = np.full(len(fit.samples.split.scored(fit.samples)), np.nan)
    relative[slice(None) if held.rows is None else held.rows] = terms / (terms.mean() or 1)
    return relative


def _level_error(first: Fit, second: Fit) -> float:
    """Rows that are hard for one are hard for the other, so most of the pilot's noise cancels."""
    clusters = first.samples.split.scored(first.samples).clusters

    def error(values: Array) -> float:
        known = ~np.isnan(values)
        return standard_error(values[known], None if clusters is None else clusters[known])

    one = _relative_terms(first)
    other = _relative_terms(second)
    if (np.isnan(one) == np.isnan(other)).all():
        return error(one - other)
    return float(np.hypot(error(one), error(other)))


def differ_now(first: Fit, second: Fit) -> bool:
    """Whether their held-out losses do, by more than the pilot's noise."""
    metric = first.settings.metric
    losses = [fit.estimate(metric).loss + 1e-300 for fit in (first, second)]
    reach = critical_value(first.settings.level) * LEVEL_INFLATION * _level_error(first, second)
    return bool(abs(losses[0] - losses[1]) > reach * np.abs(losses).mean())


def log_ratio_reach(fits: tuple[Fit, Fit], curves: tuple[Curve, Curve], size: Array) -> tuple[float, float]:
    """How far the interval for the log of the first loss over the second reaches down and up, at one size."""
    first, second = curves
    ends = np.r_[first.rows, size]
    ratios = np.log((first.band(ends).estimate + 1e-300) / (second.band(ends).estimate + 1e-300))
    errors = [LEVEL_INFLATION * _level_error(*fits), PARTING_ERROR * (ratios[1] - ratios[0])]
    a, b = (curve.change(size) for curve in curves)
    errors += [OWN_INFLATION * a.own.item(), OWN_INFLATION * b.own.item()]

    def reach(one: Array, other: Array) -> float:
        shared = one**2 + other**2 - 2 * SHAPE_CORRELATION * one * other
        return first.quantile * float(np.sqrt(np.dot(errors, errors) + shared.item()))

    return reach(a.below, b.above), reach(a.above, b.below)
