"""What does the theory predict for known moments?"""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from gengap.arrays import Array
from gengap.errors import Caution, InputError
from gengap.gap.moments import Moments
from gengap.intake.arguments import as_ridges, as_sizes
from gengap.results import Result
from gengap.theory import replica

ROWS_PER_FEATURE = 50  # with fewer, a sample's moments understate the residual by more than 2%


@dataclass(frozen=True)
class MeanField(Result):
    """The answer of `mean_field`. Arrays have the shape of `sizes` and `ridge` broadcast together.

    Attributes:
        sizes, ridge: P and λ.
        test_error, train_error, gap: ε_g of Eq. 7, ε_t = ε_g/κ², and their difference.
        kappa, effective_ridge: κ of Eq. 8, which is infinite where the rows are fitted exactly; and κλ/P.
        asymptotic_gap: Eq. 10, 2ε_R·N/P.
        asymptotic_bound: Eq. 11, 2T·N/P. It is about an average, and is no guarantee.
        residual: ε_R of Eq. 9, the error that unlimited rows would leave.
        width: N, the rank of Φ plus 1 for an intercept.
        warnings: each `Caution`, such as moments from fewer than 50 rows a feature.
    """

    sizes: Array
    ridge: Array
    test_error: Array
    train_error: Array
    gap: Array
    kappa: Array
    effective_ridge: Array
    asymptotic_gap: Array
    asymptotic_bound: Array
    residual: float
    width: int
    warnings: tuple[Caution, ...]


def mean_field(moments: Moments, sizes: Any, *, ridge: Any = "best") -> MeanField:
    """Predict the average errors of a ridge layer that is trained on P rows (Ariosto et al., Eqs. 7–11).

    One eigendecomposition, kept with `moments`, serves every point and every later call.

    Args:
        moments: the population's. For a sample, use `forecast`, which corrects for its size.
        sizes: numbers of training rows P.
        ridge: λ ≥ 0, which is scikit-learn's `alpha`; an array that broadcasts against `sizes`; or "best" for
            the least test error at each size.

    Returns:
        The errors at each point, as `MeanField`.

    Example:
        >>> curve = mean_field(Moments(np.eye(10), np.zeros(10), 1.0), [20, 110], ridge=0)
        >>> curve.test_error.round(6).tolist(), curve.train_error.round(3).tolist()
        ([2.0, 1.1], [0.5, 0.909])
    """
    if not isinstance(moments, Moments):
        raise InputError(f"mean_field needs gengap.Moments, not {type(moments).__name__}.")
    points, ridges, modes = as_sizes(sizes, int(moments.intercept)), as_ridges(ridge, "best"), moments._modes
    if ridges is None:
        ridges = replica.best_ridge(modes, points.ravel()).reshape(points.shape)
    try:
        points, ridges = (np.array(values) for values in np.broadcast_arrays(points, ridges))
    except ValueError as error:
        raise InputError(
            f"sizes {points.shape} and ridge {ridges.shape} do not broadcast. For a grid, pass sizes[:, "
            "None]."
        ) from error
    solution = replica.solve(modes, points.ravel(), ridges.ravel())
    test, train, kappa, k = (values.reshape(points.shape) for values in vars(solution).values())
    width = len(modes.eigenvalues) + modes.intercept
    cautions = _cautions(moments, width, test)
    for caution in cautions:
        warnings.warn(caution.message, UserWarning, stacklevel=2)
    eq10, eq11 = (
        np.asarray(replica.asymptotic_gap(power, width, points)) for power in (modes.residual, moments.t)
    )
    return MeanField(
        points, ridges, test, train, test - train, kappa, k, eq10, eq11, modes.residual, width, cautions
    )


def _cautions(moments: Moments, width: int, test_error: Array) -> tuple[Caution, ...]:
    found = []
    if moments.rows is not None and moments.rows < ROWS_PER_FEATURE * width:
        message = (
            f"These moments come from {moments.rows:,} rows, too few to stand for the population with "
            f"{len(moments.phi):,} features: the errors will come out too low. Use gengap.forecast on the "
            "rows."
        )
        found.append(Caution("few-rows", message))
    if np.isinf(test_error).any():
        found.append(
            Caution("interpolation-peak", f"With no ridge, the test error diverges at P = N = {width}.")
        )
    return tuple(found)
