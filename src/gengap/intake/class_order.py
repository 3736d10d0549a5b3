"""Which of a model's outputs stands for which class?"""

import re
from collections.abc import Sequence

import numpy as np

from gengap.arrays import Array
from gengap.errors import InputError, listing, option
from gengap.formats.options import as_list
from gengap.intake.request import Request
from gengap.models.base import Adapter
from gengap.notes import Notes, Topic
from gengap.samples.problem import Problem

SAMPLE_ROWS = 2000


def _by_names(
    classes: Sequence[str], width: int, names: Sequence[str] | None, notes: Notes, certifies: bool = False
) -> Array | None:
    """Which output stands for each class; None if the head is for another task."""
    count = max(width, 2)
    exact = list(names or ())
    folded = [name.casefold() for name in exact]
    if all(name.casefold() in folded for name in classes):
        return np.array([exact.index(c) if c in exact else folded.index(c.casefold()) for c in classes])
    numbers = [int(name) for name in classes if re.fullmatch(r"[0-9]+", name)]
    if len(numbers) == len(classes) and max(numbers) < count and (certifies or count <= 1.5 * len(classes)):
        return np.array(numbers)
    if count != len(classes):
        return None
    starts = [[name.startswith(one.casefold()) for name in folded] for one in classes]  # pos for POSITIVE
    if exact and (np.sum(starts, axis=0) == 1).all() and (np.sum(starts, axis=1) == 1).all():
        return np.argmax(starts, axis=1)
    order = f"The model's outputs are taken to be the classes in this order: {listing(classes)}."
    called = f" It calls them {listing(exact)}; {option('classes')} sets the order." if exact else ""
    notes.add(order + called, topic=Topic.MODEL)
    return np.arange(count)


def _accuracy(problem: Problem, columns: Array) -> float:
    assert problem.data.outputs is not None
    sample = np.arange(0, len(problem), max(len(problem) // SAMPLE_ROWS, 1))
    outputs = problem.data.outputs.matrix(sample)
    chosen = outputs.argmax(1) if outputs.shape[1] > 1 else outputs[:, 0] > np.median(outputs)
    return float((chosen == columns[problem.targets.values[sample]]).mean())


def _by_the_rows(problem: Problem, numeric: Array, notes: Notes) -> Array:
    """Classes named by numbers may have been sorted as text, as torchvision sorts folders: 1, 10, 2."""
    classes = problem.targets.classes or ()
    as_text = np.argsort(np.argsort(classes))
    by_value = np.argsort(np.argsort([int(name) for name in classes]))
    if np.array_equal(as_text, by_value):
        return numeric
    orders = {"as numbers": by_value if np.array_equal(numeric, as_text) else numeric, "as text": as_text}
    right = {how: _accuracy(problem, columns) for how, columns in orders.items()}
    how = max(right, key=right.__getitem__)
    if right["as text"] - right["as numbers"] < 1 / np.sqrt(min(len(problem), SAMPLE_ROWS)):
        how = "as numbers"
    order = listing(np.array(classes)[np.argsort(orders[how])].tolist())
    notes.add(
        f"The model's outputs are taken as the classes in order {how}, {order}, which gets {right[how]:.0%} "
        f"of the rows right. {option('classes')} sets the order.",
        topic=Topic.MODEL,
    )
    return orders[how]


def class_columns(problem: Problem, adapter: Adapter, request: Request, notes: Notes) -> Array | None:
    """By the option, the names that the model knows, the file's own numbering, or the classes' names."""
    classes = problem.targets.classes
    assert classes and problem.data.outputs is not None
    width = problem.data.outputs.width
    count = max(width, 2)
    if given := [str(name) for name in as_list(request.options.get("classes"))]:
        if len(set(given)) != count or not set(classes) <= set(given):
            raise InputError(
                f"{option('classes')} must name each of the model's {count} outputs, among them "
                f"{listing(classes)}."
            )
        return np.array([given.index(name) for name in classes])
    for names in (adapter.classes, problem.data.class_order):
        if (
            names
            and len(names) == count
            and {name.casefold() for name in classes} <= {n.casefold() for n in names}
        ):
            return _by_names(classes, width, names, notes)
    if not all(re.fullmatch(r"[0-9]+", name) for name in classes):
        return _by_names(classes, width, adapter.classes, notes)
    columns = _by_names(classes, width, adapter.classes, own := Notes(), request.certifies)
    chosen = None if columns is None else _by_the_rows(problem, columns, notes)
    if chosen is columns:
        notes.add(*own.texts(), topic=Topic.MODEL)
    return chosen
