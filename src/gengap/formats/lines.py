"""The cells of delimited text. Every line is read, counted in a note, or refused by its number."""

import csv
import io
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gengap.errors import InputError, option, reading
from gengap.formats.dialect import is_numeric
from gengap.formats.tables import TEXT, in_one_piece
from gengap.notes import decide

LINE_END = r"\r\n|\r|\n"
FEW_VALUES = 50  # in a column of classes


@dataclass(frozen=True)
class Body:
    """The text below the header."""

    text: str
    delimiter: str
    width: int
    path: Path
    above: int  # lines of the file

    @cached_property
    def lines(self) -> list[str]:
        return re.split(LINE_END, self.text)

    def is_blank(self, line: str) -> bool:
        return not line.strip(f"{self.delimiter} \t")


class Parsed(NamedTuple):
    columns: list[pa.Array]
    comments: list[str]
    ragged: list[Any]  # pyarrow's account of each row with another number of cells


def _parse(body: Body, quoted: bool) -> Parsed:
    comments: list[str] = []
    ragged: list[Any] = []

    def on_ragged(row: Any) -> str:
        if row.text.startswith("#") and "\n" not in row.text.rstrip():
            comments.append(row.text)
        elif not body.is_blank(row.text):
            ragged.append(row)
        return "skip"

    names = [str(place) for place in range(body.width)]
    with reading(body.path):
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body.text.encode() + b"\n"),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**25),
            pyarrow.csv.ParseOptions(
                delimiter=body.delimiter,
                quote_char='"' if quoted else False,
                newlines_in_values=True,
                invalid_row_handler=on_ragged,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT), check_utf8=False),
        )
    return Parsed(table.columns, comments, ragged)


def _are_rows(lines: list[str], body: Body, classes: list[set[str]]) -> bool:
    """Whether the lines of one record are each a full row, with a number or a class in its place."""
    rows = [[cell.strip('" ') for cell in line.split(body.delimiter)] for line in lines if line.strip()]
    if len(rows) < 2 or body.width < 2 or any(len(row) != body.width for row in rows):
        return False
    columns = zip(zip(*rows, strict=True), classes, strict=True)
    return any(all(map(is_numeric, cells)) or set(cells) <= known for cells, known in columns)


def _stray_quote(body: Body, parsed: Parsed) -> int | None:
    """The line, from 0, on which a quote opens and swallows other rows."""
    if '"' not in body.text:
        return None
    spans = any(pc.any(pc.match_substring_regex(column, LINE_END)).as_py() for column in parsed.columns)
    if not spans and not parsed.ragged:
        return None
    distinct = [column.unique() for column in parsed.columns]
    classes = [set(values.to_pylist()) - {""} if len(values) <= FEW_VALUES else set() for values in distinct]
    text = (
        re.sub(rf'" +(?={re.escape(body.delimiter)}|[\r\n]|$)', '"', body.text)
        if body.delimiter != " "
        else body.text
    )
    reader = csv.reader(io.StringIO(text + "\n\n", newline=""), delimiter=body.delimiter, strict=True)
    while True:
        start = reader.line_num
        try:
            if next(reader, None) is None:
                return None
        except csv.Error:
            if reader.line_num > start + 1:
                return start
        if _are_rows(body.lines[start : reader.line_num], body, classes):
            return start


def _without_quoting(body: Body, line: int) -> Parsed:
    """Parse with quotes as ordinary text. That is refused unless every line is then a full row."""
    parsed = _parse(body, quoted=False)
    if parsed.ragged:
        raise InputError(
            f"{body.path}: a quote on line {body.above + line + 1} is not closed where its cell ends, and "
            "would swallow the rows after it. Close, double or remove that quote."
        )
    bare = [pc.replace_substring_regex(column, r'^"([^"]*)"$', r"\1") for column in parsed.columns]
    return parsed._replace(columns=bare)


def read_cells(body: Body) -> list[pa.Array]:
    parsed = _parse(body, quoted=True)
    if (line := _stray_quote(body, parsed)) is not None:
        parsed = _without_quoting(body, line)
        wording = "{file}: line {line} has a stray quote, so quotes are read as text."
        decide("stray-quote", wording, file=body.path.name, line=body.above + line + 1)
    if parsed.ragged:
        row = parsed.ragged[0]
        first = re.split(LINE_END, row.text)[0]
        line = next((place for place, text in enumerate(body.lines) if text.endswith(first)), 0)
        raise InputError(
            f"{body.path}, line {body.above + line + 1}: data row {row.number} has {row.actual_columns} "
            f"cells where the others have {body.width}. Mend or remove it, or give {option('delimiter')}."
        )
    if parsed.comments:
        wording = (
            "{file}: left out {lines:,} line(s) that start with # and are no full row, such as {first!r}."
        )
        decide(
            "comments",
            wording,
            file=body.path.name,
            lines=len(parsed.comments),
            first=parsed.comments[0][:40],
        )
    return list(map(in_one_piece, parsed.columns))
