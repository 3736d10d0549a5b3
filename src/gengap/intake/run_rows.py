"""Which rows of an exported table are results on unseen rows, and how the sizes of runs are written."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gengap.arrays import Array
from gengap.columns.kinds import ColumnReader
from gengap.errors import InputError, option
from gengap.formats.names import train_and_test
from gengap.formats.tables import TEXT, Table, filled
from gengap.intake.run_columns import UNITS, meaning
from gengap.notes import decide

UNFINISHED = {"crashed", "failed", "fail", "killed", "running", "scheduled", "pending", "preempted", "error"}
METRIC_COLUMNS = ("metric", "metric_name", "key", "tag", "name", "variable")
MULTIPLES = {"": 1, "k": 10**3, "K": 10**3, "M": 10**6, "B": 10**9}


def _without(table: Table, name: str, unwanted: set[str]) -> Table:
    if not unwanted:
        return table
    kept = pa.array([cell not in unwanted for cell in table.columns[name].to_pylist()])
    wording = "Left out {rows:,} row(s) whose {column!r} is {values}."
    decide("runs-left-out", wording, rows=kept.false_count, column=name, values=sorted(unwanted))
    return table.only(kept)


def _values(table: Table, name: str) -> list[str]:
    array = table.columns[name]
    return array.fill_null("").unique().to_pylist() if array.type == TEXT else []


def widened(table: Table) -> Table:
    """A long table, whose rows each name a metric and give its `value`, gets one column for each metric."""
    values = [name for name in table.columns if name.lower() in ("value", "score")]
    for key in table.columns if len(values) == 1 else ():
        names = _values(table, key)
        if any(meaning(name).metric for name in names) and key.lower() in METRIC_COLUMNS:
            columns = {name: cells for name, cells in table.columns.items() if name not in (key, *values)}
            for name in names:
                columns[name] = pc.if_else(pc.equal(table.columns[key], name), table.columns[values[0]], None)
            return replace(table, columns=columns)
    return table


def finished_runs(table: Table) -> Table:
    """Drop the unfinished runs, and rows that some column marks as scored on training data."""
    for name in [name for name in table.columns if meaning(name).role is None]:
        values = _values(table, name)
        table = _without(table, name, set(values).difference(train_and_test(values)[1] or values))
    for name in [name for name in table.columns if meaning(name).role == "state"]:
        unfinished = {cell for cell in _values(table, name) if cell.lower() in UNFINISHED}
        table = _without(table, name, unfinished)
        if not len(table):
            raise InputError(f"By its column {name!r}, no run of {table.name} has finished.")
    return table


def as_log(table: Table) -> Table:
    """A training log with the columns that its writer leaves implied, and without what follows the run."""
    if "train_runtime" in table.columns and "step" in table.columns:  # the Trainer's closing summary
        closing = np.flatnonzero(filled(table.columns["train_runtime"]))
        table = table.select(np.arange(closing[0])) if len(closing) == 1 and closing[0] else table
    found = {name: meaning(name) for name in table.columns}
    columns = dict(table.columns)
    if {"loss", "val_loss"} <= found.keys() and not any(one.role in UNITS for one in found.values()):
        decide("epochs", "The rows are taken as epochs from 1, as in a Keras history.")
        columns["epoch"] = pa.array(np.arange(len(table)) + 1)
    for side, prefix in (("train", "train"), ("unseen", "val")):  # as ultralytics writes them
        losses = [name for name, one in found.items() if one.side == side and one.metric == "loss"]
        total = f"{prefix}/loss"
        if losses and all(re.fullmatch(rf"{prefix}/\w+_loss", name) for name in losses):
            reader = ColumnReader(table, {})
            columns[total] = pa.array(sum(reader.read(name, "number").values for name in losses))
            decide("summed-loss", "{total!r} is the sum of {parts}.", total=total, parts=losses)
    return replace(table, columns=columns)


def written_sizes(table: Table, name: str, decimal: str | None, settled: bool) -> Array | None:
    """Sizes such as 2k, or 2.000 beside a decimal comma; None for plain numbers. `settled` is by the user."""
    array = table.columns[name]
    cells = array.fill_null("").to_pylist() if array.type == TEXT else []
    where = f"{table.name}, column {name!r}"
    if any(cell.endswith("%") for cell in cells):
        raise InputError(f"{where} gives shares of the data. Give each run's number of training rows.")
    dotted = [cell for cell in cells if "." in cell]
    if dotted and all(re.fullmatch(r"\d{1,3}(\.\d{3})*", cell) for cell in cells):
        if decimal == ",":
            return np.array([float(cell.replace(".", "")) for cell in cells])
        if not settled:
            raise InputError(
                f"{where}: {dotted[0]!r} can be read in two ways. Write thousands with no mark, or give "
                f"{option('decimal', '.')} if it is none."
            )
    found = [match for cell in cells if (match := re.fullmatch(r"(\d+(?:[.,]\d\d?)?) ?([kKMB]?)", cell))]
    if len(found) < len(cells) or not any(match[2] for match in found):
        return None
    return np.array([float(match[1].replace(",", ".")) * MULTIPLES[match[2]] for match in found]).round()
