"""A table's columns of single values, in which the detectors look for groups and for time."""

from collections.abc import Iterable
from contextlib import suppress

from gengap.columns.identifiers import names_groups
from gengap.columns.kinds import Column, ColumnReader, Kind
from gengap.columns.unix_times import as_dates
from gengap.errors import InputError


def scalar_columns(reader: ColumnReader, names: Iterable[str]) -> dict[str, Column]:
    """Those of these columns that can be read, with identifiers as text and Unix times as dates.

    Of the columns that stay on disk, only identifiers are read.
    """
    table = reader.table
    aside = ColumnReader(table, reader.options, reader.conventions)  # so that their units are not noted
    found = {}
    for name in names:
        is_identifier = names_groups(name, table)
        if is_identifier or not table.is_on_disk(name):
            with suppress(InputError):
                kind: Kind | None = "text" if is_identifier or name in table.categorical else None
                found[name] = as_dates(name, reader.known.get(name) or aside.read(name, kind))
    return {name: column for name, column in found.items() if column.kind not in ("vector", "image")}
