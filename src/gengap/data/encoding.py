"""Turning tables into features and labels, the same way for the training and the test set."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc

from gengap import limits
from gengap.arrays import Array
from gengap.data.cells import category
from gengap.data.columns import Column, ColumnReader, Kind
from gengap.data.dataset import Dataset
from gengap.data.options import ReadOptions, as_list
from gengap.data.raw import ObjectRows, Wanted
from gengap.data.roles import LABEL_WORDS, match_name, words
from gengap.data.rows import ArrayRows, Rows
from gengap.data.tables import TEXT, Table
from gengap.errors import InputError, listing
from gengap.notes import Notes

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


def _raw_columns(
    table: Table, options: ReadOptions, wanted: Wanted, taken: set[str | None], notes: Notes
) -> list[str]:
    """The columns that go to the model as they are: those it was fitted on, or one of texts."""
    if text := options.get("text"):
        if wanted.takes is None:
            raise InputError(
                "--text needs a model, such as --model hf:sentence-transformers/all-MiniLM-L6-v2."
            )
        return [find_column(text, table)]
    if wanted.takes in (None, "array"):
        return []
    if wanted.columns:
        return [match_name(name, list(table.columns), table.name) for name in wanted.columns]
    if wanted.takes == "image":
        raise InputError(f"{table.name} is a table, but the model takes images. Give a folder of them.")
    texts = {name: array for name, array in table.columns.items() if array.type == TEXT and name not in taken}
    lengths = {name: pc.mean(pc.utf8_length(array)).as_py() or 0 for name, array in texts.items()}
    if not lengths:
        raise InputError(
            f"The model takes texts, but {table.name} has no column of them. Name it with --text."
        )
    longest = max(lengths, key=lengths.__getitem__)
    notes.add(f"The model reads {longest!r}, the column with the longest texts; --text chooses another.")
    return [longest]


class TableEncoder:
    """Learns columns, kinds and categories from the training table, then encodes any table alike."""

    def __init__(self, table: Table, options: ReadOptions, needs_target: bool, notes: Notes, wanted: Wanted):
        self.options, self.notes, self.training = options, notes, table
        reader = ColumnReader(table, options)
        groups = options.get("groups")
        self.groups = find_column(groups, table) if isinstance(groups, str) else None
        ignored = {find_column(name, table) for name in as_list(options.get("ignore"))} | {self.groups}
        self.targets = [find_column(name, table) for name in as_list(options.get("target"))]
        self.raw = _raw_columns(table, options, wanted, {*ignored, *self.targets}, notes)
        self.is_frame = bool(wanted.columns)
        names = [name for name in table.columns if name not in ignored and name not in self.raw]
        if not needs_target and self.raw and not self.targets:
            self.targets = [name for name in names if name.lower() in LABEL_WORDS][:1]
        if needs_target and not self.targets and names:
            usual = [name for name in names if name.lower() in LABEL_WORDS]
            if len(usual) > 1:
                raise InputError(f"{table.name} has the columns {listing(usual)}. Choose one with --target.")
            self.targets = usual or names[-1:]
            notes.add(f"No target was named, so column {self.targets[0]!r} is the target.")
        self.parsed = {name: self._read_target(reader, name) for name in self.targets}
        self.features: dict[str, Kind] = {}
        self.categories: dict[str, list[str]] = {}
        self.parsed |= {name: reader.read(name, None if self.is_frame else "text") for name in self.raw}
        if not self.raw:
            self._learn_features(reader, [name for name in names if name not in self.targets])
        self.conventions = reader.conventions
        if self.conventions.get("decimal") == ",":
            notes.add("Numbers are read with a decimal comma.")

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
                    spellings = set(column.values) - {""}
                    self.categories[name] = sorted(set(map(category, spellings)))
                    if len(self.categories[name]) < len(spellings):
                        described.setdefault(
                            "Spellings that differ only in case or form are merged", []
                        ).append(name)
        self.notes.add(*(f"{how}: {listing(found)}." for how, found in described.items() if how))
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
        categories = {text: code for code, text in enumerate(self.categories[name])}
        known = {text: categories.get(category(text), -1) for text in set(values)}
        codes = np.fromiter(map(known.__getitem__, values), np.int64)
        block = (codes[:, None] == np.arange(len(categories))).astype(np.float64)
        block[values == ""] = np.nan
        if unseen := sorted(set(values[codes < 0]) - {""}):
            self.notes.add(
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
        inputs: Rows = (
            ArrayRows(np.hstack(blocks)) if blocks else self._as_given([read(name) for name in self.raw])
        )
        return Dataset(table.name, inputs, labels, groups, target, tuple(columns))

    def _as_given(self, columns: Sequence[Array]) -> ObjectRows:
        if not self.is_frame:
            return ObjectRows(columns[0])
        cells = np.column_stack([values.astype(object) for values in columns])
        return ObjectRows(np.where(cells == "", np.array(np.nan), cells))

    def _labels(self, columns: Sequence[Array]) -> Array:
        if len(columns) == 1:
            return columns[0]
        if any(values.dtype == object for values in columns):
            raise InputError(
                f"Several targets must all be numbers, but {listing(self.targets)} include text."
            )
        return np.column_stack(columns)
