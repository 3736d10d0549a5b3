"""The default learner."""

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from support import linear

from gengap import analyze, forecast
from gengap.learners.boosting import BoostingTrainer
from gengap.learners.choice import BUILT_IN

pytestmark = pytest.mark.trials


def crossed(rng, rows=300):
    x = rng.normal(size=(rows, 2))
    return x, x[:, 0] * x[:, 1] > 0


def test_ridge_stands_where_it_is_as_good():
    assert forecast(*linear(200)).pilot_score == forecast(*linear(200), learner="ridge").pilot_score


def test_boosting_wins_with_its_own_figures_and_the_theory_is_of_a_linear_layer(rng, tmp_path):
    data = crossed(rng)
    result = analyze(data)
    result.to_html(tmp_path / "page.html")
    assert result.measured == analyze(data, learner="boosting").measured
    assert result.theory.measured_gap == result.linear_layer.gap
    assert "The theory, for a linear layer" in (tmp_path / "page.html").read_text()


def test_a_given_ridge_means_ridge(rng):
    assert analyze(crossed(rng), ridge=1.0).learner == "ridge"


def test_columns_in_unlike_units_are_standardised(rng):
    x = rng.normal(size=(59, 59))
    y = x[:, :3].sum(1) + rng.normal(size=59) / 5
    unlike = x * np.r_[[1e-4] * 3, np.ones(56)]
    assert forecast(unlike, y).pilot_score < forecast(unlike, y, learner="ridge").pilot_score / 3


def test_rows_that_stream_stay_with_ridge_and_the_answer_says_so(rng, tmp_path, monkeypatch):
    monkeypatch.setattr("gengap.formats.tensors.STREAMED_BYTES", 0)
    np.savez(tmp_path / "rows.npz", **dict(zip("Xy", crossed(rng), strict=True)))
    result = forecast(tmp_path / "rows.npz")
    assert result.learner == "ridge"
    assert 'learner="boosting"' in str(result)


def test_missing_values_are_filled_and_marked_as_scikit_learn_does():
    x, y = linear(200)
    x[::7, 0] = x[150::3, 1] = np.nan
    theirs = make_pipeline(SimpleImputer(add_indicator=True), Ridge(2.0)).fit(x[:150], y[:150])
    ours = analyze((x[:150], y[:150]), (x[150:], y[150:]), ridge=2.0)
    assert ours.measured.test_score == pytest.approx(np.mean((theirs.predict(x[150:]) - y[150:]) ** 2))


@pytest.mark.parametrize("columns", [[], ["noise"]])
def test_texts_need_no_model(columns, rng):
    filler = [" ".join(f"w{word}" for word in rng.integers(200, size=6)) for _ in range(200)]
    label = rng.choice(["good", "bad"], 200)
    frame = pd.DataFrame({"review": np.char.add(label, [f" {text}" for text in filler]), "label": label})
    result = forecast(frame.assign(**dict.fromkeys(columns, rng.normal(size=200))))
    assert result.pilot_score > 0.95
    assert any("TF-IDF" in note and "model=" in note for note in result.notes)


def test_a_rare_class_gets_auc_and_average_precision(rng):
    y = rng.random(600) < 0.1
    x = rng.normal(size=(600, 3)) + y[:, None]
    scores = Ridge(2.0).fit(x[:300], y[:300]).predict(x[300:])
    result = analyze((x[:300], y[:300]), (x[300:], y[300:]), ridge=2.0)
    expected = [roc_auc_score(y[300:], scores), average_precision_score(y[300:], scores)]
    assert [one.score for one in result.measured.ranking] == pytest.approx(expected)
    assert "average precision" in " ".join(str(result).split("\n\n")[0].split())


def test_boosting_is_given_up_where_it_starts_behind():
    last = forecast(*linear(200)).trial.tried[-1]
    assert (last.learner, last.score) == ("boosting", None)


@pytest.mark.parametrize(("classes", "learner"), [(True, "logistic"), (False, "boosting")])
def test_ridge_gives_way_to_thousands_of_categories(classes, learner, rng, monkeypatch):
    for limit in ("learners.auto.MOST_SPARSE_ROWS", "learners.auto.MOST_SPARSE_SIDE", "limits.SQUARE_SIDE"):
        monkeypatch.setattr(f"gengap.{limit}", 70)
    frame = pd.DataFrame(
        {"town": [f"t{row}" for row in rng.integers(100, size=300)], "x": rng.normal(size=300)}
    )
    y = frame.x + rng.normal(size=300) / 2
    assert analyze(frame.assign(y=y > 0 if classes else y)).learner == learner


def test_no_refit_is_made_twice_for_the_trial_or_for_one_copied_row(rng, monkeypatch):
    trained, train = [], BoostingTrainer.train
    monkeypatch.setattr(
        BoostingTrainer, "train", lambda self, rows: trained.append((type(self), rows)) or train(self, rows)
    )
    x, y = crossed(rng)
    analyze((np.r_[x, x[:1]], np.r_[y, y[:1]]))
    assert sum(kind is BoostingTrainer and len(rows) > 200 for kind, rows in trained) == 10 + 1


def test_the_help_names_every_built_in_learner(run):
    """The command line spells them out, so that --help imports no learner."""
    assert f"{', '.join(BUILT_IN)}, or" in " ".join(run("analyze", "--help").output.split())
