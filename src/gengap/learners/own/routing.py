"""Under which names an estimator's `fit` takes the groups and the weights."""

from typing import Any

from sklearn import get_config
from sklearn.calibration import CalibratedClassifierCV
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from gengap.learners.own.parts import is_splitter, searched


def _splits_by_group(estimator: Any) -> bool:
    splitter = getattr(estimator, "cv", None)
    return is_splitter(splitter) and bool(get_routing_for_object(splitter).consumes("split", ["groups"]))


def _group_names(estimator: Any) -> list[str]:
    if hasattr(estimator, "steps"):
        return [f"{name}__{inner}" for name, step in estimator.steps for inner in _group_names(step)]
    is_asked = hasattr(estimator, "fit") and has_fit_parameter(estimator, "groups")
    return ["groups"] if is_asked or _splits_by_group(estimator) else []


def _weight_names(estimator: Any) -> list[str]:
    """In a Pipeline they go to the last step. A wrapper passes on what it does not name."""
    if hasattr(estimator, "steps"):
        name, step = estimator.steps[-1]
        return [f"{name}__{inner}" for inner in _weight_names(step)]
    inner = next((vars(estimator)[key] for key in ("estimator", "regressor") if key in vars(estimator)), None)
    if has_fit_parameter(estimator, "sample_weight") and searched(estimator) is estimator:
        # This one would weight its calibration alone, and say so only in a warning.
        is_partial = isinstance(estimator, CalibratedClassifierCV) and inner is not None
        return [] if is_partial and not has_fit_parameter(inner, "sample_weight") else ["sample_weight"]
    if members := getattr(estimator, "estimators", None):
        used = [member for _, member in members if not isinstance(member, str)]
        return ["sample_weight"] * all(has_fit_parameter(member, "sample_weight") for member in used)
    return [] if inner is None else _weight_names(inner)


def names_for(estimator: Any, metadata: str) -> list[str]:
    """None if it takes no such thing. Where the user has turned routing on, their requests decide."""
    is_routed = get_config()["enable_metadata_routing"] and hasattr(estimator, "get_metadata_routing")
    if is_routed and get_routing_for_object(estimator).consumes("fit", [metadata]):
        return [metadata]
    if is_routed and (hasattr(estimator, "steps") or hasattr(estimator, "estimator")):
        return []
    return _group_names(estimator) if metadata == "groups" else _weight_names(estimator)
