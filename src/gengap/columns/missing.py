"""Finding empty cells, NaN and infinity among the inputs."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from gengap.arrays import Array, Matrix, all_finite
from gengap.errors import InputError
from gengap.rows.base import Rows
from gengap.rows.passes import Workers, over_rows
from gengap.rows.raw import is_raw

LARGEST = 1e100  # squares of squares of larger values overflow


@dataclass
class MissingCells:
    incomplete: Array  # for each row
    count: int = 0
    first_feature: int = 0


def _places(batch: Matrix) -> tuple[Array, ...]:
    """The row and column indices of the values that are not finite."""
    if not sparse.issparse(batch):
        return np.nonzero(~np.isfinite(batch))
    cells = batch.tocoo()
    is_missing = ~np.isfinite(cells.data)
    return cells.row[is_missing], cells.col[is_missing]


def _among_numbers(name: str, inputs: Rows) -> MissingCells:
    found = MissingCells(np.zeros(len(inputs), bool))
    held = inputs.values
    if isinstance(held, np.ndarray) and held.dtype.kind in "biuf" and held.itemsize <= 4 and all_finite(held):
        return found  # such numbers cannot be too large, so they need no copy in float64
    for part, batch in inputs.operands("Checking values"):
        values = batch.data if sparse.issparse(batch) else batch
        with np.errstate(over="ignore", invalid="ignore"):
            if np.vdot(values, values) < LARGEST:
                continue
        if (np.abs(values[np.isfinite(values)]) > LARGEST**0.7).any():
            raise InputError(f"{name} has values beyond ±1e70, too large to square. Rescale or remove them.")
        rows, features = _places(batch)
        if len(rows) and not found.count:
            found.first_feature = int(features[0])
        found.count += len(rows)
        found.incomplete[part.start + rows] = True
    return found


def find_missing(inputs: Rows, name: str, workers: Workers | None) -> MissingCells:
    """Find missing numbers, or empty texts and images. A frame's cells are left to its learner."""
    if not inputs.is_numeric:
        items = inputs.whole() if len(inputs.shape) == 1 else ["cells"] * len(inputs)
        empty = np.array([not is_raw(item) or item == "" for item in items])
        return MissingCells(empty, int(empty.sum()))
    parts = list(over_rows(inputs, partial(_among_numbers, name), "Checking values", workers))
    first = next((part.first_feature for part in parts if part.count), 0)
    return MissingCells(
        np.concatenate([part.incomplete for part in parts]), sum(part.count for part in parts), first
    )
