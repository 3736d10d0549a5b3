"""Real modules, ONNX files and scikit-learn models, and the ways in which a bound could be false."""

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, PolynomialFeatures, RobustScaler, StandardScaler
from support import export_onnx, linear

from gengap import InputError, lipschitz

torch = pytest.importorskip("torch")
nn, F = torch.nn, torch.nn.functional
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


class Lambda(nn.Module):
    def __init__(self, function, *parts):
        super().__init__()
        self.function, self.parts = function, nn.ModuleList(parts)

    def forward(self, x):
        return self.function(x, *self.parts)


def filled(module, value):
    nn.init.constant_(module.weight, value)
    return module


def ratio(module, bounds):
    a, b = module.double().eval()(torch.tensor(bounds.inputs))
    return (a - b).norm().item() / np.linalg.norm(bounds.inputs[0] - bounds.inputs[1])


@pytest.mark.parametrize(
    ("module", "shape", "truth"),
    [
        (filled(nn.BatchNorm1d(3, eps=1e-12), 10), (3,), 10),
        (filled(nn.Conv2d(1, 1, 1), 10), (1, 4, 4), 10),
        (Lambda(lambda x: x + x.relu()), (3,), 2),
        (nn.GELU(), (1,), 1.1289),
        (filled(nn.Conv2d(1, 1, 3, padding=1), 1), (1, 16, 16), 8.7968),  # the reshaped kernel's norm is 3
        (nn.MaxPool2d(3, 1, 1), (1, 5, 5), 3),
        (nn.AdaptiveAvgPool2d(7), (2, 1, 1), 7),
    ],
)
def test_layers_that_others_miscount(module, shape, truth):
    bounds = lipschitz(module, shape, time_budget=0.3)
    assert 0.95 * truth <= bounds.lower <= truth * 1.0001 and truth * 0.9999 <= bounds.upper <= 1.03 * truth


@pytest.mark.parametrize("mode", ["reflect", "replicate", "circular"])
def test_other_padding_is_not_taken_for_zeros(mode):
    conv = filled(nn.Conv2d(1, 1, 3, padding=1, padding_mode=mode, bias=False), 0)
    conv.weight.data[0, 0, 0, 0] = 1  # a shift, whose gain with zero padding is 1
    truth = torch.linalg.matrix_norm(conv(torch.eye(16).reshape(16, 1, 4, 4)).flatten(1), 2).item()
    assert lipschitz(conv, (1, 4, 4), time_budget=0).upper >= truth - 1e-6


def everything():
    torch.manual_seed(0)
    block = nn.Sequential(
        nn.BatchNorm2d(4), nn.ReLU(), nn.Conv2d(4, 4, 3, padding="same", dilation=2, groups=2)
    )
    net = nn.Sequential(
        nn.Conv2d(2, 4, (3, 2), stride=(2, 1), padding=1), nn.BatchNorm2d(4), nn.SiLU(), nn.Dropout2d(),
        Lambda(lambda x, block: torch.cat([block(x).add_(x), F.max_pool2d(x, 3, 1, 1)], 1), block),
        nn.LeakyReLU(0.1, inplace=True), nn.AvgPool2d(3, 2, 1, ceil_mode=True, count_include_pad=False),
        nn.MaxPool2d(2, 1), nn.ZeroPad2d((1, 0, 0, 2)), nn.AvgPool2d(2, 1, 1), nn.GELU(),
        Lambda(lambda x: (x.permute(0, 2, 3, 1).mean(1) / 2 - 1).reshape(x.shape[0], -1)),
        nn.LazyLinear(7), nn.Tanh(), nn.Dropout(), nn.Linear(7, 6), nn.Softplus(), nn.Linear(6, 5),
        nn.Sigmoid(),
    )  # fmt: skip
    for _ in range(9):
        net(3 * torch.randn(9, 2, 9, 8) + 1)  # gives the batch norms statistics of their own
    return net


def test_every_layer_as_a_module_and_as_onnx(tmp_path):
    net = everything()
    module = lipschitz(net, (2, 9, 8), time_budget=0.5)
    assert net.training and 0 < module.lower < module.upper < module.product
    unsearched = lipschitz(net, (2, 9, 8), time_budget=0)  # so that no figure depends on the clock
    for dynamic in True, False:
        exported = lipschitz(export_onnx(net, (2, 9, 8), tmp_path / "net.onnx", dynamic), time_budget=0)
        assert exported.upper == pytest.approx(unsearched.upper, rel=0.02)
    assert ratio(net, module) == pytest.approx(module.lower, rel=1e-6)


def test_a_residual_network():
    net = pytest.importorskip("torchvision").models.resnet18()
    bounds = lipschitz(net, (3, 32, 32), time_budget=0)
    assert 0 < bounds.lower < bounds.upper <= bounds.product < np.inf


def _alias(x):
    y = x * 2
    y.view(len(x), -1).mul_(5)
    return y


@pytest.mark.parametrize(
    ("module", "name"),
    [
        (nn.LayerNorm(4), "layer_norm"),
        (nn.Softmax(1), "softmax"),
        (Lambda(lambda x: x * x), "mul"),
        (Lambda(lambda x: x - x.mean(0)), "across the batch"),
        (Lambda(lambda x: x.reshape(1, -1)), "across the batch"),
        (Lambda(lambda x: F.dropout(x)), "dropout in training mode"),
        (Lambda(lambda x: x + torch.randn(4)), "random"),
        (nn.BatchNorm1d(4, track_running_stats=False), "running statistics"),
        (Lambda(_alias), "changed in place"),
        (Lambda(lambda x: x if len(x) == 2 else 9 * x), "do not give its outputs"),
        (nn.Linear(5, 2), r"shape \(4,\)"),
    ],
)
def test_what_is_not_understood_is_refused_by_name(module, name):
    with pytest.raises(InputError, match=name):
        lipschitz(module, (4,))


def test_onnx_refuses_by_name(tmp_path):
    with pytest.raises(InputError, match="LayerNormalization"):
        lipschitz(export_onnx(nn.Sequential(nn.Linear(4, 4), nn.LayerNorm(4)), (4,), tmp_path / "n.onnx"))


@pytest.mark.parametrize("step", [StandardScaler(), MinMaxScaler(), RobustScaler(), PCA(4, whiten=True)])
def test_scikit_learn(step):
    x, y = linear()
    model = make_pipeline(step, MLPRegressor(hidden_layer_sizes=(8, 5), activation="tanh", max_iter=5)).fit(
        x * 9, y
    )
    bounds = lipschitz(model, time_budget=0.1)
    assert np.ptp(model.predict(bounds.inputs)) / np.linalg.norm(
        np.diff(bounds.inputs, axis=0)
    ) == pytest.approx(bounds.lower, rel=1e-5)
    assert lipschitz(MLPClassifier(max_iter=2).fit(x, y > 3), time_budget=0).of == "logits"
    with pytest.raises(InputError, match="PolynomialFeatures"):
        lipschitz(make_pipeline(PolynomialFeatures(), MLPRegressor(max_iter=2)).fit(x, y))
