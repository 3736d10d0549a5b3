"""A table's columns as numbers: a code for each category, and NaN for each missing value."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gengap.arrays import Array
from gengap.columns.identifiers import (
    MANY_GROUPS,
    is_free_text,
    is_index,
    is_named_like_one,
    is_personal,
    is_too_varied,
)
from gengap.columns.kinds import Column, ColumnReader, Kind, NotAFeature
from gengap.columns.roles import leave_out
from gengap.errors import InputError, listing
from gengap.formats.cells import category
from gengap.formats.names import match_name
from gengap.formats.tables import Table
from gengap.notes import decide
from gengap.rows.base import ArrayRows, Rows
from gengap.rows.joined import side_by_side

NEW = -1.0  # the code of a category that the training table lacks
_CODINGS = {"truth": "Coded as 0 and 1", "date": "Coded as years since 2000", "text": "Taken as categories"}


@dataclass(frozen=True)
class Feature:
    """One column of a table. Only an embedding is wider than 1."""

    name: str
    kind: Kind
    width: int = 1
    categories: tuple[str, ...] = ()  # by their codes; spellings that differ only in case or form are one


def names_by_place(features: Sequence[Feature]) -> list[str]:
    return [feature.name for feature in features for _ in range(feature.width)]


def places_of(features: Sequence[Feature], kind: Kind) -> Array:
    return np.flatnonzero([feature.kind == kind for feature in features for _ in range(feature.width)])


def _first_rows(table: Table, name: str) -> Column | None:
    """The first rows of a column that stays on disk; None for a column in memory."""
    return ColumnReader(table.head, {}).read(name) if table.head and table.is_on_disk(name) else None


def _codes(feature: Feature, values: Array, where: str, is_private: bool) -> Array:
    places = {text: place for place, text in enumerate(feature.categories)}
    places = {f"{text}.0": place for text, place in places.items() if text.isdigit()} | places
    known = {text: places.get(category(text), NEW) for text in set(values)} | {"": np.nan}
    if new := sorted(text for text, code in known.items() if code == NEW):
        may_be_groups = is_private or len(feature.categories) + len(new) >= MANY_GROUPS
        shown = f"{len(new):,} value(s)" if may_be_groups else listing(new, 4)
        wording = "{table}, column {column!r}: {values} not in the training set, so coded as none."
        decide("new-categories", wording, table=where, column=feature.name, values=shown)
    return np.fromiter(map(known.__getitem__, values), np.float64, len(values))


class Coder:
    """Learns the kinds and categories of a training table's columns, and codes any table alike.

    Where the user's own code gets the table, it is `lenient`: what cannot be read is passed over.
    """

    def __init__(self, reader: ColumnReader, names: Sequence[str], groups: Sequence[str], lenient: bool):
        self.lenient = lenient
        self._groups = groups  # which are categories, even if they are numbers
        self.features: list[Feature] = []
        self.texts: list[str] = []  # the columns of free text
        self.row_names: list[str] = []  # indexes, and identifiers of single rows
        left_out = defaultdict(list)
        for name in names:
            if reason := self._learn(reader, name):
                left_out[reason].append(name)
        for reason, columns in left_out.items():
            leave_out(columns, reason)
        for kind, how in _CODINGS.items():
            if columns := [feature.name for feature in self.features if feature.kind == kind]:
                decide("coded", "{how}: {columns}.", how=how, columns=columns)

    def _learn(self, reader: ColumnReader, name: str) -> str | None:
        """Returns why it is no feature, if it is none."""
        table = reader.table
        head = _first_rows(table, name)
        may_be_key = name in self._groups or is_named_like_one(name)
        if head and (head.kind == "vector" or not (may_be_key or is_index(name, head))):
            self.features.append(Feature(name, head.kind, head.values[0].size))
            return None
        try:
            column = reader.read(name, "text" if name in (*table.categorical, *self._groups) else None)
        except InputError as error:
            if not self.lenient and not isinstance(error, NotAFeature):
                raise
            return "since they hold nothing that can be a feature"
        if column.kind == "image" or np.all(
            column.values == "" if column.kind == "text" else np.isnan(column.values)
        ):
            return "as empty"
        if name not in self._groups and is_index(name, column):
            self.row_names.append(name)
            return "as an index or an identifier"
        if is_too_varied(column):
            self.texts += [name] * is_free_text(column.values)
            return None if name in self.texts else "as an index or an identifier"
        spellings = set(column.values) - {""} if column.kind == "text" else set()
        categories = tuple(sorted(set(map(category, spellings))))
        if len(categories) < len(spellings):
            wording = "In {column!r}, spellings that differ only in case or form are merged."
            decide("merged-spellings", wording, column=name)
        self.features.append(Feature(name, column.kind, np.size(column.values[0]), categories))
        return None

    def _block(self, reader: ColumnReader, name: str, feature: Feature) -> Rows:
        table = reader.table
        try:
            values = reader.read(name, feature.kind).values
        except InputError:
            if not self.lenient:
                raise
            return ArrayRows(np.full((len(table), feature.width), np.nan))
        if feature.kind == "text":
            values = _codes(feature, values, table.name, feature.name in self._groups or is_personal(name))
        return ArrayRows(values.reshape(len(table), -1))

    def transform(self, reader: ColumnReader) -> Rows:
        """Neighbouring columns on disk are decoded together."""
        table = reader.table
        blocks: list[Rows | dict[str, int]] = []
        for feature in self.features:
            name = match_name(feature.name, list(table.columns), table.name)
            head = None if name in reader.known else _first_rows(table, name)
            if head is None or head.kind != feature.kind:
                blocks.append(self._block(reader, name, feature))
            elif blocks and isinstance(blocks[-1], dict):
                blocks[-1][name] = head.values[0].size
            else:
                blocks.append({name: head.values[0].size})
        return side_by_side([table.streamed(one) if isinstance(one, dict) else one for one in blocks])
