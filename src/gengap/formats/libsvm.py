"""libsvm files, which leave out zeros, and so record neither their width nor where they start counting."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from scipy import sparse

from gengap.errors import InputError, reading
from gengap.formats.contents import own_name, read_text
from gengap.formats.options import ReadOptions
from gengap.notes import decide
from gengap.rows.base import ArrayRows, Rows
from gengap.rows.sparse import SparseRows


class IndexedRows(SparseRows):
    """The columns from the index `first` to before `end`."""

    def __init__(self, whole: Any, first: int, end: int):
        self.uncut = whole
        self.first = first
        self.end = end
        resized = whole.copy()
        resized.resize(whole.shape[0], end)
        super().__init__(resized[:, first:])

    def like(self, training: Rows, name: str) -> "IndexedRows":
        if not isinstance(training, IndexedRows):
            return self
        if self.first != training.first and self.end - self.first == training.end - training.first:
            raise InputError(
                f"{name} seems to count its features from {self.first}, but the training set from "
                f"{training.first}. Save both alike."
            )
        rows = IndexedRows(self.uncut, training.first, training.end)
        if lost := self.uncut.nnz - rows.values.nnz:
            wording = "{file}: left out {values:,} value(s) of features that the training set never has."
            decide("unknown-features", wording, file=own_name(name), values=lost)
        return rows


def join_indexed(shards: Sequence[IndexedRows]) -> IndexedRows:
    """Any one of them may lack the first or the last columns."""
    end = max(shard.end for shard in shards)
    whole = sparse.vstack([IndexedRows(shard.uncut, 0, end).values for shard in shards], "csr")
    return IndexedRows(whole, min(shard.first for shard in shards), end)


def read_libsvm(path: Path, options: ReadOptions, shards: int = 1) -> dict[str, Rows]:
    from sklearn.datasets import load_svmlight_file

    text = read_text(path, options.get("encoding"))[0].replace("\r", "\n")
    if any("," in line.partition(" ")[0] for line in text.splitlines() if not line.startswith("#")):
        raise InputError(f"{path} is libsvm data with a list of labels a row. Keep one label a row.")
    with reading(f"{path} as libsvm data", OverflowError):
        x, y, queries = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True, query_id=True)
    first = 0 if not x.nnz or x.indices.min() == 0 else 1
    arrays: dict[str, Rows] = {"X": IndexedRows(x, first, x.shape[1]), "y": ArrayRows(y)}
    return arrays | {"groups": ArrayRows(queries)} if len(queries) else arrays
