"""A table of named columns: tidied, made from a data frame, or joined from shards."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gengap.arrays import Array
from gengap.errors import InputError, listing, reading
from gengap.notes import decide
from gengap.rows.base import Rows

TEXT = pa.large_string()
_WRITTEN: dict[str, Callable[[Any], str]] = {
    "pandas.interval": "{left} to {right}".format_map,
    "arrow.uuid": str,
}


@dataclass
class Table:
    """Named columns, typed or still text."""

    name: str
    columns: Mapping[str, pa.Array]
    doubtful_points: bool = False  # whether the point in a cell such as 1.234 may mark thousands
    typed: bool = False  # whether its source has types, so that text is meant as text
    in_memory: bool = False  # whether its source is the user's own data frame
    categorical: frozenset[str] = frozenset()  # the columns that its source marks as categories
    index: frozenset[str] = frozenset()  # the last columns, which are the index of a pandas frame
    classes: dict[str, tuple[str, ...]] = field(default_factory=dict)  # declared values of a column, in order
    stated_units: dict[str, str] = field(default_factory=dict)  # in a row under the header
    head: "Table | None" = None  # the first rows of the columns that stay on disk
    source: Callable[[], Any] | None = None  # makes the frame of `given`, before any selection
    rows: Array | None = None  # which rows of that frame are selected; None for all

    def is_on_disk(self, name: str) -> bool:
        return self.head is not None and name in self.head.columns

    def streamed(self, widths: Mapping[str, int]) -> Rows:
        """These columns of `head`, each with its width, as rows that are decoded a batch at a time."""
        raise NotImplementedError

    def texts(self) -> dict[str, pa.Array]:
        held = {name: self.columns[name] for name in self.columns if not self.is_on_disk(name)}
        return {name: array for name, array in held.items() if array.type == TEXT}

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def select(self, index: Array) -> "Table":
        """The rows with these numbers, which increase."""
        if len(index) == len(self):
            return self
        return replace(
            self, columns=self._taken(index), rows=index if self.rows is None else self.rows[index]
        )

    def _taken(self, index: Array) -> Mapping[str, pa.Array]:
        return {name: array.take(index) for name, array in self.columns.items()}

    def only(self, kept: Any) -> "Table":
        """The rows where `kept` is true."""
        return self.select(np.flatnonzero(kept))

    def given(self) -> Any:
        """The frame that the user's own script would have. Its columns match ours by place, not by name."""
        import narwhals as nw

        if self.source is None:
            frame = pa.table({name: self.columns[name] for name in self.columns}).to_pandas()
            return frame.astype(dict.fromkeys(self.categorical, "category"))
        frame = self.source()
        return frame if self.rows is None else nw.from_native(frame, eager_only=True)[self.rows].to_native()


def bytes_of(texts: pa.Array) -> Array:
    """The buffer of all its characters, in which it is quick to see which ones cannot occur."""
    return np.frombuffer(texts.buffers()[2] or b"", np.uint8)


def may_have_blanks(texts: pa.Array) -> bool:
    """False if all its characters are visible and in ASCII."""
    return bool(bytes_of(texts).view(np.int8).min(initial=127) <= ord(" "))


def in_one_piece(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Join an Arrow array's chunks, with no copy if there is only one."""
    if not isinstance(array, pa.ChunkedArray):
        return array
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def plain(array: pa.Array) -> pa.Array:
    """In one piece, with categories spelt out and text trimmed."""
    array = in_one_piece(array)
    if pa.types.is_dictionary(array.type):
        return plain(array.dictionary).take(array.indices)
    if isinstance(array, pa.ExtensionArray):
        if array.type.extension_name == "pandas.period":
            return pa.array(array.to_pandas().dt.start_time)
        written = _WRITTEN.get(array.type.extension_name)
        return as_text(one and written(one) for one in array.to_pylist()) if written else plain(array.storage)
    if array.type == pa.float16():  # for which Arrow has few functions
        return array.cast(pa.float32())
    if array.type in (pa.string(), TEXT, pa.string_view(), pa.null()):
        array = array.cast(TEXT)
        if not may_have_blanks(array):
            return array
        trimmed = pc.utf8_trim(array, " \0\t\r\n\u00a0\u200b\ufeff")
        return array if trimmed.equals(array) else trimmed  # so that `source` holds no second copy
    return array


def filled(array: pa.Array) -> Array:
    """Whether each cell holds anything."""
    found = pc.not_equal(array, "").fill_null(False) if array.type == TEXT else array.is_valid()
    return found.to_numpy(zero_copy_only=False)


def from_columns(name: str, names: Sequence[str], arrays: Sequence[pa.Array], **facts: Any) -> Table:
    """Make a table, with names and text trimmed. `facts` are its other fields."""
    names = [label.strip() or f"Unnamed: {place}" for place, label in enumerate(names)]
    if repeated := [label for label, count in Counter(names).items() if count > 1]:
        raise InputError(f"{name} has more than one column named {listing(repeated)}. Rename or remove them.")
    if not names or not len(arrays[0]):
        raise InputError(f"{name} has no rows of data.")
    marked = [label for label, array in zip(names, arrays, strict=True) if pa.types.is_dictionary(array.type)]
    columns = dict(zip(names, map(plain, arrays), strict=True))
    return Table(name, columns, categorical=frozenset(marked), **facts)


def without_empty_rows(table: Table) -> Table:
    used = np.zeros(len(table), bool)
    for array in table.columns.values():
        used |= filled(array)
        if used.all():
            return table
    if not used.any():
        raise InputError(f"{table.name} has no rows of data.")
    if empty := int((~used).sum()):
        decide("empty-rows", "{file}: left out {rows:,} empty row(s).", file=table.name, rows=empty)
    return table.only(used)


def as_text(values: Iterable[Any]) -> pa.Array:
    return pa.array([None if value is None else str(value) for value in values], TEXT)


def as_column(values: Any) -> pa.Array:
    """Typed if the values agree on a type, and text otherwise."""
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        return as_text(values)


def is_frame(value: object) -> bool:
    return hasattr(type(value), "columns")


def _series_as_column(series: Any) -> pa.Array:
    try:
        return as_column(series.to_list()) if str(series.dtype) == "Object" else series.to_arrow()
    except (pa.ArrowException, OverflowError, TypeError):
        return as_column(series.to_list())


def from_frame(frame: Any, name: str) -> Table:
    """A pandas, Polars or Arrow table. Every row stays, since its labels may be given apart."""
    import narwhals as nw

    try:
        wrapped = nw.from_native(frame, eager_only=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError(f"{name} has more than one column of a name. Rename them. {error}") from error
    except TypeError as error:
        raise InputError(
            f"{name} is a {type(frame).__name__}. Give a pandas, Polars or Arrow table that is in memory."
        ) from error
    arrays = list(map(_series_as_column, wrapped.iter_columns()))
    names = list(map(str, wrapped.columns))
    return from_columns(name, names, arrays, typed=True, in_memory=True, source=lambda: frame)


def check_aligned(first: Any, second: Any) -> None:
    """Refuse two pandas objects with one index in two orders. A default index only gets a note."""
    if not (hasattr(first, "iloc") and hasattr(second, "iloc")) or first.index.equals(second.index):
        return
    is_fresh = second.index.tolist() == list(range(len(second)))
    if set(first.index) != set(second.index):
        return
    if is_fresh:
        decide("by-position", "The pandas indexes are in different orders, and rows are paired by position.")
    else:
        raise InputError(
            "The labels and another argument have the same index in another order. Rows are paired by "
            "position, so align them first, or pass their values."
        )


def with_index(table: Table, frame: Any) -> Table:
    """A pandas index that has a name or holds dates says whose the rows are, or when they came."""
    levels = {}
    for place, name in enumerate(frame.index.names if hasattr(frame, "iloc") else ()):
        values = frame.index.get_level_values(place)
        if name is not None or values.dtype.kind == "M":
            levels["index" if name is None else str(name).strip()] = plain(as_column(values))
    levels = {name: array for name, array in levels.items() if name not in table.columns}
    return replace(table, columns={**table.columns, **levels}, index=frozenset(levels))


def _common_type(parts: Sequence[pa.Array]) -> pa.DataType:
    try:
        schemas = [pa.schema([("part", part.type)]) for part in parts]
        return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except pa.ArrowException:
        return TEXT


def _joined_frame(tables: Sequence[Table]) -> Any:
    import pandas as pd

    frames = [table.given() for table in tables]
    named = [frame.set_axis(list(table.columns), axis=1) for frame, table in zip(frames, tables, strict=True)]
    joined = pd.concat(named, ignore_index=True).set_axis(frames[0].columns, axis=1)
    return joined.astype(dict.fromkeys(frames[0].select_dtypes("category"), "category"))


def join(tables: Sequence[Table], name: str) -> Table:
    """Shards as one table, their columns matched by name."""
    if len(tables) == 1:
        return replace(tables[0], name=name)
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
    return replace(first, name=name, columns=columns, source=partial(_joined_frame, tables), rows=None)
