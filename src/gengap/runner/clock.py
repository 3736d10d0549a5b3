"""A time budget, which pieces of work can share."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Overrun(BaseException):
    """Time is up. It is no `Exception`, so that the code that it ends does not take it for a failure."""


def _overrun(*_: object) -> None:
    raise Overrun


class Clock:
    """A deadline, counted from the moment when the clock is made."""

    def __init__(self, seconds: float | None = None):
        self._deadline = math.inf if seconds is None else time.monotonic() + seconds

    @property
    def left(self) -> float:
        return max(self._deadline - time.monotonic(), 0.0)

    @property
    def is_bounded(self) -> bool:
        return self._deadline < math.inf

    @contextmanager
    def ending(self) -> Iterator[None]:
        """Raise `Overrun` in the block when time is up, if the system has a timer that is free."""
        has_timer = hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()
        if not self.is_bounded or not has_timer or signal.getitimer(signal.ITIMER_REAL)[0]:
            yield
            return
        before = signal.signal(signal.SIGALRM, _overrun)
        try:
            signal.setitimer(signal.ITIMER_REAL, min(max(self.left, 1e-3), 1e8))
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, before)

    def share(self, part: float) -> "Clock":
        """A clock for this part of the time that is left."""
        return Clock(part * self.left)

    def __reduce__(self) -> tuple[type["Clock"], tuple[float]]:
        """Pickle the seconds that are left, since another machine's monotonic clock differs."""
        return Clock, (self.left,)
