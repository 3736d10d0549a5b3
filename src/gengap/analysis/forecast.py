"""What would more labels buy, and how many does a target need?"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Unpack

import numpy as np

from gengap.analysis import checks, network
from gengap.analysis.arguments import as_row_counts, check_level, check_seed
from gengap.analysis.backtest import Backtest, run_backtest
from gengap.analysis.fitting import Fit
from gengap.analysis.loading import FeatureLoader, Options
from gengap.analysis.pilot import outlook
from gengap.analysis.problem import prepare
from gengap.analysis.result import Result
from gengap.arrays import Array
from gengap.data.dataset import Dataset
from gengap.data.targets import Task
from gengap.errors import Caution, InputError
from gengap.theory.outlook import Outlook, first_crossing

DEFAULT_FACTORS = (2, 4, 8, 16)
WIDEST_USEFUL = 3  # an interval whose ends differ by a larger factor tells nothing
FEWEST_UNITS = 20


@dataclass(frozen=True)
class LabelsNeeded:
    """Total numbers of labelled rows, the pilot's included. A number is infinite where none suffices."""

    metric: str  # "squared_error" or "accuracy"
    target: float
    reachable: bool  # by the central estimate
    estimate: float
    low: float
    high: float
    floor: float  # the metric with unlimited labels
    floor_low: float
    floor_high: float


@dataclass(frozen=True)
class Forecast(Result):
    """The answer of `forecast`: estimates, with one value a size. docs/forecast.md describes every field."""

    data: str
    task: str
    rows: int  # distinct rows of the pilot
    features: int
    level: float
    pilot_error: float
    pilot_accuracy: float | None
    sizes: Array
    test_error: Array
    low: Array
    high: Array
    train_error: Array
    gap: Array
    ridge: Array  # scikit-learn's `alpha`
    ridge_low: Array  # the range within 1% of the least error
    ridge_high: Array
    accuracy: Array | None
    accuracy_low: Array | None
    accuracy_high: Array | None
    tail_from: float  # from this size on, the forecast rests on an assumed tail
    needed: tuple[LabelsNeeded, ...]
    backtest: Backtest | None
    warnings: tuple[Caution, ...]
    notes: tuple[str, ...]
    _outlook: Outlook = field(repr=False, compare=False)

    def labels_needed(
        self, *, squared_error: float | None = None, accuracy: float | None = None
    ) -> LabelsNeeded:
        """How many labelled rows reach a squared error, or an accuracy between 0 and 1."""
        sizes = self._outlook.sweep()
        if squared_error is not None and accuracy is None:
            if not 0 <= squared_error < np.inf:
                raise InputError(
                    f"The target squared error must be a number, at least 0, not {squared_error}."
                )
            metric, target, sign, band = "squared_error", squared_error, 1, self._outlook.errors(sizes)
        elif accuracy is not None and squared_error is None:
            if self.accuracy is None:
                raise InputError(
                    "Accuracy needs classes, but this is regression. Give a target squared error."
                )
            if not 0 < accuracy <= 1:
                raise InputError(
                    f"The target accuracy must lie between 0 and 1, such as 0.85, not {accuracy}."
                )
            metric, target, sign, band = "accuracy", accuracy, -1, self._outlook.accuracies(sizes)
        else:
            raise InputError("Give exactly one of squared_error and accuracy.")
        estimate = first_crossing(sizes, sign * (band[0] - target))
        # Far below the pilot's size the band widens again, which must not count as reaching the target.
        hopeful = sign * ((band[1] if sign > 0 else band[2]) - target)
        unmet = np.flatnonzero((hopeful > 0) & (sizes <= min(self.rows, estimate)))
        start = unmet[-1] if len(unmet) else 0
        low = first_crossing(sizes[start:], hopeful[start:])
        high = first_crossing(sizes, sign * ((band[2] if sign > 0 else band[1]) - target))
        floor, floor_low, floor_high = (float(values[-1]) for values in band)
        return LabelsNeeded(
            metric, float(target), estimate < np.inf, estimate, low, high, floor, floor_low, floor_high
        )


def forecast(
    X: Any,
    y: Any = None,
    *,
    sizes: Any = None,
    model: Any = None,
    task: Task = "auto",
    level: float = 0.9,
    unlabelled: Any = None,
    target_error: float | None = None,
    target_accuracy: float | None = None,
    backtest: bool = False,
    standardize: bool = False,
    seed: int = 0,
    **options: Unpack[Options],
) -> Forecast:
    """Estimate how a ridge last layer would do with other numbers of labelled rows.

    Args:
        X, y: the pilot; or, as X alone, a path, a data frame or a loader.
        sizes: total numbers of labelled rows. By default 2, 4, 8 and 16 times the pilot's.
        level: the coverage of every interval.
        unlabelled: more inputs without labels, from which the spectrum is read.
        target_error, target_accuracy: put the answers of `labels_needed` in the result.
        backtest: also forecast from an eighth of the rows, and check that against the rest.
        model, task, standardize, seed, options: as in `analyze`.

    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> result = forecast(X[::6], y[::6], sizes=[1800])
    >>> bool(result.low[0] < 0.33 < result.high[0])  # what all 1,797 rows really give
    True
    """
    check_level(level)
    check_seed(seed)
    wanted, loader = (
        None if sizes is None else as_row_counts(sizes),
        FeatureLoader(options, model, standardize),
    )
    problem, _, cautions = prepare(loader.training(X if y is None else (X, y)), None, task, loader.notes)
    cautions += network.cautions(None, loader.head(problem))
    extra, fit = loader.unlabelled(unlabelled), Fit(problem.distinct())
    result = forecast_from(fit, wanted, level, seed, backtest, extra)
    targets = {"squared_error": target_error, "accuracy": target_accuracy}
    return replace(
        result,
        needed=tuple(
            result.labels_needed(**{name: value}) for name, value in targets.items() if value is not None
        ),
        warnings=(*result.warnings, *cautions, *pilot_cautions(fit)),
        notes=loader.all_notes(),
    )


def pilot_cautions(fit: Fit) -> list[Caution]:
    system, data = fit.system, fit.problem.data
    return [
        *checks.of_features(system, data.inputs.width, None),
        *checks.of_losses(fit.at(fit.best_ridge).held_out.losses, data, system.target_variance),
    ]


def forecast_from(
    fit: Fit, sizes: Array | None, level: float, seed: int, backtest: bool, unlabelled: Dataset | None = None
) -> Forecast:
    view, problem = outlook(fit, level, seed, unlabelled), fit.problem
    sizes = len(problem) * np.array(DEFAULT_FACTORS) if sizes is None else sizes
    (test, low, high), train = view.errors(sizes), view.train_errors(sizes)
    accuracy, ridge = (None, None, None) if view.rate is None else view.accuracies(sizes), view.ridges(sizes)
    return Forecast(
        data=problem.data.name,
        task=problem.task,
        rows=len(problem),
        features=problem.data.inputs.width,
        level=level,
        pilot_error=view.error,
        pilot_accuracy=None if view.rate is None else 1 - view.rate,
        sizes=sizes,
        test_error=test,
        low=low,
        high=high,
        train_error=train,
        gap=test - train,
        ridge=ridge[0],
        ridge_low=ridge[1],
        ridge_high=ridge[2],
        accuracy=accuracy[0],
        accuracy_low=accuracy[1],
        accuracy_high=accuracy[2],
        tail_from=view.tail_from(),
        needed=(),
        backtest=run_backtest(fit, level, seed) if backtest else None,
        warnings=tuple(_doubts(fit, view, sizes[high > WIDEST_USEFUL * low]))[:1],
        notes=(),
        _outlook=view,
    )


def _doubts(fit: Fit, view: Outlook, vague: Array) -> Iterator[Caution]:
    variance, rows = fit.system.target_variance, view.rows
    reasons = {
        "its target never changes": not variance,
        f"it has only {view.units} independent rows or groups": view.units < FEWEST_UNITS,
        "the features do no better than the target's mean so far": view.error
        > 0.99 * variance * (rows / (rows - 1)) ** 2,
        f"at {min(vague, default=0):,} rows the interval spans more than a factor of {WIDEST_USEFUL}": len(
            vague
        )
        and view.error > 1e-12 * variance,
    }
    for reason, applies in reasons.items():
        if applies:
            yield Caution(
                "cannot-tell",
                f"This pilot cannot tell what more labels would buy: {reason}. Label more rows first.",
            )
