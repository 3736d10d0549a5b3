import hashlib
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import cdist, pdist
from sklearn.neural_network import MLPClassifier
from support import blobs, codes, linear

import gengap
from gengap import InputError, Network, analyze, certify, zero_loss_network
from gengap.metrics.concentration import clopper_pearson, empirical_bernstein


def test_every_formula_by_brute_force():
    (x, labels), (u, test_labels) = blobs(20, 30), blobs(40, 30, seed=1)
    y, v, net = np.eye(3)[labels], np.eye(3)[test_labels], zero_loss_network(x, labels, widths=[9, 4])
    result = certify(net, (x, labels), (u, test_labels), drift=0.1, label_lipschitz=2, time_budget=0.1)
    c0, train, test = (
        np.linalg.norm(net.weights[0], 2),
        ((net(x) - y) ** 2).sum(1),
        ((net(u) - v) ** 2).sum(1),
    )
    joint = np.block([[x, y], [u, v]])
    expected = {
        "pointwise": np.mean((c0 * cdist(u, x) + cdist(v, y)).min(1) ** 2),
        "unlabelled": np.mean(((c0 + 2) * cdist(u, x).min(1)) ** 2),
        "drift": (np.sqrt(test.mean()) + 0.1 * c0) ** 2,
        "vc": np.sqrt(318 * 3 * np.log(318) / 20) + np.sqrt(np.log(20) / 20),
    }
    for suffix, origin in ("", np.zeros(33)), ("_recentred", joint.mean(0)):
        at_origin = np.linalg.norm(net(origin[None, :30]) - origin[30:])
        factor = 8 * (1 + at_origin + c0) ** 2 * (1 + np.linalg.norm(joint - origin, axis=1).max())
        expected["chamfer" + suffix] = factor * cdist(joint[20:], joint[:20]).min(1).mean()
        expected["diameter" + suffix] = factor * pdist(joint).max()
    assert {name: result.bounds[name].value for name in expected} == pytest.approx(expected, rel=1e-6)
    assert result.cost_discrepancy == pytest.approx(abs(np.subtract.outer(train, test).mean()))  # Eq. 1.15
    assert result.bounds["chamfer"].vacuous and result.bounds["chamfer"].ratio == pytest.approx(
        expected["chamfer"] / test.mean()
    )
    far = result.neighbours.farthest[0]
    assert (far.test_row, far.train_row) == (row := cdist(u, x).min(1).argmax(), cdist(u, x)[row].argmin())


@settings(max_examples=30)
@given(
    st.integers(0, 9999),
    st.integers(1, 25),
    st.integers(1, 25),
    st.sampled_from([0, 1e-6, 1, 30]),
    st.sampled_from([0, 1e3]),
)
def test_deterministic_bounds_hold(seed, rows, test_rows, shift, offset):
    rng = np.random.default_rng(seed)
    weights = [rng.normal(size=(5, 3)) * rng.exponential(), rng.normal(size=(2, 5))]
    net = Network(weights, [rng.normal(size=5), rng.normal(size=2)], rng.choice(["relu", "softplus"]))
    x = rng.normal(size=(rows, 3)) + offset
    u, moves = (
        x[rng.integers(rows, size=test_rows)] + shift * rng.normal(size=(test_rows, 3)),
        rng.normal(size=(test_rows, 3)),
    )
    y, v = np.sin(x[:, :2]), np.sin(u[:, :2])
    result = certify(net, (x, y), (u, v), label_lipschitz=1, drift=0.3, time_budget=0.02)
    for name, bound in result.bounds.items():
        assert bound.kind != "deterministic" or bound.value >= bound.measured, name
    moved = u + 0.3 * moves / np.linalg.norm(moves, axis=1, keepdims=True)
    assert result.bounds["drift"].value >= ((net(moved) - v) ** 2).sum(1).mean()
    blind = certify(net, (x, y), unlabelled=u, label_lipschitz=1, time_budget=0.02)
    assert blind.bounds["unlabelled"].value >= result.test_error and blind.bounds["chamfer"].value is None


def test_chamfer_is_test_given_train():
    # As Eq. 1.24 prints it, the bound would be 0 here.
    x, y = blobs(30, 20)
    result = certify(zero_loss_network(x[:10], y[:10]), (x[:10], y[:10]), (x, y), time_budget=0)
    assert result.bounds["chamfer"].value > result.test_error > 0.01
    assert "leakage" in codes(result) and result.neighbours.duplicates.tolist() == [[i, i] for i in range(10)]
    again = certify(None, (x, y), (x[:20], y[:20]))
    assert "also in the training set" in again.bounds["held_out_error_rate"].reason


def test_failed_premises_are_not_applicable():
    x, y = linear()
    bounds = certify(None, (x[:80], y[:80]), (x[80:], y[80:]), label_lipschitz=0.01, loss_range=0.01).bounds
    assert (
        "faster than" in bounds["unlabelled"].reason
        and "above the stated range" in bounds["held_out_loss"].reason
    )
    assert all(
        bounds[name].value is None for name in ("unlabelled", "held_out_loss", "held_out_error_rate", "drift")
    )


def test_held_out_bounds_hold_at_their_level(rng):
    assert (
        stats.binom.cdf(7, 90, clopper_pearson(7, 90, 0.95)) == pytest.approx(0.05)
        and clopper_pearson(4, 4, 0.9) == 1
    )
    bounds = [empirical_bernstein(3 * rng.beta(0.1, 0.9, 300), 3, 0.9) for _ in range(500)]
    assert np.mean(np.array(bounds) >= 0.3) >= 0.9 and np.mean(bounds) < 0.55


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("classes", [2, 3])
def test_a_classifier_is_certified_on_its_probabilities(classes):
    x, y = blobs(900, 3, classes)
    model = MLPClassifier(6, learning_rate_init=0.05, max_iter=50, random_state=0).fit(x[:300], y[:300])
    result = certify(model, (x[:300], y[:300]), (x[300:], y[300:]), time_budget=0.1)
    predicted = model.predict_proba(x[300:])
    assert result.test_error == pytest.approx(((predicted - np.eye(classes)[y[300:]]) ** 2).sum(1).mean())
    assert result.bounds["held_out_error_rate"].measured == pytest.approx(1 - model.score(x[300:], y[300:]))
    assert (pdist(predicted) / pdist(x[300:])).max() <= result.bounds["pointwise"].constants["c0"]
    assert not result.bounds["held_out_loss"].vacuous


def test_an_unknown_layer_stops_only_the_lipschitz_bounds():
    nn, (x, y) = pytest.importorskip("torch").nn, blobs()
    result = analyze((x[:100], y[:100]), (x[100:], y[100:]), nn.Sequential(nn.LayerNorm(8), nn.Linear(8, 3)))
    bounds = result.certificate.bounds
    assert (
        "layer_norm" in bounds["chamfer"].reason
        and bounds["held_out_error_rate"].value
        and result.network.own
    )


def test_bounds_join_the_analysis_when_quick(monkeypatch):
    x, y = linear()
    data = (x[:80], y[:80]), (x[80:], y[80:])
    result = analyze(*data)
    assert result.certificate.test_error == pytest.approx(result.measured.test_error)
    assert "test=" in analyze(data[0]).no_certificate
    monkeypatch.setattr("gengap.certificates.alongside.QUICK_MULTIPLICATIONS", 1)
    assert "bounds=" in analyze(*data).details() and analyze(*data, bounds=True).certificate


def test_the_command(run):
    x, y = blobs(60, 30)
    np.savez("train.npz", X=x[:20], y=y[:20])
    np.savez("test.npz", X=x[20:], y=y[20:])
    run("construct", "train.npz", "--out", "n.safetensors")
    words = "certify train.npz --test test.npz --model n.safetensors --time-budget 0 --report c.html"
    printed = json.loads(run(*words.split(), "--json").stdout)
    assert printed["train_error"] < 1e-20 and printed["bounds"]["drift"]["value"] is None
    page = Path("c.html").read_text(encoding="utf-8")
    claim, _, rest = page.partition("<h2>")
    assert "With 95% confidence" in claim and "Clopper" in claim and "independent draws" in claim
    assert "mean distance to training rows" in rest.split("<h2>Other bounds")[1]
    for name in ("train.npz", "test.npz", "n.safetensors"):
        assert hashlib.sha256(Path(name).read_bytes()).hexdigest() in page
    assert printed["record"]["date"] in page and printed["record"]["version"] == gengap.__version__
    alone = json.loads(run("certify", *words.split()[2:], "--json").stdout)
    assert alone["bounds"]["held_out_error_rate"] == printed["bounds"]["held_out_error_rate"]
    assert alone["train_error"] is None and "training rows" in alone["bounds"]["chamfer"]["reason"]


def test_refusals():
    x, y = blobs(20, 30)
    net = zero_loss_network(x, y)
    for call, cause in [
        (lambda: certify(net, (x, y)), "give test="),
        (lambda: certify(net, (x, y), (x, y), drift=-1), "drift"),
        (lambda: certify(net, (x, x[:, :2]), (x, x[:, :2])), "3 outputs"),
    ]:
        with pytest.raises(InputError, match=cause):
            call()
