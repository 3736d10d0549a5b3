"""The one step in which a further set is checked against the training set: units, labels and groups.

Its columns have been matched on reading, by name or by their number, since encoding needs that.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gengap.arrays import Array
from gengap.columns import units
from gengap.errors import Caution, InputError, listing
from gengap.formats.cells import category
from gengap.notes import Notes
from gengap.samples.dataset import Dataset
from gengap.samples.targets import class_name

MOST_UNKNOWN = 0.5  # of the test labels


def _whole(name: str) -> str:
    return re.sub(r"^\+?(-?\d+)\.0*$", r"\1", name)


def _spelling(name: str) -> str:
    return _whole(category(name.strip()).casefold().rstrip("."))


def _renamed(data: Dataset, names: dict[str, str], notes: Notes) -> Dataset:
    if not names or data.labels is None:
        return data
    notes.add(f"{data.name}: the labels {listing(sorted(names), 5)} are read as other spellings of classes.")
    return replace(data, labels=np.array([names.get(name, name) for name in data.labels], object))


def _is_text(labels: Array | None) -> bool:
    return labels is not None and labels.dtype == object and labels.ndim == 1


def one_spelling(train: Dataset, notes: Notes) -> Dataset:
    """With one class for the spellings of a whole number, such as 1 and 1.0."""
    if train.labels is None or not _is_text(train.labels):
        return train
    names = sorted(set(train.labels), reverse=True)
    first = {_whole(name): name for name in names}
    return _renamed(
        train, {name: first[_whole(name)] for name in names if first[_whole(name)] != name}, notes
    )


def _classes_alike(other: Dataset, train: Dataset, notes: Notes) -> Dataset:
    assert train.labels is not None and other.labels is not None
    known = set(train.labels.tolist())
    if _is_text(train.labels) and _is_text(other.labels):
        spellings = {_spelling(name): name for name in sorted(known)}
        new = {name: spellings.get(_spelling(name)) for name in set(other.labels) - known}
        other = _renamed(other, {name: same for name, same in new.items() if same}, notes)
    assert other.labels is not None
    unknown = [label for label in other.labels.tolist() if label not in known]
    if len(unknown) > MOST_UNKNOWN * len(other):
        raise InputError(
            f"Most labels of {other.name}, such as {listing(map(class_name, sorted(set(unknown))), 5)}, are "
            f"no class of the training labels, {listing(map(class_name, sorted(known)), 5)}. Write them "
            "alike; or, if the labels are withheld, give a test set that has them."
        )
    return other


def matched(other: Dataset, train: Dataset, classifies: bool, notes: Notes) -> Dataset:
    """`other`, with its labels in the training set's spelling."""
    for ours, theirs in [(train.units, other.units), (train.stated_units, other.stated_units)]:
        for name, unit in theirs.items():
            if units.clash(own := ours.get(name, unit), unit):
                raise units.mixed(f"Between {train.name} and {other.name}, column {name!r}", [own, unit])
    if classifies and all(data.labels is not None and data.labels.ndim == 1 for data in (other, train)):
        return _classes_alike(other, train, notes)
    return other


def cautions(test: Dataset, train: Dataset, groups: object) -> Iterator[Caution]:
    """`groups` is the option."""
    if train.groups is not None and test.groups is None:
        what = f"no {groups!r}" if isinstance(groups, str) else "no groups"
        yield Caution(
            "ungrouped-test-set",
            f"The training rows are in groups, but {test.name} has {what}. Its rows are taken as "
            "independent, so its intervals may be too narrow, and groups that are in both sets go unseen.",
        )
