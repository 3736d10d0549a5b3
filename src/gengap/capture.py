"""Capturing what one thread prints and warns, while every other thread's output goes where it went before.

`redirect_stdout` and `catch_warnings` change the whole process, and two of them that overlap leave it
changed for good. So one pair serves all the captures that are open, and routes by the thread that writes.
"""

import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple, TextIO


class _Capture(NamedTuple):
    stream: TextIO
    warned: list[Warning]


_current: ContextVar[_Capture | None] = ContextVar("capture", default=None)
_lock = threading.Lock()
_open: set[object] = set()
_routing = ExitStack()


class _RoutedOutput:
    def __init__(self, original: TextIO):
        self._original = original

    def __getattr__(self, name: str) -> Any:
        capture = _current.get()
        return getattr(capture.stream if capture else self._original, name)


def _route_warning(show: Callable[..., None], warning: Warning, *details: Any) -> None:
    if capture := _current.get():
        capture.warned.append(warning)
    else:
        show(warning, *details)


@contextmanager
def capturing(stream: TextIO) -> Iterator[list[Warning]]:
    """Send this thread's standard output to `stream`, and yield the list that collects its warnings."""
    capture = _Capture(stream, [])
    ticket = object()
    with _lock:
        if not _open:
            output: Any = _RoutedOutput(sys.stdout)
            _routing.enter_context(redirect_stdout(output))
            _routing.enter_context(warnings.catch_warnings(action="always"))
            warnings.showwarning = partial(_route_warning, warnings.showwarning)
        _open.add(ticket)
    token = _current.set(capture)
    try:
        yield capture.warned
    finally:
        _current.reset(token)
        with _lock:
            _open.remove(ticket)
            if not _open:
                _routing.close()
