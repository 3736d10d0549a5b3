"""Things about the rows that should change how a result is read."""

import numpy as np

from gengap.errors import InputError, listing
from gengap.metrics.scores import Scores
from gengap.notes import warn
from gengap.samples.candidates.sorting import is_sorted
from gengap.samples.samples import Samples
from gengap.samples.targets import Targets

FEW_UNITS = 50
RARE_CLASS_ROWS = 5
MAJORITY = 0.8  # a class with this share of the rows makes accuracy misleading
MOST_UNKNOWN = 0.5  # of the test labels


def of_test_classes(train: Samples, test: Samples) -> None:
    if not train.targets.classes:
        return
    names = np.array(train.targets.classes, object)
    known = np.unique(train.targets.values)
    unknown = test.targets.values[~np.isin(test.targets.values, known)]
    if len(unknown) > MOST_UNKNOWN * len(test):
        raise InputError(
            f"Most labels of {test.name}, such as {listing(names[np.unique(unknown)], 5)}, are no class of "
            f"the training labels, {listing(names[known], 5)}. Write them alike; or, if the labels are "
            "withheld, give a test set that has them."
        )


def is_sorted_by_target(samples: Samples) -> bool:
    targets = samples.targets
    if not len(targets.values) or len(samples) < max(20, 3 * targets.outputs):
        return False
    return is_sorted(targets.values.reshape(len(samples), -1)[:, 0], bool(targets.classes))


def _of_classes(targets: Targets) -> None:
    classes = np.array(targets.classes, object)
    counts = np.bincount(targets.values, minlength=len(classes))
    if rare := classes[counts < RARE_CLASS_ROWS].tolist():
        warn(
            "rare-classes",
            "{count:,} class(es) have under {rows} training rows: {names:6}. These rows say little about "
            "them, and nothing about classes not yet seen.",
            count=len(rare),
            rows=RARE_CLASS_ROWS,
            names=rare,
        )


def is_imbalanced(targets: Targets) -> bool:
    """Whether accuracy says little, since always answering the commonest class is mostly right."""
    return bool(targets.classes and MAJORITY <= np.bincount(targets.values).max() / len(targets.values) < 1)


def of_units(samples: Samples) -> None:
    if samples.units < FEW_UNITS and samples.split.kind != "blocks":
        warn(
            "few-rows",
            "With only {units} independent rows or groups, every interval is rough.",
            units=samples.units,
        )


def of_targets(samples: Samples) -> None:
    targets = samples.targets
    if (targets.values == targets.values[0]).all():
        warn("constant-target", "The target never changes, so there is nothing to learn.")
        return
    if targets.classes:
        _of_classes(targets)
    if is_sorted_by_target(samples) and samples.file_of(0) is None:  # images come one folder after another
        warn(
            "sorted-rows",
            "The rows are sorted by their target. Order changes no result, but if these are the first rows "
            "of a longer sorted file, they do not stand for the rest.",
        )


def of_losses(scores: Scores, samples: Samples, variance: float) -> None:
    """With Gaussian residuals it takes 12% of the rows to carry half of the error."""
    losses = scores.losses
    rows = len(losses)
    total = losses.sum()
    if scores.labels is not None and losses.max() <= 2 + 1e-6:  # no more than any mistake can cost
        return
    if total <= 1e-14 * variance * rows or not total:
        return
    order = np.argsort(-losses)
    shares = np.cumsum(losses[order]) / total
    few = int(np.searchsorted(shares, 0.5)) + 1
    if few <= 0.02 * rows or shares[0] > max(0.1, 25 / rows):
        few = few if few <= 0.02 * rows else 1
        places = scores.places()[order[: min(few, 8)]]
        warn(
            "heavy-tails",
            "{few:,} of {rows:,} rows carry {share:.0%} of the error (the worst, counting from 0: {worst}). "
            "Check them; the intervals are wider for it.",
            few=few,
            rows=rows,
            share=shares[few - 1],
            worst=", ".join(map(str, samples.source_rows(places))),
        )
