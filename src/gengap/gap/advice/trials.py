"""Trying a change by refitting: on some rows to choose it, and on others to measure it.

The fit's own predictions for those rows are at hand, so each trial costs only the changed fit.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import special

from gengap.arrays import Array
from gengap.errors import InputError
from gengap.gap.advice.action import Advice, Gain
from gengap.gap.causes.losses import FEWEST_ROWS, Scored, halves
from gengap.learners.base import Fit
from gengap.learners.refitted import RefittedFit
from gengap.metrics.intervals import standard_error, wider
from gengap.metrics.scores import Scores
from gengap.samples.samples import Samples

CHOOSING_SHARE = 0.4  # of the folds
ENOUGH_ROWS = 2000  # to choose; twice as many measure
WORTHWHILE = 0.01  # of the loss
# The z-scores of a gain over that share, at which a change is given up, measured, and at last advised:
HOPELESS, PROMISING, CONFIRMED = -0.5, 0.3, 0.8
PARTS = 5  # where the fit itself was held out without folds
# Another training set would give another gain, which the rows of one do not show. Periods differ still more.
INFLATION = {True: 1.2, False: 1.6}


@dataclass(frozen=True)
class Change:
    """A change to try. `score` trains with it on its first samples, and scores its second."""

    advice: Advice
    score: Callable[[Samples, Samples], Scores]
    family: str | None = None  # of the changes of one family, only the most promising is measured


@dataclass(frozen=True, eq=False)
class Round:
    """One refit: its training rows, and the rows that it is scored on, with the fit's own scores for them."""

    source: Samples
    train: Array | None  # None for all
    scored: Samples
    own: Scored
    known: dict[int, Scores] = field(default_factory=dict)

    @cached_property
    def _sets(self) -> tuple[Samples, Samples]:
        train = self.source if self.train is None else self.source.select(self.train)
        return train, self.scored.select(self.own.rows)

    def scores(self, change: Change) -> Scores:
        if id(change) not in self.known:
            self.known[id(change)] = change.score(*self._sets)
        return self.known[id(change)]


Part = list[tuple[Round, Array]]  # some rows of each of these rounds


def _first_rounds(rounds: Sequence[Round], enough: int) -> Part:
    """Take whole rounds until they have `enough` rows."""
    before = np.cumsum([0, *(len(one.own) for one in rounds)])
    return [
        (one, np.arange(len(one.own))) for one, rows in zip(rounds, before, strict=False) if rows < enough
    ]


@dataclass(frozen=True)
class Trials:
    """The unseen rows of a fit, in two parts, so that no change is measured on the rows that chose it."""

    fit: Fit
    loss: float  # on all the unseen rows
    choosing: Part
    measuring: Part

    @classmethod
    def _of(cls, fit: Fit, unseen: Scored, rounds: list[Round]) -> "Trials":
        """Part the rounds. The first ones train on the most rows, so they measure."""
        first, loss = rounds[0], unseen.loss().value
        if len(rounds) == 1 or (len(first.own) >= 3 * ENOUGH_ROWS and fit.samples.split.is_exchangeable):
            choosing, measuring = halves(first.own.units)
            return cls(fit, loss, [(first, choosing)], [(first, measuring)])
        cut = len(rounds) - max(round(CHOOSING_SHARE * len(rounds)), 1)
        return cls(
            fit, loss, _first_rounds(rounds[cut:], ENOUGH_ROWS), _first_rounds(rounds[:cut], 2 * ENOUGH_ROWS)
        )

    @classmethod
    def on_test_set(cls, fit: Fit, test: Samples, tested: Scored) -> "Trials":
        return cls._of(fit, tested, [Round(fit.samples, None, test, tested)])

    @classmethod
    def on_folds(cls, fit: Fit, held: Scored) -> "Trials":
        samples, rng = fit.samples, np.random.default_rng(fit.settings.seed)
        folds = fit.plan(False) if isinstance(fit, RefittedFit) else samples.split.folds(samples, rng, PARTS)
        numbers = held.scores.folds
        rounds = []
        for fold in folds:
            own = held.select(np.isin(held.rows, fold.test) if numbers is None else numbers == fold.number)
            rounds += [Round(samples, fold.train, samples, own)] if len(own) else []
        return cls._of(fit, held, rounds)

    @property
    def is_possible(self) -> bool:
        return all(
            sum(len(rows) for _, rows in part) >= FEWEST_ROWS for part in (self.choosing, self.measuring)
        )

    def paired(self, change: Change, part: Part) -> tuple[Scores, Scores]:
        """Return the changed fit's scores and the fit's own, on the same rows."""
        own = Scores.join([one.own.scores.select(rows) for one, rows in part])
        changed = Scores.join([one.scores(change).select(rows) for one, rows in part])
        folds = np.concatenate([np.full(len(rows), place) for place, (_, rows) in enumerate(part)])
        own = replace(own, folds=None if own.folds is None else folds)
        return replace(changed, clusters=own.clusters, weights=own.weights, folds=own.folds), own

    def _gain(self, change: Change, part: Part) -> tuple[float, float]:
        """Return the mean gain, and its z-score against a worthwhile one. Both are −∞ if the refit fails."""
        metric = self.fit.settings.metric
        try:
            changed, own = self.paired(change, part)
        except InputError:
            return -np.inf, -np.inf
        terms = metric.terms(own)
        gains = terms - metric.terms(changed)
        excess = gains.mean() - WORTHWHILE * abs(terms.mean())
        return gains.mean(), excess / max(standard_error(gains, own.clusters), 1e-300) if excess else 0.0

    def _promise(self, change: Change) -> float:
        """Return the gain on the choosing rows, or 0 if it is not promising. Stop early if it is hopeless."""
        gain = z_score = 0.0
        for count in range(1, len(self.choosing) + 1):
            if z_score < HOPELESS or not self.fit.settings.clock.left:
                return 0.0
            gain, z_score = self._gain(change, self.choosing[:count])
        return gain if z_score >= PROMISING else 0.0

    def measure(self, change: Change, must_gain: bool = True) -> Advice | None:
        """Return the advice with its gain on the measuring rows; None if it fails, or is not confirmed."""
        gain, z_score = self._gain(change, self.measuring)
        if not np.isfinite(gain) or (must_gain and not z_score >= CONFIRMED):
            return None
        settings = self.fit.settings
        on_folds = self.measuring[0][0].train is not None
        inflation = INFLATION[self.fit.samples.split.is_exchangeable] if on_folds else 1.0
        changed, own = self.paired(change, self.measuring)
        gained = Gain.between(settings.metric, own, changed, wider(settings.level, inflation), self.loss)
        # The interval that is shown allows for heavy tails and other training sets. It must agree.
        shown_error = (gained.value - gained.low) / special.ndtri((1 + settings.level) / 2)
        if must_gain and not gained.value >= CONFIRMED * shown_error:
            return None
        return change.advice.with_gain(gained, "refit", len(own))

    def confirmed(self, changes: Sequence[Change]) -> list[Advice]:
        """Return the advice of the changes that look promising, and then gain on other rows too."""
        best: dict[object, tuple[float, Change]] = {}
        for change in changes if self.is_possible else ():
            gain = self._promise(change)
            key = change.family or id(change)
            if gain > best.get(key, (0, None))[0]:
                best[key] = gain, change
        found = (self.measure(change) for _, change in best.values() if self.fit.settings.clock.left)
        return [advice for advice in found if advice]
