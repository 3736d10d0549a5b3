import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_iris, load_wine
from sklearn.preprocessing import scale
from support import blobs

from gengap import InputError, Network, embed, lipschitz, zero_loss_network


def error(net, x, y):
    return ((net(x) - (np.eye(y.max() + 1)[y] if y.dtype.kind == "i" else y)) ** 2).sum(1).mean()


@given(
    st.integers(0, 999),
    st.integers(1, 30),
    st.lists(st.integers(3, 30), min_size=1, max_size=50),
    st.sampled_from(["relu", "softplus"]),
)
def test_any_depth_and_widths_fit_exactly(seed, rows, widths, activation):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(rows, 30)), rng.normal(size=(rows, 3)) * 10 ** rng.uniform(-3, 1)
    net = zero_loss_network(x, y, widths=sorted(widths, reverse=True), activation=activation)
    assert error(net, x, y) < 1e-20 and net.widths == sorted(widths, reverse=True)


def test_relu_networks_are_one_function_at_every_depth():
    (x, y), unseen = blobs(20, 40), blobs(50, 40, seed=1)[0]
    expected = np.maximum(unseen @ np.linalg.pinv(x) @ (np.eye(3)[y] + 2), 0) - 2  # Eq. 1.27
    for depth in range(1, 51):
        np.testing.assert_allclose(
            zero_loss_network(x, y, widths=np.linspace(40, 3, depth, dtype=int))(unseen), expected, atol=1e-12
        )
    bounds = lipschitz(zero_loss_network(x, y, widths=[9, 5, 3]), time_budget=0.2)
    assert bounds.product == pytest.approx(np.linalg.norm(np.linalg.pinv(x) @ (np.eye(3)[y] + 2), 2))
    assert bounds.at_zero == pytest.approx(2 * np.sqrt(3))  # not Eq. 4.24's 2α


@pytest.mark.parametrize("prepare", [scale, np.asarray])
def test_wine(prepare):
    x, y = load_wine(return_X_y=True)
    net = zero_loss_network(prepare(x), y)
    assert error(net, prepare(x), y) < 1e-20 and net.widths == [13, 13, 13]


@pytest.mark.parametrize("width", [3, 6])
def test_clusters_along_a_line(width, rng):
    y = np.arange(800) % 4
    x = rng.uniform(-1, 1, (800, width)) + 4 * y[:, None] * np.eye(width)[0]
    net = zero_loss_network(x, y)
    assert error(net, x, y) < 1e-20 and error(net, x + 2, y) > 0.01


@pytest.mark.parametrize("activation", ["relu", "softplus"])
def test_exports(activation, tmp_path):
    torch, _ = pytest.importorskip("torch"), pytest.importorskip("onnxruntime")
    x, y = blobs(10, 12)
    net = zero_loss_network(x, y, widths=[6, 4], activation=activation)
    for suffix in "safetensors", "onnx", "pt":
        net.save(tmp_path / f"net.{suffix}")
    module = net.to_torch()
    module.load_state_dict(torch.load(tmp_path / "net.pt"))
    assert error(lambda rows: module(torch.tensor(rows)).detach().numpy(), x, y) < 1e-20
    assert error(Network.load(tmp_path / "net.safetensors"), x, y) < 1e-20
    np.testing.assert_allclose(embed(tmp_path / "net.onnx", x), embed(net, x), atol=1e-12)
    assert lipschitz(tmp_path / "net.onnx", time_budget=0).product == pytest.approx(
        lipschitz(net, time_budget=0).product
    )


def test_the_command(run):
    x, y = blobs(10, 12)
    np.savez("a.npz", X=x, y=y)
    printed = json.loads(
        run("construct", "a.npz", "--widths", "8,4", "--out", "n.safetensors", "--json").stdout
    )
    assert printed["train_error"] < 1e-20 and Network.load("n.safetensors").widths == printed["widths"] == [
        8,
        4,
    ]
    assert (
        "12-3-3 relu network fits all 10 rows" in run("construct", "a.npz", "--out", "n.safetensors").stdout
    )


def test_refusals():
    x, y = blobs(10, 12)
    for data, options, cause in [
        (blobs(13, 12), {"widths": [5]}, "Too many rows"),
        ((np.r_[x, x[:1] + x[1:2]], np.r_[y, 0]), {}, "dependent: 11 rows have rank 10"),
        ((x, y), {"widths": [4, 5]}, "must not increase"),
        ((x, y), {"widths": [13]}, "must not increase"),
        ((x, y), {"widths": [2]}, "must not increase"),
        ((x, y), {"widths": []}, "at least one"),
        ((x, y), {"activation": "tanh"}, "activation"),
        (load_iris(return_X_y=True), {}, "inseparable.*'1', '2'"),
        ((np.arange(9.0)[:, None], np.arange(9) // 3), {}, "from 2 to 2 classes"),
    ]:
        with pytest.raises(InputError, match=cause):
            zero_loss_network(*data, **options)
