"""A document in the terminal. Users' names stay text: nothing here is parsed as markup."""

import io
import textwrap

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from gengap.report.document import Document, Grid
from gengap.report.wording import printable

UNLIMITED = 100_000


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def _print_table(table: Grid, console: Console) -> None:
    """Cells wrap only on a terminal, and only between words. Failing that, lines run on."""
    drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="dim")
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


def print_summary(document: Document, console: Console) -> None:
    for sentence in document.answer:
        _print_paragraph(sentence, console, "bold")
    console.print()
    _print_paragraph(document.about, console, "dim")
    for section in document.sections:
        if not section.page_only:
            console.print()
            console.print(
                _text(section.title, "bold cyan") + _text(f" ({section.kind})", "not bold"), soft_wrap=True
            )
            if section.table:
                _print_table(section.table, console)
            for paragraph in section.text:
                _print_paragraph(paragraph, console)


def print_cautions(document: Document, console: Console) -> None:
    for note in document.notes:
        console.print(_text(f"Note: {note}", "dim"), soft_wrap=True)
    for caution in document.warnings:
        console.print(_text(f"Warning [{caution.code}]: {caution.message}", "yellow"), soft_wrap=True)


def as_text(document: Document) -> str:
    console = Console(file=(buffer := io.StringIO()), width=100, color_system=None, force_jupyter=False)
    print_summary(document, console)
    print_cautions(document, console)
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())
