"""Turning the array-like things that users pass into NumPy arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gengap.errors import InputError, first_line

Array = NDArray[Any]
Matrix = Any  # an Array (rows, columns), or a SciPy CSR array


def as_array(value: Any, name: str) -> Array:
    """A NumPy view of an array, list, tensor, sparse matrix or data frame, in its own type."""
    if hasattr(value, "detach"):  # a PyTorch tensor, without importing PyTorch
        value = value.detach().cpu()
        value = value.to_dense() if "strided" not in str(value.layout) else value
        value = (value.float() if "bfloat16" in str(value.dtype) else value).numpy()
    elif hasattr(value, "toarray"):
        value = value.toarray()
    elif isinstance(value, np.ma.MaskedArray) and value.dtype.kind in "biuf":
        value = np.ma.filled(value.astype(np.result_type(value.dtype, np.float32)), np.nan)
    try:
        return np.asarray(value)
    except (ValueError, TypeError) as error:
        raise InputError(f"{name} is not a rectangular array: {first_line(error)}.") from error


def as_numbers(value: Any, name: str) -> Array:
    """Like `as_array`, but refusing anything other than real numbers."""
    array = as_array(value, name)
    if array.dtype.kind in "biuf" or array.dtype.name == "bfloat16":
        return array
    if array.dtype.kind == "O":
        try:
            return array.astype(np.float64)
        except (ValueError, TypeError):
            pass
    raise InputError(f"{name} holds {array.dtype.name} values, but real numbers are needed.")


def as_finite(value: Any, name: str) -> Array:
    """A float64 array with no NaN or infinity."""
    array = as_numbers(value, name).astype(np.float64, copy=False)
    if not all_finite(array):
        bad = np.argwhere(~np.isfinite(np.atleast_1d(array)))
        raise InputError(
            f"{name} has {len(bad):,} NaN or infinite values, the first at index {bad[0].tolist()}."
        )
    return array


def all_finite(array: Array) -> bool:
    with np.errstate(over="ignore", invalid="ignore"):
        return bool(np.isfinite(array.sum()) or np.isfinite(array).all())


def squared_norms(array: Array) -> Array:
    """Sums of squares along the last axis, with no temporary."""
    return np.einsum("...i,...i->...", array, array)


def numbered(values: Array) -> Array:
    """Replace each value by its rank among the distinct values, counted from 0."""
    if values.dtype.kind != "i" or not len(values) or values.min() < 0 or values.max() > 8 * len(values):
        return np.unique(values, return_inverse=True)[1]
    return (np.cumsum(np.bincount(values.ravel()) > 0) - 1)[values]  # small whole numbers need no sort


def spans(count: int, step: int) -> list[slice]:
    """Consecutive slices that cover range(count)."""
    step = max(step, 1)
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def batch_length(batch: Any) -> int:
    return len(next(iter(batch.values())) if isinstance(batch, Mapping) else batch)
