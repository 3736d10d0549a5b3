"""What can be guaranteed about a model's error?"""

import math
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from gengap.analysis.arguments import check_level, check_seed
from gengap.analysis.assessment import Assessment
from gengap.analysis.bounds import Bound, Bounds, Premises
from gengap.analysis.fitting import Fit
from gengap.analysis.lipschitz import Lipschitz, check_budget
from gengap.analysis.loading import FeatureLoader, Options
from gengap.analysis.neighbours import Neighbours, describe_neighbours
from gengap.analysis.predictions import Head
from gengap.analysis.problem import Problem, prepare
from gengap.analysis.result import Result
from gengap.analysis.subject import Subject, last_layer, whole_model
from gengap.data.dataset import Dataset
from gengap.data.targets import Task
from gengap.errors import Caution, InputError
from gengap.geometry.distances import nearest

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
    check_level(level)
    check_seed(seed)
    check_budget(time_budget)
    stated = {"label_lipschitz": label_lipschitz, "drift": drift, "loss_range": loss_range}
    for name, value in stated.items():
        if value is not None and not 0 <= value < math.inf:
            raise InputError(f"{name} must be a number, at least 0, not {value!r}.")
    if (
        unlabelled is None
        and hasattr(test, "shape")
        and not hasattr(test, "columns")
        and not options.get("target")
    ):
        test, unlabelled = None, test
    if test is not None and unlabelled is not None:
        raise InputError("Give a test set or unlabelled test inputs, not both.")
    loader = FeatureLoader(options, model, keep_inputs=True)
    training = loader.training(train)
    testing = loader.test(test) if unlabelled is None else loader.unlabelled(unlabelled)
    if testing is None:
        raise InputError("A certificate is about test rows: give --test, or --unlabelled for inputs alone.")
    task = _task_of(training, loader) if task == "auto" else task
    labelled = testing if unlabelled is None else None
    problem, held, cautions = prepare(training, labelled, task, loader.notes, will_hold_out=model is None)
    if loader.model is None:
        subject = last_layer(fit := Fit(problem), fit.best_ridge, testing, held, "inputs")
    else:
        subject = whole_model(loader.model, _head(loader, problem), problem, testing, held, time_budget, seed)
    cautions = [
        caution for caution in cautions if caution.code in ("leakage", "shared-groups", "similar-classes")
    ]
    result = _certificate(subject, held, Premises(level, **stated), cautions)
    return replace(
        result, warnings=(*cautions, *result.warnings), notes=loader.all_notes(about_features=False)
    )


def _task_of(data: Dataset, loader: FeatureLoader) -> Task:
    """The model's outputs settle what a few whole numbers leave open."""
    if loader.model is None or data.outputs is None or data.labels is None or data.labels.ndim > 1:
        return "auto"
    if data.outputs.width > 1 or loader.model.adapter.classes:
        return "classification"
    return "regression" if len(np.unique(data.labels)) > 2 else "auto"


def _head(loader: FeatureLoader, problem: Problem) -> Head:
    head, outputs = loader.head(problem), problem.data.outputs
    if head is None:
        raise InputError(
            f"The model has {outputs.width if outputs else 'no'} outputs, which do not match the target's "
            f"{problem.targets.outputs}. To certify a ridge layer on its features, use analyze with --bounds."
        )
    guessed = loader.options.get("outputs") in (None, "auto") and outputs is not None and outputs.width > 1
    if (
        guessed
        and head.kind == "logits"
        and head.score(problem)[0].losses.mean() > 0.8 * problem.targets.matrix().var(0).sum()
    ):
        loader.notes[-1] = (
            "The outputs are certified as they are; --outputs logits puts a softmax after them."
        )
        return Head("scores", head.columns)
    return head


def _certificate(
    subject: Subject, held: Problem | None, premises: Premises, cautions: list[Caution]
) -> Certificate:
    distances, indices = nearest(subject.test.x, subject.train.x)
    dependence = None
    if {caution.code for caution in cautions} & {"leakage", "shared-groups"}:
        dependence = "Some test rows or their groups are also in the training set."
    elif held is not None and held.clusters is not None:
        dependence = "The test rows are not independent: they hold copies or groups."
    found = Bounds(subject, indices, premises, dependence)
    gap = None if found.test_error is None else found.test_error - found.train_error
    return Certificate(
        model=subject.name,
        train_rows=len(subject.train.x),
        test_rows=len(subject.test.x),
        level=premises.level,
        train_error=found.train_error,
        test_error=found.test_error,
        gap=gap,
        cost_discrepancy=None if gap is None else abs(gap),
        constant_error=found.constant_error,
        lipschitz=subject.function.lipschitz if subject.function else None,
        bounds=dict(found.all()),
        neighbours=describe_neighbours(subject, distances, indices, premises.level),
        warnings=(Caution("no-lipschitz", subject.refusal),) if subject.refusal else (),
        notes=(),
    )


def certify_assessed(
    found: Assessment, wanted: bool | None, level: float, seed: int
) -> tuple[Certificate | None, str | None]:
    """The certificate that joins an analysis, or why there is none. With `wanted` None, only if quick."""
    problem, held, model = found.fit.problem, found.held, found.loader.model
    if wanted is False:
        return None, "They were turned off."
    if held is None:
        if wanted:
            raise InputError("Bounds are about test rows: give --test.")
        return None, "They need a test set: give --test."
    raw = problem.data.raw if found.head else None
    width = max(
        problem.data.inputs.width, raw.width if raw else 0, math.prod(model.picture or ()) if model else 0
    )
    large = (
        model is not None
        and found.head is not None
        and model.takes == "array"
        and model.adapter.size() > QUICK_WEIGHTS
    )
    if wanted is None and (
        large or (len(problem) + len(held)) ** 2 * (width + 50) / 2 > QUICK_MULTIPLICATIONS
    ):
        return None, "They would be slow here: ask for them with --bounds, or run gengap certify."
    if model and found.head:
        subject = whole_model(model, found.head, problem, held.data, held, 2.0 if wanted else 0.5, seed)
    else:
        subject = last_layer(found.fit, found.ridge, held.data, held, "features" if model else "inputs")
    return _certificate(subject, held, Premises(level), found.cautions), None
