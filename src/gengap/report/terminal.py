"""A document in the terminal: the short answer, or the details. Users' names are never parsed as markup."""

import io
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from gengap.errors import Caution, on_command_line, option
from gengap.report.document import MOST_ROWS, Document, Grid, Section, shortened
from gengap.report.wording import counted, first_sentence, printable

MOST_WORDS = 190  # of a short answer. That leaves room in 200 for the lines of progress
UNLIMITED = 100_000  # columns


@dataclass(frozen=True)
class Screen:
    """The parts of a document that are printed, in their order."""

    answer: Sequence[str]
    about: str
    sections: Sequence[Section]
    footer: str
    notes: Sequence[str]
    warnings: Sequence[Caution]


def _table_alone(section: Section | None, columns: int | None = None) -> list[Section]:
    if section is None or section.table is None:
        return []
    header, *rows = (row[:columns] for row in (section.table.header, *section.table.rows))
    shown = min(section.table.brief or MOST_ROWS, MOST_ROWS)
    return [Section(section.title, section.kind, table=Grid(header, rows, shown))]


def _short_answers(document: Document) -> Iterator[Screen]:
    """Yield ever shorter screens. Even the last has every warning, and what the data cannot settle."""
    details = option("details") if on_command_line.get() else "print(result.details())"
    footer = f"{details} shows the rest." if document.sections else ""
    about, tables = shortened(document.about), _table_alone(document.main)
    yield (shown := Screen(document.answer, about, tables, footer, document.notes, document.warnings))
    notes = f", with {counted(len(document.notes), 'note')}" if document.notes else ""
    yield (shown := replace(shown, notes=[], footer=f"{details} shows the rest{notes}."))
    yield (shown := replace(shown, answer=[shortened(text) for text in document.answer]))
    warnings = [replace(one, message=first_sentence(one.message)) for one in document.warnings]
    yield (shown := replace(shown, warnings=warnings))
    yield (shown := replace(shown, about=""))
    yield replace(shown, sections=_table_alone(document.main, columns=2))
    yield replace(shown, sections=[])


def screen(document: Document, details: bool) -> Screen:
    """Choose what to print: all of the details, or else the fullest short answer that fits."""
    if details:
        sections = [section for section in document.sections if not section.page_only]
        return Screen(document.answer, document.about, sections, "", document.notes, document.warnings)
    *fuller, shortest = _short_answers(document)
    return next((one for one in fuller if len(as_text(one).split()) <= MOST_WORDS), shortest)


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def _print_table(table: Grid, console: Console) -> None:
    """Wrap cells only on a terminal, and only between words. Failing that, lines run on."""
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="dim")
    for heading in table.header:
        drawn.add_column(_text(heading))
    shown = table.rows[: table.brief]
    for row in shown:
        drawn.add_row(*map(_text, row))
    needs = console.measure(drawn, options=console.options.update_width(UNLIMITED))
    widest_word = max(len(word) for row in (table.header, *shown) for word in " ".join([*row, "."]).split())
    wraps_well = (widest_word + 3) * len(table.header) <= console.width
    if not (console.is_terminal and wraps_well):
        drawn.width = needs.maximum
    console.print(drawn, crop=False)
    if rest := len(table.rows) - len(shown):
        _print_paragraph(f"The page and the JSON have {rest:,} more.", console, "dim")


def _print_paragraph(text: str, console: Console, style: str = "") -> None:
    for line in textwrap.wrap(printable(text), console.width, break_long_words=False, break_on_hyphens=False):
        console.print(Text(line, style), soft_wrap=True)


def print_answer(shown: Screen, console: Console) -> None:
    for paragraph in shown.answer:
        _print_paragraph(paragraph, console, "bold")
    if shown.about:
        console.print()
        _print_paragraph(shown.about, console, "dim")
    for section in shown.sections:
        console.print()
        title = _text(section.title, "bold cyan") + _text(f" ({section.kind})", "not bold")
        console.print(title, soft_wrap=True)
        if section.table:
            _print_table(section.table, console)
        for paragraph in section.text:
            _print_paragraph(paragraph, console)
    if shown.footer:
        console.print()
        _print_paragraph(shown.footer, console, "dim")


def print_cautions(shown: Screen, console: Console) -> None:
    for note in shown.notes:
        console.print(_text(f"Note: {note}", "dim"), soft_wrap=True)
    for caution in shown.warnings:
        console.print(_text(f"Warning [{caution.code}]: {caution.message}", "yellow"), soft_wrap=True)


def as_text(shown: Screen) -> str:
    console = Console(file=(buffer := io.StringIO()), width=100, color_system=None, force_jupyter=False)
    print_answer(shown, console)
    print_cautions(shown, console)
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())
