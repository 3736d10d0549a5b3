"""Test rows that are training rows but for rounding, as after a cast to float32."""

import numpy as np
from scipy.spatial import KDTree

from gengap.arrays import Array, spans
from gengap.rows.base import Rows

DIMENSIONS = 6  # of the projection in which neighbours are looked for
CLOSENESS = 0.02  # of the distance within which only one training row in twenty has another
SCALED_BY_ROWS = 1000


def near_copies(test: Rows, train: Rows) -> Array:
    """Which test rows lie far closer to a training row than training rows do to each other."""
    none = np.zeros(len(test), bool)
    if not (train.is_numeric and test.is_numeric):
        return none
    some = np.unique(np.linspace(0, len(train) - 1, SCALED_BY_ROWS).astype(int))
    sample = np.nan_to_num(train.sketch(some), posinf=0, neginf=0)
    if not sample.size or test.sketch(np.arange(1)).shape[1] != sample.shape[1]:
        return none
    spread = np.where(np.ptp(sample, axis=0) > 0, np.ptp(sample, axis=0), np.inf)
    projection = np.random.default_rng(0).normal(size=(len(spread), DIMENSIONS)) / spread[:, None]

    def projected(rows: Rows) -> Array:
        batches = (np.arange(part.start, part.stop) for part in spans(len(rows), rows.batch_rows))
        values = (np.nan_to_num(rows.sketch(batch), posinf=0, neginf=0) for batch in batches)
        return np.concatenate([(batch - sample[0]) @ projection for batch in values])

    points = projected(train)
    distinct = np.unique(points.round(9), axis=0)
    if len(distinct) < 20 or not np.isfinite(points).all():
        return none
    tree = KDTree(distinct)
    apart = tree.query(distinct[:: max(len(distinct) // SCALED_BY_ROWS, 1)], k=2)[0][:, 1]
    reach = CLOSENESS * np.quantile(apart, 0.05)
    distances = tree.query(np.nan_to_num(projected(test)), distance_upper_bound=reach)[0]
    coincide = len(distinct) < len(points)  # then equal inputs are nothing special, and are judged elsewhere
    return np.isfinite(distances) & ~(coincide & (distances < 1e-8))
