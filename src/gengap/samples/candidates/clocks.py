"""The detector of columns that may tell the time, for tables of predictions."""

from collections.abc import Iterator

import numpy as np

from gengap.columns.unix_times import SECONDS, TICKS
from gengap.errors import option
from gengap.formats.names import words
from gengap.samples.candidates.candidate import Candidate, Sheet, Standing
from gengap.samples.candidates.order import ABOUT_A_PERSON, CLOCKS
from gengap.samples.time_split import TimeSplit


def clocks(sheet: Sheet) -> Iterator[Candidate]:
    """Dates however few, Unix times under any name, and whole numbers that are named like a clock.

    They need not be in order. Rows with inputs or targets are left to the other detectors, since a year
    may be a feature there.
    """
    dates = sheet.of_kind("date")
    for name, values in (
        sheet.of_kind("date", "number").items() if sheet.inputs is None and sheet.targets is None else ()
    ):
        known = values[np.isfinite(values)]
        if not len(known) or not np.ptp(known) or words(name) & ABOUT_A_PERSON:
            continue
        is_unix = any(
            SECONDS[0] <= known.min() / ticks and known.max() / ticks <= SECONDS[1] for ticks in TICKS
        )
        if name in dates or is_unix or (words(name) & CLOCKS and not (known % 1).any()):
            times = np.where(np.isfinite(values), values, -np.inf)
            yield Candidate(TimeSplit((name,), name in dates), times, Standing.MEASURED, option("time", name))
