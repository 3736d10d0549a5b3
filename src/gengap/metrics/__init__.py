"""One table of metrics, with their intervals. `find` is the way to any of them."""

import re
from collections.abc import Callable
from typing import Any

from gengap.errors import InputError, listing
from gengap.metrics.metric import Metric
from gengap.metrics.table import ALIASES, METRICS, recall_at_precision


def find(metric: str | Callable[..., Any]) -> Metric:
    """By our name or scikit-learn's, or from a scorer, or from a function of (labels, predictions).

    `Metric.for_targets` then makes it ready for a data set.
    """
    name = _name_of_row(metric)
    if known := METRICS.get(name) or ALIASES.get(name):
        return known
    if asked := re.fullmatch(r"recall_at_precision_(0?\.\d+|1(\.0+)?)", name):
        return recall_at_precision(float(asked[1]))
    from gengap.metrics import own  # scikit-learn takes a second to import

    if callable(metric):
        return own.of_callable(metric)
    if named := own.of_scorer_name(name):
        return named
    raise InputError(
        f"The metric must be one of {listing([*METRICS, 'recall_at_precision_0.9'], 20)}, a name of "
        f"scikit-learn's scorers, a scorer, or a function of labels and predictions; not {metric!r}."
    )


def _name_of_row(metric: object) -> str:
    """scikit-learn's `f1_score` is our `f1`."""
    if isinstance(metric, str):
        return metric
    is_theirs = str(getattr(metric, "__module__", "")).startswith("sklearn.metrics")
    return getattr(metric, "__name__", "").removesuffix("_score") if is_theirs else ""
