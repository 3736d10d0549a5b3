"""Parquet too large to hold. Its numbers and embeddings stay on disk, and only other columns are loaded."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gengap import limits
from gengap.arrays import Array
from gengap.errors import reading
from gengap.formats import arrow_files, cells, files
from gengap.formats.parquet_rows import ParquetRows, open_parquet
from gengap.formats.tables import Table, join
from gengap.notes import decide
from gengap.rows.base import STREAMED_BYTES, Rows
from gengap.rows.joined import JoinedRows

HEAD_ROWS = 256


@dataclass(frozen=True)
class Shard:
    path: Path
    keys: dict[str, Any]  # of its partition
    starts: Array  # of each row group, and the end
    schema: pa.Schema

    def table(self, arrow: pa.Table) -> Table:
        return arrow_files.as_table(arrow_files.with_keys(arrow, self.keys), self.path.name)

    def head(self) -> Table:
        with reading(self.path, pa.ArrowException), open_parquet(self.path) as file:
            first = next(file.iter_batches(HEAD_ROWS, use_threads=False))
            return self.table(pa.Table.from_batches([first]).replace_schema_metadata(self.schema.metadata))

    def read(self, columns: Sequence[str]) -> Table:
        with reading(self.path, pa.ArrowException), open_parquet(self.path) as file:
            keys = pa.table({key: pa.repeat(value, self.starts[-1]) for key, value in self.keys.items()})
            arrow = file.read(columns) if columns else keys  # a table with no columns forgets its length
            return self.table(arrow.replace_schema_metadata(self.schema.metadata))


class LazyColumns(Mapping[str, pa.Array]):
    """In the order of `names`. One that is not `held` is read whole, and kept."""

    def __init__(self, names: Iterable[str], held: Mapping[str, pa.Array], read: Callable[[str], pa.Array]):
        self._names = dict.fromkeys(names)
        self._held = dict(held)
        self._read = read

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __getitem__(self, name: str) -> pa.Array:
        if name in self._names and name not in self._held:
            self._held[name] = self._read(name)
        return self._held[name]


@dataclass
class StreamedTable(Table):
    shards: Sequence[Shard] = field(default_factory=list)

    def __len__(self) -> int:
        return sum(int(shard.starts[-1]) for shard in self.shards) if self.rows is None else len(self.rows)

    def _taken(self, index: Array) -> LazyColumns:
        return LazyColumns(self.columns, {}, lambda name: self.columns[name].take(index))

    def streamed(self, widths: Mapping[str, int]) -> Rows:
        """These columns of `head`, each with its width, as rows that are decoded a batch at a time."""
        parts = [ParquetRows(shard.path, shard.starts, widths) for shard in self.shards]
        joined = JoinedRows(parts, [str(shard.path) for shard in self.shards])
        return joined if self.rows is None else joined.select(self.rows)


def _read(shards: Sequence[Shard], columns: Sequence[str], name: str) -> Table:
    sizes = (arrow_files.decoded_bytes(arrow_files.parquet_metadata(one.path), columns) for one in shards)
    limits.check_bytes(sum(sizes), f"the columns of {name} that cannot be streamed")
    return join([shard.read(columns) for shard in shards], name)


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


def _shards(paths: Sequence[Path], folder: Path | None, name: str) -> list[Shard] | None:
    """None unless they are all Parquet, with the same columns, and large."""
    if not all(files.file_kind(path) == "parquet" for path in paths):
        return None
    keys = arrow_files.partition_keys(paths, folder, name) if folder else {path: {} for path in paths}
    shards = []
    size = 0.0
    for path, own in keys.items():
        metadata = arrow_files.parquet_metadata(path)
        size += arrow_files.decoded_bytes(metadata)
        counts = [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]
        with reading(path, pa.ArrowException):
            schema = metadata.schema.to_arrow_schema().with_metadata(metadata.metadata or {})
        if metadata.num_rows:
            shards.append(Shard(path.absolute(), own, np.cumsum([0, *counts]), schema))
    agree = len({frozenset(shard.schema.names) for shard in shards}) == 1
    return shards if agree and size > STREAMED_BYTES else None


def open_streamed(paths: Sequence[Path], folder: Path | None, name: str) -> StreamedTable | None:
    """`folder` holds the files' partitions. None if they are better read whole."""
    shards = _shards(paths, folder, name)
    if shards is None:
        return None
    name = files.own_name(name)
    if len(paths) > 1 and not folder:
        decide("shards", "{name}: {files} files are read as one data set.", name=name, files=len(paths))
    head = shards[0].head()
    unread = _streamable(shards, head)
    others = [column for column in shards[0].schema.names if column not in unread]
    held = _read(shards, others, name).columns if others or shards[0].keys else {}
    return StreamedTable(
        name,
        LazyColumns(head.columns, held, lambda column: _read(shards, [column], name).columns[column]),
        typed=True,
        categorical=head.categorical,
        index=head.index,
        classes=head.classes,
        head=replace(head, name=name, columns={column: head.columns[column] for column in unread}),
        source=lambda: _read(shards, shards[0].schema.names, name).given(),
        shards=shards,
    )
