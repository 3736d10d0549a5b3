"""A learner's fit under the split that leads, and its scores under the candidates that differ from that."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from gengap.columns.roles import leave_out
from gengap.errors import InputError, option
from gengap.intake import Intake
from gengap.learners.auto import AutoLearner
from gengap.learners.base import Fit, Learner, Settings
from gengap.learners.pairs import is_clearly_harder, is_harder_row_by_row
from gengap.learners.unseen import Considered, OtherScore, Unseen
from gengap.notes import decisions, recording
from gengap.progress import stage
from gengap.samples.candidates.candidate import Candidate
from gengap.samples.candidates.decision import Reading, Verdict, decide_split
from gengap.samples.fixed_splits import TestSetSplit
from gengap.samples.samples import Samples
from gengap.samples.splits import RandomSplit

HELD_ROWS = 2000  # under a split that does not lead
MOST_TRIED = 3  # candidates under which the learner is refitted, to see if they lead; and to show them


def pilot_of(rows: Intake) -> Intake:
    """For a forecast: distinct rows, held out by the test set that came with them, if one did."""
    rows = replace(rows, is_pilot=True, train=rows.train.distinct())
    if rows.test is None:
        return rows
    split = TestSetSplit(test=rows.test, inner=rows.train.split)
    return replace(rows, train=replace(rows.train, split=split), test=None)


def _worth_trying(readings: Sequence[Reading], *verdicts: Verdict) -> list[Reading]:
    """Those with these verdicts that may change the score, the likeliest first. Dates always may."""

    def may_matter(one: Reading) -> bool:
        return one.effect.is_clear or one.is_declared or (one.is_named and one.candidate.is_order)

    found = [one for one in readings if one.verdict in verdicts and may_matter(one)]
    return sorted(found, key=lambda one: (not one.is_named, -one.effect.optimism))[:MOST_TRIED]


def _is_open(learner: Learner, rows: Intake) -> bool:
    """Whether the split is left to the data, and the learner can be refitted to try candidates."""
    return rows.arrangement.kind == "auto" and rows.train.split.kind != "test" and not learner.is_costly


def _brief(fit: Fit) -> Fit | None:
    """The fit with few rows held out. None if it fails, which is no reason to withhold the answer."""
    with recording(), suppress(InputError):
        fit = fit.with_settings(replace(fit.settings, with_curve=False, held_rows=HELD_ROWS))
        fit.estimate(fit.settings.metric)
        return fit
    return None


class Validated:
    """A fit with its sets of rows, and the same learner under other splits, each fitted when first needed.

    `earlier` has fits whose refits can be reused, by the candidate that each held out (None for random rows).
    """

    def __init__(
        self,
        fit: Fit,
        rows: Intake,
        learner: Learner | None = None,
        earlier: Mapping[Candidate | None, Fit | None] | None = None,
    ):
        self.fit = fit
        self.rows = rows
        self._chooser = learner if isinstance(learner, AutoLearner) else None
        self._earlier = earlier or {}
        self._fits: dict[Candidate | None, Fit | None] = {}

    @property
    def fits(self) -> dict[Candidate | None, Fit | None]:
        """Those that have been made, by the candidate that each holds out."""
        return {self.rows.leading: self.fit} | self._fits

    @stage("Holding out other rows")
    def under(self, samples: Samples, earlier: Fit | None = None) -> Fit | None:
        """The same learner under the split of these samples. None if it fails, or time is up."""
        if self.fit.settings.clock.left and samples.can_hold_out:
            with recording(), suppress(InputError):
                fit = self.fit.like(samples)
                fit.reuse(earlier)
                return _brief(fit)
        return None

    def _under_reading(self, reading: Reading) -> Fit | None:
        candidate = reading.candidate
        if candidate not in self._fits:
            self._fits[candidate] = None
            with recording(), suppress(InputError):
                samples = self.rows.sets_under(reading).train
                self._fits[candidate] = self.under(samples, self._earlier.get(candidate))
        return self._fits[candidate]

    def tried(self, contenders: list[Reading]) -> list[Reading]:
        """All the readings, with the learner's loss under each contender.

        Each is set against the hardest split before it. Groups come before orders, so a file that is in order
        of its groups is not taken for a drift.
        """
        hardest = _brief(self.fit)
        readings = []
        for reading in self.rows.arrangement.readings:
            if reading in contenders and hardest and (fit := self._under_reading(reading)):
                is_harder = is_clearly_harder(fit, hardest) or is_harder_row_by_row(fit, hardest)
                reading = replace(reading, loss=fit.estimate(fit.settings.metric).loss, is_harder=is_harder)
                hardest = fit if is_harder else hardest
            elif reading in contenders:
                reading = replace(reading, is_harder=None)
            readings.append(reading)
        return readings

    @cached_property
    def shuffled(self) -> Fit | None:
        """With rows held out at random, and every useful column, as a plain script would have it."""
        if self.fit.samples.split.kind == "random":
            return self.fit
        earlier = self._earlier.get(None)
        if earlier and earlier.learner == self.fit.learner:
            return _brief(earlier)
        with recording():
            samples = self.rows.sets_under(None).train if self.rows.arrangement.lead else self.fit.samples
        return self.under(replace(samples, split=RandomSplit()))

    def _as_if_it_led(self, fit: Fit) -> Fit:
        """The default learner may choose another under another split, and an option would get that one."""
        if self._chooser is None:
            return fit
        with recording():
            return _brief(self._chooser.fit(fit.samples, fit.settings)) or fit

    def _differs(self, reading: Reading, fit: Fit) -> bool:
        """Whether a candidate's score is worth showing. One with no telling name must be the harder."""
        is_easier = reading.is_named and is_clearly_harder(self.fit, fit)
        return reading.is_declared or is_easier or is_clearly_harder(fit, self.fit)

    def _other_scores(self) -> Iterator[OtherScore]:
        verdicts = (Verdict.HOPEFUL, Verdict.LASTS, Verdict.OPEN, Verdict.OVERRULED)
        for reading in _worth_trying(self.rows.arrangement.readings, *verdicts):
            fit = self._under_reading(reading)
            if fit and self._differs(reading, fit):
                fit = self._fits[reading.candidate] = self._as_if_it_led(fit)
                if self._differs(reading, fit):
                    yield OtherScore.of(fit, reading.candidate.option)

    def _shuffled_score(self) -> OtherScore | None:
        shuffled = None if self.fit.samples.split.kind in ("random", "test") else self.shuffled
        if shuffled is None or not is_clearly_harder(self.fit, shuffled):
            return None
        return OtherScore.of(shuffled, option("split", "random"))

    @cached_property
    def unseen(self) -> Unseen:
        """The result's `split`."""
        if self.rows.test is not None:
            found = Unseen.of_test_set(self.rows.test)
        else:
            others = tuple(self._other_scores()) if _is_open(self.fit.learner, self.rows) else ()
            found = replace(Unseen.of(self.fit), shuffled=self._shuffled_score(), others=others)
        fits = self.fits
        considered = (Considered.of(one, fits.get(one.candidate)) for one in self.rows.arrangement.readings)
        return replace(found, learner=self.fit.learner.name, candidates=tuple(considered))


def _contest(learner: Learner, rows: Intake, settings: Settings) -> tuple[Intake, list[Reading]]:
    """The sets under the split that names and dates suggest, and the candidates that may displace it."""
    if not _is_open(learner, rows) or learner.no_clone or settings.clock.is_bounded:
        return rows, []
    doubted = [
        replace(one, is_harder=False) if one.is_borne_out else one for one in rows.arrangement.readings
    ]
    readings = decide_split(doubted)
    return rows.decided(readings), _worth_trying(readings, Verdict.HOPEFUL, Verdict.UNCONFIRMED)


def confirmed(learner: Learner, rows: Intake, settings: Settings) -> Intake:
    """The sets under the split that leads for this learner, which is trained only if that is in doubt."""
    rows, contenders = _contest(learner, rows, settings)
    if not contenders:
        return rows
    with recording():
        fit = learner.fit(rows.train, replace(settings, with_curve=False))
    return rows.decided(decide_split(Validated(fit, rows).tried(contenders)))


def validate(learner: Learner, rows: Intake, settings: Settings) -> Validated:
    """The learner's fit under the split that leads, with the sets under that split.

    The learner is first fitted under the split that names and dates suggest. Each other credible candidate is
    then measured with that same learner, and `decide_split` has the last word.
    """
    rows.train.check_can_hold_out()
    suggested, contenders = _contest(learner, rows, settings)
    with recording() as decided:
        fit = learner.fit(suggested.train, settings)
    found = Validated(fit, suggested, learner)
    rows = suggested.decided(decide_split(found.tried(contenders))) if contenders else suggested
    if rows.train is suggested.train:
        found.rows = rows
    else:
        with recording() as decided:
            fit = learner.fit(rows.train, settings)
        fit.reuse(found.fits.get(rows.leading))
        found = Validated(fit, rows, learner, found.fits)
    rows.note_split()
    decisions().extend(decided)
    if fit.samples.words is not None and not getattr(fit.learner, "reads_words", False):
        leave_out(fit.samples.free_text, "free text, which did not help this learner")
    return found
