"""The tightest certificate: Lemma 3.1's bound at each value, lowered where layers can be taken together."""

import math

from threadpoolctl import threadpool_limits

from gengap.arrays import Array
from gengap.networks.graph import Graph, gain
from gengap.networks.layers import Activation, Convolution, Dense, Scale
from gengap.networks.multipliers import Slopes, stretch_bound
from gengap.networks.norms import EPS, spectral_norm
from gengap.progress import track

WIDEST_STRETCH = 2048  # a factorisation of a wider layer would outlast any reasonable budget


def _in_stretch(graph: Graph, value: int) -> bool:
    layer = graph.nodes[value - 1].layer if value else None
    if isinstance(layer, Scale):
        return bool(graph.shapes[value]) and layer.along(-1, graph.shapes[value]) is not None
    return isinstance(layer, Dense | Activation)


def _stretch(graph: Graph, end: int) -> tuple[int, list[Array], list[Slopes], float]:
    """The dense layers that lead to a value: where they start, their merged matrices, the slopes
    between those, and the gain of what lies before the first matrix and after the last."""
    path = []
    while _in_stretch(graph, end):
        path.append(end)
        end = graph.nodes[end - 1].inputs[0]
    weights: list[Array] = []
    slopes: list[Slopes] = []
    # Since the last matrix: elementwise factors, which commute with slopes, and the slopes' range.
    factor: Array | float = 1.0
    low = high = outer = 1.0
    for value in reversed(path):
        layer = graph.nodes[value - 1].layer
        if isinstance(layer, Activation):
            corners = [a * b for a in (low, high) for b in layer.function.slopes]
            low, high = min(corners), max(corners)
        elif isinstance(layer, Scale):
            factor = factor * layer.along(-1, graph.shapes[value])  # type: ignore[operator]
        elif isinstance(layer, Dense):
            weight = layer.weight if isinstance(factor, float) else layer.weight * factor
            if weights and low == high:
                weights[-1] = low * weight @ weights[-1]
            elif weights:
                weights, slopes = [*weights, weight], [*slopes, (low, high)]
            else:
                weights, outer = [weight], max(-low, high)
            factor, low, high = 1.0, 1.0, 1.0
    if weights and not isinstance(factor, float):
        weights[-1] = weights[-1] * factor[:, None]
    return end, weights, slopes, outer * max(-low, high)


def _dense_gain(weights: list[Array], slopes: list[Slopes], seconds: float) -> float:
    if not weights or max(len(weight) for weight in weights) > WIDEST_STRETCH:
        return math.inf
    norms = [spectral_norm(weight) for weight in weights]
    if len(weights) == 1 or not all(norms):
        return math.prod(norms)
    scaled = [weight / norm for weight, norm in zip(weights, norms, strict=True)]
    with threadpool_limits(
        1 if max(map(len, weights)) <= 512 else None, "blas"
    ):  # threads only slow small factorisations
        return math.prod(norms) * stretch_bound(scaled, slopes, seconds)


def _folded(graph: Graph, value: int, bounds: list[float]) -> float:
    """A convolution with the batch norm after it, or with the one before its activation."""
    node = graph.nodes[value - 1]
    if not node.inputs[0]:
        return math.inf
    parent = graph.nodes[node.inputs[0] - 1]
    if isinstance(node.layer, Scale) and isinstance(parent.layer, Convolution):
        factors = node.layer.along(0, graph.shapes[value])
        return (
            math.inf if factors is None else parent.layer.scaled_norm(factors, 1.0) * bounds[parent.inputs[0]]
        )
    if isinstance(node.layer, Convolution) and isinstance(parent.layer, Activation) and parent.inputs[0]:
        before = graph.nodes[parent.inputs[0] - 1]
        if (
            isinstance(before.layer, Scale)
            and (factors := before.layer.along(0, node.layer.shape)) is not None
        ):
            return node.layer.scaled_norm(1.0, factors) * parent.layer.norm * bounds[before.inputs[0]]
    return math.inf


def upper_bound(graph: Graph, seconds: float) -> float:
    """`seconds` is shared among the dense stretches. It limits their search, not the norms."""
    ends = {graph.output} | {
        i for v, node in enumerate(graph.nodes, 1) if not _in_stretch(graph, v) for i in node.inputs
    }
    stretches = {end: _stretch(graph, end) for end in ends if _in_stretch(graph, end)}
    share = seconds / max(sum(len(weights) > 1 for _, weights, _, _ in stretches.values()), 1)
    bounds, allowance = [1.0], 1 + 1e4 * EPS  # for the rounding of merged weights
    for value, node in enumerate(track(graph.nodes, "Bounding layers"), 1):
        joint = _folded(graph, value, bounds)
        if value in stretches:
            start, weights, slopes, outer = stretches[value]
            joint = min(joint, bounds[start] * outer * _dense_gain(weights, slopes, share))
        bounds.append(min(gain(node.layer, [bounds[i] for i in node.inputs]), joint * allowance))
    return bounds[graph.output]
