"""The one place that decides whether two labels, or two groups, are the same."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from numbers import Number
from typing import Any

import numpy as np

from gengap.arrays import Array, as_array, as_numbers
from gengap.errors import InputError, listing
from gengap.formats.cells import category
from gengap.notes import decide

TRUTHS = {"true": "1", "false": "0"}
# In a code of one or two letters, such as a genotype, case is meaning. These are words, or stand for them.
SHORT_WORDS = {"no", "ok", "up", "on", "in"}
INITIALS = {"y", "n", "t", "f", "m"}


def class_name(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value).strip()


def spelling(name: str) -> str:
    """What the spellings of one label have in common: Cat and cat; 1, 1.0 and true."""
    name = re.sub(r"^\+?(-?\d+)[.,]0*$", r"\1", name.strip())
    folded = category(name).casefold()
    return TRUTHS.get(folded, folded)


def place_of(label: object, names: Sequence[str]) -> int | None:
    """Where a label stands among some names, as it is written or in the only other spelling."""
    name = class_name(label)
    if name in names:
        return names.index(name)
    alike = [place for place, other in enumerate(names) if spelling(other) == spelling(name)]
    return alike[0] if len(alike) == 1 else None


def as_labels(value: Any) -> Array:
    """Numbers, or an object array of text with "" for missing. A single column becomes a vector."""
    labels = as_array(value, "y")
    labels = labels[:, 0] if labels.ndim == 2 and labels.shape[1] == 1 else labels
    if labels.dtype.kind in "Mm":
        return np.where(np.isnat(labels), "", labels.astype(str)).astype(object)
    if labels.dtype.kind not in "USO":
        labels = as_numbers(labels, "y")
        return labels if labels.dtype.kind in "biu" else labels.astype(np.float64)
    items = labels.ravel().tolist()
    gone = [item is None or str(item) in ("nan", "<NA>", "NaT") for item in items]
    if all(missing or isinstance(item, Number | np.bool_) for item, missing in zip(items, gone, strict=True)):
        numbers = [np.nan if missing else item for item, missing in zip(items, gone, strict=True)]
        return as_numbers(numbers, "y").reshape(labels.shape)
    text = [item.decode(errors="replace") if isinstance(item, bytes) else str(item) for item in items]
    return np.where(gone, "", np.array(text, dtype=object)).reshape(labels.shape)


def type_of(labels: Any) -> Any:
    """An empty copy of pandas or NumPy labels, which keeps their container and type; otherwise None."""
    is_known = hasattr(labels, "iloc") or (isinstance(labels, np.ndarray) and labels.ndim)
    return getattr(labels, "iloc", labels)[:0].copy() if is_known else None


def is_absent(labels: Array) -> Array:
    """Whether each row's label is missing."""
    absent = labels == "" if labels.dtype == object else ~np.isfinite(labels)
    return np.asarray(absent.reshape(len(labels), -1).any(1))


def concatenate(parts: Sequence[Array], name: str) -> Array:
    kinds = {(part.shape[1:], part.dtype == object) for part in parts}
    if len(parts) > 1 and (len(kinds) > 1 or not parts[0].ndim):
        raise InputError(f"The labels of {name} differ in shape or type from one part to the next.")
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _codes(names: Collection[str]) -> set[str]:
    """The short names, such as "a" and "A", whose case tells classes apart."""
    if {name.casefold() for name in names} <= INITIALS:
        return set()
    return {name for name in names if len(name) <= 2 and name.isalpha() and name.lower() not in SHORT_WORDS}


def _usual_spellings(counts: Sequence[Counter[str]], apart: Collection[str]) -> dict[str, str]:
    """For each name, the commonest spelling of it in the first set that has it."""
    distinct = {*apart, *_codes(counts[0])}
    usual: dict[str, str] = {}
    by_spelling: dict[str, list[str]] = {}
    for own in counts:
        for name in sorted(own.keys() - usual.keys(), key=lambda name: (-own[name], len(name), name)):
            alike = by_spelling.setdefault(spelling(name), [])
            if name in distinct or len(alike) != 1:
                alike.append(name)
            usual[name] = alike[-1]
    return usual


def match(
    label_sets: Sequence[Array], what: str = "labels", apart: Collection[str] = ()
) -> tuple[tuple[str, ...], list[Array]]:
    """The distinct labels of some vectors in sorted order, and each row's place among them.

    The first set's spellings win. Names in `apart`, such as a fitted model's classes, are never merged.
    """
    kinds = {labels.dtype.kind for labels in label_sets}
    if kinds == {"b"} or kinds <= set("iuf"):
        numbers, places = np.unique(np.concatenate(label_sets), return_inverse=True)
        ends = np.cumsum([len(labels) for labels in label_sets])
        return tuple(map(class_name, numbers.tolist())), np.split(places, ends[:-1])
    values = [labels.tolist() for labels in label_sets]
    written = [{value: class_name(value) for value in set(own)} for own in values]
    counts = [Counter(map(names.__getitem__, own)) for names, own in zip(written, values, strict=True)]
    usual = _usual_spellings(counts, apart)
    merged = {name for name, same in usual.items() if name != same}
    merged |= {value for own in written for value in own if isinstance(value, str) and value != value.strip()}
    if merged:
        subject = f"The labels {listing(sorted(merged), 6)}" if what == "labels" else f"Some {what}"
        decide("merged-spellings", "{subject} are read as other spellings of the same ones.", subject=subject)
    numbers_first = [] if label_sets[0].dtype == object else [written[0][one] for one in sorted(written[0])]
    names = tuple(dict.fromkeys([*numbers_first, *sorted(set(usual.values()))]))
    place = {name: number for number, name in enumerate(names)}
    return names, [
        np.fromiter((place[usual[own_names[value]]] for value in own), np.int64, len(own))
        for own_names, own in zip(written, values, strict=True)
    ]
