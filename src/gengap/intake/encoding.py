"""Turning tables into features and labels, the same way for the training and the test set."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow.compute as pc

from gengap.arrays import Array
from gengap.columns.categories import MOST_CODES, Categories
from gengap.columns.frames import Framer
from gengap.columns.identifiers import is_identifier, names_groups, names_rows
from gengap.columns.kinds import Column, ColumnReader, Kind, list_of_labels
from gengap.errors import InputError, listing
from gengap.formats.names import LABEL_WORDS, has_name, match_name, words
from gengap.formats.options import ReadOptions, as_list
from gengap.formats.streamed_tables import StreamedTable
from gengap.formats.tables import TEXT, Table
from gengap.notes import Notes
from gengap.rows.base import ArrayRows, Rows
from gengap.rows.joined import side_by_side
from gengap.rows.raw import Form, ObjectRows, Wanted
from gengap.rows.sparse import SparseRows
from gengap.samples.dataset import Dataset

_LISTED = re.compile(r"""\[(['"].*['"])?\]""")
_CODINGS = {"truth": "Coded as 0 and 1", "date": "Coded as years since 2000"}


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


def _first_rows(table: Table, name: str) -> Column | None:
    """Of a column that stays on disk."""
    return ColumnReader(table.head, {}).read(name) if table.head and table.is_on_disk(name) else None


def _streamed(table: Table, widths: dict[str, int]) -> list[Rows]:
    return [table.streamed(widths)] if widths and isinstance(table, StreamedTable) else []


def _raw_columns(
    table: Table, options: ReadOptions, wanted: Wanted, taken: set[str | None], notes: Notes
) -> list[str]:
    """The columns that go to the model as they are: those it was fitted on, or one of texts."""
    if text := options.get("text"):
        if wanted.takes is None and wanted.form is not Form.GIVEN:
            raise InputError(
                "--text needs a model, such as --model hf:sentence-transformers/all-MiniLM-L6-v2."
            )
        return [find_column(text, table)]
    reader = ColumnReader(table, options)
    pictures = [name for name in table.columns if name not in taken and reader.holds_images(name)]
    if pictures and wanted.takes not in ("text", "frame"):
        return pictures[:1]
    if wanted.takes in (None, "array"):
        return []
    if wanted.columns:
        return [match_name(name, list(table.columns), table.name) for name in wanted.columns]
    if wanted.takes == "image":
        raise InputError(f"{table.name} is a table, but the model takes images. Give a folder of them.")
    texts = {name: array for name, array in table.texts().items() if name not in taken}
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
        self.form = wanted.form
        self.is_frame = bool(wanted.takes and wanted.columns)
        self.classifies = wanted.classifies
        names = [name for name in table.columns if name not in ignored and name not in self.raw]
        if index := [
            name for name in names if name in table.index - {*self.targets, *(wanted.columns or ())}
        ]:
            notes.add(f"Left out as the index that pandas stored: {listing(index)}.")
            names = [name for name in names if name not in index]
        if not needs_target and self.raw and not self.targets:
            self.targets = [name for name in names if name.lower() in LABEL_WORDS][:1]
        if needs_target and not self.targets and names:
            spare = [name for name in names if name not in (wanted.columns or ())] or names
            usual = [name for name in spare if name.lower() in LABEL_WORDS]
            if len(usual) > 1:
                raise InputError(f"{table.name} has the columns {listing(usual)}. Choose one with --target.")
            self.targets = usual or spare[-1:]
            notes.add(f"No target was named, so column {self.targets[0]!r} is the target.")
        self.parsed = {name: self._read_target(reader, name) for name in self.targets}
        self.features: dict[str, Kind] = {}
        self.categories: dict[str, Categories] = {}
        self.framer: Framer | None = None
        for name in self.raw:
            self.parsed[name] = reader.read(
                name, None if self.is_frame or reader.holds_images(name) else "text"
            )
        names = [name for name in names if name not in self.targets]
        if self.raw and names:
            notes.add(f"Left out, since only {listing(self.raw, 4)} is read: {listing(names)}.")
        if not self.raw and self.form is Form.GIVEN:
            self.framer = Framer(reader, self._kept_columns(reader, names, wanted.columns))
        elif not self.raw:
            self._learn_features(reader, names)
        self.identifiers = tuple(name for name in names if names_groups(name, table))
        self.conventions = reader.conventions
        self.units = reader.units
        if self.conventions.get("decimal") == ",":
            notes.add("Numbers are read with a decimal comma.")

    def _read_target(self, reader: ColumnReader, name: str) -> Column:
        """As classes, codes such as 1.1 and 1.10 stay as they are written."""
        column = reader.read(name)
        is_listed = column.kind == "text" and all(map(_LISTED.fullmatch, column.values[:50]))
        if is_listed and any("," in cell for cell in column.values):
            raise list_of_labels(f"{self.training.name}, column {name!r},")
        written = self.classifies and column.kind == "number" and self.training.columns[name].type == TEXT
        is_code = written and (column.values[np.isfinite(column.values)] % 1 != 0).any()
        return reader.read(name, "text") if column.kind == "truth" or is_code else column

    def _kept_columns(
        self, reader: ColumnReader, names: list[str], fitted_on: Sequence[str] | None
    ) -> list[str]:
        """For the user's own estimator. Only a file's index and identifiers are left out."""
        table = self.training
        if fitted_on:
            kept = [match_name(str(name), names, table.name) for name in fitted_on]
            how = "Left out, since the model was fitted without them"
        elif table.frame is None:
            kept = [name for name in names if not names_rows(name, reader)]
            how = "Left out as an index or an identifier"
        else:
            kept, how = names, ""
        if left_out := [name for name in names if name not in kept]:
            self.notes.add(f"{how}: {listing(left_out)}.")
        if not kept:
            raise InputError(f"{table.name} has no columns that can serve as features. Check --delimiter.")
        return kept

    def _learn_column(self, reader: ColumnReader, name: str) -> list[str]:
        """What was done with it, in the words of a note."""
        is_first = name == next(iter(self.training.columns))
        if first_rows := _first_rows(self.training, name):
            may_name_rows = "id" in words(name) or is_identifier(name, first_rows, is_first)
            if not may_name_rows or first_rows.kind == "vector":
                self.features[name] = first_rows.kind
                return []
        marked = self.form is Form.CODES and name in self.training.categorical
        column = reader.read(name, "text" if marked else None)
        if (column.values == "").all() if column.kind == "text" else np.isnan(column.values).all():
            return ["Left out as empty"]
        if is_identifier(name, column, is_first):
            return ["Left out as an index, an identifier or free text"]
        self.parsed[name] = column
        self.features[name] = column.kind
        if column.kind != "text":
            return [_CODINGS[column.kind]] if column.kind in _CODINGS else []
        self.categories[name] = found = Categories(column.values)
        done = ["One-hot coded" if self.form is Form.NUMBERS else "Taken as categories"]
        if found.merged:
            done.append("Spellings that differ only in case or form are merged")
        if self.form is Form.CODES and len(found) > MOST_CODES:
            done.append(f"All but the {MOST_CODES - 1} commonest categories are merged")
        return done

    def _learn_features(self, reader: ColumnReader, names: list[str]) -> None:
        described: dict[str, list[str]] = {}
        for name in names:
            for how in self._learn_column(reader, name):
                described.setdefault(how, []).append(name)
        self.notes.add(*(f"{how}: {listing(found)}." for how, found in described.items()))
        if not self.features:
            left_out = f" It has only {listing(names)}: identifiers, free text or empty." if names else ""
            one = " If it should have several columns, give --delimiter." * (len(self.training.columns) == 1)
            raise InputError(
                f"{self.training.name} has no columns that can serve as features.{left_out}{one}"
            )

    def _categorical(self, name: str, values: Array, where: str) -> Rows:
        categories = self.categories[name]
        places = categories.places(values)
        if unseen := sorted(set(values[places < 0]) - {""}):
            self.notes.add(
                f"{where}, column {name!r}: {listing(unseen, 4)} not in the training set, so coded as none."
            )
        if self.form is Form.CODES:
            return ArrayRows(categories.codes(places)[:, None])
        return SparseRows(categories.one_hot(places, values == ""))

    def _read(self, reader: ColumnReader, name: str) -> Array:
        """The column that the training table calls `name`."""
        table = reader.table
        if table is self.training and name in self.parsed:
            return self.parsed[name].values
        kind = self.features.get(name) or self.parsed[name].kind
        return reader.read(match_name(name, list(table.columns), table.name), kind).values

    def _blocks(self, reader: ColumnReader) -> tuple[list[Rows], list[str]]:
        """The features, and the column that each comes from. Neighbours on disk are decoded together."""
        table = reader.table
        blocks: list[Rows] = []
        columns: list[str] = []
        on_disk: dict[str, int] = {}
        for name, kind in self.features.items():
            own = name if name in table.columns else match_name(name, list(table.columns), table.name)
            first_rows = _first_rows(table, own)
            if first_rows and first_rows.kind == kind:
                on_disk[own] = first_rows.values[0].size
                columns += [name] * on_disk[own]
                continue
            blocks += _streamed(table, on_disk)
            on_disk = {}
            values = self._read(reader, name)
            flat = ArrayRows(values.reshape(len(values), -1))
            blocks.append(self._categorical(name, values, table.name) if kind == "text" else flat)
            columns += [name] * blocks[-1].width
        return blocks + _streamed(table, on_disk), columns

    def encode(self, table: Table, labels: Any = None, labelled: bool = True) -> Dataset:
        """`labels` stands in for a target column."""
        reader = ColumnReader(table, self.options, self.conventions)
        read = partial(self._read, reader)
        blocks, columns = self._blocks(reader)
        if labels is None and labelled and self.targets:
            labels = self._labels([read(name) for name in self.targets])
        groups = None
        if self.groups and has_name(self.groups, table.columns):
            groups = reader.read(match_name(self.groups, list(table.columns), table.name), "text").values
        target = ", ".join(self.targets) or None
        inputs: Rows
        if self.framer:
            inputs = self.framer.rows(reader)
        elif blocks:
            inputs = side_by_side(blocks)
        else:
            inputs = self._as_given([read(name) for name in self.raw])
        coded = tuple(name in self.categories for name in columns) if self.form is Form.CODES else None
        return Dataset(
            table.name,
            inputs,
            labels,
            groups,
            target,
            tuple(columns),
            categorical=coded,
            identifiers=self.identifiers,
            units=self._account(table, reader),
            stated_units=table.stated_units,
            class_order=self.training.classes.get(self.targets[0]) if self.targets else None,
        )

    def _account(self, table: Table, reader: ColumnReader) -> dict[str, str]:
        """Note the columns that only this table has, and the units. Returns those, by the training names."""
        known = list(self.training.columns)
        others = table.columns.keys() - known - table.index
        if extra := [name for name in table.columns if name in others and not has_name(name, known)]:
            self.notes.add(f"{table.name}: left out {listing(extra)}, which the training set does not have.")
        if table is not self.training:
            return {match_name(name, known, table.name): unit for name, unit in reader.units.items()}
        units = self.units | reader.units
        if marked := [f"{name} ({unit})" for name, unit in units.items() if unit]:
            self.notes.add(
                f"Read as numbers without their unit, and per cent as fractions: {listing(marked)}."
            )
        return units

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
