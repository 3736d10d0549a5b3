"""Labels as the targets of a squared loss: numbers as they are, classes one-hot."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from gengap import limits
from gengap.arrays import Array
from gengap.errors import InputError

Task = Literal["auto", "regression", "classification"]


@dataclass(frozen=True)
class Targets:
    """Float64 values (rows, Q), or each row's index into `classes`."""

    values: Array
    classes: tuple[str, ...] | None = None
    labels: Array | None = None  # each class as the user wrote it
    groups: Array | None = None  # of each row of a training run, for a learner that splits them further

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
        return replace(self, values=self.values[index])


def is_one_hot(labels: Array) -> bool:
    return labels.ndim == 2 and bool(((labels == 0) | (labels == 1)).all() and (labels.sum(1) == 1).all())


def class_name(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def encode_targets(label_sets: Sequence[Array], task: Task) -> list[Targets]:
    """Encode the training labels, which come first, and any others alike."""
    first = label_sets[0]
    for labels in label_sets:
        if labels.shape[1:] != first.shape[1:] or (labels.dtype == object) != (first.dtype == object):
            raise InputError(
                f"The test labels (shape {labels.shape}, such as {labels.flat[0]!s}) are not of the kind of "
                f"the training labels (shape {first.shape}, such as {first.flat[0]!s})."
            )
    if task == "regression":
        if first.dtype == object:
            raise InputError(
                f"Regression needs numbers, but the target holds text such as {first.flat[0]!r}."
            )
        if any(np.abs(labels.astype(np.float64)).max() > 1e35 for labels in label_sets):
            raise InputError(
                "The target has values beyond ±1e35, whose errors overflow. Rescale or remove them."
            )
        return [Targets(labels.astype(np.float64).reshape(len(labels), -1)) for labels in label_sets]
    if first.ndim > 1:
        if not all(map(is_one_hot, label_sets)):
            raise InputError(
                f"Classes need one label a row, or one-hot rows, but the labels have shape {first.shape}."
            )
        return [Targets(labels.argmax(1), tuple(map(str, range(first.shape[1])))) for labels in label_sets]
    names, codes = np.unique(np.concatenate(label_sets), return_inverse=True)
    limits.check(
        len(names), limits.CLASSES, "The number of classes", "Check --target, or give --task regression."
    )
    classes = tuple(map(class_name, names.tolist()))
    parts = np.split(codes, np.cumsum([len(labels) for labels in label_sets])[:-1])
    whole = names.dtype.kind == "f" and (names == names.round()).all() and np.abs(names).max() < 2**53
    labels = names.astype(np.int64) if whole else names
    return [Targets(part, classes, labels) for part in parts]
