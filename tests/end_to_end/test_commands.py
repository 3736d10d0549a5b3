"""Each command with its real defaults, from files to its output, against a truth that is known otherwise."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file
from scipy import stats
from sklearn.datasets import load_digits
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, cross_val_score

import gengap

pytestmark = pytest.mark.trials


@pytest.fixture
def ask(run):
    """Run a command line, and return its JSON."""

    def answer(line):
        done = run(*line.split(), "--json")
        assert done.exit_code == 0, done.stderr
        return json.loads(done.stdout)

    return answer


def squared_error(model, train, test):
    inputs = train.columns.drop("y")
    return np.mean((model.fit(train[inputs], train["y"]).predict(test[inputs]) - test["y"]) ** 2)


def line(rows, seed, columns=3):
    """A linear target, whose noise has a variance of 1."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns))
    return pd.DataFrame(x).add_prefix("x").assign(y=x.sum(1) + rng.normal(size=rows))


class TestAnalyze:
    def test_a_bend_gets_trees_and_no_advice_to_change_them(self, ask):
        train, fresh = (
            one.assign(y=one["y"] + 3 * one["x0"].abs()) for one in (line(500, 0), line(20_000, 1))
        )
        train.to_csv("train.csv", index=False)
        result = ask("analyze train.csv --target y")
        around = result["measured"]["test_score_interval"]
        assert result["learner"] == "boosting"
        assert around["low"] < squared_error(HistGradientBoostingRegressor(), train, fresh) < around["high"]
        assert "change_learner" not in [one["action"] for one in result["advice"]]

    def test_patients_are_scored_as_new_ones_will_be(self, ask):
        def patients(count, seed):
            rng = np.random.default_rng(seed)
            return (
                line(count, seed, 20).loc[np.arange(count).repeat(6)] + rng.normal(size=(6 * count, 21)) / 20
            )

        train = patients(70, 0)
        train.assign(patient_id=[f"p{one}" for one in train.index]).to_csv("visits.csv", index=False)
        result = ask("analyze visits.csv --target y")
        around = result["measured"]["test_score_interval"]
        assert (result["split"]["columns"], result["main_cause"]) == (["patient_id"], "related_rows")
        assert around["low"] < squared_error(LinearRegression(), train, patients(3000, 1)) < around["high"]

    def test_dates_are_scored_on_later_rows_period_by_period(self, run):
        line(600, 0).assign(day=pd.date_range("2020-01-01", periods=600)).to_csv("days.csv", index=False)
        printed = run("analyze", "days.csv", "--target", "y").stdout
        said = " ".join(printed.split())
        assert "on later rows, by 'day'" in said and "Period by period" in printed
        assert float(re.search(r"squared error of ([\d.]+)", said)[1]) == pytest.approx(1, abs=0.15)

    def test_two_faults_are_both_named_and_their_repair_gains_what_is_said(self, run, ask):
        old, new = line(600, 0), line(600, 1)
        old.assign(x0=old["x0"] + 5, quote=old["y"] + line(600, 2)["x0"] / 20).to_csv("old.csv", index=False)
        new.assign(x0=100 * (new["x0"] + 5), quote=line(600, 3)["y"]).to_csv("new.csv", index=False)
        result = ask("analyze old.csv --test new.csv --target y")
        repairs = {one["action"]: one["columns"] for one in result["advice"]}
        assert repairs == {"drop_columns": ["quote"], "repair_inputs": ["x0"]}
        repaired = result["measured"]["test_score"] - result["advice"][0]["together"]["value"]
        assert repaired == pytest.approx(squared_error(LinearRegression(), old, new), rel=0.03)

        printed = run("analyze", "old.csv", "--test", "new.csv", "--target", "y")
        assert "'quote'" in printed.stdout and "'x0'" in printed.stdout and len(printed.output.split()) <= 200


def test_the_demo_hangs_together_and_writes_an_offline_page(run):
    printed = run("demo", "--report", "demo.html")
    said = " ".join(printed.output.split())
    assert said.startswith("Logistic regression has") and "Best next step: label" in said
    assert "Warning" not in said and len(said.split()) <= 200

    pixels, digits = load_digits(return_X_y=True)
    by_blocks = cross_val_score(LogisticRegression(C=5, max_iter=500), pixels / 16, digits, cv=KFold(8))
    assert float(re.search(r"accuracy of ([\d.]+)%", said)[1]) == pytest.approx(100 * by_blocks.mean(), abs=1)

    page = Path("demo.html").read_text("utf-8")
    assert page.count("<svg") == page.count("How to read it") >= 2
    assert "<script" not in page and not re.search(r'(src|href)="(?!#|data:)', page)


def test_forecast_covers_the_exact_curve_of_least_squares(ask):
    line(200, 0, columns=40).to_csv("pilot.csv", index=False)
    result = ask("forecast pilot.csv --target y")
    exact = 1 + 41 / (np.array(result["sizes"]) - 42)
    assert (result["score_low"] < exact).all() and (exact < result["score_high"]).all()
    assert result["score"][-1] < 0.9 * result["pilot_score"]


def test_compare_prefers_the_features_that_will_be_better(ask):
    """Forty weak columns together explain a variance of 1.6, beside noise of 0.25."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100, 42))
    y = x[:, :2].sum(1) + x[:, 2:].sum(1) / 5 + rng.normal(size=100) / 2
    np.savez("few.npz", X=x[:, :2], y=y)
    np.savez("all.npz", X=x, y=y)
    result = ask("compare few.npz all.npz")
    assert result["best"] == "all.npz"
    for one, floor in zip(result["ranking"], (0.25, 0.25 + 1.6), strict=True):
        assert one["forecast"]["score_low"][0] < 1.02 * floor < one["forecast"]["score_high"][0]


def test_extrapolate_continues_a_power_law(ask):
    def error(rows):
        return 0.05 + 3 / np.sqrt(rows)

    rows = 100 * 2 ** np.arange(6)
    pd.DataFrame({"rows": rows, "error_rate": error(rows)}).to_csv("runs.csv", index=False)
    result = ask("extrapolate runs.csv")
    assert result["score"] == pytest.approx(error(np.array(result["sizes"])), rel=0.1)


def test_audit_gives_the_textbook_bound_and_test(run, ask, rng):
    y = rng.integers(2, size=1000)
    new, old = (rng.random(1000) < share for share in (0.08, 0.14))
    pd.DataFrame({"label": y, "new": y ^ new, "old": y ^ old}).to_csv("both.csv", index=False)
    result = ask("audit both.csv --predicted new --against old")
    bound = stats.beta.ppf(0.95, new.sum() + 1, 1000 - new.sum())
    mcnemar = stats.binomtest(int((new & ~old).sum()), int((new != old).sum()))
    assert result["bounds"]["error_rate"]["value"] == pytest.approx(bound)
    assert result["difference"]["p_value"] == pytest.approx(mcnemar.pvalue)

    gate = ["audit", "both.csv", "--predicted", "new", "--check", "--target-score"]
    passed, failed = (run(*gate, 1 - bound + margin) for margin in (-0.001, 0.001))
    assert (passed.exit_code, failed.exit_code) == (0, 1)
    assert "check passed" in passed.stderr and "check failed" in failed.stderr

    assert (
        "neither a file nor a column"
        in run("audit", "both.csv", "--predicted", "new", "--against", "old.csv").stderr
    )
    for name, wrong in [("new", new), ("old", old)]:
        pd.DataFrame({"label": y, "predicted": y ^ wrong}).to_csv(f"{name}.csv", index=False)
    assert run("audit", "new.csv", "--against", "old.csv").stdout.startswith(
        "'new.csv' is better than 'old.csv'"
    )


class TestNetworks:
    WEIGHTS = (np.array([[1.0, -1], [-1, 1], [1, 1]]), np.array([[1.0, 0, 0], [0, 1, 0]]))

    @pytest.fixture
    def rows(self, run):
        """The network chooses the larger input, which is the class but for noise."""
        rng = np.random.default_rng(1)
        gengap.Network(list(self.WEIGHTS), [np.zeros(3), np.zeros(2)], "relu", ("0", "1")).save(
            "net.safetensors"
        )
        x = rng.normal(size=(500, 2))
        y = (x + rng.normal(size=(500, 2)) / 4).argmax(1)
        np.savez("rows.npz", X=x, y=y)
        return x, y

    def test_certify_bounds_the_error_rate_and_the_slope(self, ask, rows):
        wrong = (rows[0].argmax(1) != rows[1]).sum()
        result = ask("certify --test rows.npz --model net.safetensors")
        bound = result["bounds"]["held_out_error_rate"]["value"]
        assert bound == pytest.approx(stats.beta.ppf(0.95, wrong + 1, 500 - wrong))
        assert result["lipschitz"]["lower"] == pytest.approx(2**0.5, rel=1e-3)
        assert result["lipschitz"]["upper"] >= 2**0.5

    def test_embed_saves_the_last_hidden_layer(self, run, rows):
        assert run("embed", "rows.npz", "--model", "net.safetensors", "--out", "features.npz").exit_code == 0
        expected = np.maximum(rows[0] @ self.WEIGHTS[0].T, 0)
        assert np.load("features.npz")["X"] == pytest.approx(expected, abs=1e-6)

    def test_construct_writes_a_network_that_fits_every_row(self, ask, rng):
        x, y = rng.normal(size=(8, 12)), rng.normal(size=8)
        np.savez("few.npz", X=x, y=y)
        ask("construct few.npz --out made.safetensors")
        tensors = load_file("made.safetensors")
        weights, biases = (
            [tensors[name] for name in sorted(tensors) if kind in name] for kind in ("weight", "bias")
        )
        for weight, bias in zip(weights[:-1], biases[:-1], strict=True):
            x = np.maximum(x @ weight.T + bias, 0)
        assert (x @ weights[-1].T + biases[-1]).ravel() == pytest.approx(y, abs=1e-6)


def test_a_sweep_of_noise_finds_the_errors_of_least_squares(ask):
    """On labels of ±1 at random, N features and P rows give a training error of 1 − N/P."""
    Path("grid.toml").write_text('teacher = "random"\nstudent = "lazy"\nsize = 200\nwidth = 40\nseeds = 12\n')
    assert ask("sweep grid.toml")["failed"] == 0
    runs = pd.read_csv("grid-results/results.csv")
    assert runs["train_error"].mean() == pytest.approx(1 - 40 / 200, rel=0.08)
    assert runs["test_error"].mean() == pytest.approx(1 + 40 / 160, rel=0.08)


def test_reproduce_estimates_the_power_of_a_linear_teacher(ask):
    """Its weights have the norm 1 and its inputs are standard normal, so that power is 1."""
    assert ask("reproduce fig5")["failed"] == 0
    runs = pd.read_csv("gengap-results/results.csv").query("teacher == 'linear' and size == 1_000_000")
    assert runs["train_error"].tolist() == pytest.approx([1], abs=0.005)
