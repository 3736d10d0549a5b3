"""Inputs that go to the user's own estimator as they came: a frame, a sparse matrix, an array or a list."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash
from scipy import sparse

from gengap.arrays import Array, as_array
from gengap.rows.base import ArrayRows, Rows
from gengap.rows.raw import IMAGE_SUFFIXES
from gengap.rows.sparse import SparseRows


def _names_image(item: object) -> bool:
    return isinstance(item, os.PathLike) or (
        isinstance(item, str) and item.lower().endswith(tuple(IMAGE_SUFFIXES))
    )


class GivenRows(Rows):
    def __init__(self, values: Any):
        if sparse.issparse(values) and values.format not in ("csr", "csc"):
            values = values.tocsr()  # no other format can be cut into rows
        self.values = values
        self.shape = tuple(values.shape) if hasattr(values, "shape") else (len(values),)

    def take(self, index: Array) -> Any:
        from sklearn.utils import _safe_indexing

        return _safe_indexing(self.values, index)

    def select(self, kept: Array) -> "GivenRows":
        return GivenRows(self.take(kept))

    def portable(self, kept: Array) -> "GivenRows":
        return self.select(kept)

    def read(self, index: slice | Array) -> Array:
        return as_array(self.take(np.arange(len(self))[index]), "X")

    @property
    def _is_numeric(self) -> bool:
        return isinstance(self.values, np.ndarray) and self.values.dtype.kind in "biuf"

    def _frame(self) -> Any:
        """The cells as a pandas frame, for looking at. It is never passed on."""
        import pandas as pd

        values = self.values
        if isinstance(values, pd.DataFrame | pd.Series):
            return pd.DataFrame(values)
        if hasattr(values, "columns"):
            return pa.table(values).to_pandas()
        if isinstance(values, np.ndarray):
            return pd.DataFrame(values.reshape(len(self), -1))
        return pd.DataFrame({"item": list(values)})

    def records(self) -> Iterator[Any]:
        if self._is_numeric:
            yield from ArrayRows(self.values).records()
        elif sparse.issparse(self.values):
            yield from SparseRows(self.values).records()
        else:
            import pandas as pd

            frame = self._frame()
            columns = [
                cells.astype(float) if cells.dtype.kind in "biuf" else cells.map(_spelt)
                for _, cells in frame.items()
            ]
            yield from (
                pd.util.hash_pandas_object(pd.concat(columns, axis=1), index=False).to_numpy().reshape(-1, 1)
            )

    def sketch(self, index: Array) -> Array:
        if sparse.issparse(self.values):
            return SparseRows(self.values).sketch(index)
        part = self.select(index)
        if self._is_numeric:
            return ArrayRows(part.values).matrix()
        return np.column_stack([_as_numbers(cells) for _, cells in part._frame().items()])

    def measurements(self, index: Array) -> Array:
        if sparse.issparse(self.values):
            return np.zeros((len(index), 0))
        return self.select(index)._frame().select_dtypes("number").to_numpy(np.float64, na_value=np.nan)

    def files(self) -> list[Path]:
        if self._is_numeric or sparse.issparse(self.values):
            return []
        cells = self._frame().select_dtypes(exclude="number").to_numpy().ravel()
        return [Path(item) for item in cells if _names_image(item)]

    def absent(self) -> Array:
        """How many cells of each row are missing."""
        if sparse.issparse(self.values):
            cells = self.values.tocoo()
            return np.bincount(cells.row[~np.isfinite(cells.data)], minlength=len(self))
        frame = self._frame()
        return (frame.isna() | frame.isin([np.inf, -np.inf])).sum(axis=1).to_numpy()

    def filled(self, training: "GivenRows") -> "GivenRows":
        """With the means of `training` in place of missing numbers, in a pandas frame or an array."""
        means = training._frame().replace([np.inf, -np.inf], np.nan).mean(numeric_only=True)
        if self._is_numeric:
            return GivenRows(
                np.where(np.isfinite(self.values), self.values, means.to_numpy().reshape(self.shape[1:]))
            )
        if not hasattr(self.values, "iloc") or self.values.ndim != 2:
            return self
        numbers = self.values.astype(dict.fromkeys(means.index[self.values[means.index].isna().any()], float))
        return GivenRows(numbers.replace([np.inf, -np.inf], np.nan).fillna(means))


def _as_numbers(cells: Any) -> Array:
    """Anything but a number stands as its hash, between 0 and 1."""
    if cells.dtype.kind in "biuf":
        return cells.to_numpy(np.float64, na_value=np.nan)
    return np.array([xxhash.xxh32_intdigest(_spelt(cell).encode(errors="replace")) for cell in cells]) / 2**32


def _spelt(cell: Any) -> str:
    """NumPy would cut a long vector short."""
    return str(cell.tolist() if isinstance(cell, np.ndarray) else cell)


def as_given(value: Any) -> GivenRows | None:
    """Rows that are in memory and have no named columns; None for anything else."""
    if sparse.issparse(value) or isinstance(value, list) or hasattr(value, "iloc"):
        return GivenRows(value)
    if hasattr(value, "shape") and hasattr(value, "__array__"):
        return GivenRows(as_array(value, "X"))
    return None
