"""A training function as a learner: `train(X, y)` returns a model. Runs are costly, so there are few."""

import functools
import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gengap.arrays import Array, as_array, spans
from gengap.errors import InputError, option
from gengap.intake.request import Demands
from gengap.learners import plans
from gengap.learners.base import Learner, Settings, Validation
from gengap.learners.own.boundary import Boundary, labels_for, metadata_of
from gengap.learners.own.description import Description
from gengap.learners.own.predictors import (
    AnyModel,
    Classifier,
    Fitted,
    classes_of,
    note_reading,
    predictor_of,
)
from gengap.learners.refits import Refits
from gengap.learners.refitted import RefittedFit
from gengap.learners.training import Predictor, Trainer
from gengap.metrics.scores import Need
from gengap.models.base import leaves
from gengap.samples.samples import Samples
from gengap.samples.splits import Fold

BATCH_ROWS = 256
NO_RULE = (None, "predict", "predict_proba")  # the readings of numbers, and of an estimator's own classes


def _run_module(module: Any, x: Any) -> Array:
    """A PyTorch module's outputs. Whole numbers stay whole only for a module that has embeddings."""
    torch = sys.modules["torch"]
    weight = next(module.parameters(), torch.zeros(0))
    rows = as_array(x, "X")
    embeddings = (torch.nn.Embedding, torch.nn.EmbeddingBag)
    looks_up = rows.dtype.kind in "iu" and any(isinstance(layer, embeddings) for layer in module.modules())
    parts = []
    module.eval()
    with torch.no_grad():
        for part in spans(len(rows), BATCH_ROWS):
            batch = torch.tensor(rows[part]).to(torch.int64 if looks_up else weight.dtype)
            batch = batch.to(weight.device)  # only now, since MPS has no float64
            parts.append(as_array(leaves(module(batch))[0], "The outputs"))
    return np.concatenate(parts)


def _caller(model: Any, has_classes: bool) -> Callable[[Any], Any]:
    for method in ["predict_proba"] * has_classes + ["predict"]:
        if hasattr(model, method):
            return getattr(model, method)
    torch = sys.modules.get("torch")
    if torch and isinstance(model, torch.nn.Module):
        return functools.partial(_run_module, model)
    if not callable(model):
        raise TypeError(
            f"it returned {type(model).__name__}, which has no predict method and cannot be called"
        )
    return model


def _inputs(samples: Samples) -> Any:
    """The samples of a file keep their shape and type."""
    is_dense = samples.given is None and not hasattr(samples.inputs.values, "tocsr")
    return samples.inputs.whole().copy() if is_dense else samples.as_given()


def _parameters(function: Callable[..., Any]) -> list[str]:
    return list(inspect.signature(function).parameters)[2:]


@dataclass(frozen=True)
class FunctionTrainer(Trainer):
    function: Callable[..., Any]
    need: Need
    least_need: Need  # the metric's own, without which there is no score
    boundary: Boundary
    reading: str | None  # if it is known
    talks = True

    def train(self, samples: Samples) -> Predictor:
        boundary = replace(self.boundary)
        x = _inputs(samples)
        asked = {
            name: one for name, one in metadata_of(samples).items() if name in _parameters(self.function)
        }
        model = boundary.call(self.function, x, labels_for(samples, x), **asked)
        has_classes = bool(samples.targets.classes)
        if has_classes and hasattr(model, "predict") and classes_of(model):
            predict = predictor_of(Fitted(model, _inputs, boundary), samples, self.need)
            assert isinstance(predict, Classifier)
            predict.check(self.least_need)
            return predict
        found = AnyModel(Fitted(_caller(model, has_classes), _inputs, boundary), "__call__", samples.targets)
        return found.read(samples, self.reading, self.least_need) if has_classes else found

    def identity(self) -> bytes:
        return Description([self.function, self.boundary, self.least_need.name, self.reading]).digest()


class FunctionFit(RefittedFit):
    """The outputs of all its runs are read in one way: that of the largest among the first to be made."""

    learner: "FunctionLearner"
    trainer: FunctionTrainer

    def _note_reading(self, reading: str | None) -> None:
        learner = self.learner
        if reading not in NO_RULE and not learner.is_stated:
            learner.reading = learner.reading or reading
            self.trainer = replace(self.trainer, reading=learner.reading)
            note_reading(learner.name, learner.reading)

    def _make_refits(self, meanwhile: Callable[[], object] | None = None) -> Refits:
        done = super()._make_refits(meanwhile)
        alike = (*NO_RULE, self.learner.reading)
        misread = [key for key, outcome in self._known.items() if outcome.reading not in alike]
        for key in misread:
            del self._known[key]
        return super()._make_refits() if misread else done

    def plan(self, with_subsets: bool) -> list[Fold]:
        return plans.lean_plan(self.samples, self.settings.seed, with_subsets)

    @property
    def validation(self) -> Validation:
        found = super().validation
        method = "one held-out part" if self.samples.split.is_exchangeable else found.method
        return replace(found, method=method, inflation=1.0, runs=1)


class FunctionLearner(Learner):
    is_costly = True

    def __init__(
        self, function: Callable[..., Any], reading: str | None = None, boundary: Boundary | None = None
    ):
        self.function = function
        self.reading = reading
        self.is_stated = reading is not None
        self.boundary = boundary or Boundary()
        named = getattr(function, "func", function)
        self.name = self.title = f"{getattr(named, '__name__', type(named).__name__)}()"

    def recipe(self) -> object:
        return self.function

    @functools.cached_property
    def _description(self) -> Description:
        return Description(self.function)

    def _mentions(self, text: str) -> bool:
        """Whether the function's code or data holds this text. That can be slow, so it is done on demand."""
        return self._description.mentions(text)

    @property
    def demands(self) -> Demands:
        return Demands(self.name, as_given=True, mentions=self._mentions, takes_outputs=True)

    def fit(self, samples: Samples, settings: Settings) -> FunctionFit:
        if samples.weights is not None and "sample_weight" not in _parameters(self.function):
            raise InputError(
                f"{self.name} takes no weights, so it cannot follow {option('sample_weight')}. Give it a "
                "third parameter, named sample_weight."
            )
        trainer = FunctionTrainer(
            self.function, settings.need, settings.metric.need, self.boundary, self.reading
        )
        return FunctionFit(self, trainer, samples, settings)
