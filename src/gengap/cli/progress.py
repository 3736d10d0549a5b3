"""Showing the running stages on standard error: as bars on a terminal, and otherwise as a few lines."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click
from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from gengap.progress import Stage, stage, watching

QUIET_SECONDS = 0.5  # a stage that ends sooner gets no bar
FIRST_LINE_SECONDS = 5.0  # each later wait is twice as long, so that a log stays short
LONGEST_WAIT_SECONDS = 60.0


def _name(one: Stage) -> str:
    """Drop control characters, since a description may hold a file's name."""
    return "".join(filter(str.isprintable, one.description))


def _count(one: Stage) -> str:
    if one.total:
        return f"{one.done:,} of {one.total:,}"
    return f"{one.done:,}" if one.done else ""


def _times(one: Stage) -> str:
    if not one.total or not 0 < one.done < one.total:
        return f"{one.seconds:.0f} s"
    left = one.seconds * (one.total / one.done - 1)
    return f"{one.seconds:.0f} s, about {left:.0f} s left"


def _bars(running: list[Stage]) -> Table:
    table = Table.grid(padding=(0, 1))
    for one in tuple(running):
        if one.seconds > QUIET_SECONDS:
            bar = ProgressBar(one.total, one.done, width=24)
            table.add_row(Text(_name(one)), bar, _count(one), _times(one))
    return table


def _line(running: list[Stage]) -> str:
    whole, *inner = tuple(running)
    steps = [f"{_name(one)} ({_count(one)})" if _count(one) else _name(one) for one in inner or [whole]]
    return f"[{whole.seconds:.0f} s] " + ": ".join(steps)


@contextmanager
def _lines(running: list[Stage]) -> Iterator[None]:
    ended = threading.Event()

    def write() -> None:
        wait = FIRST_LINE_SECONDS
        while not ended.wait(wait):
            with suppress(OSError):  # the work matters more than a log that is closed or full
                click.echo(_line(running), err=True)
            wait = min(2 * wait, LONGEST_WAIT_SECONDS)

    writer = threading.Thread(target=write, daemon=True)
    writer.start()
    try:
        yield
    finally:
        ended.set()
        writer.join()


@contextmanager
def showing_progress() -> Iterator[None]:
    """Draw from another thread, so that a stage shows even while it is inside one long call."""
    console = Console(stderr=True)
    with watching() as running, stage("Working"):
        if console.is_terminal:
            with Live(console=console, transient=True, get_renderable=lambda: _bars(running)):
                yield
        else:
            with _lines(running):
                yield
