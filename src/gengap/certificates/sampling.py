"""Which test rows are fresh, independent draws?"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from gengap.arrays import Array, numbered
from gengap.certificates.draws import Draws
from gengap.certificates.readings import Losses, Readings
from gengap.errors import listing, option
from gengap.intake import Options
from gengap.notes import decide, recording
from gengap.samples import copies
from gengap.samples.candidates.bare import Proposal, propose_each
from gengap.samples.candidates.candidate import Candidate, Standing
from gengap.samples.candidates.detectors import propose
from gengap.samples.candidates.losses import on_order
from gengap.samples.candidates.sheets import columns_of, held_inputs, sheet_of
from gengap.samples.fixed_splits import CrossedGroups
from gengap.samples.near_copies import find_shared, near_copy_sets
from gengap.samples.samples import Samples
from gengap.samples.splits import BlockSplit, GroupSplit, NearCopySplit

MOST_SEEN = 0.5  # with more of its rows in the training set, a test set is no test set
FEWEST_LOSSES = 10  # with fewer mistakes, it cannot be seen whether they come in runs


def repeats(same: Array | None, groups: Array | None, rows: int) -> Array:
    """Mark every copy of a row but the first. With groups nothing is marked, as copies share a group."""
    if same is None or (groups is not None and len(np.unique(groups)) < rows):
        return np.zeros(rows, bool)
    repeated = np.ones(rows, bool)
    repeated[np.unique(same, return_index=True)[1]] = False
    return repeated


def joined(*clusterings: Array | None) -> Array | None:
    """Merge clusterings, so that rows which are together in any of them stay together."""
    given = [numbered(one) for one in clusterings if one is not None]
    return numbered(reduce(copies.merge_clusters, given)) if given else None


def named_groups(samples: Samples) -> Array | None:
    """The groups that a column or an option gives; None for those inferred from the inputs."""
    return None if isinstance(samples.split, NearCopySplit | BlockSplit) else samples.groups


def in_order(how: str) -> str:
    return (
        f"{how}, so later rows need not be like these. If they are independent draws from the data to come, "
        f"give {option('split', 'random')}."
    )


@dataclass(frozen=True)
class Sampling:
    """What the options say of how the rows were drawn."""

    equal_rows: str | None = None  # the option `copies`
    is_random: bool = False  # whether the user vouches that their order means nothing
    is_timed: bool = False  # whether the user says that it does
    has_groups: bool = False  # whether an option names them

    @classmethod
    def of(cls, options: Options) -> "Sampling":
        split = options.get("split")
        is_timed = split == "time" or options.get("time") is not None
        return cls(options.get("copies"), split == "random", is_timed, options.get("groups") is not None)

    def refusal(self, samples: Samples) -> str | None:
        """Why dates or crossed groups rule out independent draws, or None."""
        split = samples.split
        is_inferred = split.kind == "time" and not split.columns
        if not self.is_random and (self.is_timed or (samples.times is not None and not is_inferred)):
            return in_order(f"{samples.name} is in order of time")
        if isinstance(split, CrossedGroups):
            return f"{listing(split.columns)} link most rows. Name only one of them in {option('groups')}."
        return None

    def _copies(self, samples: Samples) -> tuple[copies.Fingerprints, Array | None]:
        """Fingerprints and exact copies. They use the raw inputs, as a model's features vary by batch."""
        prints = copies.fingerprints(samples.raw or samples.inputs, samples.targets)
        with recording():  # which the intake has noted already
            return prints, copies.find_copies(prints, samples.inputs, samples.name, self.equal_rows)

    def near_copies(self, samples: Samples) -> Array | None:
        return None if self.equal_rows == "separate" else near_copy_sets(samples)

    def _seen(self, test: Samples, prints: copies.Fingerprints, train: Samples) -> Array | str:
        """Which test rows are training rows, their near-copies or in their groups; or why that is unknown."""
        shared = find_shared(train, test)
        seen = np.zeros(len(test), bool) if shared is None else shared.new.copy()
        known, alike = self._copies(train)
        if copies.leaked_rows(known, prints, alike is not None):
            seen |= np.isin(prints.rows, known.rows)
        if (groups := named_groups(train)) is not None and test.groups is not None:
            seen |= np.isin(test.groups, groups)
        is_edited = shared is not None and shared.clear and test.media is not None
        if is_edited and self.equal_rows != "separate" and seen.mean() <= MOST_SEEN:
            return (
                f"{test.name}: {seen.sum():,} rows are copies of training rows, and further edited copies "
                "could go unseen. Give a test set that shares no source with the training set."
            )
        return seen

    def _by_order(self, test: Samples, losses: Array | None) -> Iterator[Candidate]:
        """Candidates from the file's order (runs of similar rows, drift), unless the losses rule it out."""
        if self.is_random or not test.inputs.is_numeric or test.file_of(0) is not None:
            return
        if losses is not None and np.count_nonzero(losses) >= FEWEST_LOSSES:
            classes = test.targets.values if test.targets.classes else None
            if not on_order(losses, np.arange(len(test), dtype=float), classes).is_clear:
                return
        for one in propose(sheet_of(test, *held_inputs([test], None)), ["runs", "file order"]):
            if one.standing is not Standing.SECOND:
                yield replace(one, standing=Standing.NAMED, option=option("split", "random"))

    def _weighed(self, test: Samples, losses: Array, known: list[Candidate]) -> Readings:
        """Weigh the `known` candidates, and those of the table's columns, against the losses."""
        declared = {}
        if self.has_groups and known and not known[0].is_order:
            declared = {", ".join(known[0].split.columns) or "groups": known[0].values}
            known = known[1:]
        columns = {name: one for name, one in columns_of(test).items() if name not in test.ignored}
        found = propose_each(
            sorted(columns.items()), len(test), ("repeating column", "part of a name", "clock")
        )
        proposals = [Proposal(one) for one in known] + [
            Proposal(replace(one, option=option("split", "random")), is_number)
            for one, is_number in (() if self.is_random else found)
            if one.is_order or not any(one.split.columns == other.split.columns for other in known)
        ]
        classes = test.targets.values if test.targets.classes else None
        features = [feature.name for feature in test.features]
        return Readings.decide(proposals, Losses([losses], classes=classes), declared, features)

    def draws(self, test: Samples, train: Samples | None, losses: Array | None = None) -> Draws | str:
        """The test rows as independent draws, or the reason why they are not. `losses` need labels."""
        name = test.name
        if reason := self.refusal(test):
            return reason
        if losses is not None and test.split_after_oversampling:
            return "The rows were oversampled before the split, so the model has seen traces of the test set."
        if train is not None and named_groups(train) is not None and test.groups is None:
            return (
                f"The training rows are in groups, but the new ones are not. {name} does not say which rows "
                f"belong together. Give it the same column or array, and name that in {option('groups')}."
            )
        prints, same = self._copies(test)
        seen = np.zeros(len(test), bool) if train is None else self._seen(test, prints, train)
        if isinstance(seen, str):
            return seen
        if seen.mean() > MOST_SEEN:
            return f"{name}: {seen.sum():,} rows, or their groups or copies, are also in the training set."
        groups = Draws.of(seen, joined(named_groups(test), self.near_copies(test))).groups
        ordered = list(self._by_order(test, losses))
        runs = next((one for one in ordered if not one.is_order), None)
        source, undo = "training rows", option("split", "random")
        if groups is None and runs:
            groups = runs.values
            source = "runs"
            wording = (
                "{name}: consecutive rows are alike, so the bounds are over blocks of them; {other} "
                "undoes that."
            )
            decide("block-groups", wording, name=name, other=undo)
        elif groups is not None and named_groups(test) is None:
            source, undo = "near-copies", option("copies", "separate")
            wording = "{name} has near-copies, so the bounds are over sets of them; {other} undoes that."
            decide("near-copy-groups", wording, name=name, other=undo)
        suspect = seen | repeats(same, groups, len(test))
        groups = None if groups is None else joined(groups, same)
        draws = Draws(suspect, groups)
        if losses is not None:
            known = [one for one in ordered if one.is_order]
            if groups is not None:
                split = GroupSplit(test.split.columns if test.split.kind == "groups" else ())
                known.insert(0, Candidate(split, groups, Standing.NAMED, undo, detector=source))
            draws = self._weighed(test, losses, known).draws(suspect)
        if test.unlabelled and draws.groupings:
            return (
                f"{name} has {test.unlabelled:,} row(s) with no label, which could hide its groups' mistakes."
            )
        _note(test, suspect)
        return draws.withheld or replace(draws, unknown=test.unlabelled)


def _note(test: Samples, suspect: Array) -> None:
    if suspect.any():
        wording = (
            "{name}: {rows:,} row(s) repeat another, or share a row or a group with the training set. The "
            "bounds on future rows count them only where they tell against the model."
        )
        decide("suspect-rows", wording, name=test.name, rows=int(suspect.sum()))
    if test.unlabelled:
        wording = "{name}: the bounds count the {rows:,} row(s) with no label as mistakes."
        decide("unlabelled-rows", wording, name=test.name, rows=test.unlabelled)
