"""A report's content, apart from how it is drawn. All strings are plain text."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from gengap.errors import Caution
from gengap.report.axes import Axes

MOST_ROWS = 6  # of the short answer's table
Panel = Callable[[Axes], None]


class Shortenable(str):
    """A part of an answer, with the `short` form that a crowded screen gets. By default that is nothing."""

    short: str

    def __new__(cls, text: str, short: str = "") -> Self:
        self = super().__new__(cls, text)
        self.short = short
        return self


def shortened(text: str) -> str:
    return text.short if isinstance(text, Shortenable) else text


def paragraph(sentences: Sequence[str]) -> list[str]:
    """Join sentences, and their short forms, into one paragraph; or into none, if there are none."""
    short = " ".join(filter(None, map(shortened, sentences)))
    return [Shortenable(" ".join(sentences), short)] if sentences else []


@dataclass(frozen=True)
class Grid:
    """A table whose cells are text."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    brief: int | None = None  # how many of the rows a terminal shows, if not all

    @classmethod
    def of_columns(cls, columns: Mapping[str, Iterable[str]]) -> "Grid":
        return cls(list(columns), list(zip(*columns.values(), strict=True)))


@dataclass(frozen=True)
class Chart:
    """Panels side by side, or in rows of `columns`, and a sentence on how to read them."""

    panels: Sequence[Panel]
    reading: str
    columns: int | None = None
    wide: bool = False  # whether it needs room for a legend beside it
    heights: Sequence[float] = ()  # of each row of panels, in inches


@dataclass(frozen=True)
class Section:
    """One topic. A terminal's details have its `text` and `table`, and a page has all of it."""

    title: str
    kind: Literal["measured", "estimated", "certified", "measured and estimated"]
    text: Sequence[str] = ()
    table: Grid | None = None
    footnotes: Sequence[str] = ()
    chart: Chart | None = None
    page_only: bool = False
    under: str | None = None  # a heading that it shares with the sections next to it


@dataclass(frozen=True)
class Document:
    """Everything that is said about one result."""

    title: str
    answer: Sequence[str]  # the opening paragraphs
    about: str  # the data that it is about
    sections: Sequence[Section]
    cautions: Sequence[Caution] = ()
    choices: Sequence[str] = ()  # that were made for the user
    chart: Chart | None = None  # the one that shows the answer
    main: Section | None = None  # the one whose table follows the short answer

    @property
    def warnings(self) -> list[Caution]:
        return [caution for caution in self.cautions if not caution.harmless]

    @property
    def notes(self) -> list[str]:
        return [*self.choices, *(f"{one.message} ({one.code})" for one in self.cautions if one.harmless)]
