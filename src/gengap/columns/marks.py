"""A column that marks which rows are for training, and which for testing."""

import re
from collections.abc import Container
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gengap.arrays import Array
from gengap.errors import InputError, listing
from gengap.formats import cells
from gengap.formats.names import LABEL_WORDS, split_of, words
from gengap.formats.tables import TEXT, Table
from gengap.notes import decide

_NAMES = {"split", "set", "subset", "partition", "phase", "stage", "fold", "dataset", "usage", "part"}
_SURE_NAMES = {"split", "partition"}  # which hardly name anything else
_FILLERS = re.compile(r"is|in|for|set|data|split|sample|rows?|flag|mask|\d*")
_TRUTHS = {"1": True, "1.0": True, "0": False, "0.0": False} | {
    word: bool(truth) for word, truth in cells.TRUTH.items()
}
MOST_VALUES = 8
# Beside values of other kinds, such as "production", train and test are two categories among several.
_OTHER_SPLITS = re.compile(r"(?i)calib|tun(e|ing)|unlabel|unused|extra|exclu|none|other")


@dataclass(frozen=True)
class Marks:
    """Increasing row numbers. One of the two may be empty."""

    column: str
    train: Array
    test: Array


def _mark(text: str) -> str | None:
    """The split that a text names, if it says nothing else: "Training set", but not "train station"."""
    said = {split_of(word) for word in words(text.replace("-out", "out")) if not _FILLERS.fullmatch(word)}
    return said.pop() if len(said) == 1 else None


def _in_doubt(table: Table, name: str, values: list[str]) -> InputError:
    return InputError(
        f"In {table.name}, column {name!r} ({listing(values, 6)}) may mark the training and the test rows. "
        "If it does, call it 'split', with the values 'train' and 'test'. If not, rename or remove it."
    )


def _by_values(table: Table, name: str, values: list[str]) -> dict[str, str | None] | None:
    splits = {value: _mark(value) for value in values}
    found = set(splits.values())
    others = [value for value in values if value and not splits[value]]
    is_named = bool(words(name) & _NAMES)
    if "train" not in found:
        unknown = [one for one in others if not split_of(one) and not re.search(r"\d", one)]  # not folds
        is_sure = words(name) & _SURE_NAMES and words(name) <= {*_NAMES, "data"}
        is_likely = "test" in found and words(name) <= {*_NAMES, "data"} - {"phase", "stage"}
        if unknown and len(set(values) - {""}) > 1 and (is_sure or is_likely):
            raise _in_doubt(table, name, values)
        return splits if is_named and not others and found - {None} else None
    if found & {"test", "validation"}:
        return splits if is_named or all(map(_OTHER_SPLITS.match, others)) else None
    if is_named and None in found:
        raise _in_doubt(table, name, values)
    return None if None in found else splits


def _by_name(table: Table, name: str, counts: dict[str, int]) -> dict[str, str | None] | None:
    """Map the values of a boolean column such as `is_train` to splits; None if it marks no split."""
    truths = {value: _TRUTHS.get(value.lower()) for value in counts if value}
    marked = _mark(name)
    if marked is None or set(truths.values()) != {True, False}:
        return None
    sides = {True: marked, False: "test" if marked == "train" else "train"}
    splits: dict[str, str | None] = {value: sides[bool(truth)] for value, truth in truths.items()}
    is_flag = marked == "test" and "flag" in words(name)  # as the treated arm of an A/B test is marked
    if len(words(name)) > 1 and marked != "validation" and not is_flag:
        return splits
    # A bare `train` may be a treatment, and `is_valid` a check. Training rows are seldom the fewer.
    trained = sum(counts[value] for value in splits if splits[value] == "train") / len(table)
    if trained < (0.6 if is_flag else 0.5):
        return None
    if name.lower() not in ("train", "holdout"):
        raise _in_doubt(table, name, list(counts))
    return splits


def find_marks(table: Table, besides: Container[str]) -> Marks | None:
    """Find a column that marks the split, not among `besides`. Validation rows stand in for test rows."""
    texts = table.texts()
    for name in table.columns:
        if name in besides or name.lower() in LABEL_WORDS or not (name in texts or _mark(name)):
            continue
        array = table.columns[name]
        if pa.types.is_nested(array.type) or len(array[:1000].unique()) > MOST_VALUES:
            continue
        array = cells.blank(array.cast(TEXT), cells.MISSING_TEXT).fill_null("")
        counts = {one["values"]: one["counts"] for one in array.value_counts().to_pylist()}
        splits = _by_name(table, name, counts) or _by_values(table, name, list(counts)[: MOST_VALUES + 1])
        if splits:
            return _marks(table, name, array, splits)
    return None


def _marks(table: Table, name: str, array: pa.Array, splits: dict[str, str | None]) -> Marks:
    def rows_of(split: str) -> Array:
        values = pa.array([value for value in splits if splits[value] == split], TEXT)
        return np.flatnonzero(pc.is_in(array, values))

    train = rows_of("train")
    test = rows_of("test" if "test" in splits.values() else "validation")
    wording = "{table}: column {column!r} marks {train:,} training rows and {test:,} test rows."
    others = len(table) - len(train) - len(test)
    wording += " The other {others:,} are left out." * bool(others)
    counts = {"train": len(train), "test": len(test), "others": others}
    decide("split-column", wording, table=table.name, column=name, **counts)
    return Marks(name, train, test)
