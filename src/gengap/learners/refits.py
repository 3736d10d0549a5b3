"""Carrying out a plan of refits, within a time budget and whatever some of them do."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

import cloudpickle
import numpy as np

from gengap.errors import InputError, first_line, option
from gengap.learners.base import Settings
from gengap.learners.kept import Kept
from gengap.learners.plans import ENOUGH_ROWS
from gengap.learners.training import Outcome, Trainer, refit, refit_packed
from gengap.metrics.intervals import standard_error
from gengap.metrics.scores import Need, Scores
from gengap.metrics.table import ERROR, Metric
from gengap.progress import track
from gengap.runner.clock import Clock, Overrun
from gengap.runner.pool import Pool, WorkerLost
from gengap.runner.sharing import shared
from gengap.samples.samples import Samples
from gengap.samples.splits import DRAWS, Fold, at_most
from gengap.threads import thread_pools

TRAINING_ROWS_SCORED = 5000
FOLDS_SCORED_IN_TRAINING = 3  # they share most of their rows, so more would add nothing
MOST_SHARED_CELLS = 2e7  # larger rows are not copied to other processes, and a fit has all the threads
SETTLED = 0.5  # of the held-out loss's relative error, to which it then adds at most 12%


Known = dict[tuple[int, int], Outcome]  # the refits that were made before, by divisor and number


@dataclass
class Round:
    """The finished refits of one size."""

    divisor: int
    sizes: list[int] = field(default_factory=list)
    trained: list[Scores] = field(default_factory=list)
    held: list[Scores] = field(default_factory=list)

    @property
    def size(self) -> float:
        return float(np.mean(self.sizes))


def _agree(draws: list[Scores], top: Scores, metric: Metric) -> bool:
    """Whether their mean is known better than the rows at hand can ever tell the loss."""
    losses = np.array([metric.loss(scores) for scores in draws])
    terms = metric.terms(top)
    from_draws = standard_error(losses) * terms.mean()  # each is relative to its own loss
    from_rows = standard_error(terms, top.clusters) * losses.mean()
    return bool(from_draws <= SETTLED * from_rows)


def _unless_failed(trainer: Trainer, need: Need, sets: list[Samples]) -> Outcome | None:
    """A failure in another process may be that process's own."""
    outcome = refit(trainer, need, sets)
    return None if outcome.failure else outcome


class Refits:
    """The refits of one trainer to one set of rows. Those that are `known`, or kept on disk, are reused."""

    def __init__(self, trainer: Trainer, samples: Samples, settings: Settings, known: Known):
        self._known = known
        self._trainer = trainer
        self._samples = samples
        self._settings = settings
        self._finished: list[tuple[Fold, Outcome]] = []
        self._kept = None if settings.out is None else Kept(settings.out, trainer, samples, settings.need)
        self.resumed = 0

    def run(self, plan: list[Fold], meanwhile: Callable[[], object] | None = None) -> None:
        """Carry out a plan. Its `rounds` are then in order of size, and none is empty.

        `meanwhile` is other work, which this process does while workers refit. It must cache its result.
        """
        sure = [one for one in plan if not one.is_spare]
        self._carry_out(sure, meanwhile)
        unsettled = self._unsettled()
        spares = [one for one in plan if one.is_spare and one.divisor in unsettled]
        self._carry_out(spares, None)
        self.planned = len(sure) + len(spares)
        self.skipped = self.planned - len(self._finished)
        self.failures = [(one, outcome.failure) for one, outcome in self._finished if outcome.failure]
        self.warnings = [text for _, outcome in self._finished for text in outcome.warnings]
        self.rounds = self._rounds()

    def _carry_out(self, plan: list[Fold], meanwhile: Callable[[], object] | None) -> None:
        waiting = []
        for one in plan:
            if outcome := self._known.get((one.divisor, one.number)):
                self._finished.append((one, outcome))
            elif outcome := self._kept.get(one) if self._kept else None:
                self._finished.append((one, outcome))
                self.resumed += 1
            else:
                waiting.append(one)
        with suppress(Overrun):
            for one, outcome in track(self._outcomes(waiting), "Refitting", len(waiting)):
                self._finished.append((one, outcome))
                if self._kept:
                    self._kept.put(one, outcome)
                if meanwhile:
                    meanwhile()
        self._known |= {(one.divisor, one.number): outcome for one, outcome in self._finished}
        self._finished.sort(key=lambda pair: (-pair[0].divisor, pair[0].number))

    def _unsettled(self) -> set[int]:
        """The divisors at which more draws could still narrow a forecast's interval."""
        metric = self._settings.metric
        rounds = {one.divisor: one for one in self._rounds()}
        if 1 not in rounds:
            return set(DRAWS)
        top = Scores.join(rounds[1].held)
        settled = {
            divisor
            for divisor, one in rounds.items()
            if len(one.held) > 1 and all(_agree(one.held, top, each) for each in {metric, ERROR})
        }
        return set(DRAWS) - settled

    def _has_result(self) -> bool:
        return any(not outcome.failure for _, outcome in self._finished)

    def _expected_seconds(self, wanted: Fold) -> float:
        """From the last refit of the nearest size, as if time grew with the rows."""
        done = [pair for pair in reversed(self._finished) if not pair[1].failure]
        nearest, outcome = min(done, key=lambda pair: abs(len(pair[0].train) - len(wanted.train)))
        return outcome.seconds * len(wanted.train) / len(nearest.train)

    def _in_time(self, waiting: list[Fold]) -> Iterator[Fold]:
        """Drawn one at a time, so that each is started only if it should end in time."""
        for one in waiting:
            if not self._has_result() or self._expected_seconds(one) <= self._settings.clock.left:
                yield one

    def _sets(self, fold: Fold) -> list[Samples]:
        """The rows to train on, and those to score: held out, and for the first folds also trained on."""
        samples = self._samples
        sets = [samples.select(fold.train), samples.split.scored(samples).select(fold.test)]
        if fold.divisor > 1 or fold.number < FOLDS_SCORED_IN_TRAINING:
            rng = np.random.default_rng([self._settings.seed, fold.divisor, fold.number])
            sets.append(samples.select(at_most(fold.train, TRAINING_ROWS_SCORED, rng)))
        return sets

    def _outcomes(self, waiting: list[Fold]) -> Iterator[tuple[Fold, Outcome]]:
        settings = self._settings
        inputs = self._samples.inputs
        is_light = len(inputs) * inputs.width <= MOST_SHARED_CELLS
        if settings.pool is not None:
            return self._on_workers(waiting, settings.pool)
        if self._trainer.is_shared and is_light and len(waiting) > 1 and not settings.clock.is_bounded:
            return self._on_every_core(waiting)
        return self._in_turn(waiting)

    def _refit(self, fold: Fold) -> Outcome:
        return refit(self._trainer, self._settings.need, self._sets(fold))

    def _clock(self) -> Clock:
        """Until one refit has worked, they run to their end. A brief look at another split may not."""
        is_brief = self._settings.held_rows < ENOUGH_ROWS
        return self._settings.clock if self._has_result() or is_brief else Clock()

    def _in_turn(self, waiting: list[Fold]) -> Iterator[tuple[Fold, Outcome]]:
        for one in self._in_time(waiting):
            with self._clock().ending():
                outcome = self._refit(one)
            yield one, outcome

    def _on_every_core(self, waiting: list[Fold]) -> Iterator[tuple[Fold, Outcome]]:
        """Refit in parallel, each on one thread, so that no result depends on the number of cores."""

        def task(fold: Fold) -> Callable[[], Outcome | None]:
            sets = [one.portable() for one in self._sets(fold)]
            return partial(_unless_failed, self._trainer, self._settings.need, sets)

        by_size = sorted(waiting, key=lambda one: len(one.train))
        with thread_pools().limit(limits=1):
            yield from shared(self._refit, task, self._trainer.prepare, by_size)

    def _on_workers(self, waiting: list[Fold], pool: Pool) -> Iterator[tuple[Fold, Outcome]]:
        started: list[Fold] = []

        def tasks() -> Iterator[list[Samples]]:
            for fold in self._in_time(waiting):
                started.append(fold)
                yield [one.portable() for one in self._sets(fold)]

        outcomes = pool.completed(partial(refit_packed, self._packed(), self._settings.need), tasks())
        while True:
            with self._clock().ending():
                found = next(outcomes, None)
            if found is None:
                return
            place, outcome = found
            yield (
                started[place],
                Outcome(failure=outcome.message[:-1]) if isinstance(outcome, WorkerLost) else outcome,
            )

    def _packed(self) -> bytes:
        try:
            return cloudpickle.dumps(self._trainer)
        except Exception as error:  # the user's own objects
            raise InputError(
                f"The learner cannot be sent to a worker: {first_line(error)}. Leave out {option('workers')} "
                f"and {option('scheduler')}."
            ) from error

    def _rounds(self) -> list[Round]:
        rounds: dict[int, Round] = {}
        clusters = self._samples.split.scored(self._samples).clusters
        for one, outcome in self._finished:
            if outcome.failure:
                continue
            held, *trained = outcome.scores
            own_clusters = None if clusters is None else clusters[one.test]
            held = replace(held, rows=one.test, folds=np.full(len(held), one.number), clusters=own_clusters)
            found = rounds.setdefault(one.divisor, Round(one.divisor))
            found.sizes.append(len(one.train))
            found.held.append(held)
            found.trained += trained
        return list(rounds.values())
