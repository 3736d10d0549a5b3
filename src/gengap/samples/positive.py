"""The class that a threshold, and a metric such as F1, are about."""

from collections.abc import Sequence
from typing import Any

from gengap.arrays import Array
from gengap.errors import InputError, listing, option
from gengap.notes import decide
from gengap.samples.labels import class_name, place_of, spelling

AFFIRMATIVE = ("yes", "y", "positive", "pos")


def affirmative(names: Sequence[str]) -> int | None:
    """The class that says yes. Beside a 2, a 1 does not."""
    spelt = [spelling(name).lower() for name in names]
    saying = ("1",) if {"0", "-1"} & set(spelt) else AFFIRMATIVE
    return next((place for place, name in enumerate(spelt) if name in saying), None)


def named_place(positive: Any, names: Sequence[str]) -> int | None:
    place = None if positive is None else place_of(positive, names)
    if positive is not None and place is None:
        raise InputError(
            f"The positive class {class_name(positive)!r} is not among the classes, {listing(names)}."
        )
    return place


def usual_positive(names: Sequence[str], truth: Array, scored: Sequence[int] = ()) -> int | None:
    """The positive class of two: the one that says yes, has a score column, is 1, or is the rarer."""
    if len(names) != 2:
        return None
    choices = (affirmative(names), *scored, place_of(1, names), int(truth.mean() <= 0.5))
    place = next(one for one in choices if one is not None)
    wording = "The positive class is {name!r}; {other} chooses the other."
    decide("positive", wording, name=names[place], other=option("positive"))
    return place
