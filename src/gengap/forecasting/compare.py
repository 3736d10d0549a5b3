"""Which of several learners or feature sets will be best at a future budget?"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Unpack

import numpy as np

from gengap.curves.curve import Curve, first_crossing
from gengap.errors import Caution
from gengap.forecasting.contenders import gather, list_contenders
from gengap.forecasting.curves import curve_of
from gengap.forecasting.forecast import Forecast, forecast_from, pilot_cautions
from gengap.forecasting.pairing import differ_now, log_ratio_reach
from gengap.formats.options import Columns, Horizon, PerRow, SplitChoice
from gengap.intake import Options, RareOptions, Request
from gengap.intake.arguments import as_row_counts, check_optional_budget
from gengap.learners.base import Fit, Settings
from gengap.learners.kept import prepare_folder
from gengap.learners.unseen import Unseen
from gengap.learners.validation import Validated
from gengap.notes import decisions, recording
from gengap.progress import track
from gengap.results import Result
from gengap.runner.clock import Clock
from gengap.runner.pool import optional_pool
from gengap.samples.task import Task
from gengap.seeds import seeded
from gengap.storage.atomic import PathLike

DEFAULT_FACTOR = 16


@dataclass(frozen=True)
class Candidate:
    """A learner on a feature set, against the best one at the budget.

    Attributes:
        name, forecast: its name, and its `Forecast` at the budget.
        behind, behind_low, behind_high: by how much its score is worse, in the metric's units.
        excess, excess_low, excess_high: its loss over the best one's, less 1. The loss is the metric, or 1
            less it where more is better.
        clearly_worse: whether those intervals lie above 0.
    """

    name: str
    forecast: Forecast
    excess: float
    excess_low: float
    excess_high: float
    behind: float
    behind_low: float
    behind_high: float
    clearly_worse: bool


@dataclass(frozen=True)
class Crossing:
    """Up to `size` rows, `before` is the better; from there on, `after`."""

    size: int
    before: str
    after: str


@dataclass(frozen=True)
class Comparison(Result):
    """The answer of `compare`.

    Attributes:
        rows, budget, level, metric: the pilot's size, the size that is forecast, and the terms of both.
        best, too_close: the name of the likeliest to be best at the budget, and whether another may be as
            good.
        ranking: each `Candidate` at the budget, the best first.
        today, clear_today: their names by their held-out scores now, and whether the first is clearly ahead.
        crossings: each `size` at which the curve named `after` overtakes the one named `before`.
        split: which rows count as unseen, with the other scores of today's best.
        warnings, notes: as in `Analysis`.
    """

    rows: int
    budget: int
    level: float
    metric: str
    split: Unseen
    today: tuple[str, ...]
    clear_today: bool
    best: str
    too_close: bool
    ranking: tuple[Candidate, ...]
    crossings: tuple[Crossing, ...]
    warnings: tuple[Caution, ...]
    notes: tuple[str, ...]


@seeded
@recording()
def compare(
    candidates: Any,
    y: Any = None,
    *,
    target: Columns = None,
    groups: PerRow = None,
    time: PerRow = None,
    horizon: Horizon = None,
    split: SplitChoice = None,
    sample_weight: PerRow = None,
    ignore: Columns = None,
    learners: Any = None,
    learner: Any = None,
    model: Any = None,
    metric: str | Callable[..., float] | None = None,
    positive: Any = None,
    threshold: float | None = None,
    budget: int | None = None,
    task: Task = "auto",
    level: float = 0.9,
    standardize: bool = False,
    seed: int = 0,
    time_budget: float | None = None,
    out: PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    **options: Unpack[RareOptions],
) -> Comparison:
    """Rank learners, feature sets or both by the score that they should reach at a labelling budget.

    Args:
        candidates: {name: X}, or a list of paths, all with the same rows in the same order; or one data set,
            if there are several `learners` or models.
        y: the labels, unless each candidate brings them.
        learners: {name: learner} or a list of learners. Each is tried on each feature set that it can read. A
            pair (learner, model) has a model of its own, or with None the raw rows.
        learner: one learner, for every feature set. By default "auto".
        model: {name: model} or a list of models, whose features of one data set are the feature sets; or one
            model, for every candidate.
        metric: as in `analyze`; but ridge layers alone are ranked by squared error unless it is given.
        budget: the total number of labelled rows. By default 16 times the pilot's.

    The other options are those of `analyze`.

    Returns:
        A `Comparison`.

    Example:
        >>> from sklearn.datasets import make_circles
        >>> X, y = make_circles(200, noise=0.1, factor=0.5, random_state=0)
        >>> result = compare(X, y, learners={"linear": "logistic", "trees": "boosting"}, budget=2000)
        >>> result.best, result.too_close
        ('trees', False)
    """
    reading = Options(target=target, ignore=ignore, sample_weight=sample_weight, **options)
    reading |= Options(groups=groups, time=time, horizon=horizon, split=split)
    settings = Settings(level, seed, standardize=standardize, out=prepare_folder(out))
    check_optional_budget(time_budget)
    sizes = None if budget is None else as_row_counts([budget])
    contenders = list_contenders(candidates, y, learners, learner, model, reading)
    request = Request(
        train=None,
        task=task,
        metric=metric,
        positive=positive,
        threshold=threshold,
        standardize=standardize,
        options={},
    )
    with optional_pool(workers, scheduler) as pool:
        clock = Clock(time_budget)
        rows = gather(
            contenders, replace(request, pool=pool), reading, replace(settings, pool=pool, clock=clock)
        )
        settings = replace(settings, metric=rows.metric, pool=pool)
        count = len(next(iter(rows.sample_sets.values())))
        sizes = np.array([DEFAULT_FACTOR * count]) if sizes is None else sizes
        fits = {}
        forecasts = {}
        cautions = list(decisions().warnings())
        for place, (name, one) in enumerate(track(contenders.items(), "Fitting")):
            own = replace(settings, clock=clock.share(1 / (len(contenders) - place)))
            fits[name] = fit = one.learner.fit(rows.sample_sets[name], own)
            forecasts[name] = result = forecast_from(fit, sizes, one.model.name if one.model else None)
            found = [*result.warnings, *pilot_cautions(fit)]
            cautions += [replace(caution, message=f"{name}: {caution.message}") for caution in found]
        today = sorted(fits, key=lambda name: rows.metric.score(forecasts[name].pilot_score))
        pilot = replace(rows.intakes[today[0]], train=fits[today[0]].samples, test=None, is_pilot=True)
        unseen = Validated(fits[today[0]], pilot).unseen
    curves = {name: curve_of(fit, rows.metric) for name, fit in fits.items()}
    ranking = _ranking(fits, curves, forecasts)
    return Comparison(
        rows=count,
        budget=int(sizes[0]),
        level=level,
        metric=rows.metric.name,
        split=unseen,
        today=tuple(today),
        clear_today=all(differ_now(fits[today[0]], fits[name]) for name in today[1:]),
        best=ranking[0].name,
        too_close=not all(one.clearly_worse for one in ranking[1:]),
        ranking=ranking,
        crossings=_crossings(curves),
        warnings=tuple(dict.fromkeys(cautions)),
        notes=decisions().notes(),
    )


def _ranking(
    fits: dict[str, Fit], curves: dict[str, Curve], forecasts: dict[str, Forecast]
) -> tuple[Candidate, ...]:
    bands = {name: curve.band(forecasts[name].sizes) for name, curve in curves.items()}
    losses = {name: band.estimate.item() for name, band in bands.items()}
    best, *others = sorted(losses, key=losses.__getitem__)
    ranking = [Candidate(best, forecasts[best], 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, False)]
    for name in others:
        reach = log_ratio_reach((fits[name], fits[best]), (curves[name], curves[best]), forecasts[name].sizes)
        ratio = (losses[name] + 1e-300) / (losses[best] + 1e-300)
        down, up = np.exp(np.divide(reach, 2)).tolist()  # each of the two losses takes half of the doubt
        farthest = (bands[name].high - bands[best].low).item()
        ranking.append(
            Candidate(
                name=name,
                forecast=forecasts[name],
                excess=ratio - 1,
                excess_low=ratio / down**2 - 1,
                excess_high=ratio * up**2 - 1,
                behind=losses[name] - losses[best],
                behind_low=losses[name] / down - losses[best] * down,
                behind_high=min(losses[name] * up - losses[best] / up, farthest),
                clearly_worse=ratio > down**2,
            )
        )
    return tuple(ranking)


def _crossings(curves: dict[str, Curve]) -> tuple[Crossing, ...]:
    """Where each pair changes places, from an eighth of the pilot up."""
    first = next(iter(curves.values()))
    sizes = first.sweep()[:-1]
    sizes = sizes[sizes >= first.rows / 8]
    losses = {name: curve.band(sizes).estimate for name, curve in curves.items()}
    found = []
    for pair in combinations(losses, 2):
        before, after = sorted(pair, key=lambda name: losses[name][0])
        lead = losses[after] - losses[before]
        start = 0
        while lead[start] > 0 and (clear := lead[start:] < -1e-3 * losses[before][start:]).any():
            found.append(Crossing(int(first_crossing(sizes[start:], lead[start:])), before, after))
            start += int(clear.argmax())
            before, after, lead = after, before, -lead
    return tuple(sorted(found, key=lambda crossing: crossing.size))
