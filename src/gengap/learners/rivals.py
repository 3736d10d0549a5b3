"""A few seconds' look at whether another learner would do clearly better than the one that nobody chose."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from gengap.errors import Caution, InputError, option
from gengap.intake.scaling import Scaling
from gengap.learners import folds
from gengap.learners.base import Fit, Learner, Settings, beside_rows
from gengap.learners.boosting import BoostingLearner
from gengap.learners.logistic import LogisticLearner
from gengap.learners.points import defined_terms
from gengap.metrics.intervals import standard_error
from gengap.metrics.scores import Scores
from gengap.notes import Notes
from gengap.rows.base import ArrayRows
from gengap.runner.clock import Clock
from gengap.samples.problem import Problem, draw_rows

Trial = Callable[[Learner, Problem, Settings], Iterator[Caution]]
SECONDS = 3  # no further fold is started after them
FOLDS = 3
MOST_ROWS = 3000
FEWEST_ROWS = 60
MOST_CELLS = 500_000
MOST_BOOSTED = 300  # features times trees a round; with more, one fit alone would take many seconds
CLEARLY = 2.5  # standard errors
MATERIALLY = 0.1  # of the loss
UNLIKE_UNITS = 500  # a thousandfold difference in units shows as at least this in the columns' ranges
NOTICEABLY = 2  # these two are the same for standardising, which costs the user nothing
SLIGHTLY = 0.02


def _rivals(problem: Problem) -> Iterator[Learner]:
    targets = problem.targets
    trees = 1 if targets.classes and targets.outputs == 2 else targets.outputs
    if targets.classes and targets.outputs * problem.data.inputs.width <= 30_000:
        yield LogisticLearner()
    if problem.data.inputs.width * trees <= MOST_BOOSTED:
        yield BoostingLearner()


def _held_out(entrants: list[tuple[Learner, Problem]], settings: Settings) -> list[Scores]:
    """Each learner on its own form of the same rows, and all on the same folds, however few time allows."""
    found: list[list[Scores]] = [[] for _ in entrants]
    _, first = entrants[0]
    clock = Clock(min(SECONDS, settings.clock.left))
    for refit in folds.folds(first, FOLDS, np.random.default_rng(settings.seed)):
        clusters = None if first.clusters is None else first.clusters[refit.test]
        numbers = np.full(len(refit.test), refit.number)
        for (learner, problem), scores in zip(entrants, found, strict=True):
            fit = learner.fit(problem.select(refit.train), replace(settings, clock=clock))
            scored = fit.score(problem.select(refit.test))
            scores.append(replace(scored, clusters=clusters, folds=numbers))
        if not clock.left:
            break
    return [Scores.join(scores) for scores in found]


def _compare(learner: Learner, problem: Problem, settings: Settings) -> Iterator[Caution]:
    metric = settings.metric
    rivals = list(_rivals(problem))
    if not rivals:
        return
    own, *others = _held_out([(one, problem) for one in (learner, *rivals)], settings)
    own_terms = defined_terms(metric, own)
    terms = [defined_terms(metric, scores) for scores in others]
    best = int(np.argmin([values.mean() for values in terms]))
    gains = own_terms - terms[best]
    if gains.mean() > max(CLEARLY * standard_error(gains, own.clusters), MATERIALLY * own_terms.mean()):
        form = ".1%" if metric.percent else ".3g"
        theirs = metric.score(terms[best].mean())
        ours = metric.score(own_terms.mean())
        yield Caution(
            "better-learner",
            f"In a quick trial on {len(problem):,} rows, {rivals[best].title} had a held-out {metric.title} "
            f"of {theirs:{form}}, and {learner.title} {ours:{form}}. This answer is about {learner.title}: "
            f"give {option('learner', rivals[best].name)} for the better one.",
        )


def _standardised(learner: Learner, problem: Problem, settings: Settings) -> Iterator[Caution]:
    """One penalty weighs all columns, so it crushes those in small units."""
    ranges = np.ptp(problem.data.inputs.sketch(np.arange(len(problem))), axis=0)
    ranges = ranges[ranges > 0]
    if not len(ranges) or ranges.max() < UNLIKE_UNITS * ranges.min():
        return
    inputs = Scaling.of(problem.data.inputs).apply(problem.data.inputs)
    scaled = replace(problem, data=replace(problem.data, inputs=inputs))
    ours, theirs = _held_out([(learner, problem), (learner, scaled)], replace(settings, clock=Clock()))
    gains = ours.losses - theirs.losses
    if gains.mean() > max(NOTICEABLY * standard_error(gains, ours.clusters), SLIGHTLY * ours.losses.mean()):
        yield Caution(
            "mixed-scales",
            f"The columns' ranges differ {ranges.max() / ranges.min():,.0f} times over, and one penalty "
            f"weighs them all. In a quick trial, {option('standardize', True)} lowered the held-out squared "
            f"error by {gains.mean() / ours.losses.mean():.0%}.",
        )


def _try(trials: list[Trial], learner: Learner, problem: Problem, settings: Settings) -> list[Caution]:
    settings = replace(settings, pool=None, out=None, unlabelled=None, notes=Notes())
    if problem.data.inputs.on_disk:  # read once, and not for each fit
        problem = replace(problem, data=replace(problem.data, inputs=ArrayRows(problem.data.inputs.matrix())))
    found: list[Caution] = []
    for trial in trials:
        with suppress(InputError):  # a trial that cannot be made is no reason to withhold the answer
            found += trial(learner, problem, settings)
    return found


def better_learner(fit: Fit) -> list[Caution]:
    """Warnings of another learner, or of this one on standardised columns."""
    problem = fit.problem
    trials: list[Trial] = [_compare] if fit.learner.is_fallback else []
    in_own_units = problem.data.raw is None and not problem.data.is_standardized
    trials += [_standardised] if fit.ridge is not None and in_own_units else []
    if not trials or not fit.settings.clock.left:
        return []
    rows = min(MOST_ROWS, max(MOST_CELLS // problem.data.inputs.width, 300))
    if len(problem) > rows:
        rng = np.random.default_rng(fit.settings.seed)
        problem = problem.select(draw_rows(len(problem), problem.clusters, rows, rng))
    if not FEWEST_ROWS <= len(problem) <= 2 * rows or problem.units < 2 * FOLDS:
        return []
    return beside_rows(partial(_try, trials, fit.learner), problem, fit.settings)
