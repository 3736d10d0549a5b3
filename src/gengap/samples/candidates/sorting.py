"""The columns that a file is sorted by. An order that they explain may mean nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gengap.arrays import Array
from gengap.columns.identifiers import is_index
from gengap.samples import points
from gengap.samples.candidates.candidate import Sheet, group_numbers

STRETCHES, STRETCH_ROWS = 40, 100  # of a long file
RESTARTS, STEPS_A_RESTART = 3, 30  # a few sorted files, one after another, are still merely sorted
MOST_LEVELS = 12  # in sparse columns, chance would supply ever more


@dataclass(frozen=True)
class SortKey:
    name: str | None  # None for the target, and for a column of an array
    values: Array  # on the `surveyed` rows
    is_category: bool
    is_target: bool = False
    level: int = 0  # it is in order within the rows that the keys of lower levels leave tied

    @property
    def is_monotone(self) -> bool:
        steps = np.diff(self.values)
        return bool(steps.min() >= 0 or steps.max() <= 0)

    def explained(self, columns: Array) -> Array:
        """The share of each column's variance that follows this key, as a cubic in its ranks."""
        ranks = np.searchsorted(np.sort(self.values), self.values) / len(self.values)
        basis = np.linalg.qr(np.vander(ranks, 4, increasing=True))[0][:, 1:]
        return ((basis.T @ points.standardised(columns)) ** 2).sum(0) / len(columns)


def surveyed(rows: int) -> tuple[Array, int]:
    """All the rows, or evenly spread stretches of a long file; and the length of a stretch."""
    if rows <= STRETCHES * STRETCH_ROWS:
        return np.arange(rows), rows
    starts = np.linspace(0, rows - STRETCH_ROWS, STRETCHES).astype(int)
    return (starts[:, None] + np.arange(STRETCH_ROWS)).ravel(), STRETCH_ROWS


def is_sorted(column: Array, is_category: bool, tied: Array | None = None) -> bool:
    """Whether the column is in order, within the stretches of rows that are `tied` with the one before."""
    tied = np.ones(len(column) - 1, bool) if tied is None else tied
    steps = np.diff(column)[tied]
    rises, falls = int((steps > 0).sum()), int((steps < 0).sum())
    is_flag = ((column == 0) | (column == 1)).all()
    if not rises + falls or (is_flag and min(column.sum(), (1 - column).sum()) < 2):
        return False
    if min(rises, falls) <= min(RESTARTS, (rises + falls) // STEPS_A_RESTART):
        return True
    if not (is_category or is_flag):
        return False
    starts = np.r_[True, ~tied | (np.diff(column) != 0)]
    runs = np.r_[0, np.cumsum(~tied)][starts] + 1j * column[starts]
    runs = runs if is_category else runs[runs.imag != 0]  # the zeros of a one-hot column are other categories
    return len(np.unique(runs)) == len(runs) <= len(column) / 2


def _columns(sheet: Sheet, rows: Array) -> list[SortKey]:
    """The inputs, the targets, and what else a table holds, but for its index."""
    values, categorical = sheet.dense(rows)
    names: Sequence[str | None] = sheet.names or [None] * values.shape[1]
    found = list(map(SortKey, names, values.T, categorical))
    for name, column in sheet.columns.items():
        if name not in names and not is_index(name, column):
            is_text = column.kind == "text"
            some = column.values[rows]
            found.append(SortKey(name, group_numbers(some).astype(float) if is_text else some, is_text))
    if sheet.targets is not None:
        outputs = sheet.targets[rows].reshape(len(rows), -1).astype(float).T
        found += [SortKey(None, output, sheet.targets.ndim == 1, is_target=True) for output in outputs]
    return found


def _filled(values: Array) -> Array:
    """Fill each missing value with the last known one."""
    known = np.isfinite(values)
    last = np.maximum.accumulate(np.where(known, np.arange(len(values)), known.argmax()))
    return np.nan_to_num(values[last])


def sort_keys(sheet: Sheet) -> list[SortKey]:
    """Those of the first level sort the whole file, and each further level breaks their ties."""
    rows, _ = surveyed(sheet.rows)
    left = [(key, _filled(key.values)) for key in _columns(sheet, rows)]
    tied = np.ones(len(rows) - 1, bool)
    keys: list[SortKey] = []
    for level in range(MOST_LEVELS):
        is_key = [is_sorted(values, key.is_category, tied) for key, values in left]
        found = [pair for pair, sorts in zip(left, is_key, strict=True) if sorts]
        left = [pair for pair, sorts in zip(left, is_key, strict=True) if not sorts]
        for key, values in found:
            keys.append(SortKey(key.name, values, key.is_category, key.is_target, level))
            tied &= np.diff(values) == 0
        if not found or not tied.any():
            break
    return keys
