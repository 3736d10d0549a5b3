"""From what the user called a learner, and a model, to the ones that are used."""

import inspect
import sys
from typing import Any

import cloudpickle

from gengap.errors import InputError, listing, option
from gengap.intake.outputs import stated_kind
from gengap.intake.request import Options
from gengap.learners.auto import AutoLearner
from gengap.learners.base import Learner
from gengap.learners.boosting import BoostingLearner
from gengap.learners.logistic import LogisticLearner
from gengap.learners.ridge import RidgeLearner
from gengap.models.base import Adapter
from gengap.models.opening import open_model
from gengap.models.scripts import Script

BUILT_IN: dict[str, Learner] = {
    one.name: one for one in (AutoLearner(), RidgeLearner(), LogisticLearner(), BoostingLearner())
}


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "fit") and hasattr(value, "get_params") and not isinstance(value, type)


def _is_training(value: Any) -> bool:
    """Whether it can be called as train(X, y), and not with nothing."""
    if not callable(value) or isinstance(value, type):
        return False
    try:
        signature = inspect.signature(value)
        signature.bind("X", "y", **dict.fromkeys({"groups", "sample_weight"} & {*signature.parameters}))
    except (TypeError, ValueError):
        return False
    return any(one.default is one.empty for one in signature.parameters.values())


def _from_script(script: Script) -> Any:
    """An estimator or a training function; or a class or a function of nothing that makes one."""
    value, module = script.load()
    cloudpickle.register_pickle_by_value(module)  # a worker cannot import it
    sys.path.append(str(script.path.resolve().parent))  # it may import its neighbours while it trains
    if callable(value) and not _is_estimator(value) and not _is_training(value):
        with script.running():
            return value()
    return value


def open_learner(learner: Any, outputs: str | None = None) -> Learner:
    """`outputs` says what the model of a training function gives."""
    if isinstance(learner, Learner):
        return learner
    if isinstance(learner, str) and learner in BUILT_IN:
        return BUILT_IN[learner]
    script = Script.named(learner)
    value = learner if script is None else _from_script(script)
    if _is_estimator(value) or _is_training(value):
        from gengap.learners.own.boundary import Boundary  # scikit-learn takes a second to import
        from gengap.learners.own.estimator import EstimatorLearner
        from gengap.learners.own.function import FunctionLearner

        boundary = Boundary(script.working_folder if script else None)
        if _is_estimator(value):
            return EstimatorLearner(value, boundary=boundary)
        return FunctionLearner(value, outputs, boundary)
    if isinstance(value, type):
        raise InputError(f"The learner is the class {value.__name__}. Pass an instance: {value.__name__}().")
    raise InputError(
        f"{str(learner)[:80]!r} is not a learner. Give one of {listing(BUILT_IN)}, a scikit-learn estimator "
        "or Pipeline, a function train(X, y), or FILE.py:OBJECT that names one."
    )


def _own_learner(model: Adapter, outputs: str | None) -> Learner:
    from gengap.learners.own.estimator import EstimatorLearner

    return EstimatorLearner(model.estimator, fitted=True, outputs=outputs)


def pair_up(
    learner: Learner | None, model: Adapter | None, outputs: str | None = None
) -> tuple[Learner, Adapter | None]:
    """The learner, and the model whose features it gets. A fitted estimator has none, and is the learner."""
    if model is None or model.estimator is None:
        return learner or BUILT_IN[AutoLearner.name], model
    if learner is not None and not isinstance(learner, AutoLearner):
        raise InputError(
            f"{model.name} has no features for another learner to use, and is its own learner. Leave out "
            f"{option('learner')} or the model."
        )
    return _own_learner(model, outputs), None


def choose(learner: Any, model: Any, options: Options) -> tuple[Learner, Adapter | None]:
    opened = (
        None if learner is None else open_learner(learner, stated_kind(options) if model is None else None)
    )
    adapter = None if model is None else open_model(model, options, options.get("trust", False))
    return pair_up(opened, adapter, stated_kind(options))


def title_of(name: str) -> str:
    """A result's learner, within a sentence."""
    return BUILT_IN[name].title if name in BUILT_IN else name
