"""Which of a model's outputs stands for which class?"""

import re
from collections.abc import Sequence

import numpy as np

from gengap.arrays import Array
from gengap.errors import InputError, listing, option
from gengap.formats.options import as_list
from gengap.intake.request import Request
from gengap.models.base import Adapter
from gengap.notes import decide
from gengap.samples.labels import place_of
from gengap.samples.samples import Samples

SAMPLE_ROWS = 2000


def _places(classes: Sequence[str], names: Sequence[str] | None) -> Array | None:
    places = [place_of(name, names or ()) for name in classes]
    return None if None in places else np.array(places)


def _by_position(classes: Sequence[str], names: Sequence[str]) -> Array:
    # A label may be the start of a name, as pos is of POSITIVE.
    starts = [[name.casefold().startswith(one.casefold()) for name in names] for one in classes]
    if names and (np.sum(starts, axis=0) == 1).all() and (np.sum(starts, axis=1) == 1).all():
        return np.argmax(starts, axis=1)
    wording = "The model's outputs are taken to be the classes in this order: {classes}."
    wording += " It calls them {names}; {other} sets the order." * bool(names)
    decide("class-order", wording, classes=classes, names=names, other=option("classes"))
    return np.arange(len(classes))


def _accuracy(samples: Samples, columns: Array) -> float:
    assert samples.outputs is not None
    sample = np.arange(0, len(samples), max(len(samples) // SAMPLE_ROWS, 1))
    outputs = samples.outputs.matrix(sample)
    chosen = outputs.argmax(1) if outputs.shape[1] > 1 else outputs[:, 0] > np.median(outputs)
    return float((chosen == columns[samples.targets.values[sample]]).mean())


def _by_the_rows(samples: Samples, numeric: Array) -> Array:
    """Classes named by numbers may have been sorted as text, as torchvision sorts folders: 1, 10, 2."""
    classes = samples.targets.classes or ()
    as_text = np.argsort(np.argsort(classes))
    by_value = np.argsort(np.argsort([int(name) for name in classes]))
    if np.array_equal(as_text, by_value):
        return numeric
    orders = {"as numbers": by_value if np.array_equal(numeric, as_text) else numeric, "as text": as_text}
    right = {how: _accuracy(samples, columns) for how, columns in orders.items()}
    how = max(right, key=right.__getitem__)
    if right["as text"] - right["as numbers"] < 1 / np.sqrt(min(len(samples), SAMPLE_ROWS)):
        how = "as numbers"
    decide(
        "class-order",
        "The model's outputs are taken as the classes in order {how}, {classes}, which gets {right:.0%} of "
        "the rows right. {other} sets the order.",
        how=how,
        classes=np.array(classes)[np.argsort(orders[how])].tolist(),
        right=right[how],
        other=option("classes"),
    )
    return orders[how]


def class_columns(samples: Samples, adapter: Adapter, request: Request) -> Array | None:
    """By the option, the names that the model knows, the file's own numbering, or the classes' names."""
    classes = samples.targets.classes
    assert classes and samples.outputs is not None
    count = max(samples.outputs.width, 2)
    if given := [str(name) for name in as_list(request.options.get("classes"))]:
        if len(set(given)) != count or _places(classes, given) is None:
            raise InputError(
                f"{option('classes')} must name each of the model's {count} outputs, among them "
                f"{listing(classes)}."
            )
        return _places(classes, given)
    for names in (adapter.classes, samples.class_order):
        if names and len(names) == count and (places := _places(classes, names)) is not None:
            return places
    are_numbers = all(re.fullmatch(r"[0-9]+", name) for name in classes)
    may_lack_some = request.demands.own_outputs or count <= 1.5 * len(classes)
    if are_numbers and max(map(int, classes)) < count and may_lack_some:
        return _by_the_rows(samples, np.array(list(map(int, classes))))
    if count != len(classes):
        return None
    columns = _by_position(classes, adapter.classes or ())
    return _by_the_rows(samples, columns) if are_numbers else columns
