"""Lipschitz bounds of graphs, against explicit matrices and sampled pairs."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime

from gengap.certificates.lipschitz import bound_graph
from gengap.networks.activations import FUNCTIONS, leaky_relu, softplus
from gengap.networks.builder import Value
from gengap.networks.layers import Window
from gengap.networks.lower import lower_bound, stretch_and_gradients
from gengap.networks.multipliers import Stretch
from gengap.networks.norms import spectral_norm
from gengap.networks.upper import upper_bound

ALL_FUNCTIONS = [
    *FUNCTIONS.values(),
    leaky_relu(0.2),
    leaky_relu(-1),
    leaky_relu(1),
    leaky_relu(3),
    softplus(5),
]


def explicit_norm(graph):
    size = np.prod(graph.shapes[0])
    return np.linalg.norm(graph(np.eye(size)) - graph(np.zeros((1, size))), 2)


@pytest.mark.parametrize("function", ALL_FUNCTIONS, ids=lambda function: function.name)
def test_slopes_are_right_and_in_range(function):
    z = np.linspace(-30, 30, 600_001)
    slopes = np.diff(function.value(z)) / np.diff(z)
    np.testing.assert_allclose(function.slope((z[1:] + z[:-1]) / 2), slopes, atol=1e-6)
    assert function.slopes[0] - 1e-8 <= slopes.min() and slopes.max() <= function.slopes[1] + 1e-8
    assert (slopes.min(), slopes.max()) == pytest.approx(function.slopes, abs=1e-4)


axes = st.tuples(
    st.integers(1, 7),
    st.integers(1, 4),
    st.integers(1, 3),
    st.integers(0, 3),
    st.integers(0, 3),
    st.integers(1, 3),
)


@given(st.lists(axes, min_size=1, max_size=2), st.integers(1, 2), st.integers(0, 999), st.booleans())
def test_a_convolutions_bound_is_above_its_matrix(geometry, groups, seed, positive):
    sides, taps, stride, before, after, dilation = zip(*geometry, strict=True)
    assume(all(n + b + a > (k - 1) * d for n, k, _, b, a, d in geometry))
    rng = np.random.default_rng(seed)
    kernel = rng.normal(3 * positive, 1, (3 * groups, 2, *taps))
    window = Window(stride, tuple(zip(before, after, strict=True)), dilation)
    graph = Value.start((2 * groups, *sides)).convolve(kernel, None, window, groups).finish()
    assert graph.product_bound() >= explicit_norm(graph)
    layer, x, y = (
        graph.nodes[0].layer,
        rng.normal(size=(2, *graph.shapes[0])),
        rng.normal(size=(2, *graph.shapes[1])),
    )
    assert np.vdot(layer.apply(x), y) == pytest.approx(np.vdot(x, layer.adjoint(y)))


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("seed", [0, 1])
def test_padded_3x3_kernels_are_within_5_percent(stride, seed):
    kernel, window = (
        np.random.default_rng(seed).normal(size=(2, 1, 3, 3)),
        Window((stride,) * 2, ((1, 1),) * 2, (1, 1)),
    )
    graph = Value.start((1, 32, 32)).convolve(kernel, None, window, 1).finish()
    assert 1 <= graph.product_bound() / explicit_norm(graph) <= 1.05


def test_the_grid_covers_the_padding():
    # An FFT of the unpadded size sees only the frequencies 0 and π, where this kernel vanishes.
    graph = (
        Value.start((1, 2))
        .convolve(np.array([[[1.0, 0, -1]]]), None, Window((1,), ((1, 1),), (1,)), 1)
        .finish()
    )
    assert graph.product_bound() >= explicit_norm(graph) == pytest.approx(1)


@pytest.mark.parametrize("side", [40, 1100])
def test_norms_are_never_approached_from_below(side, rng):
    singular = 1 - 1e-4 * np.arange(side)  # so close that power iteration would take for ever
    matrix = np.linalg.qr(rng.normal(size=(side, side)))[0] * singular
    assert 1 <= spectral_norm(matrix) < 1 + 1e-5


def random_graph(rng, steps):
    values = [Value.start((2, 5, 4) if rng.random() < 0.5 else (4,))]
    for step in steps:
        x = values[-1]
        alike = [value for value in values if value.shape == x.shape]
        spatial = len(x.shape) == 3
        window = Window(tuple(rng.integers(1, 3, 2)), ((1, 1), (1, 1)), (1, 1))
        if step == "weights" and spatial:
            x = x.convolve(rng.normal(size=(2, x.shape[0], 3, 3)), rng.normal(size=2), window, 1)
        elif step == "weights":
            x = x.dense(rng.normal(size=(width := rng.choice([1, 4]), x.shape[0])), rng.normal(size=width))
        elif step == "activation":
            x = x.activate(rng.choice(ALL_FUNCTIONS))
        elif step == "norm":
            x = x.batch_norm(*rng.normal(size=(3, x.shape[0])), rng.exponential(size=x.shape[0]), 0.01)
        elif step == "sum":
            x = x.plus(rng.choice(alike))
        elif step == "concatenate":
            x = x.concatenate([rng.choice(alike)], 1)
        elif step == "pool" and spatial:
            x = x.pool((3, 2), window, ceil=False, average=rng.random() < 0.5)
        elif step == "flatten":
            x = x.reshape((1, -1))
        values.append(x)
    return values[-1].finish()


STEPS = ["weights"] * 3 + ["activation"] * 3 + ["norm", "sum", "concatenate", "pool", "flatten"]


@given(st.integers(0, 9999), st.lists(st.sampled_from(STEPS), min_size=3, max_size=12))
def test_lower_upper_product(seed, steps):
    rng = np.random.default_rng(seed)
    graph = random_graph(rng, steps)
    (lower, pair), upper = lower_bound(graph, 0.03, 0), upper_bound(graph, 0.1)
    a = rng.normal(size=(200, np.prod(graph.shapes[0])))
    b = a + 0.01 * rng.normal(size=a.shape)
    sampled = (np.linalg.norm(graph(a) - graph(b), axis=1) / np.linalg.norm(a - b, axis=1)).max()
    assert max(lower, sampled - 1e-9) <= upper * (1 + 1e-12) and upper <= graph.product_bound()
    assert np.linalg.norm(np.diff(graph(pair), axis=0)) / np.linalg.norm(pair[1] - pair[0]) == pytest.approx(
        lower, abs=1e-6
    )
    assert np.linalg.norm(graph(0 * a[:1])) <= graph.origin_bound() * (1 + 1e-12)


def test_one_hidden_layer_against_every_activation_pattern(rng):
    first, second = rng.normal(size=(10, 10)), rng.normal(size=(3, 10))
    patterns = np.arange(1024)[:, None] >> np.arange(10) & 1  # all are reached, since `first` is invertible
    truth = np.linalg.norm((second * patterns[:, None]) @ first, 2, axis=(1, 2)).max()
    bounds = bound_graph(
        Value.start((10,)).dense(first).activate(FUNCTIONS["relu"]).dense(second).finish(), 5, 0
    )
    assert 0.97 * truth < bounds.lower <= truth <= bounds.upper < 1.1 * truth < bounds.product


def test_gradients(rng):
    weights = [matrix / np.linalg.norm(matrix, 2) for matrix in rng.normal(size=(3, 4, 4))]
    stretch, point = Stretch(weights, [(0, 1), (-0.2, 1.1)]), rng.normal(2, 0.1, 8)
    numeric = approx_fprime(point, lambda log_t: stretch.objective(log_t, 0.01)[0], 1e-7)
    np.testing.assert_allclose(stretch.objective(point, 0.01)[1], numeric, atol=1e-5)
    graph = Value.start((4,)).dense(weights[0]).activate(FUNCTIONS["tanh"]).dense(weights[1]).finish()
    x, v = rng.normal(size=(2, 1, 4))
    numeric = approx_fprime(x[0], lambda z: stretch_and_gradients(graph, z[None], v, 0.1)[0][0], 1e-7)
    np.testing.assert_allclose(stretch_and_gradients(graph, x, v, 0.1)[1][0], numeric, atol=1e-4)
