"""From the scores of runs, in whatever units and sign, to what the curve model reads."""

from dataclasses import dataclass, replace

import numpy as np

from gengap.arrays import Array
from gengap.curves.observed import Observed
from gengap.errors import InputError, listing, option
from gengap.forecasting.curves import ScoreCurve
from gengap.intake.run_columns import LOG_UNITS, RUN_METRICS
from gengap.intake.runs import Runs
from gengap.metrics.intervals import critical_value, wilson
from gengap.metrics.table import Family, Metric
from gengap.notes import decide

ROWS_WORTH = 0.5  # of the test rows, for a score that rests on each class's own
LOSS_VARIATION = 1.7  # a row's loss usually has about this standard deviation, over its mean


@dataclass(frozen=True)
class Losses:
    """One entry a run, and what a score of 1 is in the user's units."""

    sizes: Array
    test: Array
    train: Array | None
    curves: Array
    unit: int
    test_rows: int | None
    shift: float = 0.0  # that was added to a logged loss to keep it above 0

    def only(self, kept: Array) -> "Losses":
        train = None if self.train is None else self.train[kept]
        return replace(
            self, sizes=self.sizes[kept], test=self.test[kept], train=train, curves=self.curves[kept]
        )

    def by_curve(self) -> dict[str, "Losses"]:
        """Those that have two sizes or more, besides a log's epoch or step 0."""
        found = {}
        for name in dict.fromkeys(self.curves.tolist()):
            own = self.only(self.curves == name)
            if len(set(own.sizes) - {0}) > 1:
                found[name] = own
            else:
                decide("runs-left-out", "Left out {curve!r}, which has runs at only one size.", curve=name)
        if not found:
            names = listing(dict.fromkeys(self.curves))
            raise InputError(f"Each of {names} has runs at only one size. A curve needs at least two.")
        return found


def _at_evaluations(runs: Runs) -> Array | None:
    """A log's training score for each evaluation, where they are written on separate lines.

    It is the one logged at the same step; or else the mean of those since the last evaluation; or else it is
    interpolated.
    """
    logged = runs.train_scores
    if logged is None or runs.unit not in LOG_UNITS:
        return logged
    found = logged.copy()
    is_logged = np.isfinite(logged) & np.isfinite(runs.sizes)
    for name in set(runs.curves[np.isfinite(runs.scores)]):
        own = runs.curves == name
        lacking = own & np.isfinite(runs.scores) & ~is_logged
        if not lacking.any() or (own & is_logged).sum() < 2:
            continue
        steps, places = np.unique(runs.sizes[own & is_logged], return_inverse=True)
        values = _means(logged[own & is_logged], places)
        evaluated = np.unique(runs.sizes[own & np.isfinite(runs.scores)])
        periods = np.searchsorted(evaluated, steps)
        since_last = _means(np.r_[values, np.nan], np.r_[periods, len(evaluated)])[:-1]
        is_interpolated = np.isin(evaluated, steps) | np.isnan(since_last)
        aligned = np.where(is_interpolated, np.interp(evaluated, steps, values), since_last)
        found[lacking] = aligned[np.searchsorted(evaluated, runs.sizes[lacking])]
    return found


def ends_unscored(runs: Runs, curve: str) -> bool:
    """Whether a log goes on past its last finite held-out score, as that of a run that diverges does."""
    own = runs.curves == curve
    scored = np.unique(runs.sizes[own & np.isfinite(runs.scores)])
    return bool(np.nanmax(runs.sizes[own]) > scored[-1] + 1.5 * np.diff(scored).max())


def _checked_sizes(runs: Runs) -> None:
    sizes = runs.sizes
    wrong = ~((sizes >= 0) & (sizes <= 1e15) & (sizes == sizes.round()))
    if wrong.any():
        raise InputError(
            f"{runs.name} has the size {sizes[wrong][0]:g} in run {wrong.argmax() + 1}. Sizes must be whole "
            f"numbers of {runs.unit} up to 10¹⁵, not shares of them."
        )


def _unit(scores: Array, metric: Metric, percent: bool | None) -> int:
    if percent is not None:
        return 100 if percent else 1
    if (not metric.rises and not metric.bounded) or scores.max() <= 1:
        return 1
    if metric.name not in RUN_METRICS:
        raise InputError(
            f"A score that rises is taken to end at 1, but {metric.name} reaches {scores.max():g}. If it is "
            f"in per cent, give {option('percent', True)}; if it has no limit, give the loss that it comes "
            "from."
        )
    if (metric.rises and 0 < scores.min() <= 1) or (
        not metric.rises and scores.max() > 20 * scores.min() > 0
    ):
        raise InputError(
            f"The scores run from {scores.min():g} to {scores.max():g}, so some may be fractions and some "
            f"per cent. Make them alike, or give {option('percent', True)}."
        )
    decide("percent", "The scores are in per cent, and so are the answers.")
    return 100


def _as_losses(scores: Array, metric: Metric, unit: int, what: str) -> Array:
    losses = metric.score(scores / unit)
    wrong = (losses < 0) | (losses > (1 if metric.bounded else 1e100))
    if wrong.any():
        raise InputError(
            f"A {what} is {scores[wrong][0]:g}, which no {metric.title} can be. Check the metric."
        )
    return losses


def losses_of(runs: Runs, metric: Metric, percent: bool | None) -> Losses:
    finished = np.isfinite(runs.scores)
    is_log = runs.unit in LOG_UNITS
    is_training_line = (
        np.isfinite(runs.train_scores) if is_log and runs.train_scores is not None else np.False_
    )
    if unscored := int((~finished & ~is_training_line).sum()):
        decide("runs-left-out", "Left out {runs:,} row(s) with no finite score.", runs=unscored)
    if not is_log and (untrained := finished & (runs.sizes == 0)).any():
        decide("runs-left-out", "Left out {runs:,} run(s) of size 0.", runs=untrained.sum())
        finished &= ~untrained
    runs = replace(runs, train_scores=_at_evaluations(runs))
    runs = replace(runs, sizes=runs.sizes[finished])
    _checked_sizes(runs)
    if (count := len(np.unique(runs.sizes[runs.sizes > 0]))) < 2:
        raise InputError(f"{runs.name} has scores at {count} size(s). A curve needs at least two.")
    rows = runs.test_rows
    if rows is not None and not (isinstance(rows, int | float | np.number) and 2 <= rows < np.inf):
        raise InputError(f"test_rows must be a number of rows, at least 2, not {rows!r}.")
    scores = runs.scores[finished]
    shift = 0.0
    if is_log and metric.name == "loss" and scores.min() < 0:  # as a density's log loss may be
        logged = np.r_[scores, () if runs.train_scores is None else runs.train_scores]
        shift = np.ptp(scores) / 2 - logged[np.isfinite(logged)].min()
        scores = scores + shift
    sign = -1 if not metric.rises and scores.max() <= 0 and scores.min() < 0 else 1
    if sign < 0:
        decide(
            "negated",
            "The scores are negated losses, as scikit-learn gives them. The answers are the losses.",
        )
    unit = _unit(sign * scores, metric, runs.percent if percent is None else percent)
    train = None
    if runs.train_scores is not None:
        trained = sign * runs.train_scores[finished] + shift
        if unit > 1 and metric.rises and not (trained > 1).any():
            raise InputError("The scores are in per cent, but the training scores look like fractions.")
        train = _as_losses(np.where(np.isfinite(trained), trained, np.nan), metric, unit, "training score")
    test = _as_losses(sign * scores, metric, unit, "score")
    return Losses(runs.sizes, test, train, runs.curves[finished], unit, int(rows) if rows else None, shift)


def interval_of(loss: float, metric: Metric, rows: int, level: float) -> tuple[float, float]:
    """From the number of test rows alone."""
    if metric.bounded:
        around = wilson(loss, rows * (1 if metric.family is Family.RATE else ROWS_WORTH), level)
        return around.low, around.high
    reach = np.exp(critical_value(level) * LOSS_VARIATION / np.sqrt(rows))
    return loss / reach, loss * reach


def _means(values: Array, places: Array) -> Array:
    known = ~np.isnan(values)
    counts = np.bincount(places, known)
    return np.where(
        counts > 0, np.bincount(places, np.where(known, values, 0)) / np.maximum(counts, 1), np.nan
    )


def observed_in(losses: Losses, metric: Metric, level: float, counts_rows: bool) -> Observed:
    sizes, places, counts = np.unique(losses.sizes, return_inverse=True, return_counts=True)
    test = _means(losses.test, places)
    train = None if losses.train is None else _means(losses.train, places)
    if train is not None and np.isnan(train).any():
        decide("no-training-scores", "The training scores are not used, since some size has none.")
        train = None
    high = None if losses.test_rows is None else interval_of(test[-1], metric, losses.test_rows, level)[1]
    runs = float(counts[-3:].mean())
    return Observed(sizes, test, train, high, level, metric.family, None, runs, counts_rows=counts_rows)


def measured_in(losses: Losses, seen: Observed, metric: Metric) -> ScoreCurve:
    """Without the number of test rows, the ends are the worst and the best run."""
    if losses.test_rows is None or losses.shift:
        ends = [
            (losses.test[losses.sizes == size].min(), losses.test[losses.sizes == size].max())
            for size in seen.sizes
        ]
    else:
        ends = [interval_of(loss, metric, losses.test_rows, seen.level) for loss in seen.test]
    low, high = metric.scores(*np.array(ends).T)
    train = None if seen.train is None else losses.unit * metric.score(seen.train) - losses.shift
    scores = (losses.unit * values - losses.shift for values in (metric.score(seen.test), low, high))
    return ScoreCurve(seen.sizes.astype(np.int64), train, *scores)
