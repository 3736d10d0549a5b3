"""Can two sets of rows be told apart, and by which columns?

A classifier learns which set a row is from, and is asked only about rows that it has not seen.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse, special

from gengap.arrays import Array, Matrix, numbered
from gengap.metrics.intervals import effective_count
from gengap.samples import points as geometry
from gengap.seeds import generator, random_state
from gengap.threads import one_thread

FOLDS = 3
FEWEST_PER_SET = 2 * FOLDS  # rows, or sets of related rows: two for each fold
TRAINING_ROWS = 3000  # of each set, for one fit
TREE_COLUMNS = 64  # wider inputs are embeddings or pixels, which move in many columns at once
TREE_CATEGORIES = 30  # the commonest of a column; the others count as one
CLEAR_CHANCE = 0.01
MOVED_CHANCE = 0.01  # that any column is named wrongly
SURVEYED_ROWS = 5000


@dataclass(frozen=True)
class Moved:
    """`distance` is the largest difference between the sets in the share of any range or set of values."""

    column: int
    distance: float


@dataclass(frozen=True)
class Shift:
    """`first` and `second` hold each row's chance of being from the second of two equal sets."""

    first: Array
    second: Array
    auc: float
    p_value: float
    moved: tuple[Moved, ...]

    @property
    def clear(self) -> bool:
        return self.p_value < CLEAR_CHANCE


def _units(sets: Array | None, rows: int) -> Array:
    return np.arange(rows) if sets is None else numbered(sets)


def _common_codes(codes: Array) -> Array:
    _, places, counts = np.unique(codes, return_inverse=True, return_counts=True)
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    return np.minimum(ranks[places], TREE_CATEGORIES)


def tree_inputs(values: Array, categorical: Array) -> Array:
    """Code inputs for trees: missing values below every number, and few enough categories for the bins."""
    coded = np.where(np.isnan(values), np.nan_to_num(np.fmin.reduce(values)) - 1, values)
    for column in np.flatnonzero(categorical):
        coded[:, column] = _common_codes(values[:, column])
    return coded


def _classifier(values: Array, categorical: Array, rows: int) -> tuple[Any, Array]:
    """An unfitted classifier, and the inputs as it reads them."""
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression

    if values.shape[1] > TREE_COLUMNS and categorical.sum() + np.isnan(values).any(0).sum() == 0:
        points = np.clip(geometry.standardised(values), -5, 5)
        return LogisticRegression(C=1 / points.shape[1], class_weight="balanced", tol=1e-3), points
    trees = HistGradientBoostingClassifier(
        learning_rate=0.25,
        max_iter=24,
        max_leaf_nodes=6,
        max_bins=63,
        min_samples_leaf=int(np.clip(rows // 10, 2, 30)),
        l2_regularization=1.0,
        categorical_features=categorical,
        early_stopping=False,
        random_state=random_state(),
    )
    return trees, tree_inputs(values, categorical)


def _calibrated(odds: Array, side: Array) -> Array:
    """The penalty that many columns need shrinks the log odds. One fitted factor undoes that."""
    from sklearn.linear_model import LogisticRegression

    slope = LogisticRegression(class_weight="balanced", fit_intercept=False).fit(odds[:, None], side).coef_
    return odds * max(float(slope[0, 0]), 1)


def _cross_fitted(values: Array, categorical: Array, units: list[Array]) -> Array:
    rng = generator()
    folds = np.concatenate([rng.permutation(own.max() + 1)[own] % FOLDS for own in units])
    side = np.repeat([0, 1], [len(own) for own in units])
    classifier, inputs = _classifier(values, categorical, min(map(len, units)))
    odds = np.empty(len(values))
    for fold in range(FOLDS):
        own = [np.flatnonzero((folds != fold) & (side == which)) for which in (0, 1)]
        own = [rows[geometry.spread_rows(len(rows), TRAINING_ROWS)] for rows in own]
        rows = np.concatenate(own)
        imbalance = 0 if classifier.class_weight else np.log(len(own[1]) / len(own[0]))
        with one_thread():
            classifier.fit(inputs[rows], side[rows])
            odds[folds == fold] = classifier.decision_function(inputs[folds == fold]) - imbalance
    return special.expit(_calibrated(odds, side) if classifier.class_weight else odds)


def _column_shift(first: Array, second: Array, is_category: bool, count: float) -> tuple[float, float]:
    """The distance between two columns' distributions, and its chance for sets of that effective size."""
    both = np.r_[first, second]
    places = _common_codes(both) if is_category else numbered(both)
    parts = np.split(places, [len(first)])
    shares = [np.bincount(part, minlength=places.max() + 1) / len(part) for part in parts]
    difference = shares[0] - shares[1]
    if not is_category:
        distance = np.abs(np.cumsum(difference)).max()
        return distance, special.kolmogorov(distance * np.sqrt(count))
    pooled = np.bincount(places) / len(places)
    chance = special.chdtrc(max(len(pooled) - 1, 1), count * np.sum(difference**2 / pooled))
    by_chance = np.sqrt(pooled * (1 - pooled) / count / (2 * np.pi)).sum()  # many categories never match
    return max(np.abs(difference).sum() / 2 - by_chance, np.abs(difference).max()), chance


def moved_columns(first: Array, second: Array, categorical: Array, counts: list[float]) -> tuple[Moved, ...]:
    """The columns that clearly differ, strongest first. `counts` are of each set's independent rows."""
    first, second = (rows[geometry.spread_rows(len(rows), SURVEYED_ROWS)] for rows in (first, second))
    count = 1 / sum(1 / min(count, SURVEYED_ROWS) for count in counts)
    shifts = [_column_shift(*columns, count) for columns in zip(first.T, second.T, categorical, strict=True)]
    moved = [
        Moved(column, float(distance))
        for column, (distance, chance) in enumerate(shifts)
        if chance < MOVED_CHANCE / len(shifts)
    ]
    return tuple(sorted(moved, key=lambda found: -found.distance))


def tell_apart(
    first: Matrix,
    second: Matrix,
    categorical: Array | None = None,
    first_sets: Array | None = None,
    second_sets: Array | None = None,
) -> Shift:
    """Rows with the same number in `first_sets` or `second_sets` are related, and count as one."""
    size = first.shape[0]
    units = [_units(first_sets, size), _units(second_sets, second.shape[0])]
    if min(len(np.unique(own)) for own in units) < FEWEST_PER_SET or not first.shape[1]:
        return Shift(np.full(size, 0.5), np.full(second.shape[0], 0.5), 0.5, 1.0, ())
    is_sparse = sparse.issparse(first) or sparse.issparse(second)
    both = sparse.vstack([sparse.csr_array(first), second]) if is_sparse else np.vstack([first, second])
    values, categorical = geometry.as_dense(both, categorical)
    chances = _cross_fitted(values, categorical, units)

    from scipy import stats  # it takes half a second to load

    auc = (stats.rankdata(chances)[size:].mean() - (second.shape[0] + 1) / 2) / size
    counts = [effective_count(np.bincount(own)) for own in units]
    variance = 2 * (1 / counts[0] + 1 / counts[1]) / 12  # twice Mann and Whitney's: folds train each other
    p_value = special.ndtr((0.5 - auc) / np.sqrt(variance))
    has_columns = values.shape[1] == first.shape[1]
    moved = moved_columns(values[:size], values[size:], categorical, counts) if has_columns else ()
    return Shift(chances[:size], chances[size:], float(auc), float(p_value), moved)
