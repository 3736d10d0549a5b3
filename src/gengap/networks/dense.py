"""A fully connected network, as Chen et al. write it (Eqs. 1.1–1.3)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gengap.arrays import Array, as_finite
from gengap.errors import InputError
from gengap.networks.activations import FUNCTIONS
from gengap.networks.builder import Value
from gengap.networks.graph import Graph


@dataclass(frozen=True, eq=False, repr=False)
class DenseNetwork:
    """Each weight is (outputs, inputs). The last layer has no activation."""

    weights: Sequence[Array]
    biases: Sequence[Array]
    activation: str
    classes: tuple[str, ...] | None = None  # the name of each output

    @property
    def widths(self) -> list[int]:
        """The widths of the hidden layers."""
        return [len(weight) for weight in self.weights[:-1]]

    def __repr__(self) -> str:
        sizes = [self.weights[0].shape[1], *map(len, self.weights)]
        return f"{type(self).__name__}({'-'.join(map(str, sizes))}, {self.activation})"

    def __call__(self, X: Any) -> Array:
        """Outputs (rows, Q), in float64."""
        return self._layers(X)[-1]

    def _layers(self, X: Any) -> list[Array]:
        """The input, each hidden layer's activations, and the output."""
        x, width = as_finite(X, "X"), self.weights[0].shape[1]
        if x.ndim < 2 or x.size != len(x) * width:
            raise InputError(f"This network takes rows of {width:,} inputs, but X has shape {x.shape}.")
        values = [x.reshape(len(x), width)]
        for weight, bias in zip(self.weights[:-1], self.biases, strict=False):
            values.append(FUNCTIONS[self.activation].value(values[-1] @ weight.T + bias))
        return [*values, values[-1] @ self.weights[-1].T + self.biases[-1]]


def add_layers(
    value: Value, weights: Sequence[Array], biases: Sequence[Array], activation: str | None
) -> Value:
    for weight, bias in zip(weights[:-1], biases, strict=False):
        value = value.dense(weight, bias)
        value = value.activate(FUNCTIONS[activation]) if activation else value
    return value.dense(weights[-1], biases[-1])


def graph_of(network: DenseNetwork) -> Graph:
    start = Value.start(network.weights[0].shape[1:])
    return add_layers(start, network.weights, network.biases, network.activation).finish()
