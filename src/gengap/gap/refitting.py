"""The user's own learner, trained again on other rows or columns."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from gengap.arrays import Array
from gengap.learners.base import Fit, Learner
from gengap.learners.capabilities import Penalised
from gengap.rows.given import GivenRows
from gengap.rows.joined import in_one_array
from gengap.samples.samples import Samples

Convert = Callable[[Array], Array]


def same_learner(fit: Fit) -> Learner:
    """The fit's learner with its chosen penalty fixed; for a model that came fitted, its clone."""
    learner = fit.learner
    if isinstance(fit, Penalised):
        return learner.with_ridge(fit.ridge)
    return learner.unfitted()


def refit(fit: Fit, samples: Samples, learner: Learner | None = None, **changes: Any) -> Fit:
    settings = replace(fit.settings, with_curve=False, unlabelled=None, **changes)
    return (learner or same_learner(fit)).fit(samples, settings)


def can_drop(samples: Samples, columns: Collection[str]) -> bool:
    """Whether these are the learner's own columns, and some others are left."""
    given = samples.given and samples.given.values
    has_columns = given is None or hasattr(given, "columns") or isinstance(given, np.ndarray)
    is_plain = samples.raw is None and not sparse.issparse(samples.inputs.values)
    return has_columns and is_plain and set() < set(columns) < set(samples.columns)


def _constant(values: Any, source: Any, names: Collection[str], places: list[int], row: int) -> Any:
    if isinstance(values, np.ndarray):
        flat = values.reshape(len(values), -1).copy()
        flat[:, places] = source.reshape(len(source), -1)[row, places]
        return flat.reshape(values.shape)
    import narwhals as nw

    frame, known = (nw.from_native(one, eager_only=True) for one in (values, source))
    own = [name for name in known.columns if str(name).strip() in names]
    return frame.with_columns(*(known.get_column(name)[[row] * len(frame)] for name in own)).to_native()


def without_columns(samples: Samples, columns: Collection[str], training: Samples) -> Samples:
    """Drop columns. A user's estimator may index them, so it gets a constant from `training` instead."""
    if samples.given is None or training.given is None:
        return samples.without(columns)
    places = [place for place, name in enumerate(training.columns) if name in columns]
    head = training.inputs.matrix(slice(0, 1000))[:, places]
    row = int(np.isnan(head).sum(1).argmin())
    given = GivenRows(_constant(samples.given.values, training.given.values, columns, places, row))
    return replace(replace(samples, given=None).without(columns), given=given)


def can_convert(samples: Samples, name: str) -> bool:
    """Whether this is a column of numbers that the learner itself is given."""
    if samples.raw is not None or samples.inputs.is_sparse or samples.columns.count(name) != 1:
        return False
    given = samples.given and samples.given.values
    if given is None or isinstance(given, np.ndarray):
        return given is None or given.dtype.kind in "iuf"
    import narwhals as nw

    frame = nw.from_native(given, eager_only=True, pass_through=True)
    types = getattr(frame, "schema", {})
    return any(str(own).strip() == name and kind.is_numeric() for own, kind in types.items())


def _converted_matrix(conversions: Mapping[int, Convert], values: Array) -> Array:
    flat = values.reshape(len(values), -1).astype(np.result_type(values.dtype, np.float32))
    for place, convert in conversions.items():
        flat[:, place] = convert(flat[:, place])
    return flat.reshape(values.shape)


def _converted_frame(conversions: Mapping[str, Convert], values: Any) -> Any:
    import narwhals as nw

    frame = nw.from_native(values, eager_only=True)
    for own in frame.columns:
        if convert := conversions.get(str(own).strip()):
            numbers = convert(frame.get_column(own).cast(nw.Float64).to_numpy().astype(float))
            frame = frame.with_columns(nw.new_series(own, numbers, backend=frame.implementation))
    return frame.to_native()


def with_converted(samples: Samples, conversions: Mapping[str, Convert]) -> Samples:
    """The same rows, with a function applied to each of these columns."""
    by_place = partial(
        _converted_matrix, {samples.columns.index(name): one for name, one in conversions.items()}
    )
    given = samples.given
    if given is not None:
        is_matrix = isinstance(given.values, np.ndarray)
        given = GivenRows(
            by_place(given.values) if is_matrix else _converted_frame(conversions, given.values)
        )
    return replace(samples, inputs=in_one_array(samples.inputs.mapped(by_place)), given=given)
