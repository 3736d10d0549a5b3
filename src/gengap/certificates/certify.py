"""What can be guaranteed about a model's error?"""

import math
from dataclasses import dataclass, replace
from typing import Any, Unpack

from gengap.certificates.bounds import RECIPES, Bound
from gengap.certificates.evidence import Evidence, Premises
from gengap.certificates.lipschitz import Lipschitz
from gengap.certificates.neighbours import Neighbours, describe_neighbours
from gengap.certificates.subject import Subject, last_layer, whole_model
from gengap.data.targets import Task
from gengap.errors import Caution, InputError
from gengap.geometry.distances import nearest
from gengap.intake import Intake, Options, Request, take_in
from gengap.intake.arguments import check_budget
from gengap.learners.base import Fit, Settings
from gengap.learners.ridge import RidgeLearner
from gengap.notes import Topic
from gengap.results import Result

QUICK_MULTIPLICATIONS = 2e10  # in all pairs of rows: a second or so
QUICK_WEIGHTS = 1e6


@dataclass(frozen=True)
class Certificate(Result):
    """The answer of `certify`. docs/certify.md describes every field."""

    model: str
    train_rows: int
    test_rows: int
    level: float
    train_error: float
    test_error: float | None  # None for unlabelled test rows
    gap: float | None
    cost_discrepancy: float | None  # Eq. 1.15, which is the absolute gap
    constant_error: float  # of the best constant predictor
    lipschitz: Lipschitz | None
    bounds: dict[str, Bound]
    neighbours: Neighbours
    warnings: tuple[Caution, ...]
    notes: tuple[str, ...]


def certify(
    model: Any,
    train: Any,
    test: Any = None,
    *,
    unlabelled: Any = None,
    level: float = 0.95,
    loss_range: float | None = None,
    label_lipschitz: float | None = None,
    drift: float | None = None,
    task: Task = "auto",
    time_budget: float = 2.0,
    seed: int = 0,
    **options: Unpack[Options],
) -> Certificate:
    """Bound a model's test error and gap (Chen et al., Theorem 1.2, and others), and mark vacuous bounds.

    Args:
        model: anything that `lipschitz` takes; or None, for a ridge fit to the inputs.
        train, test: as in `analyze`.
        unlabelled: test inputs without labels, in place of `test`.
        level: the probability with which each held-out bound holds.
        loss_range: the largest squared error that any row can have, for `held_out_loss`.
        label_lipschitz: K, a Lipschitz constant of the true labels, for `unlabelled`.
        drift: ρ, how far each input may move, for `drift`.
        time_budget: seconds for tightening the Lipschitz bounds.

    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> bounds = certify(None, (X[::2], y[::2]), (X[1::2], y[1::2])).bounds
    >>> bounds["held_out_error_rate"].vacuous, bounds["chamfer"].vacuous
    (False, True)
    """
    settings = Settings(level, seed)
    check_budget(time_budget)
    stated = {"label_lipschitz": label_lipschitz, "drift": drift, "loss_range": loss_range}
    for name, value in stated.items():
        if value is not None and not 0 <= value < math.inf:
            raise InputError(f"{name} must be a number, at least 0, not {value!r}.")
    bare_array = hasattr(test, "shape") and not hasattr(test, "columns") and not options.get("target")
    if unlabelled is None and bare_array:
        test, unlabelled = None, test
    if test is not None and unlabelled is not None:
        raise InputError("Give a test set or unlabelled test inputs, not both.")
    request = Request(
        train=train,
        test=test,
        unlabelled=unlabelled,
        model=model,
        task=task,
        reads_test=unlabelled is None,
        holds_out=model is None,
        keeps_inputs=True,
        certifies=True,
        options=options,
    )
    rows = take_in(request)
    result = _certificate(_subject(rows, settings, time_budget), rows, Premises(level, **stated))
    relevant = [one for one in rows.cautions if one.code in ("leakage", "shared-groups", "similar-classes")]
    notes = rows.notes.texts(without=Topic.FEATURES)
    return replace(result, warnings=(*relevant, *result.warnings), notes=notes)


def _subject(rows: Intake, settings: Settings, seconds: float) -> Subject:
    testing = rows.unlabelled if rows.test is None else rows.test.data
    if testing is None:
        raise InputError("A certificate is about test rows: give --test, or --unlabelled for inputs alone.")
    if rows.model is None:
        layer = RidgeLearner().fit(rows.train, settings).layer()
        return last_layer(layer, rows.train, testing, rows.test, "inputs")
    if rows.head is None:
        outputs = rows.train.data.outputs
        raise InputError(
            f"The model has {outputs.width if outputs else 'no'} outputs, which do not match the target's "
            f"{rows.train.targets.outputs}. To certify a ridge layer on its features, use analyze with "
            "--bounds."
        )
    return whole_model(rows.model, rows.head, rows.train, testing, rows.test, seconds, settings.seed)


def _dependence(rows: Intake) -> str | None:
    if {caution.code for caution in rows.cautions} & {"leakage", "shared-groups"}:
        return "Some test rows or their groups are also in the training set."
    if rows.test is not None and rows.test.clusters is not None:
        return "The test rows are not independent: they hold copies or groups."
    return None


def _certificate(subject: Subject, rows: Intake, premises: Premises) -> Certificate:
    distances, indices = nearest(subject.test.x, subject.train.x)
    known = Evidence(subject, indices, premises, _dependence(rows))
    return Certificate(
        model=subject.name,
        train_rows=len(subject.train.x),
        test_rows=len(subject.test.x),
        level=premises.level,
        train_error=known.train_error,
        test_error=known.test_error,
        gap=known.gap,
        cost_discrepancy=None if known.gap is None else abs(known.gap),
        constant_error=known.constant_error,
        lipschitz=subject.function.lipschitz if subject.function else None,
        bounds={name: recipe.bound(known) for name, recipe in RECIPES.items()},
        neighbours=describe_neighbours(subject, distances, indices, premises.level),
        warnings=(Caution("no-lipschitz", subject.refusal),) if subject.refusal else (),
        notes=(),
    )


def _is_quick(rows: Intake, test_rows: int) -> bool:
    data = rows.train.data
    width = data.inputs.width
    if rows.model:
        width = max(width, math.prod(rows.model.picture or ()))
    if rows.model and rows.head:
        if rows.model.takes == "array" and rows.model.adapter.size() > QUICK_WEIGHTS:
            return False
        width = max(width, data.raw.width if data.raw else 0)
    return (len(data) + test_rows) ** 2 * (width + 50) / 2 <= QUICK_MULTIPLICATIONS


def certify_alongside(rows: Intake, fit: Fit, wanted: bool | None) -> tuple[Certificate | None, str | None]:
    """The certificate that joins an analysis, or why there is none. With `wanted` None, only if quick."""
    test = rows.test
    if wanted is False:
        return None, "They were turned off."
    if test is None:
        if wanted:
            raise InputError("Bounds are about test rows: give --test.")
        return None, "They need a test set: give --test."
    layer = fit.layer()
    if layer is None and rows.head is None:
        reason = f"Bounds are for a network or a ridge layer, not for {fit.learner.name}."
        if wanted:
            raise InputError(reason)
        return None, reason
    if wanted is None and not _is_quick(rows, len(test)):
        return None, "They would be slow here: ask for them with --bounds, or run gengap certify."
    if rows.model and rows.head:
        seconds = 2.0 if wanted else 0.5
        subject = whole_model(rows.model, rows.head, rows.train, test.data, test, seconds, fit.settings.seed)
    else:
        assert layer is not None
        subject = last_layer(layer, rows.train, test.data, test, "features" if rows.model else "inputs")
    return _certificate(subject, rows, Premises(fit.settings.level)), None
