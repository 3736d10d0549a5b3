"""How to read a data set. Every function and command that reads data takes these."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any, Literal, Protocol, TypedDict

from gengap.errors import InputError, listing


class Splitter(Protocol):
    """A cross-validator with scikit-learn's interface."""

    def split(self, X: Any, y: Any, groups: Any) -> Iterable[Any]: ...


Columns = str | int | Sequence[str | int] | None  # names, or positions from 0
PerRow = str | os.PathLike[str] | Collection[Any] | None  # a column, an array's key, a file, or the values
Horizon = str | int | timedelta | None
SplitChoice = Literal["auto", "random", "time", "groups", "blocks"] | Splitter | Iterable[Any] | None


class FileOptions(TypedDict, total=False):
    """How to parse a file. Each is detected by default; see docs/inputs.md."""

    delimiter: str | None
    decimal: Literal[".", ","] | None
    encoding: str | None
    header: bool | None
    dates: Literal["dmy", "mdy"] | None
    sheet: str | None
    trust: bool  # allow unpickling, which can run any code


class RareReadOptions(FileOptions, total=False):
    """The reading options that the public functions take as `**options`, and do not name."""

    text: str | None  # the column that a text model reads
    features: str | None  # the key of the inputs in an archive of arrays
    key: str | Sequence[str] | None  # the column(s) that pair the rows of two tables
    missing: Literal["refuse", "drop", "mean"] | None
    copies: Literal["auto", "together", "separate"] | None  # what equal rows are


class ReadOptions(RareReadOptions, total=False):
    """All reading options. `analyze` describes these."""

    target: Columns
    groups: PerRow
    time: PerRow
    horizon: Horizon
    split: SplitChoice
    sample_weight: PerRow
    ignore: Columns


_CHOICES = {
    "missing": ("refuse", "drop", "mean"),
    "copies": ("auto", "together", "separate"),
    "decimal": (".", ","),
    "dates": ("dmy", "mdy"),
}
_OUR_NAMES = {
    "cv": "split",
    "scoring": "metric",
    "estimator": "learner",
    "random_state": "seed",
    "n_jobs": "workers",
}  # for scikit-learn's


def check_options(options: Mapping[str, Any]) -> None:
    if unknown := options.keys() - ReadOptions.__annotations__.keys():
        hints = "".join(f"; for {name}, give {ours}" for name, ours in _OUR_NAMES.items() if name in unknown)
        raise TypeError(f"unexpected keyword argument {listing(sorted(unknown))}{hints}")
    for name, choices in _CHOICES.items():
        if options.get(name) not in (None, *choices):
            raise InputError(f"{name} must be one of {listing(choices)}, not {options[name]!r}.")


def as_list(names: Any) -> list[Any]:
    """An option that takes none, one or several names."""
    if names is None:
        return []
    return [names] if isinstance(names, str | int) else list(names)
