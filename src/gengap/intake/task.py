"""Classes or numbers? The one place where that is guessed."""

import numpy as np

from gengap.arrays import Array
from gengap.errors import InputError, option
from gengap.intake.metric import find_metric
from gengap.intake.request import Request
from gengap.models.extraction import Extractor
from gengap.notes import Notes
from gengap.samples.dataset import Dataset
from gengap.samples.targets import Task, is_one_hot

FEW_CLASSES = 20  # up to this many whole numbers are classes, however they are numbered


def choose_task(request: Request, data: Dataset, model: Extractor | None, notes: Notes) -> Task:
    if request.task not in ("auto", "regression", "classification"):
        raise InputError(f"task must be 'auto', 'regression' or 'classification', not {request.task!r}.")
    labels = data.labels
    assert labels is not None
    demands = request.demands
    task = request.task if request.task != "auto" else _guess(request, labels, data, model, notes)
    if demands.task not in ("auto", task):
        found = "numbers" if task == "regression" else "classes"
        raise InputError(
            f"{demands.name} is for {demands.task}, but the target is taken as {found}. Check "
            f"{option('target')}, give {option('task', demands.task)}, or choose another learner."
        )
    return task


def _guess(request: Request, labels: Array, data: Dataset, model: Extractor | None, notes: Notes) -> Task:
    expected = _expected(request)
    if expected == "regression" and labels.dtype != object:
        return expected
    if labels.ndim > 1:
        return "classification" if is_one_hot(labels) else "regression"
    if expected == "classification" and _could_be_classes(labels):
        return expected
    if request.certifies and model and (task := _by_outputs(labels, data, model)):
        return task
    if request.memorises and labels.dtype.kind in "iu" and len(np.unique(labels)) <= FEW_CLASSES:
        return "classification"
    return task_by_labels(labels, notes)


def _expected(request: Request) -> Task:
    """What the learner or the metric is for."""
    if request.demands.task != "auto" or request.metric is None:
        return request.demands.task
    metric = find_metric(request.metric)
    if metric.for_classes and metric.for_numbers:
        return "auto"
    return "classification" if metric.for_classes else "regression"


def _could_be_classes(labels: Array) -> bool:
    if labels.dtype.kind in "Ob":
        return True
    whole = (labels == np.round(labels)).all()
    return bool(whole and len(np.unique(labels)) <= max(len(labels) / 2, 2))


def _by_outputs(labels: Array, data: Dataset, model: Extractor) -> Task | None:
    """The model's outputs settle what a few whole numbers leave open."""
    if data.outputs is None:
        return None
    if data.outputs.width > 1 or model.adapter.classes:
        return "classification"
    return "regression" if len(np.unique(labels)) > 2 else None


def task_by_labels(labels: Array, notes: Notes) -> Task:
    if labels.dtype.kind in "Ob":
        return "classification"
    if (labels != np.round(labels)).any():
        return "regression"
    classes = _looks_like_classes(labels)
    chosen: Task = "classification" if classes else "regression"
    other = "regression" if classes else "classification"
    count = len(np.unique(labels))
    notes.add(
        f"The target has {count:,} distinct whole numbers, so this is {chosen}; "
        f"{option('task', other)} overrides that."
    )
    return chosen


def _looks_like_classes(labels: Array) -> bool:
    """Few distinct whole numbers, or many that are numbered from 0 or 1 and about equally common."""
    values, counts = np.unique(labels, return_counts=True)
    repeated = 2 <= len(values) <= len(labels) / 2
    numbered = values[0] in (0, 1) and len(values) >= 0.8 * (float(values[-1]) + 1)
    even = counts.max() <= 3 * counts.mean() + 5
    return bool(repeated and (len(values) <= FEW_CLASSES or (numbered and even)))
