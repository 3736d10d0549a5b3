"""Exact held-out residuals without refitting: for single rows, their copies, and groups.

With the hat matrix H(λ), a held-out set g has residuals (I − H_gg)⁻¹ r_g. Both factors are
split into their value at λ = 0 and a term that grows with λ. Where a row is fitted exactly the
first parts are set to exactly zero, so the ratio stays right as λ → 0.
"""

from copy import copy

import numpy as np
from scipy.interpolate import CubicSpline, PchipInterpolator

from gengap.arrays import Array, Matrix, spans, squared_norms
from gengap.theory.ridge import RidgeSystem

CELLS = 2_000_000  # residuals held at once
# With so many rows, and so many for each mode, ridges are tried in float32. Their errors keep six digits.
SINGLE_ROWS = 10_000
SINGLE_ROWS_A_MODE = 10
EXACT_STEP = 5  # along a grid of ridges, where the others are interpolated


class RowBlock:
    """Training rows that are each held out with their exact `copies` (1 for a row with none)."""

    def __init__(
        self, system: RidgeSystem, index: Array | slice, x: Matrix, y: Array, copies: Array | int = 1
    ):
        self.system, self.index, self.targets = system, index, y
        self.scores = system.scores(x, index)
        self.base = y - system.target_mean - self.scores @ system.overlap
        self.copies = np.reshape(copies, (-1, 1))
        self.slack = 1 - self.copies * (1 / system.rows + squared_norms(self.scores)[:, None])
        exact = self.slack[:, 0] < system.leverage_tolerance
        self.slack[exact], self.base[exact] = 0, 0

    def _released(self, scores: Array, shrinkage: Array) -> Array:
        """What each ridge adds to the residuals at λ = 0: shape (..., ridges, Q)."""
        overlap = self.system.overlap.astype(scores.dtype, copy=False)
        shape = len(shrinkage), overlap.shape[1]
        weights = (shrinkage.T[:, :, None] * overlap[:, None, :]).reshape(len(overlap), shape[0] * shape[1])
        return (scores @ weights).reshape(*scores.shape[:-1], *shape)

    def trained(self, shrinkage: Array) -> Array:
        """Training residuals, (rows, ridges, Q)."""
        residuals = self._released(self.scores, shrinkage)
        residuals += self.base[:, None, :]
        return residuals

    def _unfitted(self, shrinkage: Array) -> Array:
        return self.slack + self.copies * (self.scores**2 @ shrinkage.T)

    def held_out(self, shrinkage: Array) -> Array:
        """Held-out residuals, (rows, ridges, Q)."""
        return self.trained(shrinkage) / self._unfitted(shrinkage)[:, :, None]

    def at(self, ridge: float) -> tuple[Array, Array, Array]:
        """The training residuals (rows, Q), the held-out ones, and the diagonal of H."""
        shrinkage = self.system.shrinkage(np.array([ridge]))
        fitted = 1 - shrinkage[0]
        leverage = 1 / self.system.rows + np.einsum("ij,ij,j->i", self.scores, self.scores, fitted)
        return self.trained(shrinkage)[:, 0], self.held_out(shrinkage)[:, 0], leverage

    def held_out_losses(self, shrinkage: Array) -> Array:
        """Squared held-out residuals, (rows, ridges)."""
        block = self._single() if self._has_digits_to_spare else self
        shrinkage = shrinkage.astype(block.base.dtype)
        parts = spans(len(shrinkage), CELLS // self.base.size)
        trained = np.hstack([squared_norms(block.trained(shrinkage[part])) for part in parts])
        return trained / block._unfitted(shrinkage) ** 2

    @property
    def _has_digits_to_spare(self) -> bool:
        """Whether no row is all but fitted exactly, and no square leaves the range of float32."""
        system = self.system
        is_tall = system.rows >= max(SINGLE_ROWS, SINGLE_ROWS_A_MODE * system.rank)
        in_range = 1e-20 < system.unexplained / system.rows < system.target_variance < 1e20
        return bool(is_tall and in_range and self.slack.min() > 1e-6)

    def _single(self) -> "RowBlock":
        block = copy(self)
        block.scores = self.scores.astype(np.float32)
        block.base = self.base.astype(np.float32)
        return block


class GroupBlock(RowBlock):
    """Training rows that form consecutive groups of `size` rows, each held out whole."""

    def __init__(self, system: RidgeSystem, index: Array | slice, x: Matrix, y: Array, size: int):
        super().__init__(system, index, x, y)
        count = len(y) // size
        scores, base = self.scores.reshape(count, size, system.rank), self.base.reshape(count, size, -1)
        design = np.concatenate([np.full((count, size, 1), system.rows**-0.5), scores], axis=2)
        # In this basis H_gg(0) is diagonal, and no larger than the rank however large the group is.
        self.basis, singular, _ = np.linalg.svd(design, full_matrices=False)
        self.rotated, inside = self.basis.mT @ scores, self.basis.mT @ base
        self.outside = base - self.basis @ inside
        exact = 1 - singular**2 < system.leverage_tolerance
        self.group_slack = np.where(exact, 0, 1 - singular**2)
        self.inside = np.where(exact[:, :, None], 0, inside)

    def held_out(self, shrinkage: Array) -> Array:
        diagonal, results = np.arange(self.group_slack.shape[1]), []
        for shrunk in shrinkage:
            weighted = self.rotated * shrunk
            matrix = weighted @ self.rotated.mT
            matrix[:, diagonal, diagonal] += self.group_slack
            solved = np.linalg.solve(matrix, self.inside + weighted @ self.system.overlap)
            results.append((self.outside + self.basis @ solved).reshape(self.base.shape))
        return np.stack(results, axis=1)

    def held_out_losses(self, shrinkage: Array) -> Array:
        return np.hstack([squared_norms(self.held_out(shrunk[None])) for shrunk in shrinkage])

    def interpolated_losses(self, shrinkage: Array) -> Array:
        """The total held-out loss at each ridge of a grid, from a few exact ones.

        Its ratio to the loss of single held-out rows, which is quick to find, changes slowly with the ridge.
        """
        places = np.arange(len(shrinkage))
        exact = np.r_[places[:-1:EXACT_STEP], places[-1]]
        of_rows = super().held_out_losses(shrinkage).sum(0) + np.finfo(float).tiny
        ratios = self.held_out_losses(shrinkage[exact]).sum(0) / of_rows[exact]
        return of_rows * PchipInterpolator(exact, ratios)(places)


def least_error_ridge(ridges: Array, errors: Array) -> float:
    """The minimum of a path, located between its grid points by a spline."""
    best = int(errors.argmin())
    if best in (0, len(ridges) - 1):
        return float(ridges[best])
    near = slice(max(best - 2, 0), best + 3)
    fine = np.linspace(np.log(ridges[best - 1]), np.log(ridges[best + 1]), 201)
    return float(np.exp(fine[CubicSpline(np.log(ridges[near]), errors[near])(fine).argmin()]))
