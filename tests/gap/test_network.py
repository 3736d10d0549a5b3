import numpy as np
import pytest
from support import blobs, codes, linear

from gengap import Monitor, analyze, forecast

torch = pytest.importorskip("torch")
nn = torch.nn


def train(net, x, y, loss, steps):
    optimiser, x, y = torch.optim.Adam(net.parameters(), 3e-3), torch.tensor(x).float(), torch.tensor(y)
    for _ in range(steps):
        optimiser.zero_grad()
        loss(net(x), y).backward()
        optimiser.step()
    return net


def narrow_network():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(50, 256), nn.ReLU(), nn.Linear(256, 8), nn.ReLU(), nn.Linear(8, 1))


def test_memorised_random_labels(rng, tmp_path):
    x, y = rng.normal(size=(2000, 50)), rng.normal(size=(2000, 1)).astype(np.float32)
    net = train(narrow_network(), x[:1000], y[:1000], nn.MSELoss(), 400)
    result = analyze((x[:1000], y[:1000]), (x[1000:], y[1000:]), net)
    found = result.network
    assert "feature-overfit" in codes(result) and found.verdict == "exceeded"
    assert found.relative_gap > 1 and found.bound <= 0.018 and found.last_layer_gap < 0.03
    assert found.own.measured.test_error == pytest.approx(
        ((net(torch.tensor(x[1000:]).float()).detach().numpy() - y[1000:]) ** 2).mean()
    )
    assert found.own.distance < 0.05 and not result.theory.asymptotic_bound.assumptions_met
    assert result.forecast.test_error.min() > 0.8  # not the near-zero error of the memorised rows
    result.to_html(tmp_path / "page.html")
    assert "2N/P is exceeded" in (tmp_path / "page.html").read_text()
    assert "seen-rows" in codes(forecast(x[:1000], y[:1000], model=net))


@pytest.mark.parametrize(("rows", "test_rows"), [(150, 600), (600, 600), (1500, 200)])
def test_a_frozen_backbones_gap_is_the_last_layers(rows, test_rows):
    backbone, found = narrow_network()[:3], []
    for seed in range(8):
        x, y = linear(rows + test_rows, 50, noise=3, seed=seed)
        training, test = (x[:rows], y[:rows]), (x[rows:], y[rows:])
        figures = Monitor(training, test, prefix="", split="random")(backbone)
        assert not figures["feature_overfit"] and "gap" not in figures
        alone = analyze(training, model=backbone, split="random")
        found.append([figures["last_layer_gap"], alone.measured.gap])
    result = analyze(training, test, backbone, bounds=False)
    assert "feature-overfit" not in codes(result) and result.network.own is None
    assert result.network.last_layer_gap == pytest.approx(figures["last_layer_gap"])
    assert np.mean(found, 0)[0] == pytest.approx(np.mean(found, 0)[1], rel=0.2)


@pytest.mark.parametrize("kind", ["logits", "scores"])
def test_a_classifier_and_its_monitor(kind):
    x, y = blobs(400)
    torch.manual_seed(0)
    net = nn.Sequential(nn.Linear(8, 12), nn.Tanh(), nn.Linear(12, 3))
    targets, loss = (
        (y, nn.CrossEntropyLoss()) if kind == "logits" else (np.eye(3, dtype="f4")[y], nn.MSELoss())
    )
    data = (x[:200], y[:200]), (x[200:], y[200:])
    monitor, logs = Monitor(*data, prefix="", outputs=kind), []
    for _ in range(3):
        logs.append(monitor(train(net, x[:200], targets[:200], loss, 60)))
    result, logits = analyze(*data, net), net(torch.tensor(x[200:]).float()).detach()
    own = result.network.own
    assert own.outputs == kind and own.measured.accuracy == np.mean(logits.argmax(1).numpy() == y[200:])
    assert logs[-1]["gap"] == own.measured.gap and logs[-1]["last_layer_gap"] == result.network.last_layer_gap
    assert logs[0]["head_distance"] > logs[-1]["head_distance"] and {type(v) for v in logs[0].values()} == {
        float
    }
    if kind == "logits":
        assert own.cross_entropy.test == pytest.approx(loss(logits, torch.tensor(y[200:])).item(), rel=1e-5)
        assert "squared-loss head" in " ".join(result.details().split())


def test_a_monitor_does_not_change_what_a_seed_trains():
    x, y = blobs(120)
    rows = torch.utils.data.TensorDataset(torch.tensor(x).float(), torch.tensor(y))

    def weights(watched, generator):
        torch.manual_seed(0)
        loader = torch.utils.data.DataLoader(rows, 30, shuffle=True, generator=generator)
        net = nn.Sequential(nn.Linear(8, 6), nn.ReLU(), nn.Dropout(), nn.Linear(6, 3))
        watch = Monitor(loader, blobs(50, seed=1)) if watched else lambda net: None
        for _ in range(2):
            for inputs, labels in loader:
                train(net, inputs.numpy(), labels.numpy(), nn.CrossEntropyLoss(), 1)
            watch(net)
        return net[0].weight

    assert torch.equal(weights(True, None), weights(False, None))
    assert torch.equal(weights(True, torch.Generator()), weights(False, torch.Generator()))
