"""Parquet and Feather, with what pandas and Hugging Face record in them; and folders of Parquet."""

import json
from collections.abc import Container, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from gengap import limits
from gengap.errors import reading
from gengap.formats.contents import natural_order, own_name, read_bytes
from gengap.formats.options import ReadOptions
from gengap.formats.tables import Table, from_columns, join


def _hub_features(schema: pa.Schema) -> dict[str, Any]:
    with suppress(KeyError, TypeError, ValueError):
        features = json.loads((schema.metadata or {})[b"huggingface"])["info"]["features"]
        return {name: kind for name, kind in dict(features).items() if isinstance(kind, dict)}
    return {}


def _frame(arrow: pa.Table, index: frozenset[str]) -> Any:
    """As `pandas.read_parquet` gives it, but with the stored index as columns, as in our table."""
    frame = arrow.to_pandas().reset_index(drop=True)
    for place, name in enumerate(arrow.column_names):
        if name in index:
            frame.insert(place, name, arrow[name].to_pandas())
    return frame


def _flat(arrow: pa.Table) -> pa.Table:
    """Nested fields become columns, and an image's bytes stand for the image."""
    for place, field in enumerate(arrow.schema):
        if pa.types.is_struct(field.type) and {part.name for part in field.type} == {"bytes", "path"}:
            arrow = arrow.set_column(place, field.name, pc.struct_field(arrow.column(place), "bytes"))
    return arrow.flatten().combine_chunks()


def as_table(arrow: pa.Table, name: str) -> Table:
    """Class numbers become their names."""
    stored = (arrow.schema.pandas_metadata or {}).get("index_columns", ())
    index = frozenset(column for column in stored if isinstance(column, str) and column in arrow.column_names)
    features = _hub_features(arrow.schema)
    arrow = _flat(arrow)
    arrays, classes = arrow.columns, {}
    for place, field in enumerate(arrow.schema):
        names = features.get(field.name, {}).get("names")
        if names and pa.types.is_integer(field.type):
            classes[field.name] = tuple(map(str, names))
            known = pc.if_else(pc.less(arrays[place], 0), None, arrays[place])  # −1 is withheld
            arrays[place] = pa.array(classes[field.name]).take(known)
    source = partial(_frame, arrow, index)
    return from_columns(
        name, arrow.column_names, arrays, typed=True, index=index, classes=classes, source=source
    )


def decoded_bytes(metadata: Any, columns: Container[str] | None = None) -> float:
    """Of a Parquet file or some of its columns, with each value as a float64, and each item of a list."""
    size = 0.0
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for chunk in map(group.column, range(group.num_columns)):
            if columns is None or chunk.path_in_schema.partition(".")[0] in columns:
                size += max(8 * chunk.num_values, chunk.total_uncompressed_size)
    return size


def parquet_metadata(path: Path) -> Any:
    from pyarrow import parquet

    with reading(path, pa.ArrowException):
        return parquet.read_metadata(path)


def _whole(path: Path) -> pa.Table:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        limits.check_bytes(decoded_bytes(file.metadata), f"{path} as a table")
        return file.read()


def read_parquet(path: Path, options: ReadOptions, shards: int = 1) -> Table:
    with reading(path, pa.ArrowException):
        return as_table(_whole(path), path.name)


def read_feather(path: Path, options: ReadOptions, shards: int = 1) -> Table:
    """Also Arrow's stream format, in which Hugging Face keeps data sets."""
    from pyarrow import feather

    with reading(path, pa.ArrowException), pa.OSFile(str(path)) as file:
        mark = read_bytes(path, 4)
        size = float(path.stat().st_size)
        if mark == b"ARRO":  # it may be compressed, in batches that are alike
            reader = pa.ipc.open_file(file)
            size = reader.num_record_batches and reader.num_record_batches * reader.get_batch(0).nbytes
        limits.check_bytes(size, f"{path}'s contents")
        file.seek(0)
        is_stream = mark == b"\xff" * 4
        arrow = pa.ipc.open_stream(file).read_all() if is_stream else feather.read_table(file)
        arrow.validate(full=True)
        return as_table(arrow, path.name)


def parquet_files(folder: Path) -> list[Path]:
    """At any depth. Hidden files and markers such as _SUCCESS are not data."""
    from pyarrow import dataset

    with reading(folder, pa.ArrowException):
        found = map(Path, dataset.dataset(folder, pa.schema([]), "parquet").files)
    return sorted((path for path in found if path.suffix in (".parquet", ".pq")), key=natural_order)


def with_keys(arrow: pa.Table, keys: dict[str, Any]) -> pa.Table:
    """Where pandas had them. Or else in front, since the last column is the default target."""
    for key, value in keys.items():
        if key not in arrow.column_names:
            arrow = arrow.add_column(0, key, pa.repeat(value, len(arrow)))
    order = [column["field_name"] for column in (arrow.schema.pandas_metadata or {}).get("columns", ())]
    return arrow.select(order) if sorted(order) == sorted(arrow.column_names) else arrow


def partition_keys(paths: Sequence[Path], folder: Path, name: str) -> dict[Path, dict[str, Any]]:
    """Of each file, from its folders named key=value."""
    from pyarrow import dataset

    with reading(name, pa.ArrowException):
        whole = dataset.dataset(list(map(str, paths)), partitioning="hive", partition_base_dir=str(folder))
        parts = whole.get_fragments()
        return {Path(one.path): dataset.get_partition_keys(one.partition_expression) for one in parts}


def read_partitions(paths: Sequence[Path], folder: Path, name: str) -> Table:
    """The partitions' keys become columns."""
    limits.check_bytes(sum(decoded_bytes(parquet_metadata(path)) for path in paths), f"{name} as a table")
    parts = []
    for path, own in partition_keys(paths, folder, name).items():
        with reading(path, pa.ArrowException):
            if len(arrow := _whole(path)) or len(paths) == 1:  # Spark writes empty parts
                parts.append(as_table(with_keys(arrow, own), path.name))
    return join(parts or [read_parquet(paths[0], {})], own_name(name))
