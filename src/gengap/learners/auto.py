"""The default learner: ridge, unless a trial finds another clearly better."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from gengap import limits
from gengap.errors import InputError
from gengap.intake.request import Demands
from gengap.learners.base import Fit, Learner, Settings, beside_rows
from gengap.learners.boosting import BoostingLearner
from gengap.learners.logistic import LogisticLearner
from gengap.learners.pairs import paired_scores
from gengap.learners.ridge import RidgeLearner, check_classes
from gengap.metrics.paired import is_clear, is_clearly_better
from gengap.metrics.scores import Scores
from gengap.metrics.table import ERROR
from gengap.notes import Decisions, decide, decisions, recording
from gengap.progress import stage
from gengap.rows.base import ArrayRows
from gengap.runner.clock import Clock
from gengap.samples.samples import Samples
from gengap.samples.splits import GroupSplit, RandomSplit, thinned

MOST_ROWS = 10_000  # of a trial
MOST_CELLS = 1_000_000
MOST_SPARSE_ROWS = 2000
FEWEST_SAMPLED = 500
FEWEST_FOR_TRIAL = 60  # rows; fewer cannot tell learners apart
HELD_ROWS = 1500  # no further fold is tried once so many have been held out
FIRST_LOOK = 0.3  # share of the rows; boosting is given up if it is behind on so many
MOST_TREES = 400  # columns times trees a round; with more, one fit of boosting takes many seconds
MOST_WEIGHTS = 30_000  # columns times classes, likewise for logistic
MOST_SPARSE_SIDE = 4000  # ridge takes minutes on more sparse rows than these, and logistic seconds
UNLIKE_SPREADS = 3  # between two columns' standard deviations; with less, standardising changes little


@dataclass(frozen=True)
class Tried:
    learner: str
    standardized: bool  # whether its columns of numbers were
    reads_text: bool
    score: float | None  # None if it was given up early


@dataclass(frozen=True)
class Trial:
    """How the default learner was chosen.

    Attributes:
        rows: how many took part.
        tried, best: each `learner` with its `score` in the metric, on the same held-out rows; and the winner.
        is_used: false if the rows stream from disk, which only ridge can do.
    """

    rows: int
    tried: tuple[Tried, ...]
    best: Tried
    is_used: bool


@dataclass(frozen=True)
class _Candidate:
    fit: Fit
    decided: Decisions


def _is_behind(challenger: Fit, holder: Fit) -> bool:
    """Whether the challenger is no better on the first few folds, in both the metric and squared error."""
    settings = challenger.settings
    rows = min(settings.held_rows, round(FIRST_LOOK * len(challenger.samples)))
    before, after = paired_scores([holder, challenger.with_settings(replace(settings, held_rows=rows))])
    return all(metric.loss(after) >= metric.loss(before) for metric in (settings.metric, ERROR))


def _is_clearly_better(challenger: Fit, holder: Fit) -> bool:
    """In the metric; or ahead in that, and clearly better in the squared error, which is less noisy."""
    before, after = paired_scores([holder, challenger])
    if len(before) != len(after):  # some refits failed
        return False
    metric = holder.settings.metric
    is_ahead = is_clear(metric.loss(before) - metric.loss(after), 0, metric.loss(before))
    return is_clearly_better(metric, after, before) or (is_ahead and is_clearly_better(ERROR, after, before))


def _linear_width(samples: Samples) -> int:
    """About how many columns a linear layer gets, once categories are one-hot."""
    return samples.inputs.width + sum(len(feature.categories) for feature in samples.features)


def _has_unlike_spreads(samples: Samples) -> bool:
    """A model's features, an embedding and counts of words each share one unit."""
    if samples.raw is not None or samples.inputs.is_sparse:
        return False
    values = samples.inputs.matrix()
    values = np.ma.masked_invalid(values[:, ~samples.categorical])
    spreads = np.r_[values.std(0).compressed(), [0.5] * bool(samples.categorical.any())]
    spreads = spreads[spreads > 0]
    return bool(len(spreads) and spreads.max() > UNLIKE_SPREADS * spreads.min())


def _challengers(samples: Samples, holder: RidgeLearner) -> Iterator[Learner]:
    """The learners to try against the best ridge layer."""
    targets = samples.targets
    trees = 1 if targets.classes and targets.outputs == 2 else targets.outputs
    if targets.classes and (
        targets.outputs * samples.inputs.width <= MOST_WEIGHTS or samples.inputs.is_sparse
    ):
        scales = _has_unlike_spreads(samples) and bool(samples.features or holder.scales_numbers)
        yield LogisticLearner(scales_numbers=scales, reads_words=holder.reads_words)
    if samples.inputs.width * trees <= MOST_TREES and not samples.inputs.is_sparse:
        yield BoostingLearner()


def _described(fit: Fit, scores: Scores | None) -> Tried:
    metric = fit.settings.metric
    learner = fit.learner
    score = None if scores is None else metric.score(metric.loss(scores))
    return Tried(
        learner.name, getattr(learner, "scales_numbers", False), getattr(learner, "reads_words", False), score
    )


def _hold_trial(samples: Samples, settings: Settings) -> tuple[_Candidate, Trial]:
    """Each candidate must be clearly better than the best before it."""
    fits: list[Fit] = []
    given_up: list[Tried] = []

    def challenge(holder: _Candidate | None, learner: Learner) -> _Candidate:
        with recording() as decided, suppress(*([InputError] if holder else [])):
            fit = learner.fit(samples, settings)
            if holder and isinstance(learner, BoostingLearner) and _is_behind(fit, holder.fit):
                given_up.append(_described(fit, None))
                return holder
            wins = holder is None or _is_clearly_better(fit, holder.fit)
            fits.append(fit)
            holder = _Candidate(fit, decided) if wins else holder
        assert holder is not None
        return holder

    ridge = RidgeLearner()
    best = challenge(None, ridge)
    if not settings.standardize and _has_unlike_spreads(samples):
        best = challenge(best, replace(ridge, scales_numbers=True))
    if samples.words is not None:
        best = challenge(best, replace(ridge, scales_numbers=True, reads_words=True))
    assert isinstance(best.fit.learner, RidgeLearner)
    if len(samples) >= FEWEST_FOR_TRIAL and samples.targets.variance:
        for learner in _challengers(samples, best.fit.learner):
            best = challenge(best, learner)
    tried = (*map(_described, fits, paired_scores(fits)), *given_up)
    return best, Trial(len(samples), tried, tried[fits.index(best.fit)], True)


def _winner(samples: Samples, settings: Settings) -> tuple[Learner, Trial]:
    if samples.inputs.on_disk:  # read once, and not for each fit
        samples = replace(samples, inputs=ArrayRows(samples.inputs.matrix()))
    best, trial = _hold_trial(samples, replace(settings, out=None))
    return best.fit.learner, trial


def is_quick_for_ridge(samples: Samples) -> bool:
    return min(len(samples), _linear_width(samples)) <= MOST_SPARSE_SIDE


def _within_reach(learner: Learner, samples: Samples) -> Learner:
    """Ridge gives way where one-hot columns or words would make its matrix too large."""
    if not isinstance(learner, RidgeLearner) or samples.inputs.on_disk:
        return learner
    width = _linear_width(samples) + (samples.words.width if samples.words and learner.reads_words else 0)
    side = min(len(samples), width)
    if width == samples.inputs.width or side <= MOST_SPARSE_SIDE:
        return learner
    other: Learner
    if samples.targets.classes:
        other = LogisticLearner(scales_numbers=True, reads_words=learner.reads_words)
    elif side > limits.SQUARE_SIDE and samples.inputs.width <= MOST_TREES:
        other = BoostingLearner()
    else:
        return learner
    wording = "Ridge would have {width:,} columns, which is too many, so {learner} takes its place."
    decide("too-wide", wording, width=width, learner=other.title)
    return other


class AutoLearner(Learner):
    """The whole rule:

    Ridge is the answer, unless on at most 10,000 rows, held out by the samples' own split, a challenger is
    clearly better than the best so far. They come in this order: ridge on standardised numbers, ridge that
    also reads a table's free text, logistic and boosting. A challenger that would take long is not tried.
    Rows that stream stay with ridge. Many wide and sparse rows of classes go to logistic untried, and
    thousands of categories or words send ridge's win to logistic, or past ridge's limit to boosting.
    """

    name = "auto"
    title = "the best of the built-in learners"

    @property
    def demands(self) -> Demands:
        return Demands(self.name, decomposes=True, finds_categories=True)

    def with_ridge(self, ridge: float) -> Learner:
        return RidgeLearner(ridge)

    @stage("Choosing a learner")
    def fit(self, samples: Samples, settings: Settings) -> Fit:
        check_classes(samples)
        inputs = samples.inputs
        if samples.targets.classes and inputs.is_sparse and min(inputs.shape) > MOST_SPARSE_SIDE:
            return LogisticLearner().fit(samples, settings)
        distinct = samples.distinct() if samples.has_many_repeats else samples
        split = samples.split.for_tuning()
        is_idle = isinstance(split, GroupSplit) and split.is_idle  # then it must not change the choice
        own = replace(distinct, split=RandomSplit() if is_idle else split)
        most = int(np.clip(MOST_CELLS // inputs.width, FEWEST_SAMPLED, MOST_ROWS))
        has_many_codes = _linear_width(samples) - inputs.width > MOST_SPARSE_ROWS
        most = MOST_SPARSE_ROWS if inputs.is_sparse or samples.words or has_many_codes else most
        some = thinned(own, most, np.random.default_rng(settings.seed))
        brief = replace(settings, with_curve=False, held_rows=HELD_ROWS, clock=Clock(), unlabelled=None)
        is_whole = len(some) == len(samples) and some.split is samples.split and not inputs.on_disk
        try:
            if is_whole:
                best, trial = _hold_trial(samples, brief)
                decisions().extend(best.decided)
                return _chosen_by(trial, best.fit.with_settings(settings))
            learner, trial = beside_rows(_winner, some, brief)
        except InputError:  # a trial that cannot be held is no reason to withhold the answer
            return RidgeLearner().fit(samples, settings)
        learner = _within_reach(learner, samples)
        if inputs.on_disk and not isinstance(learner, RidgeLearner):
            ridges = [one for one in trial.tried if one.learner == RidgeLearner.name]
            scales = min(ridges, key=lambda one: settings.metric.score(one.score or 0)).standardized
            learner, trial = RidgeLearner(scales_numbers=scales), replace(trial, is_used=False)
        return _chosen_by(trial, learner.fit(samples, settings))


def _chosen_by(trial: Trial, fit: Fit) -> Fit:
    fit.trial = trial
    return fit
