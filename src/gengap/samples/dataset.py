"""What every reader produces."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from gengap.arrays import Array
from gengap.errors import InputError
from gengap.rows.base import Rows


@dataclass(frozen=True)
class Dataset:
    """Inputs that stream, with labels and groups in memory."""

    name: str
    inputs: Rows
    labels: Array | None = None  # (rows,) or (rows, outputs); numbers, or text with "" for missing
    groups: Array | None = None
    target: str | None = None  # what the labels are called
    columns: tuple[str, ...] | None = None  # a name for each feature
    origin: Array | None = None  # each row's place in the source, if rows were left out
    outputs: Rows | None = None  # a model's own outputs, where `inputs` are its features
    raw: Rows | None = None  # what that model was given
    categorical: tuple[bool, ...] | None = None  # which features are the codes of categories
    identifiers: tuple[str, ...] = ()  # columns that seem to name something that has several rows
    units: Mapping[str, str] = field(default_factory=dict)  # of the columns of numbers, as they were written
    stated_units: Mapping[str, str] = field(default_factory=dict)  # in a row under the header
    is_standardized: bool = False
    class_order: tuple[str, ...] | None = None  # where the file numbers its classes

    def __post_init__(self) -> None:
        if not self.inputs.shape or not len(self.inputs) or not self.inputs.width:
            raise InputError(f"{self.name} has shape {self.inputs.shape}, but needs rows and features.")
        for what, values in [("labels", self.labels), ("group labels", self.groups)]:
            if values is not None and (not values.ndim or len(values) != len(self) or not values.size):
                raise InputError(
                    f"{self.name} has {len(self):,} rows of inputs, but its {what} have shape "
                    f"{values.shape}. There must be one for each row."
                )

    def __len__(self) -> int:
        return len(self.inputs)

    def source_rows(self, index: Array) -> Array:
        """Where these rows stand in the user's data, counting from 0."""
        return index if self.origin is None else self.origin[index]

    def file_of(self, row: int) -> str | None:
        """The image file that a row came from."""
        if self.raw is None:
            return next(map(str, self.inputs.select(np.array([row])).files()), None)
        item = self.raw.read(slice(row, row + 1))[0]
        return str(item) if isinstance(item, os.PathLike) else None

    def select(self, kept: Array) -> "Dataset":
        """The rows at the increasing indices `kept`."""
        return replace(
            self,
            inputs=self.inputs.select(kept),
            labels=None if self.labels is None else self.labels[kept],
            groups=None if self.groups is None else self.groups[kept],
            outputs=self.outputs and self.outputs.select(kept),
            raw=self.raw and self.raw.select(kept),
            origin=self.source_rows(np.asarray(kept)),
        )
