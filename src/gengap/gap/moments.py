"""The public `Moments`: given by the user, accumulated from data, or stored."""

from collections.abc import Iterable
from functools import reduce
from typing import Any, Self

import numpy as np

from gengap import limits
from gengap.arrays import Array, all_finite, as_finite, as_numbers, spans
from gengap.errors import InputError
from gengap.storage import stored
from gengap.storage.atomic import PathLike
from gengap.theory.moments import SecondMoments, batch_moments, checked

FORMAT_VERSION = 2  # in which `phi` may be a spectrum
BATCH_ROWS = 16_384


class Moments(SecondMoments):
    """Second moments of features φ and targets y (Ariosto et al., Eq. 6).

    Args:
        phi: Φ = E[φφᵀ], shape (N, N). It may be singular. Or its spectrum (N,), with J in its eigenbasis.
        j: J = E[φyᵀ], shape (N,) or (N, outputs).
        t: T = E|y|², summed over outputs.
        rows: how many rows they were averaged over; None for a population's.
        feature_mean, target_mean: give both if the moments are centred on them. The last layer
            then has an unpenalised intercept.

    Example:
        >>> first = Moments.from_data([[0.0], [2.0]], [1.0, 5.0])
        >>> both = first.merge(Moments.from_data([[4.0]], [9.0]))
        >>> both.rows, round(both.t, 6)
        (3, 10.666667)
    """

    def __init__(
        self,
        phi: Any,
        j: Any,
        t: Any,
        *,
        rows: int | None = None,
        feature_mean: Any = None,
        target_mean: Any = None,
    ):
        phi, j, t = checked(phi, j, t)
        if rows is not None and (not isinstance(rows, int | np.integer) or rows < 1):
            raise InputError(f"rows must be a whole number, at least 1, not {rows!r}.")
        if feature_mean is not None or target_mean is not None:
            feature_mean = as_finite(feature_mean, "feature_mean").flatten()
            target_mean = as_finite(target_mean, "target_mean").flatten()
            if (len(feature_mean), len(target_mean)) != j.shape:
                raise InputError(f"feature_mean and target_mean must have the lengths {j.shape}.")
        super().__init__(
            phi.copy(), j.copy(), t, rows=rows, feature_mean=feature_mean, target_mean=target_mean
        )

    @classmethod
    def from_data(cls, X: Any, y: Any, *, intercept: bool = True) -> Self:
        """The moments of X (rows, N) and numeric y (rows,) or (rows, outputs). One-hot code classes first."""
        return cls.from_batches([(X, y)], intercept=intercept)

    @classmethod
    def from_batches(cls, batches: Iterable[tuple[Any, Any]], *, intercept: bool = True) -> Self:
        """Accumulate (X, y) batches in float64, holding one at a time."""
        parts = (
            part for x, y in batches for part in _parts(as_numbers(x, "X"), as_finite(y, "y"), intercept)
        )
        if (first := next(parts, None)) is None:
            raise InputError("There are no rows to take moments of.")
        total = reduce(SecondMoments.merge, parts, first)
        means = {"feature_mean": total.feature_mean, "target_mean": total.target_mean}
        return cls(total.phi, total.j, total.t, rows=total.rows, **means)

    def save(self, path: PathLike) -> None:
        """Write a safetensors file, atomically."""
        arrays = {
            "phi": self.phi,
            "j": self.j,
            "feature_mean": self.feature_mean,
            "target_mean": self.target_mean,
        }
        present = {key: array for key, array in arrays.items() if array is not None}
        details = {"t": self.t, "rows": self.rows and int(self.rows)}
        version = FORMAT_VERSION if self.phi.ndim == 1 else 1  # the oldest that can hold it
        stored.save(path, "moments", version, present, details)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read what `save` wrote."""
        arrays, details = stored.load(path, "moments", FORMAT_VERSION)
        try:
            return cls(**arrays, **details)  # type: ignore[arg-type]
        except (TypeError, InputError) as error:
            raise InputError(f"{path} is damaged: {error}") from error


def _parts(x: Array, y: Array, intercept: bool) -> Iterable[SecondMoments]:
    if not x.ndim or not y.ndim or len(x) != len(y) or 0 in x.shape[1:] + y.shape[1:]:
        raise InputError(f"X has shape {x.shape} and y has shape {y.shape}, but they need the same rows.")
    for part in spans(len(x), BATCH_ROWS):
        rows = x[part].reshape(part.stop - part.start, -1)
        limits.check(rows.shape[1], limits.SQUARE_SIDE, "The number of features", "Reduce them, as with PCA.")
        with np.errstate(invalid="ignore", over="ignore"):
            moments = batch_moments(
                rows.astype(np.float64, copy=False), y[part].reshape(len(rows), -1), intercept
            )
        if not all_finite(np.diag(moments.phi)):  # spares good data a pass of its own
            as_finite(x, "X")
            raise InputError("X has values too large to square. Rescale them.")
        yield moments
