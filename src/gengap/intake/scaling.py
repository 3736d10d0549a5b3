"""Features scaled to unit variance, in one streaming pass."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from gengap.arrays import Array, Matrix
from gengap.rows.base import Rows
from gengap.rows.passes import Workers, over_rows
from gengap.theory.sparse import centred, column_squares


@dataclass(frozen=True)
class Scaling:
    rows: int
    mean: Array
    squares: Array  # the sum of squared deviations from it

    @classmethod
    def of(cls, inputs: Rows, workers: Workers | None = None) -> "Scaling":
        """Sparse rows are not centred. That would fill them, and an intercept makes up for it."""
        found = reduce(cls._merge, over_rows(inputs, cls._of_rows, "Standardizing", workers))
        return replace(found, mean=np.zeros(inputs.width)) if inputs.is_sparse else found

    @classmethod
    def _of_rows(cls, inputs: Rows) -> "Scaling":
        return reduce(cls._merge, (cls._of_batch(batch) for _, batch in inputs.operands("Standardizing")))

    @classmethod
    def _of_batch(cls, batch: Matrix) -> "Scaling":
        values, mean = centred(batch)
        return cls(len(values), mean, column_squares(values))

    def _merge(self, other: "Scaling") -> "Scaling":
        rows = self.rows + other.rows
        step = other.mean - self.mean
        mean = self.mean + step * (other.rows / rows)
        between = step**2 * (self.rows * other.rows / rows)
        return Scaling(rows, mean, self.squares + other.squares + between)

    def apply(self, inputs: Rows) -> Rows:
        return inputs.scaled(self.mean, np.where(self.squares > 0, np.sqrt(self.squares / self.rows), 1.0))
