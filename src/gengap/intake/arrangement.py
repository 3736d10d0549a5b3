"""The sets of rows under one candidate split: their groups and times, and the roles of their columns."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gengap.arrays import Array
from gengap.columns.identifiers import is_personal
from gengap.columns.roles import leave_out
from gengap.errors import InputError, option
from gengap.intake import keys
from gengap.intake.request import Request
from gengap.notes import decide, warn
from gengap.samples.candidates.candidate import FILES, Candidate, Standing, follows, group_numbers
from gengap.samples.candidates.decision import Reading, Verdict, lasts, leader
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
    """Where only its place in the file says where a row belongs, a copy stands where its first did."""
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
        named = [
            one for one in self.readings if one.is_named and (one.candidate.split.columns or one.is_declared)
        ]
        named = [one for one in named if one.is_declared or self.kind not in ("random", "blocks")]
        ranked = sorted(
            named, key=lambda one: (not one.is_declared, -one.effect.optimism * one.effect.is_clear)
        )
        return next(
            (one.candidate for one in (lead, *ranked) if one and one.candidate.is_order == is_order), None
        )

    def _columns(self, *standings: Standing) -> dict[str, Reading]:
        """The groupings of these standings that are simply the values of an input."""
        inputs = [feature.name for feature in self.sets.train.features]
        plain = [one for one in self.readings if one.candidate.read is np.asarray or one.is_declared]
        plain = [one for one in plain if one.candidate.standing in standings and not one.candidate.is_order]
        return {name: one for one in plain for name in one.candidate.split.columns if name in inputs}

    def _useless(self, lead: Reading | None) -> list[str]:
        """Inputs that only name the held-out groups or parts of them, and identifiers that have no effect."""
        found = [
            name
            for name, one in self._columns(*Standing).items()
            if one is lead and not one.effect.is_quantity
        ]
        for name, one in (
            self._columns(Standing.NAMED).items() if self.kind in ("auto", "time", "groups") else ()
        ):
            is_inner = (
                lead and not lead.candidate.is_order and follows(lead.candidate.values, one.candidate.values)
            )
            found += [name] if name not in found and (is_inner or not one.effect.is_clear) else []
        return found if len(found) < len(self.sets.train.features) else []

    def _categories(self, lead: Reading | None) -> dict[str, Array]:
        """Columns of whole numbers that tell the target clearly better as names, each with its numbers."""
        train = self.sets.train
        if not self.request.demands.finds_categories:
            return {}
        order = lead.candidate if lead and lead.candidate.is_order else None
        found = {}
        for name, one in self._columns(Standing.MEASURED, Standing.SECOND).items():
            column = train.table[name]
            recurs = one is not lead and (order is None or lasts(one.candidate, order))
            if one.effect.is_category and column.kind == "number" and recurs:
                found[name] = np.unique(column.values[np.isfinite(column.values)])
        return found

    def _privacy(self, groups: Array | None) -> dict[str, object]:
        """The columns whose values no answer may show, and the parts of files' names likewise."""
        table = self.sets.train.table
        units = [one.candidate for one in self.readings if one.is_named or one.is_borne_out or one.leads]
        private = {name for one in units if not one.is_order for name in one.split.columns}
        private |= {
            name for name in table if is_personal(name) and group_numbers(table[name].values).max() > 1
        }
        parts = [one.candidate for one in self.readings if one.candidate.split.columns == (FILES,)]
        parts = [one for one in parts if one in units or (groups is not None and follows(one.values, groups))]
        return {"private": frozenset(private), "masks": tuple(one.read for one in parts)}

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
        elif lead is None and self.kind == "groups":
            raise InputError(
                f"{train.name} has no identifier that repeats. Name its groups with {option('groups')}."
            )
        return split

    def under(self, lead: Reading | None) -> Sets:
        """The sets as they are if this candidate leads. The user's own code still gets every column."""
        groups = self.groups_by(self._known(lead, is_order=False))
        times = self._times_by(self._known(lead, is_order=True))
        useless, categories, privacy = self._useless(lead), self._categories(lead), self._privacy(groups[0])
        found: list[Samples | None] = []
        for samples, own_groups, own_times in zip(self.sets, groups, times, strict=True):
            if samples is not None:
                samples = replace(samples, **privacy)  # type: ignore[arg-type]
                if useless:
                    samples = replace(replace(samples, given=None).without(useless), given=samples.given)
                for name, numbers in categories.items():
                    samples = samples.with_category(name, numbers)
                samples = replace(samples, groups=own_groups, times=own_times)
                samples = self._finished(samples, found[0] if found else None, lead)
            found.append(samples)
        return Sets._make(found)

    def _finished(self, samples: Samples, train: Samples | None, lead: Reading | None) -> Samples:
        """With its split, and without what only detectors and splitters need. `train` is None for itself."""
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
            decide(
                "split",
                wording,
                kind=lead.candidate.split.kind,
                columns=lead.candidate.split.columns,
                other=option("split", "random"),
            )
        if not self.request.demands.as_given:
            leave_out(self._useless(lead), "of the inputs, as identifiers that say nothing of unseen rows")
        if categories := list(self._categories(lead)):
            wording = "Taken as categories, since their numbers are mere names: {columns}."
            decide("coded", wording, columns=categories)
        if test is None or train.groups is None or train.split.kind != "groups" or not train.split.columns:
            return
        if test.groups is None:
            warn(
                "ungrouped-test-set",
                "The training rows are in groups, but {name} has none. Its rows are taken as independent, "
                "so its intervals may be too narrow, and groups that are in both sets go unseen.",
                name=test.name,
            )
        elif shared := len(np.intersect1d(train.groups, test.groups)):
            wording = "{count:,} group(s) have rows in both sets, so the test error may be too low."
            warn("shared-groups", wording, count=shared)
