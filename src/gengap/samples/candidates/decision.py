"""Which candidate leads. The decision is data: each candidate, what was measured, and the verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from gengap.arrays import Array
from gengap.columns.identifiers import MANY_GROUPS
from gengap.samples.candidates.candidate import Candidate, Sheet, Standing
from gengap.samples.candidates.probe import Effect, probe
from gengap.samples.splits import NearCopySplit

LASTING = 0.5  # of the latest rows; if so many are of groups that came before, the same groups go on


class Verdict(Enum):
    DECLARED = "An option asks for it."
    LEADS = "It is the least hopeful credible reading."
    HOPEFUL = "It is credible, but another reading is no more hopeful."
    LASTS = "The same groups last through time, so later rows lead."
    OPEN = "It changes the score, but the data cannot show that new rows will differ in it."
    UNCONFIRMED = "The learner does not do clearly worse under it."
    IDLE = "It changes no score clearly, beyond what another candidate explains."
    OVERRULED = "An option asks for another split."


@dataclass(frozen=True, eq=False)
class Reading:
    """A candidate, with what is known of it."""

    candidate: Candidate
    effect: Effect
    loss: float | None = None  # the learner's under this candidate, if it was measured
    is_harder: bool | None = None  # and whether that is clearly above its loss without it
    verdict: Verdict = Verdict.IDLE

    @property
    def is_declared(self) -> bool:
        return self.candidate.standing is Standing.DECLARED

    @property
    def is_named(self) -> bool:
        return self.candidate.is_named

    @property
    def is_borne_out(self) -> bool:
        is_shown = self.effect.is_clear if self.candidate.is_order else self.effect.is_given_away
        return self.candidate.standing is Standing.MEASURED and is_shown

    @property
    def leads(self) -> bool:
        return self.verdict in (Verdict.DECLARED, Verdict.LEADS)


def _can_explain(known: Candidate, other: Candidate) -> bool:
    """Groups can. Blocks are stretches of the order, so only short ones explain a drift, and never dates."""
    if known.split.kind == "blocks":
        return known.count >= MANY_GROUPS and not other.is_named
    return not known.is_order


def measure(sheet: Sheet, candidates: Sequence[Candidate], rows: Array) -> list[Reading]:
    """Probe each candidate for what it adds to a grouping that is known to have an effect.

    Named groupings come first, then the others from the finest to the coarsest, then runs and orders. So a
    patient's age is not taken for a second kind of group, nor a file that is sorted by patient for a drift.
    """

    def rank(one: Candidate) -> tuple[bool, bool, bool, int]:
        return one.is_order, one.split.kind == "blocks", not one.is_named, 0 if one.is_order else -one.count

    identifiers = [
        name for one in candidates if one.is_named and not one.is_order for name in one.split.columns
    ]
    readings: list[Reading] = []
    for candidate in sorted(candidates, key=rank):
        clear = [one for one in readings if one.effect.is_clear and _can_explain(one.candidate, candidate)]
        credible = [one for one in clear if one.is_named or one.is_borne_out]
        strongest = sorted((one for one in clear if one.candidate.read), key=lambda one: one.effect.optimism)
        given = next((one.candidate.values for one in reversed(credible or strongest)), None)
        readings.append(Reading(candidate, probe(sheet, candidate, rows, given, identifiers)))
    return readings


def lasts(groups: Candidate, order: Candidate) -> bool:
    """Whether the latest rows are mostly of groups that came before, as those of shops are."""
    if groups.is_order or groups.split.kind == "blocks" or isinstance(groups.split, NearCopySplit):
        return False
    is_late = order.values >= np.quantile(order.values, 5 / 6, method="higher")
    return bool(np.isin(groups.values[is_late], groups.values[~is_late]).mean() >= LASTING)


def _least_hopeful(readings: Sequence[Reading]) -> Reading | None:
    """The hardest split: by the learner's loss where that is clearly higher, or else by the probe."""

    def by_probe(one: Reading) -> tuple[bool, bool, bool, float]:
        # Groups in a row seem to drift, so they come before an order. With no effect, dates are the safest.
        is_clear = one.effect.is_clear
        return is_clear, one.is_named, is_clear != one.candidate.is_order, is_clear * one.effect.optimism

    if harder := [one for one in readings if one.is_harder]:
        return max(harder, key=lambda one: one.loss or 0)
    return max([one for one in readings if one.is_harder is None] or readings, key=by_probe, default=None)


def decide_split(readings: Sequence[Reading], kind: str = "auto") -> list[Reading]:
    """Give each reading its verdict. At most one leads; with none, rows are held out at random.

    The whole rule:

    1. An option settles it. `groups` and `time` name the candidates, and `split` the `kind` among which the
       least hopeful leads.
    2. Otherwise a candidate is credible if it is dates, near-copies, or a repeating identifier by its name.
       Any other is credible if the probe finds that the other inputs give its groups away, or that its
       periods differ; and if the learner, where it was asked, does clearly worse under it too.
    3. The least hopeful credible candidate leads, so an idle one never displaces a real one.
    4. But where the same groups last through time, later rows lead. A column of few values, and a rising
       column that is not named like a clock, never lead.
    """
    allowed = [one for one in readings if kind in ("auto", one.candidate.split.kind)]
    declared = [one for one in allowed if one.is_declared]
    credible = [one for one in allowed if one.is_named or (one.is_borne_out and one.is_harder is not False)]
    asked = [one for one in allowed if kind != "auto" and (one.effect.is_clear or one.candidate.is_order)]
    eligible = declared or credible or asked
    order = _least_hopeful([one for one in eligible if one.candidate.is_order])
    lasting = [one for one in eligible if order and lasts(one.candidate, order.candidate)]
    lead = _least_hopeful([one for one in eligible if one not in lasting])

    def verdict(one: Reading) -> Verdict:
        if one is lead:
            return Verdict.DECLARED if declared or kind != "auto" else Verdict.LEADS
        if not (one.is_named or one.effect.is_clear):
            return Verdict.IDLE
        if one not in allowed or (declared and one not in declared and (one.is_named or one.is_borne_out)):
            return Verdict.OVERRULED
        if one in credible:
            return Verdict.LASTS if one in lasting else Verdict.HOPEFUL
        return Verdict.UNCONFIRMED if one.is_borne_out else Verdict.OPEN

    return [replace(one, verdict=verdict(one)) for one in readings]


def leader(readings: Sequence[Reading]) -> Reading | None:
    return next((one for one in readings if one.leads), None)
