"""From what the user passed to the features that the last layer sees."""

from dataclasses import replace
from functools import reduce
from typing import Any, cast

import numpy as np

from gengap.analysis.predictions import Head, find_head
from gengap.analysis.problem import Problem
from gengap.arrays import Array
from gengap.data.dataset import Dataset
from gengap.data.features_file import Checkpoints
from gengap.data.options import ReadOptions, check_options
from gengap.data.reader import Reader
from gengap.data.rows import MappedRows, Rows
from gengap.errors import InputError, listing
from gengap.models.base import ModelOptions
from gengap.models.extraction import Extractor
from gengap.models.opening import open_model
from gengap.theory.moments import centred


class Options(ReadOptions, ModelOptions, total=False):
    """How to read the data, and how to run the model."""


class FeatureLoader:
    """Loads the training set, and then others through the same encoding, model and scale."""

    def __init__(
        self,
        options: Options,
        model: Any = None,
        standardize: bool = False,
        checkpoints: Checkpoints | None = None,
        keep_inputs: bool = False,
    ):
        names = ModelOptions.__annotations__
        reading = cast(ReadOptions, {key: value for key, value in options.items() if key not in names})
        check_options(reading)
        if model is None and (
            given := [key for key, value in options.items() if key in names and value is not None]
        ):
            raise InputError(f"The option {listing(given)} needs a model.")
        self.model = None
        if model is not None:
            self.model = Extractor(
                open_model(model, options, options.get("trust", False)), options, checkpoints
            )
        self.reader, self.options, self.standardize = (
            Reader(reading, self.model, keep_inputs),
            options,
            standardize,
        )
        self.notes = self.reader.notes
        self.scaling: tuple[Array, Array] | None = None

    def all_notes(self, about_features: bool = True) -> tuple[str, ...]:
        notes = dict.fromkeys([*self.notes, *(self.model.adapter.notes if self.model else ())])
        return tuple(note for note in notes if about_features or not note.startswith("Features:"))

    def head(self, problem: Problem) -> Head | None:
        """How to read the model's own outputs, if they predict this target."""
        if self.model is None:
            return None
        adapter, kind = self.model.adapter, self.options.get("outputs")
        return find_head(
            problem, adapter.classes, adapter.output_kind if kind in (None, "auto") else kind, self.notes
        )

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
