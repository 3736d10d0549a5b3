"""A training function as a learner: `train(X, y)` returns a model. Runs are costly, so there are few."""

import functools
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gengap.arrays import Array, as_array, spans
from gengap.intake.outputs import Head, kind_by_values
from gengap.intake.request import Demands
from gengap.learners import plans
from gengap.learners.base import Learner, Settings, Validation
from gengap.learners.description import description
from gengap.learners.estimator import Classifier
from gengap.learners.refitted import RefittedFit
from gengap.learners.training import Predictor, Trainer
from gengap.metrics.scores import Need, Prediction
from gengap.models.base import leaves
from gengap.samples.labels import class_name
from gengap.samples.samples import Samples
from gengap.samples.splits import Fold
from gengap.samples.targets import Targets

BATCH_ROWS = 256


def _run_module(module: Any, x: Any) -> Array:
    """A PyTorch module, on the rows as they are."""
    torch = sys.modules["torch"]
    weight = next(module.parameters(), torch.zeros(0))
    rows = as_array(x, "X")
    parts = []
    module.eval()
    with torch.no_grad():
        for part in spans(len(rows), BATCH_ROWS):
            batch = torch.tensor(rows[part], device=weight.device)
            batch = batch if batch.dtype in (torch.int32, torch.int64) else batch.to(weight.dtype)
            parts.append(as_array(leaves(module(batch))[0], "The outputs"))
    return np.concatenate(parts)


def _caller(model: Any) -> Callable[[Any], Any]:
    for method in ("predict_proba", "predict"):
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


@dataclass(frozen=True)
class AnyModel:
    """It gives numbers, or labels, or one output a class in the sorted order of the classes."""

    call: Callable[[Any], Any]
    trained_on: Targets
    need: Need

    def __call__(self, samples: Samples) -> Prediction:
        outputs = as_array(self.call(_inputs(samples)), "The predictions")
        outputs = outputs.reshape(len(outputs), -1)
        classes = self.trained_on.classes
        if not classes:
            return Prediction(outputs.astype(np.float64).reshape(len(outputs), self.trained_on.outputs))
        if outputs.shape[1] == 1:
            places = {name: place for place, name in enumerate(classes)}
            labels = np.array([places.get(class_name(label), -1) for label in outputs[:, 0].tolist()])
            if (labels >= 0).all():
                return self._of_labels(labels)
            if len(classes) > 2 or outputs.dtype.kind != "f":
                raise ValueError(
                    f"it predicted {outputs[labels.argmin(), 0]!s}, which is none of the classes"
                )
        return self._of_outputs(outputs.astype(np.float64))

    def _of_labels(self, labels: Array) -> Prediction:
        if self.need is Need.RANKS or self.need.is_probabilistic:
            raise ValueError("its model gives labels, but the metric needs a score for each class")
        return Prediction(np.eye(self.trained_on.outputs)[labels], labels)

    def _of_outputs(self, outputs: Array) -> Prediction:
        targets = self.trained_on
        seen = np.unique(targets.values)
        width = max(outputs.shape[1], 2)
        numbers = targets.labels if targets.labels is not None and targets.labels.dtype.kind in "iu" else None
        if width == targets.outputs:
            columns = np.arange(width)
        elif numbers is not None and numbers.min() >= 0 and numbers.max() < width:
            columns = numbers
        elif width == len(seen):
            padded = np.full((len(outputs), targets.outputs), 0 if outputs.min() >= 0 else -30.0)
            padded[:, seen] = np.c_[1 - outputs, outputs] if outputs.shape[1] == 1 else outputs
            return self._of_outputs(padded)
        else:
            raise ValueError(f"its model gives {outputs.shape[1]} outputs for {targets.outputs} classes")
        return Head(kind_by_values(outputs, targets.values), columns).prediction(outputs)


@dataclass(frozen=True)
class FunctionTrainer(Trainer):
    function: Callable[[Any, Any], Any]
    need: Need
    talks = True

    def train(self, samples: Samples) -> Predictor:
        targets = samples.targets
        if not targets.classes:
            y = targets.values[:, 0] if targets.outputs == 1 else targets.values
        else:
            y = targets.values if targets.labels is None else targets.labels[targets.values]
        model = self.function(_inputs(samples), y.copy())
        if targets.classes and hasattr(model, "classes_") and hasattr(model, "predict"):
            names = [class_name(label) for label in np.asarray(model.classes_).tolist()]
            if set(names) <= set(targets.classes):
                columns = np.array([targets.classes.index(name) for name in names])
                classifier = Classifier(model, columns, targets.outputs, self.need)
                return lambda other: classifier.of(functools.partial(_inputs, other))
        return AnyModel(_caller(model), targets, self.need)

    def identity(self) -> bytes:
        return "\n".join(description(self.function)).encode()


class FunctionFit(RefittedFit):
    def plan(self, with_subsets: bool) -> list[Fold]:
        return plans.lean_plan(self.samples, self.settings.seed, with_subsets)

    @property
    def validation(self) -> Validation:
        found = super().validation
        method = "one held-out part" if self.samples.split.is_exchangeable else found.method
        return replace(found, method=method, inflation=1.0, runs=1)


class FunctionLearner(Learner):
    def __init__(self, function: Callable[[Any, Any], Any]):
        self.function = function
        named = getattr(function, "func", function)
        self.name = self.title = f"{getattr(named, '__name__', type(named).__name__)}()"

    def recipe(self) -> object:
        return self.function

    @property
    def demands(self) -> Demands:
        return Demands(self.name, as_given=True)

    def fit(self, samples: Samples, settings: Settings) -> FunctionFit:
        return FunctionFit(self, FunctionTrainer(self.function, settings.metric.need), samples, settings)
