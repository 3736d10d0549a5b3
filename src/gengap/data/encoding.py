"""Turning tables into features and labels, the same way for the training and the test set."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gengap import limits
from gengap.arrays import Array
from gengap.data.columns import Column, ColumnReader, Kind
from gengap.data.dataset import Dataset
from gengap.data.options import ReadOptions, as_list
from gengap.data.roles import LABEL_WORDS, match_name, words
from gengap.data.rows import ArrayRows
from gengap.data.tables import Table
from gengap.errors import InputError, listing

_INDEX = re.compile(
    r"(?i)unnamed: 0(\.\d)?|__index_level_\d+__|index|idx|id|uuid|row ?_?(names?|id|number)|#"
)


def find_column(wanted: str | int, table: Table) -> str:
    """A column by name, or by its position from 0."""
    names = list(table.columns)
    if (
        str(wanted) not in names
        and re.fullmatch(r"-?\d+", str(wanted))
        and -len(names) <= int(wanted) < len(names)
    ):
        return names[int(wanted)]
    return match_name(str(wanted), names, table.name)


def _is_identifier(name: str, column: Column, first: bool) -> bool:
    values = column.values
    if column.kind == "text":
        return bool(_INDEX.fullmatch(name)) or len(set(values)) >= max(len(values) / 2, 25)
    if column.kind != "number" or (values != np.round(values))[~np.isnan(values)].any():
        return False
    counts_rows = first and len(values) >= 20 and values[0] in (0, 1) and (np.diff(values) == 1).all()
    named = "id" in words(name) and 2 * len(np.unique(values)) >= len(values)
    return bool(_INDEX.fullmatch(name) or named or counts_rows)


class TableEncoder:
    """Learns columns, kinds and categories from the training table, then encodes any table alike."""

    def __init__(self, table: Table, options: ReadOptions, needs_target: bool, notes: list[str]):
        self.options, self.notes, self.training = options, notes, table
        reader = ColumnReader(table, options)
        groups = options.get("groups")
        self.groups = find_column(groups, table) if isinstance(groups, str) else None
        ignored = {find_column(name, table) for name in as_list(options.get("ignore"))} | {self.groups}
        names = [name for name in table.columns if name not in ignored]
        self.targets = [find_column(name, table) for name in as_list(options.get("target"))]
        if needs_target and not self.targets and names:
            usual = [name for name in names if name.lower() in LABEL_WORDS]
            if len(usual) > 1:
                raise InputError(f"{table.name} has the columns {listing(usual)}. Choose one with --target.")
            self.targets = usual or names[-1:]
            notes.append(f"No target was named, so column {self.targets[0]!r} is the target.")
        self.parsed = {name: self._read_target(reader, name) for name in self.targets}
        self.features: dict[str, Kind] = {}
        self.categories: dict[str, list[str]] = {}
        self._learn_features(reader, [name for name in names if name not in self.targets])
        self.conventions = reader.conventions
        if self.conventions.get("decimal") == ",":
            notes.append("Numbers are read with a decimal comma.")

    @staticmethod
    def _read_target(reader: ColumnReader, name: str) -> Column:
        column = reader.read(name)
        return reader.read(name, "text") if column.kind == "truth" else column

    def _learn_features(self, reader: ColumnReader, names: list[str]) -> None:
        described: dict[str, list[str]] = {}
        for name in names:
            column = reader.read(name)
            if (column.values == "").all() if column.kind == "text" else np.isnan(column.values).all():
                described.setdefault("Left out as empty", []).append(name)
            elif _is_identifier(name, column, name == next(iter(self.training.columns))):
                described.setdefault("Left out as an index, an identifier or free text", []).append(name)
            else:
                self.parsed[name], self.features[name] = column, column.kind
                how = {
                    "text": "One-hot coded",
                    "truth": "Coded as 0 and 1",
                    "date": "Coded as years since 2000",
                }
                described.setdefault(how.get(column.kind, ""), []).append(name)
                if column.kind == "text":
                    self.categories[name] = sorted(set(column.values) - {""})
        self.notes += [f"{how}: {listing(found)}." for how, found in described.items() if how]
        if not self.features:
            left_out = f" It has only {listing(names)}: identifiers, free text or empty." if names else ""
            raise InputError(f"{self.training.name} has no columns that can serve as features.{left_out}")
        if self.categories:
            largest = max(self.categories, key=lambda name: len(self.categories[name]))
            count = sum(map(len, self.categories.values()))
            remedy = f"Leave out {largest!r} with --ignore, or merge its rare categories."
            limits.check(count, limits.ONE_HOT_COLUMNS, "The number of one-hot columns", remedy)
            limits.check_bytes(
                8.0 * count * len(self.training), f"the one-hot columns of {self.training.name}"
            )

    def _one_hot(self, name: str, values: Array, where: str) -> Array:
        categories = pa.array(self.categories[name], pa.large_string())
        codes = pc.index_in(pa.array(values, pa.large_string()), categories).fill_null(-1).to_numpy()
        block = (codes[:, None] == np.arange(len(categories))).astype(np.float64)
        block[values == ""] = np.nan
        if unseen := sorted(set(values[codes < 0]) - {""}):
            self.notes.append(
                f"{where}, column {name!r}: {listing(unseen, 4)} not in the training set, so coded as none."
            )
        return block

    def encode(self, table: Table, labels: Any = None, labelled: bool = True) -> Dataset:
        """`labels` stands in for a target column."""
        reader = ColumnReader(table, self.options, self.conventions)

        def read(name: str) -> Array:
            if table is self.training:
                return self.parsed[name].values
            return reader.read(
                match_name(name, list(table.columns), table.name), self.parsed[name].kind
            ).values

        blocks, columns = [], []
        for name, kind in self.features.items():
            values = self._one_hot(name, read(name), table.name) if kind == "text" else read(name)
            blocks.append(values.reshape(len(values), -1))
            columns += [name] * blocks[-1].shape[1]
        if labels is None and labelled and self.targets:
            labels = self._labels([read(name) for name in self.targets])
        grouped = self.groups and (table is self.training or self.groups in table.columns)
        groups = reader.read(str(self.groups), "text").values if grouped else None
        target = ", ".join(self.targets) or None
        return Dataset(table.name, ArrayRows(np.hstack(blocks)), labels, groups, target, tuple(columns))

    def _labels(self, columns: Sequence[Array]) -> Array:
        if len(columns) == 1:
            return columns[0]
        if any(values.dtype == object for values in columns):
            raise InputError(
                f"Several targets must all be numbers, but {listing(self.targets)} include text."
            )
        return np.column_stack(columns)
