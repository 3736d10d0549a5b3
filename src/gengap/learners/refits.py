"""Carrying out a plan of refits, within a time budget and whatever some of them do."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import cloudpickle
import numpy as np

from gengap.errors import InputError, first_line, option
from gengap.learners.base import Settings
from gengap.learners.kept import Kept
from gengap.learners.training import Outcome, Trainer, refit, refit_packed
from gengap.metrics.intervals import standard_error
from gengap.metrics.scores import Scores
from gengap.metrics.table import ERROR, Metric
from gengap.progress import track
from gengap.runner.pool import WorkerLost
from gengap.samples.samples import Samples
from gengap.samples.splits import DRAWS, Fold, at_most

TRAINING_ROWS_SCORED = 5000
FOLDS_SCORED_IN_TRAINING = 3  # they share most of their rows, so more would add nothing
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
    losses = np.array([metric.terms(scores).mean() for scores in draws])
    terms = metric.terms(top)
    from_draws = standard_error(losses) * terms.mean()  # each is relative to its own loss
    from_rows = standard_error(terms, top.clusters) * losses.mean()
    return bool(from_draws <= SETTLED * from_rows)


class Refits:
    """Making one does the work. `rounds` are in order of size, and none is empty."""

    def __init__(
        self, trainer: Trainer, samples: Samples, plan: list[Fold], settings: Settings, known: Known
    ):
        self._known = known
        self._trainer = trainer
        self._samples = samples
        self._settings = settings
        self._finished: list[tuple[Fold, Outcome]] = []
        self._kept = None if settings.out is None else Kept(settings.out, trainer, samples, settings.need)
        self.resumed = 0
        sure = [one for one in plan if not one.is_spare]
        self._carry_out(sure)
        unsettled = self._unsettled()
        spares = [one for one in plan if one.is_spare and one.divisor in unsettled]
        self._carry_out(spares)
        self.planned = len(sure) + len(spares)
        self.skipped = self.planned - len(self._finished)
        self.failures = [(one, outcome.failure) for one, outcome in self._finished if outcome.failure]
        self.warnings = [text for _, outcome in self._finished for text in outcome.warnings]
        self.rounds = self._rounds()

    def _carry_out(self, plan: list[Fold]) -> None:
        waiting = []
        for one in plan:
            if outcome := self._known.get((one.divisor, one.number)):
                self._finished.append((one, outcome))
            elif outcome := self._kept.get(one) if self._kept else None:
                self._finished.append((one, outcome))
                self.resumed += 1
            else:
                waiting.append(one)
        started: list[Fold] = []
        for place, outcome in track(self._outcomes(self._tasks(waiting, started)), "Refitting", len(waiting)):
            self._finished.append((started[place], outcome))
            if self._kept:
                self._kept.put(started[place], outcome)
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

    def _tasks(self, waiting: list[Fold], started: list[Fold]) -> Iterator[list[Samples]]:
        """Drawn one at a time, so that each is started only if it should end in time."""
        for one in waiting:
            if self._has_result() and self._expected_seconds(one) > self._settings.clock.left:
                continue
            started.append(one)
            yield self._sets(one)

    def _sets(self, fold: Fold) -> list[Samples]:
        """The rows to train on, and those to score: held out, and for the first folds also trained on."""
        samples = self._samples
        sets = [samples.select(fold.train), samples.split.scored(samples).select(fold.test)]
        if fold.divisor > 1 or fold.number < FOLDS_SCORED_IN_TRAINING:
            rng = np.random.default_rng([self._settings.seed, fold.divisor, fold.number])
            sets.append(samples.select(at_most(fold.train, TRAINING_ROWS_SCORED, rng)))
        return sets if self._settings.pool is None else [one.portable() for one in sets]

    def _outcomes(self, tasks: Iterator[list[Samples]]) -> Iterator[tuple[int, Outcome]]:
        pool = self._settings.pool
        need = self._settings.need
        if pool is None:
            yield from enumerate(map(partial(refit, self._trainer, need), tasks))
            return
        for place, outcome in pool.completed(partial(refit_packed, self._packed(), need), tasks):
            yield place, Outcome(failure=outcome.message[:-1]) if isinstance(outcome, WorkerLost) else outcome
            if self._has_result() and not self._settings.clock.left:
                return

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
