"""Readers for tables: delimited text, JSON Lines, Parquet, workbooks and data frames."""

import csv
import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gengap import limits
from gengap.data import dialect
from gengap.data.cells import MISSING_TEXT
from gengap.data.files import read_bytes, reading
from gengap.data.options import ReadOptions
from gengap.data.roles import match_name
from gengap.errors import InputError, first_line, listing, require

TEXT = pa.large_string()


@dataclass
class Table:
    """Named columns, typed or still text."""

    name: str
    columns: dict[str, pa.Array]
    notes: list[str] = field(default_factory=list)
    doubtful_points: bool = False  # whether the point in a cell such as 1.234 may mark thousands

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))


def _tidy(name: str, names: Sequence[str] | None, arrays: Sequence[pa.Array]) -> Table:
    """Trim text; drop empty rows, empty unnamed columns and a closing row of totals."""
    arrays = [array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array for array in arrays]
    arrays = [array.dictionary_decode() if pa.types.is_dictionary(array.type) else array for array in arrays]
    labels = [label.strip() for label in names] if names else [None] * len(arrays)
    columns: list[tuple[str, pa.Array]] = []
    used, notes = None, []
    for label, array in zip(labels, arrays, strict=True):
        if pa.types.is_string(array.type) or array.type in (TEXT, pa.string_view(), pa.null()):
            array = pc.utf8_trim(array.cast(TEXT), " \0\t\r\n\u00a0\u200b\ufeff")
        filled = pc.not_equal(array, "").fill_null(False) if array.type == TEXT else array.is_valid()
        if label or pc.any(filled).as_py():
            columns.append((f"column {len(columns) + 1}" if label is None else label, array))
            used = filled if used is None else pc.or_(used, filled)
    if used is None or not pc.any(used).as_py():
        raise InputError(f"{name} has no rows of data.")
    columns = [(label or f"Unnamed: {place}", array) for place, (label, array) in enumerate(columns)]
    if repeated := [label for label, count in Counter(label for label, _ in columns).items() if count > 1]:
        raise InputError(f"{name} has more than one column named {listing(repeated)}. Rename or remove them.")
    table = {label: array if pc.all(used).as_py() else array.filter(used) for label, array in columns}
    first = next(iter(table.values()))
    closing = first[-1].as_py() if first.type == TEXT else None
    if (
        closing
        and re.fullmatch(r"(?i)(grand )?(totals?|sum):?", closing)
        and pc.index(first, closing).as_py() == len(first) - 1
    ):
        table = {label: array[:-1] for label, array in table.items()}
        notes.append(f"{name}: left out the closing row {closing!r}.")
    return Table(name, table, notes)


def _header_names(layout: dialect.Layout, last_is_empty: bool) -> list[str] | None:
    """Fit the header to the body: either may end in a delimiter, and R gives its row names no heading."""
    names = layout.names
    if names and len(names) < layout.width:
        return [*names, ""] if last_is_empty else ["", *names]
    return names and names[: layout.width]


def _describe(layout: dialect.Layout) -> str:
    skipped = f", {layout.skipped} title row(s) skipped" if layout.skipped else ""
    units = " and a row of units" if layout.units else ""
    return ("with a header" if layout.names else "no header") + units + skipped


def read_delimited(path: Path, options: ReadOptions) -> Table:
    text, encoding = dialect.decode(read_bytes(path), options.get("encoding"), str(path))
    delimiter = options.get("delimiter")
    if declared := re.match(r'(?i)"?sep=(.)"?[\r\n]+', text):
        text, delimiter = text[declared.end() :], delimiter or declared[1]
    csv.field_size_limit(max(csv.field_size_limit(), 2**24))
    words = {word: mark for mark, word in dialect.DELIMITERS.items()} | {"\\t": "\t"}
    delimiter = words.get(delimiter, delimiter) if delimiter else dialect.find_delimiter(text)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n':
        raise InputError(f"The delimiter must be one ASCII character or 'tab', not {delimiter!r}.")
    if delimiter == " ":
        text = dialect.squeeze(text)
    elif f'{delimiter} "' in text[: 2**20]:  # a blank before an opening quote, outside any quoted cell
        text = re.sub(rf'("[^"]*")|(?<={re.escape(delimiter)}) +(?=")', lambda found: found[1] or "", text)
    rows, starts = dialect.sample_rows(text, delimiter)
    layout = dialect.find_layout(rows, options.get("header"), str(path))
    if layout.names and any(layout.names[layout.width :]):
        raise InputError(
            f"{path}: the header has {len(layout.names)} cells, but most rows have {layout.width}."
        )
    body = text[starts[layout.first_row] :].encode()
    if not body.strip():
        raise InputError(f"{path} has a header, but no rows of data.")
    arrays = _parse(body, delimiter, layout.width, str(path))
    empty = not any(row[-1] for row in rows[layout.first_row :] if len(row) == layout.width)
    table = _tidy(str(path), _header_names(layout, empty), arrays)
    table.doubtful_points = delimiter == ";"
    kind = dialect.DELIMITERS.get(delimiter, repr(delimiter))
    table.notes.insert(0, f"{path.name}: {kind}-separated, {encoding}, {_describe(layout)}.")
    return table


def _parse(body: bytes, delimiter: str, width: int, where: str) -> list[pa.Array]:
    ragged: list[Any] = []

    def on_ragged(row: Any) -> str:
        if row.text.strip(f"{delimiter} \t") and not row.text.startswith("#"):
            ragged.append(row)
            return "error"
        return "skip"

    names = [str(place) for place in range(width)]
    with reading(where):
        try:
            return pyarrow.csv.read_csv(
                pa.BufferReader(body + b"\n"),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**25),
                pyarrow.csv.ParseOptions(
                    delimiter=delimiter, newlines_in_values=True, invalid_row_handler=on_ragged
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT)),
            ).columns
        except pa.ArrowInvalid as error:
            if not ragged:
                raise
            row = ragged[0]
            raise InputError(
                f"{where}: data row {row.number} has {row.actual_columns} cells where the others have "
                f"{width}: {row.text[:60]!r}. Mend or remove that row, or give --delimiter."
            ) from error


def _column(values: Any) -> pa.Array:
    """Typed if the values agree on a type, and text otherwise."""
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        return pa.array([None if value is None else str(value) for value in values], TEXT)


def _flatten(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        flat |= _flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def read_json(path: Path, options: ReadOptions) -> Table:
    """One object a line, with any comment lines, or one array of objects."""
    text, _ = dialect.decode(read_bytes(path), options.get("encoding"), str(path))
    decoder, gap, place = json.JSONDecoder(), re.compile(r"(?:[\s,]+|(?:#|//).*)*"), 0
    records: list[dict[str, Any]] = []
    with reading(path, RecursionError):
        while (place := gap.match(text, place).end()) < len(text):  # type: ignore[union-attr]
            value, place = decoder.raw_decode(text, place)
            for record in value if isinstance(value, list) else [value]:
                if not isinstance(record, dict):
                    raise InputError(
                        f"{path}: record {len(records) + 1} is not a JSON object with named fields."
                    )
                records.append(_flatten(record))
        names = list(dict.fromkeys(key for record in records for key in record))
        limits.check_bytes(8.0 * len(names) * len(records), f"{path} as a table")
        return _tidy(str(path), names, [_column([record.get(name) for record in records]) for name in names])


def _sheet_column(cells: list[Any]) -> pa.Array:
    present = [None if str(cell).strip() in MISSING_TEXT else cell for cell in cells]
    if {type(cell) for cell in present} - {type(None)} in ({int}, {float}, {int, float}):
        return _column(present)
    return pa.array(map(str, cells), TEXT)


def read_workbook(path: Path, options: ReadOptions) -> Table:
    openpyxl = require("openpyxl", "excel", f"Reading {path}")
    with reading(path, KeyError, SyntaxError, TypeError), path.open("rb") as file:
        book, sheets = openpyxl.load_workbook(file, read_only=True, data_only=True), {}
        wanted = options.get("sheet")
        for sheet in [book[match_name(wanted, book.sheetnames, str(path), "sheet")]] if wanted else book:
            sheet.reset_dimensions()  # some writers record them wrongly
            cells = [["" if cell is None else cell for cell in row] for row in sheet.values]
            if (
                wanted
                or len(book.sheetnames) == 1
                or (sheet.sheet_state == "visible" and sum(len(row) - row.count("") > 1 for row in cells) > 3)
            ):
                sheets[sheet.title] = cells
    if len(sheets) != 1:
        raise InputError(
            f"{path} has {len(sheets)} sheets with a table. Choose from {listing(book.sheetnames)} with "
            "--sheet."
        )
    ((title, cells),) = sheets.items()
    width = max(map(len, cells), default=0)
    cells = [row + [""] * (width - len(row)) for row in cells]
    shown = [[str(cell).strip() for cell in row] for row in cells[: dialect.SAMPLE_ROWS]]
    layout = dialect.find_layout(shown, options.get("header"), str(path))
    arrays = [_sheet_column([row[place] for row in cells[layout.first_row :]]) for place in range(width)]
    table = _tidy(str(path), layout.names, arrays)
    table.doubtful_points = True  # for numbers that were typed as text
    table.notes.insert(0, f"{path.name}: sheet {title!r}, {_describe(layout)}.")
    return table


def read_parquet(path: Path, options: ReadOptions) -> Table:
    from pyarrow import parquet

    with reading(path, pa.ArrowException), parquet.ParquetFile(path) as file:
        limits.check_bytes(8.0 * file.metadata.num_rows * file.metadata.num_columns, f"{path} as a table")
        return from_frame(file.read(), str(path))


def is_frame(value: object) -> bool:
    return hasattr(value, "columns") and not isinstance(value, Table)


def from_frame(frame: Any, name: str) -> Table:
    """A pandas, Polars or Arrow table."""
    if hasattr(frame, "iloc"):
        arrays = [_column(frame.iloc[:, place]) for place in range(frame.shape[1])]
        return _tidy(name, [str(label) for label in frame.columns], arrays)
    try:
        table = pa.table(frame).flatten()
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise InputError(f"Cannot read {name} as a table: {first_line(error)}.") from error
    return _tidy(name, table.column_names, table.columns)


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
            same = len({part.type for part in parts}) == 1
            columns[label] = pa.concat_arrays(parts if same else [part.cast(TEXT) for part in parts])
    return Table(name, columns, first.notes, first.doubtful_points)


READERS = {"text": read_delimited, "json": read_json, "xlsx": read_workbook, "parquet": read_parquet}
