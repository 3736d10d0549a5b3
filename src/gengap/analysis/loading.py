"""From what the user passed to the features that the last layer sees."""

from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from gengap.arrays import Array
from gengap.data.dataset import Dataset
from gengap.data.options import ReadOptions
from gengap.data.reader import Reader
from gengap.data.rows import MappedRows, Rows
from gengap.theory.moments import centred


class FeatureLoader:
    """Loads the training set, and then others in the training set's encoding and scale."""

    def __init__(self, options: ReadOptions, standardize: bool):
        self.reader, self.standardize = Reader(options), standardize
        self.scaling: tuple[Array, Array] | None = None

    @property
    def notes(self) -> list[str]:
        return self.reader.notes

    def training(self, value: Any) -> Dataset:
        return self._features(self.reader.training(value))

    def test(self, value: Any) -> Dataset | None:
        data = self.reader.test(value)
        return None if data is None else self._features(data)

    def unlabelled(self, value: Any) -> Dataset | None:
        return (
            None if value is None else self._features(self.reader.further(value, "The unlabelled set", False))
        )

    def _features(self, data: Dataset) -> Dataset:
        if not self.standardize:
            return data
        mean, scale = self.scaling = self.scaling or _mean_and_deviation(data.inputs)
        return replace(data, inputs=MappedRows(data.inputs, lambda batch: (batch - mean) / scale))


def _mean_and_deviation(inputs: Rows) -> tuple[Array, Array]:
    def summary(batch: Array) -> tuple[int, Array, Array]:
        values, mean = centred(batch)
        return len(batch), mean, (values**2).sum(0)

    def merge(a: tuple[int, Array, Array], b: tuple[int, Array, Array]) -> tuple[int, Array, Array]:
        rows, step = a[0] + b[0], b[1] - a[1]
        return rows, a[1] + step * (b[0] / rows), a[2] + b[2] + step**2 * (a[0] * b[0] / rows)

    rows, mean, squares = reduce(merge, (summary(batch) for _, batch in inputs.batches("Standardizing")))
    return mean, np.where(squares > 0, np.sqrt(squares / rows), 1.0)
