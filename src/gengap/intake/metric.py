"""The metric that the user named, and the class that it is about."""

from typing import Any

import cloudpickle
import numpy as np

from gengap.arrays import Array
from gengap.errors import InputError, listing, option
from gengap.intake.request import Request
from gengap.metrics import find
from gengap.metrics.metric import Metric
from gengap.metrics.table import ACCURACY, METRICS, SQUARED_ERROR
from gengap.models.scripts import Script
from gengap.notes import decide
from gengap.samples.positive import named_place, usual_positive
from gengap.samples.targets import Targets
from gengap.samples.task import Task


def open_metric(metric: Any) -> Any:
    """The object, if it is named as FILE.py:OBJECT."""
    script = Script.named(metric)
    if script is None:
        return metric
    value, module = script.load()
    cloudpickle.register_pickle_by_value(module)  # a worker cannot import it
    return value


def expected_task(metric: Any) -> Task:
    found = None if metric is None else find(metric)
    if found is None or found.for_classes == found.for_numbers:
        return "auto"
    return "classification" if found.for_classes else "regression"


def _positive(given: Any, metric: Metric, targets: Targets) -> int | None:
    classes = targets.classes or ()
    if given is not None:
        return named_place(given, classes)
    if len(classes) != 2:
        wording = "{metric} is the mean over the classes; {other} chooses one."
        decide("positive", wording, metric=metric.name, other=option("positive"))
    return usual_positive(classes, targets.values)


def _own_labels(targets: Targets) -> Array | None:
    """A column of truth values is read as text, but the user's metric knows them as pandas gives them."""
    names = [name.lower() for name in targets.classes or ()]
    return np.array(names) == "true" if sorted(names) == ["false", "true"] else targets.labels


def choose_metric(request: Request, targets: Targets) -> Metric:
    classes = targets.classes
    default = ACCURACY if classes else SQUARED_ERROR
    metric = default if request.metric is None else find(request.metric)
    if not (metric.for_classes if classes else metric.for_numbers):
        usable = [one.name for one in METRICS.values() if (one.for_classes if classes else one.for_numbers)]
        task = "classification" if classes else "regression"
        raise InputError(f"The metric {metric.name} is not for {task}. Use one of {listing(usable)}.")
    has_side = bool(classes) and (metric.one_sided or request.threshold is not None)
    if request.positive is not None and not has_side:
        usable = [one.name for one in METRICS.values() if one.one_sided]
        raise InputError(
            f"{metric.name} has no positive class. {option('positive')} is for {listing(usable)}."
        )
    positive = _positive(request.positive, metric, targets) if has_side else None
    return metric.for_targets(targets.values, _own_labels(targets), positive, request.threshold)
