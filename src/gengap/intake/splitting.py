"""From what is known of the rows to the split that holds them out."""

from dataclasses import replace

import numpy as np

from gengap.errors import option
from gengap.intake.request import Request
from gengap.notes import warn
from gengap.samples import copies
from gengap.samples.labels import match
from gengap.samples.samples import Samples
from gengap.samples.splits import GroupSplit


def _with_copies(train: Samples, test: Samples | None, request: Request) -> tuple[Samples, Samples | None]:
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


def arrange(
    train: Samples, test: Samples | None, unlabelled: Samples | None, request: Request
) -> tuple[list[Samples], Samples | None, Samples | None]:
    train, test = _with_copies(train, test, request)
    sets = [train, test, unlabelled]
    keys = [
        one and next((key for key in one.keys if key.role == "groups" and key.is_declared), None)
        for one in sets
    ]
    if any(keys):
        codes = iter(match([key.values for key in keys if key], "groups")[1])
        names = [key.name for key in keys if key and key.name]
        for place, (one, key) in enumerate(zip(sets, keys, strict=True)):
            if one and key:
                sets[place] = replace(
                    one.without(names) if one.features else one,
                    given=one.given,
                    groups=next(codes),
                    split=GroupSplit(tuple(names[:1])),
                )
    first, test, unlabelled = sets
    assert first is not None
    if test and first.groups is not None and test.groups is None:
        warn(
            "ungrouped-test-set",
            "The training rows are in groups, but {name} has none. Its rows are taken as independent, so its "
            "intervals may be too narrow, and groups that are in both sets go unseen.",
            name=test.name,
        )
    elif (
        test
        and first.groups is not None
        and test.groups is not None
        and (shared := len(np.intersect1d(first.groups, test.groups)))
    ):
        warn(
            "shared-groups",
            "{count:,} group(s) have rows in both sets, so the test error may be too low.",
            count=shared,
        )
    return [first], test, unlabelled
