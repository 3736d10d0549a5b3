"""Running a job with progress bars, and delivering its result."""

import io
import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from gengap.errors import InputError
from gengap.progress import tracking
from gengap.storage.atomic import check_writable

if TYPE_CHECKING:
    from gengap.results import Result

QUIET_SECONDS = 0.5  # a step that ends sooner gets no bar


@contextmanager
def progress_bars() -> Iterator[None]:
    """Draw long loops on standard error, if that is a terminal."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    columns = progress.TextColumn("{task.description}"), progress.BarColumn(), progress.MofNCompleteColumn()
    bars = progress.Progress(*columns, progress.TimeRemainingColumn(), console=console, transient=True)

    def tracker(items: Iterable[Any], description: str, total: int | None) -> Iterator[Any]:
        start, task = time.monotonic(), bars.add_task(description, total=total, visible=False)
        try:
            for item in items:
                yield item
                bars.update(task, advance=1, visible=time.monotonic() - start > QUIET_SECONDS)
        finally:
            bars.remove_task(task)

    if console.is_terminal:
        with bars, tracking(tracker):
            yield
    else:
        yield


def check_output(path: str, parameter: str) -> None:
    """Refuse an output that cannot be written, or that is named by any other parameter of the command."""
    others = [value for name, value in click.get_current_context().params.items() if name != parameter]
    check_writable(
        path, [item for value in others for item in (value if isinstance(value, tuple) else [value])]
    )


def _write(text: str) -> None:
    """Unbuffered, Python's standard output drops what a full disk did not take, and says nothing."""
    raw = getattr(sys.stdout, "buffer", None)
    if not isinstance(raw, io.FileIO):
        click.echo(text, nl=False, color=True)
        return
    with open(raw.fileno(), "w", encoding=sys.stdout.encoding, errors="replace", closefd=False) as buffered:
        buffered.write(text)


def deliver(job: Callable[[], "Result"], as_json: bool, report: str | None) -> None:
    from rich.console import Console

    from gengap.report import describe, terminal
    from gengap.report.wording import printable

    if report is not None:
        if not report.lower().endswith((".html", ".htm")):  # so that no data file can be overwritten
            raise InputError(f"--report writes a web page, so its name must end in .html, unlike {report!r}.")
        check_output(report, "report")
    with progress_bars():
        result = job()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    document = describe(result)
    try:
        if as_json:
            _write(json.dumps(result.to_dict(), indent=1, allow_nan=False) + "\n")
        else:
            console = Console(highlight=False)
            with console.capture() as summary:  # Rich itself would end the process at a closed pipe
                terminal.print_summary(document, console)
            _write(summary.get())
        terminal.print_cautions(document, Console(stderr=True, highlight=False))
    except BrokenPipeError:
        raise
    except OSError as error:
        sys.stdout = io.StringIO()  # or Python would flush what is left again on exit
        raise InputError(f"Cannot write to standard output: {error.strerror}.") from error
    finally:  # neither output is lost because the other failed
        if report is not None:
            result.to_html(report)
    if report is not None:
        click.echo(f"Wrote {printable(report)}", err=True)
