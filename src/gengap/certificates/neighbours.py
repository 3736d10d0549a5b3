"""Where the test rows lie with respect to the training rows."""

from dataclasses import dataclass

import numpy as np

from gengap.arrays import Array
from gengap.certificates.subject import Subject
from gengap.metrics.intervals import Interval, mean_interval

FARTHEST, BANDS = 10, 5


@dataclass(frozen=True)
class Pair:
    """Rows count from 0, in the user's data."""

    test_row: int
    train_row: int
    distance: float
    error: float | None
    test_file: str | None  # for images
    train_file: str | None


@dataclass(frozen=True)
class Band:
    """Test rows at a similar distance from the training set."""

    rows: int
    distance: float  # the median
    error: float
    error_interval: Interval


@dataclass(frozen=True)
class Neighbours:
    space: str  # "inputs" or "features"
    mean_distance: float
    farthest: tuple[Pair, ...]
    bands: tuple[Band, ...]  # nearest first
    duplicates: Array  # (count, 2): each test row whose inputs equal a training row's, and that row


def describe_neighbours(subject: Subject, distances: Array, indices: Array, level: float) -> Neighbours:
    assert subject.train is not None and subject.space is not None
    train = subject.train.data
    test = subject.test.data
    losses = subject.test.losses
    test_rows, train_rows = test.source_rows(np.arange(len(test))), train.source_rows(indices)
    order = np.argsort(distances, kind="stable")
    farthest = tuple(
        Pair(
            int(test_rows[row]),
            int(train_rows[row]),
            float(distances[row]),
            None if losses is None else float(losses[row]),
            test.file_of(row),
            train.file_of(indices[row]),
        )
        for row in order[::-1][:FARTHEST]
    )
    bands = [
        Band(
            len(rows),
            float(np.median(distances[rows])),
            float(losses[rows].mean()),
            mean_interval(losses[rows], level),
        )
        for rows in np.array_split(order, int(np.clip(len(order) // 10, 1, BANDS)))
        if losses is not None
    ]
    return Neighbours(
        subject.space,
        float(distances.mean()),
        farthest,
        tuple(bands),
        np.c_[test_rows, train_rows][distances == 0],
    )
