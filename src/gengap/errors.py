"""What goes wrong, and what deserves a caution."""

import importlib
from collections.abc import Iterable
from contextvars import ContextVar
from dataclasses import dataclass
from types import ModuleType

on_command_line = ContextVar("on_command_line", default=False)


class InputError(ValueError):
    """Input that gengap cannot use. The message gives the cause and the remedy."""


@dataclass(frozen=True)
class Caution:
    """A reason to read a result with care. `code` is stable; `message` is for people."""

    code: str
    message: str
    harmless: bool = False  # gengap has dealt with it, so it is shown as a note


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
