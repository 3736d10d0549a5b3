"""Readers for JSON, workbooks and ARFF."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, time, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from gengap import limits
from gengap.arrays import Array
from gengap.errors import InputError, listing, option, reading, require
from gengap.formats import dialect
from gengap.formats.cells import MISSING_TEXT
from gengap.formats.contents import check_unpacked, read_text
from gengap.formats.names import match_name
from gengap.formats.options import ReadOptions
from gengap.formats.sheets import sheet_table
from gengap.formats.tables import TEXT, Table, as_column, from_columns, from_frame, without_empty_rows
from gengap.notes import decide


def _unfolded(whole: dict[str, Any]) -> list[Any]:
    """The records of a file that is one object, of whole columns or as pandas' `to_json` lays it out."""
    rows = whole.get("data", whole.get("log_history"))  # the latter in a Trainer's trainer_state.json
    if isinstance(rows, list) and "columns" in whole:
        return [dict(zip(map(str, whole["columns"]), row, strict=True)) for row in rows]
    if isinstance(rows, list) and rows and all(isinstance(row, dict) for row in rows):
        return rows
    columns = {name: cells for name, cells in whole.items() if isinstance(cells, list)}
    if len(set(map(len, columns.values()))) == 1:
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    inner = list(whole.values())
    if not inner or not all(isinstance(one, dict) and one.keys() == inner[0].keys() for one in inner):
        return [whole]
    if all(map(str.isdigit, inner[0])):
        return [{name: column[key] for name, column in whole.items()} for key in inner[0]]
    return inner if all(map(str.isdigit, whole)) else [whole]


def read_json(path: Path, options: ReadOptions, shards: int = 1) -> Table:
    """One object a line, with any comment lines; one array of objects; or one object of columns."""
    import pandas as pd

    text, _ = read_text(path, options.get("encoding"))
    decoder, separator, place = json.JSONDecoder(), re.compile(r"(?:[\s,]+|(?:#|//).*)*"), 0
    records: list[dict[str, Any]] = []
    with reading(path, RecursionError, TypeError):
        while (place := separator.match(text, place).end()) < len(text):  # type: ignore[union-attr]
            value, place = decoder.raw_decode(text, place)
            for record in value if isinstance(value, list) else [value]:
                if not isinstance(record, dict):
                    raise InputError(
                        f"{path}: record {len(records) + 1} is not a JSON object with named fields."
                    )
                records.append(record)
        records = _unfolded(records[0]) if len(records) == 1 else records
        keys = dict.fromkeys(key for record in records for key in record)
        limits.check_bytes(8.0 * len(keys) * len(records), f"{path} as a table")
        frame = pd.json_normalize(records)
    # pandas puts nested fields last, where the default target is looked for.
    places = {key: place for place, key in enumerate(keys)}
    frame = frame[sorted(frame, key=lambda name: places.get(name, places.get(name.partition(".")[0], 0)))]
    return without_empty_rows(replace(from_frame(frame, path.name), typed=False, in_memory=False))


def _sheet_column(cells: list[Any]) -> pa.Array:
    present = [None if str(cell).strip() in MISSING_TEXT else cell for cell in cells]
    kinds = {type(cell) for cell in present} - {type(None)}
    if kinds in ({timedelta}, {time, timedelta}, {time, datetime}):  # past a day, a time is a date
        from openpyxl.utils.datetime import to_excel

        return as_column([cell if cell is None else timedelta(to_excel(cell)) for cell in present])
    if kinds in ({int}, {float}, {int, float}):
        return as_column(present)
    return pa.array(map(str, cells), TEXT)


def _shown(row: Sequence[Any]) -> dict[int, Any]:
    """The cells that show something, by their place. Others may lie between them and far beyond."""
    return {place: cell for place, cell in enumerate(row) if cell is not None and str(cell).strip()}


def _choose_sheet(path: Path, wanted: str | None) -> tuple[str, list[dict[int, Any]]]:
    # python-calamine lays a sheet out as a full rectangle, so one far cell would exhaust the memory.
    openpyxl = require("openpyxl", "excel", f"Reading {path}")
    check_unpacked(path)
    with reading(path, KeyError, SyntaxError, TypeError), path.open("rb") as file:
        book, sheets = openpyxl.load_workbook(file, read_only=True, data_only=True), {}
        for sheet in [book[match_name(wanted, book.sheetnames, str(path), "sheet")]] if wanted else book:
            sheet.reset_dimensions()  # some writers record them wrongly
            rows = list(filter(None, map(_shown, sheet.values)))
            has_table = sheet.sheet_state == "visible" and sum(len(row) > 1 for row in rows) > 3
            if wanted or len(book.sheetnames) == 1 or has_table:
                sheets[sheet.title] = rows
    if len(sheets) != 1:
        raise InputError(
            f"{path} has {len(sheets)} sheets with a table. Choose from {listing(book.sheetnames)} with "
            f"{option('sheet')}."
        )
    return sheets.popitem()


def _sheet_frame(header: list[Any] | None, body: list[list[Any]], rows: Array, places: list[int]) -> Any:
    from pandas.io.parsers import TextParser  # the second half of read_excel

    lines = [header] * bool(header) + [body[row] for row in rows]
    cells = [[line[place] for place in places] for line in lines if line]
    return TextParser(cells, header=0 if header else None, skip_blank_lines=False).read()


def read_workbook(path: Path, options: ReadOptions, shards: int = 1) -> Table:
    title, rows = _choose_sheet(path, options.get("sheet"))
    places = sorted(set().union(*rows))
    cells = [[row.get(place, "") for place in places] for row in rows]
    shown = [[str(cell).strip() for cell in row] for row in cells[: dialect.SAMPLE_ROWS]]
    layout = dialect.find_layout(shown, options.get("header"), str(path))
    decide(
        "sheet", "{file}: sheet {sheet!r}, {layout}.", file=path.name, sheet=title, layout=layout.description
    )
    body = cells[layout.first_row :]
    arrays = [_sheet_column([row[place] for row in body]) for place in range(len(places))]
    header = cells[layout.header_row] if layout.names else None
    table = sheet_table(path.name, layout.names, arrays, partial(_sheet_frame, header, body))
    return replace(table, stated_units=layout.units, doubtful_points=True)  # for numbers typed as text


def read_arff(path: Path, options: ReadOptions, shards: int = 1) -> Table:
    import arff

    text = re.sub(r"\r\n?", "\n", read_text(path, options.get("encoding"))[0])
    attribute = r"(?im)^(\s*@attribute\s+(?:'[^']*'|\"[^\"]*\"|\S+)\s+)"
    text = re.sub(attribute + r"date\b.*", r"\1string", text)
    text = re.sub(attribute + r"integer\b", r"\1real", text)  # in Weka they are one type; liac-arff rounds
    with reading(path, IndexError, TypeError, OverflowError):
        try:
            content = arff.loads(text)
        except arff.ArffException as error:  # it cannot print itself if the line has a per cent sign
            raise ValueError(str(error.message).replace("%d", str(error.line))) from None
    names = [name for name, _ in content["attributes"]]
    arrays = [as_column([row[place] for row in content["data"]]) for place in range(len(names))]
    classes = {name.strip(): tuple(kind) for name, kind in content["attributes"] if isinstance(kind, list)}
    table = from_columns(path.name, names, arrays, classes=classes)
    return without_empty_rows(replace(table, categorical=frozenset(classes)))
