"""Things about the data or the fit that should change how a result is read."""

from collections.abc import Iterator

import numpy as np

from gengap.arrays import Array
from gengap.data.cells import category
from gengap.data.dataset import Dataset
from gengap.data.targets import Targets
from gengap.errors import Caution, listing
from gengap.theory.ridge import RidgeSystem

FEW_UNITS = 50
RARE_CLASS_ROWS = 5


def of_copies(copies: Array | None) -> Iterator[Caution]:
    if copies is not None:
        distinct = int(copies.max()) + 1
        yield Caution(
            "duplicates",
            f"{len(copies) - distinct:,} of {len(copies):,} rows are copies of other rows. Copies are held "
            f"out together, and curves and forecasts count the {distinct:,} distinct rows.",
        )


def of_leakage(count: int, train: Dataset, test: Dataset) -> Iterator[Caution]:
    if count:
        yield Caution(
            "leakage",
            f"{count:,} of {len(test):,} test rows are also training rows, so the test error is too low.",
        )
    if (
        train.groups is not None
        and test.groups is not None
        and (shared := set(train.groups) & set(test.groups))
    ):
        yield Caution(
            "shared-groups",
            f"{len(shared):,} group(s) have rows in both sets, so the test error may be too low.",
        )


def of_targets(targets: Targets, units: int, from_folders: bool) -> Iterator[Caution]:
    """Images come from their folders one class after another, so their order says nothing."""
    values = targets.values
    if units < FEW_UNITS:
        yield Caution("few-rows", f"With only {units} independent rows or groups, every interval is rough.")
    if (values == values[0]).all():
        yield Caution("constant-target", "The target never changes, so there is nothing to learn.")
        return
    if targets.classes:
        counts = np.bincount(values, minlength=targets.outputs)
        if rare := [
            name for name, count in zip(targets.classes, counts, strict=True) if count < RARE_CLASS_ROWS
        ]:
            yield Caution(
                "rare-classes",
                f"{len(rare):,} class(es) have under {RARE_CLASS_ROWS} training rows: {listing(rare, 6)}. "
                "These rows say little about them, and nothing about classes not yet seen.",
            )
        folded = [category(name.strip()).casefold() for name in targets.classes]
        if len(set(folded)) < len(folded):
            alike = [
                name for name, fold in zip(targets.classes, folded, strict=True) if folded.count(fold) > 1
            ]
            yield Caution(
                "similar-classes",
                f"{listing(alike, 6)} differ only in case or form, but count as separate classes.",
            )
    steps = np.diff(values if targets.classes else values[:, 0])
    in_order = (
        np.count_nonzero(steps) < targets.outputs if targets.classes else steps.min() >= 0 or steps.max() <= 0
    )
    if in_order and not from_folders and len(values) >= max(20, 3 * targets.outputs):
        yield Caution(
            "sorted-rows",
            "The rows are sorted by their target. Order changes no result, but if these are the first rows "
            "of a longer sorted file, they do not stand for the rest.",
        )


def of_losses(losses: Array, data: Dataset, variance: float) -> Iterator[Caution]:
    """With Gaussian residuals it takes 12% of the rows to carry half of the error."""
    rows, total = len(losses), losses.sum()
    if total <= 1e-14 * variance * rows or not total:
        return
    order = np.argsort(-losses)
    shares = np.cumsum(losses[order]) / total
    few = int(np.searchsorted(shares, 0.5)) + 1
    if few <= 0.02 * rows or shares[0] > max(0.1, 25 / rows):
        few = few if few <= 0.02 * rows else 1
        worst = ", ".join(str(row) for row in data.source_rows(order[: min(few, 8)]))
        yield Caution(
            "heavy-tails",
            f"{few:,} of {rows:,} rows carry {shares[few - 1]:.0%} of the error (the worst, counting from 0: "
            f"{worst}). Check them; the intervals are wider for it.",
        )


def of_features(system: RidgeSystem, features: int, ridge: float | None) -> Iterator[Caution]:
    if not system.rank:
        yield Caution("constant-features", "No feature ever changes, so the fit is the target's mean.")
    elif system.live_features < features or (system.spare_rows and system.rank < system.live_features):
        dependent = system.live_features - system.rank if system.spare_rows else 0
        counts = {"constant": features - system.live_features, "determined by others": dependent}
        found = " and ".join(
            f"{count:,} {'is' if count == 1 else 'are'} {what}" for what, count in counts.items() if count
        )
        yield Caution("redundant-features", f"Of {features:,} features, {found}. N counts only the rest.")
    near_peak = abs(system.rows - system.live_features - 1) <= max(0.1 * system.rows, 2)
    if (
        system.rank
        and near_peak
        and ridge is not None
        and system.effective_dimension(ridge) > 0.9 * system.rows
    ):
        yield Caution(
            "interpolation-peak",
            "There are about as many rows as features and almost no ridge. The expected test error diverges "
            "at P = N, so this one is erratic. Use a larger ridge.",
        )
