"""What ties rows together where no column says so: copies, rows made from others, and their order."""

from dataclasses import replace
from functools import partial
from operator import methodcaller

import numpy as np

from gengap.arrays import Array, Matrix
from gengap.rows.base import Rows
from gengap.rows.joined import one_after_another
from gengap.rows.passes import Workers, on_sample, over_rows
from gengap.samples import points
from gengap.samples.interpolated import find_interpolated
from gengap.samples.near_copies import find_near_copies
from gengap.samples.order import find_order
from gengap.samples.samples import Samples
from gengap.samples.splits import BlockSplit
from gengap.samples.time_split import TimeSplit

HELD_CELLS = 2**22  # more than these, of an embedding or of rows that stream, are folded into fewer columns
COLUMNS = (8, 48)  # at least and at most
RUNS_A_BLOCK = 4
BLOCKS = (8, 40)  # at least and at most


def _folded(width: int, rows: Rows) -> Array:
    return np.concatenate(
        [points.folded(np.nan_to_num(batch), width) for _, batch in rows.batches("Comparing rows")]
    )


def _is_embedding(inputs: Rows) -> bool:
    """Whether its columns are many measurements, which folding keeps as near or as far as they were."""
    if inputs.is_sparse or inputs.width < points.ALIKE_COLUMNS:
        return False
    sample = inputs.matrix(points.spread_rows(len(inputs), 100))
    return bool(np.median(points.distinct_counts(sample)) > points.FEW_VALUES)


class Structure:
    """Looks at one or more sets of rows as one."""

    def __init__(self, sets: list[Samples], workers: Workers | None):
        first = sets[0]
        inputs = first.inputs
        if len(sets) > 1:
            inputs = one_after_another([one.inputs.flat() for one in sets], [one.name for one in sets])
        self.categorical: Array | None = first.categorical
        self.values: Matrix
        if len(inputs) * inputs.width > HELD_CELLS and (inputs.on_disk or _is_embedding(inputs)):
            work = partial(_folded, int(np.clip(HELD_CELLS // len(inputs), *COLUMNS)))
            self.values = np.concatenate(list(over_rows(inputs, work, "Comparing rows", workers)))
            self.categorical = None
        else:
            self.values = on_sample(inputs, np.arange(len(inputs)), methodcaller("operand"), workers)
        self.classes = np.concatenate([one.targets.values for one in sets]) if first.targets.classes else None

    def interpolated(self) -> Array | None:
        return (
            None if self.classes is None else find_interpolated(self.values, self.categorical, self.classes)
        )

    def near_copies(self, rows: Array) -> Array | None:
        """Among the rows at these places."""
        values = self.values if len(rows) == self.values.shape[0] else self.values[rows]
        return find_near_copies(
            values, self.categorical, None if self.classes is None else self.classes[rows]
        )

    def by_order(self, samples: Samples, rows: Array, always_blocks: bool = False) -> Samples | None:
        """Under the split that the order of the `rows` calls for, which are the samples' own."""
        firsts = np.arange(len(samples))
        if samples.copies is not None:
            firsts = np.sort(np.unique(samples.copies, return_index=True)[1])
        values = self.values if len(firsts) == self.values.shape[0] else self.values[rows[firsts]]
        targets = samples.targets.select(firsts)
        if targets.classes:  # as few columns as can be, since there may be thousands of classes
            targets = replace(
                targets,
                values=targets.values % points.CATEGORY_COORDINATES,
                classes=targets.classes[: points.CATEGORY_COORDINATES],
            )
        order = find_order(values, self.categorical, targets.matrix())
        if order is None and not always_blocks:
            return None
        # A copy stands where its first did.
        places = np.arange(len(samples))
        if samples.copies is not None:
            places = np.searchsorted(firsts, np.unique(samples.copies, return_index=True)[1])[samples.copies]
        if order and order.kind == "drift" and not always_blocks:
            return replace(samples, times=places.astype(float), split=TimeSplit())
        length = order.length if order else len(firsts)
        return replace(samples, groups=_blocks(values, self.categorical, length)[places], split=BlockSplit())


def _blocks(values: Matrix, categorical: Array | None, length: int) -> Array:
    """Each row's block. A cut moves to the largest step nearby, which is where one run of rows ends."""
    rows = values.shape[0]
    count = min(int(np.clip(rows // (RUNS_A_BLOCK * length), *BLOCKS)), rows)
    reach = min(length, rows // count // 3)
    places = points.as_points(*points.as_dense(values, categorical))
    cuts = []
    for cut in np.arange(1, count) * rows // count:
        steps = np.linalg.norm(np.diff(places[cut - reach - 1 : cut + reach + 1], axis=0), axis=1)
        cuts.append(cut - reach + int(steps.argmax()))
    return np.searchsorted(cuts, np.arange(rows), "right")
