"""The arrays of an audit as the user has them, before any is read as classes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from gengap.arrays import Array, as_numbers
from gengap.errors import InputError, option
from gengap.formats import files, tables
from gengap.formats.options import ReadOptions
from gengap.samples.labels import as_labels, is_absent, match
from gengap.samples.task import Task

Columns = dict[str, Array]


@dataclass(frozen=True)
class Wanted:
    """The arguments of `audit` that say how to read its data."""

    predicted: Any = None
    against: Any = None
    by: Any = None
    sample_weight: Any = None
    positive: Any = None
    threshold: float | None = None
    task: Task = "auto"

    @property
    def names_columns(self) -> bool:
        return are_names(self.predicted) or isinstance(self.predicted, int)


@dataclass(frozen=True)
class Given:
    name: str
    truth: Array
    predicted: Columns  # of one model or of several
    against: Columns = field(default_factory=dict)  # of one model
    spare: Columns = field(default_factory=dict)  # scores that may be behind some model's chosen classes
    slices: Columns = field(default_factory=dict)
    groups: Columns = field(default_factory=dict)
    weights: Array | None = None
    dates: Columns = field(default_factory=dict)
    others: dict[str, pa.Array] = field(
        default_factory=dict
    )  # the columns that may show how rows are related
    units: Array | None = None  # each row's independent unit, if rows are not
    withheld: str | None = None
    is_against_file: bool = False
    label: str = ""  # the column of `truth`, if it is from a table

    def take(self, rows: Array) -> "Given":
        taken: dict[str, Any] = {}
        for name, held in vars(self).items():
            if isinstance(held, dict):
                taken[name] = {
                    key: values.take(rows) if name == "others" else values[rows]
                    for key, values in held.items()
                }
            elif isinstance(held, np.ndarray):
                taken[name] = held[rows]
        return replace(self, **taken)

    def check(self) -> None:
        rows = len(self.truth) if self.truth.ndim else 0
        if not rows:
            raise InputError(f"{self.name} has no rows.")
        self._check("true label", self.truth, most_dimensions=2)
        for values in (*self.predicted.values(), *self.against.values()):
            self._check("prediction", values, most_dimensions=2)
        for values in self.groups.values():
            self._check("group", values)
        for name, values in self.slices.items():
            self._check(f"value of {name!r}", values, may_lack=True)
        if self.weights is not None:
            self._check("weight", self.weights)
            if self.weights.min() < 0 or not self.weights.any():
                raise InputError(f"{option('sample_weight')} must be at least 0, and not all 0.")

    def _check(self, what: str, values: Array, most_dimensions: int = 1, may_lack: bool = False) -> None:
        rows = len(self.truth)
        if values.shape[:1] != (rows,) or values.ndim > most_dimensions or not values.size:
            raise InputError(
                f"Each of the {rows:,} rows needs one {what}, but they have shape {values.shape}."
            )
        if not may_lack and (absent := is_absent(values)).any():
            raise InputError(
                f"{self.name} lacks a {what} in {absent.sum():,} row(s), the first in data row "
                f"{absent.argmax() + 1}. Leaving out rows could make a bound false, so fill them in or "
                "remove them yourself."
            )


def are_names(value: Any) -> bool:
    """Names of columns or none, and not one value a row."""
    is_list = isinstance(value, list | tuple) and all(isinstance(name, str) for name in value)
    return value is None or isinstance(value, str) or (is_list and len(value) <= len(set(value)) + 1)


def as_columns(value: Any, name: str) -> Columns:
    """From a mapping or a frame of them, or from one array."""
    if value is None:
        return {}
    if isinstance(value, Mapping) or tables.is_frame(value):
        keys = value if isinstance(value, Mapping) else getattr(value, "column_names", value.columns)
        return {str(key): as_labels(value[key]) for key in keys}
    return {name: as_labels(value)}


def coded(values: Array, what: str) -> tuple[tuple[str, ...], Array]:
    """The distinct names, and each row's place among them. Only the distinct values are compared."""
    found = pa.array(values).dictionary_encode()
    names, (places,) = match([found.dictionary.to_numpy(zero_copy_only=False)], what)
    return names, places[found.indices.to_numpy()]


def as_slices(by: Any) -> Columns:
    return as_columns(by, str(getattr(by, "name", None) or "by"))


def as_weights(value: Any) -> Array | None:
    return None if value is None else as_numbers(value, "sample_weight").astype(float)


def from_arrays(y: Any, wanted: Wanted, options: ReadOptions) -> Given:
    groups = options.get("groups")
    others = (wanted.predicted, wanted.against, wanted.by, wanted.sample_weight, groups)
    if wanted.predicted is None or any(map(files.is_path, (y, *others))):
        raise InputError("Give the true labels and the predictions as arrays, or one table that holds both.")
    for other in others:
        tables.check_aligned(y, other)
    truth = as_labels(y)

    def predictions(value: Any, name: str) -> Columns:
        is_one_model = truth.ndim > 1 and tables.is_frame(value)
        return {name: as_labels(value)} if is_one_model else as_columns(value, name)

    given = Given(
        "The predictions",
        truth,
        predictions(wanted.predicted, "predicted"),
        predictions(wanted.against, "against"),
        slices=as_slices(wanted.by),
        groups=as_columns(groups, "groups"),
        weights=as_weights(wanted.sample_weight),
    )
    given.check()
    return given
