"""Which test rows are fresh, independent draws?"""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from gengap.arrays import Array
from gengap.certificates.draws import Draws
from gengap.certificates.near_copies import close_to_training, near_copy_sets, numbers_of
from gengap.certificates.order import depend_on_order
from gengap.errors import listing, option
from gengap.intake import Options
from gengap.notes import decide, decisions, recording
from gengap.samples import copies
from gengap.samples.fixed_splits import CrossedGroups
from gengap.samples.samples import Samples
from gengap.samples.splits import BlockSplit, NearCopySplit
from gengap.samples.structure import Structure
from gengap.samples.targets import Targets

MOST_SEEN = 0.5  # with more of its rows in the training set, a test set is no test set
FEWEST_LOSSES = 10  # with fewer mistakes, it cannot be seen whether they come in runs


def repeats(same: Array | None, groups: Array | None, rows: int) -> Array:
    """All but the first of each set of copies. Groups already hold copies together."""
    if same is None or (groups is not None and len(np.unique(groups)) < rows):
        return np.zeros(rows, bool)
    repeated = np.ones(rows, bool)
    repeated[np.unique(same, return_index=True)[1]] = False
    return repeated


def joined(*clusterings: Array | None) -> Array | None:
    """Clusters that keep together the rows that any of these does."""
    given = [copies.numbered(one) for one in clusterings if one is not None]
    return copies.numbered(reduce(copies.merge_clusters, given)) if given else None


def named_groups(samples: Samples) -> Array | None:
    """Those that a column or an option gives, and not those that were inferred from the rows."""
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

    @classmethod
    def of(cls, options: Options) -> "Sampling":
        split = options.get("split")
        return cls(
            options.get("copies"), split == "random", split == "time" or options.get("time") is not None
        )

    def refusal(self, samples: Samples) -> str | None:
        """Why their dates or groups allow no independent draws."""
        split = samples.split
        is_inferred = split.kind == "time" and not split.columns
        if not self.is_random and (self.is_timed or (samples.times is not None and not is_inferred)):
            return in_order(f"{samples.name} is in order of time")
        if isinstance(split, CrossedGroups):
            return f"{listing(split.columns)} link most rows. Name only one of them in {option('groups')}."
        return None

    def _copies(self, samples: Samples) -> tuple[copies.Fingerprints, Array | None]:
        """By the raw inputs, since a model's features of one row can differ from batch to batch."""
        prints = copies.fingerprints(samples.raw or samples.inputs, samples.targets)
        with recording():  # which the intake has noted already
            return prints, copies.find_copies(prints, samples.inputs, samples.name, self.equal_rows)

    def near_copies(self, samples: Samples, others: Samples | None = None) -> tuple[Array | None, Array]:
        if self.equal_rows == "separate":
            return None, np.zeros(len(samples), bool)
        return near_copy_sets(samples, others)

    def _seen(self, test: Samples, prints: copies.Fingerprints, train: Samples) -> Array:
        """Which test rows are training rows, near-copies of them, or in their groups."""
        seen = close_to_training(numbers_of(test)[0], numbers_of(train)[0]) | self.near_copies(test, train)[1]
        known, alike = self._copies(train)
        if copies.leaked_rows(known, prints, alike is not None):
            seen |= np.isin(prints.rows, known.rows)
        if (groups := named_groups(train)) is not None and test.groups is not None:
            seen |= np.isin(test.groups, groups)
        return seen

    def _by_order(self, test: Samples, losses: Array | None) -> Samples | None:
        """Under the split that its order calls for; None where that order has no bearing on the losses."""
        if self.is_random or not test.inputs.is_numeric or test.file_of(0) is not None:
            return None
        places = np.arange(len(test))
        classes = test.targets.values if test.targets.classes else None
        if losses is None:
            test = replace(test, targets=Targets(np.zeros((len(test), 1))))
        depends = losses is not None and depend_on_order(losses, places, classes, None)
        can_tell = losses is not None and np.count_nonzero(losses) >= FEWEST_LOSSES
        if can_tell and not depends:
            return None
        found = Structure([test], None).by_order(test, places)
        return found if found and (depends or found.split.kind == "blocks") else None

    def draws(self, test: Samples, train: Samples | None, losses: Array | None = None) -> Draws | str:
        """Or why the rows cannot be taken as draws. `losses` are the model's, if the rows have labels."""
        name = test.name
        if reason := self.refusal(test):
            return reason
        if losses is not None and not all(one.harmless for one in decisions().of("interpolated-rows")):
            return "The rows were oversampled before the split, so the model has seen traces of the test set."
        if train is not None and named_groups(train) is not None and test.groups is None:
            return (
                f"The training rows are in groups, but the new ones are not. {name} does not say which rows "
                f"belong together. Give it the same column or array, and name that in {option('groups')}."
            )
        prints, same = self._copies(test)
        seen = np.zeros(len(test), bool) if train is None else self._seen(test, prints, train)
        if seen.mean() > MOST_SEEN:
            return f"{name}: {seen.sum():,} rows, or their groups or copies, are also in the training set."
        groups = Draws.of(seen, joined(named_groups(test), self.near_copies(test)[0])).groups
        if groups is None and (ordered := self._by_order(test, losses)):
            if ordered.split.kind == "time":
                return in_order(f"{name} drifts, and the model's errors with it")
            groups = ordered.groups
            wording = (
                "{name}: consecutive rows are alike, so the bounds are over blocks of them; {other} "
                "undoes that."
            )
            decide("block-groups", wording, name=name, other=option("split", "random"))
        elif groups is not None and named_groups(test) is None:
            wording = "{name} has near-copies, so the bounds are over sets of them; {other} undoes that."
            decide("near-copy-groups", wording, name=name, other=option("copies", "separate"))
        if test.unlabelled and groups is not None:
            return (
                f"{name} has {test.unlabelled:,} row(s) with no label, which could hide its groups' mistakes."
            )
        suspect = seen | repeats(same, groups, len(test))
        _note(test, suspect)
        return Draws(suspect, None if groups is None else joined(groups, same), unknown=test.unlabelled)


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
