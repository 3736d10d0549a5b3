"""The held-out scores of several fits on the same rows, so that they can be compared row by row."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from gengap.arrays import Array
from gengap.learners.base import Fit
from gengap.metrics.scores import Scores


def _rows(scores: Scores) -> Array:
    return np.arange(len(scores)) if scores.rows is None else scores.rows


def paired_scores(fits: Sequence[Fit]) -> list[Scores]:
    """Each fit's scores on the rows that all of them held out, in the order of those rows."""
    held = [fit.held_out for fit in fits]
    common = reduce(np.intersect1d, map(_rows, held))
    return [one.select(np.flatnonzero(np.isin(_rows(one), common))) for one in held]
