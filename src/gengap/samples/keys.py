"""Columns and arrays that say which rows belong together, when they came, and how much they count."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from gengap.arrays import Array

Role = Literal["groups", "time", "sample_weight"]
ROLES: tuple[Role, ...] = ("groups", "time", "sample_weight")
MOST_NAMES = 8  # a longer list of texts has one value a row


@dataclass(frozen=True)
class Key:
    role: Role
    name: str | None  # None if it came as an array or a file
    values: Array  # numbers, or text with "" for missing
    is_date: bool = False  # so that its values are years since 2000

    def select(self, kept: Array) -> "Key":
        return replace(self, values=self.values[kept])


def names_in(value: Any) -> list[str]:
    """The columns, arrays or files that an option names; none if it holds the values themselves."""
    if isinstance(value, str):
        return [value]
    is_short = isinstance(value, list | tuple) and len(value) <= MOST_NAMES
    are_names = is_short and all(isinstance(one, str) for one in value) and len(set(value)) == len(value)
    return list(value) if are_names else []
