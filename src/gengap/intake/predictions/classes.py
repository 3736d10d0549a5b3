"""The classes of an audit, and how its labels and predictions write them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gengap import limits
from gengap.arrays import Array
from gengap.errors import InputError, listing, option
from gengap.notes import recording
from gengap.samples.labels import match, spelling
from gengap.samples.task import is_one_hot


@dataclass(frozen=True)
class Classes:
    names: tuple[str, ...]
    labels: Array  # each as the user has it
    positive: int | None

    @classmethod
    def of(cls, names: tuple[str, ...], labels: Array, positive: int | None) -> "Classes":
        if labels.dtype == bool:
            return cls(names, np.array([spelling(name) == "1" for name in names]), positive)
        are_whole = labels.dtype != object and all(re.fullmatch(r"-?\d{1,18}", name) for name in names)
        return cls(names, np.array(names).astype(np.int64 if are_whole else object), positive)


def one_a_row(truth: Array) -> Array:
    if truth.ndim == 1:
        return truth
    if not is_one_hot(truth):
        raise InputError(
            "The true labels are multi-label, with several labels a row or none. Audit each label's column "
            f"on its own, or give {option('task', 'regression')} if they are quantities."
        )
    return truth.argmax(1)


def known_labels(labels: Array, has_scores: bool) -> Array:
    """The labels that define the classes. With scores, a lone 0 or 1 implies the other class too."""
    is_lone = has_scores and labels.dtype != object and not np.ptp(labels * 1) and labels[0] in (0, 1)
    return np.array([0, 1]).astype(labels.dtype) if is_lone else labels


def class_names(labels: Array) -> tuple[str, ...]:
    with recording():
        names = match([labels])[0]
    if len(names) > limits.CLASSES:
        raise InputError(f"The labels have {len(names):,} classes, and the limit is {limits.CLASSES:,}.")
    return names


def check_written_alike(name: str, chosen: Array, truth: Array, names: Sequence[str]) -> None:
    unknown = 1 - np.isin(chosen, truth).mean()
    unused = 1 - np.isin(truth, chosen).mean()
    if np.ptp(truth) and (unknown > 0.5 or min(unknown, unused) > 0.1):  # as with −1 for 0
        theirs, ours = (listing([names[code] for code in np.unique(codes)], 5) for codes in (chosen, truth))
        raise InputError(
            f"Many of the predictions in {name!r}, {theirs}, are none of the true labels, {ours}. Write them "
            "alike."
        )
