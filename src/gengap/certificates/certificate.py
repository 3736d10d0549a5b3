"""The result of `certify`, and how it is put together from the evidence."""

from dataclasses import dataclass, replace

import numpy as np

from gengap.certificates.audit import Asked, Audit, audit_rows
from gengap.certificates.bounds import RECIPES
from gengap.certificates.claims import Bound
from gengap.certificates.evidence import Evidence
from gengap.certificates.held_out import DriftCurve, drift_curve
from gengap.certificates.lipschitz import Lipschitz
from gengap.certificates.neighbours import Neighbours, describe_neighbours
from gengap.certificates.record import Record
from gengap.errors import Caution, InputError
from gengap.intake.predictions import Predictions
from gengap.intake.predictions.classes import Classes
from gengap.intake.predictions.scores import Answers, add_up
from gengap.results import Result
from gengap.samples.positive import usual_positive


@dataclass(frozen=True)
class Certificate(Result):
    """The answer of `certify`. Errors are mean squared errors.

    Attributes:
        model, train_rows, test_rows, level: what was certified, and with which probability.
        reading: which function is certified: the outputs, or their softmax. The option `outputs` sets it.
        bounds: each `Bound`, by name (docs/methods/bounds.md).
        train_error, test_error, gap: measured. None without training rows, or without test labels.
        cost_discrepancy: the absolute gap, which is Chen et al.'s Eq. 1.15.
        constant_error, constant_error_rate: the best constant answer's, above which a bound is vacuous.
        audit: the `Audit` of the model's predictions for the test rows.
        lipschitz: the network's `Lipschitz` bounds.
        drift_curve: the `error_rate` that holds at each of its `distances`, each on its own.
        neighbours: the `farthest` test rows with their neighbours, the error in `bands` of distance, and the
            `duplicates`. None for an estimator, or without training rows.
        record: the `date`, gengap's `version`, and the SHA-256 `digests` of the inputs.
        warnings, notes: as in `Analysis`.
    """

    model: str
    reading: str
    train_rows: int
    test_rows: int
    level: float
    train_error: float | None
    test_error: float | None
    gap: float | None
    cost_discrepancy: float | None
    constant_error: float
    constant_error_rate: float | None
    lipschitz: Lipschitz | None
    bounds: dict[str, Bound]
    audit: Audit | None
    drift_curve: DriftCurve | None
    neighbours: Neighbours | None
    record: Record | None
    warnings: tuple[Caution, ...]
    notes: tuple[str, ...]


def _audit(known: Evidence, asked: Asked) -> Audit | None:
    if isinstance(known.sampling, str):
        if asked.target_score is not None:
            raise InputError(f"The target cannot be checked. {known.sampling}")
        return None
    test = known.test
    classes = known.subject.classes
    truth = known.test_y
    answers = Answers(test.f)
    named = None
    if classes:
        truth = truth.argmax(1)
        answers = Answers(test.chosen, test.f, test.f if add_up(test.f) else None)
        positive = usual_positive(classes, truth) if asked.metric else None
        named = Classes(tuple(classes), np.array(classes, object), positive)
    models = {known.subject.name: answers}
    rows = Predictions(test.data.name, truth, models, named)
    # The stated range is of squared errors.
    rooted = asked.metric == "absolute_error" and asked.loss_range
    return audit_rows(rows, known.sampling, replace(asked, loss_range=rooted**0.5) if rooted else asked)


def certificate_of(known: Evidence, asked: Asked) -> Certificate:
    subject = known.subject
    audit = _audit(known, asked)
    neighbours = None
    if subject.train is not None and subject.space is not None:
        neighbours = describe_neighbours(subject, *known.nearest, asked.level)
    refusals = (
        [Caution("no-lipschitz", subject.refusal, harmless=not subject.space)] if subject.refusal else []
    )
    return Certificate(
        model=subject.name,
        reading=subject.reading,
        train_rows=0 if subject.train is None else len(subject.train.f),
        test_rows=len(subject.test.f),
        level=asked.level,
        train_error=known.train_error,
        test_error=known.test.error,
        gap=known.gap,
        cost_discrepancy=None if known.gap is None else abs(known.gap),
        constant_error=known.constant_error,
        constant_error_rate=known.constant_rate if subject.classes else None,
        lipschitz=subject.function.lipschitz if subject.function else None,
        bounds={name: recipe.bound(known) for name, recipe in RECIPES.items()},
        audit=audit,
        drift_curve=drift_curve(known),
        neighbours=neighbours,
        record=None,
        warnings=tuple(refusals),
        notes=(),
    )
