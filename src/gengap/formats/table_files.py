"""A reader for each format of table: JSON Lines, workbooks, ARFF, Arrow's and delimited text."""

import json
import re
from pathlib import Path
from typing import Any

import pyarrow as pa

from gengap import limits
from gengap.errors import InputError, listing, reading, require
from gengap.formats import dialect
from gengap.formats.arrow_files import read_feather, read_parquet
from gengap.formats.cells import MISSING_TEXT
from gengap.formats.delimited import read_delimited
from gengap.formats.files import read_bytes
from gengap.formats.names import match_name
from gengap.formats.options import ReadOptions
from gengap.formats.tables import TEXT, Table, as_column, tidy
from gengap.formats.text import decode
from gengap.formats.totals import without_totals


def _flatten(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        flat |= _flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def _unfolded(whole: dict[str, Any]) -> list[Any]:
    """The records of a file that is one object, in any of the layouts of pandas' `to_json`."""
    rows = whole.get("data")
    if isinstance(rows, list) and "columns" in whole:
        return [dict(zip(map(str, whole["columns"]), row, strict=True)) for row in rows]
    if isinstance(rows, list) and rows and all(isinstance(row, dict) for row in rows):
        return rows
    inner = list(whole.values())
    if not inner or not all(isinstance(one, dict) and one.keys() == inner[0].keys() for one in inner):
        return [whole]
    if all(map(str.isdigit, inner[0])):
        return [{name: column[key] for name, column in whole.items()} for key in inner[0]]
    return inner if all(map(str.isdigit, whole)) else [whole]


def read_json(path: Path, options: ReadOptions) -> Table:
    """One object a line, with any comment lines; one array of objects; or a frame that pandas saved."""
    text, _ = decode(read_bytes(path), options.get("encoding"), path)
    text = dialect.unwrapped(text)
    decoder, gap, place = json.JSONDecoder(), re.compile(r"(?:[\s,]+|(?:#|//).*)*"), 0
    records: list[dict[str, Any]] = []
    with reading(path, RecursionError, TypeError):
        while (place := gap.match(text, place).end()) < len(text):  # type: ignore[union-attr]
            value, place = decoder.raw_decode(text, place)
            for record in value if isinstance(value, list) else [value]:
                if not isinstance(record, dict):
                    raise InputError(
                        f"{path}: record {len(records) + 1} is not a JSON object with named fields."
                    )
                records.append(record)
        records = list(map(_flatten, _unfolded(records[0]) if len(records) == 1 else records))
        names = list(dict.fromkeys(key for record in records for key in record))
        limits.check_bytes(8.0 * len(names) * len(records), f"{path} as a table")
        arrays = [as_column([record.get(name) for record in records]) for name in names]
        return tidy(str(path), names, arrays)


def _sheet_column(cells: list[Any]) -> pa.Array:
    present = [None if str(cell).strip() in MISSING_TEXT else cell for cell in cells]
    if {type(cell) for cell in present} - {type(None)} in ({int}, {float}, {int, float}):
        return as_column(present)
    return pa.array(map(str, cells), TEXT)


def _trimmed(row: tuple[Any, ...]) -> list[Any]:
    """Up to its last cell that shows something. A formatted cell may lie far beyond."""
    last = max(
        (place for place, cell in enumerate(row) if cell is not None and str(cell).strip()), default=-1
    )
    return ["" if cell is None else cell for cell in row[: last + 1]]


def read_workbook(path: Path, options: ReadOptions) -> Table:
    openpyxl = require("openpyxl", "excel", f"Reading {path}")
    with reading(path, KeyError, SyntaxError, TypeError), path.open("rb") as file:
        book, sheets = openpyxl.load_workbook(file, read_only=True, data_only=True), {}
        wanted = options.get("sheet")
        for sheet in [book[match_name(wanted, book.sheetnames, str(path), "sheet")]] if wanted else book:
            sheet.reset_dimensions()  # some writers record them wrongly
            cells = list(filter(None, map(_trimmed, sheet.values)))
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
    table = tidy(str(path), layout.names, arrays)
    table.stated_units = layout.units
    table.doubtful_points = True  # for numbers that were typed as text
    table.notes.insert(0, f"{path.name}: sheet {title!r}, {layout.description}.")
    return without_totals(table)


def read_arff(path: Path, options: ReadOptions) -> Table:
    import arff

    text, _ = decode(read_bytes(path), options.get("encoding"), path)
    text = re.sub(r"(?im)^(\s*@attribute\s+(?:'[^']*'|\"[^\"]*\"|\S+)\s+)date\b.*", r"\1string", text)
    with reading(path, IndexError, TypeError, OverflowError):
        try:
            content = arff.loads(re.sub(r"\r\n?", "\n", dialect.unwrapped(text)))
        except arff.ArffException as error:  # it cannot print itself if the line has a per cent sign
            raise ValueError(str(error.message).replace("%d", str(error.line))) from None
    names = [name for name, _ in content["attributes"]]
    table = tidy(
        str(path), names, [as_column([row[place] for row in content["data"]]) for place in range(len(names))]
    )
    table.classes = {
        name.strip(): tuple(kind) for name, kind in content["attributes"] if isinstance(kind, list)
    }
    return table


READERS = {
    "text": read_delimited,
    "json": read_json,
    "xlsx": read_workbook,
    "arff": read_arff,
    "parquet": read_parquet,
    "feather": read_feather,
}
