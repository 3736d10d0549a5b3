"""The length of the next period: a duration or a number of rows, as the user gives it or by default."""

import re
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from gengap.errors import InputError, option
from gengap.formats.cells import YEAR_SECONDS
from gengap.formats.names import words

SECONDS = {
    "second": 1,
    "minute": 60,
    "hour": 3600,
    "day": 86_400,
    "week": 7 * 86_400,
    "month": YEAR_SECONDS / 12,
    "quarter": YEAR_SECONDS / 4,
    "year": YEAR_SECONDS,
}
# Besides each unit's name. "m" is none of them, since people mean minutes or months by it; "M" is months.
ABBREVIATIONS = {
    "second": ("s", "sec", "secs"),
    "minute": ("min", "mins"),
    "hour": ("h", "hr", "hrs"),
    "day": ("d",),
    "week": ("w", "wk", "wks"),
    "month": ("M", "MS", "ME", "mo", "mos"),
    "quarter": ("q", "QS", "QE"),
    "year": ("y", "YS", "YE", "yr", "yrs"),
    "row": (),
}
ROUND_COUNTS = {
    "second": (1, 2, 3, 5, 10, 15, 20, 30),
    "minute": (1, 2, 3, 5, 10, 15, 20, 30),
    "hour": (1, 2, 3, 4, 6, 8, 12),
    "day": (1, 2, 3, 5),
    "week": (1, 2, 3, 6),
    "month": (1, 2, 3, 4, 6, 9, 18),
    "year": (1, 2, 3, 4, 5, 10, 15, 20, 30, 50, 100),
}
_UNITS = {word: unit for unit, short in ABBREVIATIONS.items() for word in (unit, f"{unit}s", *short)}
_WRITTEN = re.compile(r"\s*(\d{1,3}(?:,\d{3})+|\d*\.?\d+)?[\s-]*([A-Za-z]*)\s*")


@dataclass(frozen=True)
class Horizon:
    """A length, such as 30 days or 500 rows."""

    count: float
    unit: str  # "row", or a key of SECONDS

    def __str__(self) -> str:
        return f"{self.count:,.10g} {self.unit}" + "s" * (self.count != 1)

    @property
    def is_duration(self) -> bool:
        return self.unit != "row"

    @property
    def years(self) -> float:
        """A duration's length in the unit in which dates are kept."""
        return self.count * SECONDS[self.unit] / YEAR_SECONDS

    @classmethod
    def read(cls, value: object) -> "Horizon":
        """From the user's text, timedelta or number. A bare number counts rows."""
        found = _parsed(value)
        if found is None or not 0 < found.count < np.inf or (not found.is_duration and found.count % 1):
            raise InputError(
                f"{option('horizon')} must be a positive duration, such as '30D', '6 months' or '90 min', "
                f"or a whole number of rows, not {value!r}."
            )
        return found


def round_durations(years: float) -> list[Horizon]:
    """The round length that is nearest to so many years, and then each shorter one."""
    lengths = [Horizon(count, unit) for unit, counts in ROUND_COUNTS.items() for count in counts]
    lengths.sort(key=lambda length: -length.years)
    return lengths[np.argmin([abs(length.years - years) for length in lengths]) :]


def named_unit(name: str) -> Horizon | None:
    """One of the unit that a column such as `year` or `week_number` counts, if its name has exactly one."""
    units = [unit for unit in SECONDS if words(name) & {unit, f"{unit}s"}]
    return Horizon(1, units[0]) if len(units) == 1 else None


def _parsed(value: object) -> Horizon | None:
    if isinstance(value, Horizon):
        return value
    if isinstance(value, timedelta):
        return _in_largest_unit(value.total_seconds())
    if isinstance(value, np.timedelta64):
        is_calendar = np.datetime_data(value.dtype)[0] in ("M", "Y")
        return _parsed(str(value) if is_calendar else value.astype("timedelta64[us]").item())
    if isinstance(value, int | float | np.integer | np.floating) and not isinstance(value, bool):
        return Horizon(float(value), "row")
    written = _WRITTEN.fullmatch(value) if isinstance(value, str) else None
    if written is None:
        return None
    count, word = written[1], written[2] or "row"
    unit = _UNITS.get(word) or _UNITS.get(word.lower())
    if unit is None or (unit == "row" and not count):
        return None
    return Horizon(float(count.replace(",", "")) if count else 1, unit)


def _in_largest_unit(seconds: float) -> Horizon:
    unit = next((name for name in ("day", "hour", "minute") if not seconds % SECONDS[name]), "second")
    return Horizon(seconds / SECONDS[unit], unit)
