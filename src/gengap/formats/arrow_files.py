"""Arrow tables and Feather files, with what pandas and Hugging Face record in them."""

import json
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from gengap import limits
from gengap.errors import reading
from gengap.formats.contents import read_bytes
from gengap.formats.options import ReadOptions
from gengap.formats.tables import Table, from_columns


def _hub_features(schema: pa.Schema) -> dict[str, Any]:
    with suppress(KeyError, TypeError, ValueError):
        features = json.loads((schema.metadata or {})[b"huggingface"])["info"]["features"]
        return {name: kind for name, kind in dict(features).items() if isinstance(kind, dict)}
    return {}


def _frame(arrow: pa.Table, index: frozenset[str]) -> Any:
    """The table as `pandas.read_parquet` gives it, but with the stored index as columns."""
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
