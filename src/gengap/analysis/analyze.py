"""How large is the gap, how does it fall with data, and does the theory describe it?"""

from dataclasses import dataclass
from typing import Any, Unpack

from gengap.analysis import checks
from gengap.analysis.arguments import as_ridges, check_level, check_seed
from gengap.analysis.curve import LearningCurve, learning_curve
from gengap.analysis.estimates import Spectrum, Theory, explain, spectrum
from gengap.analysis.fitting import Fit
from gengap.analysis.forecast import Forecast, forecast_from
from gengap.analysis.loading import FeatureLoader
from gengap.analysis.measured import Measured, measure
from gengap.analysis.problem import Problem, prepare
from gengap.analysis.result import Result
from gengap.data.options import ReadOptions
from gengap.data.targets import Task
from gengap.errors import Caution, InputError


@dataclass(frozen=True)
class Analysis(Result):
    """The answer of `analyze`. docs/analyze.md describes every field."""

    data: str
    target: str | None
    task: str
    classes: tuple[str, ...] | None
    rows: int
    features: int
    outputs: int
    level: float
    ridge: float  # scikit-learn's `alpha`
    ridge_method: str  # "given", "leave-one-out" or "leave-group-out"
    measured: Measured
    theory: Theory
    curve: LearningCurve
    spectrum: Spectrum
    forecast: Forecast
    warnings: tuple[Caution, ...]
    notes: tuple[str, ...]


def analyze(
    train: Any,
    test: Any = None,
    *,
    task: Task = "auto",
    ridge: float | str = "auto",
    standardize: bool = False,
    backtest: bool = False,
    level: float = 0.9,
    seed: int = 0,
    **options: Unpack[ReadOptions],
) -> Analysis:
    """Fit a ridge last layer exactly, measure its generalization gap, and set it against the theory.

    Args:
        train: (X, y), a path, a data frame, or a loader of (X, y) batches.
        test: the same, held out. Without it, the test error is exact leave-one-out.
        task: "regression", "classification" (one-hot targets), or "auto".
        ridge: λ, which is scikit-learn's `alpha`; or "auto" for the least leave-one-out error.
        standardize: scale each feature to unit variance first.
        backtest: check the forecast, by making it from an eighth of the rows.
        level: the coverage of every interval.
        seed: for the random subsets of the learning curve.
        options: how to read the data, such as `target`, `groups` and `missing` (docs/inputs.md).

    >>> from sklearn.datasets import load_diabetes
    >>> result = analyze(load_diabetes(return_X_y=True), ridge=0.1)
    >>> round(result.measured.train_error), round(result.measured.test_error)
    (2890, 3005)
    """
    check_level(level)
    check_seed(seed)
    ridges = as_ridges(ridge, "auto")
    if ridges is not None and ridges.size != 1:
        raise InputError(f"ridge must be one number or 'auto', but has shape {ridges.shape}.")
    given = None if ridges is None else ridges.item()

    loader = FeatureLoader(options, standardize)
    training, testing = loader.training(train), loader.test(test)
    problem, held, cautions = prepare(training, testing, task, loader.notes)
    fit = Fit(problem)
    used = fit.best_ridge if given is None else given
    rotation = "leave-one-out" if problem.clusters is None else "leave-group-out"
    measured, more = _measure(fit, used, held, rotation, level)

    # The theory is about independent rows. With m copies of each, a ridge weighs 1/m as much.
    distinct = fit if problem.copies is None else Fit(problem.distinct())
    scaled = used * len(distinct.problem) / len(problem)
    ahead = forecast_from(distinct, None, level, seed, backtest)
    return Analysis(
        data=training.name,
        target=training.target,
        task=problem.task,
        classes=problem.targets.classes,
        rows=len(problem),
        features=training.inputs.width,
        outputs=problem.targets.outputs,
        level=level,
        ridge=used,
        ridge_method=rotation if given is None else "given",
        measured=measured,
        theory=explain(distinct, used if distinct is fit else scaled, measured),
        curve=learning_curve(distinct, given if given is None or distinct is fit else scaled, level, seed),
        spectrum=spectrum(distinct),
        forecast=ahead,
        warnings=(*cautions, *more, *ahead.warnings),
        notes=tuple(dict.fromkeys(loader.notes)),
    )


def _measure(
    fit: Fit, ridge: float, held: Problem | None, rotation: str, level: float
) -> tuple[Measured, list[Caution]]:
    rows, problem = fit.at(ridge), fit.problem
    scores, scored = (rows.held_out, problem) if held is None else (fit.score(held, ridge), held)
    method = rotation if held is None else "test set"
    cautions = [
        *checks.of_features(fit.system, problem.data.inputs.width, ridge),
        *checks.of_losses(scores.losses, scored.data, fit.system.target_variance),
    ]
    return measure(method, rows.trained, scores, level, problem.clusters, scored.clusters), cautions
