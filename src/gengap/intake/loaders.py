"""Loaders of batches and data sets of samples. Each is read once, since it may shuffle or be a generator."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from gengap.arrays import Array, as_array, as_numbers, batch_length
from gengap.errors import InputError
from gengap.formats.names import LABEL_WORDS
from gengap.rows.raw import as_raw, is_raw
from gengap.samples.labels import as_labels, concatenate


def gives_samples(value: object) -> bool:
    """Whether this is a PyTorch-style data set, whose items are single samples."""
    named = {kind.__name__ for kind in type(value).__mro__} & {"Dataset", "IterableDataset"}
    return bool(named) or (
        hasattr(value, "__getitem__") and hasattr(value, "__len__") and not hasattr(value, "__iter__")
    )


def _split(item: Any) -> tuple[Any, Any]:
    """Inputs and labels, from (x, y), a mapping with a key for the label, or inputs alone."""
    if isinstance(item, Mapping):
        label = next((key for key in item if key in LABEL_WORDS), None)
        inputs = {key: value for key, value in item.items() if key != label}
        return next(iter(inputs.values())) if len(inputs) == 1 else inputs, item[label] if label else None
    if (
        isinstance(item, tuple | list)
        and item
        and not all(map(is_raw, item if isinstance(item, list) else [None]))
    ):
        return item[0], item[1] if len(item) > 1 else None
    return item, None


def _stack(items: Sequence[Any], name: str) -> Any:
    if isinstance(items[0], Mapping):
        return {key: _stack([item[key] for item in items], name) for key in items[0]}
    return (
        list(items)
        if is_raw(items[0])
        else as_array([as_array(item, name) for item in items], f"A batch of {name}")
    )


class Loader:
    """Yields batches of inputs, and keeps the labels that came with them."""

    def __init__(self, source: Any, name: str):
        self.source, self.name = source, name
        self._labels: list[Array] = []

    def total(self, batch_size: int) -> int | None:
        """The number of batches, if the source knows it."""
        try:
            return -(-len(self.source) // (batch_size if gives_samples(self.source) else 1))
        except TypeError:
            return None

    def _pairs(self, batch_size: int) -> Iterator[tuple[Any, Any]]:
        if not gives_samples(self.source):
            yield from map(_split, self.source)
            return
        indexed = not hasattr(self.source, "__iter__")
        samples = map(self.source.__getitem__, range(len(self.source))) if indexed else iter(self.source)
        while chunk := list(islice(samples, batch_size)):
            inputs, labels = zip(*map(_split, chunk), strict=True)
            yield _stack(inputs, self.name), None if labels[0] is None else _stack(labels, self.name)

    def _checked(self, inputs: Any) -> Any:
        if isinstance(inputs, Mapping) and inputs:
            return {key: self._checked(value) for key, value in inputs.items()}
        if (raw := as_raw(inputs)) is not None:
            return raw
        if not (numbers := as_numbers(inputs, f"A batch of {self.name}")).ndim:
            raise InputError(f"{self.name} must be (X, y), or give batches of the form (X, y).")
        return numbers

    def batches(self, batch_size: int) -> Iterable[Any]:
        for inputs, labels in self._pairs(batch_size):
            batch = self._checked(inputs)
            if labels is not None:
                self._labels.append(np.array(as_labels(labels)))
                if self._labels[-1].shape[:1] != (batch_length(batch),):
                    raise InputError(
                        f"A batch of {self.name} has {batch_length(batch)} rows, but labels of shape "
                        f"{self._labels[-1].shape}."
                    )
            if batch_length(batch):
                yield batch

    def labels(self) -> Array | None:
        return concatenate(self._labels, self.name) if self._labels else None


def is_loader(value: Any) -> bool:
    """Whether it yields batches or samples, which it may do only once, or in a new order each time."""
    held = isinstance(value, str | os.PathLike | tuple | list | Mapping)
    return not (held or hasattr(value, "shape") or hasattr(value, "columns"))
