"""A table as the data frame that the user's own estimator gets."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc

from gengap.arrays import Array
from gengap.columns.kinds import ColumnReader, Kind
from gengap.formats import cells
from gengap.formats.names import match_name
from gengap.formats.tables import TEXT, Table
from gengap.rows.given import GivenRows


class Framer:
    """Keeps the training table's columns `names`, and gives any other table the same."""

    def __init__(self, reader: ColumnReader, names: Sequence[str]):
        self.training = reader.table
        self.names = names
        self.kinds = {name: self._kind(reader, name) for name in names}

    @staticmethod
    def _kind(reader: ColumnReader, name: str) -> Kind:
        """As in pandas, the text of a file becomes numbers or true and false, and nothing else."""
        array = reader.table.columns[name]
        if reader.table.typed and array.type == TEXT:
            return "text"
        if array.type != TEXT:
            return "number"
        spellings = pc.utf8_lower(cells.blank(array, cells.MISSING_TEXT)).drop_null().unique().to_pylist()
        if spellings and set(spellings) <= {"true", "false"}:
            return "truth"
        return "number" if reader.is_numeric(name) else "text"

    def rows(self, reader: ColumnReader) -> GivenRows:
        import pandas as pd

        table = reader.table
        found = [match_name(name, list(table.columns), table.name) for name in self.names]
        if table.frame is None:
            columns = zip(self.names, found, strict=True)
            frame = pd.DataFrame(
                {name: self._cells(reader, here, self.kinds[name]) for name, here in columns}
            )
        elif hasattr(table.frame, "iloc"):
            frame = table.frame.iloc[:, _places(table, found)]
        else:
            return GivenRows(table.frame.select(found))
        own = self.training.frame
        if hasattr(own, "iloc"):
            frame = frame.set_axis(own.columns[_places(self.training, self.names)], axis=1)
        return GivenRows(frame)

    @staticmethod
    def _cells(reader: ColumnReader, name: str, kind: Kind) -> Any:
        import pandas as pd

        array = reader.table.columns[name]
        if array.type != TEXT or reader.table.typed:
            column = array.to_pandas()
            column = column.replace([np.inf, -np.inf], np.nan) if column.dtype.kind == "f" else column
            return column.astype("category") if name in reader.table.categorical else column
        values = reader.read(name, kind).values
        if kind == "text":
            return pd.Series(np.where(values == "", np.array(np.nan), values).tolist())
        return _narrowest(values, kind)


def _narrowest(values: Array, kind: Kind) -> Array:
    finite = np.isfinite(values)
    if not finite.all():
        return np.where(finite, values, np.nan)
    if kind == "truth":
        return values.astype(bool)
    whole = (values == values.round()).all() and np.abs(values).max() < 2**53
    return values.astype(np.int64) if whole else values


def _places(table: Table, names: Sequence[str]) -> list[int]:
    places = {name: place for place, name in enumerate(table.columns)}
    return [places[name] for name in names]
