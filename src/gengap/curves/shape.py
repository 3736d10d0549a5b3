"""The shape of the learning curve beyond a pilot. docs/forecast.md explains the method.

More rows call for a smaller effective ridge k than the pilot can measure well. Below that
point the path is continued with the one model under which the best ridge λ is the same at every
size: weights with equal variance in all directions, and noise λ times that variance.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from gengap.arrays import Array
from gengap.curves.curve import LARGEST_SIZE
from gengap.theory.sample import Path
from gengap.theory.tail import FittedSpectrum

TRUSTED_BELOW_BEST = 3  # the pilot's own path is used down to a third of its best ridge
STEPS_A_DECADE = 32
TEMPERATURE = 2.5  # a held-out path is noisier than a likelihood; this restores coverage in simulation
QUANTILES = (0.05, 0.5, 0.95)


@dataclass(frozen=True)
class Shape:
    """The continued path, and what is needed to say how uncertain it is."""

    rows: int
    path: Path
    seen: Path  # the part that was measured
    alternatives: tuple[Path, ...]  # the model alone, at the `plausible_ridges`

    def log_ratio(self, sizes: Array) -> Array:
        """log of the best test error at each size over that at the pilot's."""
        return _log_ratio(self.path, self.rows, sizes)

    def ridge_spread(self, sizes: Array) -> Array:
        """Standard deviations of `log_ratio` from not knowing λ: a row downwards, and a row upwards."""
        changes = np.sort([_log_ratio(path, self.rows, sizes) for path in self.alternatives], axis=0)
        return np.diff(changes, axis=0) / special.ndtri(QUANTILES[-1])


def _log_ratio(path: Path, rows: int, sizes: Array) -> Array:
    errors = np.log(path.at_best_ridge(np.r_[rows, sizes]).test_error)
    return errors[1:] - errors[0]


def flat_shape(path: Path, rows: int) -> Shape:
    """For a pilot with nothing to learn: only the mean gets more exact."""
    flat = Path(path.k[-1:], np.ones(1), np.ones(1), np.ones(1))
    return Shape(rows, flat, flat, (flat, flat, flat))


def plausible_ridges(path: Path, rows: int, relative_error: float) -> Array:
    """The `QUANTILES` of the best ridge's posterior.

    The prior is flat in d₁, which keeps a flat path from pointing at λ = 0 and so at zero error.
    The likelihood is that of a mean of gamma-distributed losses with this relative standard error.
    """
    errors, ridges = (values[0] for values in path.errors(np.array([rows])))
    usable = np.isfinite(errors) & (ridges > 0)
    log_weights = np.log(np.abs(np.gradient(path.d1)) + 1e-300) - np.log(errors) / (
        TEMPERATURE * max(relative_error, 1e-4) ** 2
    )
    weights = np.exp(log_weights[usable] - log_weights[usable].max())
    below = (np.cumsum(weights) - weights / 2) / weights.sum()
    return np.exp(np.interp(QUANTILES, below, np.log(ridges[usable])))


def _model_path(spectrum: FittedSpectrum, ridge: float, top: float) -> Path:
    bottom = min(ridge / LARGEST_SIZE, top / 10)
    k = np.geomspace(bottom, top, int(STEPS_A_DECADE * np.log10(top / bottom)))
    d1, d2, bias = spectrum.functions(k)
    return Path(k, d1 + 1, d2 + 1, ridge + bias)


def extrapolate(path: Path, rows: int, relative_error: float, spectrum: FittedSpectrum) -> Shape:
    ridges = plausible_ridges(path, rows, relative_error)
    ridge = ridges[1]
    join = min(int((path.k * (rows - path.d1) >= ridge / TRUSTED_BELOW_BEST).argmax()), len(path.k) - 2)
    seen = Path(path.k[join:], path.d1[join:], path.d2[join:], path.bias[join:])
    model = _model_path(spectrum, ridge, seen.k[0])
    whole = Path(
        np.r_[model.k, seen.k],
        np.r_[model.d1 - model.d1[-1] + seen.d1[0], seen.d1],
        np.r_[model.d2 - model.d2[-1] + seen.d2[0], seen.d2],
        np.r_[model.bias / model.bias[-1] * seen.bias[0], seen.bias],
    )
    top = max(path.k[-1], 1e3 * float(spectrum.eigenvalues @ spectrum.counts))
    return Shape(rows, whole, seen, tuple(_model_path(spectrum, each, top) for each in ridges))
