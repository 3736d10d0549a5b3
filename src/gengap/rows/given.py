"""Rows as they came, for the user's own code or a model: a frame, a matrix, or a vector of any objects."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from gengap.arrays import Array, as_array
from gengap.errors import reading
from gengap.rows.base import Rows, as_places
from gengap.rows.raw import IMAGE_SUFFIXES, objects
from gengap.rows.sparse import in_memory


def _record(item: Any) -> bytes:
    """An image's contents, or else the text or the cells as Python writes them."""
    if isinstance(item, os.PathLike):
        with reading(item):
            return Path(item).read_bytes()
    if hasattr(item, "getbands"):
        return item.tobytes()
    if isinstance(item, np.ndarray):  # NumPy would print a long one cut short
        return b"|".join(map(_record, item.tolist())) if item.dtype == object else item.tobytes()
    return item if isinstance(item, bytes) else ascii(item).encode()


def _names_image(item: object) -> bool:
    is_name = isinstance(item, str) and item.lower().endswith(tuple(IMAGE_SUFFIXES))
    return is_name or isinstance(item, os.PathLike)


class GivenRows(Rows):
    is_numeric = False

    def __init__(self, values: Any):
        if sparse.issparse(values) and values.format not in ("csr", "csc"):
            values = values.tocsr()  # no other format can be cut into rows
        self.values = values
        self.shape = tuple(values.shape) if hasattr(values, "shape") else (len(values),)

    def _at(self, index: Array) -> Any:
        if isinstance(self.values, np.ndarray) or sparse.issparse(self.values):
            return self.values[index]
        if isinstance(self.values, list):
            return [self.values[place] for place in index]
        if hasattr(self.values, "iloc"):
            return self.values.take(index)
        import narwhals as nw

        return nw.from_native(self.values, allow_series=True)[index].to_native()

    def take(self) -> Any:
        """A copy, which the user's code may change."""
        return self._at(np.arange(len(self)))

    def select(self, kept: Array) -> "GivenRows":
        return GivenRows(self._at(kept))

    def portable(self, kept: Array) -> "GivenRows":
        """Select rows for a worker. Paths become absolute, as it may have another working directory."""
        values = self._at(kept)
        if isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype == object:
            values = objects([item.absolute() if isinstance(item, Path) else item for item in values])
        return GivenRows(values)

    def without(self, columns: Collection[str]) -> "GivenRows":
        """Drop the columns with these names, or in a matrix at these positions."""
        import narwhals as nw

        if not hasattr(self.values, "columns"):
            return GivenRows(
                self.values[:, [place for place in range(self.width) if str(place) not in columns]]
            )
        frame = nw.from_native(self.values, eager_only=True)
        return GivenRows(
            frame.drop([name for name in frame.columns if str(name).strip() in columns]).to_native()
        )

    def read(self, index: slice | Array) -> Array:
        values = self._at(as_places(index, len(self)))
        return objects(values) if isinstance(values, list) else as_array(values, "X")

    @property
    def _is_matrix(self) -> bool:
        is_array = isinstance(self.values, np.ndarray) and self.values.dtype.kind in "biuf"
        return is_array or sparse.issparse(self.values)

    def records(self) -> Iterator[Any]:
        if self._is_matrix:
            return in_memory(self.values).records()
        return map(_record, self.read(slice(None)))

    def files(self) -> list[Path]:
        items = () if self._is_matrix else self.read(slice(None)).ravel()
        return [Path(item) for item in items if _names_image(item)]
