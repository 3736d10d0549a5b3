"""The rows whose labels are most likely to be wrong."""

import numpy as np

from gengap.arrays import Array
from gengap.gap.causes.shifts import Side
from gengap.geometry.nearby import nearby
from gengap.samples import points as geometry

SURE_MISS = 1.6  # squared error of the probabilities: a wrong class was given about 90%
NEIGHBOURS = 10
AGREEING = 0.8  # of a row's neighbours, that have the class that was predicted for it
LEARNT = 0.5  # a model with more than this share of a constant answer's errors cannot judge labels
LEAST_SHARE = 0.01  # of the rows; a few surprising labels are natural
WILD = 6  # root mean square errors of the other rows
MOST_WILD, WILD_SHARE = 0.02, 0.5  # so few rows with so much of the error are likely slips
PROBES = 500
FEWEST_ROWS = 50


def _doubtful_classes(side: Side) -> Array:
    scores = side.scored.scores
    assert scores.labels is not None
    wrong = scores.labels != scores.truth
    sure = np.flatnonzero(wrong & (scores.losses > SURE_MISS))
    fewest = max(LEAST_SHARE * len(wrong), 3)
    if wrong.sum() > LEARNT * (len(wrong) - np.bincount(scores.truth).max()) or len(sure) < fewest:
        return sure[:0]
    sure = sure[np.argsort(-scores.losses[sure], kind="stable")[:PROBES]]
    points = geometry.folded(geometry.as_points(side.table.values, side.table.categorical), 128)
    neighbours = nearby(points, NEIGHBOURS, sure)[1]
    doubtful = sure[(scores.truth[neighbours] == scores.labels[sure, None]).mean(1) >= AGREEING]
    return doubtful if len(doubtful) >= fewest else sure[:0]


def _doubtful_numbers(losses: Array, truth: Array) -> Array:
    order = np.argsort(-losses, kind="stable")
    most = max(int(MOST_WILD * len(losses)), 1)
    usual = max(losses[order[most:]].mean() * WILD**2, truth[order[most:]].var(0).sum())
    wild = order[:most][losses[order[:most]] > usual]
    return wild if losses[wild].sum() > WILD_SHARE * losses.sum() else wild[:0]


def doubtful_rows(side: Side) -> Array:
    """Places in `side`, the most doubtful first. For classes, the rows around must object too."""
    scores = side.scored.scores
    if len(scores) < FEWEST_ROWS:
        return np.zeros(0, int)
    return (
        _doubtful_numbers(scores.losses, scores.truth) if scores.labels is None else _doubtful_classes(side)
    )
