"""Columns of numbers, or of lists of numbers, decoded from a Parquet file a batch at a time."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gengap.arrays import Array, spans
from gengap.errors import reading
from gengap.formats import cells
from gengap.rows.joined import SideBySideRows
from gengap.rows.on_disk import Blocks, DecodedRows
from gengap.rows.spool import Spool

BUFFER_BYTES = 2**16  # of each column. Without a buffer, Arrow reads a whole row group at once
DICTIONARY_ROWS = 2**18  # Arrow holds a dictionary of up to so many values for each column that it decodes
OPEN_VALUES = 2**25  # in all those dictionaries


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile

    with (
        reading(path, pa.ArrowException),
        ParquetFile(path, buffer_size=BUFFER_BYTES, pre_buffer=False) as file,
    ):
        yield file


class ParquetRows(DecodedRows):
    """`starts` has the first row of each row group, and the end. `widths` has each column's features."""

    def __init__(self, path: Path, starts: Array, widths: Mapping[str, int]):
        self.path = path
        self.starts = starts
        self.widths = widths
        self.shape = int(starts[-1]), sum(widths.values())

    def entry(self, row: int) -> int:
        return int(self.starts[np.searchsorted(self.starts, row, "right") - 1])

    def release(self) -> None:
        super().release()
        pa.default_memory_pool().release_unused()

    def _features(self, batch: pa.RecordBatch, name: str, first: int) -> Array:
        """(width, rows)."""
        where = f"{self.path}, from its row {first + 1:,}, column {name!r}"
        if cells.is_list(batch[name].type):
            return cells.to_vectors(batch[name], where, self.widths[name]).T
        return cells.to_floats(batch[name])[None]

    def _band(self, file: Any, group: int, names: Sequence[str]) -> Iterator[Array]:
        first = int(self.starts[group])
        for batch in file.iter_batches(self.batch_rows, [group], names, use_threads=False):
            yield np.concatenate([self._features(batch, name, first) for name in names]).T
            first += len(batch)

    def _group(self, file: Any, group: int) -> Iterator[Array]:
        """One that is long and wide goes through temporary files, some columns at a time."""
        names = list(self.widths)
        rows = int(self.starts[group + 1] - self.starts[group])
        bands = spans(len(names), OPEN_VALUES // int(np.clip(rows, 1, DICTIONARY_ROWS)))
        if len(bands) == 1:
            yield from self._band(file, group, names)
            return
        parts = []
        schema = file.schema_arrow
        for band in bands:
            spool = Spool()
            is_single = all(schema.field(name).type == pa.float32() for name in names[band])
            for values in self._band(file, group, names[band]):
                spool.add(values.astype(np.float32) if is_single else values)
            parts.append(spool.rows())
        pa.default_memory_pool().release_unused()
        yield from map(SideBySideRows(parts).read, spans(rows, self.batch_rows))

    def blocks(self, first: int) -> Blocks:
        groups = range(int(np.searchsorted(self.starts, first)), len(self.starts) - 1)
        with opened(self.path) as file:
            for group in groups:
                for block in self._group(file, group):
                    yield first, block
                    first += len(block)
