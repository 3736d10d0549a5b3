"""A report's content, apart from how it is drawn. All strings are plain text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from gengap.errors import Caution

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Grid:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    brief: int | None = None  # how many of the rows a terminal shows, if not all


@dataclass(frozen=True)
class Chart:
    """Panels side by side, or in rows of `columns`, and a sentence on how to read them."""

    panels: Sequence[Callable[["Axes"], None]]
    reading: str
    columns: int | None = None
    wide: bool = False  # whether it needs room for a legend beside it
    heights: Sequence[float] = ()  # of each row of panels, in inches


@dataclass(frozen=True)
class Section:
    """`text` and `table` appear everywhere; `details` and `chart` only on a page."""

    title: str
    kind: Literal["measured", "estimated", "certified", "measured and estimated"]
    text: Sequence[str] = ()
    table: Grid | None = None
    details: Sequence[str] = ()
    chart: Chart | None = None
    page_only: bool = False
    under: str | None = None  # a heading that it shares with the sections next to it


@dataclass(frozen=True)
class Document:
    title: str
    answer: Sequence[str]
    about: str
    sections: Sequence[Section]
    cautions: Sequence[Caution] = ()
    choices: Sequence[str] = ()  # that were made for the user
    chart: Chart | None = None  # the one that shows the answer

    @property
    def warnings(self) -> list[Caution]:
        return [caution for caution in self.cautions if not caution.harmless]

    @property
    def notes(self) -> list[str]:
        return [*self.choices, *(f"{one.message} ({one.code})" for one in self.cautions if one.harmless)]
