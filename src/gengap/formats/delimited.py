"""Reading CSV and other delimited text."""

import csv
import re
from pathlib import Path

from gengap.errors import InputError
from gengap.formats import dialect
from gengap.formats.files import read_bytes
from gengap.formats.lines import LINE_END, Body, read_cells
from gengap.formats.options import ReadOptions
from gengap.formats.tables import Table, tidy
from gengap.formats.text import decode
from gengap.formats.totals import without_totals


def _header_names(layout: dialect.Layout, last_is_empty: bool) -> list[str] | None:
    """Fit the header to the body: either may end in a delimiter, and R gives its row names no heading."""
    names = layout.names
    if names and len(names) < layout.width:
        return [*names, ""] if last_is_empty else ["", *names]
    return names and names[: layout.width]


def read_delimited(path: Path, options: ReadOptions) -> Table:
    text, encoding = decode(read_bytes(path), options.get("encoding"), path)
    text = dialect.unwrapped(text)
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
    if not body.strip():
        raise InputError(f"{path} has a header, but no rows of data.")
    above = len(re.findall(LINE_END, text[: starts[layout.first_row]])) + bool(declared)
    arrays, notes = read_cells(Body(body, delimiter, layout.width, str(path), above))
    empty = not any(row[-1] for row in rows[layout.first_row :] if len(row) == layout.width)
    table = tidy(str(path), _header_names(layout, empty), arrays)
    table.doubtful_points = delimiter == ";"
    table.stated_units = layout.units
    table.notes += notes
    kind = dialect.DELIMITERS.get(delimiter, repr(delimiter))
    table.notes.insert(0, f"{path.name}: {kind}-separated, {encoding}, {layout.description}.")
    return without_totals(table)
