"""Running a job with progress bars, and delivering its result."""

import ctypes
import faulthandler
import io
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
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


@dataclass
class Output:
    """The options that say how a result is delivered."""

    details: bool = False
    as_json: bool = False
    report: str | None = None
    no_examples: bool = False


def check_output(path: str, parameter: str) -> None:
    """Refuse an output that cannot be written, or that is named by any other parameter of the command."""
    others = [value for name, value in click.get_current_context().params.items() if name != parameter]
    check_writable(
        path, [item for value in others for item in (value if isinstance(value, tuple) else [value])]
    )


def _write(text: str) -> None:
    """Write through a buffer. Without one, Python silently drops what a full disk does not take."""
    raw = getattr(sys.stdout, "buffer", None)
    if not isinstance(raw, io.FileIO):
        click.echo(text, nl=False, color=True)
        return
    with open(raw.fileno(), "w", encoding=sys.stdout.encoding, errors="replace", closefd=False) as buffered:
        buffered.write(text)


@contextmanager
def _output_kept_clear() -> Iterator[None]:
    """Send what users' code prints to standard error, also from C or from other processes.

    If that code crashes the process, Python names the line.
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


def deliver(job: Callable[[], Answer]) -> Answer:
    """Run a job, print its result, and write its page if one was asked for."""
    from rich.console import Console

    from gengap.cli.progress import showing_progress

    asked = click.get_current_context().ensure_object(Output)
    report = asked.report
    if report is not None:
        if not report.lower().endswith((".html", ".htm")):  # so that no data file can be overwritten
            raise InputError(f"--report writes a web page, so its name must end in .html, unlike {report!r}.")
        check_output(report, "report")
    with _output_kept_clear(), showing_progress():
        _warm_up_boosting()
        from gengap.report import describe, terminal
        from gengap.report.wording import printable

        result = job()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    shown = terminal.screen(describe(result), asked.details or asked.as_json)
    try:
        if asked.as_json:
            _write(json.dumps(result.to_dict(), indent=1, allow_nan=False) + "\n")
        else:
            console = Console(highlight=False)
            with console.capture() as summary:  # Rich itself would end the process at a closed pipe
                terminal.print_answer(shown, console)
            _write(summary.get())
        terminal.print_cautions(shown, Console(stderr=True, highlight=False))
    except BrokenPipeError:
        raise
    except OSError as error:
        sys.stdout = io.StringIO()  # or Python would flush what is left again on exit
        raise InputError(f"Cannot write to standard output: {error.strerror}.") from error
    finally:  # neither output is lost because the other failed
        if report is not None:
            result.to_html(report, examples=not asked.no_examples)
    if report is not None:
        click.echo(f"Wrote {printable(report)}", err=True)
    return result
