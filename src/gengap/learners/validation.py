"""A learner's fit under the split that leads, and its scores under the candidates that differ from that."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from gengap.columns.roles import leave_out
from gengap.errors import InputError, option
from gengap.intake import Intake
from gengap.learners.auto import Trial
from gengap.learners.base import Fit, Learner, Settings
from gengap.learners.pairs import paired_scores
from gengap.learners.unseen import Considered, OtherScore, Unseen
from gengap.metrics.intervals import standard_error
from gengap.metrics.paired import is_clear, is_clearly_better
from gengap.metrics.table import ERROR
from gengap.notes import decisions, recording
from gengap.progress import stage
from gengap.samples.candidates.candidate import Candidate
from gengap.samples.candidates.decision import Reading, Verdict, decide_split
from gengap.samples.fixed_splits import TestSetSplit
from gengap.samples.samples import Samples
from gengap.samples.splits import RandomSplit

HELD_ROWS = 2000  # under a split that does not lead
MOST_TRIED = 3  # candidates that the learner is refitted under, to lead or to be shown


def pilot_of(rows: Intake) -> Intake:
    """For a forecast: distinct rows, held out by the test set that came with them, if one did."""
    rows = replace(rows, is_pilot=True, train=rows.train.distinct())
    if rows.test is None:
        return rows
    split = TestSetSplit(test=rows.test, inner=rows.train.split)
    return replace(rows, train=replace(rows.train, split=split), test=None)


def is_clearly_harder(fit: Fit, other: Fit) -> bool:
    """Whether the loss of `fit` on its unseen rows lies clearly above that of `other` on its own."""
    metric = fit.settings.metric
    noise = standard_error(metric.terms(other.held_out), other.held_out.clusters)
    loss = fit.estimate(metric).loss
    return is_clear(loss - other.estimate(metric).loss, noise, loss)


def _confirms(fit: Fit, start: Fit) -> bool:
    """Whether the learner does clearly worse under a candidate: in its estimate, or row by row."""
    if is_clearly_harder(fit, start):
        return True
    metric = fit.settings.metric
    hard, easy = paired_scores([fit, start])
    hard = replace(hard, clusters=easy.clusters) if hard.clusters is None else hard
    is_above = fit.estimate(metric).loss > start.estimate(metric).loss
    return (
        is_above
        and len(hard) == len(easy) > 0
        and any(is_clearly_better(one, easy, hard) for one in (metric, ERROR))
    )


def _worth_trying(readings: tuple[Reading, ...], *verdicts: Verdict) -> list[Reading]:
    """Those with these verdicts that may change the score, the likeliest first. Dates always may."""
    found = [one for one in readings if one.verdict in verdicts]
    found = [
        one
        for one in found
        if one.effect.is_clear or one.is_declared or (one.is_named and one.candidate.is_order)
    ]
    return sorted(found, key=lambda one: (not one.is_named, -one.effect.optimism))[:MOST_TRIED]


class Validated:
    """`fit` is under the split that leads, and `rows` are the sets under that split.

    The learner is first fitted under the split that names and dates suggest. Each other credible candidate is
    then measured with that same learner, and `decide_split` has the last word.
    """

    fit: Fit

    def __init__(self, learner: Learner, rows: Intake, settings: Settings):
        self._others: dict[Candidate, Fit | None] = {}
        self._is_open = (
            rows.arrangement.kind == "auto" and rows.train.split.kind != "test" and not learner.is_costly
        )
        if self._is_open and not learner.no_clone:
            readings = [
                replace(one, is_harder=False) if one.is_borne_out else one
                for one in rows.arrangement.readings
            ]
            rows = rows.decided(decide_split(readings))
        with recording() as decided:
            self._fit(learner, rows, settings)
        if self._is_open and not self.fit.no_refits and (final := self._decided_by_learner()) is not rows:
            self.rows = final
            if final.train is not rows.train:
                with recording() as decided:
                    self._fit(learner, final, settings)
        self.rows.note_split()
        decisions().extend(decided)
        self.trial: Trial | None = next((one.facts["trial"] for one in decided.of("trial")), None)
        if self.fit.samples.words is not None and not getattr(self.fit.learner, "reads_words", False):
            leave_out(self.fit.samples.free_text, "free text, which did not help this learner")

    def _fit(self, learner: Learner, rows: Intake, settings: Settings) -> None:
        rows.train.check_can_hold_out()
        self.rows = rows
        self.fit = learner.fit(rows.train, settings)
        self._others.clear()

    def _decided_by_learner(self) -> Intake:
        readings = self.rows.arrangement.readings
        tried = _worth_trying(readings, Verdict.HOPEFUL, Verdict.UNCONFIRMED)
        hardest = self._brief(self.fit) if tried else None
        if hardest is None:
            return self.rows
        measured = []
        for reading in readings:  # groups before orders, since a file in order of its groups seems to drift
            if reading in tried and (fit := self._under_reading(reading)):
                loss = fit.estimate(fit.settings.metric).loss
                reading = replace(reading, loss=loss, is_harder=_confirms(fit, hardest))
                hardest = fit if reading.is_harder else hardest
            elif reading in tried:
                reading = replace(reading, is_harder=None)
            measured.append(reading)
        return self.rows.decided(decide_split(measured))

    def _brief(self, fit: Fit) -> Fit | None:
        """With few rows held out. None if it fails, which is no reason to withhold the answer."""
        with recording(), suppress(InputError):
            fit = fit.with_settings(replace(fit.settings, with_curve=False, held_rows=HELD_ROWS))
            fit.estimate(fit.settings.metric)
            return fit
        return None

    @stage("Holding out other rows")
    def under(self, samples: Samples) -> Fit | None:
        """The same learner under the split of these samples. None if it fails, or time is up."""
        if self.fit.settings.clock.left and samples.can_hold_out:
            with recording(), suppress(InputError):
                return self._brief(self.fit.like(samples))
        return None

    def _under_reading(self, reading: Reading) -> Fit | None:
        if reading.candidate not in self._others:
            self._others[reading.candidate] = None
            with recording(), suppress(InputError):
                self._others[reading.candidate] = self.under(self.rows.sets_under(reading).train)
        return self._others[reading.candidate]

    @cached_property
    def shuffled(self) -> Fit | None:
        """With rows held out at random, and every useful column, as a plain script would have it."""
        if self.fit.samples.split.kind == "random":
            return self.fit
        with recording():
            samples = (
                self.fit.samples if self.rows.arrangement.lead is None else self.rows.sets_under(None).train
            )
        return self.under(replace(samples, split=RandomSplit()))

    def _other_scores(self) -> Iterator[OtherScore]:
        """Under the candidates that differ clearly. One with no telling name is shown only if harder."""
        verdicts = (Verdict.HOPEFUL, Verdict.LASTS, Verdict.OPEN, Verdict.OVERRULED)
        for reading in _worth_trying(self.rows.arrangement.readings, *verdicts) if self._is_open else ():
            if fit := self._under_reading(reading):
                is_easier = reading.is_named and is_clearly_harder(self.fit, fit)
                if reading.is_declared or is_easier or is_clearly_harder(fit, self.fit):
                    yield OtherScore.of(fit, reading.candidate.option)

    @cached_property
    def unseen(self) -> Unseen:
        """The result's `split`."""
        if self.rows.test is not None:
            return replace(Unseen.of_test_set(self.rows.test), candidates=self.candidates)
        shuffled = None if self.fit.samples.split.kind in ("random", "test") else self.shuffled
        is_better = shuffled is not None and is_clearly_harder(self.fit, shuffled)
        return replace(
            Unseen.of(self.fit),
            shuffled=OtherScore.of(shuffled, option("split", "random")) if shuffled and is_better else None,
            others=tuple(self._other_scores()),
            candidates=self.candidates,
        )

    @property
    def candidates(self) -> tuple[Considered, ...]:
        """The decision, with the learner's score under each candidate that it was fitted under."""
        lead = self.rows.arrangement.lead
        fits = self._others | ({lead.candidate: self.fit} if lead else {})
        return tuple(Considered.of(one, fits.get(one.candidate)) for one in self.rows.arrangement.readings)
