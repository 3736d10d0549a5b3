"""Samples, as the detectors and the probe see them."""

from collections.abc import Sequence
from functools import partial
from operator import methodcaller

import numpy as np

from gengap.arrays import Array, Matrix, all_finite
from gengap.columns.kinds import Column
from gengap.rows.base import Rows
from gengap.rows.joined import one_after_another
from gengap.rows.passes import Workers, on_sample, over_rows
from gengap.samples import points
from gengap.samples.candidates.candidate import FILES, Sheet
from gengap.samples.near_copies import find_near_copies, near_copy_sets
from gengap.samples.samples import Samples

HELD_CELLS = 2**22  # more than these, of an embedding or of rows that stream, are folded into fewer columns
COLUMNS = (8, 48)  # at least and at most


def _folded(width: int, rows: Rows) -> Array:
    batches = rows.batches("Comparing rows")
    complete = (batch if all_finite(batch) else np.nan_to_num(batch) for _, batch in batches)
    return np.concatenate([points.folded(batch, width) for batch in complete])


def _is_embedding(inputs: Rows) -> bool:
    """Whether its columns are many measurements, which folding keeps as near or as far as they were."""
    if inputs.is_sparse or inputs.width < points.ALIKE_COLUMNS:
        return False
    sample = inputs.matrix(points.spread_rows(len(inputs), 100))
    return bool(np.median(points.distinct_counts(sample)) > points.FEW_VALUES)


def held_inputs(sets: Sequence[Samples], workers: Workers | None) -> tuple[Matrix | None, Array | None]:
    """The inputs of these sets in one matrix, if they are numbers; and, unless folded, the categories."""
    inputs = sets[0].inputs
    if not inputs.is_numeric:
        return None, None
    if len(sets) > 1:
        inputs = one_after_another([one.inputs.flat() for one in sets], [one.name for one in sets])
    if len(inputs) * inputs.width > HELD_CELLS and (inputs.on_disk or _is_embedding(inputs)):
        work = partial(_folded, int(np.clip(HELD_CELLS // len(inputs), *COLUMNS)))
        return np.concatenate(list(over_rows(inputs, work, "Comparing rows", workers))), None
    return on_sample(inputs, np.arange(len(inputs)), methodcaller("operand"), workers), sets[0].categorical


def columns_of(samples: Samples) -> dict[str, Column]:
    """A table's columns, and the paths of images as one more."""
    files = (samples.raw or samples.inputs).files() if samples.file_of(0) else []
    paths = (
        {FILES: Column("text", np.array(list(map(str, files)), object))} if len(files) == len(samples) else {}
    )
    return {**samples.table, **paths}


def sheet_of(samples: Samples, inputs: Matrix | None, categorical: Array | None) -> Sheet:
    """`inputs` and `categorical` are those of `held_inputs`, or None to look at the columns alone."""
    targets = samples.targets.values if len(samples.targets.values) else None
    classes = targets if samples.targets.classes else None

    def near_copies() -> Array | None:
        if samples.media is not None:
            return near_copy_sets(samples)
        return None if inputs is None else find_near_copies(inputs, categorical, classes)

    return Sheet(
        rows=len(samples),
        columns=columns_of(samples),
        ignored=samples.ignored,
        targets=targets,
        inputs=inputs,
        categorical=categorical,
        names=samples.columns if samples.features and categorical is not None else (),
        near_copies=near_copies,
    )
