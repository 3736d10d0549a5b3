"""The fit of any learner that can be held out only by training it again."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from gengap.arrays import spans
from gengap.errors import InputError
from gengap.learners import folds
from gengap.learners.base import Checkpoint, Fit, Learner, Settings, beside_rows
from gengap.learners.measured import lowered
from gengap.learners.points import Point, rotation_point, subsets_point
from gengap.learners.refits import Refits, Round, sample_of
from gengap.learners.training import (
    Outcome,
    Predictor,
    Sample,
    Trainer,
    checked_prediction,
    contained,
    score_with,
)
from gengap.metrics.intervals import wider
from gengap.metrics.scores import Prediction, Scores
from gengap.metrics.table import ERROR, Metric
from gengap.notes import Topic
from gengap.samples.dataset import Dataset
from gengap.samples.problem import Problem
from gengap.samples.targets import Targets

BATCH_ROWS = 50_000


def _batches(problem: Problem) -> Iterator[Sample]:
    for part in spans(len(problem), BATCH_ROWS):
        yield sample_of(problem, np.arange(part.start, part.stop))


def _train(trainer: Trainer, problem: Problem, settings: Settings) -> tuple[Predictor | None, Outcome]:
    predict = None
    with contained(trainer.talks) as outcome:
        predict = trainer.train(*sample_of(problem, np.arange(len(problem))))
    return predict, outcome


def _score(predict: Predictor, talks: bool, problem: Problem, settings: Settings) -> Outcome:
    with contained(talks) as outcome:
        outcome.scores = [score_with(predict, sample, settings.metric.need) for sample in _batches(problem)]
    return outcome


class RefittedFit(Fit):
    """`given` is a model that is trained already, and stands for the fit to all the rows."""

    def __init__(
        self,
        learner: Learner,
        trainer: Trainer,
        problem: Problem,
        settings: Settings,
        given: Predictor | None = None,
    ):
        self.learner = learner
        self.trainer = trainer
        self.problem = problem
        self.settings = settings
        self._given = given
        self._points: dict[Metric, list[Point]] = {}

    def _note(self, text: str) -> None:
        self.settings.notes.add(text, topic=Topic.LEARNER)

    def _failed(self, failure: str | None) -> InputError:
        return InputError(f"{self.learner.name} failed on {self.problem.data.name} with {failure}.")

    def _note_warnings(self, warnings: list[str]) -> None:
        """One of each class: the same warning comes with other numbers from each refit."""
        kinds = Counter(text.partition(":")[0] for text in warnings)
        for kind, _ in kinds.most_common(3):
            known = f"{self.learner.name} warned: {kind}"
            if not any(text.startswith(known) for text in self.settings.notes.texts()):
                example = next(text for text in warnings if text.startswith(kind))
                self._note(f"{self.learner.name} warned: {example}.")

    def _check(self, outcome: Outcome) -> None:
        if outcome.failure:
            raise self._failed(outcome.failure)
        self._note_warnings(outcome.warnings)

    @cached_property
    def predictor(self) -> Predictor:
        if self._given:
            return self._given
        predict, outcome = beside_rows(partial(_train, self.final_trainer), self.problem, self.settings)
        self._check(outcome)
        assert predict is not None
        return predict

    @property
    def final_trainer(self) -> Trainer:
        """For the fit to all the rows."""
        return self.trainer

    def score(self, other: Problem) -> Scores:
        outcome = beside_rows(partial(_score, self.predictor, self.trainer.talks), other, self.settings)
        self._check(outcome)
        return replace(Scores.join(outcome.scores), clusters=other.clusters)

    def predict(self, data: Dataset) -> Prediction:
        """Its values and its chosen classes, for rows that need no labels."""
        predict = self.predictor
        blank = Problem(data, Targets(np.zeros((len(data), 1))))
        with contained(self.trainer.talks) as outcome:
            parts = [checked_prediction(predict, sample) for sample in _batches(blank)]
        self._check(outcome)
        labels = [part.labels for part in parts if part.labels is not None]
        return Prediction(
            np.concatenate([part.values for part in parts]), np.concatenate(labels) if labels else None
        )

    @cached_property
    def trained(self) -> Scores:
        return self.score(self.problem)

    def plan(self, with_subsets: bool) -> list[folds.Refit]:
        return folds.plan(self.problem, self.settings.seed, with_subsets)

    @cached_property
    def _refits(self) -> Refits:
        """Curves are about distinct rows, so a problem with copies needs only its folds, in half the time."""
        has_copies = self.problem.copies is not None
        settings = replace(self.settings, clock=self.settings.clock.share(0.5 if has_copies else 1))
        done = Refits(self.trainer, self.problem, self.plan(with_subsets=not has_copies), settings)
        largest_failures = [failure for one, failure in done.failures if one.divisor == 1]
        if not done.rounds or (largest_failures and done.rounds[-1].divisor > 1):
            refit, failure = done.failures[-1]
            raise self._failed(f"{failure}, when given {len(refit.train):,} rows")
        if done.failures:
            sizes = sorted(len(one.train) for one, _ in done.failures)
            self._note(
                f"Left out {len(sizes)} of {done.planned} refits of {self.learner.name}, on at most "
                f"{sizes[-1]:,} rows, which failed with {done.failures[-1][1]}."
            )
        if done.resumed:
            self._note(
                f"{done.resumed} of {done.planned} refits of {self.learner.name} were kept from an earlier "
                "run."
            )
        if done.skipped:
            made = done.planned - done.skipped
            self._note(f"The time budget allowed {made} of {done.planned} refits of {self.learner.name}.")
        self._note_warnings(done.warnings)
        return done

    @property
    def _top(self) -> Round:
        return self._refits.rounds[-1]

    @property
    def cut_short(self) -> bool:
        return self._top.divisor > 1

    @property
    def trained_alike(self) -> Scores:
        return self._top.trained[0] if self.cut_short else self.trained

    @property
    def rotation(self) -> str:
        if self.cut_short:
            return "one held-out part"
        return f"{folds.fold_count(self.problem)}-fold cross-validation"

    @cached_property
    def held_out(self) -> Scores:
        scores = Scores.join(self._top.held[:1] if self.cut_short else self._top.held)
        assert scores.rows is not None
        return scores.select(np.argsort(scores.rows))

    def distinct(self) -> Fit:
        return (
            self if self.problem.copies is None else self.learner.fit(self.problem.distinct(), self.settings)
        )

    def points(self, metric: Metric) -> list[Point]:
        if metric not in self._points:
            level = self.settings.level
            below = self._refits.rounds[:-1]
            points = [subsets_point(metric, one.size, one.trained, one.held, level) for one in below]
            trained = self._top.trained or [self.trained]
            last = rotation_point(metric, self._top.size, trained, self.held_out, level)
            self._points[metric] = [*filter(None, points), last]
        return self._points[metric]

    def gain(self, metric: Metric) -> float:
        """At the slope between the last two points."""
        points = self.points(metric)[-2:]
        if self.cut_short or len(points) < 2 or not all(point.test > 0 for point in points):
            return 1.0
        before, last = points
        slope = np.log(before.test / last.test) / np.log(max(last.size / before.size, 1.1))
        return float((last.size / len(self.problem)) ** np.clip(slope, 0, 1))

    def last_point(self, metric: Metric) -> Point:
        around = metric.interval(self.held_out, wider(self.settings.level, self.inflation))
        around = lowered(around, self.gain(metric))
        return self.points(metric)[-1]._replace(low=around.low, high=around.high)

    def checkpoint(self) -> Checkpoint:
        part = folds.deal(self.problem, 8, np.random.default_rng(self.settings.seed))
        pilot = self.problem.select(np.flatnonzero(part == 0))
        scores = [point for point in self.points(self.settings.metric) if point.size > 1.5 * len(pilot)]
        sizes = {point.size for point in scores}
        return Checkpoint(pilot, [point for point in self.points(ERROR) if point.size in sizes], scores)
