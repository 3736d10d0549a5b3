"""Related rows: the step from shuffled folds to folds that keep groups, blocks or copies whole."""

from typing import Any

import numpy as np

from gengap.errors import listing
from gengap.gap.advice.action import Advice
from gengap.gap.causes import cause
from gengap.gap.causes.finding import Finding, Kind, examples
from gengap.gap.causes.over_time import SplitStep, is_in_time
from gengap.gap.causes.state import State
from gengap.samples.samples import Samples
from gengap.samples.splits import NearCopySplit, RandomSplit

SPLIT_FIRST = "Split the rows before any are copied, augmented or oversampled, and test only on originals."


def _copy_facts(samples: Samples) -> dict[str, Any]:
    """Facts about copies or synthetic rows, if those are what relates the rows; otherwise empty."""
    if samples.interpolated is not None:
        rows = np.flatnonzero(samples.interpolated)
        finding = "were made between other rows, as by SMOTE"
        return {"finding": finding, "share": len(rows) / len(samples), "rows": rows[: cause.SHOWN_ROWS]}
    is_of_copies = samples.split.kind == RandomSplit.kind or isinstance(samples.split, NearCopySplit)
    if not is_of_copies or samples.clusters is None:
        return {}
    rows = np.arange(len(samples))
    first = np.unique(samples.clusters, return_index=True)[1][samples.clusters]
    return {"finding": "are copies or near-copies of other rows", **examples(first != rows, rows, first)}


def _alike_rows(samples: Samples) -> str:
    split = samples.split
    if split.kind == "splitter":
        return "the folds that were given keep alike rows apart from training"
    if split.kind == "blocks":
        return "rows that are close in the file are alike"
    if split.columns:
        return f"rows with the same {listing(split.columns[: cause.NAMED_COLUMNS])} are alike"
    return "rows of one group are alike"


def find(state: State) -> Finding | None:
    samples = state.train
    step = None if is_in_time(samples) else SplitStep.of(state)
    if step is None:
        return None
    facts = step.facts | _copy_facts(samples)
    reason, advice = _alike_rows(samples), None
    if "finding" in facts:
        reason = f"{facts['share']:.0%} of the training rows {facts['finding']}"
        advice = Advice("remove_copies", SPLIT_FIRST)
    clear = step.loss.is_clear(state.held_loss.value, tests=1)  # the split gives reason to expect a cost
    return Finding(reason, facts, cost=step.cost.estimate(state.settings.level), advice=advice, clear=clear)


KIND = Kind(cause.RELATED_ROWS, "related rows", find, needs_test_set=False, without="shuffled folds show")
