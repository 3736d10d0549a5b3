"""What an estimator is made of, and what it says of itself."""

from collections.abc import Iterator
from typing import Any

from sklearn.utils import Tags, get_tags

from gengap.samples.task import Task

_TASKS: dict[str | None, Task] = {"classifier": "classification", "regressor": "regression"}


def tags_of(estimator: Any) -> Tags | None:
    try:
        return get_tags(estimator)
    except AttributeError:  # it has only the methods
        return None


def task_of(estimator: Any) -> Task:
    tags = tags_of(estimator)
    return _TASKS.get(tags.estimator_type if tags else getattr(estimator, "_estimator_type", None), "auto")


def is_pairwise(estimator: Any) -> bool:
    """Whether it takes a kernel or distances, with a column for each training row."""
    tags = tags_of(estimator)
    return bool(tags and tags.input_tags.pairwise)


def takes_one_hot(estimator: Any) -> bool:
    tags = tags_of(estimator)
    return bool(tags and tags.classifier_tags and tags.classifier_tags.multi_label)


def is_of(part: Any, *libraries: str) -> bool:
    return any(kind.__module__.partition(".")[0] in libraries for kind in type(part).__mro__)


def is_splitter(part: Any) -> bool:
    return hasattr(part, "get_n_splits")


def parts(value: Any) -> Iterator[Any]:
    """The estimator, and every estimator and splitter in its settings or its search's grid."""
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from parts(item)
    elif not isinstance(value, type) and (hasattr(value, "get_params") or is_splitter(value)):
        yield value
        if hasattr(value, "get_params"):
            yield from parts(value.get_params(deep=False))


def has_own_jobs(estimator: Any) -> bool:
    """Whether it spreads its own work with joblib, whose one pool of processes it then needs."""
    jobs = (
        getattr(part, "n_jobs", None) for part in parts(estimator) if not is_of(part, "lightgbm", "xgboost")
    )
    return any(count not in (None, 1) for count in jobs)


def searched(estimator: Any) -> Any:
    """The estimator that a search tunes, or has found."""
    if not hasattr(estimator, "refit") or not hasattr(estimator, "estimator"):
        return estimator
    return searched(getattr(estimator, "best_estimator_", estimator.estimator))


def steps_of(estimator: Any) -> list[Any]:
    """The estimator's steps in order, through every nested search and Pipeline."""
    inner = searched(estimator)
    if not isinstance(getattr(inner, "steps", None), list | tuple):
        return [inner]
    used = [step for _, step in inner.steps if step is not None and not isinstance(step, str)]
    return [one for step in used for one in steps_of(step)] or [inner]


def _is_vectorizer(part: Any) -> bool:
    tags = tags_of(part)
    return bool(tags and tags.input_tags.string and not tags.input_tags.two_d_array)


def takes_texts(estimator: Any) -> bool:
    """Whether it begins with a step that takes one text a row, and no table."""
    first = steps_of(estimator)[0]
    branches = [branch for _, branch in getattr(first, "transformer_list", ())]
    return any(map(takes_texts, branches)) or _is_vectorizer(first)


def _selections(estimator: Any) -> Iterator[Any]:
    """What its column transformers choose, one by one."""
    for part in parts(estimator):
        for *_, columns in getattr(part, "transformers", ()):
            yield from columns if isinstance(columns, list | tuple) else [columns]


def selects_by_place(estimator: Any) -> bool:
    return any(not isinstance(one, str) and not callable(one) for one in _selections(estimator))


def needs_raw_rows(estimator: Any) -> bool:
    """Whether it reads texts or named columns, which a model's features are not."""
    has_names = any(isinstance(one, str) or callable(one) for one in _selections(estimator))
    return has_names or any(map(_is_vectorizer, parts(estimator)))
