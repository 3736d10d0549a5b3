"""The data of one analysis, as given and after repairs."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any, TypeVar

import numpy as np

from gengap.arrays import Array
from gengap.gap.causes import views
from gengap.gap.causes.losses import FEWEST_ROWS, Loss, Scored, Source
from gengap.gap.causes.table import Table, affordable
from gengap.gap.refitting import refit
from gengap.learners.base import Fit
from gengap.learners.measured import Measured
from gengap.learners.validation import Validated
from gengap.metrics.intervals import critical_value
from gengap.metrics.scores import Scores
from gengap.samples.points import spread_rows
from gengap.samples.samples import Samples
from gengap.samples.splits import RandomSplit

Edit = Callable[[Samples], Samples]
Made = TypeVar("Made")

SAME_PERIOD = 0.5  # share of the test rows that are no later than the training rows


@dataclass(frozen=True, eq=False)
class Repair:
    """One change to the data. Weights have one entry for each row of their set, and 0 leaves a row out."""

    training: Edit | None = None  # of training and validation rows; the learner is then fitted again
    test: Edit | None = None  # it must keep every row
    predictions: Callable[[Fit, Samples], Scores] | None = None  # scores the test rows in place of the fit
    held_weights: Array | None = None
    test_weights: Array | None = None
    # For each held-out and each test row, its expected loss, if the weights give both sets one mean of that:
    balanced: tuple[Array, Array] | None = None
    shuffles: bool = False  # whether training rows are then held out at random, whatever their groups

    @property
    def changes_predictions(self) -> bool:
        return any(part is not None for part in (self.training, self.test, self.predictions))


@dataclass(frozen=True, eq=False)
class Subject:
    """What is diagnosed. `tested` are the fit's scores on `test`, if there is one.

    With `fitted_features`, a network saw the training rows, so holding them out shows too little of its gap.
    """

    validated: Validated
    measured: Measured
    test: Samples | None = None
    tested: Scores | None = None
    validation: Samples | None = None
    fitted_features: bool = False
    _made: dict[Hashable, Any] = field(default_factory=dict)

    def once(self, key: Hashable, make: Callable[[], Made]) -> Made:
        """Cache `make()` under `key`, for work that several states share."""
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    @cached_property
    def held_fit(self) -> Fit:
        """The fit whose held-out rows are the fair reference for the test set.

        Test rows from the training rows' own days are no later rows, so shuffled folds stand for them.
        """
        fit = self.validated.fit
        known, new = fit.samples.times, self.test.times if self.test else None
        if fit.samples.split.kind != "time" or known is None or new is None:
            return fit
        is_same_period = np.mean((known.min() <= new) & (new <= known.max())) > SAME_PERIOD
        return (self.validated.shuffled or fit) if is_same_period else fit


@dataclass(frozen=True)
class Side:
    """A sample of scored rows, which is small enough to look at.

    `table` has the columns or properties that users know, and `points` the numbers that judge likeness.
    """

    scored: Scored
    table: Table
    points: Table

    def __len__(self) -> int:
        return len(self.scored)

    @property
    def rows(self) -> Array:
        return self.scored.rows

    def select(self, kept: Array) -> "Side":
        return Side(self.scored.select(kept), self.table.select(kept), self.points.select(kept))

    def without(self, columns: tuple[str, ...]) -> "Side":
        return Side(self.scored, self.table.without(columns), self.points.without(columns))

    def weights(self, values: Array) -> Array:
        """For a `Repair`: these values on the sample's rows, and 0 on the other rows of its set."""
        weights = np.zeros(len(self.scored.source.units))
        weights[self.rows] = values
        return weights


def tables_of(samples: Samples, rows: Array, fit: Fit) -> tuple[Table, Table]:
    """The `table` and the `points` of these rows, which may come in any order and more than once."""
    distinct, places = np.unique(rows, return_inverse=True)
    some = samples if len(distinct) == len(samples) else samples.select(distinct)
    described, neutral = views.described(some), views.neutral(some)
    table = Table.of(described, fit.settings.pool)
    points = table if neutral is described else Table.of(neutral, fit.settings.pool)
    return (
        (table, points) if np.array_equal(rows, distinct) else (table.select(places), points.select(places))
    )


def _edited(samples: Samples, edits: tuple[Edit, ...]) -> Samples:
    return reduce(lambda rows, edit: edit(rows), edits, samples)


def _weighted(scored: Scored, weights: list[Array]) -> Scored:
    return scored.weighted(np.prod(weights, 0)[scored.rows]) if weights else scored


class State:
    """A subject after some repairs. Every edit, refit and score is made once, when it is first needed."""

    def __init__(self, subject: Subject, repairs: tuple[Repair, ...] = ()):
        self.subject = subject
        self.repairs = repairs
        self.settings = subject.validated.fit.settings
        self.metric = self.settings.metric
        self.saw_held = subject.fitted_features and subject.validation is None  # if so, it is optimistic
        self._training_edits: tuple[Edit, ...] = tuple(self._parts("training"))
        self._test_edits: tuple[Edit, ...] = tuple(self._parts("test"))
        self._is_shuffled = any(self._parts("shuffles"))

    def _parts(self, name: str) -> list[Any]:
        return [part for repair in self.repairs if (part := getattr(repair, name)) is not None]

    def _of_training(self, name: str, make: Callable[[], Made]) -> Made:
        return self.subject.once((name, self._training_edits), make)

    def repaired(self, repair: Repair) -> "State":
        return State(self.subject, (*self.repairs, repair))

    @property
    def train(self) -> Samples:
        given = self.subject.validated.fit.samples
        split = self.subject.held_fit.samples.split
        given = given if split is given.split else replace(given, split=split)
        return self._of_training("train", lambda: _edited(given, self._training_edits))

    @property
    def test(self) -> Samples:
        given = self.subject.test
        assert given is not None
        return self.subject.once(("test", self._test_edits), lambda: _edited(given, self._test_edits))

    @property
    def held_samples(self) -> Samples:
        """The rows that `held` scores: the validation rows if there are any, or else the training rows."""
        given = self.subject.validation
        if given is None:
            return self.train
        return self._of_training("validation", lambda: _edited(given, self._training_edits))

    @property
    def fit(self) -> Fit:
        given = self.subject.validated.fit
        return self._of_training("fit", lambda: refit(given, self.train)) if self._training_edits else given

    def _score_held(self) -> tuple[Scored, Loss]:
        """Score the held-out rows. Also returns the split's own estimate less their plain mean loss."""
        subject = self.subject
        if (validation := subject.validation) is not None:
            source = subject.once("held source", lambda: Source.of(validation))
            return Scored(self.metric, self.fit.score(self.held_samples), source), Loss(0.0)
        fit = self.fit if self._training_edits else subject.held_fit
        if self._is_shuffled:
            known = None if self._training_edits else subject.validated.shuffled
            fit = known or refit(fit, replace(self.train, split=RandomSplit()))
        source = subject.once("held source", lambda: Source.of(fit.samples, fit.validation.inflation))
        held = Scored(self.metric, fit.held_out, source)
        plain = held.loss()
        loss, low, high = fit.estimate(self.metric)
        return held, plain.widened(loss, (high - low) / 2 / critical_value(self.settings.level)) - plain

    def _score_test(self) -> Scored:
        subject = self.subject
        source = subject.once("test source", lambda: Source.of(self.test))
        if predictions := self._parts("predictions"):
            return Scored(self.metric, predictions[-1](self.fit, self.test), source)
        is_as_given = not self._training_edits and not self._test_edits
        scores = subject.tested if is_as_given and subject.tested else self.fit.score(self.test)
        return Scored(self.metric, scores, source)

    @property
    def _all_held(self) -> tuple[Scored, Loss]:
        return self.subject.once(("held", self._training_edits, self._is_shuffled), self._score_held)

    @property
    def _all_tested(self) -> Scored:
        key = "tested", self._training_edits, self._test_edits, *self._parts("predictions")
        return self.subject.once(key, self._score_test)

    @cached_property
    def held(self) -> Scored:
        return _weighted(self._all_held[0], self._parts("held_weights"))

    @cached_property
    def tested(self) -> Scored:
        return _weighted(self._all_tested, self._parts("test_weights"))

    def _loss(self, scored: Scored, side: int) -> Loss:
        balanced = self._parts("balanced")
        return scored.loss(balanced[-1][side][scored.rows] if balanced else None)

    @cached_property
    def held_loss(self) -> Loss:
        return self._loss(self.held, 0) + self._all_held[1]

    @cached_property
    def tested_loss(self) -> Loss:
        return self._loss(self.tested, 1)

    @property
    def unseen_loss(self) -> Loss:
        return self.tested_loss if self.subject.test else self.held_loss

    @property
    def distance(self) -> Loss:
        """How much worse the test rows are predicted than the held-out rows."""
        return self.tested_loss - self.held_loss

    @property
    def scale(self) -> float:
        """The loss beside which a step may be negligible."""
        return max(abs(self.unseen_loss.value), abs(self.held_loss.value))

    @property
    def can_compare(self) -> bool:
        """Whether both sets have enough rows left for their losses to be compared."""
        return min(len(self.held), len(self.tested)) >= FEWEST_ROWS and bool(np.isfinite(self.distance.value))

    @property
    def is_reweighted(self) -> bool:
        """Whether a repair has given rows unequal weights, which comparisons of inputs cannot follow."""
        return any(len(np.unique(weights[weights > 0])) > 1 for weights in self._parts("test_weights"))

    def _side(self, samples: Samples, scored: Scored) -> Side:
        def look() -> tuple[Array, Table, Table]:
            rows = spread_rows(len(samples), affordable(samples))
            return rows, *tables_of(samples, rows, self.subject.validated.fit)

        rows, table, points = self.subject.once(("side", samples), look)
        scored = scored.select(np.isin(scored.rows, rows))
        places = np.searchsorted(rows, scored.rows)
        return Side(scored, table.select(places), points.select(places))

    @cached_property
    def held_side(self) -> Side:
        return self._side(self.held_samples, self.held)

    @cached_property
    def test_side(self) -> Side:
        return self._side(self.test, self.tested)
