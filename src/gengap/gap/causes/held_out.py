"""From the training rows to those that the split holds out."""

from dataclasses import replace

import numpy as np
from scipy import special

from gengap.arrays import Array
from gengap.gap.causes import cause
from gengap.gap.causes.cause import Cause
from gengap.gap.causes.losses import Loss, Scored, Source
from gengap.gap.causes.shifts import examples
from gengap.gap.refitting import refit
from gengap.learners.base import Fit
from gengap.learners.measured import Measured
from gengap.samples.samples import Samples
from gengap.samples.splits import Estimate, NearCopySplit, RandomSplit

EXPECTED_ERRORS = 2.0  # standard errors make this step clear, since the split gives reason to expect it
SHUFFLED_ROWS = 2000  # are held out at random, at most


def source_of(samples: Samples, inflation: float = 1.0) -> Source:
    return Source(np.arange(len(samples)) if samples.clusters is None else samples.clusters, inflation)


def held_loss(fit: Fit, held: Scored) -> Loss:
    """The split's estimate. Periods differ more than rows do, and its interval knows by how much."""
    plain = held.loss()
    if fit.samples.split.is_exchangeable:
        return plain
    found = fit.estimate(held.metric)
    error = (found.high - found.low) / 2 / special.ndtri((1 + fit.settings.level) / 2)
    return plain + Loss.with_error(found.loss - plain.value, np.sqrt(max(error**2 - plain.error**2, 0)))


def whole_gap(measured: Measured) -> Cause:
    around = measured.score_gap_interval
    return Cause(measured.score_gap, around.low, around.high, around.low > 0)


def overfitting(unseen: Estimate, trained: float) -> Cause:
    """`unseen` is of rows that were held out at random."""
    loss, low, high = unseen
    return Cause(loss - trained, low - trained, high - trained, bool(low > trained))


def with_rows_apart(fit: Fit) -> Fit:
    """From random folds that keep copies together, to those of a user's own script, which does not."""
    samples = fit.samples
    if not samples.has_many_repeats or samples.split.kind != RandomSplit.kind or not fit.settings.clock.left:
        return fit
    return refit(fit, replace(samples, copies=None, interpolated=None), held_rows=SHUFFLED_ROWS)


def copy_sets(samples: Samples) -> Array:
    """A number for each row, which its copies and near-copies share."""
    sets = samples.clusters if isinstance(samples.split, NearCopySplit) else samples.copies
    return np.arange(len(samples)) if sets is None else sets


def _copy_facts(samples: Samples) -> dict:
    if samples.interpolated is not None:
        rows = np.flatnonzero(samples.interpolated)
        finding = "were made between other rows, as by SMOTE"
        return {"finding": finding, "share": len(rows) / len(samples), "rows": rows[: cause.SHOWN_ROWS]}
    if samples.split.kind != RandomSplit.kind and not isinstance(samples.split, NearCopySplit):
        return {}
    sets, rows = copy_sets(samples), np.arange(len(samples))
    first = np.unique(sets, return_index=True)[1][sets]
    return {"finding": "are copies or near-copies of other rows", **examples(first != rows, rows, first)}


def _between_folds(held: Scored, plain: Scored) -> float:
    """The standard error of a step, as the split's periods or blocks disagree on it."""
    folds: Array | None = held.scores.folds
    if folds is None:
        return 0.0
    steps = []
    for number in np.unique(folds):
        own = held.select(folds == number)
        steps.append(own.loss().value - plain.select(np.isin(plain.rows, own.rows)).loss().value)
    known = np.array(steps)[np.isfinite(steps)]
    return float(known.std(ddof=1) / np.sqrt(len(known))) if len(known) > 1 else 0.0


def split_step(fit: Fit, held: Scored, plain: Fit, value: float) -> tuple[str, Loss, dict]:
    """From rows that are held out at random to those of the split, which are worse by `value`."""
    split = fit.samples.split
    at_random = Scored(held.metric, plain.held_out, held.source)
    step = held.loss() - at_random.loss()
    error = 0.0 if split.is_exchangeable else _between_folds(held, at_random)
    step += Loss.with_error(value - step.value, np.sqrt(max(error**2 - step.error**2, 0)))
    name = cause.TIME if split.kind == cause.TIME else cause.RELATED_ROWS
    return name, step, {"errors": EXPECTED_ERRORS, "columns": split.columns, **_copy_facts(fit.samples)}
