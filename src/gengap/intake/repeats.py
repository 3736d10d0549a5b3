"""Rows that are no samples of their own: copies, and rows that were made between others."""

from dataclasses import replace

import numpy as np

from gengap.arrays import Array, Matrix
from gengap.errors import option
from gengap.intake.request import Request
from gengap.notes import warn
from gengap.samples import copies
from gengap.samples.interpolated import find_interpolated
from gengap.samples.samples import Samples


def without_interpolated(
    train: Samples, test: Samples | None, inputs: Matrix, categorical: Array | None
) -> tuple[Samples, Samples | None, Array]:
    """Find rows made by SMOTE in the `inputs` of both sets. Returns the sets, and the training rows kept.

    With a test set, no row is left out. If the test set has none of them, they were made after the split.
    """
    everyone = np.arange(len(train))
    classes = np.concatenate([one.targets.values for one in (train, test) if one])
    made = find_interpolated(inputs, categorical, classes) if train.targets.classes else None
    if made is None:
        return train, test, everyone
    own, in_test = made[: len(train)], made[len(train) :]
    done = "they are left out" if test is None else "the curves leave them out"
    if in_test.any():
        done = f"the test score, which counts {in_test.sum():,} of them, is too good"
    warn(
        "interpolated-rows",
        "{count:,} rows lie on lines between others, as oversampling by SMOTE makes them. They would give "
        "held-out rows away, so {done}. To measure oversampling, make it a step of a Pipeline.",
        harmless=test is not None and not in_test.any(),
        count=int(made.sum()),
        done=done,
    )
    if test is None:
        return replace(train.select(everyone[~own]), split_after_oversampling=True), None, everyone[~own]
    test = replace(test, split_after_oversampling=bool(in_test.any()))
    return replace(train, interpolated=own), test, everyone


def with_copies(train: Samples, test: Samples | None, request: Request) -> tuple[Samples, Samples | None]:
    choice = request.options.get("copies")
    known = copies.fingerprints(train.inputs, train.targets, request.pool)
    train = replace(train, copies=copies.find_copies(known, train.inputs, train.name, choice, request.pool))
    if train.copies is not None:
        warn(
            "duplicates",
            "{count:,} of {rows:,} rows are copies of other rows. Copies are held out together, and curves "
            "and forecasts count the {distinct:,} distinct rows. If they are separate samples that coincide, "
            "held-out figures are too poor: give {other}.",
            harmless=True,
            count=len(train) - train.copies.max() - 1,
            rows=len(train),
            distinct=train.copies.max() + 1,
            other=option("copies", "separate"),
        )
    if test is None:
        return train, None
    new = copies.fingerprints(test.inputs, test.targets, request.pool)
    if count := copies.leaked_rows(known, new, train.copies is not None):
        wording = "{count:,} of {rows:,} test rows are also training rows, so the test error is too low."
        warn("leakage", wording, count=count, rows=len(test))
    return train, replace(test, copies=copies.find_copies(new, test.inputs, test.name, choice, request.pool))
