"""The fit of any learner that can be held out only by training it again."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from gengap.arrays import spans
from gengap.errors import InputError
from gengap.learners import plans
from gengap.learners.base import Checkpoint, Fit, Learner, Settings, Validation, beside_rows, class_sharing
from gengap.learners.capabilities import Penalised
from gengap.learners.points import Point, defined_terms, folds_point, subsets_point
from gengap.learners.refits import Known, Refits, Round
from gengap.learners.training import (
    Outcome,
    Predictor,
    Trainer,
    checked_prediction,
    contained,
    reading_of,
    score_with,
)
from gengap.metrics.metric import Metric
from gengap.metrics.scores import Prediction, Scores
from gengap.metrics.table import ERROR
from gengap.notes import decide, decisions, warn
from gengap.samples.samples import Samples
from gengap.samples.splits import FOLD_INFLATION, Estimate, Fold, eighth

BATCH_ROWS = 50_000


def _batches(samples: Samples) -> Iterator[Samples]:
    for part in spans(len(samples), BATCH_ROWS):
        yield samples.select(np.arange(part.start, part.stop))


def _train(trainer: Trainer, samples: Samples, settings: Settings) -> tuple[Predictor | None, Outcome]:
    predict = None
    with contained(trainer.talks) as outcome:
        predict = trainer.train(samples)
    return predict, outcome


def _score(predict: Predictor, talks: bool, samples: Samples, settings: Settings) -> Outcome:
    with contained(talks) as outcome:
        outcome.scores = [score_with(predict, batch, settings.need) for batch in _batches(samples)]
    return outcome


class RefittedFit(Fit):
    """`given` is a model that is trained already, and stands for the fit to all the rows."""

    def __init__(
        self,
        learner: Learner,
        trainer: Trainer,
        samples: Samples,
        settings: Settings,
        given: Predictor | None = None,
    ):
        self.learner = learner
        self.trainer = trainer
        self.samples = samples
        self.settings = settings
        self.features = (samples.given or samples.inputs).width
        self._given = given
        self._known: Known = {}
        self._points: dict[Metric, list[Point]] = {}

    def _failed(self, failure: str | None) -> InputError:
        shown = self._masked(failure or "")
        return InputError(f"{self.learner.name} failed on {self.samples.name} with {shown}.")

    def _masked(self, message: str) -> str:
        """The user's code may quote a person's identifier, of the training rows or of those it scores."""
        return self.samples.split.scored(self.samples).masked(self.samples.masked(message))

    def _note_warnings(self, warnings: list[str]) -> None:
        """One of each class: the same warning comes with other numbers from each refit."""
        name = self.learner.name
        known = {(one.facts["learner"], one.facts["kind"]) for one in decisions().of("learner-warned")}
        kinds = Counter(text.partition(":")[0] for text in warnings)
        for kind, _ in kinds.most_common(3):
            if (name, kind) not in known:
                example = self._masked(next(text for text in warnings if text.startswith(kind)))
                decide(
                    "learner-warned", "{learner} warned: {example}.", learner=name, kind=kind, example=example
                )

    def _check(self, outcome: Outcome, samples: Samples) -> None:
        if outcome.failure:
            raise self._failed(samples.masked(outcome.failure))
        self._note_warnings(list(map(samples.masked, dict.fromkeys(outcome.warnings))))

    @cached_property
    def predictor(self) -> Predictor:
        predict = self._given
        if predict is None:
            predict, outcome = beside_rows(partial(_train, self.final_trainer), self.samples, self.settings)
            self._check(outcome, self.samples)
            assert predict is not None
        self._note_reading(reading_of(predict))
        return predict

    def _note_reading(self, reading: str | None) -> None:
        """How the outputs of the user's own model were read."""

    @property
    def final_trainer(self) -> Trainer:
        """The trainer for the fit to all the rows."""
        return self.trainer

    def score(self, other: Samples) -> Scores:
        outcome = beside_rows(partial(_score, self.predictor, self.trainer.talks), other, self.settings)
        self._check(outcome, other)
        return replace(Scores.join(outcome.scores), clusters=other.clusters)

    def predict(self, samples: Samples) -> Prediction:
        predict = self.predictor
        with contained(self.trainer.talks) as outcome:
            parts = [checked_prediction(predict, batch) for batch in _batches(samples)]
        self._check(outcome, samples)
        labels = [part.labels for part in parts if part.labels is not None]
        return Prediction(
            np.concatenate([part.values for part in parts]), np.concatenate(labels) if labels else None
        )

    @cached_property
    def trained(self) -> Scores:
        return self.score(self.samples)

    def with_settings(self, settings: Settings) -> Self:
        """The refits that have been made are not made again."""
        fit = super().with_settings(settings)
        fit._points = {}
        for name in ("_refits", "held_out"):
            vars(fit).pop(name, None)
        return fit

    def reuse(self, other: Fit | None) -> None:
        is_tuned = isinstance(self, Penalised)  # to its own split, so its trainer is another
        if isinstance(other, RefittedFit) and other.learner == self.learner and not is_tuned:
            self._known |= other._known

    def train_all(self) -> Scores:
        """Under a time budget the fit to all the rows comes first, so that the budget counts it."""
        if self.trainer.is_shared and not self.settings.clock.is_bounded and "_refits" not in vars(self):
            self._refits = self._make_refits(meanwhile=lambda: self.trained)
        return self.trained

    def plan(self, with_subsets: bool) -> list[Fold]:
        return plans.full_plan(self.samples, self.settings.seed, with_subsets, self.settings.held_rows)

    @cached_property
    def _refits(self) -> Refits:
        return self._make_refits()

    def _make_refits(self, meanwhile: Callable[[], object] | None = None) -> Refits:
        """Curves are about distinct rows, so samples with copies need only their folds, in half the time."""
        has_copies = self.samples.has_many_repeats
        settings = replace(self.settings, clock=self.settings.clock.share(0.5 if has_copies else 1))
        plan = self.plan(with_subsets=settings.with_curve and not has_copies)
        done = Refits(self.trainer, self.samples, settings, self._known)
        done.run(plan, meanwhile)
        self._check_folds(done)
        self._note_refits(done)
        self._note_warnings(done.warnings)
        self._note_reading(next((one.reading for _, one in sorted(self._known.items()) if one.reading), None))
        return done

    def _check_folds(self, done: Refits) -> None:
        """Without a fold, the score is not that of the user's own splitter, and lacks the hardest rows."""
        if not done.rounds and not done.failures:
            raise InputError(f"The time budget allowed no refit of {self.learner.name}.")
        failed = [(one, failure) for one, failure in done.failures if one.divisor == 1]
        is_given = self.samples.split.kind == "splitter"
        if not done.rounds or (failed and (is_given or done.rounds[-1].divisor > 1)):
            fold, failure = done.failures[-1]
            raise self._failed(f"{failure}, when given {len(fold.train):,} rows")
        if failed:
            warn(
                "failed-folds",
                "{learner} failed on {count} fold(s), so its score lacks their {rows:,} rows and may be too "
                "good. It may fail on new rows too.",
                learner=self.learner.name,
                count=len(failed),
                rows=sum(len(one.test) for one, _ in failed),
            )

    def _note_refits(self, done: Refits) -> None:
        note = partial(decide, planned=done.planned, learner=self.learner.name)
        if done.failures:
            note(
                "failed-refits",
                "Left out {count} of {planned} refits of {learner}, on at most {rows:,} rows, which failed "
                "with {failure}.",
                count=len(done.failures),
                rows=max(len(one.train) for one, _ in done.failures),
                failure=self._masked(done.failures[-1][1]),
            )
        if done.resumed:
            note(
                "resumed",
                "{count} of {planned} refits of {learner} were kept from an earlier run.",
                count=done.resumed,
            )
        if done.skipped:
            wording = "The time budget allowed {count} of {planned} refits of {learner}."
            note("time-budget", wording, count=done.planned - done.skipped)

    @property
    def _top(self) -> Round:
        return self._refits.rounds[-1]

    def _crowding(self) -> float:
        return 0.0

    @property
    def validation(self) -> Validation:
        samples = self.samples
        crowding = self._crowding()
        # A fold that keeps the class shares spares the rest of a small class, which flatters its rows.
        optimism = min(samples.targets.outputs / 80, 1.5)
        inflation = FOLD_INFLATION + class_sharing(samples) * (1 + optimism) + crowding / 2
        inflation = inflation if samples.split.is_exchangeable else 1.0
        if self._top.divisor > 1:
            return Validation(
                "one held-out part", inflation, crowding, cut_short=True, trained=self._top.trained[0]
            )
        return Validation(samples.split.method(samples), inflation, crowding)

    @cached_property
    def held_out(self) -> Scores:
        is_part = self._top.divisor > 1 and self.samples.split.is_exchangeable
        scores = Scores.join(self._top.held[:1] if is_part else self._top.held)
        assert scores.rows is not None
        return scores.select(np.argsort(scores.rows, kind="stable"))

    def distinct(self) -> Fit:
        if not self.samples.has_many_repeats:
            return self
        return self.learner.fit(self.samples.distinct(), self.settings)

    def _subsets_point(self, metric: Metric, one: Round) -> Point | None:
        split = self.samples.split
        if split.is_exchangeable:
            return subsets_point(metric, one.size, one.trained, one.held, self.settings.level)
        held = split.estimate(metric, Scores.join(one.held), self.settings.level)
        return folds_point(metric, one.size, one.trained, held) if np.isfinite(held.loss) else None

    def points(self, metric: Metric) -> list[Point]:
        if metric not in self._points:
            below = [self._subsets_point(metric, one) for one in self._refits.rounds[:-1]]
            defined_terms(metric, self.held_out)
            held = self.samples.split.estimate(metric, self.held_out, self.settings.level)
            last = folds_point(metric, self._top.size, self._top.trained or [self.trained], held)
            self._points[metric] = [*filter(None, below), last]
        return self._points[metric]

    def _gain(self, metric: Metric) -> float:
        """The loss of the fit to all the rows may be this share of the folds', at the curve's last slope."""
        points = self.points(metric)[-2:]
        if self.validation.cut_short or len(points) < 2 or not all(point.test > 0 for point in points):
            return 1.0
        before, last = points
        slope = np.log(before.test / last.test) / np.log(max(last.size / before.size, 1.1))
        return float((last.size / len(self.samples)) ** np.clip(slope, 0, 1))

    def estimate(self, metric: Metric) -> Estimate:
        found = super().estimate(metric)
        return (
            found._replace(low=found.low * self._gain(metric))
            if self.samples.split.is_exchangeable
            else found
        )

    def last_point(self, metric: Metric) -> Point:
        _, low, high = self.estimate(metric)
        return self.points(metric)[-1]._replace(low=low, high=high)

    def checkpoint(self) -> Checkpoint:
        pilot = eighth(self.samples, np.random.default_rng(self.settings.seed))
        scores = [point for point in self.points(self.settings.metric) if point.size > 1.5 * len(pilot)]
        sizes = {point.size for point in scores}
        return Checkpoint(pilot, [point for point in self.points(ERROR) if point.size in sizes], scores)
