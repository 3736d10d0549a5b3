"""A column with many values, such as a clinic, whose new values would be clearly harder than new rows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from gengap.arrays import Array
from gengap.columns.identifiers import names_places
from gengap.learners.base import Settings
from gengap.learners.ridge import RidgeLearner
from gengap.metrics.intervals import standard_error
from gengap.notes import recording
from gengap.samples.copies import numbered
from gengap.samples.samples import Samples
from gengap.samples.splits import GroupSplit, thinned

FEWEST_VALUES = 8
ROWS_A_VALUE = 3
SCREENED_ROWS = 1500
MOST_COLUMNS = 4  # that are screened, those with the most values first
MOST_WIDTH = 200
CLEARLY = 2.0  # standard errors
MATERIALLY = 0.1  # of the error
TELLING = 3  # the variance between a code's values, over that which chance would give
ROUGH = 0.6  # the variance between neighbouring values, over that between any two


def _is_code(values: Array, residuals: Array) -> bool:
    """Whether these whole numbers are names: each has an effect of its own, unlike its neighbours'."""
    if (values % 1 != 0).any():
        return False
    places = numbered(values)
    counts = np.bincount(places)
    means = np.array([np.bincount(places, output) for output in residuals.T]) / counts
    between = (counts * means**2).sum() / (len(counts) - 1)
    within = ((residuals - means.T[places]) ** 2).sum() / (len(values) - len(counts))
    is_rough = (np.diff(means) ** 2).mean() > ROUGH * 2 * means.var(1).mean()
    return bool(between > TELLING * within and is_rough)


def _candidates(samples: Samples) -> Iterator[tuple[int, str]]:
    """Each with its number of values."""

    @cache
    def residuals() -> Array:
        fit = RidgeLearner(scales_numbers=True).exact(samples, Settings())
        return samples.targets.matrix() - fit.predict(samples).values

    for feature in samples.features:
        if feature.kind not in ("text", "number"):
            continue
        values = samples.inputs.column(samples.columns.index(feature.name))
        count = len(np.unique(values))
        if not FEWEST_VALUES <= count <= len(samples) / ROWS_A_VALUE:
            continue
        if feature.kind == "text" or names_places(feature.name) or _is_code(values, residuals()):
            yield count, feature.name


def _by_values(samples: Samples, name: str) -> Samples:
    groups = numbered(samples.inputs.column(samples.columns.index(name)))
    return replace(samples, groups=groups, split=GroupSplit((name,), of_values=True))


def _excess(samples: Samples, name: str) -> float:
    """By ridge, which holds out any group exactly: the share by which its error rises; 0 if not clearly."""
    features = tuple(replace(one, kind="text") if one.name == name else one for one in samples.features)
    samples = replace(samples, features=features)
    fit = RidgeLearner(scales_numbers=True).exact(samples, Settings())
    grouped = _by_values(samples, name)
    if grouped.units < FEWEST_VALUES:
        return 0.0
    before = fit.held_out.losses
    rises = RidgeLearner(fit.ridge, scales_numbers=True).exact(grouped, Settings()).held_out.losses - before
    is_clear = rises.mean() > max(
        CLEARLY * standard_error(rises, grouped.clusters), MATERIALLY * before.mean()
    )
    return float(rises.mean() / (before.mean() or 1e-300)) if is_clear else 0.0


@recording()
def by_new_values(samples: Samples, seed: int) -> Samples | None:
    """The samples, in groups by the column that matters most."""
    if not samples.split.is_exchangeable or not samples.features or samples.inputs.width > MOST_WIDTH:
        return None
    some = thinned(samples.distinct(), SCREENED_ROWS, np.random.default_rng(seed))
    names = [name for _, name in sorted(_candidates(some), reverse=True) if name not in samples.split.columns]
    excess = {name: _excess(some, name) for name in names[:MOST_COLUMNS]}
    worst = max(excess, key=excess.__getitem__, default=None)
    return _by_values(samples, worst) if worst and excess[worst] else None
