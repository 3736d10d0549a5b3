"""How large is the gap, where does it come from, and how does it fall with more data?"""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Unpack

import numpy as np

from gengap.certificates.alongside import certify_alongside
from gengap.certificates.certificate import Certificate
from gengap.certificates.sampling import MOST_SEEN
from gengap.errors import Caution, InputError, option
from gengap.forecasting.forecast import DEFAULT_FACTORS, Forecast, forecast_from
from gengap.forecasting.shift import unshifted
from gengap.formats.options import Columns, Horizon, PerRow, SplitChoice
from gengap.gap.advice.action import Advice
from gengap.gap.advice.ranking import advise
from gengap.gap.advice.slices import Slice, weakest_slices
from gengap.gap.assessment import Assessment, assess
from gengap.gap.causes.cause import Cause, Stop, main_cause
from gengap.gap.causes.diagnosis import diagnose
from gengap.gap.causes.new_rows import NewRows, describe_new_rows
from gengap.gap.causes.shared_rows import copies_between
from gengap.gap.causes.state import Subject
from gengap.gap.causes.wrong_labels import training_label_errors
from gengap.gap.examples import Gallery
from gengap.gap.galleries import galleries
from gengap.gap.label_errors import LabelErrors
from gengap.gap.network import NetworkGap
from gengap.gap.own_head import OwnHeadFit
from gengap.intake import Intake, Options, RareOptions, Request, take_in
from gengap.intake.arguments import as_ridge, check_optional_budget
from gengap.intake.checks import is_imbalanced
from gengap.intake.labels_or_test import sort_arguments
from gengap.learners.auto import AutoLearner, Trial, is_quick_for_ridge
from gengap.learners.base import Fit, Settings
from gengap.learners.capabilities import LeastSquares, Penalised, learning_curve
from gengap.learners.choice import choose
from gengap.learners.findings import LearningCurve, Spectrum, Theory
from gengap.learners.kept import prepare_folder
from gengap.learners.measured import Measured, measure_held_out
from gengap.learners.ridge import RefittedRidge, RidgeLearner
from gengap.learners.unseen import Unseen
from gengap.learners.validation import Validated, validate
from gengap.media.texts import Texts
from gengap.notes import decide, decisions, recording
from gengap.results import Result
from gengap.runner.clock import Clock
from gengap.runner.pool import optional_pool
from gengap.samples.samples import Samples
from gengap.samples.task import Task
from gengap.seeds import seeded
from gengap.storage.atomic import PathLike


@dataclass(frozen=True)
class Analysis(Result):
    """The answer of `analyze`.

    Attributes:
        data, model, learner, target, task, classes: what was analysed, by name.
        rows, features, outputs: the size of the training set.
        level: the coverage of every interval.
        measured: the scores on the training rows and on unseen rows, as `Measured`.
        split: which rows count as unseen, as `Unseen`.
        trial: how the learner was chosen, as a `Trial`; None if it was given.
        causes: each `Cause` for which there is evidence, by name, in the order in which they were priced.
        main_cause: a key of `causes`, or None if none is clear.
        stops: each `Stop` on the way from the training score to the score on unseen rows.
        advice: up to three pieces of `Advice`, the best first.
        label_errors: the `LabelErrors` of the training set. None for numbers, and under 50 rows.
        slices: each `Slice` of the rows on which the model is clearly weaker.
        new_rows: how the unlabelled rows differ, as `NewRows`.
        network: with a model and a test set, the `NetworkGap` of its last layer and its features.
        ridge, ridge_method: the penalty of a ridge or logistic layer, and "given" or how it was chosen.
        theory: what the `Theory` expects of a linear layer's gap.
        linear_layer: the scores of the ridge layer that the theory is about, if that is not the learner.
        curve: the `measured` learning curve; for ridge also that of the `theory`, and whether it `agrees`.
        spectrum: for ridge, the features' `eigenvalues`, each mode's `target_share`, and the `chance_share`.
        forecast, no_forecast: the `Forecast` at 2 to 16 times the rows, or why a fitted model has none.
        certificate, no_certificate: the `Certificate`, or why there is none.
        warnings, notes: each `Caution` to read the answer with, and the choices that were made for you.
    """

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
    ridge: float | None
    ridge_method: str | None
    split: Unseen
    trial: Trial | None
    measured: Measured
    causes: dict[str, Cause] = field(default_factory=dict)
    stops: tuple[Stop, ...] = ()
    main_cause: str | None = None
    advice: tuple[Advice, ...] = ()
    label_errors: LabelErrors | None = None
    slices: tuple[Slice, ...] = ()
    new_rows: NewRows | None = None
    network: NetworkGap | None = None
    theory: Theory | None = None
    linear_layer: Measured | None = None
    curve: LearningCurve | None = None
    spectrum: Spectrum | None = None
    forecast: Forecast | None = None
    no_forecast: str | None = None
    certificate: Certificate | None = None
    no_certificate: str | None = None
    warnings: tuple[Caution, ...] = ()
    notes: tuple[str, ...] = ()
    _galleries: tuple[Gallery, ...] = field(default=(), repr=False)  # the user's own data, for the page alone


@seeded
@recording()
def analyze(
    train: Any,
    y: Any = None,
    model: Any = None,
    *,
    test: Any = None,
    validation: Any = None,
    unlabelled: Any = None,
    target: Columns = None,
    groups: PerRow = None,
    time: PerRow = None,
    horizon: Horizon = None,
    split: SplitChoice = None,
    sample_weight: PerRow = None,
    ignore: Columns = None,
    learner: Any = None,
    metric: str | Callable[..., float] | None = None,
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
    **options: Unpack[RareOptions],
) -> Analysis:
    """Measure a model's generalization gap, find its causes, and say what to do about them.

    Call it as `analyze(X, y)`, as `analyze(table, target="price")`, or for a model that was trained on X
    as `analyze(X, y, model, test=(X_test, y_test))`.

    Args:
        train: the inputs X, as an array, a sparse matrix, a data frame or a list of texts. Or a whole data
            set: a pair (X, y), a data frame, a path, or a loader of (X, y) batches (docs/inputs.md).
        y: the labels of X: a vector, or one column an output. After a whole data set, this place takes the
            test set. What could be either is refused.
        model: a trained model. A fitted scikit-learn estimator is measured as it is, and its clones are
            refitted. A network gives its features to the learner (docs/models.md).
        test: a held-out data set. Without it, training rows are held out in turn.
        validation: rows like the training rows that the model never saw. They separate its own overfitting
            from a shift of the test set.
        unlabelled: new rows with no labels, whose inputs are compared with those of the training rows.
        target: the column, or columns, to predict. By default one named like `y`, `label` or `target`, or
            else the last.
        groups: a column, several, or one value a row. Rows with the same value are held out together.
        time: a column, or one value a row, that says when each row came. The score is then for later rows.
        horizon: the length of the next period: a duration such as "30D", or a number of rows.
        split: which rows count as unseen: "random", "time", "groups", "blocks", or a scikit-learn splitter.
            By default it follows the data (docs/splits.md).
        sample_weight: a column, or one value a row, that weights the fits and the scores.
        ignore: columns to leave out.
        learner: what is trained: "auto" (the default), "ridge", "logistic", "boosting", a scikit-learn
            estimator or Pipeline, or a function train(X, y) that returns a model (docs/learners.md).
        metric: a name such as "roc_auc", a scorer, or a function of labels and predictions. By default
            accuracy for classes, and squared error for numbers.
        positive: the class that `threshold` and metrics such as F1 are about.
        threshold: the least probability at which that class is chosen.
        task: "regression", "classification", or "auto" to tell from the labels.
        ridge: the penalty of a linear layer, which is scikit-learn's `alpha` or 1/C; or "auto" for the least
            held-out loss.
        standardize: scale each feature to unit variance first.
        backtest: check the forecast, by making it from an eighth of the rows.
        bounds: whether to add the bounds of `certify`. By default, if there is a test set and they are quick.
        level: the coverage of every interval.
        seed: for every random draw.
        time_budget: seconds for the refits. By default all of them are made.
        out: a folder in which each finished refit is kept, so that a killed run resumes.
        workers: spread the refits, and the passes over the rows, across this many local processes.
        scheduler: or across the workers of the Dask scheduler at this address.
        **options: rarer options, for reading files (docs/inputs.md) and running a model (docs/models.md).

    Returns:
        An `Analysis`. Print it for the answer in words.

    Example:
        >>> from sklearn.datasets import load_diabetes
        >>> X, y = load_diabetes(return_X_y=True)
        >>> result = analyze(X, y, ridge=0.1)
        >>> round(result.measured.train_score), round(result.measured.test_score)
        (2890, 3005)
    """
    reading = Options(target=target, ignore=ignore, sample_weight=sample_weight, **options)
    reading |= Options(groups=groups, time=time, horizon=horizon, split=split)
    train, test = sort_arguments(train, y, test, target)
    settings = Settings(level, seed, standardize=standardize, out=prepare_folder(out))
    check_optional_budget(time_budget)
    penalty = as_ridge(ridge)
    chosen, backbone = choose(learner, model, reading)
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
        options=reading,
    )
    with optional_pool(workers, scheduler) as pool:
        rows = take_in(replace(request, pool=pool))
        settings = replace(settings, metric=rows.metric, pool=pool, clock=Clock(time_budget))
        settings = replace(settings, with_ranks=is_imbalanced(rows.train.targets))
        is_auto = isinstance(chosen, AutoLearner)
        if is_auto and rows.head:
            chosen = RidgeLearner()  # a network's own last layer is the subject
        validated = validate(chosen, rows, settings)
        rows, fit = validated.rows, validated.fit  # the learner has the last word on the split
        if rows.validation:
            rows = replace(rows, validation=_never_seen(rows.validation, rows.train, settings))
        assessment = assess(rows, fit)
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
        notes=decisions().notes(),
    )


def _never_seen(validation: Samples, train: Samples, settings: Settings) -> Samples:
    """The validation rows without copies of training rows, on which overfitting would not show."""
    shared = copies_between(train, validation, settings)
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
        wording = (
            "The training figures are the fitted model's own, and the held-out ones are its clones'. If it "
            "was not fitted on these rows, give them as {test}, beside its training rows."
        )
        decide("clones", wording, test=option("test"))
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
        trial=fit.trial,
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
