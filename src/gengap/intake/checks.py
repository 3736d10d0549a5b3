"""Things about the data or the fit that should change how a result is read."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from gengap.arrays import Array
from gengap.errors import Caution, listing, option
from gengap.formats.cells import category
from gengap.metrics.scores import Scores
from gengap.metrics.table import Family, Metric
from gengap.samples.dataset import Dataset
from gengap.samples.targets import Targets

FEW_UNITS = 50
RARE_CLASS_ROWS = 5
MAJORITY = 0.8  # a class with this share of the rows makes accuracy misleading


def of_copies(copies: Array | None) -> Iterator[Caution]:
    if copies is not None:
        distinct = int(copies.max()) + 1
        yield Caution(
            "duplicates",
            f"{len(copies) - distinct:,} of {len(copies):,} rows are copies of other rows. Copies are held "
            f"out together, and curves and forecasts count the {distinct:,} distinct rows. If they are "
            "separate samples that coincide, held-out figures are too poor: give "
            f"{option('copies', 'separate')}.",
            harmless=True,
        )


def of_leakage(count: int, train: Dataset, test: Dataset) -> Iterator[Caution]:
    if count:
        yield Caution(
            "leakage",
            f"{count:,} of {len(test):,} test rows are also training rows, so the test error is too low.",
        )
    if train.groups is None or test.groups is None:
        return
    if shared := set(train.groups) & set(test.groups):
        yield Caution(
            "shared-groups",
            f"{len(shared):,} group(s) have rows in both sets, so the test error may be too low.",
        )


def _of_classes(values: Array, classes: tuple[str, ...]) -> Iterator[Caution]:
    counts = np.bincount(values, minlength=len(classes))
    rare = [name for name, count in zip(classes, counts, strict=True) if count < RARE_CLASS_ROWS]
    if rare:
        yield Caution(
            "rare-classes",
            f"{len(rare):,} class(es) have under {RARE_CLASS_ROWS} training rows: {listing(rare, 6)}. "
            "These rows say little about them, and nothing about classes not yet seen.",
        )
    folded = [category(name.strip()).casefold() for name in classes]
    spellings = Counter(folded)
    alike = [name for name, fold in zip(classes, folded, strict=True) if spellings[fold] > 1]
    if alike:
        yield Caution(
            "similar-classes",
            f"{listing(alike, 6)} differ only in case or form, but count as separate classes.",
        )


def is_sorted(targets: Targets) -> bool:
    if len(targets.values) < max(20, 3 * targets.outputs):
        return False
    if targets.classes:
        return bool(np.count_nonzero(np.diff(targets.values)) < targets.outputs)
    steps = np.diff(targets.values[:, 0])
    return bool(steps.min() >= 0 or steps.max() <= 0)


def of_targets(targets: Targets, units: int, from_folders: bool) -> Iterator[Caution]:
    """Images come from their folders one class after another, so their order says nothing."""
    values = targets.values
    if units < FEW_UNITS:
        yield Caution("few-rows", f"With only {units} independent rows or groups, every interval is rough.")
    if (values == values[0]).all():
        yield Caution("constant-target", "The target never changes, so there is nothing to learn.")
        return
    if targets.classes:
        yield from _of_classes(values, targets.classes)
    if not from_folders and is_sorted(targets):
        yield Caution(
            "sorted-rows",
            "The rows are sorted by their target. Order changes no result, but if these are the first rows "
            "of a longer sorted file, they do not stand for the rest.",
        )


def of_balance(targets: Targets, metric: Metric) -> Iterator[Caution]:
    if not targets.classes:
        return
    shares = np.bincount(targets.values) / len(targets.values)
    if not MAJORITY <= shares.max() < 1:
        return
    fact = f"Always answering {targets.classes[shares.argmax()]!r} is right on {shares.max():.1%} of the rows"
    if metric.family is Family.RATE:
        advice = f"Use {option('metric', 'roc_auc')}, or balanced_accuracy, f1 or average_precision."
    else:
        rest = len(targets.values) - round(shares.max() * len(targets.values))
        advice = f"The {metric.title} rests mostly on the other {rest:,} rows."
    yield Caution("imbalanced", f"{fact}, so accuracy says little. {advice}")


def of_losses(scores: Scores, data: Dataset, variance: float) -> Iterator[Caution]:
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
        places = order[: min(few, 8)] if scores.rows is None else scores.rows[order[: min(few, 8)]]
        worst = ", ".join(map(str, data.source_rows(places)))
        yield Caution(
            "heavy-tails",
            f"{few:,} of {rows:,} rows carry {shares[few - 1]:.0%} of the error (the worst, counting from 0: "
            f"{worst}). Check them; the intervals are wider for it.",
        )
