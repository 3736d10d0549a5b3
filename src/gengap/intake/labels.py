"""Labels and keys, from a column, an array or a file of their own."""

import re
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
from gengap.formats.names import LABEL_WORDS, match_name, words
from gengap.formats.options import ReadOptions, as_list
from gengap.formats.tables import TEXT, Table, as_column, from_columns
from gengap.notes import decide
from gengap.rows.base import Rows
from gengap.samples.keys import Key, Role
from gengap.samples.labels import as_labels, concatenate

_LISTED = re.compile(r"""\[(['"].*['"])?\]""")
_CODE = re.compile(r"[A-Z]{2,4}")


def na_is_a_class(table: Table, names: set[str]) -> bool:
    """Where it cannot be a gap: in typed text, and among codes such as EU and APAC."""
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


def key_column(reader: ColumnReader, role: Role, name: str, is_declared: bool = True) -> Key:
    if role == "groups":
        return Key(role, name, _as_text(reader, name), is_declared)
    column = as_dates(name, reader.read(name)) if role == "time" else reader.read(name)
    return Key(role, name, column.values, is_declared, column.kind == "date")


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


def _places(labels: Table, target: str, inputs: Table) -> Array | slice:
    """Of the inputs' rows among the labels', by an identifier that both tables have."""
    for key in [name for name in labels.columns if name != target and name in inputs.columns]:
        theirs, ours = (ColumnReader(table, {}).read(key, "text").values for table in (labels, inputs))
        places = {cell: place for place, cell in enumerate(theirs)}
        if len(places) < len(theirs) or not places.keys() >= set(ours) or np.array_equal(theirs, ours):
            continue
        if not key.startswith(("Unnamed: ", "__index_level")):
            decide(
                "matched-labels",
                "The labels of {name} are matched to the rows by {key!r}.",
                name=labels.name,
                key=key,
            )
            return np.array([places[cell] for cell in ours])
        if list(places) != list(map(str, range(len(places)))):  # a fresh index says nothing
            raise InputError(
                f"{labels.name} and {inputs.name} have the same unnamed index in another order. Name it in "
                "both, to match rows by it; or remove it, to match them by position."
            )
    return slice(None)


def _from_file(path: Path, options: ReadOptions, inputs: object) -> Array:
    wanted = as_list(options.get("target"))
    content = registry.read(path, options)
    if not isinstance(content, Table):
        usual = [key for key in content if len(content) == 1 or words(key) & set(LABEL_WORDS)]
        key = usual[0] if len(usual) == 1 else match_name(str(*wanted[:1]), list(content), path.name, "array")
        return whole_labels(content[key])
    if not wanted and len(content.columns) > 2:
        raise InputError(
            f"{path.name} has the columns {listing(content.columns)}. Choose one with {option('target')}."
        )
    name = find_column(wanted[0], content) if wanted else list(content.columns)[-1]
    places = _places(content, name, inputs) if isinstance(inputs, Table) else slice(None)
    return label_column(ColumnReader(content, options), name)[places]


def read_labels(value: Any, options: ReadOptions, inputs: object = None) -> Array:
    """Labels given apart from the `inputs`: an array, a series, or a file."""
    if not files.is_path(value):
        return as_labels(value)
    return concatenate([_from_file(path, options, inputs) for path in files.expand(value)], str(value))
