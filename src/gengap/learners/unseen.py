"""Which rows an answer counts as unseen, and what the score is on other choices of them."""

from dataclasses import dataclass

import numpy as np

from gengap.arrays import Array
from gengap.learners.base import Fit
from gengap.learners.periods import Period, next_period, periods
from gengap.metrics.intervals import Interval, critical_value
from gengap.metrics.metric import Family
from gengap.samples.candidates.candidate import FEWEST_GROUPS
from gengap.samples.candidates.decision import Reading
from gengap.samples.samples import Samples
from gengap.samples.splits import GroupSplit
from gengap.samples.time_split import TimeSplit
from gengap.seeds import generator

MOST_GROUPS = 300  # that are scored one by one, in a metric that is no mean over rows


@dataclass(frozen=True)
class OtherScore:
    """Under a split that does not lead."""

    kind: str
    columns: tuple[str, ...]
    unseen: str
    score: float
    interval: Interval
    learner: str
    option: str  # that makes this split lead

    @classmethod
    def of(cls, fit: Fit, option: str) -> "OtherScore":
        metric = fit.settings.metric
        loss, low, high = fit.estimate(metric)
        split = fit.samples.split
        return cls(
            split.kind,
            split.columns,
            split.unseen(fit.samples),
            metric.score(loss),
            Interval(*metric.scores(low, high)),
            fit.learner.name,
            option,
        )


@dataclass(frozen=True)
class Considered:
    """A candidate split, what was measured of it, and why it led or not."""

    detector: str
    kind: str
    columns: tuple[str, ...]
    units: int  # groups, or distinct times
    optimism: float  # the share of the probe's loss that goes when related rows may be used
    is_clear: bool  # whether that is beyond noise
    score: float | None  # the learner's, if it was fitted under this split
    leads: bool
    reason: str

    @classmethod
    def of(cls, reading: Reading, fit: Fit | None) -> "Considered":
        candidate = reading.candidate
        return cls(
            candidate.detector,
            candidate.split.kind,
            candidate.split.columns,
            candidate.count,
            reading.effect.optimism,
            reading.effect.is_clear,
            fit.settings.metric.score(fit.estimate(fit.settings.metric).loss) if fit else None,
            reading.leads,
            reading.verdict.value,
        )


@dataclass(frozen=True)
class Unseen:
    """Which rows count as unseen, and why: a result's `split` (docs/splits.md).

    Attributes:
        kind: "random", "test", "time", "groups", "blocks", or "splitter" for your own.
        columns, unseen: the columns that give the split, and the unseen rows in words.
        units: the number of periods or groups; otherwise of independent rows.
        next_period, periods: the length of the next period; each past one's `start`, `rows` and `score`.
        group_interval: the range of the score on one new group.
        shuffled, others: the `score`, `interval`, `learner` and `option` of shuffled folds, where they look
            clearly better, and of splits that do not lead. The default learner is chosen anew for each.
        learner: whose scores these are, unless one of `others` names another.
        candidates: each one's `detector`, `kind`, `columns` and `units`; the probe's `optimism` (the share of
            its loss that related rows take away) and `is_clear`; the learner's `score`, if it was refitted;
            whether it `leads`, and the `reason`.
    """

    kind: str
    columns: tuple[str, ...]
    units: int
    unseen: str
    next_period: str | None = None
    periods: tuple[Period, ...] = ()
    group_interval: Interval | None = None
    shuffled: OtherScore | None = None
    others: tuple[OtherScore, ...] = ()
    learner: str | None = None
    candidates: tuple[Considered, ...] = ()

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
            next_period(samples) if is_timed else None,
            periods(fit) if is_timed else (),
            _one_group(fit) if type(split) is GroupSplit else None,
        )


def _group_losses(fit: Fit) -> Array:
    metric = fit.settings.metric
    held = fit.held_out
    units = held.units()
    if metric.family is not Family.SHARE and not metric.is_resampled:
        weights = np.bincount(units, held.relative_weights())
        return np.bincount(units, metric.terms(held))[weights > 0] / weights[weights > 0]
    some = generator().permutation(units.max() + 1)[:MOST_GROUPS]
    losses = np.array([metric.loss(held.select(units == unit)) for unit in some])
    return losses[np.isfinite(losses)]


def _one_group(fit: Fit) -> Interval | None:
    """A prediction interval for one new group: by order statistics, or Student's if groups are few."""
    metric = fit.settings.metric
    losses = np.sort(_group_losses(fit))
    count = len(losses)
    if count < FEWEST_GROUPS:
        return None
    level = fit.settings.level
    if outside := int((count + 1) * (1 - level) / 2 + 1e-9):
        return Interval(*metric.scores(float(losses[outside - 1]), float(losses[-outside])))
    reach = critical_value(level, count - 1) * losses.std(ddof=1) * np.sqrt(1 + 1 / count)
    low = metric.clipped(min(losses.mean() - reach, losses[0]))
    high = metric.clipped(max(losses.mean() + reach, losses[-1]))
    return Interval(*metric.scores(low, high))
