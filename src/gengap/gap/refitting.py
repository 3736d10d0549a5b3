"""The user's own learner, trained again on other rows or columns."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from gengap.learners.base import Fit, Learner
from gengap.learners.capabilities import Penalised
from gengap.rows.given import GivenRows
from gengap.samples.samples import Samples


def same_learner(fit: Fit) -> Learner:
    """With the penalty that was chosen; for a model that came fitted, its clone."""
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
    """A user's own code picks columns by name or place, so it gets them as a constant of `training`."""
    if samples.given is None or training.given is None:
        return samples.without(columns)
    places = [place for place, name in enumerate(training.columns) if name in columns]
    head = training.inputs.matrix(slice(0, 1000))[:, places]
    row = int(np.isnan(head).sum(1).argmin())
    given = GivenRows(_constant(samples.given.values, training.given.values, columns, places, row))
    return replace(replace(samples, given=None).without(columns), given=given)
