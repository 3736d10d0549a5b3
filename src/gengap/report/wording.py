"""Numbers and names as people read them."""

import math
import re
from collections.abc import Callable, Sequence

from gengap.metrics.intervals import Interval

LONGEST_LABEL = 44  # characters, on a chart


def number(value: float | None, digits: int = 3) -> str:
    """Write a number to so many significant digits."""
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


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def joined(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else names[0]


def capital(text: str) -> str:
    """Start a sentence. A function's name is kept as it is spelt."""
    if text.partition(" ")[0].endswith("()"):
        return text
    return text[:1].upper() + text[1:]


def with_article(name: str) -> str:
    """Put "a" or "an" before a metric's name. An abbreviation is read letter by letter, but for ROC.

    >>> [with_article(name) for name in ("error", "Rand index", "R²", "mAP", "ROC AUC")]
    ['an error', 'a Rand index', 'an R²', 'an mAP', 'a ROC AUC']
    """
    starts_with_vowel = re.match(r"[aeiouAEIO]|(?!RO)[FHLMNRSXm](?![a-z])", name)
    return f"an {name}" if starts_with_vowel else f"a {name}"


def first_sentence(text: str) -> str:
    """Cut after the first full stop that is not inside a quoted name."""
    found = re.match(r"""(?s)(?:(?<!\w)'[^']*'|"[^"]*"|.)*?(?:\.(?= )|$)""", text)
    assert found is not None
    return found[0]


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


def label(name: str) -> str:
    """Fit a user's name onto a chart."""
    text = printable(name)
    return text if len(text) <= LONGEST_LABEL else f"{text[: LONGEST_LABEL - 1]}…"


def at_most(value: float | None) -> str:
    """Round up, so that what is shown is still a bound."""
    if not value or not math.isfinite(value):
        return number(value)
    step = 10.0 ** (math.floor(math.log10(value)) - 2)
    return number(math.ceil(value / step) * step)
