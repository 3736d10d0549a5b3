"""The tightest certificate: Lemma 3.1's bound at each value, lowered where layers can be taken together."""

import math
from itertools import groupby

from gengap.arrays import Array
from gengap.networks.graph import Graph, gain
from gengap.networks.layers import Activation, Convolution, Dense, Linear, Scale
from gengap.networks.multipliers import Slopes, stretch_bound
from gengap.networks.norms import EPS, spectral_norm
from gengap.networks.unrolled import WIDEST_STRETCH, Layers, composed, plan, unroll
from gengap.progress import track
from gengap.threads import blas

FREE_WORK = 2.0 * WIDEST_STRETCH**3  # of unrolled layers, at any budget above 0; each 2 seconds add as much
DENSE_SHARE = 0.1  # of the time, for dense stretches that an unrolled one contains


def _in_stretch(graph: Graph, value: int) -> bool:
    layer = graph.nodes[value - 1].layer if value else None
    if isinstance(layer, Scale):
        return bool(graph.shapes[value]) and layer.along(-1, graph.shapes[value]) is not None
    return isinstance(layer, Dense | Activation)


def _stretch(graph: Graph, end: int) -> Layers:
    """The dense layers that lead to a value."""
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
            low, high = composed((low, high), layer.function.slopes)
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
    return Layers(end, weights, slopes, outer * max(-low, high))


def _dense_gain(weights: list[Array], slopes: list[Slopes], seconds: float) -> float:
    if not weights or max(len(weight) for weight in weights) > WIDEST_STRETCH:
        return math.inf
    norms = [spectral_norm(weight) for weight in weights]
    if len(weights) == 1 or not all(norms):
        return math.prod(norms)
    scaled = [weight / norm for weight, norm in zip(weights, norms, strict=True)]
    threads = 1 if max(map(len, weights)) <= 512 else None  # threads only slow small factorisations
    with blas().limit(limits=threads):
        return math.prod(norms) * stretch_bound(scaled, slopes, seconds)


def _folded(graph: Graph, value: int, bounds: list[float]) -> float:
    """A bound that merges a convolution with an adjacent batch norm; infinite if there is none."""
    node = graph.nodes[value - 1]
    if not node.inputs[0]:
        return math.inf
    parent = graph.nodes[node.inputs[0] - 1]
    if isinstance(node.layer, Scale) and isinstance(parent.layer, Convolution):
        factors = node.layer.along(0, graph.shapes[value])
        if factors is not None:
            return parent.layer.scaled_norm(factors, 1.0) * bounds[parent.inputs[0]]
    if isinstance(node.layer, Convolution) and isinstance(parent.layer, Activation) and parent.inputs[0]:
        before = graph.nodes[parent.inputs[0] - 1]
        factors = before.layer.along(0, node.layer.shape) if isinstance(before.layer, Scale) else None
        if factors is not None:
            return node.layer.scaled_norm(1.0, factors) * parent.layer.norm * bounds[before.inputs[0]]
    return math.inf


def _affordable(graph: Graph, seconds: float) -> dict[int, list[int]]:
    """The paths to unroll, by their last value. The cheapest come first, until the work is used up."""
    joins = (node for node in graph.nodes if not isinstance(node.layer, Linear | Activation))
    ends = {graph.output} | {value for node in joins for value in node.inputs}
    plans = {end: plan(graph, end) for end in ends}
    left = FREE_WORK * (1 + seconds / 2) if seconds else 0
    chosen = {}
    for end, (path, work) in sorted(plans.items(), key=lambda item: item[1][1]):
        if path and work <= left:
            chosen[end] = path
            left -= work
    return chosen


def _searches(graph: Graph, path: list[int]) -> bool:
    """Whether an activation lies between two linear layers."""
    linear = [isinstance(graph.nodes[value - 1].layer, Linear) for value in path]
    return sum(is_linear for is_linear, _ in groupby(linear)) > 1


def upper_bound(graph: Graph, seconds: float) -> float:
    """An upper bound on the Lipschitz constant. `seconds` limits the search, but not the layers' norms."""
    outside = (node for value, node in enumerate(graph.nodes, 1) if not _in_stretch(graph, value))
    ends = {graph.output} | {value for node in outside for value in node.inputs}
    stretches = {end: _stretch(graph, end) for end in ends if _in_stretch(graph, end)}
    paths = _affordable(graph, seconds)
    contained = {value for path in paths.values() for value in path}
    shares = {end: DENSE_SHARE if end in contained else 1.0 for end in stretches}
    searches = sum(shares[end] for end, layers in stretches.items() if len(layers.weights) > 1)
    searches += sum(_searches(graph, path) for path in paths.values())
    each = seconds / max(searches, 1)
    bounds = [1.0]
    allowance = 1 + 1e4 * EPS  # for the rounding of merged weights

    def through(layers: Layers, time: float) -> float:
        factor = _dense_gain(layers.weights, layers.slopes, time)
        return math.inf if factor == math.inf else bounds[layers.start] * layers.outer * factor

    for value, node in enumerate(track(graph.nodes, "Bounding layers"), 1):
        joint = _folded(graph, value, bounds)
        if value in stretches:
            joint = min(joint, through(stretches[value], each * shares[value]))
        if value in paths:
            joint = min(joint, through(unroll(graph, paths[value]), each))
        bounds.append(min(gain(node.layer, [bounds[i] for i in node.inputs]), joint * allowance))
    return bounds[graph.output]
