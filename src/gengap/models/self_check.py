"""Checks that a model gives a row the same outputs twice, and both alone and in a batch."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from gengap.arrays import Array, batch_length
from gengap.errors import InputError
from gengap.models.base import Pass

CHECKED_ROWS = 3
# Shares of a row's length. Half precision and quantised models round differently in another batch.
TWICE_TOLERANCE = 0.005
ALONE_TOLERANCE = 0.05


def rows_of(batch: Any, part: slice | Array) -> Any:
    return {key: values[part] for key, values in batch.items()} if isinstance(batch, Mapping) else batch[part]


def _chosen(batch: Any) -> Array:
    """The rows to check. For texts they include the shortest and the longest, to force padding."""
    count = batch_length(batch)
    places = np.linspace(0, count - 1, min(count, CHECKED_ROWS)).astype(int)
    if isinstance(batch, np.ndarray) and batch.ndim == 1 and isinstance(batch[0], str):
        return np.argsort([len(text) for text in batch], kind="stable")[places]
    return places


def _differ(whole: Pass, part: Pass, tolerance: float) -> bool:
    for first, second in zip(whole, part, strict=True):
        if first is None or second is None or not np.isfinite(first).all():
            continue
        if first.shape[1:] != second.shape[1:]:
            return True
        first = first.astype(np.float64)
        apart = np.linalg.norm(first[: len(second)] - second, axis=1).max()
        if apart > tolerance * np.linalg.norm(first, axis=1).max() + 1e-6:
            return True
    return False


def check_consistent(run: Callable[[Any], Pass], batch: Any, name: str) -> None:
    sample = rows_of(batch, _chosen(batch))
    together = run(sample)
    if _differ(together, run(sample), TWICE_TOLERANCE):
        raise InputError(
            f"{name} gives other outputs each time for the same rows, so no figure could be repeated. Turn "
            "off whatever is random in it, such as dropout or masking that ignores eval mode."
        )
    try:
        alone = run(rows_of(sample, slice(1)))
    except InputError:  # a model that squeezes its outputs cannot take one row
        alone = run(rows_of(sample, np.array([0, 0])))
        alone = alone[0][:1], None if alone[1] is None else alone[1][:1]
    if _differ(together, alone, ALONE_TOLERANCE):
        raise InputError(
            f"{name} gives a row other outputs alone than in a batch, so they would depend on the order of "
            "the rows. Look for padding that is not masked, or a normalisation over the batch."
        )
