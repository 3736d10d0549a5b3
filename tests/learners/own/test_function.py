import argparse
import itertools
import json
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from support import blobs, linear

from gengap import InputError, analyze, forecast

X, Y = blobs(400, 4, 3)
SCRIPT = """
from pathlib import Path
from sklearn.naive_bayes import GaussianNB

def train(X, y):
    if len(y) > 100 and Path("die").exists():
        raise KeyboardInterrupt
    with open("calls", "a") as calls:
        print(len(y), file=calls)
    return GaussianNB().fit(X, y)
"""


def test_subsets_are_nested_stratified_and_scored_on_the_same_rows():
    trained, scored = [], []

    def train(x, y):
        trained.append((set(x[:, 0]), y))
        model = LogisticRegression().fit(x, y)
        return lambda rows: scored.append(set(rows[:, 0])) or model.predict(rows)

    result = forecast(X, Y, learner=train)
    assert [len(y) for _, y in trained] == result.measured.sizes.tolist() == [38, 75, 150, 300]
    assert all(small < large for (small, _), (large, _) in itertools.pairwise(trained))
    for _, y in trained:
        assert np.bincount(y) == pytest.approx(np.bincount(Y) * len(y) / len(Y), abs=1.5)
    assert scored.count(set(X[:, 0]) - trained[-1][0]) == 4


@pytest.mark.parametrize("method", ["predict", "predict_proba", "decision_function"])
def test_labels_probabilities_and_logits_score_alike(method):
    y = np.array(["pear", "apple", "fig"])[Y]
    own = LogisticRegression().fit(X[:200], y[:200]).score(X[200:], y[200:])
    result = analyze(
        (X[:200], y[:200]),
        (X[200:], y[200:]),
        learner=lambda x, y: getattr(LogisticRegression().fit(x, y), method),
    )
    assert result.measured.test_score == pytest.approx(own)


def test_a_torch_module_gets_rows_in_their_shape():
    torch = pytest.importorskip("torch")
    x, y = linear(200, 6, noise=0)

    def train(rows, y):
        layer = torch.nn.Linear(6, 1)
        layer.weight.data = torch.linspace(1, -1, 6)[None]
        layer.bias.data.fill_(2.5)
        assert rows.shape[1:] == (2, 3)
        return torch.nn.Sequential(torch.nn.Flatten(), layer)

    assert forecast(x.reshape(-1, 2, 3), y, learner=train).pilot_score == pytest.approx(0.25, rel=1e-4)


def test_images_arrive_as_paths(tmp_path):
    for number in range(40):
        folder = tmp_path / ["dark", "light"][number % 2]
        folder.mkdir(exist_ok=True)
        Image.new("L", (3, 3), number + 150 * (number % 2)).save(folder / f"{number}.png")

    def train(paths, y):
        assert [Path(path).parent.name for path in paths] == list(y)
        return lambda paths: [Path(path).parent.name for path in paths]

    assert forecast(tmp_path, learner=train).pilot_score == 1


def test_a_stopped_forecast_resumes_unless_the_script_changes(run):
    np.savez("rows", X=X, y=Y)
    Path("own.py").write_text(SCRIPT)
    command = ["forecast", "rows.npz", "--learner", "own.py:train", "--json"]
    Path("die").touch()
    assert run(*command, "--out", "kept").exit_code == 130
    Path("die").unlink()
    resumed = json.loads(run(*command, "--out", "kept").stdout)
    assert Path("calls").read_text().split() == ["38", "75", "150", "300"]
    assert resumed["score"] == json.loads(run(*command, "--workers", 2).stdout)["score"]
    Path("calls").unlink()
    Path("own.py").write_text(SCRIPT.replace("GaussianNB()", "GaussianNB(var_smoothing=1)"))
    run(*command, "--out", "kept")
    assert len(Path("calls").read_text().split()) == 4


@pytest.mark.parametrize(
    ("train", "metric", "cause"),
    [
        (lambda x, y: None, None, "returned NoneType"),
        (lambda x, y: 1 / 0, None, "ZeroDivisionError"),
        (lambda x, y: lambda rows: np.full(len(rows), 7), None, "none of the classes"),
        (lambda x, y: LogisticRegression().fit(x, y).predict, "roc_auc", "gives labels"),
    ],
)
def test_refusals(train, metric, cause):
    with pytest.raises(InputError, match=cause):
        forecast(X, Y, learner=train, metric=metric)


def test_kept_runs_are_not_served_for_other_settings(tmp_path, monkeypatch):
    calls = []
    settings = argparse.Namespace(widths=[4], kind=LogisticRegression)

    def columns():
        return int(os.environ["GENGAP_TEST_COLUMNS"]) + settings.widths[0]

    def train(x, y):
        calls.append(columns())
        return settings.kind().fit(x, y)

    changes = [
        lambda: monkeypatch.setenv("GENGAP_TEST_COLUMNS", "1"),
        lambda: monkeypatch.setenv("GENGAP_TEST_COLUMNS", "2"),
        lambda: settings.widths.append(8),
        lambda: setattr(settings, "kind", GaussianNB),
    ]
    for count, change in enumerate(changes, 1):
        change()
        for _ in range(2):
            forecast(X, Y, learner=train, out=tmp_path)
            assert len(calls) == 4 * count


@pytest.mark.parametrize("kind", [np.int64, np.float64])
def test_a_returned_modules_rows_are_cast_before_they_are_moved(kind, monkeypatch):
    torch = pytest.importorskip("torch")
    from gengap.learners.own.function import _run_module

    moved, move = [], torch.Tensor.to

    def to(tensor, where):
        moved.extend([tensor.dtype] * isinstance(where, torch.device))
        return move(tensor, where)

    monkeypatch.setattr(torch.Tensor, "to", to)
    assert _run_module(torch.nn.Linear(2, 1), np.ones((3, 2), kind)).shape == (3, 1)
    assert moved == [torch.float32]
