"""A table as samples. The training table settles the roles and codes of the columns, and others follow it."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gengap.arrays import Array
from gengap.columns import units
from gengap.columns.coding import Coder
from gengap.columns.identifiers import names_groups
from gengap.columns.kinds import Column, ColumnReader
from gengap.columns.roles import find_column, find_roles, leave_out
from gengap.columns.scalars import scalar_columns
from gengap.errors import InputError, listing, option
from gengap.formats.names import has_name, match_name
from gengap.formats.options import ReadOptions
from gengap.formats.tables import Table
from gengap.intake.labels import key_column, label_column
from gengap.intake.request import Demands
from gengap.intake.sources import Source
from gengap.notes import decide, recording
from gengap.rows.base import Rows
from gengap.rows.given import GivenRows
from gengap.rows.raw import Takes
from gengap.samples.keys import ROLES, Key, names_in
from gengap.samples.labels import as_labels, is_absent, type_of
from gengap.samples.samples import Samples


def _own_name(name: str, table: Table) -> str:
    return name if name in table.columns else match_name(name, list(table.columns), table.name)


def _joined_texts(reader: ColumnReader, names: Sequence[str]) -> Array | None:
    columns = [reader.read(_own_name(name, reader.table), "text").values for name in names]
    return np.array(list(map("\n".join, zip(*columns, strict=True))), object) if names else None


class TableReader:
    """`takes` is what a model takes, if there is one."""

    def __init__(
        self, source: Source, options: ReadOptions, demands: Demands, takes: Takes | None, labelled: bool
    ):
        table = source.inputs
        assert isinstance(table, Table)
        if source.labels is not None:  # `target` then names a column of the labels' own file
            options = {**options, "target": None}
        self.options = options
        self.demands = demands
        has_splitter = not isinstance(options.get("split"), str | None)
        self.keeps_given = demands.as_given or has_splitter
        self.training = ColumnReader(table, options)
        self.declared = {
            find_column(name, table): role
            for role in ROLES
            for name in names_in(options.get(role))
            if has_name(name, table.columns)
        }
        taken = [name for name, role in self.declared.items() if role == "sample_weight"]
        taken += [source.split_column] if source.split_column else []
        needs_target = labelled and source.labels is None
        reads = "text" if demands.takes_texts else takes
        self.roles = find_roles(table, options, taken, self.declared, needs_target, reads, demands.columns)
        self.is_model_input = self.roles.is_raw or (takes is not None and demands.columns is not None)
        self.coder = self._learn_codes(takes)
        self._given_names: list[Any] = []

    def _learn_codes(self, takes: Takes | None) -> Coder:
        """The user's own code gets other columns than these, so nothing is said of them."""
        names = [] if self.is_model_input else self.roles.inputs
        groups = [name for name, role in self.declared.items() if role == "groups"]
        if takes is not None or self.options.get("time") is None:  # groups that last through time are inputs
            names = [name for name in names if name not in groups]
        if takes is None and self.options.get("split") != "random":
            groups += [name for name in names if names_groups(name, self.training.table)]
        if not self.demands.as_given:
            return Coder(self.training, names, groups, lenient=False)
        with recording():
            return Coder(self.training, names, groups, lenient=True)

    def _keys(self, reader: ColumnReader) -> Iterator[Key]:
        for name, role in self.declared.items():
            if has_name(name, reader.table.columns):
                yield key_column(reader, role, _own_name(name, reader.table))

    def _scalar_columns(self, reader: ColumnReader) -> dict[str, Column]:
        """Under the training table's names."""
        table = reader.table
        names = [name for name in (*self.roles.others, *self.roles.ignored) if has_name(name, table.columns)]
        own = {_own_name(name, table): name for name in names}
        return {own[name]: column for name, column in scalar_columns(reader, own).items()}

    def _frame(self, table: Table, frame: Any, names: Sequence[str]) -> Any:
        """These columns of the user's frame, under the training frame's names."""
        import narwhals as nw

        places = [list(table.columns).index(_own_name(name, table)) for name in names]
        chosen = nw.from_native(frame, eager_only=True)[:, places]
        self._given_names = self._given_names or chosen.columns
        return chosen.rename(dict(zip(chosen.columns, self._given_names, strict=True))).to_native()

    def _given_columns(self) -> list[str]:
        """Only a file's index and the declared groups are kept from code that does not ask for them."""
        if self.demands.columns:
            return self.roles.inputs
        row_names = [] if self.training.table.in_memory else self.coder.row_names
        mentions = self.demands.mentions
        by_place = row_names and (self.demands.picks_by_place or mentions("iloc"))
        row_names = [] if by_place else [name for name in row_names if not mentions(name)]
        leave_out(row_names, "as an index or an identifier")
        is_panel = self.options.get("time") is not None
        groups = [name for name, role in self.declared.items() if role == "groups" and not is_panel]
        groups = [name for name in groups if not mentions(name)]
        return [name for name in self.roles.inputs if name not in (*row_names, *groups)]

    def _labels(self, reader: ColumnReader, frame: Any) -> Array:
        table = reader.table
        names = [_own_name(name, table) for name in self.roles.targets]
        columns = [label_column(reader, name, self.demands.task == "classification") for name in names]
        if len(columns) > 1 and any(values.dtype == object for values in columns):
            raise InputError(f"Several targets must all be numbers, but {listing(names)} include text.")
        if len(columns) > 1:
            return np.column_stack(columns)
        if frame is None or columns[0].dtype != object:
            return columns[0]
        import narwhals as nw

        own = as_labels(
            nw.from_native(frame, eager_only=True)[:, list(table.columns).index(names[0])].to_numpy()
        )
        is_alike = own.dtype.kind in "Obf" and np.array_equal(is_absent(own), is_absent(columns[0]))
        return own if is_alike else columns[0]

    def _label_type(self, table: Table, frame: Any) -> Any:
        places = [list(table.columns).index(_own_name(name, table)) for name in self.roles.targets]
        return (
            type_of(frame.iloc[:, places if len(places) > 1 else places[0]])
            if hasattr(frame, "iloc")
            else None
        )

    def _raw(self, reader: ColumnReader) -> Array:
        name = _own_name(self.roles.inputs[0], reader.table)
        return reader.read(name, None if reader.holds_images(name) else "text").values

    def _no_features(self) -> InputError:
        table = self.training.table
        names = self.roles.inputs
        only = f" It has only {listing(names)}: identifiers or empty." if names else ""
        one = f" If it should have several columns, give {option('delimiter')}." * (len(table.columns) == 1)
        return InputError(f"{table.name} has no columns that can serve as features.{only}{one}")

    def has_labels(self, table: Table) -> bool:
        names = self.roles.targets
        if not names or not all(has_name(name, table.columns) for name in names):
            return False
        reader = ColumnReader(table, self.options, self.training.conventions)
        return not is_absent(label_column(reader, _own_name(names[0], table))).all()

    def read(self, source: Source, labelled: bool) -> Samples:
        table = source.inputs
        assert isinstance(table, Table)
        is_training = table is self.training.table
        reader = (
            self.training if is_training else ColumnReader(table, self.options, self.training.conventions)
        )
        takes_frame = not self.roles.is_raw and (self.keeps_given or self.is_model_input)
        frame = table.given() if takes_frame or self.demands.as_given else None
        given = None
        texts = _joined_texts(reader, self.coder.texts)
        if self.roles.is_raw:
            given = GivenRows(self._raw(reader))
            texts = given.values if isinstance(given.values[0], str) else None
        elif takes_frame and (names := self._given_columns()):
            given = GivenRows(self._frame(table, frame, names))
        inputs: Rows | None = given or (None if texts is None else GivenRows(texts))
        inputs = self.coder.transform(reader) if self.coder.features else inputs
        if inputs is None:
            raise self._no_features()
        labels = source.labels
        label_type = source.label_type
        if labels is None and labelled and self.roles.targets:
            labels = self._labels(reader, frame)
            label_type = None if self.roles.is_raw else self._label_type(table, frame)
        self._check_against_training(reader)
        return Samples(
            source.name,
            inputs,
            labels if labelled else None,
            label_type=label_type,
            target=", ".join(self.roles.targets) or None,
            has_unit=any(map(reader.units.get, self.roles.targets)),
            class_order=self.training.table.classes.get(self.roles.targets[0])
            if self.roles.targets
            else None,
            features=tuple(self.coder.features),
            given=given if self.keeps_given else None,
            texts=texts,
            keys=(*source.keys, *self._keys(reader)),
            table=self._scalar_columns(reader),
            ignored=frozenset(self.roles.ignored),
            free_text=tuple(self.coder.texts),
            origin=table.rows if source.split_column else None,
        )

    def _check_against_training(self, reader: ColumnReader) -> None:
        """Say how numbers were read. Another table must have the same units."""
        first = self.training.table
        table = reader.table
        if table is first:
            if marked := [f"{name} ({unit})" for name, unit in reader.units.items() if unit]:
                wording = "Read as numbers without their unit, and per cent as fractions: {columns}."
                decide("units", wording, columns=marked)
            if reader.conventions.get("decimal") == ",":
                decide("decimal-comma", "Numbers are read with a decimal comma.")
            return
        if extra := [
            name for name in table.columns if name not in table.index and not has_name(name, first.columns)
        ]:
            wording = "{table}: left out {columns}, which the training set does not have."
            decide("left-out", wording, table=table.name, columns=extra)
        for ours, theirs in [(self.training.units, reader.units), (first.stated_units, table.stated_units)]:
            for name, own in ours.items():
                unit = theirs.get(_own_name(name, table), own) if has_name(name, table.columns) else own
                if units.clash(own, unit):
                    raise units.mixed(f"Between {first.name} and {table.name}, column {name!r}", [own, unit])
