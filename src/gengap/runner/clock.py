"""A time budget, which pieces of work can share."""

import math
import time


class Clock:
    """It starts when it is made."""

    def __init__(self, seconds: float | None = None):
        self._deadline = math.inf if seconds is None else time.monotonic() + seconds

    @property
    def left(self) -> float:
        return max(self._deadline - time.monotonic(), 0.0)

    def share(self, part: float) -> "Clock":
        """A clock for this part of the time that is left."""
        return Clock(part * self.left)

    def __reduce__(self) -> tuple[type["Clock"], tuple[float]]:
        """Another machine counts from another moment."""
        return Clock, (self.left,)
