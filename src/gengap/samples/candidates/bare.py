"""The candidates of columns that stand beside a model's predictions."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gengap.columns.identifiers import MANY_GROUPS
from gengap.columns.kinds import Column
from gengap.errors import option
from gengap.samples.candidates.candidate import Candidate, Sheet, Standing
from gengap.samples.candidates.detectors import propose
from gengap.samples.points import SURVEYED_ROWS, spread_rows

OF_ONE_COLUMN = ("repeating column", "part of a name", "clock", "file order")
PLACEHOLDER = 1 / 3  # of the rows; with so large a group, the others would be too light to be proposed


class Proposal(NamedTuple):
    candidate: Candidate  # whose `option` here says that it is not how the rows were drawn
    is_number: bool = False  # whether its groups are a column's numbers, in their order


def _tidied(column: Column) -> Column:
    """With the spellings of a name as one, and without a placeholder such as "unknown" among many names."""
    values = column.values
    if column.kind == "text":
        found = pc.utf8_lower(pa.array(values, pa.large_string())).dictionary_encode()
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
