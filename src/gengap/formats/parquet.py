"""Parquet files as one table. If they are large, numbers and embeddings stay on disk."""

from collections import Counter, UserDict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gengap import limits
from gengap.arrays import Array
from gengap.errors import reading
from gengap.formats import cells
from gengap.formats.arrow_files import as_table
from gengap.formats.contents import natural_order
from gengap.formats.options import ReadOptions
from gengap.formats.parquet_rows import ParquetRows, opened
from gengap.formats.tables import Table, join
from gengap.notes import decide
from gengap.rows.base import STREAMED_BYTES, Rows
from gengap.rows.joined import JoinedRows

HEAD_ROWS = 256


class Shard:
    """One file, and the `keys` of its partition."""

    def __init__(self, path: Path, keys: dict[str, Any]):
        self.path = path.absolute()
        self.keys = keys
        self.sizes: Counter[str] = Counter()  # in bytes, with each number as a float64
        with opened(path) as file:
            self.schema = file.schema_arrow
            groups = list(map(file.metadata.row_group, range(file.num_row_groups)))
        self.starts = np.cumsum([0, *(group.num_rows for group in groups)])
        names = set(self.schema.names)
        for group in groups:
            for chunk in map(group.column, range(group.num_columns)):
                name = chunk.path_in_schema
                name = name if name in names else name.partition(".")[0]
                self.sizes[name] += max(8 * chunk.num_values, chunk.total_uncompressed_size)

    def _table(self, arrow: pa.Table, rows: int) -> Table:
        """The keys stand where pandas had them. Or else in front: the last column is the default target."""
        keys = {key: value for key, value in self.keys.items() if key not in self.schema.names}
        arrays = [*(pa.repeat(value, rows) for value in keys.values()), *arrow.columns]
        arrow = pa.table(arrays, [*keys, *arrow.column_names], metadata=self.schema.metadata)
        order = [column["field_name"] for column in (self.schema.pandas_metadata or {}).get("columns", ())]
        if keys and sorted(order) == sorted(arrow.column_names):
            arrow = arrow.select(order)
        return as_table(arrow, self.path.name)

    def head(self) -> Table:
        with opened(self.path) as file:
            first = next(file.iter_batches(HEAD_ROWS, use_threads=False))
            return self._table(first, len(first))

    def read(self, columns: Sequence[str] | None) -> Table:
        with opened(self.path) as file:
            return self._table(file.read(columns), self.starts[-1])


def _read(shards: Sequence[Shard], name: str, columns: Sequence[str] | None = None) -> Table:
    sizes = sum((shard.sizes for shard in shards), Counter[str]())
    size = sizes.total() if columns is None else sum(sizes[column] for column in columns)
    limits.check_bytes(size, f"the columns of {name} that are held in memory")
    return join([shard.read(columns) for shard in shards], name)


class LazyColumns(UserDict[str, Any]):
    """A column that is given as a function is read when it is first used."""

    def __getitem__(self, name: str) -> pa.Array:
        if callable(self.data[name]):
            self.data[name] = self.data[name]()
        return self.data[name]


@dataclass
class StreamedTable(Table):
    shards: Sequence[Shard] = field(default_factory=list)

    def __len__(self) -> int:
        return sum(int(shard.starts[-1]) for shard in self.shards) if self.rows is None else len(self.rows)

    def _taken(self, index: Array) -> LazyColumns:
        return LazyColumns({name: lambda name=name: self.columns[name].take(index) for name in self.columns})

    def streamed(self, widths: Mapping[str, int]) -> Rows:
        parts = [ParquetRows(shard.path, shard.starts, widths) for shard in self.shards]
        joined = JoinedRows(parts, [str(shard.path) for shard in self.shards])
        return joined if self.rows is None else joined.select(self.rows)


def _depth(kind: pa.DataType) -> int | None:
    """How many lists lie around its numbers; None if it holds anything else."""
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return 0
    inner = _depth(kind.value_type) if cells.is_list(kind) else None
    return None if inner is None else inner + 1


def _streamable(shards: Sequence[Shard], head: Table) -> list[str]:
    """The columns that hold numbers alike in every shard, and show a value among the first rows."""
    depths = [{one.name: _depth(one.type) for one in shard.schema} for shard in shards]
    numeric = [name for name, depth in depths[0].items() if depth is not None]
    alike = [name for name in numeric if len({one[name] for one in depths}) == 1]
    plain = [name for name in alike if name in head.columns and name not in head.classes]
    return [name for name in plain if head.columns[name].null_count < len(head)]


def _streamed(shards: Sequence[Shard], name: str) -> StreamedTable:
    head = shards[0].head()
    unread = _streamable(shards, head)
    others = [column for column in shards[0].schema.names if column not in unread]
    held = _read(shards, name, others).columns if others or shards[0].keys else {}
    lazy = {one: lambda one=one: _read(shards, name, [one]).columns[one] for one in head.columns}
    return StreamedTable(
        name,
        LazyColumns({**lazy, **held}),
        typed=True,
        categorical=head.categorical,
        index=head.index,
        classes=head.classes,
        head=replace(head, name=name, columns={column: head.columns[column] for column in unread}),
        source=lambda: _read(shards, name).given(),
        shards=shards,
    )


def _partition_keys(paths: Sequence[Path], folder: Path) -> dict[Path, dict[str, Any]]:
    """Each file's partition values, from its folders named key=value."""
    from pyarrow import dataset

    with reading(folder, pa.ArrowException):
        whole = dataset.dataset(list(map(str, paths)), partitioning="hive", partition_base_dir=str(folder))
        parts = whole.get_fragments()
        return {Path(one.path): dataset.get_partition_keys(one.partition_expression) for one in parts}


def open_parquet(paths: Sequence[Path], folder: Path | None, name: str, may_stream: bool = True) -> Table:
    """`folder` holds the files' partitions, whose keys become columns."""
    keys = _partition_keys(paths, folder) if folder else {path: {} for path in paths}
    shards = [Shard(path, own) for path, own in keys.items()]
    shards = [shard for shard in shards if shard.starts[-1]] or shards[:1]  # Spark writes empty parts
    if len(paths) > 1 and not folder:
        decide("shards", "{name}: {files} files are read as one data set.", name=name, files=len(paths))
    agree = len({frozenset(shard.schema.names) for shard in shards}) == 1  # or else `join` says how not
    is_large = sum(shard.sizes.total() for shard in shards) > STREAMED_BYTES
    return _streamed(shards, name) if may_stream and agree and is_large else _read(shards, name)


def read_parquet(path: Path, options: ReadOptions, shards: int = 1) -> Table:
    return open_parquet([path], None, path.name, may_stream=False)


def parquet_files(folder: Path) -> list[Path]:
    """The Parquet files at any depth, without hidden files and markers such as _SUCCESS."""
    from pyarrow import dataset

    with reading(folder, pa.ArrowException):
        found = map(Path, dataset.dataset(folder, pa.schema([]), "parquet").files)
    return sorted((path for path in found if path.suffix in (".parquet", ".pq")), key=natural_order)
