"""A lower bound on the Lipschitz constant: two inputs whose outputs lie far apart.

The search climbs |J(x)v| in the point x, and does power iteration in the direction v. A ReLU's slope
is flat in x, so its gradient is borrowed from a sigmoid. Nothing rests on the search: the bound
is the ratio of the two inputs that it ends with.
"""

import time
from collections.abc import Callable
from itertools import takewhile

import numpy as np
from scipy import special

from gengap.arrays import Array
from gengap.networks.graph import Graph, evaluate
from gengap.networks.layers import Activation, Dense, Layer, Linear, Maximum, Sum
from gengap.networks.norms import EPS

MOST_STEPS = 300
Backward = Callable[[Array], list[Array]]


def _lengths(x: Array) -> Array:
    return np.sqrt((x**2).sum(tuple(range(1, x.ndim)), keepdims=True))


def _unit(x: Array) -> Array:
    x = x / np.maximum(np.abs(x).max(tuple(range(1, x.ndim)), keepdims=True), 1e-300)
    return x / np.maximum(_lengths(x), 1e-300)


def _through(layer: Layer, inputs: list[Array], softness: float) -> tuple[Array, Backward]:
    """Run a layer on points stacked above their tangents. Also returns its backward function."""
    both, half = inputs[0], len(inputs[0]) // 2
    if isinstance(layer, Linear):
        result = np.array(layer.apply(both))
        result[:half] += layer.bias
        return result, lambda pull: [layer.adjoint(pull)]
    if isinstance(layer, Activation):
        z, tangent, function = both[:half], both[half:], layer.function
        slope = function.slope(z)
        if function.kinked:
            width = softness * _lengths(z) / np.sqrt(z[0].size) + 1e-150
            gate = special.expit(z / width)
            bend = (1 - function.slope(np.array(-1.0))) * gate * (1 - gate) / width
        else:
            bend = (function.slope(z + 1e-4) - slope) / 1e-4
        return np.concatenate([function.value(z), slope * tangent]), lambda pull: [
            np.concatenate([slope * pull[:half] + bend * tangent * pull[half:], slope * pull[half:]])
        ]
    if isinstance(layer, Maximum):
        winners = np.concatenate([layer.winners(both[:half])] * 2)
        places = np.take_along_axis(np.arange(both.size).reshape(both.shape), winners, layer.axis + 1)
        return both.ravel()[places], lambda pull: [
            np.bincount(places.ravel(), pull.ravel(), both.size).reshape(both.shape)
        ]
    if isinstance(layer, Sum):
        return evaluate(layer, inputs), lambda pull: [pull] * len(inputs)
    cuts = np.cumsum([part.shape[layer.axis + 1] for part in inputs[:-1]])
    return evaluate(layer, inputs), lambda pull: np.split(pull, cuts, layer.axis + 1)


def stretch_and_gradients(graph: Graph, x: Array, v: Array, softness: float) -> tuple[Array, Array, Array]:
    """|J(x)v| for each row, and its gradients in x and v."""
    values, backwards = [np.concatenate([x, v])], []
    for node in graph.nodes:
        value, backward = _through(node.layer, [values[i] for i in node.inputs], softness)
        values.append(value)
        backwards.append(backward)
    moved = values[graph.output][len(x) :]
    pulls = {graph.output: np.concatenate([np.zeros_like(moved), _unit(moved)])}
    for index in range(len(graph.nodes), 0, -1):
        if index in pulls:
            pulled_back = backwards[index - 1](pulls.pop(index))
            for source, pull in zip(graph.nodes[index - 1].inputs, pulled_back, strict=True):
                pulls[source] = pulls[source] + pull if source in pulls else pull
    return _lengths(moved).ravel(), pulls[0][: len(x)], pulls[0][len(x) :]


def _best_pair(graph: Graph, x: Array, v: Array) -> tuple[float, Array]:
    """Turn points and directions into the best pair of inputs. Wide pairs win ties, for float32's sake."""
    steps = np.multiply.outer([1, 1e-1, 1e-2, 1e-3, 1e-4, 1e-6], np.maximum(_lengths(x), 1) * v)
    first, second = ((x + sign * steps).reshape(-1, *x.shape[1:]) for sign in (-1, 1))
    before, after = graph(first), graph(second)
    apart = _lengths(after - before) - 16 * EPS * (_lengths(before) + _lengths(after))
    widths = np.maximum(_lengths(second - first).ravel(), 1e-300)
    ratios = np.nan_to_num(apart.ravel() / widths, posinf=0).clip(0)
    chosen = int((ratios >= ratios.max() * (1 - 1e-4)).argmax())
    return float(ratios[chosen]), np.array([first[chosen], second[chosen]])


def _preconditioner(graph: Graph) -> Callable[[Array], Array]:
    """Whiten gradients by the first dense layer, so that the search also moves in its weak directions."""
    leading = takewhile(lambda layer: isinstance(layer, Linear), (node.layer for node in graph.nodes))
    weight = next((layer.weight for layer in leading if isinstance(layer, Dense)), None)
    if weight is None or weight.shape[1] != np.prod(graph.shapes[0]) or weight.size * min(weight.shape) > 5e8:
        return lambda gradient: gradient
    _, singular, directions = np.linalg.svd(weight, full_matrices=False)
    gains = 1 / (singular / max(singular[0], 1e-300) + 0.01) ** 2
    return lambda gradient: (gradient.reshape(len(gradient), -1) @ directions.T * gains @ directions).reshape(
        gradient.shape
    )


def lower_bound(graph: Graph, seconds: float, seed: int) -> tuple[float, Array]:
    """The ratio |f(a) − f(b)|/|a − b|, and a and b stacked."""
    rng, start = np.random.default_rng(seed), time.monotonic()
    starts = int(np.clip(5e6 // max(graph.multiplications, 1), 2, 16))
    noise, v = rng.normal(size=(2, starts, *graph.shapes[0]))
    sizes = np.geomspace(0.1, 10, starts).reshape(_lengths(v).shape)
    x, v, momentum = sizes * noise, _unit(v), np.zeros_like(v)
    best, best_x, best_v = np.full(starts, -1.0), x.copy(), v.copy()
    precondition = _preconditioner(graph)
    with np.errstate(over="ignore", invalid="ignore"):
        for step in range(MOST_STEPS):
            done = max(step / MOST_STEPS, (time.monotonic() - start) / max(seconds, 1e-9))
            if done >= 1 and step >= 6:
                break
            left = max(1 - done, 0)
            stretch, along_x, along_v = stretch_and_gradients(graph, x, v, 0.02 + 0.2 * left)
            better = stretch > best
            best[better], best_x[better], best_v[better] = stretch[better], x[better], v[better]
            momentum = 0.7 * momentum + _unit(precondition(along_x))
            x = x + (0.004 + 0.1 * left**2) * np.maximum(_lengths(x), sizes) * _unit(momentum)
            v = np.where(_lengths(along_v) > 0, _unit(along_v), _unit(rng.normal(size=v.shape)))
        top = np.argsort(-best)[: 1 + starts // 4]
        return _best_pair(graph, best_x[top], best_v[top])
