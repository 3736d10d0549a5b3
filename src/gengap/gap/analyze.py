"""How large is the gap, how does it fall with data, and does the theory describe it?"""

from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from gengap.certificates.alongside import certify_alongside
from gengap.certificates.certificate import Certificate
from gengap.errors import Caution
from gengap.forecasting.forecast import DEFAULT_FACTORS, Forecast, forecast_from
from gengap.forecasting.shift import unshifted
from gengap.gap.advice.action import Advice
from gengap.gap.advice.ranking import advise
from gengap.gap.advice.slices import Slice, weakest_slices
from gengap.gap.assessment import Assessment
from gengap.gap.causes.cause import Cause, main_cause
from gengap.gap.causes.diagnosis import Diagnosis
from gengap.gap.causes.new_rows import NewRows
from gengap.gap.network import NetworkGap
from gengap.intake import Intake, Options, Request, take_in
from gengap.intake.arguments import as_ridge, check_optional_budget
from gengap.intake.checks import is_imbalanced
from gengap.learners.auto import AutoLearner, Trial, is_quick_for_ridge
from gengap.learners.base import Fit, Settings
from gengap.learners.capabilities import LeastSquares, Penalised, learning_curve
from gengap.learners.choice import choose
from gengap.learners.findings import LearningCurve, Spectrum, Theory
from gengap.learners.kept import prepare_folder
from gengap.learners.measured import Measured, measure_held_out
from gengap.learners.ridge import RefittedRidge, RidgeLearner
from gengap.learners.unseen import Unseen
from gengap.learners.validation import Validated
from gengap.notes import decide, decisions, recording
from gengap.results import Result
from gengap.runner.clock import Clock
from gengap.runner.pool import optional_pool
from gengap.samples.samples import Samples
from gengap.samples.task import Task
from gengap.storage.atomic import PathLike


@dataclass(frozen=True)
class Analysis(Result):
    """The answer of `analyze`. docs/analyze.md describes every field."""

    data: str
    model: str | None
    learner: str
    target: str | None
    task: str
    classes: tuple[str, ...] | None
    rows: int
    features: int
    outputs: int
    level: float
    ridge: float | None  # scikit-learn's `alpha`, or for a logistic layer 1/C
    ridge_method: str | None  # "given", or how it was chosen
    split: Unseen
    trial: Trial | None  # how the learner was chosen, if it was not given
    measured: Measured
    causes: dict[str, Cause]  # in the order of the way from the training score to the unseen one
    main_cause: str | None
    advice: tuple[Advice, ...]  # the best first
    slices: tuple[Slice, ...]
    new_rows: NewRows | None  # with unlabelled rows
    network: NetworkGap | None  # with a model and a test set
    theory: Theory | None
    linear_layer: Measured | None  # the ridge layer that the theory is about, if that is not `measured`
    curve: LearningCurve | None
    spectrum: Spectrum | None
    forecast: Forecast | None
    no_forecast: str | None  # why there is neither that nor a curve: a model that cannot be trained again
    certificate: Certificate | None
    no_certificate: str | None  # why there is none
    warnings: tuple[Caution, ...]
    notes: tuple[str, ...]


@recording()
def analyze(
    train: Any,
    test: Any = None,
    model: Any = None,
    *,
    unlabelled: Any = None,
    learner: Any = None,
    metric: Any = None,
    positive: Any = None,
    threshold: float | None = None,
    task: Task = "auto",
    ridge: float | str = "auto",
    standardize: bool = False,
    backtest: bool = False,
    bounds: bool | None = None,
    level: float = 0.9,
    seed: int = 0,
    time_budget: float | None = None,
    out: PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    **options: Unpack[Options],
) -> Analysis:
    """Train a learner, measure its generalization gap, and set that against the theory where there is one.

    Args:
        train: (X, y), a path, a data frame, or a loader of (X, y) batches.
        test: the same, held out. Without it, training rows are held out in turn.
        unlabelled: new rows with no labels, whose inputs are set against those of the training rows.
        model: a network whose last layer's inputs are the features (docs/models.md); or a fitted
            scikit-learn estimator, which is measured as it is, and whose clone is the learner.
        learner: "auto" (the default), "ridge", "logistic", "boosting", or a scikit-learn estimator or
            Pipeline, which is cloned; or a function train(X, y) that returns a model.
        metric: a name such as "roc_auc", a scorer, or a function of labels and predictions. By default
            accuracy for classes, and squared error for numbers.
        positive: the class that `threshold` and metrics such as f1 are about.
        threshold: the least probability at which that class is chosen.
        task: "regression", "classification" (one-hot targets), or "auto".
        ridge: λ, which is scikit-learn's `alpha` or 1/C; or "auto" for the least held-out loss.
        standardize: scale each feature to unit variance first.
        backtest: check the forecast, by making it from an eighth of the rows.
        bounds: whether to add the bounds of `certify`. By default, if there is a test set and they are quick.
        level: the coverage of every interval.
        seed: for the random subsets of the learning curve.
        time_budget: seconds for the refits. By default all of them are made.
        out: a folder in which each finished refit is kept, so that a killed run resumes.
        workers: spread the refits, and the passes over the rows, across this many local processes.
        scheduler: or across the workers of the Dask scheduler at this address.
        options: how to read the data, such as `target`, `time`, `groups` and `sample_weight`.

    >>> from sklearn.datasets import load_diabetes
    >>> result = analyze(load_diabetes(return_X_y=True), ridge=0.1)
    >>> round(result.measured.train_error), round(result.measured.test_error)
    (2890, 3005)
    """
    settings = Settings(level, seed, standardize=standardize, out=prepare_folder(out))
    check_optional_budget(time_budget)
    penalty = as_ridge(ridge)
    chosen, backbone = choose(learner, model, options)
    chosen = chosen if penalty is None else chosen.with_ridge(penalty)
    request = Request(
        train=train,
        test=test,
        unlabelled=unlabelled,
        model=backbone,
        task=task,
        metric=metric,
        positive=positive,
        threshold=threshold,
        demands=replace(chosen.demands, raw_inputs=bool(bounds)),
        standardize=standardize,
        options=options,
    )
    with optional_pool(workers, scheduler) as pool:
        rows = take_in(replace(request, pool=pool))
        settings = replace(settings, metric=rows.metric, pool=pool, clock=Clock(time_budget))
        settings = replace(settings, with_ranks=is_imbalanced(rows.train.targets))
        is_auto = isinstance(chosen, AutoLearner)
        chosen = (
            RidgeLearner() if is_auto and rows.head else chosen
        )  # a network's own last layer is the subject
        validated = Validated(chosen, rows, settings)
        if rows.test is not None and validated.fit.no_refits:
            return _as_it_is(rows, rows.test, validated.fit, bounds)
        return _analysis(rows, validated, is_auto, backtest, bounds)


def _as_it_is(rows: Intake, test: Samples, fit: Fit, bounds: bool | None) -> Analysis:
    """Of a model that cannot be trained again: all but its own scores would need refits."""
    samples = rows.train
    measured = Assessment(rows, fit).measured
    certificate, no_certificate = certify_alongside(rows, fit, bounds)
    return Analysis(
        data=samples.name,
        model=fit.learner.name,
        learner=fit.learner.name,
        target=samples.target,
        task=samples.task,
        classes=samples.targets.classes,
        rows=len(samples),
        features=fit.features,
        outputs=samples.targets.outputs,
        level=fit.settings.level,
        ridge=None,
        ridge_method=None,
        split=Unseen.of_test_set(test),
        trial=None,
        measured=measured,
        causes={},
        main_cause=None,
        advice=(),
        slices=(),
        new_rows=None,
        network=None,
        theory=None,
        linear_layer=None,
        curve=None,
        spectrum=None,
        forecast=None,
        no_forecast=fit.no_refits,
        certificate=certificate,
        no_certificate=no_certificate,
        warnings=decisions().warnings(),
        notes=decisions().notes(),
    )


def _linear_layer(fit: Fit, is_auto: bool) -> Fit | None:
    """The ridge layer that the theory describes, where it does not describe the fit's own figures."""
    if isinstance(fit, RefittedRidge):
        return fit.exact
    if isinstance(fit, Penalised) or not is_auto or not is_quick_for_ridge(fit.samples):
        return None
    with recording():
        return RidgeLearner(scales_numbers=True).exact(fit.samples, fit.settings)


def _analysis(
    rows: Intake, validated: Validated, is_auto: bool, backtest: bool, bounds: bool | None
) -> Analysis:
    fit = validated.fit
    found = Assessment(rows, fit)
    samples = rows.train
    distinct = fit.distinct()  # curves and the theory are about independent rows
    overfit = bool(found.network and found.network.feature_overfit)
    pilot = distinct
    if overfit and rows.test is not None:
        pilot = fit.learner.fit(
            rows.test.distinct(), replace(fit.settings, clock=fit.settings.clock.share(0.5))
        )
        decide(
            "pilot", "The forecast is made from the test rows, for a new last layer on these frozen features."
        )
    if fit.learner.fitted and rows.test is None:
        decide(
            "clones",
            "The training figures are the fitted model's own, and the held-out ones are its clones'.",
        )
    backbone = rows.model.adapter.name if rows.model else None
    sizes = len(distinct.samples) * np.array(DEFAULT_FACTORS)
    steady = None if overfit else unshifted(validated)
    ahead = forecast_from(pilot, sizes, backbone, backtest, with_points=not overfit, unshifted=steady)
    split = validated.unseen if rows.test is None else Unseen.of_test_set(rows.test)
    curve = learning_curve(distinct)
    layer = _linear_layer(distinct, is_auto)
    layer_measured = measure_held_out(layer) if layer else None
    linear = layer or distinct
    is_unlike = rows.test is not None and fit.is_unlike_its_clones(rows.test)  # that is no fault of the rows
    diagnosis = Diagnosis(validated, found.measured, rows.test, found.scores, overfit or is_unlike)
    new_rows = diagnosis.of_new_rows(rows.unlabelled) if rows.unlabelled else None
    causes = diagnosis.causes | (new_rows.causes if new_rows and not rows.test else {})
    advice = advise(diagnosis, causes, ahead, new_rows, validated.trial is not None)
    unseen = diagnosis.test_side if rows.test else diagnosis.held_side
    certificate, no_certificate = certify_alongside(rows, fit, bounds)
    return Analysis(
        data=samples.name,
        model=fit.learner.name if fit.learner.fitted else backbone,
        learner=fit.learner.name,
        target=samples.target,
        task=samples.task,
        classes=samples.targets.classes,
        rows=len(samples),
        features=fit.features,
        outputs=samples.targets.outputs,
        level=fit.settings.level,
        ridge=fit.ridge if isinstance(fit, Penalised) else None,
        ridge_method=fit.ridge_method if isinstance(fit, Penalised) else None,
        split=split,
        trial=validated.trial,
        measured=found.measured,
        causes=causes,
        main_cause=main_cause(causes),
        advice=advice,
        slices=weakest_slices(unseen, samples.targets.classes, fit.settings.level),
        new_rows=new_rows,
        network=found.network,
        theory=linear.explain(layer_measured or found.measured, overfit)
        if isinstance(linear, Penalised)
        else None,
        linear_layer=layer_measured,
        curve=curve,
        spectrum=linear.spectrum() if isinstance(linear, LeastSquares) else None,
        forecast=ahead,
        no_forecast=None,
        certificate=certificate,
        no_certificate=no_certificate,
        warnings=(*decisions().warnings(), *found.cautions, *ahead.warnings),
        notes=decisions().without("trial").notes(),
    )
