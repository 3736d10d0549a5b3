"""Which predicted class is which true one, however each is written."""

import re

import numpy as np

from gengap.arrays import Array
from gengap.errors import InputError, listing, option
from gengap.formats.cells import category
from gengap.notes import Notes
from gengap.samples.targets import class_name, is_one_hot

TRUTHS = {"true": "1", "false": "0"}


def distinct_names(values: Array) -> tuple[list[str], Array]:
    distinct, places = np.unique(values, return_inverse=True)
    return [class_name(value).strip() for value in distinct.tolist()], places


def spelling(name: str) -> str:
    name = re.sub(r"^(-?\d+)[.,]0+$", r"\1", name)
    return TRUTHS.get(name.casefold(), category(name).casefold())


def _chosen(scores: Array, truth: Array, notes: Notes) -> Array:
    """The class of each row's largest score."""
    classes = np.unique(truth)
    width = scores.shape[1]
    numbered = classes.dtype != object and np.isin(classes, np.arange(width)).all()
    if scores.dtype == object or not (numbered or len(classes) == width):
        raise InputError(
            f"The predictions have {width} columns for {len(classes)} classes. Give the chosen class instead."
        )
    order = np.arange(width) if numbered else classes
    notes.add(
        f"Each row's largest score is its class, in the order {listing(map(class_name, order.tolist()))}."
    )
    return order[scores.argmax(1)]


def _merged(true_names: list[str], own_names: list[str]) -> tuple[list[str], dict[str, int]]:
    """One class for the spellings of a name. Among the true labels, a short code's case is meaning."""
    codes = {name for name in true_names if len(name) <= 2 and name.isalpha()}
    classes: list[str] = []
    places: dict[str, int] = {}
    by_spelling: dict[str, list[int]] = {}
    for name in dict.fromkeys([*true_names, *own_names]):
        alike = by_spelling.setdefault(spelling(name), [])
        if name in codes or len(alike) != 1:
            alike.append(len(classes))
            classes.append(name)
        places[name] = alike[-1]
    return classes, places


def match_classes(truth: Array, predicted: Array, notes: Notes) -> tuple[list[str], Array, Array]:
    """The names of the classes, and each row's true and predicted index into them."""
    if truth.ndim > 1:
        if not is_one_hot(truth):
            raise InputError(f"Classes need one label a row, or one-hot rows, not shape {truth.shape}.")
        truth = truth.argmax(1)
    if predicted.ndim > 1:
        predicted = _chosen(predicted, truth, notes)
    elif predicted.dtype.kind == "f" and not np.isin(predicted[predicted % 1 != 0], truth).all():
        raise InputError(
            "The true labels look like classes, but the predictions like scores or probabilities. Give the "
            f"classes that the model chose, or {option('task', 'regression')} if both are quantities."
        )
    true_names, true_places = distinct_names(truth)
    own_names, own_places = distinct_names(predicted)
    classes, places = _merged(true_names, own_names)
    if merged := [name for name in places if name not in classes]:
        notes.add(f"Read as another spelling of a class: {listing(merged, 6)}.")
    true_codes = np.array([places[name] for name in true_names])[true_places]
    own_codes = np.array([places[name] for name in own_names])[own_places]
    unknown = 1 - np.isin(own_codes, true_codes).mean()
    unused = 1 - np.isin(true_codes, own_codes).mean()
    if len(true_names) > 1 and (unknown > 0.5 or min(unknown, unused) > 0.1):  # as with −1 for 0
        raise InputError(
            f"Many of the predictions, {listing(own_names, 5)}, are none of the true labels, "
            f"{listing(true_names, 5)}. Write them alike."
        )
    return classes, true_codes, own_codes
