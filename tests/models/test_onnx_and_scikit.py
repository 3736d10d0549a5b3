import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from support import blobs, export_onnx, linear

from gengap import InputError, analyze, compare, embed

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize("dynamic", [True, False])
def test_one_network_as_a_module_and_as_onnx(dynamic, tmp_path):
    nn = pytest.importorskip("torch").nn
    net = nn.Sequential(
        nn.Conv2d(1, 4, 2), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten(), nn.Linear(16, 3), nn.LogSoftmax(1)
    )
    path = export_onnx(net, (1, 3, 3), tmp_path / "net.onnx", dynamic)
    x, y = blobs(201, 9)
    data = (x[:100].reshape(-1, 3, 3), y[:100]), (x[100:].reshape(-1, 3, 3), y[100:])
    module, exported = (analyze(*data, model, ridge=1) for model in (net, path))
    np.testing.assert_allclose(embed(path, x), embed(net, x, input_shape=(1, 3, 3)), atol=1e-5)
    assert exported.measured.gap == pytest.approx(module.measured.gap, rel=1e-4)
    assert exported.network.own.cross_entropy.test == pytest.approx(
        module.network.own.cross_entropy.test, rel=1e-5
    )
    with pytest.raises(InputError, match="Its layers are"):
        embed(path, x, layer="absent")
    with pytest.raises(InputError, match=r"takes samples of shape \(1, 3, 3\), but these have \(8,\)"):
        embed(path, x[:, :8])
    code = (
        f"import sys, numpy, gengap; gengap.embed({str(path)!r}, numpy.ones((3, 9))); print('torch' in "
        "sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


@pytest.mark.parametrize("activation", ["relu", "tanh", "logistic", "identity"])
def test_a_regressors_features_give_its_predictions(activation):
    x, y = linear()
    model = make_pipeline(
        StandardScaler(), MLPRegressor(hidden_layer_sizes=(9, 5), activation=activation, max_iter=5)
    ).fit(x, y)
    np.testing.assert_allclose(
        embed(model, x) @ model[-1].coefs_[-1][:, 0] + model[-1].intercepts_[-1], model.predict(x)
    )
    assert embed(model, x, layer="hidden1").shape == (120, 9)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_pipeline_reads_its_own_columns(classes, tmp_path):
    x, y = blobs(200, 3, classes)
    frame = pd.DataFrame(x, columns=["a", "b", "c"]).assign(
        kind=np.where(x[:, 0] > 0, "up", "down"), label=np.array(["z", "y", "x"])[y]
    )
    columns = make_column_transformer((OneHotEncoder(), ["kind"]), remainder=StandardScaler())
    model = make_pipeline(columns, MLPClassifier(8, max_iter=50, random_state=0)).fit(
        frame[:100].drop(columns="label"), frame.label[:100]
    )
    frame[100:].iloc[:, ::-1].to_csv(tmp_path / "test.csv", index=False)
    own = analyze(frame[:100], tmp_path / "test.csv", model).network.own
    assert own.measured.accuracy == pytest.approx(model.score(frame[100:], frame.label[100:]))
    assert own.cross_entropy.test == pytest.approx(
        log_loss(frame.label[100:], model.predict_proba(frame[100:]))
    )


def test_models_are_compared_on_one_data_set():
    x, y = linear(200)
    assert compare(x, y, model={"half": lambda b: b[:, :3], "all": lambda b: b}).best == "all"


def test_refusals():
    x, _ = linear()
    for model, cause in [
        (MLPRegressor(), "not fitted"),
        (StandardScaler(), "no last layer"),
        ("resnet", "timm:NAME"),
        (3, "not a model"),
    ]:
        with pytest.raises(InputError, match=cause):
            embed(model, x)
    with pytest.raises(InputError, match="NaN"):
        embed(lambda batch: batch * np.nan, x)
