"""How large is the gap, where does it come from, and how does it fall with more data?"""

import copy
from dataclasses import dataclass, field, replace
from typing import Any, Unpack

import numpy as np

from gengap.certificates.alongside import certify_alongside
from gengap.certificates.certificate import Certificate
from gengap.certificates.sampling import MOST_SEEN
from gengap.errors import Caution, InputError, option
from gengap.forecasting.forecast import DEFAULT_FACTORS, Forecast, forecast_from
from gengap.forecasting.shift import unshifted
from gengap.gap.advice.action import Advice
from gengap.gap.advice.ranking import advise
from gengap.gap.advice.slices import Slice, weakest_slices
from gengap.gap.assessment import Assessment
from gengap.gap.causes.cause import Cause, Stop, main_cause
from gengap.gap.causes.diagnosis import diagnose
from gengap.gap.causes.new_rows import NewRows, describe_new_rows
from gengap.gap.causes.state import Subject
from gengap.gap.causes.wrong_labels import training_label_errors
from gengap.gap.examples import Gallery
from gengap.gap.galleries import galleries
from gengap.gap.label_errors import LabelErrors
from gengap.gap.network import NetworkGap
from gengap.gap.own_head import OwnHeadFit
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
from gengap.media.texts import Texts
from gengap.notes import decide, decisions, recording
from gengap.results import Result
from gengap.runner.clock import Clock
from gengap.runner.pool import optional_pool
from gengap.samples.near_copies import find_shared
from gengap.samples.samples import Samples
from gengap.samples.task import Task
from gengap.seeds import seeded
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
    # In the order of the way from the training score to the score on unseen rows:
    causes: dict[str, Cause] = field(default_factory=dict)
    stops: tuple[Stop, ...] = ()
    main_cause: str | None = None
    advice: tuple[Advice, ...] = ()  # the best first
    label_errors: LabelErrors | None = None  # for classes
    slices: tuple[Slice, ...] = ()
    new_rows: NewRows | None = None  # with unlabelled rows
    network: NetworkGap | None = None  # with a model and a test set
    theory: Theory | None = None
    linear_layer: Measured | None = None  # the ridge layer that the theory is about, if not `measured`
    curve: LearningCurve | None = None
    spectrum: Spectrum | None = None
    forecast: Forecast | None = None
    no_forecast: str | None = None  # why there is neither that nor a curve
    certificate: Certificate | None = None
    no_certificate: str | None = None  # why there is none
    warnings: tuple[Caution, ...] = ()
    notes: tuple[str, ...] = ()
    _galleries: tuple[Gallery, ...] = field(default=(), repr=False)  # the user's own data, for the page alone


@seeded
@recording()
def analyze(
    train: Any,
    test: Any = None,
    model: Any = None,
    *,
    validation: Any = None,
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
    """Train a learner, measure its generalization gap, find the causes, and say what to do about them.

    Args:
        train: (X, y), a path, a data frame, or a loader of (X, y) batches.
        test: the same, held out. Without it, training rows are held out in turn.
        validation: rows like the training rows that the model never saw. They part its own overfitting
            from a shift of the test set.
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
        seed: for every random draw.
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
        validation=validation,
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
        if is_auto and rows.head:
            chosen = RidgeLearner()  # a network's own last layer is the subject
        validated = Validated(chosen, rows, settings)
        rows, fit = validated.rows, validated.fit  # the learner has the last word on the split
        rows = replace(rows, validation=rows.validation and _never_seen(rows.validation, rows.train))
        assessment = Assessment(rows, fit)
        result = _measured(rows, validated, assessment)
        if not result.no_forecast:
            distinct = fit.distinct()  # curves and the theory are about independent rows
            result = _with_forecast(result, rows, validated, distinct, backtest)
            result = _with_theory(result, distinct, is_auto)
            result = _with_causes(result, rows, validated, assessment)
        certificate, no_certificate = certify_alongside(rows, fit, bounds)
    return replace(
        result,
        certificate=certificate,
        no_certificate=no_certificate,
        warnings=(*decisions().warnings(), *assessment.cautions, *result.warnings),
        notes=decisions().without("trial").notes(),
    )


def _never_seen(validation: Samples, train: Samples) -> Samples:
    """Without the copies of training rows, on which overfitting would not show."""
    shared = find_shared(train, validation)
    if shared is None:
        return validation
    count = int(shared.new.sum())
    if count > MOST_SEEN * len(validation):
        raise InputError(
            f"{count:,} of the {len(validation):,} validation rows are training rows, or copies of them. "
            f"Give as {option('validation')} rows that the model never saw, or leave it out."
        )
    decide("seen-validation", "Left out {rows:,} validation row(s) that are training rows too.", rows=count)
    return validation.select(np.flatnonzero(~shared.new))


def _measured(rows: Intake, validated: Validated, assessment: Assessment) -> Analysis:
    """The scores alone, which is all that can be said of a model that cannot be trained again."""
    fit, samples = validated.fit, rows.train
    backbone = rows.model.adapter.name if rows.model else None
    if fit.learner.fitted and rows.test is None:
        wording = "The training figures are the fitted model's own, and the held-out ones are its clones'."
        decide("clones", wording)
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
        split=validated.unseen,
        trial=validated.trial,
        measured=assessment.measured,
        network=assessment.network,
        no_forecast=fit.no_refits if rows.test else None,
    )


def _has_fitted_features(result: Analysis) -> bool:
    return bool(result.network and result.network.feature_overfit)


def _with_forecast(
    result: Analysis, rows: Intake, validated: Validated, fit: Fit, backtest: bool
) -> Analysis:
    """The learning curve of `fit`, and its forecast."""
    sizes = len(fit.samples) * np.array(DEFAULT_FACTORS)
    backbone = rows.model.adapter.name if rows.model else None
    if _has_fitted_features(result) and rows.test is not None:
        settings = replace(fit.settings, clock=fit.settings.clock.share(0.5))
        unseen = rows.validation if rows.validation and rows.validation.can_hold_out else rows.test
        pilot = fit.learner.fit(unseen.distinct(), settings)
        wording = "The forecast is made from the {rows} rows, for a new last layer on these frozen features."
        decide("pilot", wording, rows="test" if unseen is rows.test else "validation")
        forecast = forecast_from(pilot, sizes, backbone, backtest, with_points=False)
    else:
        forecast = forecast_from(fit, sizes, backbone, backtest, unshifted=unshifted(validated))
    return replace(result, forecast=forecast, curve=learning_curve(fit), warnings=tuple(forecast.warnings))


def _linear_layer(fit: Fit, is_auto: bool) -> Fit | None:
    """The ridge layer that the theory describes, where it does not describe the fit's own figures."""
    if isinstance(fit, RefittedRidge):
        return fit.exact
    if isinstance(fit, Penalised) or not is_auto or not is_quick_for_ridge(fit.samples):
        return None
    with recording():
        return RidgeLearner(scales_numbers=True).exact(fit.samples, fit.settings)


def _with_theory(result: Analysis, fit: Fit, is_auto: bool) -> Analysis:
    """The theory of the fit if it is a linear layer, or else of one that stands beside it."""
    if layer := _linear_layer(fit, is_auto):
        fit, result = layer, replace(result, linear_layer=measure_held_out(layer))
    if isinstance(fit, Penalised):
        theory = fit.explain(result.linear_layer or result.measured, _has_fitted_features(result))
        result = replace(result, theory=theory)
    return replace(result, spectrum=fit.spectrum()) if isinstance(fit, LeastSquares) else result


def _subject(result: Analysis, rows: Intake, validated: Validated, assessment: Assessment) -> Subject:
    """A trained network as it is, or else the learner's fit."""
    test, own = rows.test, result.network and result.network.own
    if own and rows.head:
        validated = copy.copy(validated)
        validated.fit = OwnHeadFit(validated.fit, rows.head)
        return Subject(validated, own.measured, test, None, rows.validation, fitted_features=True)
    # A model that is unlike its clones is flattered by their folds, as one is by features that saw them.
    is_optimistic = _has_fitted_features(result) or (
        test is not None and validated.fit.is_unlike_its_clones(test)
    )
    tested = assessment.scores if test else None
    return Subject(validated, result.measured, test, tested, rows.validation, fitted_features=is_optimistic)


def _for_own_network(advice: tuple[Advice, ...]) -> tuple[Advice, ...]:
    """The forecast is a last layer's, and says nothing of a network that is trained anew."""
    which = "Only the last layer was refitted, and training the whole network again may gain more."
    kept = (one for one in advice if one.basis != "forecast")
    return tuple(replace(one, finding=which) if one.basis == "refit" else one for one in kept)


def _with_causes(result: Analysis, rows: Intake, validated: Validated, assessment: Assessment) -> Analysis:
    """Why there is a gap, where the model is weakest, and what to do."""
    assert result.forecast is not None
    if isinstance(rows.train.media, Texts):
        rows.train.media.vocabulary.hide_columns(rows.train.private)
    subject = _subject(result, rows, validated, assessment)
    diagnosis = diagnose(subject)
    given = diagnosis.given
    with recording():
        new_rows = describe_new_rows(given, rows.unlabelled) if rows.unlabelled else None
        errors = training_label_errors(diagnosis.repaired)
    causes = diagnosis.causes
    if new_rows and not rows.test:
        causes |= new_rows.causes
    advice = advise(diagnosis, result.forecast, errors, new_rows)
    with recording():
        shown = galleries(diagnosis, causes, errors, rows.unlabelled)
    return replace(
        result,
        causes=causes,
        main_cause=main_cause(causes),
        stops=diagnosis.stops,
        advice=_for_own_network(advice) if isinstance(given.fit, OwnHeadFit) else advice,
        label_errors=errors,
        slices=weakest_slices(
            given.test_side if rows.test else given.held_side, result.classes, result.level
        ),
        new_rows=new_rows,
        _galleries=shown,
    )
