"""What would more labels buy a learner of which only a few runs are known?"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Unpack

import numpy as np

from gengap.arrays import Array
from gengap.curves.curve import Curve
from gengap.curves.observed import Observed, oddity
from gengap.errors import Caution, InputError, listing, option
from gengap.forecasting import needed
from gengap.forecasting.curves import ScoreCurve, in_scores
from gengap.forecasting.forecast import DEFAULT_FACTORS
from gengap.forecasting.needed import LabelsNeeded
from gengap.forecasting.run_losses import Losses, ends_unscored, losses_of, measured_in, observed_in
from gengap.forecasting.turn import Turn
from gengap.formats import files, tables
from gengap.formats.options import ReadOptions, check_options
from gengap.intake import runs as reading
from gengap.intake.arguments import as_row_counts, check_amount, check_level
from gengap.intake.run_columns import LOG_UNITS, UNITS, run_metric
from gengap.metrics.table import Metric
from gengap.notes import decide, decisions, recording, warn
from gengap.results import Result

NEXT_FACTORS = (0.25, 0.5, 1, 2, 4)  # of the largest size so far
LEAST = {"perplexity": 1.0}
FAR = 100  # times the largest size; the calibration reaches 64


@dataclass(frozen=True)
class Extrapolation(Result):
    """The answer of `extrapolate`. Its arrays have one estimate for each of `sizes`.

    Attributes:
        data, name: the table of runs, and this curve's name if it holds several.
        metric, better, percent: the score, whether "higher" or "lower" is better, and whether it is in per
            cent.
        unit, runs, test_rows, level: what the sizes count, the number of runs and of rows that scored each,
            and the coverage of the intervals.
        measured: the runs' means, as a `ScoreCurve`.
        best_at, turn: the epoch or step of the best score, as the log numbers it, and the `Turn` there. Both
            are None unless the held-out score has turned for the worse.
        sizes, score, score_low, score_high: the forecast. After a turn it is the last score, between the best
            one and its decline carried on.
        needed, cost, cost_per_label: as in `Forecast`.
        next_size, next_narrowing: the run that would most narrow the interval at the largest size, and by
            what share of its width in logs.
        others: the table's other curves, the best first.
        chance_better: for one of those, the chance that it beats the first curve at the largest size.
        warnings, notes: as in `Analysis`.
    """

    data: str
    name: str | None
    metric: str
    better: str
    percent: bool
    unit: str
    runs: int
    test_rows: int | None
    level: float
    cost_per_label: float | None
    measured: ScoreCurve
    sizes: Array
    score: Array
    score_low: Array
    score_high: Array
    cost: Array | None
    next_size: int
    next_narrowing: float
    _curve: Curve = field(repr=False, compare=False)
    best_at: int | None = None
    turn: Turn | None = None
    needed: tuple[LabelsNeeded, ...] = ()
    others: tuple["Extrapolation", ...] = ()
    chance_better: float | None = None
    warnings: tuple[Caution, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def _metric(self) -> Metric:
        return run_metric(self.metric, self.better)

    @property
    def _perfect(self) -> int:
        return 100 if self.percent else 1

    def at(self, sizes: Any) -> "Extrapolation":
        """The same forecast at other sizes."""
        wanted = as_row_counts(sizes)
        moved = replace(self, **_at(self._curve, self._metric, wanted, self._perfect, self.cost_per_label))
        return _beside(_without_gain(moved), [other.at(wanted) for other in self.others])

    def _as_fraction(self, score: float) -> float:
        metric = self._metric
        if not self.percent:
            needed.check_target(metric, score)
            if score < (least := LEAST.get(metric.name, -np.inf)):
                raise InputError(f"No {metric.title} is below {least:g}.")
            return score
        if not isinstance(score, int | float | np.number) or not 0 <= score <= 100:
            raise InputError(
                f"The target {metric.title} must be in per cent, as the runs are, not {score!r}."
            )
        return score if metric.rises and score <= 1 < self.measured.score.min() else score / 100

    def chance_of(self, *, score: float, sizes: Any = None) -> Array:
        """The chance of a score, in the units of the runs, or a better one. By default at `self.sizes`."""
        wanted = self.sizes if sizes is None else as_row_counts(sizes)
        target = self._as_fraction(score)
        if self.turn is None:
            return needed.chance_of(self._curve, self._metric, target, wanted)
        return 1.0 * (self._metric.score(self.at(wanted).score / self._perfect) <= self._metric.score(target))

    def labels_needed(self, *, score: float, chance: float = 0.5) -> LabelsNeeded:
        """The size that gives a score, in the units of the runs, so much of a chance."""
        target = self._as_fraction(score)
        if self.turn is not None:
            raise InputError(
                f"The run is at its best at {self.best_at:,} {self.unit}, so no more are needed."
            )
        need = needed.labels_needed(self._curve, self._metric, target, None, chance, self.cost_per_label)
        least = LEAST.get(self.metric, -np.inf)
        floors: dict[str, Any] = {
            name: max(self._perfect * getattr(need, name), least)
            for name in ("floor", "floor_low", "floor_high")
        }
        return replace(need, target=float(self._perfect * score if target == score else score), **floors)


@recording()
def extrapolate(
    sizes: Any,
    scores: Any = None,
    *,
    metric: str | None = None,
    to: Any = None,
    train_scores: Any = None,
    test_rows: int | None = None,
    target_score: float | None = None,
    chance: float = 0.5,
    cost_per_label: float | None = None,
    unit: str | None = None,
    better: Literal["higher", "lower"] | None = None,
    percent: bool | None = None,
    size_column: str | None = None,
    score_column: str | None = None,
    train_column: str | None = None,
    curve_column: str | None = None,
    level: float = 0.9,
    **options: Unpack[ReadOptions],
) -> Extrapolation:
    """Continue the measured learning curve of any learner, or find where a training run starts to overfit.

    Args:
        sizes, scores: each run's number of training rows, and its score on unseen rows. A repeated size is
            another run, as is each column of a matrix of scores. Or, as `sizes` alone, a path, a data frame
            or a mapping of columns, or what scikit-learn's `learning_curve` returns. A training log of Keras,
            Lightning, ultralytics or the Hugging Face Trainer is read as it is.
        metric: such as "accuracy", "error_rate" or "loss". A table's column may name it.
        to: the sizes to forecast. By default 2, 4, 8 and 16 times the largest.
        train_scores: each run's score on its own training rows. The gap says how much is left to gain.
        test_rows: how many rows each score was measured on, which gives its noise.
        target_score, chance, cost_per_label, level: as in `forecast`.
        unit: what the sizes count: "rows", "steps", "epochs", "tokens", "examples seen" or "parameters". By
            default rows, unless a table's column names another.
        better: for a metric that gengap does not know: "higher", toward 1, or "lower", toward 0.
        percent: whether the scores are in per cent. By default they are if any is above 1.
        size_column, score_column, train_column: by default found by their names.
        curve_column: the column that tells several learners apart. The result is the best one's, and holds
            the `others`.
        **options: how to read a file, such as `delimiter` (docs/inputs.md).

    Returns:
        An `Extrapolation`.

    Example:
        >>> sizes, errors = [250, 500, 1000, 2000], [0.31, 0.26, 0.22, 0.19]
        >>> result = extrapolate(sizes, errors, metric="error_rate", to=[8000])
        >>> bool(0.1 < result.score_low[0] < result.score[0] < 0.19)
        True
    """
    check_level(level)
    check_options(options)
    needed.check_chance(chance)
    check_amount("cost_per_label", cost_per_label)
    columns = reading.Columns(size_column, score_column, train_column, curve_column)
    runs = _read(sizes, scores, train_scores, columns, test_rows, metric, options)
    runs = replace(runs, unit=unit or runs.unit)
    _check(runs, better, cost_per_label)
    chosen = run_metric(str(runs.metric or "score"), better)
    losses = losses_of(runs, chosen, percent)
    wanted = int(losses.sizes.max()) * np.array(DEFAULT_FACTORS) if to is None else as_row_counts(to)
    results = []
    for name, own in losses.by_curve().items():
        seen = observed_in(own, chosen, level, counts_rows=runs.unit == "rows")
        measured = measured_in(own, seen, chosen)
        turn = _turn(runs, name, own, seen, measured) if runs.unit in LOG_UNITS else None
        if not own.sizes.all():  # a curve is modelled in the logarithm of its sizes
            trained = own.only(own.sizes > 0)
            seen = observed_in(trained, chosen, level, counts_rows=False)
            measured = measured if turn else measured_in(trained, seen, chosen)
        curve = Curve(seen, int(seen.sizes[-1]))
        if turn is None:
            _warn(curve, name, wanted.max(), runs.unit)
        result = Extrapolation(
            data=runs.name,
            name=name or None,
            metric=chosen.name,
            better="higher" if chosen.rises else "lower",
            percent=own.unit > 1,
            unit=runs.unit,
            runs=len(own.sizes),
            test_rows=own.test_rows,
            level=level,
            cost_per_label=cost_per_label,
            measured=measured,
            **_at(curve, chosen, wanted, own.unit, cost_per_label),
            _curve=curve,
            best_at=turn.at if turn else None,
            turn=turn,
        )
        result = _without_gain(result)
        results.append(result if target_score is None else _with_target(result, target_score, chance))
    best, *others = sorted(results, key=_least_loss)
    return replace(_beside(best, others), warnings=decisions().warnings(), notes=decisions().notes())


def _turn(runs: reading.Runs, name: str, losses: Losses, seen: Observed, measured: ScoreCurve) -> Turn | None:
    turn = Turn.of(seen, measured.score, losses.unit, runs.epochs, ends_unscored(runs, name))
    if turn is None and losses.shift:
        raise InputError(
            f"The run in {runs.name} has not turned for the worse, and a loss that goes below 0 cannot be "
            f"forecast. Choose another score with {option('score_column')}."
        )
    if seen.sizes[0] == 0 == seen.test.argmin() and not (turn and turn.at == 0):
        warn(
            "odd-curve", "The first evaluation, at 0 {unit}, is better than every later one.", unit=runs.unit
        )
    return turn


def _without_gain(result: Extrapolation) -> Extrapolation:
    """A run that has turned stays at its last score, between its best one and its decline carried on."""
    if result.turn is None:
        return result
    seen, metric, perfect = result.measured, result._metric, result._perfect
    score = np.interp(result.sizes, seen.sizes, seen.score)
    slope = (seen.score[-1] - result.turn.score) / max(seen.sizes[-1] - result.turn.at, 1)
    further = np.maximum(result.sizes - seen.sizes[-1], 0)
    worst = score + slope * further
    worst = worst.clip(0, perfect) if metric.bounded else worst
    low, high = np.sort([np.where(further, result.turn.score, score), worst], axis=0)
    return replace(result, score=score, score_low=low, score_high=high, next_narrowing=0.0)


def _with_target(result: Extrapolation, target: float, chance: float) -> Extrapolation:
    if result.turn is None:
        return replace(result, needed=(result.labels_needed(score=target, chance=chance),))
    is_met = _least_loss(result) <= result._metric.score(result._as_fraction(target))
    wording = "At its best{whose}, the run " + ("meets" if is_met else "falls short of") + " {target:g}."
    decide("target", wording, whose=f" in {result.name}" if result.name else "", target=target)
    return result


def _least_loss(result: Extrapolation) -> float:
    """At the largest size; or at the turn, where one would stop."""
    score = result.turn.score if result.turn else result.score[result.sizes.argmax()]
    return float(result._metric.score(score / result._perfect))


def _read(
    sizes: Any,
    scores: Any,
    train_scores: Any,
    columns: reading.Columns,
    test_rows: int | None,
    metric: str | None,
    options: ReadOptions,
) -> reading.Runs:
    if isinstance(getattr(sizes, "history", None), dict):  # what Keras's `fit` returns
        sizes = sizes.history
    if isinstance(sizes, list) and sizes and all(isinstance(run, Mapping) for run in sizes):
        sizes = {key: [run.get(key) for run in sizes] for one in sizes for key in one}
    if scores is not None:
        return reading.from_arrays(sizes, scores, train_scores, test_rows, metric)
    if isinstance(sizes, tuple) and len(sizes) in (3, 5):
        return reading.from_arrays(sizes[0], sizes[2], sizes[1], test_rows, metric)
    if (
        files.is_path(sizes) or tables.is_frame(sizes) or isinstance(sizes, Mapping)
    ) and train_scores is None:
        return reading.from_table(sizes, columns, test_rows, metric, options)
    raise InputError("Give sizes and scores; or alone a table of runs, or what learning_curve returns.")


def _check(runs: reading.Runs, better: str | None, cost_per_label: float | None) -> None:
    if runs.metric is None and better is None:
        raise InputError(
            f"{runs.name} does not say which metric the scores are in. Give it, as in "
            f"{option('metric', 'accuracy')}, error_rate or loss."
        )
    if runs.unit not in UNITS:
        raise InputError(f"{option('unit')} must be one of {listing(UNITS)}, not {runs.unit!r}.")
    if cost_per_label is not None and runs.unit != "rows":
        raise InputError(f"The sizes are {runs.unit}, and no labels. Leave out {option('cost_per_label')}.")


def _at(curve: Curve, metric: Metric, sizes: Array, perfect: int, cost: float | None) -> dict[str, Any]:
    """The fields that depend on the sizes. The next run costs at most half as much as the largest of them."""
    least = LEAST.get(metric.name, -np.inf)
    score, low, high = (
        np.maximum(perfect * values, least) for values in in_scores(curve.band(sizes), metric)
    )
    goal = sizes.max()
    runs = sorted({max(round(curve.rows * factor), 1) for factor in NEXT_FACTORS})
    gains = {size: needed.narrowing(curve, size, goal) for size in runs if size <= max(goal / 2, curve.rows)}
    best = max(gains, key=gains.__getitem__)
    return {
        "sizes": sizes,
        "score": score,
        "score_low": low,
        "score_high": high,
        "cost": needed.price(sizes, curve.rows, cost),
        "next_size": best,
        "next_narrowing": gains[best],
    }


def _beside(first: Extrapolation, others: list[Extrapolation]) -> Extrapolation:
    size = first.sizes.max()
    compared = (
        one
        if one.turn or first.turn
        else replace(one, chance_better=one._curve.chance_below(first._curve, size))
        for one in others
    )
    return replace(first, others=tuple(compared))


def _warn(curve: Curve, name: str, goal: int, unit: str) -> None:
    whose = f" of {name}" if name else ""
    if found := oddity(curve.seen):
        wording = (
            "The score{whose} {oddity}. Check the metric, and that every run trained to the end and was "
            "scored on the same rows. More runs at each size will help."
        )
        warn("odd-curve", wording, whose=whose, oddity=found.value)
    if goal > FAR * curve.rows:
        wording = (
            "{goal:,} {unit} are over {far} times the largest run{whose}, which is past what the curve model "
            "was checked on."
        )
        warn("far-ahead", wording, goal=goal, unit=unit, far=FAR, whose=whose)
