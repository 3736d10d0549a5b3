"""Under which names an estimator's `fit` takes the groups and the weights."""

import inspect
from typing import Any

from sklearn import get_config
from sklearn.calibration import CalibratedClassifierCV
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from gengap.learners.own.parts import is_splitter, searched


def _wrapped(estimator: Any) -> Any:
    """The estimator to which a wrapper passes on the arguments of `fit` that it does not name; or None."""
    parameters = inspect.signature(estimator.fit).parameters.values()
    if not any(one.kind is one.VAR_KEYWORD for one in parameters):
        return None
    return vars(estimator).get("estimator", vars(estimator).get("regressor"))


def _splits_by_group(estimator: Any) -> bool:
    """A splitter of the user's own may not say that it reads them, and a search hands them to any."""
    splitter = getattr(estimator, "cv", None)
    if not is_splitter(splitter):
        return False
    if not type(splitter).__module__.startswith("sklearn.") and searched(estimator) is not estimator:
        return True
    return bool(get_routing_for_object(splitter).consumes("split", ["groups"]))


def _group_names(estimator: Any) -> list[str]:
    if not hasattr(estimator, "fit"):
        return []
    if hasattr(estimator, "steps"):
        return [f"{name}__{inner}" for name, step in estimator.steps for inner in _group_names(step)]
    if has_fit_parameter(estimator, "groups") or _splits_by_group(estimator):
        return ["groups"]
    return _group_names(_wrapped(estimator))


def _weight_names(estimator: Any) -> list[str]:
    """In a Pipeline they go to the last step."""
    if not hasattr(estimator, "fit"):
        return []
    if hasattr(estimator, "steps"):
        name, step = estimator.steps[-1]
        return [f"{name}__{inner}" for inner in _weight_names(step)]
    inner = _wrapped(estimator)
    if has_fit_parameter(estimator, "sample_weight") and searched(estimator) is estimator:
        # This one would weight its calibration alone, and say so only in a warning.
        is_partial = isinstance(estimator, CalibratedClassifierCV) and inner is not None
        return [] if is_partial and not has_fit_parameter(inner, "sample_weight") else ["sample_weight"]
    if members := getattr(estimator, "estimators", None):
        used = [member for _, member in members if not isinstance(member, str)]
        return ["sample_weight"] * all(has_fit_parameter(member, "sample_weight") for member in used)
    return _weight_names(inner)


def names_for(estimator: Any, metadata: str) -> list[str]:
    """Empty if it takes no such thing. Where the user has turned routing on, their requests decide."""
    if get_config()["enable_metadata_routing"]:
        routing = get_routing_for_object(estimator)
        if routing.consumes("fit", [metadata]):
            return [metadata]
        if isinstance(routing, MetadataRouter):
            return []
    return _group_names(estimator) if metadata == "groups" else _weight_names(estimator)
