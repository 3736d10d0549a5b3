"""Fitted scikit-learn estimators. Only a multi-layer perceptron has a last layer and features."""

from collections.abc import Iterable
from typing import Any

import joblib
import numpy as np
from scipy import special
from sklearn.decomposition import PCA
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from gengap.arrays import Array, as_array
from gengap.data.targets import class_name
from gengap.errors import InputError
from gengap.models.base import Adapter, Pass, Traced
from gengap.networks.builder import Value, unsupported
from gengap.networks.dense import add_layers
from gengap.networks.layers import Shape

ACTIVATIONS: dict[str, Any] = {
    "identity": lambda z: z,
    "relu": lambda z: np.maximum(z, 0),
    "tanh": np.tanh,
    "logistic": special.expit,
    "softmax": lambda z: special.softmax(z, axis=1),
    "exp": np.exp,
}


def _flatten(model: Any, name: str = "") -> list[tuple[str, Any]]:
    if not isinstance(model, Pipeline):
        return [] if model in (None, "passthrough") else [(name, model)]
    return [step for inner, part in model.steps for step in _flatten(part, inner)]


def last_step(estimator: Any) -> Any:
    steps = _flatten(estimator)
    return steps[-1][1] if steps else estimator


def open_estimator(model: Any, layer: str | None) -> Adapter:
    best = getattr(model, "best_estimator_", model)
    if isinstance(last_step(best), MLPClassifier | MLPRegressor):
        return ScikitModel(best, layer)
    return OpaqueModel(model)


class OpaqueModel(Adapter):
    """It predicts, and that is all."""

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

    def run(self, batch: Array) -> Pass:
        raise self._no_layer()

    def trace(self, shape: Shape) -> Traced:
        raise self._no_layer()


class ScikitModel(Adapter):
    batch_size = 4096

    def __init__(self, model: Any, layer: str | None):
        *self.steps, (_, self.network) = _flatten(model)
        super().__init__(type(self.network).__name__, layer)
        if not hasattr(self.network, "coefs_"):
            raise InputError(f"This {self.name} is not fitted. Call its fit method first.")
        self.model = model
        if hasattr(model, "feature_names_in_"):
            self.takes, self.columns = "frame", list(model.feature_names_in_)
        if hasattr(model, "n_features_in_"):
            self.input_shape = (model.n_features_in_,)
        if isinstance(self.network, MLPClassifier):
            self.output_kind = "probabilities"
            self.classes = [class_name(value) for value in self.network.classes_.tolist()]
        self.layers = [
            "input",
            *(name for name, _ in self.steps),
            *(f"hidden{i}" for i in range(1, len(self.network.coefs_))),
        ]
        if layer not in (None, *self.layers):
            raise self.unknown_layer(self.layers)

    def identity(self) -> Iterable[bytes]:
        return [joblib.hash(self.model).encode()]

    def run(self, batch: Array) -> Pass:
        values = self._values(batch, self.network.out_activation_)
        layer = self.layer or self.layers[-1]
        features = as_array(values[self.layers.index(layer)], "X").astype(np.float64)
        if not self.notes:
            self.note_features(f"the output of {layer!r}", features.shape[1])
        return features, values[-1]

    def _values(self, batch: Array, last: str) -> list[Any]:
        """The input, and the result of each step and layer; `last` is the final activation."""
        values: list[Any] = [batch]
        if self.columns:
            import pandas as pd

            values = [pd.DataFrame(batch, columns=list(self.columns)).infer_objects()]
        for _, step in self.steps:
            values.append(step.transform(values[-1]))
        network = self.network
        names = [network.activation] * (len(network.coefs_) - 1) + [last]
        for weights, bias, name in zip(network.coefs_, network.intercepts_, names, strict=True):
            values.append(ACTIVATIONS[name](as_array(values[-1], "X") @ weights + bias))
        return values

    def trace(self, shape: Shape) -> Traced:
        network, value = self.network, Value.start(shape)
        if network.out_activation_ == "exp":
            raise unsupported("exp")
        for _, step in self.steps:
            value = _affine_step(value, step)
        activation = {"identity": None, "logistic": "sigmoid"}.get(network.activation, network.activation)
        graph = add_layers(
            value, [weights.T for weights in network.coefs_], network.intercepts_, activation
        ).finish()
        return Traced(
            graph, lambda x: self._values(x.astype(np.float64), "identity")[-1], self.classes is not None
        )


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
