"""Finite-sample bounds from independent held-out rows. Each fails with probability at most 1 − level."""

import numpy as np
from scipy import optimize, special

from gengap.arrays import Array

STAKES = np.array([0.03, 0.08, 0.2, 0.4, 0.7, 0.9, 0.99])


def clopper_pearson(mistakes: float, rows: float, level: float) -> float:
    """The exact one-sided binomial bound on an error rate."""
    return 1.0 if mistakes >= rows else float(special.betaincinv(mistakes + 1, rows - mistakes, level))


def chernoff(mean: float, count: float, level: float) -> float:
    """An upper bound on the mean of independent values in [0, 1]: Hoeffding (1963), Theorem 1."""

    def excess(bound: float) -> float:
        divergence = special.rel_entr(mean, bound) + special.rel_entr(1 - mean, 1 - bound)
        return float(count * divergence + np.log1p(-level))

    top = 1 - 1e-12
    return 1.0 if mean >= top or excess(top) <= 0 else float(optimize.brentq(excess, mean, top))


def empirical_bernstein(losses: Array, largest: float, level: float, times: float = 1) -> float:
    """An upper bound on the mean of losses in [0, largest]: Maurer and Pontil (2009), Theorem 4."""
    rows = len(losses) * times
    log = np.log(2 / (1 - level))
    bound = (
        losses.mean() + np.sqrt(2 * losses.var(ddof=1) * log / rows) + 7 * largest * log / (3 * (rows - 1))
    )
    return float(min(bound, largest))


def betting_bound(shares: Array, level: float, times: float = 1) -> float:
    """An upper bound on the mean of independent values in [0, 1], each counted `times` times.

    If the mean is at least m, the wealth Π(1 + λ(m − x)/(1 − m)) has an expectation of at most 1 for any
    stake λ in [0, 1], and so has its average over stakes. By Markov's inequality it then seldom reaches
    1/(1 − level). This is the betting argument of Waudby-Smith and Ramdas (2024), with fixed stakes, so
    that the order of the values does not matter.
    """
    values, counts = np.unique(shares, return_counts=True)
    enough = np.log(len(STAKES) / (1 - level))
    low = float(shares.mean())
    high = 1.0
    while high - low > 1e-10:
        middle = (low + high) / 2
        logs = np.log1p(STAKES[:, None] * (middle - values) / (1 - middle)) @ (times * counts)
        if np.logaddexp.reduce(logs) >= enough:
            high = middle
        else:
            low = middle
    return high
