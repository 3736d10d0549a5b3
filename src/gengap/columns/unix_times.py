"""Columns that tell the time without being dates: Unix times, numbers such as 20240131, and periods."""

import re
from datetime import date

import numpy as np

from gengap.arrays import Array
from gengap.columns.kinds import Column
from gengap.formats import cells
from gengap.formats.names import words

_NAMES = {"timestamp", "ts", "time", "date", "datetime", "epoch", "unix", "unixtime", "utc", "created", "at"}
SECONDS = (3e8, 4e9)  # from 1979 to 2096
TICKS = (1, 1e3, 1e6, 1e9)  # in a second
_PERIOD = re.compile(
    r"(?i)(?P<year>(?:19|20)\d\d)"
    r"(?:[- ]?Q(?P<quarter>\d)|[- ]?W(?P<week>\d\d?)|[-/M](?P<month>\d\d)|(?P<joined>\d\d)(?P<day>\d\d))"
)


def _first_day(cell: str) -> str:
    """The first day of a period such as 2024-Q1, 2024-03, 2024-W05 or 20240131; "" for anything else."""
    found = _PERIOD.fullmatch(cell)
    try:
        if found and found["week"]:
            return date.fromisocalendar(int(found["year"]), int(found["week"]), 1).isoformat()
        if found:
            month = (
                3 * int(found["quarter"]) - 2 if found["quarter"] else int(found["month"] or found["joined"])
            )
            return date(int(found["year"]), month, int(found["day"] or 1)).isoformat()
    except ValueError:
        pass
    return ""


def _periods(values: Array) -> Array | None:
    """The seconds at which each cell's period starts, if all the filled cells are periods."""
    texts = values if values.dtype == object else np.char.mod("%.10g", values[np.isfinite(values)][:1])
    if not _first_day(next(filter(None, texts), "")):
        return None
    distinct, places = np.unique(values, return_inverse=True)
    texts = distinct if values.dtype == object else np.char.mod("%.10g", distinct)
    days = [_first_day(text) or "NaT" for text in texts]
    if any(day == "NaT" and text not in ("", "nan") for day, text in zip(days, texts, strict=True)):
        return None
    return ((np.array(days, "M8[s]") - np.datetime64(0, "s")) / np.timedelta64(1, "s"))[places]


def as_dates(name: str, column: Column) -> Column:
    """Convert a column to dates if it holds periods, or if its name and values both suggest Unix times."""
    if column.kind in ("number", "text") and (seconds := _periods(column.values)) is not None:
        return Column("date", cells.from_unix(seconds))
    if column.kind != "number" or not words(name) & _NAMES:
        return column
    first, last = np.fmin.reduce(column.values), np.fmax.reduce(column.values)
    for ticks in TICKS:
        if SECONDS[0] <= first / ticks and last / ticks <= SECONDS[1]:
            return Column("date", cells.from_unix(column.values / ticks))
    return column
