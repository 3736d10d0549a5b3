"""Which rows of an exported table are finished runs, and how their sizes are written."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa

from gengap.arrays import Array
from gengap.data.roles import split_of, words
from gengap.data.tables import TEXT, Table
from gengap.errors import InputError, listing
from gengap.notes import Notes

UNFINISHED = {"crashed", "failed", "fail", "killed", "running", "scheduled", "pending", "preempted", "error"}
MULTIPLES = {"": 1, "k": 10**3, "K": 10**3, "M": 10**6}


def _unwanted(name: str, cells: list[str], where: str) -> set[str]:
    """The values of a column that mark rows to leave out."""
    if words(name) & {"state", "status"}:
        return {cell for cell in cells if cell.lower() in UNFINISHED}
    splits = {cell: split_of(cell) if cell.isalpha() else None for cell in cells}
    if not all(splits.values()):
        return set()
    kept = next((split for split in ("test", "validation") if split in splits.values()), None)
    if kept is None:
        raise InputError(f"By its column {name!r}, {where} has only scores on training rows.")
    return {cell for cell, split in splits.items() if split != kept}


def finished_runs(table: Table, notes: Notes) -> Table:
    for name in [name for name, array in table.columns.items() if array.type == TEXT and len(array)]:
        cells = table.columns[name].fill_null("").to_pylist()
        unwanted = _unwanted(name, cells, table.name)
        kept = pa.array([cell not in unwanted for cell in cells])
        if not kept.true_count:
            raise InputError(f"By its column {name!r}, no run of {table.name} has finished.")
        if unwanted:
            notes.add(f"Left out {kept.false_count:,} row(s) whose {name!r} is {listing(sorted(unwanted))}.")
            table = replace(table, columns={key: array.filter(kept) for key, array in table.columns.items()})
    return table


def written_sizes(table: Table, name: str, decimal: str | None) -> Array | None:
    """Sizes such as 2k, or 2.000 beside a decimal comma. None if they are plain numbers."""
    array = table.columns[name]
    cells = array.fill_null("").to_pylist() if array.type == TEXT else []
    if decimal == "," and cells and all(re.fullmatch(r"\d{1,3}(\.\d{3})*", cell) for cell in cells):
        return np.array([float(cell.replace(".", "")) for cell in cells])
    found = [match for cell in cells if (match := re.fullmatch(r"(\d+(?:[.,]\d\d?)?) ?([kKM]?)", cell))]
    if len(found) < len(cells) or not any(match[2] for match in found):
        return None
    return np.array([float(match[1].replace(",", ".")) * MULTIPLES[match[2]] for match in found]).round()
