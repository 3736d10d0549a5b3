"""Which array or file holds the inputs, which the labels, and which belong to the test set."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path

from gengap.errors import InputError, listing, option
from gengap.notes import decide
from gengap.rows.base import Rows

INPUT_WORDS = ("x", "features", "feats", "embeddings", "inputs", "images", "data")
LABEL_WORDS = ("y", "label", "labels", "target", "targets", "class")
SPLITS = {
    "train": "train|training",
    "test": "test|testing|t10k|holdout|heldout",
    "validation": "val|valid|validation|dev|eval",
}


def ordered_words(name: str) -> list[str]:
    return re.split(r"[^a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())


def words(name: str) -> set[str]:
    return set(ordered_words(name))


def split_of(name: str) -> str | None:
    """'train', 'test' or 'validation' if the name says so."""
    for split, marks in SPLITS.items():
        if any(re.fullmatch(rf"({marks})(set|data)?\d*", word) for word in words(name)):
            return split
    return None


def train_and_test(names: list[str]) -> tuple[list[str], list[str]]:
    """Split names into a training and a test set, if they are marked so. Otherwise all are training."""
    marked = {split: [n for n in names if split_of(n) == split] for split in ("train", "test", "validation")}
    test = marked["test"] or marked["validation"]
    return (marked["train"], test) if marked["train"] and test else (names, [])


def split_names(names: list[str], where: object) -> tuple[list[str], list[str]]:
    """The files or folders of the training and the test set. Different splits are never merged."""
    train, test = train_and_test(names)
    if test:
        if unused := [name for name in names if name not in {*train, *test}]:
            wording = "{where}: left out {names:4}, as neither the training nor the test set."
            decide("other-splits", wording, where=str(where), names=unused)
    elif len(splits := set(map(split_of, names))) > 1 and splits & {"test", "validation"}:
        raise InputError(
            f"{where} holds different splits, {listing(names, 6)}, but none that is named train. Give the "
            "training set and the test set each on its own."
        )
    return train, test


def match_name(wanted: str, names: list[str], where: str, what: str = "column") -> str:
    """The one name that equals `wanted`, exactly or but for case and spacing."""
    for found in (
        [name for name in names if name == wanted],
        [name for name in names if _plain(name) == _plain(wanted)],
    ):
        if len(found) == 1:
            return found[0]
    problem = f"several {what}s like" if found else f"no {what}"
    raise InputError(f"{where} has {problem} {wanted!r}. It has {listing(found or names, 20)}.")


def has_name(wanted: str, names: Iterable[str]) -> bool:
    return _plain(wanted) in map(_plain, names)


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", name).casefold())


def pick_arrays(
    arrays: Mapping[str, Rows], where: str, features: str | None, target: str | None, labelled: bool
) -> tuple[str, str | None]:
    """The keys of the inputs and the labels, if there is only one way to read the archive."""
    keys = [key for key, rows in arrays.items() if rows.shape]
    x = [match_name(features, keys, where, "array")] if features else []
    y = [match_name(target, keys, where, "array")] if target else []
    y = y or [key for key in keys if key not in x and words(key) & set(LABEL_WORDS)]
    x = x or [key for key in keys if key not in y and words(key) & set(INPUT_WORDS)]
    if len(x) != 1:
        x = [key for key in x or keys if key not in y and (len(arrays[key].shape) > 1 or len(keys) == 1)]
    if len(x) == 1 and len(y) != 1:
        y = [key for key in y or keys if key != x[0] and len(arrays[key]) == len(arrays[x[0]])]
    if len(x) == 1 and (len(y) == 1 or not labelled or len(keys) == 1):
        return x[0], y[0] if len(y) == 1 else None
    shapes = ", ".join(f"{key!r} {rows.shape}" for key, rows in list(arrays.items())[:20]) or "no arrays"
    raise InputError(
        f"Cannot tell the inputs from the labels in {where}, which holds {shapes}. "
        f"Name them with {option('features')} and {option('target')}."
    )


def label_file(path: Path) -> Path | None:
    """The neighbour that holds a file's labels: y_train.npy for X_train.npy, labels-idx1 for images-idx3."""
    parts = re.split(r"([^A-Za-z0-9]+)", re.sub(r"idx\d", "idx1", path.name))
    found = {
        candidate.resolve(): candidate
        for place, part in enumerate(parts)
        if part.lower() in INPUT_WORDS
        for word in (*LABEL_WORDS, "Y")
        if (candidate := path.with_name("".join([*parts[:place], word, *parts[place + 1 :]]))).is_file()
    }
    paths = list(found.values())
    return paths[0] if paths and all(map(paths[0].samefile, paths)) else None
