"""How large is the gap, how does it fall with data, and does the theory describe it?"""

from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from gengap.analysis.assessment import Assessment
from gengap.analysis.certify import Certificate, certify_assessed
from gengap.analysis.curve import LearningCurve, learning_curve
from gengap.analysis.estimates import Spectrum, Theory, explain, spectrum
from gengap.analysis.fitting import Fit
from gengap.analysis.forecast import DEFAULT_FACTORS, Forecast, forecast_from
from gengap.analysis.loading import Options
from gengap.analysis.measured import Measured
from gengap.analysis.network import Network
from gengap.analysis.result import Result
from gengap.data.targets import Task
from gengap.errors import Caution
from gengap.runner.pool import Pool


@dataclass(frozen=True)
class Analysis(Result):
    """The answer of `analyze`. docs/analyze.md describes every field."""

    data: str
    model: str | None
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
    network: Network | None  # with a model and a test set
    theory: Theory
    curve: LearningCurve
    spectrum: Spectrum
    forecast: Forecast
    certificate: Certificate | None
    no_certificate: str | None  # why there is none
    warnings: tuple[Caution, ...]
    notes: tuple[str, ...]


def analyze(
    train: Any,
    test: Any = None,
    model: Any = None,
    *,
    task: Task = "auto",
    ridge: float | str = "auto",
    standardize: bool = False,
    backtest: bool = False,
    bounds: bool | None = None,
    level: float = 0.9,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    **options: Unpack[Options],
) -> Analysis:
    """Fit a ridge last layer exactly, measure its generalization gap, and set it against the theory.

    Args:
        train: (X, y), a path, a data frame, or a loader of (X, y) batches.
        test: the same, held out. Without it, the test error is exact leave-one-out.
        model: a network whose last layer's inputs are the features (docs/models.md).
        task: "regression", "classification" (one-hot targets), or "auto".
        ridge: λ, which is scikit-learn's `alpha`; or "auto" for the least leave-one-out error.
        standardize: scale each feature to unit variance first.
        backtest: check the forecast, by making it from an eighth of the rows.
        bounds: whether to add the bounds of `certify`. By default, if there is a test set and they are quick.
        level: the coverage of every interval.
        seed: for the random subsets of the learning curve.
        workers: spread the passes over the rows across this many local processes.
        scheduler: or across the workers of the Dask scheduler at this address.
        options: how to read the data, such as `target`, `groups` and `missing` (docs/inputs.md).

    >>> from sklearn.datasets import load_diabetes
    >>> result = analyze(load_diabetes(return_X_y=True), ridge=0.1)
    >>> round(result.measured.train_error), round(result.measured.test_error)
    (2890, 3005)
    """
    with nullcontext() if workers is None and scheduler is None else Pool(workers, scheduler) as pool:
        found = Assessment(
            train, test, model, task, ridge, standardize, level, seed, options, bool(bounds), pool
        )
        return _analysis(found, pool, backtest, bounds, level, seed)


def _analysis(
    found: Assessment, pool: Pool | None, backtest: bool, bounds: bool | None, level: float, seed: int
) -> Analysis:
    fit, problem, loader = found.fit, found.fit.problem, found.loader
    # The theory is about independent rows. With m copies of each, a ridge weighs 1/m as much.
    distinct = fit if problem.copies is None else Fit(problem.distinct(), pool)
    rows = len(distinct.problem)
    scaled = found.ridge * (rows / len(problem))
    overfit = bool(found.network and found.network.feature_overfit)
    pilot = found.unseen if overfit and found.unseen else distinct
    if overfit:
        loader.notes.append(
            "The forecast is made from the test rows, for a new last layer on these frozen features."
        )
    ahead = forecast_from(pilot, rows * np.array(DEFAULT_FACTORS), level, seed, backtest)
    certificate, no_certificate = certify_assessed(found, bounds, level, seed)
    return Analysis(
        data=problem.data.name,
        model=loader.model.adapter.name if loader.model else None,
        target=problem.data.target,
        task=problem.task,
        classes=problem.targets.classes,
        rows=len(problem),
        features=problem.data.inputs.width,
        outputs=problem.targets.outputs,
        level=level,
        ridge=found.ridge,
        ridge_method=found.ridge_method,
        measured=found.measured,
        network=found.network,
        theory=explain(distinct, scaled, found.measured, overfit),
        curve=learning_curve(distinct, scaled if found.ridge_method == "given" else None, level, seed),
        spectrum=spectrum(distinct),
        forecast=ahead,
        certificate=certificate,
        no_certificate=no_certificate,
        warnings=(*found.cautions, *ahead.warnings),
        notes=loader.all_notes(),
    )
