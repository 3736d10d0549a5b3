"""Columns that name a row, or the owner of several, and so are no features."""

import re

import numpy as np
import pyarrow as pa

from gengap.columns.kinds import Column, ColumnReader
from gengap.formats.names import words
from gengap.formats.tables import TEXT, Table

_INDEX = re.compile(
    r"(?i)unnamed: 0(\.\d)?|__index_level_\d+__|index|idx|id|uuid|row ?_?(names?|id|number)|#"
)
_OWNERS = ("patient", "subject", "participant", "user", "customer", "speaker", "session", "document")
FEWEST_OWNERS = 10  # fewer are more likely to be categories


def is_identifier(name: str, column: Column, first: bool) -> bool:
    values = column.values
    if column.kind == "text":
        return bool(_INDEX.fullmatch(name)) or len(set(values)) >= max(len(values) / 2, 25)
    if column.kind != "number" or (values != np.round(values))[~np.isnan(values)].any():
        return False
    counts_rows = first and len(values) >= 20 and values[0] in (0, 1) and (np.diff(values) == 1).all()
    named = "id" in words(name) and 2 * len(np.unique(values)) >= len(values)
    return bool(_INDEX.fullmatch(name) or named or counts_rows)


def names_rows(name: str, reader: ColumnReader) -> bool:
    """Whether a column is an index or an identifier. Free text is neither."""
    table = reader.table
    array = table.columns[name]
    if pa.types.is_integer(array.type) or (array.type == TEXT and reader.is_numeric(name)):
        return is_identifier(name, reader.read(name), name == next(iter(table.columns)))
    named = "id" in words(name) and array.type == TEXT and 2 * len(array.unique()) >= len(array)
    return bool(_INDEX.fullmatch(name) or named)


def names_groups(name: str, table: Table) -> bool:
    """Whether a column is an identifier with repeats, such as a patient's."""
    if "id" not in words(name) and name.casefold() not in _OWNERS:
        return False
    array = table.columns[name]
    is_discrete = array.type == TEXT or pa.types.is_integer(array.type)
    return is_discrete and FEWEST_OWNERS <= len(array.unique()) <= 0.9 * len(array)
