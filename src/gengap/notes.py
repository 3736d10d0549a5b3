"""What was decided on the user's behalf, as data. Notes and warnings are worded from it."""

import string
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from gengap.errors import Caution, listing


class _Wording(string.Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        """A list is quoted, and `{names:4}` shows its first four."""
        if isinstance(value, list | tuple):
            return listing(value, int(format_spec or 12))
        return format(value, format_spec)


@dataclass(frozen=True)
class Decision:
    """Code looks at `code` and `facts`, and people at the text. Users' own text goes only in `facts`."""

    code: str
    wording: str  # a format string over the facts
    facts: Mapping[str, Any]
    warns: bool = False  # whether it should change how the result is read
    harmless: bool = False  # a warning that has been dealt with

    def __str__(self) -> str:
        return _Wording().vformat(self.wording, (), self.facts)


class Decisions(list[Decision]):
    """In the order in which they were made."""

    def of(self, *codes: str) -> "Decisions":
        return Decisions(one for one in self if one.code in codes)

    def without(self, *codes: str) -> "Decisions":
        return Decisions(one for one in self if one.code not in codes)

    def notes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(str(one) for one in self if not one.warns))

    def warnings(self) -> tuple[Caution, ...]:
        return tuple(dict.fromkeys(Caution(one.code, str(one), one.harmless) for one in self if one.warns))


_recorded: ContextVar[Decisions | None] = ContextVar("decisions", default=None)


@contextmanager
def recording() -> Iterator[Decisions]:
    """Collects what is decided inside it, and hides that from any outer one. It can decorate a function."""
    token = _recorded.set(found := Decisions())
    try:
        yield found
    finally:
        _recorded.reset(token)


def decisions() -> Decisions:
    """The decisions made so far in the innermost `recording`."""
    found = _recorded.get()
    return Decisions() if found is None else found


def decide(code: str, wording: str, /, **facts: Any) -> None:
    decisions().append(Decision(code, wording, facts))


def warn(code: str, wording: str, /, *, harmless: bool = False, **facts: Any) -> None:
    decisions().append(Decision(code, wording, facts, warns=True, harmless=harmless))
