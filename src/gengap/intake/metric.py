"""The metric that the user named, and the class that it is about."""

from typing import Any

import numpy as np

from gengap.errors import InputError, listing, option
from gengap.intake.request import Request
from gengap.metrics import find
from gengap.metrics.metric import Metric
from gengap.metrics.table import ACCURACY, METRICS, SQUARED_ERROR
from gengap.notes import decide
from gengap.samples.labels import class_name, place_of, spelling
from gengap.samples.targets import Targets
from gengap.samples.task import Task

AFFIRMATIVE = ("1", "yes", "positive")


def expected_task(metric: Any) -> Task:
    found = None if metric is None else find(metric)
    if found is None or found.for_classes == found.for_numbers:
        return "auto"
    return "classification" if found.for_classes else "regression"


def usual_class(targets: Targets) -> int:
    """Of two: the one that says yes; failing that, the rarer, which is what people look for."""
    for place, name in enumerate(targets.classes or ()):
        if spelling(name) in AFFIRMATIVE:
            return place
    counts = np.bincount(targets.values, minlength=2)
    return int(counts[1] <= counts[0])


def _positive(given: Any, metric: Metric, targets: Targets) -> int | None:
    classes = targets.classes or ()
    if given is not None:
        if (place := place_of(given, classes)) is None:
            raise InputError(
                f"The positive class {class_name(given)!r} is not among the classes, {listing(classes)}."
            )
        return place
    if len(classes) != 2:
        wording = "{metric} is the mean over the classes; {other} chooses one."
        decide("positive", wording, metric=metric.name, other=option("positive"))
        return None
    place = usual_class(targets)
    decide(
        "positive",
        "The positive class is {name!r}; {other} chooses the other.",
        name=classes[place],
        other=option("positive"),
    )
    return place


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
    return metric.for_targets(targets.values, targets.labels, positive, request.threshold)
