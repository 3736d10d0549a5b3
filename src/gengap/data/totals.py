"""A spreadsheet's closing row of sums, which is no sample."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gengap.data import cells
from gengap.data.tables import TEXT, Table

FEWEST_TERMS = 5  # with fewer, a row could equal their sum by chance


def _is_labelled(table: Table) -> bool:
    first = next(iter(table.columns.values()))
    closing = first[-1].as_py() if first.type == TEXT else None
    is_word = closing and re.fullmatch(r"(?i)(grand )?(totals?|sum):?", closing)
    return bool(is_word) and pc.index(first, closing).as_py() == len(first) - 1


def _is_sum(array: pa.Array) -> bool | None:
    """Whether the last cell is the sum of the others. None if it shows nothing either way."""
    if array.type == TEXT:
        marks = [mark for mark in ".," if np.isfinite(cells.parse_numbers(array[-1:], mark)).all()]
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


def without_totals(table: Table) -> Table:
    if len(table) < 2 or not (_is_labelled(table) or _holds_sums(table)):
        return table
    columns = {name: array[:-1] for name, array in table.columns.items()}
    return replace(
        table, columns=columns, notes=[*table.notes, f"{table.name}: left out the closing row of totals."]
    )
