"""Which of several feature sets will be best at a future budget?"""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Unpack

import numpy as np

from gengap.arrays import Array
from gengap.data.targets import Task
from gengap.errors import Caution, InputError
from gengap.forecasting.forecast import Forecast, forecast_from, pilot_cautions
from gengap.intake import Options, Request, take_in
from gengap.intake.arguments import as_row_counts
from gengap.intake.problem import Problem
from gengap.learners.base import Fit, Settings
from gengap.learners.ridge import RidgeLearner
from gengap.progress import track
from gengap.results import Result
from gengap.theory.curves import first_crossing
from gengap.theory.intervals import standard_error
from gengap.theory.outlook import LEVEL_INFLATION

DEFAULT_FACTOR = 16
SHAPE_CORRELATION = 0.5  # between the errors of two forecasts for the same labels


@dataclass(frozen=True)
class Candidate:
    """A feature set, against the best one at the budget."""

    name: str
    forecast: Forecast  # at the budget
    excess: float  # its test error over the best one's, less 1
    excess_low: float
    excess_high: float
    clearly_worse: bool


@dataclass(frozen=True)
class Crossing:
    """Up to `size` rows, `before` has the lower error; from there on, `after`."""

    size: int
    before: str
    after: str


@dataclass(frozen=True)
class Comparison(Result):
    """The answer of `compare`: estimates, best first."""

    rows: int
    budget: int
    level: float
    best: str
    ranking: tuple[Candidate, ...]
    crossings: tuple[Crossing, ...]
    warnings: tuple[Caution, ...]
    notes: tuple[str, ...]


def compare(
    candidates: Any,
    y: Any = None,
    *,
    model: Any = None,
    budget: int | None = None,
    task: Task = "auto",
    level: float = 0.9,
    standardize: bool = False,
    seed: int = 0,
    **options: Unpack[Options],
) -> Comparison:
    """Rank feature sets of the same labelled rows by their forecast test error.

    Args:
        candidates: {name: X}, or a list of paths. All hold the same rows in the same order.
        y: the labels, unless each candidate brings them.
        model: {name: model} or a list of models, to compare on one data set given as `candidates`;
            or one model, for every candidate.
        budget: the total number of labelled rows. By default 16 times the pilot's.
        task, level, standardize, seed, options: as in `forecast`.
    """
    settings = Settings(level, seed)
    sizes = None if budget is None else as_row_counts([budget])
    notes: list[str] = []
    cautions: list[Caution] = []
    problems = {}
    for name, (source, each) in _entries(candidates, model).items():
        train = source if y is None else (source, y)
        taken = take_in(Request(train=train, model=each, task=task, standardize=standardize, options=options))
        problems[name] = taken.train
        cautions += [*taken.cautions, *taken.seen_rows()]
        notes += taken.notes.texts()
    aligned = track(_aligned(problems).items(), "Fitting")
    fits: dict[str, Fit] = {name: RidgeLearner().fit(problem, settings) for name, problem in aligned}
    rows = len(next(iter(fits.values())).problem)
    sizes = np.array([DEFAULT_FACTOR * rows]) if sizes is None else sizes
    forecasts = {name: forecast_from(fit, sizes, backtest=False) for name, fit in fits.items()}
    for name, fit in fits.items():
        found = [*forecasts[name].warnings, *pilot_cautions(fit)]
        cautions += [Caution(caution.code, f"{name}: {caution.message}") for caution in found]
    order = sorted(forecasts, key=lambda name: forecasts[name].test_error[0])
    ranking = tuple(_against_best(name, order[0], fits, forecasts) for name in order)
    unique = tuple(dict.fromkeys(cautions)), tuple(dict.fromkeys(notes))
    return Comparison(rows, int(sizes[0]), level, order[0], ranking, _crossings(fits), *unique)


def _entries(candidates: Any, model: Any) -> dict[str, tuple[Any, Any]]:
    """The data and the model of each feature set."""
    if not isinstance(model, Mapping | list | tuple):
        return {name: (source, model) for name, source in _named(candidates).items()}
    return {name: (candidates, each) for name, each in _named(model).items()}


def _named(candidates: Any) -> Mapping[str, Any]:
    if isinstance(candidates, list | tuple):
        names = [
            str(c) if isinstance(c, str | os.PathLike) else f"set {i + 1}" for i, c in enumerate(candidates)
        ]
        candidates = dict(zip(names, candidates, strict=True))
    if not isinstance(candidates, Mapping) or len(candidates) < 2:
        raise InputError("A comparison needs at least two different feature sets.")
    return {str(name): source for name, source in candidates.items()}


def _aligned(problems: dict[str, Problem]) -> dict[str, Problem]:
    """The same distinct rows and groups of every set, so that their errors can be paired."""
    (first_name, first), *_ = problems.items()
    for name, problem in problems.items():
        if not np.array_equal(problem.targets.values, first.targets.values) or not np.array_equal(
            problem.data.source_rows(np.arange(len(problem))), first.data.source_rows(np.arange(len(first)))
        ):
            raise InputError(
                f"{name} ({len(problem):,} rows) and {first_name} ({len(first):,} rows) do not have the same "
                "labels in the same order. Compare features of the same rows."
            )
    finest = max(problems.values(), key=lambda problem: len(problem.distinct()))
    return {
        name: replace(p, copies=finest.copies, groups=finest.groups).distinct()
        for name, p in problems.items()
    }


def _relative_losses(fit: Fit) -> Array:
    losses = fit.held_out.losses
    return losses / losses.mean() if losses.any() else losses


def _against_best(name: str, best: str, fits: dict[str, Fit], forecasts: dict[str, Forecast]) -> Candidate:
    mine, theirs = forecasts[name], forecasts[best]
    if name == best:
        return Candidate(name, mine, 0.0, 0.0, 0.0, False)
    # Rows that are hard for one set are hard for the other, so most of the pilot's noise cancels.
    paired = standard_error(
        _relative_losses(fits[name]) - _relative_losses(fits[best]), fits[name].problem.clusters
    )
    curve, _ = fits[name].curves()
    other, _ = fits[best].curves()
    a = curve.change(mine.sizes)
    b = other.change(mine.sizes)
    apart = a.expected**2 + b.expected**2 - 2 * SHAPE_CORRELATION * a.expected * b.expected
    variance = (LEVEL_INFLATION * paired) ** 2 + a.share_in_doubt**2 * apart + a.spread**2 + b.spread**2
    reach = curve.quantile * np.sqrt(variance)
    ratio = (mine.test_error[0] + 1e-300) / (theirs.test_error[0] + 1e-300)
    low, high = ratio * np.exp([-reach[0], reach[0]]) - 1
    return Candidate(name, mine, float(ratio - 1), float(low), float(high), bool(low > 0))


def _crossings(fits: dict[str, Fit]) -> tuple[Crossing, ...]:
    """Where each pair first changes places, from an eighth of the pilot up."""
    errors = {name: fit.curves()[0] for name, fit in fits.items()}
    first = next(iter(errors.values()))
    sizes = first.sweep()[:-1]
    sizes = sizes[sizes >= first.rows / 8]
    curves = {name: curve.band(sizes).estimate for name, curve in errors.items()}
    found = []
    for pair in combinations(curves, 2):
        before, after = sorted(pair, key=lambda name: curves[name][0])
        lead = curves[after] - curves[before]
        if lead[0] > 0 and (lead < -1e-3 * curves[before]).any():
            found.append(Crossing(int(first_crossing(sizes, lead)), before, after))
    return tuple(sorted(found, key=lambda crossing: crossing.size))
