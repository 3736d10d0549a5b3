"""Many ridge fits, each to some rows of one matrix."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial

import numpy as np
from scipy import linalg, sparse

from gengap.arrays import Array, Matrix, spans
from gengap.theory.ridge import RidgeSystem
from gengap.theory.sparse import CentredSparse, centred, gram, kernel, pulled

Fitter = Callable[[Sequence[Array]], Iterator[Array]]
PREDICTED_CELLS = 2**22  # held at once
SINGLE_CELLS = 2**22  # a smaller matrix would gain too little from float32
# In float32 the products err by about 1e-8 of their trace, and a ridge far above that hides it.
SINGLE_RIDGE = 1e-5
SINGLE_RANGE = (1e-10, 1e10)  # of the sizes whose squares it can hold


def _solve(positive: Array, sides: Array) -> Array:
    """NumPy would solve float32 in float64, and by LU."""
    factor = linalg.cho_factor(positive.T, overwrite_a=True, check_finite=False)
    return linalg.cho_solve(factor, sides, check_finite=False)


def _fit(x: Matrix, y: Array, ridge: float) -> tuple[Array, Array]:
    """Coefficients (N, Q) and intercepts (Q,): a direct solve, unless the ridge is tiny."""
    targets, y_mean = centred(y)
    wide = len(y) < x.shape[1]
    if wide or sparse.issparse(x):
        rows, x_mean = centred(x)
        products = kernel(rows) if wide else gram(rows)
        size = np.trace(products)
    else:  # the rows lie about their mean already, so no copy of them is needed
        rows = x
        x_mean = np.ones(len(x), x.dtype) @ x / len(x)
        products = gram(x)
        size = np.trace(products)
        products -= np.outer(len(x) * x_mean, x_mean)
    if ridge > 1e-10 * size:
        products[np.diag_indices_from(products)] += ridge
        solved = _solve(products, targets if wide else pulled(rows, targets))
        weights = pulled(rows, solved) if wide else solved
    else:
        weights = RidgeSystem.from_rows(x, y).weights(ridge)
    return weights, y_mean - x_mean @ weights


def _residuals(x: Matrix, y: Array, ridge: float, subsets: Sequence[Array]) -> Iterator[Array]:
    """Several fits share one pass over the rows."""
    for part in spans(len(subsets), PREDICTED_CELLS // (max(x.shape) * y.shape[1])):
        fits = [_fit(x[subset], y[subset], ridge) for subset in subsets[part]]
        weights, offsets = (np.hstack(values) for values in zip(*fits, strict=True))
        predicted = x @ weights
        predicted += offsets
        for own in np.hsplit(predicted, len(fits)):
            yield y - own


class SubsetFits:
    """A large dense matrix is worked on in float32, at ridges for which that changes no figure shown."""

    def __init__(self, x: Matrix, y: Array):
        self._x = x
        self._y, _ = centred(y)

    @cached_property
    def _double(self) -> tuple[Matrix, Array]:
        x, _ = centred(self._x)
        return x.rest if isinstance(x, CentredSparse) else x, self._y

    @cached_property
    def _single(self) -> tuple[Array, Array]:
        x = np.empty(self._x.shape, np.float32)
        with np.errstate(over="ignore"):
            np.subtract(self._x, self._x[:: max(len(x) // 500, 1)].mean(0), out=x, casting="same_kind")
            return x, self._y.astype(np.float32)

    @cached_property
    def _power(self) -> float:
        """A row's mean square; infinite where float32 is not to be used."""
        if sparse.issparse(self._x) or self._x.size < SINGLE_CELLS:
            return np.inf
        powers = [float(np.vdot(values, values)) / len(values) for values in self._single]
        least, most = SINGLE_RANGE
        return powers[0] if all(least**2 < power < most**2 for power in powers) else np.inf

    def at(self, rows: int, ridge: float) -> Fitter:
        """For subsets of about so many rows: the residuals (all rows, Q) of the fit to each."""
        x, y = self._single if ridge > SINGLE_RIDGE * rows * self._power else self._double
        return partial(_residuals, x, y, float(ridge))
