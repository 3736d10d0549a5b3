"""A learner's fit under the split that leads, and beside it under the others that the data suggest."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from gengap.errors import InputError
from gengap.intake import Intake
from gengap.learners.auto import Trial
from gengap.learners.base import Fit, Learner, Settings
from gengap.learners.new_values import by_new_values
from gengap.learners.unseen import OtherScore, Unseen
from gengap.metrics.intervals import standard_error
from gengap.notes import decisions, recording
from gengap.progress import stage
from gengap.samples.fixed_splits import TestSetSplit
from gengap.samples.samples import Samples
from gengap.samples.splits import RandomSplit

HELD_ROWS = 2000  # under a split that does not lead
CLEARLY = 2.0  # standard errors, by which shuffled folds must be better to be shown
MATERIALLY = 0.05  # of the loss


def pilot_of(rows: Intake) -> Intake:
    """For a forecast: distinct rows, held out by the test set that came with them, if one did."""
    train = rows.train.distinct()
    if rows.test is not None:
        split = TestSetSplit(test=rows.test, inner=train.split)
        return replace(rows, train=replace(train, split=split), test=None, rival=None, second=None)
    rival, second = (one and one.distinct() for one in (rows.rival, rows.second))
    return replace(rows, train=train, rival=rival, second=second)


class Validated:
    """`fit` is under the leading split."""

    def __init__(self, learner: Learner, rows: Intake, settings: Settings):
        rows.train.check_can_hold_out()
        self.rows = rows
        self.fit = learner.fit(rows.train, settings)
        self.trial: Trial | None = next((one.facts["trial"] for one in decisions().of("trial")[::-1]), None)
        self._loser: Fit | None = None
        if rows.rival is not None and rows.test is None and (rival := self.under(rows.rival)):
            self._loser = rival
            if rival.estimate(settings.metric).loss > self.fit.estimate(settings.metric).loss:
                self._loser, self.fit = self.fit, rival.with_settings(settings)

    @stage("Holding out other rows")
    def under(self, samples: Samples) -> Fit | None:
        """None if it fails or time is up, which is no reason to withhold the answer."""
        settings = self.fit.settings
        if settings.clock.left and samples.can_hold_out:
            with recording(), suppress(InputError):
                fit = self.fit.like(samples)
                fit = fit.with_settings(replace(fit.settings, held_rows=HELD_ROWS))
                fit.estimate(settings.metric)
                return fit
        return None

    @cached_property
    def shuffled(self) -> Fit | None:
        """With rows held out at random, and every column, as a plain script would have it."""
        if self.fit.samples.split.kind == "random":
            return self.fit
        sets = [one for one in (self.rows.train, self.rows.rival, self.rows.second) if one]
        widest = max(sets, key=lambda samples: samples.inputs.width)
        return self.under(replace(widest, split=RandomSplit()))

    def _shuffled_is_better(self) -> bool:
        if self.fit.samples.split.kind in ("random", "test") or self.shuffled is None:
            return False
        metric = self.fit.settings.metric
        own = self.fit.estimate(metric).loss
        held = self.shuffled.held_out
        noise = standard_error(metric.terms(held), held.clusters)
        return own - self.shuffled.estimate(metric).loss > max(CLEARLY * noise, MATERIALLY * abs(own))

    def _others(self) -> Iterator[Fit | None]:
        yield self._loser
        second = self.rows.second
        if second is None and self.rows.detects and self._loser is None:
            second = by_new_values(self.fit.samples, self.fit.settings.seed)
        yield self.under(second) if second else None

    @cached_property
    def unseen(self) -> Unseen:
        """Of the training rows' own split."""
        shuffled = OtherScore.of(self.shuffled) if self._shuffled_is_better() and self.shuffled else None
        others = tuple(map(OtherScore.of, filter(None, self._others())))
        return replace(Unseen.of(self.fit), shuffled=shuffled, others=others)
