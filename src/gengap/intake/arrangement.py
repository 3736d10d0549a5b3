"""The sets of rows under one candidate split, each with its groups and its times."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gengap.arrays import Array
from gengap.columns.roles import leave_out
from gengap.errors import InputError, option
from gengap.intake import keys
from gengap.intake.measured_roles import MeasuredRoles
from gengap.intake.request import Request
from gengap.notes import decide, warn
from gengap.samples.candidates.candidate import Candidate, Standing
from gengap.samples.candidates.decision import Reading, Verdict, leader
from gengap.samples.candidates.detectors import DETECTORS
from gengap.samples.candidates.sheets import columns_of
from gengap.samples.fixed_splits import GivenFolds
from gengap.samples.keys import Key
from gengap.samples.samples import Samples
from gengap.samples.splits import GroupSplit, RandomSplit, Split
from gengap.samples.time_split import TimeSplit


class Sets(NamedTuple):
    train: Samples
    test: Samples | None
    validation: Samples | None
    unlabelled: Samples | None


def _own_values(candidate: Candidate, train: Samples) -> Array:
    """A candidate's groups or times. If they follow the file's order, copies get their original's."""
    if train.copies is None or candidate.split.columns or candidate.standing is Standing.DECLARED:
        return candidate.values
    return candidate.values[np.unique(train.copies, return_index=True)[1][train.copies]]


@dataclass(frozen=True)
class Arrangement:
    """The sets before any split, and every candidate with its verdict."""

    sets: Sets
    request: Request
    kind: str  # that the options ask for, or "auto"
    readings: tuple[Reading, ...] = ()

    @property
    def lead(self) -> Reading | None:
        return leader(self.readings)

    def groups_by(self, candidate: Candidate | None) -> list[Array | None]:
        """Each set's groups under a candidate, where it has any."""
        train = self.sets.train
        if candidate is None:
            return [None] * len(self.sets)
        if candidate.split.kind == "groups" and candidate.standing is Standing.DECLARED:
            own = [
                [one and keys.counterpart(key, one) for one in self.sets]
                for key in keys.keys_of(train, "groups")
            ]
            found = keys.shared_groups([[key.values if key else None for key in row] for row in own])
            return found if isinstance(candidate.split, GroupSplit) else [candidate.values, *found[1:]]
        if candidate.read is None:
            return [_own_values(candidate, train), None, None, None]
        columns = [columns_of(one).get(candidate.split.columns[0]) if one else None for one in self.sets]
        return keys.shared_groups([[candidate.read(one.values) if one else None for one in columns]])

    def _times_by(self, candidate: Candidate | None) -> list[Array | None]:
        found = [_own_values(candidate, self.sets.train) if candidate else None]
        for samples in self.sets[1:]:
            key = None
            if candidate and samples and candidate.standing is Standing.DECLARED:
                key = next(iter(keys.keys_of(samples, "time")), None)
            elif candidate and samples and candidate.standing is Standing.NAMED:
                column = samples.table.get(candidate.split.columns[0])
                key = Key("time", None, column.values) if column and column.kind == "date" else None
            found.append(keys.times_of(key, samples.name) if key and samples else None)
        return found

    def _known(self, lead: Reading | None, is_order: bool) -> Candidate | None:
        """The order or the grouping that the rows carry: the leading one, or else one that a name gives."""
        declared = [one for one in self.readings if one.is_declared]
        named = [one for one in self.readings if one.is_named and one.candidate.split.columns]
        named = [] if self.kind in ("random", "blocks") else named
        named.sort(key=lambda one: -one.effect.optimism * one.effect.is_clear)
        candidates = [one.candidate for one in (lead, *declared, *named) if one]
        return next((one for one in candidates if one.is_order == is_order), None)

    def _roles(self, lead: Reading | None) -> MeasuredRoles:
        drops_idle = self.kind in ("auto", "time", "groups")
        return MeasuredRoles(
            self.sets.train, self.readings, lead, drops_idle, self.request.demands.finds_categories
        )

    def _split(self, lead: Reading | None, train: Samples) -> Split:
        options = self.request.options
        if self.kind == "splitter":
            given = options.get("split")
            return given if isinstance(given, Split) else GivenFolds.of(given, train)
        split = lead.candidate.split if lead else RandomSplit()
        if isinstance(split, TimeSplit):
            split = TimeSplit.of(
                np.asarray(train.times), split.columns, split.is_date, options.get("horizon")
            )
            if not split.units(train):
                raise InputError(f"All the rows of {train.name} have one {option('time')}, so none is later.")
        elif isinstance(split, GroupSplit) and lead and lead.candidate.standing is Standing.NAMED:
            split = replace(split, is_idle=bool(split.columns) and not lead.effect.is_clear)
        return split

    def under(self, lead: Reading | None) -> Sets:
        """The sets as they are if this candidate leads."""
        groups = self.groups_by(self._known(lead, is_order=False))
        times = self._times_by(self._known(lead, is_order=True))
        roles = self._roles(lead)
        found: list[Samples | None] = []
        for samples, own_groups, own_times in zip(self.sets, groups, times, strict=True):
            if samples is not None:
                samples = replace(roles.apply(samples, groups[0]), groups=own_groups, times=own_times)
                samples = self._finished(samples, found[0] if found else None, lead)
            found.append(samples)
        return Sets._make(found)

    def _finished(self, samples: Samples, train: Samples | None, lead: Reading | None) -> Samples:
        """Attach the split, and drop what only the detectors needed. `train` is None for the training set."""
        demands = self.request.demands
        if train is None:
            samples = replace(samples, split=self._split(lead, samples))
            samples = samples if demands.own_outputs else replace(samples, table={})
        elif samples.groups is not None and train.split.kind == "groups":
            samples = replace(samples, split=GroupSplit(train.split.columns))
        return replace(samples, keys=(), given=samples.given if demands.as_given else None)

    def note(self, train: Samples, test: Samples | None) -> None:
        """Say what was chosen for these sets, which are those `under` the lead."""
        lead = self.lead
        if lead and lead.verdict is Verdict.LEADS:
            wording = DETECTORS[lead.candidate.detector].finding + "; {other} overrides that."
            decide("split", wording, columns=lead.candidate.split.columns, other=option("split", "random"))
        if not self.request.demands.as_given:
            leave_out(
                self._roles(lead).useless(), "of the inputs, as identifiers that say nothing of unseen rows"
            )
        if categories := list(self._roles(lead).categories()):
            wording = "Taken as categories, since their numbers are mere names: {columns}."
            decide("coded", wording, columns=categories)
        if test is None or train.groups is None or train.split.kind != "groups" or not train.split.columns:
            return
        if test.groups is None:
            warn(
                "ungrouped-test-set",
                "The training rows are in groups but {name} has none, so its intervals may be too narrow. "
                "Its rows are taken as independent, and groups that are in both sets go unseen.",
                name=test.name,
            )
        elif shared := len(np.intersect1d(train.groups, test.groups)):
            wording = "{count:,} group(s) have rows in both sets, so the test error may be too low."
            warn("shared-groups", wording, count=shared)
