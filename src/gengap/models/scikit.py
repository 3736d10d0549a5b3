"""Fitted scikit-learn estimators. Only a multi-layer perceptron has a last layer and features."""

import copy
import pickle
from collections.abc import Iterable
from typing import Any

import cloudpickle
import joblib
import numpy as np
from scipy import special
from sklearn.decomposition import PCA
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from gengap.arrays import Array, as_array
from gengap.errors import InputError
from gengap.models.base import SIGMOID, SOFTMAX, Adapter, Pass, Traced
from gengap.models.noting import note_features
from gengap.networks.builder import Value, unsupported
from gengap.networks.dense import add_layers
from gengap.networks.layers import Shape
from gengap.samples.targets import class_name

ACTIVATIONS: dict[str, Any] = {
    "identity": lambda z: z,
    "relu": lambda z: np.maximum(z, 0),
    "tanh": np.tanh,
    "logistic": special.expit,
}
LINKS = {"identity": None, "softmax": SOFTMAX, "logistic": SIGMOID}
CALLS = ("predict", "predict_proba", "_predict", "_forward_pass_fast")


def _flatten(model: Any, name: str = "") -> list[tuple[str, Any]]:
    if not isinstance(model, Pipeline):
        is_skipped = model in (None, "passthrough") or hasattr(model, "fit_resample")  # only a fit resamples
        return [] if is_skipped else [(name, model)]
    return [step for inner, part in model.steps for step in _flatten(part, inner)]


def last_step(estimator: Any) -> Any:
    steps = _flatten(estimator)
    return steps[-1][1] if steps else estimator


def _overridden(estimator: Any) -> set[str]:
    """The methods of prediction, anywhere in a search or a Pipeline, that are not scikit-learn's own."""
    found = set()
    for name in CALLS:
        owner = next((kind for kind in type(estimator).__mro__ if name in vars(kind)), None)
        if name in vars(estimator) or (owner and not owner.__module__.startswith("sklearn.")):
            found.add(name)
    if hasattr(estimator, "best_estimator_"):
        return found | _overridden(estimator.best_estimator_)
    return found | _overridden(estimator.steps[-1][1]) if isinstance(estimator, Pipeline) else found


def _contents(estimator: Any) -> bytes:
    """Bytes that identify an estimator: joblib's portable hash, or a cloudpickle if it has a lambda."""
    try:
        return joblib.hash(estimator).encode()
    except pickle.PicklingError:
        return cloudpickle.dumps(estimator)


def open_estimator(model: Any, layer: str | None) -> Adapter:
    best = getattr(model, "best_estimator_", model)
    if isinstance(last_step(best), MLPClassifier | MLPRegressor):
        return ScikitModel(best, layer, model)
    return OpaqueModel(model)


class OpaqueModel(Adapter):
    """An estimator that only predicts: it has no features and no layers."""

    def __init__(self, model: Any):
        super().__init__(type(last_step(model)).__name__, None)
        if not hasattr(model, "predict"):
            raise self._no_layer()
        self.estimator = model

    def _no_layer(self) -> InputError:
        return InputError(
            f"{self.name} has no last layer to take features from or to certify. Use an MLPClassifier or "
            "MLPRegressor. analyze, forecast and compare take any estimator that predicts."
        )

    def identity(self) -> None:
        return None

    def weight_bytes(self) -> Iterable[bytes] | None:
        try:
            return [cloudpickle.dumps(self.estimator)]
        except (pickle.PicklingError, TypeError):
            return None

    def run(self, batch: Array) -> Pass:
        raise self._no_layer()

    def trace(self, shape: Shape) -> Traced:
        raise self._no_layer()


class ScikitModel(Adapter):
    batch_size = 4096

    def __init__(self, model: Any, layer: str | None, given: Any):
        """`given` is `model`, or the search that found it."""
        *self.steps, (_, self.network) = _flatten(model)
        super().__init__(type(self.network).__name__, layer)
        if not hasattr(self.network, "coefs_"):
            raise InputError(f"This {self.name} is not fitted. Call its fit method first.")
        self.model = model
        self.given = given
        self.overridden = _overridden(given)
        if hasattr(model, "feature_names_in_"):
            self.takes, self.columns = "frame", list(model.feature_names_in_)
        if hasattr(model, "n_features_in_"):
            self.input_shape = (model.n_features_in_,)
        if isinstance(self.network, MLPClassifier):
            self.output_kind = "probabilities"
            self.classes = [class_name(value) for value in self.network.classes_.tolist()]
        hidden = [f"hidden{i}" for i in range(1, len(self.network.coefs_))]
        self.layers = ["input", *(name for name, _ in self.steps), *hidden]
        if layer not in (None, *self.layers):
            raise self.unknown_layer(self.layers)

    def identity(self) -> Iterable[bytes]:
        return [_contents(self.model)]

    def weight_bytes(self) -> Iterable[bytes]:
        steps = [_contents(step) for _, step in self.steps]
        return [*steps, *(array.tobytes() for array in (*self.network.coefs_, *self.network.intercepts_))]

    def run(self, batch: Array) -> Pass:
        values = self._values(batch)
        layer = self.layer or self.layers[-1]
        features = as_array(values[self.layers.index(layer)], "X").astype(np.float64)
        note_features(f"the output of {layer!r}", features.shape[1])
        return features, self._own_outputs(self._framed(batch))

    def _framed(self, batch: Array, as_given: bool = True) -> Any:
        """A copy of the batch, as a data frame if the model was fitted on one."""
        if not self.columns:
            return batch.copy()
        import pandas as pd

        frame = pd.DataFrame(batch, columns=list(self.columns), copy=True).infer_objects()
        if not isinstance(self.column_types, pd.Series) or not as_given:
            return frame
        return frame.astype(dict(zip(self.columns, self.column_types, strict=True)))

    def _values(self, batch: Array) -> list[Any]:
        """The input, and the result of each step and hidden layer."""
        values = [self._framed(batch)]
        for _, step in self.steps:
            values.append(step.transform(copy.deepcopy(values[-1])))
        network = self.network
        for weights, bias in zip(network.coefs_[:-1], network.intercepts_, strict=False):
            values.append(ACTIVATIONS[network.activation](as_array(values[-1], "X") @ weights + bias))
        return values

    def _own_outputs(self, x: Any) -> Array:
        """The outputs of the user's own object. An overridden `predict` wins over its probabilities."""
        if self.classes is None:
            values = self.given.predict(x)
        elif self.overridden & {"predict", "_predict"}:
            values = np.asarray(self.given.predict(x))
            values = values[:, None] == self.network.classes_ if values.ndim == 1 else values
        else:
            values = self.given.predict_proba(x)
        values = np.asarray(values, np.float64).reshape(len(values), -1)
        has_one_unit = self.classes and self.network.n_outputs_ == 1
        return values[:, 1:] if has_one_unit and values.shape[1] == 2 else values

    def trace(self, shape: Shape) -> Traced:
        network = self.network
        if self.overridden:
            raise InputError(
                f"{self.name} has its own {min(self.overridden)} method, so its layers may not give its "
                "outputs, and it is not certified."
            )
        if network.out_activation_ not in LINKS:
            raise unsupported(network.out_activation_)
        value = Value.start(shape)
        for _, step in self.steps:
            value = _affine_step(value, step)
        activation = {"identity": None, "logistic": "sigmoid"}.get(network.activation, network.activation)
        value = add_layers(value, [weights.T for weights in network.coefs_], network.intercepts_, activation)

        def original(x: Array) -> Array:
            return self._own_outputs(self._framed(x.astype(np.float64), as_given=False))

        return Traced(value.finish(), original, LINKS[network.out_activation_])


def _affine_step(value: Value, step: Any) -> Value:
    kind = type(step)
    if kind in (StandardScaler, RobustScaler, MaxAbsScaler) and not getattr(step, "clip", False):
        centre = getattr(step, "mean_" if getattr(step, "with_mean", False) else "center_", None)
        factor = 1.0 if step.scale_ is None else 1 / step.scale_
        return value.scale(factor, 0.0 if centre is None else -centre * factor)
    if kind is MinMaxScaler and not step.clip:
        return value.scale(step.scale_, step.min_)
    if kind is PCA:
        weight = step.components_ / (np.sqrt(step.explained_variance_)[:, None] if step.whiten else 1)
        return value.dense(weight, -weight @ step.mean_)
    raise unsupported(kind.__name__)
