"""Which columns are one model's output, and which class each column of its scores is for."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from gengap.arrays import Array
from gengap.errors import InputError
from gengap.intake.predictions.given import Columns
from gengap.intake.predictions.scores import add_up
from gengap.notes import decide
from gengap.samples.labels import spelling
from gengap.samples.task import FEW_CLASSES


@dataclass(frozen=True)
class Family:
    """Columns whose names differ only in a class, such as `prob_cat` and `prob_dog`."""

    pattern: str  # `prob_*`
    columns: dict[str, str]  # by what stands for the star


def _family(before: str, after: str, names: Collection[str]) -> Family:
    fitting = (re.fullmatch(f"{re.escape(before)}(.+){re.escape(after)}", name) for name in names)
    return Family(f"{before}*{after}", {found[1]: found[0] for found in fitting if found})


def _folded(name: str) -> str:
    return re.sub(r"[\s_]+", " ", spelling(name))


def families(names: Collection[str], classes: Sequence[str]) -> list[Family]:
    """Find the families of columns that have one member for every class, by name or by number."""
    found: dict[str, Family] = {}
    for wanted in (classes, [str(number) for number in range(len(classes))]):
        first = re.sub(r"(\\ |_)+", "[ _]+", re.escape(wanted[0]))
        places = (re.search(rf"(?i)(?<![\d]){first}(\.0)?(?!\d)", name) for name in names)
        for before, after in dict.fromkeys(
            (at.string[: at.start()], at.string[at.end() :]) for at in places if at
        ):
            family = _family(before, after, names)
            if len(family.columns) > 1 and set(map(_folded, wanted)) <= set(map(_folded, family.columns)):
                found.setdefault(family.pattern, family)
    return list(found.values())


def _are_of_one_model(values: Array) -> bool:
    """Whether the columns are one model's class scores. With two classes those correlate negatively."""
    if add_up(values):
        return True
    if values.shape[1] > 2:
        return bool((values % 1).any())
    first, second = (values - values.mean(0)).T
    return bool(first @ second < 0 and (values % 1).any())


@dataclass(frozen=True)
class Output:
    """A column or a matrix, with the class of each of its columns if their names say so."""

    values: Array
    classes: Sequence[str] = ()


def outputs_of(columns: Columns, classes: Sequence[str]) -> dict[str, Output]:
    """Wrap the columns as outputs, joining those of one model's class scores into a matrix."""
    numbers = [name for name, values in columns.items() if values.dtype != object and values.ndim == 1]
    found = families(numbers, classes)
    if not found and len(numbers) == len(classes) == len(columns) > 1:
        found = [Family("*", {str(place): name for place, name in enumerate(numbers)})]
    joined = {}
    left = dict(columns)
    for family in found:
        members = family.columns.values()
        values = np.column_stack([columns[name] for name in members])
        if all(name in left for name in members) and _are_of_one_model(values):
            title = family.pattern if family.pattern != "*" else f"{next(iter(members))}, …"
            joined[title] = Output(values, list(family.columns))
            left = {name: values for name, values in left.items() if name not in members}
    return {name: Output(values) for name, values in left.items()} | joined


def is_chosen(values: Array, truth: Array, classes: int) -> bool:
    """Whether these are classes, and not scores."""
    if values.ndim > 1 or values.dtype == object:
        return values.ndim == 1
    if values.dtype.kind == "f" and len(fractions := values[values != np.floor(values)]):
        return truth.dtype != object and fractions[0] in truth and bool(np.isin(fractions, truth).all())
    return classes > 2 or len(np.unique(values)) <= FEW_CLASSES


def column_classes(name: str, output: Output, true: Sequence[str]) -> Array:
    """The class of each column of a matrix."""
    width = output.values.shape[1]
    known = {_folded(one): one for one in true}
    named = [one if one in true else known.get(_folded(one), one) for one in output.classes]
    if set(true) <= set(named):
        return np.array(named, object)
    numbers = [str(place) for place in range(width)]
    if output.values.dtype == object or not (set(true) <= set(numbers) or len(true) == width):
        raise InputError(
            f"{name!r} has {width} columns for {len(true)} classes. Give the chosen class instead, or name "
            "each column by its class."
        )
    order = numbers if set(true) <= set(numbers) else list(true)
    if output.classes and set(output.classes) == set(numbers):
        order = [order[int(place)] for place in output.classes]
    decide("score-order", "The scores of {name!r} are for the classes {order}.", name=name, order=order)
    return np.array(order, object)
