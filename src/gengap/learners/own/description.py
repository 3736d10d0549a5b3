"""Whatever may decide what the user's code does, in a form that is the same in every process."""

import copyreg
import dis
import inspect
import os
import re
import sys
import types
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from gengap.arrays import as_array
from gengap.learners.own.local_files import is_local, with_imports
from gengap.learners.own.parts import is_of

PLAIN = (bool, int, float, complex, str, bytes, type(None), os.PathLike)
RECORDS = (list, dict, set, deque, int, float)  # what a function may keep its losses or its calls in
# The instructions that follow its load in `log.append(…)`, `log[key] = …`, `log[key] += …` and `calls += 1`.
ONLY_WRITES = re.compile(
    r"LOAD_(METHOD|ATTR):(append|extend|add|update) "
    r"|LOAD_\S+ (STORE_SUBSCR|COPY:2 COPY:2)"
    r"|LOAD_\S+ BINARY_OP:13 STORE_(GLOBAL|DEREF):(?P<stored>\w+)"
)
SETTINGS_FILES = (".json", ".yaml", ".yml", ".toml", ".ini", ".cfg")
DEEPEST = 100


def _file_of(value: Any) -> str | None:
    code = getattr(value, "__code__", None)
    return code.co_filename if code else getattr(inspect.getmodule(value), "__file__", None)


def _is_users(value: Any) -> bool:
    """Whether a function, a class or a module is defined outside the installed libraries."""
    file = _file_of(value)
    return is_local(file) if file else getattr(value, "__module__", None) == "__main__"


def _codes(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _codes(inner)


def _read_names(code: types.CodeType) -> Iterator[str]:
    """The outer names that it reads. One that it only writes to, such as a list of losses, is no setting."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for place, step in enumerate(steps):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF", "LOAD_CLASSDEREF"):
            following = steps[place + 1 : place + 4]
            found = ONLY_WRITES.match("".join(f"{one.opname}:{one.argval} " for one in following))
            if not found or found["stored"] not in (None, step.argval):
                yield step.argval


def _parts_of(function: Any) -> dict[str, Any]:
    """Of a library's function, only what it closes over, which may be the user's."""
    outer = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it has no value yet
            outer[name] = cell.cell_contents
    if not _is_users(function):
        return outer
    codes = list(_codes(function.__code__))
    names = {name for code in codes for name in code.co_names}
    constants = [one for code in codes for one in code.co_consts if not inspect.iscode(one)]
    by_text = {one for one in constants if isinstance(one, str)} if names & {"globals", "eval"} else set()
    names |= by_text
    outer |= {name: function.__globals__[name] for name in sorted(names & function.__globals__.keys())}
    read = by_text | {name for code in codes for name in _read_names(code)}
    parts = {name: value for name, value in outer.items() if name in read or not isinstance(value, RECORDS)}
    tables = ("co_code", "co_exceptiontable", "co_names", "co_varnames", "co_freevars")
    parts["its code"] = [[getattr(code, table) for code in codes for table in tables], constants]
    parts["its attributes"] = vars(function)
    parts["its defaults"] = [function.__defaults__, function.__kwdefaults__]
    parts["its environment"] = [
        os.environ.get(one) for one in constants if isinstance(one, str) and one.isidentifier()
    ]
    return parts


def _members(owner: Any) -> dict[str, Any]:
    """The members of a class or a module, without those that Python and scikit-learn keep there."""
    own = {name: getattr(part, "fget", getattr(part, "__func__", part)) for name, part in vars(owner).items()}
    return {name: part for name, part in own.items() if inspect.isfunction(part) or not name.startswith("__")}


def _state(value: Any) -> Mapping[Any, Any]:
    """What pickling would save, which every object that can be sent to a worker has."""
    if hasattr(value, "rvs") and is_of(value, "scipy"):  # a search draws from it with its own generator
        return {name: part for name, part in value.__getstate__().items() if name != "_random_state"}
    try:
        registered = copyreg.dispatch_table.get(type(value))  # as for a regular expression
        saved = registered(value) if registered else value.__reduce_ex__(2)
    except Exception:  # a lock, an open file, or the user's own refusal
        return getattr(value, "__dict__", {})
    parts = [saved, getattr(value, "__wrapped__", None)] if isinstance(saved, str) else saved
    return dict(enumerate(list(part) if isinstance(part, Iterator) else part for part in parts))


def _public(attributes: dict[str, Any]) -> dict[str, Any]:
    """The public attributes, without PyTorch's `training` flag, which each run sets."""
    return {name: one for name, one in attributes.items() if name[0] != "_" and name != "training"}


def _inside(value: Any) -> Mapping[Any, Any]:
    if isinstance(value, Mapping):
        return value
    if isinstance(value, list | tuple | set | frozenset):
        return dict(enumerate(value if isinstance(value, list | tuple) else sorted(value, key=repr)))
    if inspect.ismethod(value):
        return dict(enumerate([value.__func__, value.__self__]))
    if inspect.isfunction(value):
        return _parts_of(value)
    if inspect.isclass(value) or inspect.ismodule(value):
        return {**_members(value), "its bases": getattr(value, "__bases__", ())} if _is_users(value) else {}
    if hasattr(value, "state_dict") and hasattr(value, "named_modules"):
        return {
            "its layers": repr(value),
            "its classes": list(map(type, value.modules())),
            "its settings": [_public(vars(layer)) for layer in value.modules()],
            **value.state_dict(),
        }
    return _state(value)


def _title(value: Any) -> str:
    """The module, library version and qualified name of a value or its type."""
    named = value if inspect.isclass(value) or inspect.isroutine(value) else type(value)
    home = value.__name__ if inspect.ismodule(value) else str(getattr(named, "__module__", ""))
    version = getattr(sys.modules.get(home.partition(".")[0]), "__version__", "")
    return f"{home} {version} {getattr(named, '__qualname__', '')}"


class Description:
    """Its code and values, the local modules that they import, and the files of settings that they name.

    Other files that it opens, and what it gets from a network, are not seen.
    """

    def __init__(self, value: Any):
        self.has_users_code = False
        self._digest = xxhash.xxh3_128()
        self._texts: set[str] = set()
        self._sources: set[Path] = set()
        self._met: dict[int, tuple[int, Any]] = {}
        self._add(value, 0)

    def _write(self, text: object) -> None:
        self._digest.update(ascii(text).encode() + b"\n")

    def _add_array(self, values: np.ndarray, depth: int) -> None:
        self._write((values.shape, values.dtype))
        if values.dtype.names:  # the bytes between its fields are whatever was there
            self._add([values[name] for name in values.dtype.names], depth + 1)
        elif values.dtype.kind in "OU":
            self._add(values.tolist(), depth + 1)
        else:
            self._digest.update(values.tobytes())

    def _add(self, value: Any, depth: int) -> None:
        if isinstance(value, PLAIN):
            self._write(value)
            self._texts.update([str(value)] if isinstance(value, str | os.PathLike) else ())
        elif hasattr(type(value), "__array__"):
            axes = value.axes if hasattr(value, "iloc") else [getattr(value, "columns", ())]
            self._add([list(axis) for axis in axes], depth + 1)
            self._add_array(as_array(value, "A setting"), depth)
        elif isinstance(value, tuple) and depth < DEEPEST:  # whether equal ones are one object is chance
            self._add_parts(value, depth)
        elif id(value) in self._met:
            self._write(f"as number {self._met[id(value)][0]}")
        elif depth < DEEPEST:
            self._met[id(value)] = len(self._met), value
            self._add_parts(value, depth)

    def _add_parts(self, value: Any, depth: int) -> None:
        self._write(_title(value))
        is_code = inspect.isfunction(value) or inspect.isclass(value) or inspect.ismodule(value)
        if is_code and _is_users(value):
            self.has_users_code = True
            self._sources.add(Path(_file_of(value) or ""))
        inside = _inside(value)
        self._write(len(inside))
        for name, part in inside.items():
            self._write(name)
            self._add(part, depth + 1)

    def mentions(self, text: str) -> bool:
        return text in self._texts

    def digest(self) -> bytes:
        digest = self._digest.copy()
        named = [Path(text) for text in self._texts if text.endswith(SETTINGS_FILES)]
        folders = [source.parent for source in self._sources]
        folders += [Path(text) for text in self._texts if named and os.path.isdir(text)]  # noqa: PTH112
        beside = [folder / path for folder in folders for path in named]
        for path in sorted({*with_imports(self._sources), *named, *beside}):
            with suppress(OSError, ValueError):  # a notebook's cell is no file, and most texts name none
                digest.update(xxhash.xxh3_128_digest(path.read_bytes()))
        return digest.digest()
