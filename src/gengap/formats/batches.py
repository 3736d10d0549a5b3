"""Arrays that were saved as lists of batches."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gengap.arrays import as_array
from gengap.errors import InputError
from gengap.rows.base import Rows
from gengap.rows.sparse import in_memory


def _lengths(value: Any) -> list[int] | None:
    is_list = isinstance(value, list | tuple) and value and all(getattr(part, "ndim", 0) for part in value)
    return [len(part) for part in value] if is_list else None


def _are_batches(key: Any, content: Mapping[Any, Any]) -> bool:
    """Whether a list holds batches, not samples: its last is shorter, or another entry's lengths match."""
    lengths = _lengths(content[key])
    if lengths is None:
        return False
    if len(set(lengths[:-1])) == 1 and lengths[-1] < lengths[0]:
        return True
    for other in (value for name, value in content.items() if name != key):
        if _lengths(other) == lengths and max(other[0].ndim, content[key][0].ndim) > 1:
            return True
        is_whole = _lengths(other) is None and getattr(other, "ndim", isinstance(other, list))
        if is_whole and len(other) == sum(lengths) != len(lengths):
            return True
    return False


def as_named(content: Any, where: object) -> dict[str, Rows]:
    """What a pickle or a .pt file holds, as whole arrays by name."""
    is_list = isinstance(content, list | tuple) and len(content) > 0
    if is_list and all(
        isinstance(one, list | tuple) and len(one) == 2 and hasattr(one[0], "ndim") for one in content
    ):
        content = list(zip(*content, strict=True))
    if is_list and len(content) == 2:
        content = dict(zip("Xy", content, strict=True))
    elif not isinstance(content, Mapping):
        content = {"X": content}
    named: dict[str, Rows] = {}
    for key, value in content.items():
        name = f"{where}, entry {key!r},"
        if _are_batches(key, content):
            if len({part.shape[1:] for part in value}) > 1:
                raise InputError(f"{name} holds batches of different shapes.")
            value = np.concatenate([as_array(part, name) for part in value])
        named[str(key)] = in_memory(value, name)
    return named
