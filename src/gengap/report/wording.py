"""Numbers as people read them."""

import math
import re
from collections.abc import Callable, Sequence

from gengap.metrics.intervals import Interval


def number(value: float | None, digits: int = 3) -> str:
    if value is None or math.isnan(value):
        return "n/a"
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if 10 ** (digits - 1) <= abs(value) < 1e4:
        return f"{value:,.0f}"
    if 1e4 <= abs(value) < 1e13:  # further digits would be noise
        return f"{float(f'{value:.{digits}g}'):,.0f}"
    return f"{value:#.{digits}g}".rstrip(".") if value else "0"


def percent(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.1%}"


def rounded(count: float) -> str:
    """A number of rows, to two digits."""
    return f"{float(f'{count:.2g}'):,.0f}"


def joined(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}"


def span(low: float, high: float, form: Callable[[float], str] = number) -> str:
    return f"{form(low)} to {form(high)}"


def interval(bounds: Interval | None, form: Callable[[float], str] = number) -> str:
    return "" if bounds is None else span(bounds.low, bounds.high, form)


def duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{number(seconds / length, 2)} {unit}"
    return f"{seconds:.0f} s"


def yes_no(value: bool | None) -> str:
    return "n/a" if value is None else "yes" if value else "no"


def printable(text: str) -> str:
    """Spell out control characters, which in a user's column name could drive the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], text)


def at_most(value: float | None) -> str:
    """Rounded up, so that what is shown is still a bound."""
    if not value or not math.isfinite(value):
        return number(value)
    step = 10.0 ** (math.floor(math.log10(value)) - 2)
    return number(math.ceil(value / step) * step)
