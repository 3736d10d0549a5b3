"""The detector of columns that may tell the time, for tables of predictions."""

import re
from collections.abc import Iterator

import numpy as np

from gengap.arrays import Array
from gengap.columns.kinds import MOSTLY, Column
from gengap.columns.unix_times import SECONDS, TICKS
from gengap.errors import option
from gengap.formats.names import words
from gengap.samples.candidates.candidate import Candidate, Sheet, Standing
from gengap.samples.candidates.order import ABOUT_A_PERSON, CLOCKS
from gengap.samples.points import SURVEYED_ROWS, spread_rows
from gengap.samples.time_split import TimeSplit

# A month as one number, such as 202101; and Unix times.
RANGES = ((1900_01, 2099_12), *(np.multiply(SECONDS, ticks) for ticks in TICKS))
YEAR = r"(?:19|20)\d\d"
MOMENT = re.compile(rf"(?=.*[a-z]{{3}})[\w ,:+.-]{{0,30}}\b{YEAR}\b[\w ,:+.-]{{0,20}}")  # jan 2021


def _of_text(values: Array) -> Array | None:
    """The times of dates in words, which the table's reader leaves as text."""
    some = [text.lower() for text in values[spread_rows(len(values), SURVEYED_ROWS)] if text]
    if sum(bool(MOMENT.fullmatch(text)) for text in some) <= MOSTLY * len(some):
        return None
    import pandas as pd

    codes, texts = pd.factorize(values)
    dates = pd.to_datetime(pd.Series(texts).str.upper(), errors="coerce", format="mixed", utc=True)
    return (dates - dates.min()).dt.total_seconds().to_numpy()[codes]


def _times(name: str, column: Column) -> Array | None:
    if column.kind == "text":
        return _of_text(column.values)
    if column.kind != "number":
        return column.values if column.kind == "date" else None
    first, last = np.fmin.reduce(column.values), np.fmax.reduce(column.values)
    is_named = words(name) & CLOCKS and not np.nan_to_num(column.values % 1).any()
    return column.values if is_named or any(low <= first and last <= high for low, high in RANGES) else None


def clocks(sheet: Sheet) -> Iterator[Candidate]:
    """Dates however few, Unix times under any name, and whole numbers named like a clock.

    They need not be in order. Rows with inputs or targets are left to the other detectors, since a year
    may be a feature there.
    """
    for name, column in sheet.columns.items() if sheet.inputs is None and sheet.targets is None else ():
        times = None if words(name) & ABOUT_A_PERSON or name in sheet.ignored else _times(name, column)
        if times is not None and np.fmin.reduce(times) < np.fmax.reduce(times):
            split = TimeSplit((name,), column.kind == "date")
            times = np.where(np.isfinite(times), times, -np.inf)
            yield Candidate(split, times, Standing.MEASURED, option("time", name))
