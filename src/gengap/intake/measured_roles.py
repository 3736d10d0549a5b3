"""What the measured candidates say of the columns: which are useless, which categories, and which private."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gengap.arrays import Array
from gengap.columns.identifiers import is_personal
from gengap.intake.checks import is_sorted_by_target
from gengap.samples.candidates.candidate import FILES, Standing, follows, group_numbers
from gengap.samples.candidates.decision import Reading, lasts
from gengap.samples.candidates.sheets import columns_of
from gengap.samples.samples import Samples

MOST_CODES = 1500  # more numbers stay numbers, since ridge's time grows with the cube of its columns


@dataclass(frozen=True)
class MeasuredRoles:
    """The roles of the training set's columns if `lead` leads. Every other set follows them."""

    train: Samples
    readings: Sequence[Reading]
    lead: Reading | None
    drops_idle: bool  # whether identifiers with no effect are left out
    finds_categories: bool

    def _inputs(self) -> dict[str, Reading]:
        """The inputs whose values are the groups of a candidate."""
        names = {feature.name for feature in self.train.features}
        plain = [one for one in self.readings if one.candidate.is_column]
        return {name: one for one in plain for name in one.candidate.split.columns if name in names}

    def _is_useless(self, reading: Reading) -> bool:
        lead = self.lead
        if reading is lead:
            # A learner can use numbers in ways that the probe misses, as it does a price beside a weight.
            (name,) = reading.candidate.split.columns
            may_be_quantity = self.train.table[name].kind == "number" and not reading.is_named
            return not (may_be_quantity or reading.effect.is_quantity)
        if not self.drops_idle or reading.candidate.standing is not Standing.NAMED:
            return False
        is_grouped = lead is not None and not lead.candidate.is_order
        is_inner = (
            lead is not None and is_grouped and follows(lead.candidate.values, reading.candidate.values)
        )
        return is_inner or not reading.effect.is_clear

    def _counters(self) -> list[str]:
        """Inputs that number the rows of a file that is sorted by its target, and so give that away."""
        train = self.train
        columns = [(one.name, train.table.get(one.name)) for one in train.features if one.kind == "number"]
        names = [name for name, column in columns if column and (np.diff(column.values) == 1).all()]
        return names if names and is_sorted_by_target(train) else []

    def useless(self) -> list[str]:
        """Inputs that only name held-out groups or their parts, idle identifiers, and telling counters."""
        names = [name for name, reading in self._inputs().items() if self._is_useless(reading)]
        names += self._counters()
        return names if len(names) < len(self.train.features) else []

    def categories(self) -> dict[str, Array]:
        """Columns of whole numbers that tell the target clearly better as names, each with its numbers."""
        lead = self.lead
        found = {}
        for name, reading in self._inputs().items():
            if reading is lead or reading.is_named or not reading.effect.is_category:
                continue
            column = self.train.table[name]
            recurs = lead is None or not lead.candidate.is_order or lasts(reading.candidate, lead.candidate)
            is_affordable = reading.candidate.count <= MOST_CODES
            if self.finds_categories and column.kind == "number" and recurs and is_affordable:
                found[name] = np.unique(column.values[np.isfinite(column.values)])
        return found

    def apply(self, samples: Samples, groups: Array | None) -> Samples:
        """One set under these roles, but for the user's own code. `groups` are the training rows'."""
        if useless := self.useless():
            samples = replace(replace(samples, given=None).without(useless), given=samples.given)
        for name, numbers in self.categories().items():
            samples = samples.with_category(name, numbers)
        table = self.train.table
        units = [one.candidate for one in self.readings if one.is_named or one.is_borne_out or one.leads]
        private = {name for one in units if not one.is_order for name in one.split.columns}
        private |= {
            name for name in filter(is_personal, table) if group_numbers(table[name].values).max() > 1
        }
        parts = [one.candidate for one in self.readings if one.candidate.split.columns == (FILES,)]
        parts = [one for one in parts if one in units or (groups is not None and follows(one.values, groups))]
        masks = tuple(one.read for one in parts if one.read)
        found = frozenset(part for mask in masks for part in mask(columns_of(self.train)[FILES].values))
        return replace(samples, private=frozenset(private), masks=masks, group_parts=found)
