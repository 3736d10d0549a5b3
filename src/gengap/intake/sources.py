"""Data as it was found, and which of several arrays is what."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from gengap.arrays import Array, as_numbers
from gengap.columns.steps import Keep
from gengap.errors import InputError, listing, option
from gengap.formats.names import has_name, match_name, pick_arrays, train_and_test
from gengap.formats.options import ReadOptions, as_list
from gengap.formats.tables import Table
from gengap.intake.labels import as_key, whole_labels
from gengap.intake.loaders import Loader
from gengap.rows.base import ArrayRows, Rows
from gengap.rows.given import GivenRows
from gengap.samples.keys import ROLES, Key, names_in
from gengap.samples.labels import as_labels, type_of


@dataclass(frozen=True)
class Source:
    """A table is not yet coded, and labels and keys may still be among its columns."""

    name: str
    inputs: Rows | Table | Loader
    labels: Array | None = None
    target: str | None = None
    keys: tuple[Key, ...] = ()
    given: GivenRows | None = None  # the user's own array or list
    split_column: str | None = None
    label_type: Any = None


Opener = Callable[[], Source]


@dataclass(frozen=True)
class Sets:
    """What one file, folder or archive holds. Each is read only when it is opened."""

    train: Opener  # all the rows, unless some are marked as test rows
    test: Opener | None = None

    @classmethod
    def of(cls, source: Source) -> "Sets":
        return cls(lambda: source)


def _numeric(rows: Rows, name: str) -> Rows:
    if isinstance(rows.values, np.ndarray):
        return ArrayRows(as_numbers(rows.values, name))
    as_numbers(rows.read(slice(0, 1)), name)
    rows.release()
    return rows


def from_arrays(arrays: Mapping[str, Rows], name: str, options: ReadOptions, labelled: bool) -> Sets:
    train, test = train_and_test(list(arrays))
    if not test or options.get("features"):
        return Sets(partial(_one_set, arrays, name, options, labelled))
    first, second = ({key: arrays[key] for key in keys} for keys in (train, test))
    return Sets(
        partial(_one_set, first, name, options, labelled),
        partial(_one_set, second, f"{name} ({listing(test)})", {}, labelled),
    )


def _keys(arrays: Mapping[str, Rows], name: str, options: ReadOptions) -> list[Key]:
    """Find the arrays of groups, times and weights, by the options or by names such as `groups_train`."""
    keys = []
    for role in ROLES:
        usual = [role, f"{role}_train", f"{role}_test", f"train_{role}", f"test_{role}"]
        for wanted in usual if options.get(role) is None else names_in(options.get(role)):
            if has_name(wanted, arrays) and wanted not in as_list(options.get("target")):
                found = match_name(wanted, list(arrays), name, "array")
                keys.append(as_key(role, found, arrays[found].whole()))
    return keys


def _one_set(arrays: Mapping[str, Rows], name: str, options: ReadOptions, labelled: bool) -> Source:
    keys = _keys(arrays, name, options) if len(arrays) > 1 + labelled else []
    rest = {other: rows for other, rows in arrays.items() if other not in (key.name for key in keys)}
    wanted = [str(target) for target in as_list(options.get("target"))]
    if len(rest) == 1:
        only, _ = pick_arrays(rest, name, None, None, labelled)
        source = Source(name, _numeric(rest[only], name), keys=tuple(keys))
        return _less_target_columns(source, wanted) if wanted and labelled else source
    x, y = pick_arrays(rest, name, options.get("features"), wanted[0] if wanted else None, labelled)
    inputs = _numeric(rest[x], f"{name}, array {x!r},")
    labels = whole_labels(rest[y]) if y else None
    if labels is not None and labels.shape == (1, len(inputs)):  # a row vector, as MATLAB saves them
        labels = labels[0]
    if len(wanted) > 1:
        labels = np.column_stack(
            [whole_labels(rest[match_name(one, list(rest), name, "array")]) for one in wanted]
        )
    like = type_of(rest[y].read(slice(0, 1))) if y and len(wanted) < 2 and rest[y].shape else None
    return Source(name, inputs, labels, ", ".join(wanted) or y, tuple(keys), label_type=like)


def _less_target_columns(source: Source, wanted: list[str]) -> Source:
    """Take the targets out of a single matrix."""
    rows = source.inputs
    assert isinstance(rows, Rows)
    width = rows.width
    if not all(column.lstrip("-").isdigit() and -width <= int(column) < width for column in wanted):
        raise InputError(
            f"{source.name} is one array of {width} unnamed columns, so {option('target')} must be a "
            f"position from 0 (-1 for the last), not {listing(wanted)}. Or give the labels in a file of "
            "their own."
        )
    places = [int(column) % width for column in wanted]
    labels = as_labels(np.column_stack([rows.column(place) for place in places]))
    inputs = Keep(np.delete(np.arange(width), places))(rows)
    return replace(source, inputs=inputs, labels=labels, target=f"column {', '.join(wanted)}")
