"""A table of named columns: tidied, made from a data frame, or joined from shards."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from gengap.errors import InputError, first_line, listing, reading

TEXT = pa.large_string()


@dataclass
class Table:
    """Named columns, typed or still text."""

    name: str
    columns: Mapping[str, pa.Array]
    notes: list[str] = field(default_factory=list)
    doubtful_points: bool = False  # whether the point in a cell such as 1.234 may mark thousands
    typed: bool = False  # whether its source has types, so that text is meant as text
    categorical: frozenset[str] = frozenset()  # the columns that its source marks as categories
    frame: Any = None  # the user's own data frame, with the same rows and columns
    index: frozenset[str] = frozenset()  # the columns that pandas stored as its index
    classes: dict[str, tuple[str, ...]] = field(default_factory=dict)  # declared values of a column, in order
    stated_units: dict[str, str] = field(default_factory=dict)  # in a row under the header
    head: "Table | None" = None  # the first rows of the columns that stay on disk

    def is_on_disk(self, name: str) -> bool:
        return self.head is not None and name in self.head.columns

    def texts(self) -> dict[str, pa.Array]:
        held = {name: self.columns[name] for name in self.columns if not self.is_on_disk(name)}
        return {name: array for name, array in held.items() if array.type == TEXT}

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def only(self, kept: Any) -> "Table":
        """The rows where `kept` is true."""
        return replace(self, columns={name: array.filter(kept) for name, array in self.columns.items()})


def _plain(array: pa.Array) -> pa.Array:
    """In one piece, with categories spelt out and text trimmed."""
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    array = array.storage if isinstance(array, pa.ExtensionArray) else array
    array = array.dictionary_decode() if pa.types.is_dictionary(array.type) else array
    if pa.types.is_string(array.type) or array.type in (TEXT, pa.string_view(), pa.null()):
        return pc.utf8_trim(array.cast(TEXT), " \0\t\r\n\u00a0\u200b\ufeff")
    return array


def _check_distinct(labels: Sequence[str], name: str) -> None:
    if repeated := [label for label, count in Counter(labels).items() if count > 1]:
        raise InputError(f"{name} has more than one column named {listing(repeated)}. Rename or remove them.")


def tidy(name: str, names: Sequence[str] | None, arrays: Sequence[pa.Array]) -> Table:
    """Trim text; drop empty rows and empty unnamed columns."""
    labels = [label.strip() for label in names] if names else [None] * len(arrays)
    columns: list[tuple[str, pa.Array]] = []
    used, notes = None, []
    for label, array in zip(labels, map(_plain, arrays), strict=True):
        filled = pc.not_equal(array, "").fill_null(False) if array.type == TEXT else array.is_valid()
        if label or pc.any(filled).as_py():
            columns.append((f"column {len(columns) + 1}" if label is None else label, array))
            used = filled if used is None else pc.or_(used, filled)
    if used is None or not pc.any(used).as_py():
        raise InputError(f"{name} has no rows of data.")
    columns = [(label or f"Unnamed: {place}", array) for place, (label, array) in enumerate(columns)]
    _check_distinct([label for label, _ in columns], name)
    table = {label: array if pc.all(used).as_py() else array.filter(used) for label, array in columns}
    if empty := len(used) - pc.sum(used).as_py():
        notes.append(f"{name}: left out {empty:,} empty row(s).")
    return Table(name, table, notes)


def as_column(values: Any) -> pa.Array:
    """Typed if the values agree on a type, and text otherwise."""
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        return pa.array([None if value is None else str(value) for value in values], TEXT)


def is_frame(value: object) -> bool:
    return hasattr(value, "columns") and not isinstance(value, Table)


def _columns_of(frame: Any, name: str) -> tuple[list[str], list[pa.Array]]:
    if hasattr(frame, "iloc"):
        arrays = [as_column(frame.iloc[:, place]) for place in range(frame.shape[1])]
        return [str(label) for label in frame.columns], arrays
    try:
        table = pa.table(frame).flatten()
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise InputError(f"Cannot read {name} as a table: {first_line(error)}.") from error
    return table.column_names, table.columns


def from_frame(frame: Any, name: str, whole: bool = False) -> Table:
    """A pandas, Polars or Arrow table. With `whole`, every row stays, and the table keeps the frame."""
    names, arrays = _columns_of(frame, name)
    marked = zip(names, arrays, strict=True)
    categorical = frozenset(label.strip() for label, array in marked if pa.types.is_dictionary(array.type))
    if whole and names and len(arrays[0]):
        names = [label.strip() for label in names]
        _check_distinct(names, name)
        table = Table(name, dict(zip(names, map(_plain, arrays), strict=True)), frame=frame)
    else:
        table = tidy(name, names, arrays)
    return replace(table, typed=True, categorical=categorical)


def _common_type(parts: Sequence[pa.Array]) -> pa.DataType:
    try:
        schemas = [pa.schema([("part", part.type)]) for part in parts]
        return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except pa.ArrowException:
        return TEXT


def join(tables: Sequence[Table], name: str) -> Table:
    """Shards as one table, their columns matched by name."""
    first, columns = tables[0], {}
    for table in tables:
        if different := table.columns.keys() ^ first.columns.keys():
            raise InputError(
                f"{table.name} and {first.name} differ in the columns {listing(sorted(different))}."
            )
    for label in first.columns:
        parts = [table.columns[label] for table in tables]
        with reading(f"column {label!r} of {name}", pa.ArrowException):
            kind = _common_type(parts)
            columns[label] = pa.concat_arrays([part.cast(kind, safe=False) for part in parts])
    notes = [note for table in tables for note in table.notes]
    return replace(first, name=name, columns=columns, notes=notes)
