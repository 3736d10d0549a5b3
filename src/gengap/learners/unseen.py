"""Which rows an answer counts as unseen, and what the score is on other choices of them."""

from dataclasses import dataclass, field
from datetime import timedelta

import numpy as np
from scipy import special

from gengap.arrays import Array
from gengap.formats.cells import EPOCH, YEAR_SECONDS
from gengap.learners.base import Fit
from gengap.metrics.intervals import Interval
from gengap.metrics.metric import Family
from gengap.samples.samples import Samples
from gengap.samples.splits import GroupSplit
from gengap.samples.time_split import GROWTH, TimeSplit, by_fold

FEWEST_GROUPS = 5
MOST_GROUPS = 300  # that are scored one by one, in a metric that is no mean over rows
_SPANS = {"years": 1.0, "months": 1 / 12, "days": 1 / 365.25, "hours": 1 / 8766, "minutes": 1 / 525_960}


@dataclass(frozen=True)
class OtherScore:
    """Under a split that does not lead."""

    kind: str
    columns: tuple[str, ...]
    unseen: str
    score: float
    interval: Interval

    @classmethod
    def of(cls, fit: Fit) -> "OtherScore":
        metric = fit.settings.metric
        loss, low, high = fit.estimate(metric)
        split = fit.samples.split
        return cls(
            split.kind,
            split.columns,
            split.unseen(fit.samples),
            metric.score(loss),
            Interval(*metric.scores(low, high)),
        )


@dataclass(frozen=True)
class Period:
    start: str
    rows: int
    score: float


@dataclass(frozen=True)
class Unseen:
    """A result's `split`."""

    kind: str  # "random", "test", "time", "groups", "blocks" or "splitter"
    columns: tuple[str, ...]
    units: int  # periods or groups; otherwise independent rows
    unseen: str  # in words
    next_period: str | None = None  # its length
    periods: tuple[Period, ...] = ()  # in order of time
    group_interval: Interval | None = None  # of the score on one new group
    shuffled: OtherScore | None = None  # where it is clearly better
    others: tuple[OtherScore, ...] = field(default=())

    @classmethod
    def of_test_set(cls, test: Samples) -> "Unseen":
        return cls("test", (), test.units, "the test set")

    @classmethod
    def of(cls, fit: Fit) -> "Unseen":
        samples = fit.samples
        split = samples.split
        is_timed = isinstance(split, TimeSplit)
        return cls(
            split.kind,
            split.columns,
            split.units(samples),
            split.unseen(samples),
            _next_period(samples) if is_timed else None,
            _periods(fit) if is_timed else (),
            _one_group(fit) if type(split) is GroupSplit else None,
        )


def _moment(value: float, samples: Samples, step: float) -> str:
    split = samples.split
    if not isinstance(split, TimeSplit) or not split.is_date:
        return f"{value:.10g}" if split.columns else f"row {value + 1:,.0f}"
    moment = EPOCH + timedelta(seconds=round(value * YEAR_SECONDS))
    return f"{moment:%Y-%m-%d}" if step > _SPANS["days"] else f"{moment:%Y-%m-%d %H:%M}"


def _span(samples: Samples) -> float:
    """Of a period with a fifth as many rows again, at the pace of the latest rows."""
    times = np.sort(np.asarray(samples.times))
    times = times[np.isfinite(times)]
    steps = np.diff(np.unique(times))
    count = min(round((GROWTH - 1) * len(samples)), len(times) - 1)
    return float(max(times[-1] - times[-1 - count], steps[-1] if len(steps) else 0))


def _next_period(samples: Samples) -> str:
    rows = f"{(GROWTH - 1) * len(samples):,.0f} rows"
    if not isinstance(samples.split, TimeSplit) or not samples.split.is_date:
        return rows
    span = _span(samples)
    unit = next((name for name, length in _SPANS.items() if span >= 3 * length), None)
    return rows if unit is None else f"{span / _SPANS[unit]:,.0f} {unit}"


def _periods(fit: Fit) -> tuple[Period, ...]:
    samples = fit.samples
    metric = fit.settings.metric
    times = np.asarray(samples.times)
    step = _span(samples)
    windows = by_fold(fit.held_out)[::-1]
    return tuple(
        Period(_moment(times[one.rows].min(), samples, step), len(one), metric.score(metric.loss(one)))
        for one in windows
    )


def _group_losses(fit: Fit) -> Array:
    metric = fit.settings.metric
    held = fit.held_out
    units = held.units()
    if metric.family is not Family.SHARE and not metric.is_resampled:
        weights = np.bincount(units, held.relative_weights())
        return np.bincount(units, metric.terms(held))[weights > 0] / weights[weights > 0]
    some = np.random.default_rng(0).permutation(units.max() + 1)[:MOST_GROUPS]
    losses = np.array([metric.loss(held.select(units == unit)) for unit in some])
    return losses[np.isfinite(losses)]


def _one_group(fit: Fit) -> Interval | None:
    """By their ranks where the groups are enough for that, and otherwise Student's."""
    metric = fit.settings.metric
    losses = np.sort(_group_losses(fit))
    count = len(losses)
    if count < FEWEST_GROUPS:
        return None
    level = fit.settings.level
    if outside := int((count + 1) * (1 - level) / 2 + 1e-9):
        return Interval(*metric.scores(float(losses[outside - 1]), float(losses[-outside])))
    reach = special.stdtrit(count - 1, (1 + level) / 2) * losses.std(ddof=1) * np.sqrt(1 + 1 / count)
    low = max(min(losses.mean() - reach, losses[0]), metric.least_loss)
    high = min(max(losses.mean() + reach, losses[-1]), 1 if metric.bounded else np.inf)
    return Interval(*metric.scores(float(low), float(high)))
