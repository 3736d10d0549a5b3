"""Whether the second argument of `analyze` holds labels, as in scikit-learn, or a test set."""

from collections.abc import Sequence
from numbers import Number
from typing import Any

import numpy as np

from gengap.errors import InputError, option
from gengap.formats import tables
from gengap.formats.names import has_name
from gengap.formats.options import Columns, as_list
from gengap.notes import decide


def sort_arguments(first: Any, second: Any, test: Any, target: Columns) -> tuple[Any, Any]:
    """Return the training set, as (X, y) if `second` holds its labels, and the test set."""
    has_target = bool(as_list(target))
    _check_order(first, second)
    if second is None:
        return first, test
    if test is None and not _holds_labels(first, second, has_target):
        return first, second
    if _is_pair(first) or _is_pair(second):
        raise InputError(f"The test set is given twice: as the second argument, and as {option('test')}.")
    if has_target and _shape(second):
        raise InputError(
            f"The labels are given twice: as y, and by {option('target')}. Leave one out, and keep the "
            f"labels out of X. New rows with no labels go in {option('unlabelled')}."
        )
    if _shape(second)[1:] > (1,):
        wording = "The second argument is taken as labels, with {count} outputs. A test set goes in {test}."
        decide("several-outputs", wording, count=_shape(second)[1], test=option("test"))
    return (first, second), test


def _check_order(first: Any, second: Any) -> None:
    """Refuse the arguments in the orders that other libraries take them in."""
    if hasattr(first, "get_params") or hasattr(first, "forward"):
        raise InputError("The data comes first, and then the model: analyze(X, y, model=…).")
    if isinstance(second, str) and has_name(second, _column_names(first)):
        raise InputError(f"{second!r} is a column. To predict it, give {option('target', second)}.")


def _holds_labels(first: Any, second: Any, has_target: bool) -> bool:
    """A vector is labels. So is a matrix or a frame with a row for each of `first`, and other columns."""
    if _is_pair(first) or _is_pair(second) or hasattr(second, "tocsr"):
        return False
    own, other = _shape(first), _shape(second)
    if len(other) == 1:
        return True
    if has_target or not own or not other:
        return False
    if (names := _column_names(first)) and (other_names := _column_names(second)):
        return not any(has_name(name, names) for name in other_names)
    if own == other and other[1:] != (1,):
        raise InputError(
            f"Both arguments have the shape {own}, so the second may be labels or a test set. Pass labels "
            f"as a pair, (X, y), and a test set as {option('test')}."
        )
    return own[0] == other[0] or not tables.is_frame(first)  # a frame can bring its own labels


def _is_pair(value: Any) -> bool:
    return isinstance(value, tuple | list) and len(value) == 2


def _shape(value: Any) -> tuple[int, ...]:
    """The shape of an array, a frame or a list. It is empty for a path, a loader and the like."""
    if hasattr(value, "shape"):
        return tuple(value.shape)
    if isinstance(value, str) or not (isinstance(value, Sequence) or hasattr(value, "to_pylist")):
        return ()
    item = value[0] if len(value) else None
    if item is None or isinstance(item, str | bytes | Number | np.generic) or hasattr(item, "as_py"):
        return (len(value),)
    is_row = hasattr(item, "shape") or len(_shape(item)) == 1
    return (len(value), *_shape(item)) if is_row else ()


def _column_names(value: Any) -> list[str]:
    """A frame's column names; empty for an array, or if the columns are only numbered."""
    if not tables.is_frame(value):
        return []
    return [name for name in getattr(value, "column_names", value.columns) if isinstance(name, str)]
