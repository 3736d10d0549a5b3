"""Convolutions, averages and reshapes written out as matrices, so that they can join a dense stretch."""

import math
from typing import NamedTuple

import numpy as np

from gengap.arrays import Array, spans
from gengap.networks.graph import Graph
from gengap.networks.layers import Activation, Average, Convolution, Linear
from gengap.networks.multipliers import Slopes

WIDEST_STRETCH = 2048  # a factorisation of a wider layer would outlast any reasonable budget
MOST_CELLS = 2**24  # of one matrix
CELLS_AT_ONCE = 2**19


class Layers(NamedTuple):
    """From the value `start`: matrices, the slopes between them, and the gain of what lies outside them."""

    start: int
    weights: list[Array]
    slopes: list[Slopes]
    outer: float


def composed(first: Slopes, second: Slopes) -> Slopes:
    corners = [a * b for a in first for b in second]
    return min(corners), max(corners)


def _size(graph: Graph, value: int) -> int:
    return math.prod(graph.shapes[value])


def plan(graph: Graph, end: int) -> tuple[list[int], float]:
    """The values, last first, that can be unrolled up to `end`; and the work, as the sum of widths cubed.

    There are none unless a convolution or an average is among them.
    """
    path = []
    widths = []
    width = 0  # of the matrix that is being built
    while end:
        node = graph.nodes[end - 1]
        if isinstance(node.layer, Linear):
            if (width or _size(graph, end)) > WIDEST_STRETCH:
                break
            if (width or _size(graph, end)) * _size(graph, node.inputs[0]) > MOST_CELLS:
                break
            if not width:
                widths.append(width := _size(graph, end))
        elif isinstance(node.layer, Activation):
            width = 0
        else:
            break
        path.append(end)
        end = node.inputs[0]
    if not any(isinstance(graph.nodes[value - 1].layer, Convolution | Average) for value in path):
        return [], 0
    return path, sum(float(width) ** 3 for width in widths)


def _pulled_back(layer: Linear, rows: Array, inputs: int) -> Array:
    step = max(CELLS_AT_ONCE // max(inputs, rows[0].size), 1)
    return np.concatenate([layer.adjoint(rows[part]) for part in spans(len(rows), step)])


def unroll(graph: Graph, path: list[int]) -> Layers:
    """Each matrix is the identity, pulled back through the adjoints of a run of linear layers."""
    weights: list[Array] = []
    slopes: list[Slopes] = []
    pending: Slopes | None = None  # of the activations since the last matrix
    outer = 1.0
    for value in path:
        node = graph.nodes[value - 1]
        if isinstance(node.layer, Activation):
            pending = composed(pending or (1.0, 1.0), node.layer.function.slopes)
            continue
        assert isinstance(node.layer, Linear)
        if pending and weights:
            slopes.append(pending)
        elif pending:
            outer = max(map(abs, pending))
        if pending or not weights:
            weights.append(np.eye(_size(graph, value)).reshape(-1, *graph.shapes[value]))
        weights[-1] = _pulled_back(node.layer, weights[-1], _size(graph, node.inputs[0]))
        pending = None
    outer *= max(map(abs, pending or (1.0,)))
    matrices = [weight.reshape(len(weight), -1) for weight in reversed(weights)]
    return Layers(graph.nodes[path[-1] - 1].inputs[0], matrices, slopes[::-1], outer)
