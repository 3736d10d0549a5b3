"""Unfitted copies of an estimator, which train as it does."""

from typing import Any

from sklearn import base

from gengap.learners.own.boosters import has_fixed_seed, real_settings
from gengap.learners.own.parts import is_of, is_splitter, parts


def clone(estimator: Any, fitted: bool = False) -> Any:
    """With `fitted`, of the model as it was trained, where its own settings do not say."""
    if fitted and (settings := real_settings(estimator)):
        return type(estimator)(**settings)
    if is_of(estimator, "catboost"):  # it copies its lists, which scikit-learn's clone takes for a fault
        return type(estimator)(**estimator.get_params())
    if not is_of(estimator, "sklearn") or not isinstance(vars(estimator).get("steps"), list):
        return base.clone(estimator)
    *before, (name, last) = estimator.steps
    settings = base.clone(estimator.get_params(deep=False) | {"steps": before}, safe=False)
    settings["steps"].append((name, clone(last, fitted) if hasattr(last, "get_params") else last))
    return type(estimator)(**settings)


def seeded(estimator: Any, seed: int) -> Any:
    """A clone in which every `random_state` that was left open is `seed`."""
    copy = clone(estimator)
    kept = frozen_parts(estimator)
    for part in parts(copy):
        if has_fixed_seed(part) or any(part is other for other in parts(kept)):
            continue
        if is_splitter(part) and getattr(part, "random_state", 0) is None:
            part.random_state = seed % 2**31
        elif not is_splitter(part) and part.get_params(deep=False).get("random_state", 0) is None:
            part.set_params(random_state=seed % 2**31)
    return copy


def frozen_parts(estimator: Any) -> list[Any]:
    """Those that a clone shares with it, so that they stay as they were fitted."""
    copied = list(parts(clone(estimator)))
    return [part for part in parts(estimator) if any(part is other for other in copied)]
