"""How predictions did, row by row."""

from dataclasses import dataclass

import numpy as np

from gengap.arrays import Array, squared_norms


@dataclass(frozen=True)
class Scores:
    """Each row's squared error, and for classes whether its largest output is the right one."""

    losses: Array
    correct: Array | None

    @classmethod
    def empty(cls, rows: int, classes: bool) -> "Scores":
        return cls(np.empty(rows), np.empty(rows, bool) if classes else None)

    @classmethod
    def of(cls, targets: Array, residuals: Array, classes: bool) -> "Scores":
        correct = (targets - residuals).argmax(1) == targets.argmax(1) if classes else None
        return cls(squared_norms(residuals), correct)

    def record(self, index: Array | slice, part: "Scores") -> None:
        self.losses[index] = part.losses
        if self.correct is not None:
            self.correct[index] = part.correct
