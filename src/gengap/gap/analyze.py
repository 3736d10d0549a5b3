"""How large is the gap, how does it fall with data, and does the theory describe it?"""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from gengap.certificates.certify import Certificate, certify_alongside
from gengap.data.targets import Task
from gengap.errors import Caution
from gengap.forecasting.forecast import DEFAULT_FACTORS, Forecast, forecast_from
from gengap.gap.assessment import Assessment
from gengap.gap.split import Split
from gengap.intake import Intake, Options, Request, take_in
from gengap.intake.arguments import as_ridge
from gengap.learners.accounts import LearningCurve, Spectrum, Theory
from gengap.learners.base import Settings
from gengap.learners.measured import Measured
from gengap.learners.ridge import RidgeLearner
from gengap.notes import Topic
from gengap.results import Result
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
    network: Split | None  # with a model and a test set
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
    settings = Settings(level, seed)
    learner = RidgeLearner(as_ridge(ridge))
    request = Request(
        train=train,
        test=test,
        model=model,
        task=task,
        standardize=standardize,
        reads_test=True,
        keeps_inputs=bool(bounds),
        options=options,
    )
    with nullcontext() if workers is None and scheduler is None else Pool(workers, scheduler) as pool:
        rows = take_in(request)
        found = Assessment(rows, learner, replace(settings, pool=pool))
        return _analysis(rows, found, backtest, bounds)


def _analysis(rows: Intake, found: Assessment, backtest: bool, bounds: bool | None) -> Analysis:
    fit = found.fit
    problem = rows.train
    distinct = fit.distinct()  # curves and the theory are about independent rows
    overfit = bool(found.network and found.network.feature_overfit)
    pilot = found.unseen if overfit and found.unseen else distinct
    if overfit:
        text = "The forecast is made from the test rows, for a new last layer on these frozen features."
        rows.notes.add(text, topic=Topic.LEARNER)
    ahead = forecast_from(pilot, len(distinct.problem) * np.array(DEFAULT_FACTORS), backtest)
    certificate, no_certificate = certify_alongside(rows, fit, bounds)
    return Analysis(
        data=problem.data.name,
        model=rows.model.adapter.name if rows.model else None,
        target=problem.data.target,
        task=problem.task,
        classes=problem.targets.classes,
        rows=len(problem),
        features=problem.data.inputs.width,
        outputs=problem.targets.outputs,
        level=fit.settings.level,
        ridge=fit.ridge,
        ridge_method=fit.ridge_method,
        measured=found.measured,
        network=found.network,
        theory=distinct.explain(found.measured, overfit),
        curve=distinct.learning_curve(),
        spectrum=distinct.spectrum(),
        forecast=ahead,
        certificate=certificate,
        no_certificate=no_certificate,
        warnings=(*found.cautions, *ahead.warnings),
        notes=rows.notes.texts(),
    )
