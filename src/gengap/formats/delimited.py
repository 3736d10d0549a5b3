"""Reading CSV and other delimited text."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from gengap.arrays import Array
from gengap.errors import InputError
from gengap.formats import cells, dialect
from gengap.formats.contents import read_text
from gengap.formats.lines import LINE_END, Body, read_cells
from gengap.formats.options import ReadOptions
from gengap.formats.sheets import sheet_table
from gengap.formats.tables import Table, plain
from gengap.notes import decide


def _header(line: str, delimiter: str, width: int, last_is_empty: bool) -> list[str]:
    """Fit the header to the body: either may end in a delimiter, and R gives its row names no heading."""
    names = next(csv.reader(io.StringIO(line, newline=""), delimiter=delimiter))
    if len(names) < width:
        return [*names, ""] if last_is_empty else ["", *names]
    return names[:width]


def _frame(
    header: list[str] | None, arrays: Sequence[pa.Array], decimal: str | None, rows: Array, places: list[int]
) -> Any:
    """pandas reads the cells that we found, so that its rows are ours whatever else the file holds."""
    import pandas as pd

    columns = [arrays[place].take(rows) for place in places]
    decimal = decimal or cells.proved(map(plain, columns), cells.parse_numbers, ".,") or "."
    names = [header[place] if header else "" for place in places]
    text = io.BytesIO()
    pyarrow.csv.write_csv(
        pa.table(columns, names), text, pyarrow.csv.WriteOptions(include_header=bool(header))
    )
    text.seek(0)
    return pd.read_csv(
        text, header=0 if header else None, decimal=decimal, skip_blank_lines=False, low_memory=False
    )


def read_delimited(path: Path, options: ReadOptions, shards: int = 1) -> Table:
    text, encoding = read_text(path, options.get("encoding"))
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
    body = text[starts[layout.first_row] :]
    if not body or body.isspace():
        raise InputError(f"{path} has a header, but no rows of data.")
    above = len(re.findall(LINE_END, text[: starts[layout.first_row]])) + bool(declared)
    kind = dialect.DELIMITERS.get(delimiter, repr(delimiter))
    wording = "{file}: {delimiter}-separated, {encoding}, {layout}."
    decide("dialect", wording, file=path.name, delimiter=kind, encoding=encoding, layout=layout.description)
    line = text[starts[layout.header_row] : starts[layout.header_row + 1]]
    del text  # the body is a copy of it
    arrays = read_cells(Body(body, delimiter, layout.width, path, above))
    empty = not any(row[-1] for row in rows[layout.first_row :] if len(row) == layout.width)
    header = _header(line, delimiter, layout.width, empty) if layout.names else None
    table = sheet_table(path.name, header, arrays, partial(_frame, header, arrays, options.get("decimal")))
    return replace(table, doubtful_points=delimiter == ";", stated_units=layout.units)
