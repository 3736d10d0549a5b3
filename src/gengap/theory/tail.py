"""The population's spectrum, fitted to what a sample sees of it and continued to all N modes."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from gengap.arrays import Array
from gengap.theory.ridge import RidgeSystem
from gengap.theory.sample import traces

KNOTS = 10
STIFFNESS = 0.03  # the penalty on a bend, which makes the unseen tail continue the last power law


@dataclass(frozen=True)
class FittedSpectrum:
    """Eigenvalues, each standing for `counts` neighbouring modes."""

    eigenvalues: Array
    counts: Array

    def functions(self, k: Array) -> tuple[Array, Array, Array]:
        """d₁, d₂, and the bias Σ s·k²/(s+k)² of weights with unit variance in every direction."""
        kept = self.eigenvalues / (self.eigenvalues + k[:, None])
        lost = k[:, None] / (self.eigenvalues + k[:, None])
        return kept @ self.counts, kept**2 @ self.counts, lost**2 @ (self.counts * self.eigenvalues)


def fit_spectrum(system: RidgeSystem) -> FittedSpectrum:
    """A piecewise power law in the mode's rank, whose d₁(k) matches the sample's estimate."""
    seen, rows = system.eigenvalues, system.rows
    # A rank well short of both the rows and the features is the population's own.
    modes = system.live_features if len(seen) > 0.9 * min(rows - 1, system.live_features) else len(seen)
    edges = np.unique(np.geomspace(1, modes + 1, 400).round())
    counts, ranks = np.diff(edges), np.log((edges[:-1] + edges[1:] - 1) / 2)
    knots = np.linspace(0, ranks[-1] + 1e-9, KNOTS)
    basis = np.array([np.interp(ranks, knots, unit) for unit in np.eye(KNOTS)]).T
    bends = STIFFNESS * np.diff(np.eye(KNOTS), 2, axis=0)

    scale = seen[0] / rows  # so that the optimiser's path does not depend on the features' units
    k, d1, _ = traces(seen, rows, np.geomspace(seen[-1] / (3 if system.spare_rows else 10), seen[0], 40))
    log_k, d1 = np.log(k / scale)[:, None], d1 - 1
    weights = np.sqrt(d1 / d1[0])

    def kept(heights: Array) -> Array:
        return 1 / (1 + np.exp(np.clip(log_k - basis @ heights, -200, 200)))

    def misfit(heights: Array) -> Array:
        return np.r_[weights * np.log(kept(heights) @ counts / d1), bends @ heights]

    def slopes(heights: Array) -> Array:
        share = kept(heights)
        return np.vstack(
            [(share * (1 - share) * counts) @ basis * (weights / (share @ counts))[:, None], bends]
        )

    start = np.interp(knots, np.log(np.arange(1, len(seen) + 1)), np.log(seen / seen[0])) - 1
    heights = least_squares(misfit, start, slopes, max_nfev=60).x
    return FittedSpectrum(scale * np.exp(np.clip(basis @ heights, -100, 10)), counts)
