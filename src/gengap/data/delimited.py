"""Reading CSV and other delimited text."""

import csv
import re
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from gengap.data import dialect
from gengap.data.files import read_bytes, reading
from gengap.data.options import ReadOptions
from gengap.data.tables import TEXT, Table, tidy
from gengap.errors import InputError


def _header_names(layout: dialect.Layout, last_is_empty: bool) -> list[str] | None:
    """Fit the header to the body: either may end in a delimiter, and R gives its row names no heading."""
    names = layout.names
    if names and len(names) < layout.width:
        return [*names, ""] if last_is_empty else ["", *names]
    return names and names[: layout.width]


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
    table = tidy(str(path), _header_names(layout, empty), arrays)
    table.doubtful_points = delimiter == ";"
    kind = dialect.DELIMITERS.get(delimiter, repr(delimiter))
    table.notes.insert(0, f"{path.name}: {kind}-separated, {encoding}, {layout.description}.")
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
