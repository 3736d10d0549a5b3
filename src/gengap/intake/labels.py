"""Labels and keys, from a column, an array or a file of their own."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gengap.arrays import Array
from gengap.columns.kinds import ColumnReader, list_of_labels
from gengap.columns.roles import find_column
from gengap.columns.unix_times import as_dates
from gengap.errors import InputError, listing, option
from gengap.formats import files, registry
from gengap.formats.names import LABEL_WORDS, has_name, match_name, words
from gengap.formats.options import ReadOptions, as_list
from gengap.formats.tables import TEXT, Table, as_column, from_columns, join
from gengap.intake.pairing import pair_rows
from gengap.rows.base import Rows
from gengap.samples.keys import Key, Role
from gengap.samples.labels import as_labels, concatenate

_LISTED = re.compile(r"""\[(['"].*['"])?\]""")
_CODE = re.compile(r"[A-Z]{2,4}")


def na_is_a_class(table: Table, names: set[str]) -> bool:
    """Whether "NA" is a class, not a missing value: in typed text, or among codes such as EU and APAC."""
    others = names - {""}
    return table.typed or (bool(others) and all(map(_CODE.fullmatch, others)) and not others & {"YES", "NO"})


def _as_text(reader: ColumnReader, name: str) -> Array:
    values = reader.read(name, "text").values
    array = reader.table.columns[name]
    if array.type != TEXT or not na_is_a_class(reader.table, set(values)):
        return values
    return np.where(array.to_numpy(zero_copy_only=False) == "NA", "NA", values)


def label_column(reader: ColumnReader, name: str, as_classes: bool = False) -> Array:
    """Numbers, or text with "" for missing. As classes, codes such as 1.1 and 1.10 stay apart."""
    column = reader.read(name)
    values = column.values
    if (
        column.kind == "text"
        and all(map(_LISTED.fullmatch, values[:50]))
        and any("," in cell for cell in values)
    ):
        raise list_of_labels(f"{reader.table.name}, column {name!r},")
    is_written = as_classes and column.kind == "number" and reader.table.columns[name].type == TEXT
    is_code = is_written and (values[np.isfinite(values)] % 1 != 0).any()
    return _as_text(reader, name) if column.kind in ("truth", "text") or is_code else values


def key_column(reader: ColumnReader, role: Role, name: str) -> Key:
    if role == "groups":
        return Key(role, name, _as_text(reader, name))
    column = as_dates(name, reader.read(name)) if role == "time" else reader.read(name)
    return Key(role, name, column.values, is_date=column.kind == "date")


def as_key(role: Role, name: str | None, value: Any) -> Key:
    if np.ndim(value) != 1 and np.shape(value)[1:] != (1,):
        raise InputError(f"{option(role)} must have one value a row, but has shape {np.shape(value)}.")
    if role != "time":
        return Key(role, name, as_labels(value))
    array = value if isinstance(value, pa.Array) else as_column(np.ravel(value))
    table = from_columns(option(role), [role], [array], typed=True)
    column = ColumnReader(table, {}).read(role)
    return Key(role, name, column.values, is_date=column.kind == "date")


def whole_labels(rows: Rows) -> Array:
    return as_labels(rows.read(slice(0, len(rows))) if rows.shape else 0)


def _from_arrays(path: Path, content: Mapping[str, Rows], wanted: list[Any]) -> Array:
    usual = [key for key in content if len(content) == 1 or words(key) & set(LABEL_WORDS)]
    key = usual[0] if len(usual) == 1 else match_name(str(*wanted[:1]), list(content), path.name, "array")
    return whole_labels(content[key])


def _from_table(table: Table, options: ReadOptions, inputs: object) -> Array:
    wanted = as_list(options.get("target"))
    key = as_list(options.get("key"))
    if not wanted and len(table.columns) > max(len(key), 1) + 1:
        raise InputError(
            f"{table.name} has the columns {listing(table.columns)}. Choose one with {option('target')}."
        )
    free = [name for name in table.columns if not has_name(name, key)] or list(table.columns)
    name = find_column(wanted[0], table) if wanted else free[-1]
    labels = label_column(ColumnReader(table, options), name)
    others = [other for other in table.columns if other != name]
    if not isinstance(inputs, Table) or not (others or key):
        return labels
    return labels[pair_rows(inputs, table, (list(inputs.columns), others), key)]


def read_labels(value: Any, options: ReadOptions, inputs: object = None) -> Array:
    """Labels given apart from the `inputs`: an array, a series, or files."""
    if not files.is_path(value):
        return as_labels(value)
    contents = {path: registry.read(path, options) for path in files.expand(value)}
    shards = [content for content in contents.values() if isinstance(content, Table)]
    if len(shards) == len(contents):
        return _from_table(join(shards, Path(value).name), options, inputs)
    if shards:
        raise InputError(f"The labels of {value} are partly tables and partly arrays.")
    wanted = as_list(options.get("target"))
    arrays = {path: content for path, content in contents.items() if not isinstance(content, Table)}
    parts = [_from_arrays(path, content, wanted) for path, content in arrays.items()]
    return concatenate(parts, str(value))
