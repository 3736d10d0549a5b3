"""What goes wrong, and what deserves a caution."""

import errno
import importlib
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from types import ModuleType

_NO_MEMORY = re.compile(r"(?i)allocate memory|bad_alloc|out of memory|not enough memory|memory allocation")

on_command_line = ContextVar("on_command_line", default=False)


class InputError(ValueError):
    """Input that gengap cannot use. The message gives the cause and the remedy.

    Example:
        >>> import gengap
        >>> gengap.nearest([[0, 0]], [[1, 1, 1]])
        Traceback (most recent call last):
        gengap.errors.InputError: queries have 2 coordinates, but references have 3.
    """


@dataclass(frozen=True)
class Caution:
    """A reason to read a result with care.

    Attributes:
        code, message: a stable name (docs/report.md), and the particulars in words.
        harmless: whether gengap has dealt with it, so that it is shown as a note.
    """

    code: str
    message: str
    harmless: bool = False


def option(name: str, value: object = None) -> str:
    """An option as its caller would write it: missing="drop" in Python, --missing drop in a command."""
    if on_command_line.get():
        flag = f"--{name.replace('_', '-')}"
        return flag if value is None or value is True else f"{flag} {value}"
    if value is None:
        return f"{name}=…"
    return f'{name}="{value}"' if isinstance(value, str) else f"{name}={value}"


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"{purpose} needs {module}, which cannot be imported ({error}). "
            f'In your clone of gengap, run: pip install ".[{extra}]"'
        ) from error


def first_line(error: BaseException) -> str:
    """Another library's error, cut down to fit inside one of our messages."""
    lines = str(error).strip().splitlines()
    return (lines[0][:300] if lines else type(error).__name__).rstrip(".")


def listing(items: Iterable[object], most: int = 12) -> str:
    """Quote the first few of some names, and count the rest."""
    names = [repr(str(item)) for item in items]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


@contextmanager
def reading(path: object, *also: type[Exception]) -> Iterator[None]:
    """Turn a failure to read into a message that names the file."""
    failures: tuple[type[Exception], ...] = (
        OSError,
        EOFError,
        ValueError,
        zlib.error,
        zipfile.BadZipFile,
        NotImplementedError,  # zipfile's, for a version or a compression that it does not know
        *also,
    )
    try:
        yield
    except (InputError, MemoryError):  # Arrow's is also one of its own errors
        raise
    except failures as error:
        if getattr(error, "errno", None) == errno.ENOMEM or _NO_MEMORY.search(str(error)):
            raise MemoryError(f"while reading {path}") from error
        cause = getattr(error, "strerror", None) or f"{first_line(error)}. It may be cut short or damaged"
        raise InputError(f"Cannot read {path}: {cause}.") from error


def on_a_worker() -> AbstractContextManager[None]:
    return reading("the data on a worker, which needs it at the same path")
