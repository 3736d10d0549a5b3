"""Features scaled to unit variance, in one streaming pass."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from gengap.arrays import Array
from gengap.data.rows import MappedRows, Rows
from gengap.theory.moments import centred


@dataclass(frozen=True)
class Scaling:
    rows: int
    mean: Array
    squares: Array  # the sum of squared deviations from it

    @classmethod
    def of(cls, inputs: Rows) -> "Scaling":
        batches = (batch for _, batch in inputs.batches("Standardizing"))
        return reduce(cls._merge, map(cls._of_batch, batches))

    @classmethod
    def _of_batch(cls, batch: Array) -> "Scaling":
        values, mean = centred(batch)
        return cls(len(batch), mean, (values**2).sum(0))

    def _merge(self, other: "Scaling") -> "Scaling":
        rows = self.rows + other.rows
        step = other.mean - self.mean
        mean = self.mean + step * (other.rows / rows)
        between = step**2 * (self.rows * other.rows / rows)
        return Scaling(rows, mean, self.squares + other.squares + between)

    def apply(self, inputs: Rows) -> Rows:
        deviation = np.where(self.squares > 0, np.sqrt(self.squares / self.rows), 1.0)
        return MappedRows(inputs, lambda batch: (batch - self.mean) / deviation)
