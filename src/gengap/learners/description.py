"""Whatever in memory may decide what a training function does, as text that is the same in every process."""

import argparse
import dis
import functools
import inspect
import os
import sysconfig
import types
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import xxhash

from gengap.arrays import as_array

PLAIN = (bool, int, float, str, bytes, type(None), os.PathLike)
CHANGERS = {"append", "extend", "add", "update", "COPY", "STORE_SUBSCR"}
DEEPEST = 20
LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def _is_users(value: Any) -> bool:
    """Whether a function or a class is defined outside the installed libraries."""
    code = getattr(value, "__code__", None)
    module = inspect.getmodule(value)
    file = code.co_filename if code else getattr(module, "__file__", None)
    return (
        getattr(module, "__name__", "") == "__main__"
        or module is None
        or bool(file and not file.startswith(LIBRARIES))
    )


def _codes(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _codes(inner)


def _logs(code: types.CodeType) -> Iterator[str]:
    """The outer names that it writes to, such as a list of losses. They are records, not settings."""
    steps = list(dis.get_instructions(code))
    for place, step in enumerate(steps):
        after = {
            part for one in steps[place + 1 : place + 3] for part in (one.opname, one.argrepr.split(" ")[0])
        }
        reads = step.opname in ("LOAD_GLOBAL", "LOAD_DEREF")
        if step.opname in ("STORE_GLOBAL", "STORE_DEREF") or (reads and after & CHANGERS):
            yield step.argval


def _parts_of(function: Any) -> dict[str, Any]:
    codes = list(_codes(function.__code__))
    names = {name for code in codes for name in code.co_names}
    constants = [one for code in codes for one in code.co_consts if not inspect.iscode(one)]
    outer = {name: function.__globals__[name] for name in names & function.__globals__.keys()}
    outer |= inspect.getclosurevars(function).nonlocals
    written = {name for code in codes for name in _logs(code)}
    parts = {name: value for name, value in outer.items() if name not in written}
    parts["its code"] = [[code.co_code for code in codes], sorted(names), constants]
    parts["its defaults"] = [function.__defaults__, function.__kwdefaults__]
    parts["its environment"] = [
        os.environ.get(one) for one in constants if isinstance(one, str) and one.isidentifier()
    ]
    with suppress(OSError):  # a notebook's cell is no file
        parts["its file"] = Path(function.__code__.co_filename).read_bytes()
    return parts


def _inside(value: Any) -> Mapping[Any, Any]:
    if isinstance(value, Mapping):
        return value
    if isinstance(value, list | tuple | set | frozenset):
        return dict(enumerate(value if isinstance(value, list | tuple) else sorted(value, key=repr)))
    if isinstance(value, functools.partial):
        return dict(enumerate([value.func, value.args, value.keywords]))
    if inspect.ismethod(value):
        return dict(enumerate([value.__func__, value.__self__]))
    if inspect.isfunction(value):
        return _parts_of(value) if _is_users(value) else {}
    if inspect.isclass(value):
        own = vars(value) if _is_users(value) else {}
        return {name: part for name, part in own.items() if inspect.isfunction(part) or name[0] != "_"}
    if inspect.ismodule(value):
        return {}
    if hasattr(value, "state_dict") and hasattr(value, "named_modules"):
        return {"its layers": repr(value), "its class": type(value), **value.state_dict()}
    is_settings = isinstance(value, argparse.Namespace | types.SimpleNamespace) or hasattr(
        value, "get_params"
    )
    if is_settings or _is_users(type(value)):
        return {"its class": type(value), **getattr(value, "__dict__", {})}
    return {}


def description(value: Any, met: dict[int, Any] | None = None, depth: int = 0) -> Iterator[str]:
    """Files that it opens are not seen, nor the insides of most objects of libraries."""
    met = {} if met is None else met
    if isinstance(value, PLAIN):
        yield repr(value)
    elif hasattr(value, "__array__") and not inspect.isclass(value):
        values = as_array(value, "A setting")
        yield xxhash.xxh3_128_hexdigest(
            ascii(values.tolist()).encode() if values.dtype == object else values.tobytes()
        )
    else:
        named = value if inspect.isclass(value) or inspect.isroutine(value) else type(value)
        yield getattr(named, "__qualname__", "")
        if id(value) not in met and depth < DEEPEST:
            met[id(value)] = value
            for name, part in sorted(_inside(value).items(), key=lambda item: str(item[0])):
                yield str(name)
                yield from description(part, met, depth + 1)
