"""The metric that the user named, and the class that it is about."""

from dataclasses import replace
from typing import Any

import numpy as np

from gengap.errors import InputError, listing, option
from gengap.metrics.table import ACCURACY, METRICS, SQUARED_ERROR, Metric
from gengap.notes import Notes
from gengap.samples.targets import Targets, class_name

AFFIRMATIVE = ("1", "true", "yes", "positive")


def find_metric(name: str) -> Metric:
    if not isinstance(name, str) or name not in METRICS:
        raise InputError(f"metric must be one of {listing(METRICS)}, not {name!r}.")
    return METRICS[name]


def _folded(name: str) -> str:
    return {"true": "1", "false": "0"}.get(name.casefold(), name.casefold())


def _named_class(positive: Any, classes: tuple[str, ...]) -> int:
    wanted = class_name(positive)
    alike = [place for place, name in enumerate(classes) if _folded(name) == _folded(wanted)]
    if wanted in classes:
        return classes.index(wanted)
    if len(alike) != 1:
        raise InputError(f"The positive class {wanted!r} is not among the classes, {listing(classes)}.")
    return alike[0]


def _usual_class(targets: Targets, classes: tuple[str, ...]) -> int:
    """The one that says yes; failing that, the rarer, which is what people look for."""
    for place, name in enumerate(classes):
        if name.casefold() in AFFIRMATIVE:
            return place
    counts = np.bincount(targets.values, minlength=2)
    return int(counts[1] <= counts[0])


def choose_metric(name: str | None, positive: Any, targets: Targets, notes: Notes) -> Metric:
    classes = targets.classes
    default = ACCURACY if classes else SQUARED_ERROR
    metric = default if name is None else find_metric(name)
    if not (metric.for_classes if classes else metric.for_numbers):
        usable = [one.name for one in METRICS.values() if (one.for_classes if classes else one.for_numbers)]
        task = "classification" if classes else "regression"
        raise InputError(f"The metric {metric.name} is not for {task}. Use one of {listing(usable)}.")
    if not classes or not metric.one_sided:
        if positive is not None:
            usable = [one.name for one in METRICS.values() if one.one_sided]
            raise InputError(
                f"{metric.name} has no positive class. {option('positive')} is for {listing(usable)}."
            )
        return metric
    if positive is not None:
        return replace(metric, positive=_named_class(positive, classes))
    if len(classes) != 2:
        notes.add(f"{metric.name} is the mean over the classes; {option('positive')} chooses one.")
        return metric
    place = _usual_class(targets, classes)
    notes.add(f"The positive class is {classes[place]!r}; {option('positive')} chooses the other.")
    return replace(metric, positive=place)
