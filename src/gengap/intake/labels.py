"""Labels in one form, whatever held them."""

from typing import Any

import numpy as np

from gengap.arrays import Array, as_array, as_numbers
from gengap.columns.kinds import ColumnReader
from gengap.errors import InputError, listing
from gengap.formats import files
from gengap.formats import names as roles
from gengap.formats.options import ReadOptions, as_list
from gengap.formats.table_files import READERS
from gengap.formats.tables import Table
from gengap.formats.tensors import read_arrays
from gengap.intake.encoding import find_column
from gengap.notes import Notes
from gengap.rows.base import Rows


def _places(labels: Table, target: str, inputs: Table, notes: Notes) -> Array | slice:
    """Of the inputs' rows among the labels', by an identifier that both tables have."""
    for key in [name for name in labels.columns if name != target and name in inputs.columns]:
        theirs, ours = (ColumnReader(table, {}).read(key, "text").values for table in (labels, inputs))
        places = {cell: place for place, cell in enumerate(theirs)}
        if len(places) < len(theirs) or not places.keys() >= set(ours) or np.array_equal(theirs, ours):
            continue
        if not key.startswith(("Unnamed: ", "__index_level")):
            notes.add(f"The labels of {labels.name} are matched to the rows by {key!r}.")
            return np.array([places[cell] for cell in ours])
        if list(places) != list(map(str, range(len(places)))):  # a fresh index says nothing
            raise InputError(
                f"{labels.name} and {inputs.name} have the same unnamed index in another order. Name it in "
                "both, to match rows by it; or remove it, to match them by position."
            )
    return slice(None)


def read_labels(value: Any, options: ReadOptions, notes: Notes, inputs: object = None) -> Array:
    """Labels given apart from the `inputs`: an array, a series, or a file."""
    if not files.is_path(value):
        return tidy_labels(value)
    parts = []
    for path in files.expand(value):
        kind, wanted = files.file_kind(path), as_list(options.get("target"))
        if kind in files.TABLES:
            table = READERS[kind](path, options)
            notes.add(*table.notes)
            name = find_column(wanted[0], table) if wanted else list(table.columns)[-1]
            if not wanted and len(table.columns) > 2:
                raise InputError(
                    f"{path} has the columns {listing(table.columns)}. Choose one with --target."
                )
            places = _places(table, name, inputs, notes) if isinstance(inputs, Table) else slice(None)
            parts.append(ColumnReader(table, options).read(name).values[places])
        else:
            arrays = read_arrays(path, kind, options.get("trust", False))
            usual = [key for key in arrays if len(arrays) == 1 or roles.words(key) & set(roles.LABEL_WORDS)]
            key = (
                usual[0]
                if len(usual) == 1
                else roles.match_name(str(*wanted[:1]), list(arrays), str(path), "array")
            )
            parts.append(whole_labels(arrays[key]))
    return concatenate_labels(parts, str(value))


def tidy_labels(value: Any) -> Array:
    """Numbers, or an object array of text with "" for missing. A single column becomes a vector."""
    labels = as_array(value, "y")
    labels = labels[:, 0] if labels.ndim == 2 and labels.shape[1] == 1 else labels
    if labels.dtype.kind in "USO":
        items = labels.ravel().tolist()
        gone = [item is None or str(item) in ("nan", "<NA>", "NaT") for item in items]
        if not any(isinstance(item, str | bytes) for item in items):
            numbers = [np.nan if missing else item for item, missing in zip(items, gone, strict=True)]
            return as_numbers(numbers, "y").reshape(labels.shape)
        text = [item.decode(errors="replace") if isinstance(item, bytes) else str(item) for item in items]
        return np.where(gone, "", np.array(text, dtype=object)).reshape(labels.shape)
    labels = as_numbers(labels, "y")
    return labels if labels.dtype.kind in "biu" else labels.astype(np.float64)


def whole_labels(rows: Rows) -> Array:
    return tidy_labels(rows.read(slice(0, len(rows))) if rows.shape else 0)


def concatenate_labels(parts: list[Array], name: str) -> Array:
    if len(parts) > 1 and (
        len({(part.shape[1:], part.dtype == object) for part in parts}) > 1 or not parts[0].ndim
    ):
        raise InputError(f"The labels of {name} differ in shape or type from one part to the next.")
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
