"""Long loops announce themselves here; the command line decides whether anything is drawn."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

Item = TypeVar("Item")
Tracker = Callable[[Iterable[Any], str, int | None], Iterable[Any]]

_tracker: ContextVar[Tracker | None] = ContextVar("tracker", default=None)


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    tracker = _tracker.get()
    if total is None and hasattr(items, "__len__"):
        total = items.__len__()
    return tracker(items, description, total) if tracker else items


@contextmanager
def tracking(tracker: Tracker | None) -> Iterator[None]:
    token = _tracker.set(tracker)
    try:
        yield
    finally:
        _tracker.reset(token)
