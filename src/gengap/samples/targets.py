"""Labels as the targets of a squared loss: numbers as they are, classes one-hot."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from gengap import limits
from gengap.arrays import Array
from gengap.errors import InputError, option
from gengap.samples.labels import class_name, match
from gengap.samples.task import Task, is_one_hot

LARGEST = 1e35  # the errors of larger targets overflow


@dataclass(frozen=True)
class Targets:
    """Float64 values (rows, Q), or each row's index into `classes`. Rows without labels have none."""

    values: Array = field(default_factory=lambda: np.zeros((0, 1)))
    classes: tuple[str, ...] | None = None
    labels: Array | None = None  # each class as the user has it

    @property
    def outputs(self) -> int:
        return len(self.classes) if self.classes else self.values.shape[1]

    @cached_property
    def variance(self) -> float:
        """T: the squared error of always predicting the mean."""
        if self.classes:
            shares = np.bincount(self.values) / len(self.values)
            return float(shares @ (1 - shares))
        return float((self.values - self.values[0]).var(0).sum())

    def matrix(self, index: slice | Array = slice(None)) -> Array:
        """Float64 (rows, Q)."""
        if not self.classes:
            return self.values[index]
        return (self.values[index][:, None] == np.arange(self.outputs)).astype(np.float64)

    def select(self, index: Array | slice) -> "Targets":
        return replace(self, values=self.values[index]) if len(self.values) else self


def _numbers(labels: Array) -> Targets:
    if labels.dtype == object:
        raise InputError(f"Regression needs numbers, but the target holds text such as {labels.flat[0]!r}.")
    values = labels.astype(np.float64).reshape(len(labels), -1)
    if np.abs(values).max() > LARGEST:
        raise InputError("The target has values beyond ±1e35, whose errors overflow. Rescale or remove them.")
    return Targets(values)


def _one_hot(labels: Array) -> Targets:
    if not is_one_hot(labels):
        raise InputError(
            f"Classes need one label a row, or one-hot rows, but the labels have shape {labels.shape}."
        )
    return Targets(labels.argmax(1), tuple(map(str, range(labels.shape[1]))))


def _as_written(classes: Sequence[str], label_sets: Sequence[Array]) -> Array:
    written = {
        class_name(value): value for labels in reversed(label_sets) for value in sorted(set(labels.tolist()))
    }
    values = [written[name] for name in classes]
    if any(isinstance(value, str) for value in values):
        return np.array(values, object)
    numbers = np.array(values)
    is_whole = (
        numbers.dtype.kind == "f" and (numbers == numbers.round()).all() and np.abs(numbers).max() < 2**53
    )
    return numbers.astype(np.int64) if is_whole else numbers


def encode_targets(label_sets: Sequence[Array], task: Task, apart: Collection[str] = ()) -> list[Targets]:
    """Encode the training labels, which come first, and any others alike. Classes in `apart` stay so."""
    first = label_sets[0]
    for labels in label_sets:
        is_other_kind = task == "regression" and (labels.dtype == object) != (first.dtype == object)
        if labels.shape[1:] != first.shape[1:] or is_other_kind:
            raise InputError(
                f"The test labels (shape {labels.shape}, such as {labels.flat[0]!s}) are not of the kind of "
                f"the training labels (shape {first.shape}, such as {first.flat[0]!s})."
            )
    if task == "regression" or first.ndim > 1:
        return list(map(_numbers if task == "regression" else _one_hot, label_sets))
    classes, codes = match(label_sets, apart=apart)
    remedy = f"Check {option('target')}, or give {option('task', 'regression')}."
    limits.check(len(classes), limits.CLASSES, "The number of classes", remedy)
    written = _as_written(classes, label_sets)
    return [Targets(part, classes, written) for part in codes]
