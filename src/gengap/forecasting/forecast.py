"""What would more labels buy, and how many does a target need?"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Unpack

import numpy as np

from gengap.arrays import Array
from gengap.curves.curve import Curve
from gengap.errors import Caution, InputError
from gengap.forecasting import needed
from gengap.forecasting.backtest import Backtest, run_backtest
from gengap.forecasting.cautions import forecast_cautions, why_unclear
from gengap.forecasting.curves import Curves, ScoreCurve
from gengap.forecasting.needed import LabelsNeeded
from gengap.forecasting.repeats import repeats_of
from gengap.forecasting.shift import unshifted
from gengap.formats.options import Columns, Horizon, PerRow, SplitChoice
from gengap.formats.tables import Table
from gengap.intake import Options, RareOptions, Request, checks, take_in
from gengap.intake.arguments import as_row_counts, check_amount, check_optional_budget
from gengap.intake.opening import open_training
from gengap.intake.runs import check_not_runs
from gengap.learners.auto import Trial
from gengap.learners.base import Fit, Settings
from gengap.learners.capabilities import LeastSquares, Predicted, own_curve
from gengap.learners.choice import choose
from gengap.learners.kept import prepare_folder
from gengap.learners.measured import positive_name
from gengap.learners.tuned import Tuned, tuned_score
from gengap.learners.unseen import Unseen
from gengap.learners.validation import pilot_of, validate
from gengap.metrics.intervals import Interval
from gengap.metrics.table import ACCURACY, ERROR, Metric
from gengap.notes import decide, decisions, recording
from gengap.results import Result
from gengap.runner.clock import Clock
from gengap.runner.pool import optional_pool
from gengap.samples.task import Task
from gengap.seeds import seeded
from gengap.storage.atomic import PathLike

DEFAULT_FACTORS = (2, 4, 8, 16)


@dataclass(frozen=True)
class Forecast(Result):
    """The answer of `forecast`. Its arrays have one estimate for each of `sizes`.

    Attributes:
        data, model, learner, task, metric, positive, level: what was forecast, and at which coverage.
        rows, pilot_groups, features: the pilot's distinct rows, its groups if it has any, and its width.
        split, trial: as in `Analysis`.
        sizes, groups: total numbers of labelled rows, and of the groups that they would come in.
        score, score_low, score_high: the forecast in the metric, with its interval.
        test_error, low, high: the same in squared error.
        accuracy, accuracy_low, accuracy_high: the same in accuracy, for classes.
        cost, cost_per_label: the price of the labels beyond the pilot's, and of one.
        needed: the `LabelsNeeded` for each target that was given.
        unclear, next_rows: why the pilot cannot tell, if so; and how many rows to label before asking again.
        pilot_score, pilot_score_interval, pilot_error, pilot_accuracy: the pilot's, on held-out rows.
        pilot_train_score: its score on its own training rows.
        tuned: its `score` at another `threshold`, where one is clearly better.
        baseline_score, baseline_error, baseline_accuracy: those of the best constant answer.
        measured: the refits on parts of the pilot, as a `ScoreCurve`.
        shift_cost: what later rows or the test set lose by a shift, in the metric's units. More of the same
            labels do not reduce it.
        backtest: the `Backtest`, if one was asked for.
        train_error, gap: for ridge, in squared error.
        ridge, ridge_low, ridge_high: for ridge, the best `alpha` and the range within 1% of its error.
        tail_from: for ridge, the size from which the assumed spectrum changes the forecast by 2%.
        warnings, notes: as in `Analysis`.
    """

    data: str
    model: str | None
    learner: str
    task: str
    metric: str
    positive: str | None
    rows: int
    pilot_groups: int | None
    features: int
    level: float
    split: Unseen
    trial: Trial | None
    pilot_score: float
    pilot_score_interval: Interval
    pilot_train_score: float
    pilot_error: float
    pilot_accuracy: float | None
    tuned: Tuned | None
    baseline_score: float
    baseline_error: float
    baseline_accuracy: float | None
    measured: ScoreCurve
    shift_cost: float | None
    unclear: str | None
    next_rows: int
    cost_per_label: float | None
    sizes: Array
    groups: Array | None
    cost: Array | None
    score: Array
    score_low: Array
    score_high: Array
    test_error: Array
    low: Array
    high: Array
    accuracy: Array | None
    accuracy_low: Array | None
    accuracy_high: Array | None
    train_error: Array | None
    gap: Array | None
    ridge: Array | None
    ridge_low: Array | None
    ridge_high: Array | None
    tail_from: float
    needed: tuple[LabelsNeeded, ...]
    backtest: Backtest | None
    warnings: tuple[Caution, ...]
    notes: tuple[str, ...]
    _curves: Curves = field(repr=False, compare=False)

    def at(self, sizes: Any) -> "Forecast":
        """The same forecast at other sizes, with no refitting."""
        return replace(
            self, **_at(self._curves, as_row_counts(sizes), self.pilot_groups, self.cost_per_label)
        )

    @property
    def rows_per_group(self) -> float | None:
        return self.pilot_groups and self.rows / self.pilot_groups

    def _target(
        self, score: float | None, squared_error: float | None, accuracy: float | None
    ) -> tuple[Curve, Metric, float, float | None]:
        """The curve that a target is on, its metric, its value, and the best constant answer's."""
        curves = self._curves
        if [score, squared_error, accuracy].count(None) != 2:
            raise InputError("Give exactly one of score, squared_error and accuracy.")
        if score is not None:
            return curves.chosen, curves.metric, score, self.baseline_score
        if squared_error is not None:
            return curves.errors, ERROR, squared_error, self.baseline_error
        if curves.rates is None or accuracy is None:
            raise InputError("Accuracy needs classes, but this is regression. Give a target squared error.")
        return curves.rates, ACCURACY, accuracy, self.baseline_accuracy

    def chance_of(
        self,
        *,
        score: float | None = None,
        squared_error: float | None = None,
        accuracy: float | None = None,
        sizes: Any = None,
    ) -> Array:
        """The chance of a target or better, at each size. By default at `self.sizes`."""
        curve, metric, target, _ = self._target(score, squared_error, accuracy)
        return needed.chance_of(curve, metric, target, self.sizes if sizes is None else as_row_counts(sizes))

    def labels_needed(
        self,
        *,
        score: float | None = None,
        squared_error: float | None = None,
        accuracy: float | None = None,
        chance: float = 0.5,
    ) -> LabelsNeeded:
        """How many labelled rows give a score, a squared error or an accuracy so much of a chance."""
        target = self._target(score, squared_error, accuracy)
        return needed.labels_needed(*target, chance, self.cost_per_label, self.rows_per_group)


def _at(curves: Curves, sizes: Array, groups: int | None, cost_per_label: float | None) -> dict[str, Any]:
    """The fields that have one value a size. New groups are taken to be as large as the pilot's."""
    rows = curves.chosen.rows
    counts = np.ceil(sizes * (groups / rows) - 1e-9).astype(np.int64) if groups else None
    return {**curves.at(sizes), "groups": counts, "cost": needed.price(sizes, rows, cost_per_label)}


@seeded
@recording()
def forecast(
    X: Any,
    y: Any = None,
    *,
    sizes: Collection[int] | int | None = None,
    target: Columns = None,
    groups: PerRow = None,
    time: PerRow = None,
    horizon: Horizon = None,
    split: SplitChoice = None,
    sample_weight: PerRow = None,
    ignore: Columns = None,
    learner: Any = None,
    model: Any = None,
    metric: str | Callable[..., float] | None = None,
    positive: Any = None,
    threshold: float | None = None,
    task: Task = "auto",
    level: float = 0.9,
    unlabelled: Any = None,
    target_score: float | None = None,
    target_error: float | None = None,
    target_accuracy: float | None = None,
    chance: float = 0.5,
    cost_per_label: float | None = None,
    backtest: bool = False,
    standardize: bool = False,
    seed: int = 0,
    time_budget: float | None = None,
    out: PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    **options: Unpack[RareOptions],
) -> Forecast:
    """Estimate how a learner would do with more labelled rows, and how many a target score needs.

    Args:
        X, y: the pilot, which is the rows that are labelled so far. Or, as X alone, a whole data set.
        sizes: total numbers of labelled rows. By default 2, 4, 8 and 16 times the pilot's.
        unlabelled: more inputs without labels, from which ridge reads the spectrum.
        target_score: plan the labels for this value of the metric. The plan is in the result's `needed`.
        target_error, target_accuracy: the same for a squared error or an accuracy, whatever the metric.
        chance: the probability with which a plan reaches its target.
        cost_per_label: give each size and each plan a price.
        backtest: also forecast from an eighth of the rows, and check that against the rest.

    The other options are those of `analyze`.

    Returns:
        A `Forecast`. It is an estimate, never a guarantee.

    Example:
        >>> from sklearn.datasets import load_digits
        >>> X, y = load_digits(return_X_y=True)
        >>> result = forecast(X[::6], y[::6], sizes=[1800], learner="ridge")
        >>> bool(result.low[0] < 0.33 < result.high[0])  # the squared error that all 1,797 rows really give
        True
    """
    reading = Options(target=target, ignore=ignore, sample_weight=sample_weight, **options)
    reading |= Options(groups=groups, time=time, horizon=horizon, split=split)
    settings = Settings(level, seed, standardize=standardize, out=prepare_folder(out))
    check_optional_budget(time_budget)
    needed.check_chance(chance)
    check_amount("cost_per_label", cost_per_label)
    wanted = None if sizes is None else as_row_counts(sizes)
    chosen, backbone = choose(learner, model, reading)
    request = Request(
        train=X if y is None else (X, y),
        unlabelled=unlabelled,
        model=backbone,
        task=task,
        metric=metric,
        positive=positive,
        threshold=threshold,
        demands=chosen.demands,
        standardize=standardize,
        options=reading,
    )
    if task == "auto" and backbone is None and learner in (None, "auto"):
        request = _unless_runs(request)
    with optional_pool(workers, scheduler) as pool:
        rows = take_in(replace(request, pool=pool))
        if target_score is not None:
            needed.check_target(rows.metric, target_score)  # before the long work
        settings = replace(settings, metric=rows.metric, pool=pool, unlabelled=rows.unlabelled)
        validated = validate(chosen, pilot_of(rows), replace(settings, clock=Clock(time_budget)))
        fit = validated.fit
        name = backbone.name if backbone else None
        unseen = validated.unseen  # before the repeats, which use up a time budget
        result = forecast_from(
            fit, wanted, name, backtest, unshifted=unshifted(validated), repeats=repeats_of(fit)
        )
        result = replace(result, split=unseen, trial=fit.trial, cost_per_label=cost_per_label)
        result = replace(result, cost=needed.price(result.sizes, result.rows, cost_per_label))
    if unlabelled is not None and not own_curve(fit, rows.metric):
        decide("unlabelled", "The unlabelled rows are not used: they inform only the theory of ridge.")
    targets = {"score": target_score, "squared_error": target_error, "accuracy": target_accuracy}
    given = [{name: value} for name, value in targets.items() if value is not None]
    plans = tuple(result.labels_needed(**target, chance=chance) for target in given)
    rows.warn_of_seen_rows()
    of_pilot = pilot_cautions(fit)
    warnings = (*result.warnings, *decisions().warnings(), *of_pilot)
    return replace(result, needed=plans, warnings=warnings, notes=decisions().notes())


def _unless_runs(request: Request) -> Request:
    """A table of training runs was meant for `extrapolate`."""
    opened = open_training(request.train, request.reading)
    if isinstance(opened.train.inputs, Table):
        check_not_runs(opened.train.inputs)
    return replace(request, train=opened)


def pilot_cautions(fit: Fit) -> list[Caution]:
    samples = fit.samples
    of_features = fit.cautions() if isinstance(fit, LeastSquares) else ()
    with recording() as found:
        checks.of_losses(fit.held_out, samples.split.scored(samples), samples.targets.variance)
    return [*(caution for caution in of_features if caution.code != "interpolation-peak"), *found.warnings()]


def forecast_from(
    fit: Fit,
    sizes: Array | None,
    model: str | None,
    backtest: bool = False,
    with_points: bool = False,
    unshifted: Fit | None = None,
    repeats: Iterable[Fit] = (),
) -> Forecast:
    """`fit` must be of distinct rows. A curve that needs no refits gets them only `with_points`."""
    tuned = fit.retuned() if isinstance(fit, Predicted) else fit
    with_points = (with_points and tuned is fit) or not own_curve(tuned, fit.settings.metric)
    fit = tuned
    samples = fit.samples
    metric = fit.settings.metric
    held = fit.held_out
    last = fit.last_point(metric)
    tested = run_backtest(fit) if backtest else None
    curves = Curves.of(fit, unshifted, list(repeats))  # last, so that they get only the time that is left
    sizes = len(samples) * np.array(DEFAULT_FACTORS) if sizes is None else sizes
    groups = None if samples.held_groups is None or samples.split.kind == "blocks" else samples.units
    unclear = why_unclear(fit, curves, sizes)
    next_rows = needed.next_rows(curves.chosen, sizes.max())
    missed = [Caution("backtest-missed", tested.verdict)] if tested and tested.missed else []
    return Forecast(
        data=samples.name,
        model=model,
        learner=fit.learner.name,
        task=samples.task,
        metric=metric.name,
        positive=positive_name(metric, samples.targets.classes),
        rows=len(samples),
        pilot_groups=groups,
        features=fit.features,
        level=fit.settings.level,
        split=Unseen.of(fit),
        trial=None,
        pilot_score=metric.score(last.test),
        pilot_score_interval=Interval(*metric.scores(last.low, last.high)),
        pilot_train_score=metric.score(last.train),
        pilot_error=fit.estimate(ERROR).loss,
        pilot_accuracy=None if held.correct is None else 1 - fit.estimate(ACCURACY.deciding_as(metric)).loss,
        tuned=tuned_score(fit),
        baseline_score=metric.score(metric.baseline(held.truth, held.weights)),
        baseline_error=ERROR.baseline(held.truth, held.weights),
        baseline_accuracy=None if held.correct is None else 1 - ACCURACY.baseline(held.truth, held.weights),
        measured=ScoreCurve.of([*fit.points(metric)[:-1], last] if with_points else [last], metric),
        shift_cost=curves.chosen.shift_share * last.test or None,
        unclear=unclear,
        next_rows=next_rows,
        cost_per_label=None,
        **_at(curves, sizes, groups, None),
        tail_from=curves.errors.tail_from(),
        needed=(),
        backtest=tested,
        warnings=(*forecast_cautions(fit, unclear, next_rows, unshifted is not None), *missed),
        notes=(),
        _curves=curves,
    )
