"""What would more labels buy, and how many does a target need?"""

from dataclasses import dataclass, field, replace
from typing import Any, Unpack

import numpy as np

from gengap.arrays import Array
from gengap.data.targets import Task
from gengap.errors import Caution, InputError
from gengap.forecasting.backtest import Backtest, run_backtest
from gengap.forecasting.needed import LabelsNeeded, rows_needed
from gengap.intake import Options, Request, checks, take_in
from gengap.intake.arguments import as_row_counts
from gengap.learners.base import Fit, Settings
from gengap.learners.ridge import RidgeLearner
from gengap.results import Result
from gengap.theory.curves import LARGEST_SIZE, Curve

DEFAULT_FACTORS = (2, 4, 8, 16)
WIDEST_USEFUL = 3  # an interval whose ends differ by a larger factor tells nothing
FEWEST_UNITS = 20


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
    _errors: Curve = field(repr=False, compare=False)
    _rates: Curve | None = field(repr=False, compare=False)

    def at(self, sizes: Any) -> "Forecast":
        """The same forecast at other sizes, with no refitting."""
        return replace(self, **_at(self._errors, self._rates, as_row_counts(sizes)))

    def labels_needed(
        self, *, squared_error: float | None = None, accuracy: float | None = None
    ) -> LabelsNeeded:
        """How many labelled rows reach a squared error, or an accuracy between 0 and 1."""
        limit = np.array([LARGEST_SIZE])
        if squared_error is not None and accuracy is None:
            if not 0 <= squared_error < np.inf:
                raise InputError(
                    f"The target squared error must be a number, at least 0, not {squared_error}."
                )
            rows = rows_needed(self._errors, squared_error)
            floor = [values.item() for values in self._errors.band(limit)]
            return LabelsNeeded("squared_error", float(squared_error), rows[0] < np.inf, *rows, *floor)
        if accuracy is None or squared_error is not None:
            raise InputError("Give exactly one of squared_error and accuracy.")
        if self._rates is None:
            raise InputError("Accuracy needs classes, but this is regression. Give a target squared error.")
        if not 0 < accuracy <= 1:
            raise InputError(f"The target accuracy must lie between 0 and 1, such as 0.85, not {accuracy}.")
        rows = rows_needed(self._rates, 1 - accuracy)
        estimate, high, low = (1 - values.item() for values in self._rates.band(limit))
        return LabelsNeeded("accuracy", float(accuracy), rows[0] < np.inf, *rows, estimate, low, high)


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
    settings = Settings(level, seed)
    wanted = None if sizes is None else as_row_counts(sizes)
    source = X if y is None else (X, y)
    request = Request(
        train=source, unlabelled=unlabelled, model=model, task=task, standardize=standardize, options=options
    )
    rows = take_in(request)
    fit = RidgeLearner().fit(rows.train.distinct(), replace(settings, unlabelled=rows.unlabelled))
    result = forecast_from(fit, wanted, backtest)
    targets = {"squared_error": target_error, "accuracy": target_accuracy}
    needed = [result.labels_needed(**{name: value}) for name, value in targets.items() if value is not None]
    warnings = (*result.warnings, *rows.cautions, *rows.seen_rows(), *pilot_cautions(fit))
    return replace(result, needed=tuple(needed), warnings=warnings, notes=rows.notes.texts())


def pilot_cautions(fit: Fit) -> list[Caution]:
    problem = fit.problem
    of_features = [caution for caution in fit.cautions() if caution.code != "interpolation-peak"]
    return [*of_features, *checks.of_losses(fit.held_out.losses, problem.data, problem.targets.variance)]


def _at(errors: Curve, rates: Curve | None, sizes: Array) -> dict[str, Any]:
    """The fields that have one value a size."""
    test = errors.band(sizes)
    train = errors.train(sizes)
    ridges = errors.ridges(sizes)
    mistakes = rates and rates.band(sizes)
    return {
        "sizes": sizes,
        "test_error": test.estimate,
        "low": test.low,
        "high": test.high,
        "train_error": train,
        "gap": None if train is None else test.estimate - train,
        "ridge": ridges and ridges.estimate,
        "ridge_low": ridges and ridges.low,
        "ridge_high": ridges and ridges.high,
        "accuracy": mistakes and 1 - mistakes.estimate,
        "accuracy_low": mistakes and 1 - mistakes.high,
        "accuracy_high": mistakes and 1 - mistakes.low,
    }


def forecast_from(fit: Fit, sizes: Array | None, backtest: bool) -> Forecast:
    """`fit` must be of distinct rows."""
    fit = fit.retuned()
    problem = fit.problem
    held = fit.held_out
    errors, rates = fit.curves()
    sizes = len(problem) * np.array(DEFAULT_FACTORS) if sizes is None else sizes
    doubt = _doubt(fit, errors, sizes)
    message = f"This pilot cannot tell what more labels would buy: {doubt}. Label more rows first."
    return Forecast(
        data=problem.data.name,
        task=problem.task,
        rows=len(problem),
        features=problem.data.inputs.width,
        level=fit.settings.level,
        pilot_error=float(held.losses.mean()),
        pilot_accuracy=None if held.correct is None else float(held.correct.mean()),
        **_at(errors, rates, sizes),
        tail_from=errors.tail_from(),
        needed=(),
        backtest=run_backtest(fit) if backtest else None,
        warnings=(Caution("cannot-tell", message),) if doubt else (),
        notes=(),
        _errors=errors,
        _rates=rates,
    )


def _doubt(fit: Fit, errors: Curve, sizes: Array) -> str | None:
    """Why the pilot cannot tell, if it cannot."""
    variance = fit.problem.targets.variance
    error = fit.held_out.losses.mean()
    if not variance:
        return "its target never changes"
    if errors.units < FEWEST_UNITS:
        return f"it has only {errors.units} independent rows or groups"
    if error > 0.99 * variance * (errors.rows / (errors.rows - 1)) ** 2:
        return "the features do no better than the target's mean so far"
    band = errors.band(sizes)
    vague = sizes[band.high > WIDEST_USEFUL * band.low]
    if len(vague) and error > 1e-12 * variance:
        return f"at {vague.min():,} rows the interval spans more than a factor of {WIDEST_USEFUL}"
    return None
