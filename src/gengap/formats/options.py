"""How to read a data set. Every function and command that reads data takes these."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from gengap.errors import InputError, listing


class TableOptions(TypedDict, total=False):
    """Each is detected or has a default; see docs/inputs.md."""

    target: str | int | Sequence[str | int] | None  # the column(s) or array key to predict
    text: str | None  # the column that a text model reads
    features: str | None  # the key of the inputs in an archive of arrays
    groups: Any  # column names, array keys or files; or one label a row
    key: str | Sequence[str] | None  # the column(s) that pair the rows of two tables
    ignore: str | Sequence[str] | None  # columns to leave out
    missing: Literal["refuse", "drop", "mean"] | None
    copies: Literal["auto", "together", "separate"] | None  # what equal rows are
    delimiter: str | None
    decimal: Literal[".", ","] | None
    encoding: str | None
    header: bool | None
    dates: Literal["dmy", "mdy"] | None
    sheet: str | None
    trust: bool  # allow unpickling, which can run any code


class ReadOptions(TableOptions, total=False):
    """And for rows that are learnt from."""

    time: Any  # a column name, an array key or a file; or one value a row
    horizon: Any  # the length of the next period: a duration such as "30D", or a number of rows
    sample_weight: Any  # likewise
    split: Any  # "auto", "random", "time", "groups", "blocks", or a scikit-learn splitter


_CHOICES = {
    "missing": ("refuse", "drop", "mean"),
    "copies": ("auto", "together", "separate"),
    "decimal": (".", ","),
    "dates": ("dmy", "mdy"),
}


def check_options(options: Mapping[str, Any]) -> None:
    if unknown := options.keys() - ReadOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {listing(sorted(unknown))}")
    for name, choices in _CHOICES.items():
        if options.get(name) not in (None, *choices):
            raise InputError(f"{name} must be one of {listing(choices)}, not {options[name]!r}.")


def as_list(names: Any) -> list[Any]:
    """An option that takes none, one or several names."""
    if names is None:
        return []
    return [names] if isinstance(names, str | int) else list(names)
