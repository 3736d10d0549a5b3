"""What would more labels buy a learner of which only a few runs are known?"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Unpack

import numpy as np

from gengap.arrays import Array
from gengap.curves.curve import Curve
from gengap.curves.observed import Observed, oddity
from gengap.errors import Caution, InputError, option
from gengap.forecasting.curves import ScoreCurve, in_scores
from gengap.forecasting.forecast import DEFAULT_FACTORS
from gengap.forecasting.needed import LabelsNeeded, labels_needed
from gengap.forecasting.run_losses import Losses, interval_of, losses_of, observed_in
from gengap.formats import files, tables
from gengap.formats.options import ReadOptions, check_options
from gengap.intake import runs as reading
from gengap.intake.arguments import as_row_counts, check_level
from gengap.intake.run_columns import run_metric
from gengap.metrics.table import Metric
from gengap.notes import Notes, recording
from gengap.results import Result

NEXT_FACTORS = (0.25, 0.5, 1, 2, 4)  # of the largest size so far
LEAST = {"perplexity": 1.0}
FAR = 100  # times the largest size; the calibration reaches 64


@dataclass(frozen=True)
class Extrapolation(Result):
    """The answer of `extrapolate`, with one value a size. docs/extrapolate.md describes every field."""

    data: str
    metric: str
    better: str  # "higher" or "lower"
    percent: bool  # whether the scores, here as in the runs, are in per cent
    runs: int
    test_rows: int | None
    level: float
    measured: ScoreCurve
    sizes: Array
    score: Array
    score_low: Array
    score_high: Array
    next_size: int  # the run that would narrow the interval at the largest of `sizes` most
    next_narrowing: float  # by this share of its width, if it came out as forecast
    needed: tuple[LabelsNeeded, ...]
    warnings: tuple[Caution, ...]
    notes: tuple[str, ...]
    _curve: Curve = field(repr=False, compare=False)

    def at(self, sizes: Any) -> "Extrapolation":
        """The same forecast at other sizes."""
        metric = run_metric(self.metric, self.better)
        return replace(self, **_at(self._curve, metric, as_row_counts(sizes), 100 if self.percent else 1))

    def labels_needed(self, *, score: float) -> LabelsNeeded:
        """How many labelled rows reach a score, in the units of the runs."""
        metric = run_metric(self.metric, self.better)
        if not self.percent:
            need = labels_needed(self._curve, metric, score, None)
            if score < (least := LEAST.get(metric.name, -np.inf)):
                raise InputError(f"No {metric.title} is below {least:g}.")
            return need
        if not isinstance(score, int | float | np.number) or not 0 <= score <= 100:
            raise InputError(
                f"The target {metric.title} must be in per cent, as the runs are, not {score!r}."
            )
        as_fraction = metric.rises and score <= 1 < self.measured.score.min()
        need = labels_needed(self._curve, metric, score if as_fraction else score / 100, None)
        return replace(
            need,
            target=100 * need.target if as_fraction else float(score),
            floor=100 * need.floor,
            floor_low=100 * need.floor_low,
            floor_high=100 * need.floor_high,
        )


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
    better: Literal["higher", "lower"] | None = None,
    percent: bool | None = None,
    size_column: str | None = None,
    score_column: str | None = None,
    train_column: str | None = None,
    level: float = 0.9,
    **options: Unpack[ReadOptions],
) -> Extrapolation:
    """Continue the measured learning curve of any learner.

    Args:
        sizes, scores: each run's number of training rows, and its score on unseen rows. A repeated
            size is another run, as is each column of a matrix of scores. Or, as `sizes` alone, a path, a
            data frame or a mapping of columns, or what scikit-learn's `learning_curve` returns.
        metric: such as "accuracy", "error_rate" or "loss". A table's column may name it.
        to: the numbers of rows to forecast. By default 2, 4, 8 and 16 times the largest size.
        train_scores: each run's score on its own training rows. The gap says how much is left to gain.
        test_rows: how many rows each score was measured on, which gives its noise.
        target_score: put the answer of `labels_needed` in the result.
        better: for a metric that gengap does not know: "higher", toward 1, or "lower", toward 0.
        percent: whether the scores are in per cent. By default they are if any is above 1.
        size_column, score_column, train_column: by default found by their names.
        options: how to read a file, such as `delimiter` (docs/inputs.md).

    >>> result = extrapolate([250, 500, 1000, 2000], [0.31, 0.26, 0.22, 0.19], metric="error_rate", to=[8000])
    >>> bool(0.1 < result.score_low[0] < result.score[0] < 0.19)
    True
    """
    check_level(level)
    check_options(options)
    notes = Notes()
    if isinstance(sizes, list) and sizes and all(isinstance(run, Mapping) for run in sizes):
        sizes = {key: [run.get(key) for run in sizes] for one in sizes for key in one}
    if scores is not None:
        runs = reading.from_arrays(sizes, scores, train_scores, test_rows, metric)
    elif isinstance(sizes, tuple) and len(sizes) in (3, 5):
        runs = reading.from_arrays(sizes[0], sizes[2], sizes[1], test_rows, metric)
    elif (
        files.is_path(sizes) or tables.is_frame(sizes) or isinstance(sizes, Mapping)
    ) and train_scores is None:
        columns = reading.Columns(size_column, score_column, train_column)
        runs = reading.from_table(sizes, columns, test_rows, metric, options, notes)
    else:
        raise InputError("Give sizes and scores; or alone a table of runs, or what learning_curve returns.")
    if runs.metric is None and better is None:
        raise InputError(
            f"{runs.name} does not say which metric the scores are in. Give it, as in "
            f"{option('metric', 'accuracy')}, error_rate or loss."
        )
    chosen = run_metric(str(runs.metric or "score"), better)
    losses = losses_of(runs, chosen, percent, notes)
    seen = observed_in(losses, chosen, level, notes)
    curve = _curve(seen)
    wanted = curve.rows * np.array(DEFAULT_FACTORS) if to is None else as_row_counts(to)
    result = Extrapolation(
        data=runs.name,
        metric=chosen.name,
        better="higher" if chosen.rises else "lower",
        percent=losses.unit > 1,
        runs=len(losses.sizes),
        test_rows=losses.test_rows,
        level=level,
        measured=_measured(seen, losses, chosen),
        **_at(curve, chosen, wanted, losses.unit),
        needed=(),
        warnings=(*_odd(seen), *runs.cautions, *_too_far(curve, wanted)),
        notes=notes.texts(),
        _curve=curve,
    )
    return (
        result
        if target_score is None
        else replace(result, needed=(result.labels_needed(score=target_score),))
    )


def _curve(seen: Observed) -> Curve:
    return Curve(seen, int(seen.sizes[-1]))  # the noise is taken as known


def _measured(seen: Observed, losses: Losses, metric: Metric) -> ScoreCurve:
    """Without the number of test rows, the ends are the worst and the best run."""
    if losses.test_rows is None:
        ends = [
            (losses.test[losses.sizes == size].min(), losses.test[losses.sizes == size].max())
            for size in seen.sizes
        ]
    else:
        ends = [interval_of(loss, metric, losses.test_rows, seen.level) for loss in seen.test]
    low, high = metric.scores(*np.array(ends).T)
    train = None if seen.train is None else losses.unit * metric.score(seen.train)
    return ScoreCurve(
        seen.sizes.astype(np.int64),
        train,
        losses.unit * metric.score(seen.test),
        losses.unit * low,
        losses.unit * high,
    )


def _at(curve: Curve, metric: Metric, sizes: Array, unit: int) -> dict[str, Any]:
    least = LEAST.get(metric.name, -np.inf)
    score, low, high = (np.maximum(unit * values, least) for values in in_scores(curve.band(sizes), metric))
    size, narrowing = _next_run(curve, sizes.max())
    return {
        "sizes": sizes,
        "score": score,
        "score_low": low,
        "score_high": high,
        "next_size": size,
        "next_narrowing": narrowing,
    }


def _with_run(curve: Curve, size: float) -> Observed:
    """The runs, and one more that comes out as forecast."""
    seen = curve.seen
    if size in seen.sizes:
        return replace(seen, runs=seen.runs + 1 / min(len(seen.sizes), 3))
    loss = curve.band(np.array([size])).estimate.item()
    at = int(np.searchsorted(seen.sizes, size))
    train = None if seen.train is None else np.insert(seen.train, at, np.interp(size, seen.sizes, seen.train))
    high = seen.high
    if high is not None and at == len(seen.sizes):
        high = loss * high / np.exp(seen.logs[-1])
    return replace(
        seen,
        sizes=np.insert(seen.sizes, at, size),
        test=np.insert(seen.test, at, loss),
        train=train,
        high=high,
    )


def _next_run(curve: Curve, goal: float) -> tuple[int, float]:
    """Of the sizes that cost at most half as much as the goal itself, and are at most 4 times the largest."""

    def width(one: Curve) -> float:
        band = one.band(np.array([goal]))
        return float((band.high - band.low).item())

    sizes = {max(round(curve.rows * factor), 1) for factor in NEXT_FACTORS}
    widths = {
        size: width(_curve(_with_run(curve, size))) for size in sizes if size <= max(goal / 2, curve.rows)
    }
    best = min(sorted(widths), key=widths.__getitem__)
    return best, max(1 - widths[best] / (width(curve) or 1), 0.0)


def _odd(seen: Observed) -> Iterator[Caution]:
    if found := oddity(seen):
        yield Caution(
            "odd-curve",
            f"The score {found.value}, so the interval is wider. Check the metric, and that every run "
            "trained to the end and was scored on the same rows. More runs at each size will help.",
        )


def _too_far(curve: Curve, sizes: Array) -> Iterator[Caution]:
    if sizes.max() > FAR * curve.rows:
        yield Caution(
            "far-ahead",
            f"{sizes.max():,} rows are over {FAR} times the largest run, which is past what the curve model "
            "was checked on.",
        )
