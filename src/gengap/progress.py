"""Long work announces itself here; the command line decides whether anything is shown."""

import time
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeVar

Item = TypeVar("Item")


@dataclass(eq=False)
class Stage:
    description: str
    total: int | None = None  # of its steps, if that is known
    done: int = 0
    started: float = field(default_factory=time.monotonic)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started


_running: ContextVar[list[Stage] | None] = ContextVar("stages", default=None)


@contextmanager
def watching() -> Iterator[list[Stage]]:
    """The stages that are running at any moment, outermost first. Another thread may look at them."""
    running: list[Stage] = []
    token = _running.set(running)
    try:
        yield running
    finally:
        _running.reset(token)


@contextmanager
def stage(description: str, total: int | None = None) -> Iterator[Stage]:
    """Names the work inside it, which need not report back. It can decorate a function."""
    running = _running.get()
    if running is None:
        running = []
    current = Stage(description, total)
    running.append(current)
    try:
        yield current
    finally:
        running.remove(current)


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    """A stage with one step an item."""
    if total is None and isinstance(items, Sized):
        total = len(items)
    with stage(description, total) as current:
        for item in items:
            yield item
            current.done += 1
