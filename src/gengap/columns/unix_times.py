"""Columns of numbers that are Unix times, as logs and databases store them."""

import numpy as np

from gengap.columns.kinds import Column
from gengap.formats import cells
from gengap.formats.names import words

_NAMES = {"timestamp", "ts", "time", "date", "datetime", "epoch", "unix", "unixtime", "utc", "created", "at"}
SECONDS = (3e8, 4e9)  # from 1979 to 2096
TICKS = (1, 1e3, 1e6, 1e9)  # in a second


def is_named_like_one(name: str) -> bool:
    return bool(words(name) & _NAMES)


def as_dates(name: str, column: Column) -> Column:
    """As a column of dates, if both its name and its values say that it is one."""
    if column.kind != "number" or not is_named_like_one(name):
        return column
    first, last = np.fmin.reduce(column.values), np.fmax.reduce(column.values)
    for ticks in TICKS:
        if SECONDS[0] <= first / ticks and last / ticks <= SECONDS[1]:
            return Column("date", cells.from_unix(column.values / ticks))
    return column
