"""What can be guaranteed about a model's error?"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from gengap.certificates import record
from gengap.certificates.audit import Asked
from gengap.certificates.certificate import Certificate, certificate_of
from gengap.certificates.disagreement import StandIn, disagreement
from gengap.certificates.draws import Draws
from gengap.certificates.evidence import Evidence, Premises
from gengap.certificates.sampling import Sampling
from gengap.certificates.subject import Subject
from gengap.certificates.subjects import Sets, estimator, last_layer, whole_model
from gengap.errors import InputError, option
from gengap.formats.options import Columns, Horizon, PerRow, SplitChoice
from gengap.intake import Intake, Options, RareOptions, Request, take_in
from gengap.intake.arguments import check_amount, check_budget
from gengap.intake.metric import open_metric
from gengap.learners.base import Learner, Settings
from gengap.learners.capabilities import LeastSquares
from gengap.learners.choice import pair_up
from gengap.learners.refitted import RefittedFit
from gengap.learners.ridge import RidgeLearner
from gengap.models.base import Adapter
from gengap.models.opening import open_model
from gengap.models.scripts import Script
from gengap.notes import decisions, recording
from gengap.samples.task import Task
from gengap.seeds import seeded

RELEVANT = ("leakage", "shared-groups", "interpolated-rows")


@seeded
@recording()
def certify(
    model: Any,
    train: Any = None,
    test: Any = None,
    *,
    unlabelled: Any = None,
    target: Columns = None,
    groups: PerRow = None,
    time: PerRow = None,
    horizon: Horizon = None,
    split: SplitChoice = None,
    sample_weight: PerRow = None,
    ignore: Columns = None,
    learner: Any = None,
    backbone: Any = None,
    level: float = 0.95,
    target_score: float | None = None,
    metric: str | None = None,
    loss_range: float | None = None,
    quantile: float = 0.9,
    label_lipschitz: float | None = None,
    drift: float | None = None,
    task: Task = "auto",
    time_budget: float = 2.0,
    seed: int = 0,
    **options: Unpack[RareOptions],
) -> Certificate:
    """Bound the error of a model that you can run, and say which bounds are vacuous (docs/certify.md).

    Args:
        model: a network or any fitted estimator; or None, for a ridge fit to the inputs.
        train, test: whole data sets, such as pairs (X, y). The bounds on future rows need no `train`.
        unlabelled: inputs without labels that the model has not seen, in place of `test`.
        learner: trains the stand-in of the bound "disagreement".
        backbone: a model that was never trained on these rows, whose features the stand-in gets.
        level: the probability with which each probabilistic bound holds.
        target_score, metric, quantile: as in `audit`.
        loss_range: the largest squared error that any row can have, for "held_out_loss".
        label_lipschitz: K, a Lipschitz constant of the true labels, for the bound "unlabelled".
        drift: ρ, how far each input may move. Both are in the units of the inputs as given.
        time_budget: seconds for tightening the Lipschitz bounds.

    The other options are those of `analyze`.

    Returns:
        A `Certificate`.

    Example:
        >>> from sklearn.datasets import load_breast_cancer
        >>> X, y = load_breast_cancer(return_X_y=True)
        >>> bounds = certify(None, (X[::2], y[::2]), (X[1::2], y[1::2])).bounds
        >>> bounds["held_out_error_rate"].vacuous, bounds["chamfer"].vacuous
        (False, True)
    """
    reading = Options(target=target, ignore=ignore, sample_weight=sample_weight, **options)
    reading |= Options(groups=groups, time=time, horizon=horizon, split=split)
    settings = Settings(level, seed)
    check_budget(time_budget)
    check_amount("label_lipschitz", label_lipschitz)
    check_amount("drift", drift)
    asked = Asked(level, open_metric(metric), target_score, loss_range, quantile)
    premises = Premises(level, label_lipschitz, drift, loss_range)
    bare_array = hasattr(test, "shape") and not hasattr(test, "columns") and not reading.get("target")
    if unlabelled is None and bare_array:
        test, unlabelled = None, test
    _check_sets(model, train, test, unlabelled, learner is not None, backbone is not None)
    trust = options.get("trust", False)
    opened = None if model is None else open_model(model, reading, trust)
    own, adapter = pair_up(RidgeLearner() if opened is None else None, opened)
    stand_in = None if learner is None else StandIn.open(learner, backbone, model, opened, trust)
    request = Request(
        train=train,
        test=test,
        unlabelled=unlabelled,
        model=adapter,
        task=task,
        demands=replace(own.demands, raw_inputs=True, own_outputs=True),
        options=reading,
    )
    rows = take_in(request)
    rows.note_split()
    if model is None:
        rows.train.check_can_hold_out()
    labelled = rows.test if unlabelled is None or test is not None else None
    sets = Sets(None, rows.train) if train is None else Sets(rows.train, labelled, rows.unlabelled)
    subject = _subject(rows, sets, own, settings, time_budget)
    sampling: Draws | str = "It needs the test labels."
    if sets.test is not None:
        sampling = Sampling.of(reading).draws(
            sets.test, sets.train, subject.test.misses(bool(subject.classes))
        )
    bound = partial(disagreement, stand_in, request, subject, rows, settings) if stand_in else None
    result = certificate_of(Evidence(subject, premises, sampling, bound), asked)
    digests = [*_data_digests(sets, train, test, unlabelled), *_model_digests(model, opened, reading)]
    relevant = [one for one in decisions().warnings() if one.code in RELEVANT]
    return replace(
        result,
        record=record.Record.today(digests),
        warnings=(*relevant, *result.warnings),
        notes=decisions().without("model-features").notes(),
    )


def _check_sets(
    model: Any, train: Any, test: Any, unlabelled: Any, stands_in: bool, has_backbone: bool
) -> None:
    if has_backbone and not stands_in:
        raise InputError(
            f"{option('backbone')} gives features to the stand-in, so it needs {option('learner')}."
        )
    if stands_in and (unlabelled is None or train is None):
        raise InputError(
            f"{option('learner')} trains a stand-in, which needs labelled rows and {option('unlabelled')}."
        )
    if test is not None and unlabelled is not None and not stands_in:
        raise InputError(f"Give a test set or unlabelled inputs, not both; or add {option('learner')}.")
    if train is None and (model is None or test is None or unlabelled is not None):
        raise InputError("Without training rows, a certificate needs a model and a labelled test set.")


def _subject(rows: Intake, sets: Sets, own: Learner, settings: Settings, seconds: float) -> Subject:
    """The function to certify: the network if there is one, or else the fit of the learner `own`."""
    if sets.test is None and sets.unlabelled is None:
        raise InputError(
            f"A certificate is about test rows: give {option('test')}, or {option('unlabelled')} for inputs "
            "alone. If the rows "
            "that you gave are the test set, give them as that; training rows are optional."
        )
    if rows.model is None:
        fit = own.fit(rows.train, settings)
        if isinstance(fit, LeastSquares):
            return last_layer(fit, sets, "inputs")
        assert isinstance(fit, RefittedFit)
        return estimator(fit, sets)
    if rows.head is None:
        outputs = rows.train.outputs
        raise InputError(
            f"The model has {outputs.width if outputs else 'no'} outputs, which do not match the target's "
            f"{rows.train.targets.outputs}. To certify a ridge layer on its features, use analyze with "
            f"{option('bounds', True)}; for any model's predictions, use audit."
        )
    return whole_model(rows.model, rows.head, sets, seconds, settings.seed)


def _data_digests(sets: Sets, train: Any, test: Any, unlabelled: Any) -> Iterator[record.Digest]:
    if sets.train:
        yield from record.of_data("training data", train, sets.train)
    if sets.test:
        yield from record.of_data("test data", train if test is None else test, sets.test)
    if sets.unlabelled:
        yield from record.of_data("unlabelled data", unlabelled, sets.unlabelled)


def _model_digests(model: Any, adapter: Adapter | None, options: Options) -> list[record.Digest]:
    """Hash the model's code, and its weights from their files or else from memory."""
    if adapter is None:
        return []
    script = Script.named(model)
    code = record.of_paths("model code", script.path) if script else []
    if stored := record.of_paths("weights", options.get("weights") or model):
        return [*code, *stored]
    parts = adapter.weight_bytes()
    return code if parts is None else [*code, record.of_parts("weights", adapter.name, parts)]
