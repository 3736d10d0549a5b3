import copy
from pathlib import Path

import numpy as np
import pytest

from gengap import InputError, analyze, embed

torch = pytest.importorskip("torch")
nn = torch.nn
X = np.random.default_rng(0).normal(size=(70, 6)).astype(np.float32)
IMAGES = np.random.default_rng(0).normal(size=(5, 3, 32, 32)).astype(np.float32)


@pytest.fixture
def mlp():
    torch.manual_seed(0)
    return nn.Sequential(
        nn.Linear(6, 9), nn.ReLU(inplace=True), nn.BatchNorm1d(9), nn.Dropout(), nn.Linear(9, 3)
    )


def output(module, x):
    return copy.deepcopy(module).eval()(torch.tensor(x)).detach().numpy()


def test_a_training_model_is_evaluated_and_left_as_it_was(mlp):
    mlp[3].eval()
    before = copy.deepcopy(mlp.state_dict())
    np.testing.assert_allclose(embed(mlp, X), output(mlp[:4], X), atol=1e-6)
    with pytest.raises(InputError, match=r"cannot take float32 samples of shape \(5,\)"):
        embed(mlp, X[:, :5])
    assert [module.training for module in mlp] == [True, True, True, False, True]
    assert all(torch.equal(before[key], value) for key, value in mlp.state_dict().items())
    assert not any(module._forward_hooks or module._forward_pre_hooks for module in mlp.modules())


def test_an_in_place_relu_does_not_change_the_layers_output(mlp):
    features = embed(mlp, X, layer="0")
    assert features.min() < 0
    np.testing.assert_allclose(features, output(mlp[0], X), atol=1e-6)


@pytest.mark.parametrize(
    "wrap", [lambda z: z, lambda z: {"extra": z.sum(), "logits": z}, lambda z: (z, None)]
)
def test_the_last_layer_is_found_by_execution_order(wrap):
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.head, self.body, self.unused = nn.Linear(4, 3), nn.Linear(6, 4), nn.Linear(3, 3)
            self.after = nn.Sequential(nn.Dropout(), nn.Softmax(1))

        def forward(self, x):
            return wrap(self.after(self.head(self.body(x))))

    net, y = Net(), np.arange(70) % 3
    np.testing.assert_allclose(embed(net, X), output(net.body, X), atol=1e-6)
    assert analyze((X[:40], y[:40]), (X[40:], y[40:]), net).network.own.outputs == "probabilities"


def test_a_pointwise_convolution_as_the_head():
    net = nn.Sequential(
        nn.Conv2d(3, 7, 3), nn.ReLU(), nn.Conv2d(7, 2, 1), nn.AdaptiveAvgPool2d(1), nn.Flatten()
    )
    np.testing.assert_allclose(embed(net, IMAGES), output(net[:2], IMAGES).mean((2, 3)), atol=1e-6)


@pytest.mark.parametrize(("name", "width"), [("resnet18", 512), ("densenet121", 1024), ("vgg11", 4096)])
def test_the_papers_architectures(name, width):
    assert embed(pytest.importorskip("torchvision").models.get_model(name), IMAGES).shape == (5, width)


def test_a_backbone_without_a_head_gives_its_output():
    net = pytest.importorskip("torchvision").models.resnet18()
    net.fc = nn.Identity()
    np.testing.assert_allclose(embed(net, IMAGES), output(net, IMAGES), atol=1e-5)


def test_loaders_and_data_sets_keep_rows_and_labels_together(mlp):
    y = X[:, 0] + X[:, 1] ** 2
    samples = torch.utils.data.TensorDataset(torch.tensor(X), torch.tensor(y))
    expected = analyze((X, y), model=mlp, ridge=1).measured.test_error
    shuffled = torch.utils.data.DataLoader(samples, 16, shuffle=True)
    for source in samples, shuffled, list(shuffled), ({"x": x, "labels": t} for x, t in shuffled):
        assert analyze(source, model=mlp, ridge=1).measured.test_error == pytest.approx(expected, rel=1e-5)
    assert analyze(samples).measured.gap == pytest.approx(analyze((X, y)).measured.gap)


def test_grey_pictures_are_shaped_and_scaled_for_the_model(image_folder):
    from PIL import Image

    pixels = np.array([Image.open(path) for path in sorted(image_folder.glob("*/*"))])
    flat, conv = nn.Linear(64, 2), nn.Sequential(nn.Conv2d(1, 1, 1), nn.Flatten(), nn.Linear(64, 2))
    np.testing.assert_allclose(embed(flat, image_folder), pixels.reshape(36, 64) / 255, atol=1e-6)
    np.testing.assert_allclose(embed(conv, pixels, input_scale=1 / 255), embed(conv, image_folder), atol=1e-6)
    assert embed(nn.Flatten(), image_folder, input_shape=(3, 5, 4)).shape == (36, 60)


@pytest.mark.parametrize("name", ["w.safetensors", "w.pt"])
def test_a_file_with_weights(name, run):
    from safetensors.torch import save_file

    Path("net.py").write_text(
        "from torch import nn\ndef build():\n    return nn.Sequential(nn.Linear(6, 4), nn.Linear(4, 1))"
    )
    net = nn.Sequential(nn.Linear(6, 4), nn.Linear(4, 1))
    save_file(net.state_dict(), "w.safetensors")
    torch.save({"state_dict": nn.DataParallel(net).state_dict(), "epoch": 3}, "w.pt")
    np.savez("data.npz", X=X, y=X[:, 0])
    assert (
        run("embed", "data.npz", "--model", "net.py:build", "--weights", name, "--out", "f.npz").exit_code
        == 0
    )
    with np.load("f.npz") as saved:
        np.testing.assert_allclose(saved["X"], output(net[0], X), atol=1e-6)
        np.testing.assert_array_equal(saved["y"], X[:, 0])
    torch.save(nn.Linear(2, 2).state_dict(), "other.pt")
    for words, cause in [
        ("net.py:build --weights other.pt", "does not fit"),
        ("net.py:make", "defines 'build'"),
        (name, "no model"),
    ]:
        result = run("analyze", "data.npz", "--model", *words.split())
        assert result.exit_code == 2 and cause in result.stderr


def test_nothing_is_unpickled_without_trust(mlp, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "sprung",)

    for name in "m.pt", "m.pkl", "m.joblib", "m.pt2":
        torch.save(Trap(), tmp_path / name)
        with pytest.raises(InputError, match=r"state_dict.*trust=True"):
            embed(tmp_path / name, X)
    assert not (tmp_path / "sprung").exists()
    torch.save(mlp, tmp_path / "m.pt")
    np.testing.assert_array_equal(embed(tmp_path / "m.pt", X, trust=True, device="cpu"), embed(mlp, X))


def test_refusals(mlp, image_folder, monkeypatch):
    with pytest.raises(InputError, match="no layer 'fc'. Its layers are '0', '1', '2', '3', '4'"):  # noqa: RUF043
        embed(mlp, X, layer="fc")
    with pytest.raises(InputError, match="Device 'quantum'"):
        embed(mlp, X, device="quantum")
    with pytest.raises(InputError, match="need a model"):
        analyze(image_folder)
    (image_folder / "one" / "zz.png").write_bytes(b"not a picture")
    with pytest.raises(InputError, match=r"Cannot decode the image .*zz\.png"):
        embed(nn.Flatten(), image_folder)
    monkeypatch.setitem(__import__("sys").modules, "timm", None)
    with pytest.raises(InputError, match=r'pip install ".\[hub\]"'):
        embed("timm:resnet18.a1_in1k", IMAGES)


@pytest.mark.parametrize("change", ["nothing", "weights", "inputs", "layer"])
def test_an_interrupted_run_resumes_only_what_is_unchanged(change, mlp, tmp_path):
    sizes, stop = [], [40]

    def count(_module, inputs):
        if sum(sizes) >= stop[0]:
            raise KeyboardInterrupt
        sizes.extend([10] if len(inputs[0]) == 10 else [])

    mlp.register_forward_pre_hook(count)
    with pytest.raises(KeyboardInterrupt):
        embed(mlp, X, out=tmp_path / "f.npz", batch_size=10)
    assert not (tmp_path / "f.npz").exists()
    x, layer, stop[0] = X.copy(), "0" if change == "layer" else None, 1000
    x[15, 0] += change == "inputs"
    mlp[0].bias.data[0] += 1e-3 * (change == "weights")
    sizes.clear()
    resumed = embed(mlp, x, out=tmp_path / "f.npz", batch_size=10, layer=layer)
    assert sum(sizes) == {"nothing": 30, "inputs": 40}.get(change, 70)
    np.testing.assert_array_equal(resumed, embed(mlp, x, batch_size=10, layer=layer))
    assert [path.name for path in tmp_path.iterdir()] == ["f.npz"]
