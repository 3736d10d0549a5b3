"""Outliers in one set's numeric target, such as a misplaced decimal point. The step leaves them out."""

from dataclasses import replace

import numpy as np

from gengap.arrays import Array
from gengap.gap.advice.action import Advice
from gengap.gap.causes import cause, wrong_labels
from gengap.gap.causes.changed_relation import REGION_DEVIATIONS
from gengap.gap.causes.finding import Finding
from gengap.gap.causes.losses import Scored
from gengap.gap.causes.missing_codes import missing_code
from gengap.gap.causes.regions import high_regions
from gengap.gap.causes.state import Repair, Side, State

BEYOND = 2  # times the largest error in the other set
FEWEST_OUTLIERS = 3  # a long tail seldom puts so many that far out
MOST_OUTLIERS = 0.25  # share of the rows; more are another relation


def _outliers(scored: Scored, side: Side, other: Scored) -> Array | None:
    """The rows whose label and error both lie beyond the other set's, or whose label is a missing code.

    The worst come first. None if their inputs mark them out, since the model may then be what is wrong.
    """
    scores, known = scored.scores, other.scores.truth
    is_outside = ((scores.truth < known.min(0)) | (scores.truth > known.max(0))).any(1)
    is_outlier = is_outside & (scores.losses > BEYOND**2 * other.scores.losses.max())
    if (code := missing_code(known[:, 0], scores.truth[:, 0])) is not None:
        is_outlier |= scores.truth[:, 0] == code
    if not FEWEST_OUTLIERS <= is_outlier.sum() <= MOST_OUTLIERS * len(scored):
        return None
    rows = scored.rows[is_outlier][np.argsort(-scores.losses[is_outlier], kind="stable")]
    is_marked = np.isin(side.rows, rows)
    regions = high_regions(side.table, 1.0 * is_marked)
    if not regions or regions[0].deviations < REGION_DEVIATIONS:
        return rows
    return rows if regions[0].holds(side.table.values)[is_marked].mean() <= 1 - MOST_OUTLIERS else None


def _finding(rows: Array, total: int, whose: str, repair: Repair, remedy: Repair) -> Finding:
    finding = (
        f"{len(rows):,} {whose} labels lie far outside those of the other set, and far from their predictions"
    )
    facts = {
        "finding": finding,
        "share": len(rows) / total,
        "rows": rows[: cause.SHOWN_ROWS],
        "rows_of": whose,
    }
    text = f"Check the {len(rows):,} {whose} labels that look wrong, or leave those rows out."
    return Finding(finding, facts, repair, advice=Advice("check_labels", text), remedy=remedy)


def find(state: State) -> Finding | None:
    if state.train.targets.classes:
        return None
    if (rows := _outliers(state.tested, state.test_side, state.held)) is not None:
        repair = Repair(test_weights=1.0 - np.isin(np.arange(len(state.test)), rows))
        return _finding(rows, len(state.tested), "test", repair, repair)
    if state.subject.validation is not None:
        return None
    if (rows := _outliers(state.held, state.held_side, state.tested)) is not None:
        is_kept = ~np.isin(np.arange(len(state.train)), rows)
        remedy = Repair(training=lambda samples: samples.select(np.flatnonzero(is_kept)))
        return _finding(rows, len(state.held), "training", Repair(held_weights=1.0 * is_kept), remedy)
    return None


KIND = replace(wrong_labels.IN_TRAINING, find=find)
