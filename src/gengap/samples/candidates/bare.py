"""The candidates of columns that stand beside a model's predictions."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gengap.columns.identifiers import MANY_GROUPS
from gengap.columns.kinds import MOSTLY, Column, ColumnReader
from gengap.columns.scalars import scalar_columns
from gengap.errors import option
from gengap.formats.cells import parse_dates
from gengap.formats.options import ReadOptions
from gengap.formats.tables import TEXT, Table
from gengap.notes import recording
from gengap.samples.candidates.candidate import Candidate, Sheet, Standing
from gengap.samples.candidates.detectors import propose
from gengap.samples.candidates.groups import MOST_GROUPS
from gengap.samples.points import SURVEYED_ROWS, spread_rows

OF_ONE_COLUMN = ("repeating column", "part of a name", "clock", "file order")
SCREENED_ROWS = 20_000
PLACEHOLDER = 1 / 3  # of the rows; with so large a group, the others would be too light to be proposed


class Proposal(NamedTuple):
    candidate: Candidate  # whose `option` here says that it is not how the rows were drawn
    is_number: bool = False  # whether its groups are a column's numbers, in their order


@recording()  # since nothing is decided by it
def _read(cells: pa.Array, name: str, options: ReadOptions) -> Column | None:
    """Dates show a change over time even if some cannot be read, or all in two ways. Other slips are text."""
    table = Table("", {name: cells})
    if found := scalar_columns(ColumnReader(table, options), [name]):
        return found[name]
    if cells.type != TEXT:
        return None
    dates = min((parse_dates(cells, way) for way in ("dmy", "mdy")), key=lambda one: np.isnan(one).sum())
    return (
        Column("date", dates)
        if np.isfinite(dates).mean() >= MOSTLY
        else ColumnReader(table, {}).read(name, "text")
    )


def _names_only_rows(cells: pa.Array, name: str, options: ReadOptions) -> bool:
    """Whether a sample of a long column is text in which nothing repeats. Reading it all would be slow."""
    column = _read(cells.take(spread_rows(len(cells), SCREENED_ROWS)), name, options)
    return column is None or (
        column.kind == "text" and not any(propose_each([(name, column)], SCREENED_ROWS))
    )


def read_columns(columns: Mapping[str, pa.Array], options: ReadOptions) -> Iterator[tuple[str, Column]]:
    """One at a time, with each distinct cell read once."""
    for name in sorted(name for name in columns if not columns[name].type.num_fields):
        cells = columns[name].dictionary_encode(null_encoding="encode")
        is_long = len(cells.dictionary) > max(MOST_GROUPS * len(cells), SCREENED_ROWS)
        if is_long and _names_only_rows(cells.dictionary, name, options):
            continue
        if (column := _read(cells.dictionary, name, options)) is not None:
            yield name, Column(column.kind, column.values[cells.indices])


def _tidied(column: Column) -> Column:
    """Fold a column's case, and blank a common placeholder such as "unknown" among many names."""
    values = column.values
    if column.kind == "text":
        found = pc.utf8_lower(pa.array(values, TEXT)).dictionary_encode()
        values = found.dictionary.to_numpy(zero_copy_only=False)[found.indices]
    counts = Counter(values[spread_rows(len(values), SURVEYED_ROWS)].tolist())
    ((commonest, count),) = counts.most_common(1)
    if column.kind != "date" and len(counts) > MANY_GROUPS and count > PLACEHOLDER * counts.total():
        values = np.where(values == commonest, "" if column.kind == "text" else np.nan, values)
    return Column(column.kind, values)


def _is_of_a_column(candidate: Candidate) -> bool:
    """Predictions are often sorted, so neither their own order nor a row's number is taken for time."""
    is_counter = candidate.standing is Standing.SECOND and (np.abs(np.diff(candidate.values)) == 1).all()
    return bool(candidate.split.columns) and not (candidate.is_order and is_counter)


def propose_each(
    columns: Iterable[tuple[str, Column]], rows: int, detectors: Iterable[str] = OF_ONE_COLUMN
) -> Iterator[Proposal]:
    """The detectors see one column at a time, so that none hides another. Coordinates come last."""
    numbers = {}
    for name, column in columns:
        for one in filter(_is_of_a_column, propose(Sheet(rows, {name: _tidied(column)}), detectors)):
            yield Proposal(replace(one, option=option("ignore", name)), column.kind == "number")
        if column.kind == "number":
            numbers[name] = column
    for one in propose(Sheet(rows, numbers), ["coordinates"]):
        yield Proposal(replace(one, option=option("ignore", one.split.columns[0])))
