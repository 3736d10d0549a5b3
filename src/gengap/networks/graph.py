"""A network as a list of layers in running order, evaluated in float64."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gengap import limits
from gengap.arrays import Array, spans
from gengap.networks.layers import (
    Activation,
    Concatenation,
    Convolution,
    Dense,
    Layer,
    Linear,
    Maximum,
    Shape,
    Sum,
)


@dataclass(frozen=True)
class Node:
    layer: Layer
    inputs: tuple[int, ...]  # value 0 is the network's input, and value i + 1 the result of node i


def evaluate(layer: Layer, inputs: Sequence[Array]) -> Array:
    x = inputs[0]
    if isinstance(layer, Linear):
        return layer.apply(x) + layer.bias
    if isinstance(layer, Activation):
        return layer.function.value(x)
    if isinstance(layer, Maximum):
        return np.take_along_axis(x, layer.winners(x), layer.axis + 1)
    return sum(inputs[1:], x) if isinstance(layer, Sum) else np.concatenate(inputs, layer.axis + 1)


def gain(layer: Layer, inputs: Sequence[float]) -> float:
    """How far the output can move, given how far each input can (Chen et al., Eq. 3.15)."""
    if isinstance(layer, Sum):
        return sum(inputs)
    if isinstance(layer, Concatenation):
        return math.hypot(*inputs)
    return layer.norm * inputs[0] if layer.norm and inputs[0] else 0.0


class Graph:
    """Layers in running order. `output` is the index of the value that the network returns."""

    def __init__(self, input_shape: Shape):
        self.nodes: list[Node] = []
        self.shapes, self.output = [tuple(input_shape)], 0

    def add(self, layer: Layer, *inputs: int) -> int:
        remedy = "Certify a part of the model."
        limits.check(len(self.nodes) + 1, limits.GRAPH_NODES, "The number of operations", remedy)
        self.shapes.append(evaluate(layer, [np.zeros((1, *self.shapes[i])) for i in inputs]).shape[1:])
        self.nodes.append(Node(layer, inputs))
        self.output = len(self.nodes)
        return self.output

    def __call__(self, x: Array) -> Array:
        """Outputs (rows, Q)."""
        results = []
        for part in spans(len(x), 2**23 // sum(map(math.prod, self.shapes))):
            values = [np.asarray(x[part], np.float64).reshape(-1, *self.shapes[0])]
            for node in self.nodes:
                values.append(evaluate(node.layer, [values[i] for i in node.inputs]))
            results.append(values[self.output].reshape(len(values[0]), -1))
        return np.concatenate(results)

    def _weighted(self) -> list[tuple[Array, int]]:
        """Each weight array, and at how many positions it is applied."""
        found = []
        for node, shape in zip(self.nodes, self.shapes[1:], strict=True):
            if isinstance(node.layer, Dense):
                found.append((node.layer.weight, math.prod(shape[:-1])))
            elif isinstance(node.layer, Convolution):
                found.append((node.layer.kernel, math.prod(shape[1:])))
        return found

    @property
    def depth(self) -> int:
        return len(self._weighted())

    @property
    def weights(self) -> int:
        return sum(array.size for array, _ in self._weighted())

    @property
    def multiplications(self) -> int:
        return sum(array.size * uses for array, uses in self._weighted())

    def product_bound(self) -> float:
        """Lemma 3.1: the product of operator norms, carried through sums and concatenations."""
        bounds = [1.0]
        for node in self.nodes:
            bounds.append(gain(node.layer, [bounds[i] for i in node.inputs]))
        return bounds[self.output]

    def origin_bound(self) -> float:
        """Eq. 3.17: a bound on |f(0)| from the same norms, and what each layer gives at 0."""
        bounds = [0.0]
        for node in self.nodes:
            at_zero = evaluate(node.layer, [np.zeros((1, *self.shapes[i])) for i in node.inputs])
            carried = gain(node.layer, [bounds[i] for i in node.inputs])
            bounds.append(carried + float(np.linalg.norm(at_zero.ravel())))
        return bounds[self.output]
