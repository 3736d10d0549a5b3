"""Running a job with progress bars, and delivering its result."""

import ctypes
import faulthandler
import io
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from gengap.errors import InputError
from gengap.storage.atomic import check_writable

if TYPE_CHECKING:
    from gengap.results import Result

Answer = TypeVar("Answer", bound="Result")
STDOUT, STDERR = 1, 2
WORTH_A_HELPER = range(100_000, 100_000_000)  # bytes of data; with more, the rows stay in this process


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


@contextmanager
def _output_kept_clear() -> Iterator[None]:
    """What users' code prints, also from C or from other processes, goes to standard error.

    If it crashes the process, Python names the line.
    """
    sys.stdout.flush()
    if sys.stderr is sys.__stderr__ and not faulthandler.is_enabled():
        faulthandler.enable(all_threads=False)
    ours = os.dup(STDOUT)
    os.dup2(STDERR, STDOUT)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        if os.name == "posix":
            ctypes.CDLL(None).fflush(None)
        os.dup2(ours, STDOUT)
        os.close(ours)


def _warm_up_boosting() -> None:
    """Where it is likely to be refitted for some seconds."""
    from gengap.runner.sharing import warm_up

    given = click.get_current_context().params
    path = Path(given.get("train") or given.get("pilot") or "")
    is_shared = not any(given.get(name) for name in ("workers", "scheduler", "time_budget", "model"))
    may_boost = given.get("learner", "") in (None, "auto", "boosting")
    with suppress(OSError):  # intake will say what is wrong with the path
        if is_shared and may_boost and path.stat().st_size in WORTH_A_HELPER:
            warm_up("sklearn.ensemble", "gengap.learners.boosting")


def deliver(job: Callable[[], Answer], as_json: bool, report: str | None, examples: bool = True) -> Answer:
    from rich.console import Console

    from gengap.cli.progress import showing_progress

    if report is not None:
        if not report.lower().endswith((".html", ".htm")):  # so that no data file can be overwritten
            raise InputError(f"--report writes a web page, so its name must end in .html, unlike {report!r}.")
        check_output(report, "report")
    with _output_kept_clear(), showing_progress():
        _warm_up_boosting()
        from gengap.report import describe, terminal  # it takes seconds to load
        from gengap.report.wording import printable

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
            result.to_html(report, examples)
    if report is not None:
        click.echo(f"Wrote {printable(report)}", err=True)
    return result
