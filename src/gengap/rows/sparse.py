"""A sparse matrix as a source of rows."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from gengap.arrays import Array, Matrix, as_array
from gengap.rows.base import BATCH_CELLS, ArrayRows, Rows, has_few_values, sparse_record

SKETCHED_COLUMNS = 2000  # the commonest


class SparseRows(ArrayRows):
    """`values` is in CSR form, with the type that it came in."""

    def __init__(self, values: Any):
        super().__init__(values.tocsr())
        self.is_sparse = self.pays(self.values.nnz, len(self), self.width)

    @staticmethod
    def pays(values: int, rows: int, width: int) -> bool:
        """Whether sparse arithmetic is quicker than dense."""
        return rows * width > BATCH_CELLS and has_few_values(values / rows, width)

    @cached_property
    def _tidy(self) -> sparse.csr_array:
        """A copy in float64, with each cell stored once and no zero stored."""
        matrix = sparse.csr_array(self.values, dtype=np.float64, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return matrix

    def operand(self, index: slice | Array = slice(None)) -> Matrix:
        return self._tidy[index] if self.is_sparse else self.matrix(index)

    @property
    def operand_rows(self) -> int:
        return len(self) if self.is_sparse else self.batch_rows

    def select(self, kept: Array) -> "SparseRows":
        return SparseRows(self.values[kept])

    def portable(self, kept: Array) -> "SparseRows":
        return self.select(kept)

    def mapped(self, function: Callable[[Matrix], Matrix], width: int | None = None) -> Rows:
        return in_memory(function(self._tidy)) if self.is_sparse else super().mapped(function, width)

    def sketch(self, index: Array) -> Array:
        if not self.is_sparse:
            return self.matrix(index)
        matrix = self._tidy[index]
        counts = np.bincount(matrix.indices, minlength=self.width)
        return matrix[:, np.argsort(-counts, kind="stable")[:SKETCHED_COLUMNS]].toarray()

    def records(self) -> Iterator[Any]:
        matrix = self._tidy
        for start, end in pairwise(matrix.indptr.tolist()):
            places = matrix.indices[start:end]
            values = matrix.data[start:end]
            if has_few_values(len(values), self.width):
                yield sparse_record(places, values)
            else:
                yield np.bincount(places, values, self.width).astype(np.float64)


def in_memory(values: Any, name: str = "X") -> ArrayRows:
    """Any array, tensor or matrix. A sparse one stays sparse."""
    if "sparse" in str(getattr(values, "layout", "")) and values.ndim == 2:  # PyTorch's
        cells = values.detach().cpu().to_sparse_coo().coalesce()
        places = tuple(cells.indices().numpy())
        values = sparse.coo_array((as_array(cells.values(), name), places), tuple(values.shape))
    if sparse.issparse(values) and values.ndim == 2:
        return SparseRows(values)
    return ArrayRows(as_array(values, name))
