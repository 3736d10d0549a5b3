"""A document in the terminal. Users' names stay text: nothing here is parsed as markup."""

import io

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from gengap.report.document import Document, Grid
from gengap.report.wording import printable


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def _table(table: Grid) -> RichTable:
    drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="dim")
    for heading in table.header:
        drawn.add_column(_text(heading), overflow="fold")
    for row in table.rows:
        drawn.add_row(*map(_text, row))
    return drawn


def print_summary(document: Document, console: Console) -> None:
    for sentence in document.answer:
        console.print(_text(sentence, "bold"))
    console.print()
    console.print(_text(document.about, "dim"))
    for section in document.sections:
        if not section.page_only:
            console.print()
            console.print(_text(section.title, "bold cyan") + _text(f" ({section.kind})", "not bold"))
            if section.table:
                console.print(_table(section.table))
            for paragraph in section.text:
                console.print(_text(paragraph))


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
