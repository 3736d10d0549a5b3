from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import make_circles
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.neural_network import MLPClassifier
from support import blobs, linear

from gengap import analyze, compare, forecast


def opening(result):
    return " ".join(str(result).split("\n\n")[0].split())


def rare(rng, rows=1500):
    y = (rng.random(rows) < 0.045) * 1
    return rng.normal(size=(rows, 10)) + 0.2 * y[:, None], y


def test_a_target_that_the_majority_meets_needs_no_labels(rng):
    x, y = rare(rng)
    result = forecast(x, y, learner="ridge", target_accuracy=0.95)
    assert result.needed[0].baseline_meets and "a constant answer reaches it" in opening(result)
    assert f"no better than {1 - y.mean():.1%}" in opening(result) and "needs about" not in opening(result)


def test_ridge_has_the_metrics_too_and_states_the_positive_class():
    x, y = blobs(400, 5, 2)
    names = np.array(["ham", "fraud"])[y * (np.arange(400) % 2)]
    fit = RidgeClassifier(3).fit(x[:200], names[:200])
    data = (x[:200], names[:200]), (x[200:], names[200:])
    for positive, used in [(None, "fraud"), ("Ham", "ham")]:
        result = analyze(*data, ridge=3, metric="f1", positive=positive)
        assert result.measured.test_score == pytest.approx(
            f1_score(names[200:], fit.predict(x[200:]), pos_label=used)
        )
        assert result.measured.positive == used and f"for class {used!r}" in opening(result)
    auc = analyze(*data, ridge=3, metric="roc_auc").measured.test_score
    assert auc == pytest.approx(roc_auc_score(names[200:], fit.decision_function(x[200:])))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("learner", [None, "logistic"])
def test_a_frozen_layers_forecast_is_not_given_as_the_networks(learner):
    x, y = blobs(400)
    model = MLPClassifier(12, max_iter=100, random_state=0).fit(x[:200], y[:200])
    result = analyze((x[:200], y[:200]), (x[200:], y[200:]), model, learner=learner, metric="f1")
    own = f1_score(y[200:], model.predict(x[200:]), average="macro")
    assert result.network.own.measured.test_score == pytest.approx(own) and result.learner == (
        learner or "ridge"
    )
    assert opening(result).startswith(f"The trained MLPClassifier has an F1 of {own:.3f}")
    assert "is not forecast" in opening(result) and "3,200" not in opening(result)
    assert "the features frozen" in result.details() and len(opening(result).split(". ")) == 3


@pytest.mark.trials
def test_a_command_with_no_learner_uses_a_clearly_better_one(run):
    x, y = make_circles(150, noise=0.1, factor=0.5, random_state=0)
    np.savez("rings.npz", X=x, y=y)
    printed = " ".join(run("forecast", "rings.npz").stdout.split())
    assert printed.startswith("Gradient boosting has")
    assert "won a trial on 150 rows" in printed


def test_harmless_things_are_notes(run):
    x, y = linear()
    np.savez("rows.npz", X=np.c_[x, np.ones(120)], y=y)
    printed = run("analyze", "rows.npz", "--report", "page.html").stderr
    assert "Note: Of 7 features, 1 is constant" in printed and "Warning" not in printed
    assert 'class="warning"' not in Path("page.html").read_text()


def test_piped_tables_keep_their_words_whole(run):
    x, y = blobs()
    names = [f"{letter * 70}.npz" for letter in "ab"]
    for name, columns in zip(names, (x, x[:, 1:]), strict=True):
        np.savez(name, X=columns, y=y)
    lines = run("compare", *names).stdout.splitlines()
    assert sum(line.startswith(names[0]) and line.count(" to ") == 1 for line in lines) == 1
    assert {word.strip(".,") for line in lines for word in line.split() if "aaa" in word} == {names[0]}


def test_the_theory_says_what_is_lacking_wherever_its_table_says_no():
    result = analyze(linear(60, 30, noise=5))
    assert not result.theory.asymptotic_gap.assumptions_met and "Eq." not in opening(result)
    assert "Eq. 10 needs what is lacking here: N ≪ P" in result.details()


def test_learners_and_feature_sets_are_crossed(run):
    x, y = make_circles(150, noise=0.1, factor=0.5, random_state=0)
    result = compare({"plain": x, "squared": x**2}, y, learners=["logistic", "ridge"])
    assert {one.name for one in result.ranking[:2]} == {"squared, logistic", "squared, ridge"}
    assert result.metric == "accuracy" and "too close to call between squared" in opening(result)
    np.savez("rings.npz", X=x, y=y)
    printed = run(
        "compare", "rings.npz", "--learner", "logistic", "--learner", "boosting", "--report", "c.html"
    )
    assert "boosting should be best" in printed.stdout
