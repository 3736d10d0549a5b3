"""The arrays of an audit as the user has them, before any is read as classes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from gengap.arrays import Array, as_numbers
from gengap.errors import InputError, option
from gengap.formats import files, tables
from gengap.formats.options import ReadOptions, as_list
from gengap.notes import decide, recording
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
    are_scores: bool = False  # whether `predicted` and `against` are each row's own mark or loss
    metric: Any = None

    @property
    def names_columns(self) -> bool:
        return are_names(self.predicted) or isinstance(self.predicted, int)


@dataclass(frozen=True)
class Given:
    name: str
    truth: Array  # zeros, where the rows have scores of their own
    predicted: Columns  # of one model or of several
    against: Columns = field(default_factory=dict)  # of one model
    spare: Columns = field(default_factory=dict)  # scores that may be behind some model's chosen classes
    slices: Columns = field(default_factory=dict)
    groups: Columns = field(default_factory=dict)
    weights: Array | None = None
    others: Mapping[str, pa.Array] = field(default_factory=dict)  # which may show how the rows are related
    are_scores: bool = False
    is_against_file: bool = False

    def check(self) -> None:
        rows = len(self.truth) if self.truth.ndim else 0
        if not rows:
            raise InputError(f"{self.name} has no rows.")
        self._check("true label", self.truth, most_dimensions=2)
        for values in (*self.predicted.values(), *self.against.values()):
            self._check("score" if self.are_scores else "prediction", values, most_dimensions=2)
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
    """Whether an argument is None or names columns, rather than holding one value for each row."""
    is_list = isinstance(value, list | tuple) and all(isinstance(name, str) for name in value)
    return value is None or isinstance(value, str) or (is_list and len(value) <= len(set(value)) + 1)


def as_columns(value: Any, name: str) -> Columns:
    """Named arrays from a mapping, a data frame, or a single array."""
    if value is None:
        return {}
    if isinstance(value, Mapping) or tables.is_frame(value):
        keys = value if isinstance(value, Mapping) else getattr(value, "column_names", value.columns)
        return {str(key): as_labels(value[key]) for key in keys}
    return {name: as_labels(value)}


def coded(values: Array, what: str) -> tuple[tuple[str, ...], Array]:
    """The distinct names, and each row's place among them. Only the distinct values are compared."""
    found = pa.array(values).dictionary_encode()
    with recording() as merged:  # whose note would show the values
        names, (places,) = match([found.dictionary.to_numpy(zero_copy_only=False)], what)
    if merged:
        decide("merged-spellings", "Some {what} differ only in spelling, and are read as one.", what=what)
    return names, places[found.indices.to_numpy()]


def with_arguments(given: Given, wanted: Wanted, options: ReadOptions, has_table: bool = True) -> Given:
    """Add the arguments that were given as arrays, and check the whole."""

    def held(value: Any) -> Any:
        return None if has_table and (are_names(value) or np.isscalar(value)) else value

    weights = held(wanted.sample_weight)
    given = replace(
        given,
        against=given.against or _predictions(held(wanted.against), "against", given.truth),
        slices=given.slices or as_columns(held(wanted.by), str(getattr(wanted.by, "name", None) or "by")),
        groups=given.groups or as_columns(held(options.get("groups")), "groups"),
        weights=given.weights if weights is None else as_numbers(weights, "sample_weight").astype(float),
    )
    given.check()
    return given


def _predictions(value: Any, name: str, truth: Array) -> Columns:
    is_one_model = truth.ndim > 1 and tables.is_frame(value)
    return {name: as_labels(value)} if is_one_model else as_columns(value, name)


def from_arrays(y: Any, wanted: Wanted, options: ReadOptions) -> Given:
    others = (wanted.predicted, wanted.against, wanted.by, wanted.sample_weight, options.get("groups"))
    if (
        wanted.predicted is None
        or (y is None and not wanted.are_scores)
        or any(map(files.is_path, (y, *others)))
    ):
        raise InputError("Give the true labels and the predictions as arrays, or one table that holds both.")
    for other in others:
        tables.check_aligned(wanted.predicted if y is None else y, other)
    if wanted.are_scores:
        predicted = as_columns(wanted.predicted, "row_scores")
        truth = np.zeros(next(iter(predicted.values())).shape[:1], int)
    else:
        truth = as_labels(y)
        predicted = _predictions(wanted.predicted, "predicted", truth)
    given = Given("The predictions", truth, predicted, are_scores=wanted.are_scores)
    given = with_arguments(given, wanted, options, has_table=False)
    names = given.slices.keys() - as_list(options.get("ignore"))
    return replace(given, others={name: tables.as_column(given.slices[name]) for name in names})
