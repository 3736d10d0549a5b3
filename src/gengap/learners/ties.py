"""Keeping ties as ties in a linear layer's outputs for classes.

Equal rows must rank equally, and a row may be exactly as likely in two classes. Rounding would break such
ties differently on each processor. In outputs that are rebuilt from residuals, it even goes by the label.
"""

from dataclasses import replace

import numpy as np

from gengap.arrays import Array
from gengap.metrics.scores import Need, Scores

DECIMALS = 12  # outputs are about 1 in size, and those that agree to so many decimals are equal


def tied(outputs: Array) -> Array:
    """The outputs, without the digits that only rounding decides."""
    return outputs.round(DECIMALS)


def residual_scores(residuals: Array, truth: Array, need: Need) -> Scores:
    """As `Scores.of_residuals`, but of classes that tie, the first is chosen."""
    if truth.ndim == 1:
        residuals = residuals + np.arange(residuals.shape[1], dtype=residuals.dtype) * 10.0**-DECIMALS
    return Scores.of_residuals(residuals, truth, need)


def with_tied_ranks(scores: Scores) -> Scores:
    """The same scores, in which rows whose outputs tie have equal ranks."""
    return scores if scores.ranks is None else replace(scores, ranks=tied(scores.ranks))
