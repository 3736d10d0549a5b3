"""Finite-sample bounds from independent held-out rows. Each fails with probability at most 1 − level."""

import numpy as np
from scipy import special

from gengap.arrays import Array


def clopper_pearson(mistakes: int, rows: int, level: float) -> float:
    """The exact one-sided binomial bound on an error rate."""
    return 1.0 if mistakes == rows else float(special.betaincinv(mistakes + 1, rows - mistakes, level))


def empirical_bernstein(losses: Array, largest: float, level: float) -> float:
    """Maurer and Pontil (2009), Theorem 4, for at least two losses in [0, largest]."""
    rows, log = len(losses), np.log(2 / (1 - level))
    bound = (
        losses.mean() + np.sqrt(2 * losses.var(ddof=1) * log / rows) + 7 * largest * log / (3 * (rows - 1))
    )
    return float(min(bound, largest))
