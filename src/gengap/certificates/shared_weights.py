"""Does a stand-in's recipe hold the certified model, or any of its weights?"""

import functools
import inspect
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import xxhash

from gengap.arrays import as_array

DEEPEST = 12
FEWEST_WEIGHTS = 8
LONGEST_LIST = 2000  # a longer one holds data


def _members(value: Any) -> list[Any]:
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if inspect.ismethod(value):
        return [value.__self__, value.__func__]
    if inspect.isfunction(value):
        return _named_by(value)
    if isinstance(value, Mapping | list | tuple):
        return list(value.values() if isinstance(value, Mapping) else value)[:LONGEST_LIST]
    if inspect.ismodule(value) or inspect.isclass(value):
        return []
    return list(getattr(value, "__dict__", {}).values())


def _named_by(function: Any) -> list[Any]:
    """What a function can reach: its defaults, its closure, and the globals that it names."""
    names = set()
    codes = [function.__code__]
    while codes:
        code = codes.pop()
        names.update(code.co_names)
        codes += filter(inspect.iscode, code.co_consts)
    used = [function.__globals__[name] for name in names if name in function.__globals__]
    own = [one for one in used if not inspect.isfunction(one) or one.__globals__ is function.__globals__]
    cells = inspect.getclosurevars(function).nonlocals
    return [function.__defaults__, function.__kwdefaults__, cells, *own]


def _reachable(root: Any) -> Iterator[Any]:
    seen: dict[int, Any] = {}
    layer = [root]
    for _ in range(DEEPEST):
        fresh = {id(value): value for value in layer if id(value) not in seen}
        seen |= fresh
        yield from fresh.values()
        layer = [member for value in fresh.values() for member in _members(value)]


def _weights(root: Any) -> set[int]:
    """Hash every non-constant float array that can be reached from `root`."""
    found = set()
    for value in _reachable(root):
        is_array = isinstance(value, np.ndarray) or (hasattr(value, "detach") and not inspect.isclass(value))
        if is_array and "float" in str(getattr(value, "dtype", "")):
            values = np.ascontiguousarray(as_array(value, "A weight"), np.float32)
            if values.size >= FEWEST_WEIGHTS and np.ptp(values):
                found.add(xxhash.xxh3_64_intdigest(values.tobytes()))
    return found


def holds(recipe: Any, model: Any) -> bool:
    """Whether the recipe contains the model or any of its weights. Files that it opens are not seen."""
    return any(value is model for value in _reachable(recipe)) or bool(_weights(recipe) & _weights(model))
