"""Unfitted copies of an estimator, which train as it does."""

from collections import Counter
from typing import Any, Self

import numpy as np
from sklearn import base

from gengap.learners.own.boosters import has_fixed_seed, real_settings
from gengap.learners.own.parts import is_of, is_splitter, parts


def clone(estimator: Any, fitted: bool = False) -> Any:
    """Clone an estimator. With `fitted`, the clone gets the settings that its training really used."""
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


class _SharedState(np.random.RandomState):
    """The clones of an estimator that has it go on drawing from it, as they would from NumPy's own."""

    def __deepcopy__(self, memo: Any) -> Self:
        return self


def seeded(estimator: Any, seed: int) -> Any:
    """A clone in which every `random_state` that was left open follows from `seed`.

    The first part of each class gets `seed` itself, and each further one another number, so that the members
    of an ensemble differ. The user's own class may clone one part many times, so its parts share a generator.
    """
    copy = clone(estimator)
    frozen = set(map(id, parts(frozen_parts(estimator))))
    own = [part for part in parts(copy) if not type(part).__module__.startswith(("sklearn.", "imblearn."))]
    templates = {id(inner) for part in own for inner in parts(part) if inner is not part}
    shared = _SharedState(seed % 2**31)
    earlier: Counter[type] = Counter()
    for part in parts(copy):
        settings = vars(part) if is_splitter(part) else part.get_params(deep=False)
        if settings.get("random_state", 0) is not None or has_fixed_seed(part) or id(part) in frozen:
            continue
        count = earlier[type(part)]
        earlier[type(part)] += 1
        number = int(np.random.default_rng([seed, count]).integers(2**31)) if count else seed % 2**31
        if is_splitter(part):
            part.random_state = number
        else:
            part.set_params(random_state=shared if id(part) in templates else number)
    return copy


def frozen_parts(estimator: Any) -> list[Any]:
    """The parts that a clone shares with the estimator, and which therefore stay fitted."""
    copied = list(parts(clone(estimator)))
    return [part for part in parts(estimator) if any(part is other for other in copied)]
