"""A small table of results, from a frame, a mapping of columns, or files of any kind."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gengap.errors import InputError
from gengap.formats import registry, tables
from gengap.formats.names import train_and_test
from gengap.formats.options import ReadOptions
from gengap.formats.parquet import open_parquet
from gengap.formats.tables import Table


def _from_mapping(source: Mapping[Any, Any], name: str) -> Table:
    """Single values are left aside. `DataFrame.to_dict` keys each column's cells by the index."""
    cells = [list(one.values()) if isinstance(one, dict) else one for one in source.values()]
    cells = [list(one) if isinstance(one, list | tuple) else np.asarray(one).tolist() for one in cells]
    columns = {str(key): one for key, one in zip(source, cells, strict=True) if isinstance(one, list)}
    if len(set(map(len, columns.values()))) > 1:
        lengths = ", ".join(f"{key!r} {len(one):,}" for key, one in columns.items())
        raise InputError(f"The columns of {name} must have one length, but have: {lengths}.")
    return tables.from_columns(name, list(columns), list(map(tables.as_column, columns.values())))


def _from_content(content: registry.Content, name: str) -> Table:
    """A file's content as one table. If it has training and test arrays, the test ones are taken."""
    if isinstance(content, Table):
        return content
    train, test = train_and_test(list(content))
    return _from_mapping({key: content[key].whole() for key in test or train if content[key].shape}, name)


def as_table(source: Any, name: str) -> Table:
    """A frame, or a mapping of columns."""
    return _from_mapping(source, name) if isinstance(source, Mapping) else tables.from_frame(source, name)


def read_table(paths: Sequence[Path], folder: Path | None, name: str, options: ReadOptions) -> Table:
    """`folder` holds the files' partitions."""
    if folder:
        return open_parquet(paths, folder, name, may_stream=False)
    parts = [_from_content(registry.read(path, options), path.name) for path in paths]
    return tables.join(parts, name)
