"""A small table of results, from a frame, a mapping of columns, or files of any kind."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gengap.errors import InputError
from gengap.formats import files, registry, tables
from gengap.formats.options import ReadOptions
from gengap.formats.tables import Table


def _from_mapping(source: Mapping[Any, Any], name: str) -> Table:
    """Single values are left aside. `DataFrame.to_dict` keys each column's cells by the index."""
    cells = [
        list(one.values()) if isinstance(one, dict) else np.asarray(one).tolist() for one in source.values()
    ]
    columns = {str(key): one for key, one in zip(source, cells, strict=True) if isinstance(one, list)}
    if len(set(map(len, columns.values()))) > 1:
        lengths = ", ".join(f"{key!r} {len(one):,}" for key, one in columns.items())
        raise InputError(f"The columns of {name} must have one length, but have: {lengths}.")
    return tables.from_columns(name, list(columns), list(map(tables.as_column, columns.values())))


def _as_table(content: registry.Content, name: str) -> Table:
    if isinstance(content, Table):
        return content
    return _from_mapping(
        {key: rows.read(slice(0, len(rows))) for key, rows in content.items() if rows.shape}, name
    )


def open_table(source: Any, name: str, options: ReadOptions) -> Table:
    if tables.is_frame(source):
        table = tables.from_frame(source, name)
    elif isinstance(source, Mapping):
        table = _from_mapping(source, name)
    else:
        parts = [_as_table(registry.read(path, options), path.name) for path in files.expand(source)]
        table = parts[0] if len(parts) == 1 else tables.join(parts, files.own_name(source))
    return tables.without_empty_rows(table)
