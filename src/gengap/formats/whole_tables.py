"""A small table of results, from a frame, a mapping of columns, or files of any kind."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from gengap.formats import files, tables
from gengap.formats.options import ReadOptions
from gengap.formats.table_files import READERS
from gengap.formats.tables import Table
from gengap.formats.tensors import read_arrays


def _by_columns(table: Table) -> Table:
    """A JSON object of whole columns arrives as one record of lists."""
    if len(table) != 1:
        return table
    record = {name: array[0].as_py() for name, array in table.columns.items()}
    columns = {name: cell for name, cell in record.items() if isinstance(cell, list)}
    if len({len(cells) for cells in columns.values()}) != 1:
        return table
    tidied = tables.tidy(table.name, list(columns), [tables.as_column(cells) for cells in columns.values()])
    return replace(tidied, notes=table.notes + tidied.notes)


def _listed(column: Any) -> Any:
    """`DataFrame.to_dict` keys each column's cells by the index."""
    return list(column.values()) if isinstance(column, dict) else np.asarray(column).tolist()


def open_table(source: Any, name: str, options: ReadOptions) -> Table:
    if tables.is_frame(source):
        return tables.from_frame(source, name)
    if isinstance(source, Mapping):
        whole = {str(key): tables.as_column([_listed(value)]) for key, value in source.items()}
        return _by_columns(Table(name, whole))
    parts = []
    for path in files.expand(source):
        kind = files.file_kind(path)
        if kind in files.TABLES:
            parts.append(_by_columns(READERS[kind](path, options)))
        else:
            arrays = read_arrays(path, kind, options.get("trust", False))
            whole = {
                key: pa.array([rows.read(slice(0, len(rows))).tolist()])
                for key, rows in arrays.items()
                if rows.shape
            }
            parts.append(_by_columns(Table(str(path), whole)))
    return parts[0] if len(parts) == 1 else tables.join(parts, str(source))
