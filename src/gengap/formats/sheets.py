"""A table among the cells of a sheet or a delimited file, without stray cells and rows of totals."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gengap.arrays import Array
from gengap.formats import cells
from gengap.formats.tables import (
    TEXT,
    Table,
    bytes_of,
    filled,
    from_columns,
    may_have_blanks,
    plain,
    without_empty_rows,
)
from gengap.notes import decide

_SUMMARIES = "totals?|sum|average|mean"
FEWEST_TERMS = 5  # with fewer, a row could equal their sum by chance
MOST_STRAY_CELLS = 3  # cells in a column with no name: so few, among ten times as many rows, are jottings


def _is_labelled(table: Table) -> bool:
    """Whether the last row says so, in a word that no other row has."""
    for place, array in enumerate(table.columns.values()):
        closing = array[-1].as_py() if array.type == TEXT else None
        is_word = closing and re.fullmatch(rf"(?i)(grand )?({_SUMMARIES}):?", closing)
        if is_word and pc.index(array, closing).as_py() == len(array) - 1:
            return place == 0 or len(array.unique()) <= len(array) / 4
    return False


def _subtotals(table: Table) -> Array:
    """Rows such as "North Total", each of which closes a run of rows of "North"."""
    found = np.zeros(len(table), bool)
    for array in table.columns.values():
        if array.type != TEXT or not may_have_blanks(array):
            continue
        marked = pc.ends_with(pc.ascii_lower(array[1:]), " total").fill_null(False)
        for row in pc.indices_nonzero(marked).to_pylist():
            above = str(array[row].as_py())
            name = array[row + 1].as_py()[: -len(" total")]
            found[row + 1] |= above == name and pc.index(array, name, start=row + 1).as_py() < 0
    return found


def _is_sum(array: pa.Array) -> bool | None:
    """Whether the last cell is the sum of the others. None if it shows nothing either way."""
    if array.type == TEXT:
        has_marks = any(ord(mark) in bytes_of(array) for mark in ".,")
        marks = [
            mark
            for mark in (".," if has_marks else ".")
            if np.isfinite(cells.parse_numbers(array[-1:], mark)).all()
        ]
        readings = [cells.parse_numbers(array, mark) for mark in marks]
    else:
        is_number = pa.types.is_integer(array.type) or pa.types.is_floating(array.type)
        readings = [cells.to_floats(array)] if is_number and array[-1].is_valid else []
    for values in readings:
        terms = values[:-1][np.abs(values[:-1]) < 1e100]
        if abs(values[-1] - terms.sum()) <= 1e-4 * np.abs(terms).sum() / np.sqrt(len(values)):
            return True if np.count_nonzero(terms) >= FEWEST_TERMS and abs(values[-1]) > 0 else None
    return False if readings else None


def _holds_sums(table: Table) -> bool:
    """Whether every number in the last row is its column's sum, whatever its label says."""
    found = False
    for array in table.columns.values():
        verdict = _is_sum(array)
        if verdict is False:
            return False
        found = found or bool(verdict)
    return found


def _without_last(table: Table) -> Table:
    return table.select(np.arange(len(table) - 1))


def _without_totals(table: Table) -> Table:
    if len(table) > 1 and (subtotals := _subtotals(table)).any():
        table = table.only(~subtotals)
        wording = "{file}: left out {rows:,} row(s) of subtotals."
        decide("subtotals", wording, file=table.name, rows=int(subtotals.sum()))
    rows = len(table)
    while len(table) > 1 and _is_labelled(table):
        table = _without_last(table)
    if len(table) == rows > 1 and _holds_sums(table):
        table = _without_last(table)
    if closing := rows - len(table):
        which = "closing row" if closing == 1 else "{rows} closing rows"
        decide("totals", "{file}: left out the " + which + " of totals.", file=table.name, rows=closing)
    return table


def sheet_table(
    name: str, header: Sequence[str] | None, arrays: Sequence[pa.Array], frame_of: Callable[..., Any]
) -> Table:
    """`frame_of(rows, places)` reads those rows and columns as pandas does: totals set no column's type."""
    places, stray_cells = [], 0
    for place, array in enumerate(arrays):
        is_named = header and header[place].strip()
        count = len(array) if is_named else int(filled(plain(array)).sum())
        if is_named or count > min(MOST_STRAY_CELLS, len(array) // 10):
            places.append(place)
        else:
            stray_cells += count
    if stray_cells:
        decide(
            "stray-cells",
            "{file}: left out {cells} stray cell(s) beside the table.",
            file=name,
            cells=stray_cells,
        )
    names = [header[place] if header else f"column {number}" for number, place in enumerate(places, 1)]
    table = from_columns(name, names, [arrays[place] for place in places])
    table = _without_totals(without_empty_rows(table))
    rows = np.arange(len(table)) if table.rows is None else table.rows
    return replace(table, source=partial(frame_of, rows, places), rows=None)
