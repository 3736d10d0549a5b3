"""Which measurements give the label away in one set of rows, and not in another?"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from gengap.arrays import Array, Matrix
from gengap.metrics.paired import is_clear

KEPT_SHARE = 1 / 3  # an association of which more than this carries over is no shortcut
LEAST_SPREAD = 0.25  # of the usual standard deviation; the faint noise of a blank pixel gives nothing away


@dataclass(frozen=True)
class Associations:
    """For each measurement, its correlation with the label in training, and how much of that is lost."""

    strength: Array  # in the training rows
    lost: Array  # from there to the test rows, less what chance gives; 0 where much of it carries over
    error: float  # the standard error of that

    def is_clear(self, lost: float) -> bool:
        return is_clear(lost, self.error, loss=0, tests=self.lost.size)


def _profiles(values: Matrix, classes: Array, weights: Array) -> tuple[Array, Array]:
    """Each class's mean less the mean of all, times the root of its weight; and the standard deviations."""
    counts = np.bincount(classes, minlength=len(weights))
    shares = (1 / counts[classes]).astype(np.float32)
    averaging = sparse.csr_array((shares, (classes, np.arange(len(classes)))), (len(weights), len(classes)))
    means, squares = (averaging @ part for part in (values, values * values))
    if sparse.issparse(means):
        means, squares = means.toarray(), squares.toarray()
    centre = weights @ means
    spreads = np.sqrt(np.maximum(weights @ squares - centre**2, 0))
    floor = LEAST_SPREAD * spreads.mean() + 1e-6
    return np.sqrt(weights)[:, None] * (means - centre), np.maximum(spreads, floor)


def compare_associations(
    train: Matrix, train_classes: Array, test: Matrix, test_classes: Array
) -> Associations:
    """Compare correlations with the label in two sets, whatever their units and class shares."""
    count = max(train_classes.max(), test_classes.max()) + 1
    first, second = (np.bincount(classes, minlength=count) for classes in (train_classes, test_classes))
    rows = first * second / np.maximum(first + second, 1)  # behind the difference of a class's two means
    total = max(rows.sum(), 1e-9)
    before, spreads = _profiles(train, train_classes, rows / total)
    after, test_spreads = _profiles(test, test_classes, rows / total)
    # New noise on a measurement would hide its association, so it counts as no more varied than in training.
    test_spreads = np.minimum(test_spreads, spreads * np.median(test_spreads / spreads))
    before, after = before / spreads, after / test_spreads
    strength = np.linalg.norm(before, axis=0)
    kept = np.maximum((before * after).sum(0) / np.maximum(strength, 1e-9), 0)
    variance = (rows / total) ** 2 @ (1 / np.maximum(first, 1))  # of a strength, where there is none
    by_chance = np.sqrt(max(np.count_nonzero(rows) - 1, 0) * variance)
    lost = np.where(kept < KEPT_SHARE * strength, np.maximum(strength - kept - by_chance, 0), 0)
    return Associations(strength, lost, 1 / np.sqrt(total))
