"""No false certificate: the function that is bounded is the one that the user passed."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import stats
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression
from sklearn.neural_network import MLPClassifier
from support import blobs, linear

from gengap import InputError, Network, certify, lipschitz

torch = pytest.importorskip("torch")
nn = torch.nn
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
SIGN = Network([np.array([[-1.0], [1.0]])], [np.zeros(2)], "relu")


def test_the_attack_finds_nothing():
    pytest.importorskip("onnxruntime")
    from certificates.attack import campaign

    broken, tried = campaign(range(200))
    assert broken == {} and min(tried[name] for name in ("c0", "lipschitz", "drift_error_rate")) > 50


def test_the_attack_can_win(monkeypatch):
    pytest.importorskip("onnxruntime")
    from certificates.attack import campaign

    monkeypatch.setattr("gengap.certificates.subjects._gain", lambda head, single: 0.1)
    assert campaign(range(12))[0]


def test_separate_sigmoids_are_not_a_softmax():
    x, y = blobs(600, 3)
    hot = np.eye(3, dtype=int)[y]
    model = MLPClassifier(8, learning_rate_init=0.05, random_state=0).fit(x[:200], hot[:200])
    result = certify(model, (x[:200], hot[:200]), (x[200:], hot[200:]), time_budget=0)
    assert result.test_error == pytest.approx(((model.predict_proba(x[200:]) - hot[200:]) ** 2).sum(1).mean())
    assert result.bounds["held_out_loss"].constants["range"] == 3


def test_a_classifiers_own_predict_decides_its_mistakes():
    class Cautious(MLPClassifier):
        def predict(self, x):
            return (self.predict_proba(x)[:, 1] > 0.99) * 1

    x, y = blobs(600, 3, 2)
    model = Cautious(4, learning_rate_init=0.01, random_state=0).fit(x[:200], y[:200])
    result = certify(model, None, (x[200:], y[200:]), drift=0.1)
    assert result.bounds["held_out_error_rate"].measured == pytest.approx(1 - model.score(x[200:], y[200:]))
    assert "its own predict" in result.bounds["drift"].reason


@pytest.mark.parametrize(("twist", "cause"), [("out", "out="), ("data", ".data"), ("set data", ".data")])
def test_hidden_writes_are_refused(twist, cause):
    from certificates.attack import Twisted

    with pytest.raises(InputError, match=cause):
        lipschitz(Twisted(nn.Linear(2, 2), twist), (2,))


def test_a_graph_is_checked_on_the_users_rows():
    class Odd(nn.Linear):
        def forward(self, x):
            return super().forward(x) * (9 if len(x) == 20 else 1)

    x, y = linear(40, 2)
    result = certify(Odd(2, 1), (x[:20], y[:20]), (x[20:], y[20:]))
    assert "do not give its outputs" in result.bounds["pointwise"].reason


def test_distances_are_in_the_units_as_given(rng):
    x = rng.normal(size=(100, 1))
    data = (x[:50], 3 * x[:50, 0]), (x[50:], 3 * x[50:, 0])
    given = {"drift": 0.1, "label_lipschitz": 3}
    scaled = certify(Network([np.ones((1, 1))], [np.zeros(1)], "relu"), *data, input_scale=4, **given)
    plain = certify(Network([np.full((1, 1), 4.0)], [np.zeros(1)], "relu"), *data, **given)
    for name in ("drift", "unlabelled"):
        assert scaled.bounds[name].value == pytest.approx(plain.bounds[name].value, rel=1e-4)


@pytest.mark.parametrize("scale", [None, 1])
def test_pixels_of_files_count_from_0_to_1(tmp_path, scale):
    for level in range(0, 256, 8):
        (folder := tmp_path / str(level // 128)).mkdir(exist_ok=True)
        Image.new("L", (1, 1), level).save(folder / f"{level}.png")
    model = nn.Sequential(nn.Flatten(), nn.Linear(1, 1))
    model[1].weight.data.fill_(1 / 255 if scale else 1)
    model[1].bias.data.fill_(-0.49)
    bound = certify(model, None, tmp_path, drift=0.1, input_scale=scale, outputs="logits").bounds
    assert (
        bound["drift_error_rate"].constants["mistakes"]
        == (abs(np.arange(0, 256, 8) / 255 - 0.49) <= 0.1).sum()
    )


def test_the_reading_of_the_outputs_is_in_the_claim():
    x, y = blobs(200, 3)
    model = nn.Linear(3, 3, bias=False)
    model.weight.data = 3 * torch.eye(3)
    opening = " ".join(str(certify(model, None, (x, y))).split("\n\n")[0].split())
    assert "softmax" in opening and 'outputs="scores"' in opening
    assert "softmax" not in certify(model, None, (x, y), outputs="scores").reading


def test_the_drift_bound_is_exact_for_a_linear_model(rng):
    x = np.linspace(-2, 2, 500)[:, None]
    y = (x[:, 0] + rng.normal(size=500) / 4 > 0) * 1
    result = certify(SIGN, None, (x, y), drift=0.2)
    lost = (x[:, 0] * (2 * y - 1) <= 0.2).sum()
    assert result.bounds["drift_error_rate"].value == pytest.approx(
        stats.beta.ppf(0.95, lost + 1, 500 - lost)
    )
    curve = result.drift_curve.error_rate
    assert (np.diff(curve) >= 0).all() and curve[0] == result.bounds["held_out_error_rate"].value


def test_repeated_and_shared_rows_count_only_as_mistakes(rng):
    x = rng.normal(size=(310, 1))
    y = (x[:, 0] > 0) * 1
    y[[0, 10]] ^= 1
    test = np.r_[0, 1, 2, np.arange(10, 310), 10, 10, 11, 11]
    found = certify(SIGN, (x[:10], y[:10]), (x[test], y[test])).bounds["held_out_error_rate"]
    assert found.constants == {"mistakes": 4, "rows": 303}


def test_groups_are_found_in_any_spelling_or_the_bound_is_withheld(rng):
    def rows(first):
        x = rng.normal(size=200)
        return pd.DataFrame({"patient id": first + np.arange(200) // 10, "x": x, "y": (x > 0) * 1})

    def bound(train, test, groups="patient id"):
        return certify(SIGN, train, test, groups=groups).bounds["held_out_error_rate"]

    train, test = rows(0), rows(100)
    found = bound(train, test.rename(columns={"patient id": "Patient_ID"}))
    assert found.constants == {"groups": 20} and found.value >= 1 - 0.05 ** (1 / 20)
    assert "belong together" in bound(train, test.drop(columns="patient id")).reason
    arrays = [
        {"X": one[["x"]].values, "y": one.y.values, "Who": one["patient id"].values} for one in (train, test)
    ]
    assert bound(*arrays, groups="who").value == found.value


def test_any_fitted_estimator_gets_the_held_out_bounds(run):
    x, y = blobs(500, 4)
    frame = pd.DataFrame(x).add_prefix("x").assign(label=np.array(["a", "b", "c"])[y])
    model = RandomForestClassifier(5, random_state=0).fit(frame.iloc[:100, :4], frame.label[:100])
    mistakes = (model.predict(frame.iloc[100:, :4]) != frame.label[100:]).sum()
    for train in (None, frame[:100]):
        result = certify(model, train, frame[100:], target_score=0.5)
        assert result.bounds["held_out_error_rate"].value == pytest.approx(
            stats.beta.ppf(0.95, mistakes + 1, 400 - mistakes)
        )
        assert result.audit.target.certified and "recall[b]" in result.audit.bounds
    x, y = linear(400)
    result = certify(LinearRegression().fit(x[:100], y[:100]), None, (x[100:], y[100:]))
    assert 0.5 * 1.645 < result.audit.bounds["error_quantile"].value < 1.1
    result.to_html("page.html")
    assert "vacuous" not in Path("page.html").read_text(encoding="utf-8").lower()
    assert "No bound could be computed" in str(certify(LinearRegression().fit(x, y), None, (x[:5], y[:5])))


def test_convolutions_do_as_well_as_their_dense_form():
    torch.manual_seed(0)
    first, second = nn.Conv2d(1, 2, 3, padding=1), nn.Conv2d(2, 3, 3, stride=2)
    last = nn.Linear(27, 4)
    model = nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), nn.Flatten(), last)
    matrices = [
        torch.autograd.functional.jacobian(layer, torch.zeros(shape)).reshape(-1, np.prod(shape)).numpy()
        for layer, shape in ((first, (1, 8, 8)), (second, (2, 8, 8)), (last, (27,)))
    ]
    dense = Network(matrices, [np.zeros(len(matrix)) for matrix in matrices], "relu")
    found = lipschitz(model, (1, 8, 8), time_budget=1e-9)  # no time to search, so the same on any machine
    assert (
        found.upper == pytest.approx(lipschitz(dense, time_budget=0).upper)
        and found.upper < 0.8 * found.product
    )


def test_resampled_or_rounded_training_rows_are_no_test_set(rng):
    x = rng.normal(size=(200, 4))
    y = rng.integers(2, size=200)
    often = rng.integers(200, size=2000)
    model = RandomForestClassifier(5, random_state=0).fit(x, y)
    for train, test in [
        ((x[often[:1500]], y[often[:1500]]), (x[often[1500:]], y[often[1500:]])),
        ((x, y), (x.astype("f4"), y)),
        ((x, y), (x.round(3), y)),
    ]:
        assert "also in the training set" in certify(model, train, test).bounds["held_out_error_rate"].reason
    fresh = rng.normal(size=(1000, 4))
    found = certify(model, (x[often], y[often]), unlabelled=fresh, learner=model).bounds["disagreement"]
    assert found.value > 0.5
