import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import learning_curve
from support import blobs, codes

from gengap import InputError, extrapolate, forecast

SIZES = np.array([250, 500, 1000, 2000])
ERRORS = np.array([0.31, 0.26, 0.22, 0.19])
PLAIN = extrapolate(SIZES, ERRORS, metric="error_rate", to=[20_000])


def ends(result):
    return np.r_[result.score_low, result.score, result.score_high]


def width(result):
    return result.score_high[-1] - result.score_low[-1]


def test_it_covers_the_curves_of_least_squares(rng):
    """With N Gaussian features and unit noise, the test error at P rows is 1 + N/(P − N − 1)."""
    covered = []
    for features in rng.integers(5, 60, 40):
        sizes = np.array([1, 2, 4, 8]) * 3 * features
        errors = (1 + features / (sizes - features - 1)) * rng.lognormal(0, 0.02, 4)
        goal = 8 * sizes[-1]
        result = extrapolate(
            sizes, errors, metric="mse", train_scores=1 - features / sizes, test_rows=4000, to=[goal]
        )
        covered.append(result.score_low[0] < 1 + features / (goal - features - 1) < result.score_high[0])
    assert np.mean(covered) >= 0.85


def test_units_and_direction_change_nothing():
    accuracy = extrapolate(SIZES, 1 - ERRORS, metric="accuracy", to=[20_000])
    percent = extrapolate(SIZES, 100 - 100 * ERRORS, metric="accuracy", to=[20_000])
    assert ends(accuracy) == pytest.approx(1 - ends(PLAIN)[::-1])
    assert ends(percent) == pytest.approx(100 * ends(accuracy)) and percent.percent
    assert percent.labels_needed(score=84).estimate == PLAIN.labels_needed(score=0.16).estimate
    loss = extrapolate(SIZES, ERRORS, metric="loss")
    assert ends(extrapolate(SIZES, -1000 * ERRORS, metric="loss")) == pytest.approx(1000 * ends(loss))


def test_a_wide_gap_leaves_more_to_gain():
    memorised, spent = (
        extrapolate(SIZES, ERRORS, metric="error_rate", train_scores=train, to=[32_000])
        for train in (np.full(4, 0.02), np.array([0.12, 0.16, 0.175, 0.185]))
    )
    assert memorised.score[0] < spent.score[0] - 0.01


def test_more_test_rows_narrow_it():
    few, many = (
        extrapolate(SIZES, ERRORS, metric="error_rate", test_rows=n, to=[4000]) for n in (100, 10**4)
    )
    assert width(many) < 0.6 * width(few)


@given(st.lists(st.floats(0, 1), min_size=2, max_size=8), st.sampled_from(["accuracy", "wer", "loss", "r2"]))
def test_any_runs_get_an_ordered_answer(scores, metric):
    result = extrapolate(50 * 2 ** np.arange(len(scores)), scores, metric=metric)
    assert np.isfinite(ends(result)).all()
    assert (result.score_low <= result.score).all() and (result.score <= result.score_high).all()
    assert (np.diff(result.score) * (1 if result.better == "higher" else -1) >= 0).all()


@pytest.mark.parametrize("errors", [[0.19] * 4, [0.15, 0.16, 0.18, 0.19], [0.3, 0.15, 0.32, 0.19]])
def test_an_odd_curve_is_warned_of_and_may_stay_where_it_is(errors):
    result = extrapolate(SIZES, errors, metric="error_rate", to=[20_000])
    assert codes(result) == {"odd-curve"} and codes(PLAIN) == set()
    assert result.score_low[0] < 0.19 < result.score_high[0]


def test_labels_needed_inverts_it():
    need = PLAIN.labels_needed(score=PLAIN.score[0])
    assert need.estimate == pytest.approx(20_000, rel=0.02) and need.low < 20_000 < need.high
    assert not PLAIN.labels_needed(score=0.001).reachable
    met = PLAIN.labels_needed(score=0.9)
    assert met.already_met and met.estimate == SIZES[0]


def test_the_next_run_narrows_it_as_promised():
    size = PLAIN.next_size
    after = extrapolate([*SIZES, size], [*ERRORS, *PLAIN.at([size]).score], metric="error_rate", to=[20_000])
    now, then = (np.log(one.score_high / one.score_low).item() for one in (PLAIN, after))
    assert size > SIZES[-1] and 1 - then / now == pytest.approx(PLAIN.next_narrowing)
    assert PLAIN.next_narrowing > 0.1 and "far-ahead" in codes(
        extrapolate(SIZES, ERRORS, metric="error_rate", to=[10**6])
    )


def test_scikit_learns_learning_curve():
    sizes, train, test = curve = learning_curve(LogisticRegression(), *blobs(300))
    flat = extrapolate(np.repeat(sizes, 5), test.ravel(), train_scores=train.ravel(), metric="accuracy")
    assert ends(extrapolate(curve, metric="accuracy")) == pytest.approx(ends(flat)) and flat.runs == 25
    assert flat.measured.score == pytest.approx(test.mean(1))


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("runs.csv", lambda frame, path: frame.to_csv(path)),
        ("runs.csv", lambda frame, path: frame.to_csv(path, sep=";", decimal=",", encoding="utf-8-sig")),
        ("runs.json", lambda frame, path: frame.to_json(path, orient="records")),
        ("runs.json", lambda frame, path: frame.to_json(path)),
        ("runs.json", lambda frame, path: Path(path).write_text(json.dumps(frame.to_dict("list")))),
        ("runs.jsonl", lambda frame, path: frame.to_json(path, orient="records", lines=True)),
    ],
)
@pytest.mark.parametrize("columns", ["train_size val_acc train_acc", "n eval/accuracy train/accuracy"])
def test_exports(run, name, save, columns):
    values = [SIZES, 1 - ERRORS, 1 - ERRORS / 2]
    save(pd.DataFrame(dict(zip(columns.split(), values, strict=True)) | {"batch_size": 32})[::-1], name)
    printed = json.loads(run("extrapolate", name, "--to", 20_000, "--json").stdout)
    direct = extrapolate(*values[:2], train_scores=values[2], metric="accuracy", to=[20_000])
    assert printed["metric"] == "accuracy" and printed["score"] == pytest.approx(direct.score)


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        (
            {"n": SIZES, "val_acc": 1 - ERRORS, "eval_loss": ERRORS},
            {},
            "'val_acc'.*'eval_loss'.*score_column",
        ),
        ({"step": SIZES, "tokens": SIZES, "val_acc": 1 - ERRORS}, {}, "size_column"),
        ({"n": SIZES, "score": ERRORS}, {}, "which metric"),
        ({"n": SIZES, "val_acc": 1 - ERRORS}, {"metric": "f1"}, "only scores"),
        ({"n": SIZES / 2000, "val_acc": 1 - ERRORS}, {}, "not shares"),
        ({"n": [9, 9], "val_acc": [0.5, 0.6]}, {}, "at least two"),
        ({"n": SIZES, "val_acc": [0.7, 75, 80, 0.82]}, {}, "some may be fractions"),
        ({"n": SIZES, "score": ERRORS}, {"metric": "happiness"}, "better"),
    ],
)
def test_doubts_are_asked_by_name(columns, options, cause):
    with pytest.raises(InputError, match=cause):
        extrapolate(columns, **options)


def test_several_curves_are_ranked_at_the_largest_size():
    """The steeper curve is behind so far."""
    flat = 0.185 + 0.2 / np.sqrt(SIZES)
    table = {
        "n": [*SIZES, *SIZES],
        "model": ["flat"] * 4 + ["steep"] * 4,
        "val_loss": [*flat, *ERRORS + 0.01],
    }
    result = extrapolate(table, to=[50_000])
    assert [result.name, result.others[0].name] == ["steep", "flat"]
    assert 0 < result.others[0].chance_better < 0.5
    assert result.at([2000]).others[0].chance_better > 0.5


@pytest.mark.parametrize("unit", ["steps", "epochs", "tokens", "parameters"])
def test_other_units_are_never_called_labels(unit, tmp_path):
    result = extrapolate({unit: SIZES, "val_loss": ERRORS}, target_score=0.14)
    result.to_html(tmp_path / "page.html")
    assert f"With 2,000 {unit}" in str(result)
    assert not re.search(r"\b[Ll]abel(s|led)\b", str(result) + (tmp_path / "page.html").read_text("utf-8"))
    with pytest.raises(InputError, match="no labels"):
        extrapolate({unit: SIZES, "val_loss": ERRORS}, cost_per_label=1)


def test_the_page_and_the_pointer_from_forecast(run):
    frame = pd.DataFrame({"train_size": np.tile(SIZES, 3), "val_acc": np.tile(1 - ERRORS, 3)})
    frame.to_csv("runs.csv", index=False)
    assert run("extrapolate", "runs.csv", "--target-score", 0.84, "--report", "r.html").exit_code == 0
    assert "<svg" in Path("r.html").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="gengap extrapolate"):
        forecast("runs.csv")


@pytest.mark.parametrize(
    "text",
    [
        "n,acc\n250,.69\n500,.74\n1k,.78\n2K,.81\n0,.5",
        "n\tacc\n250\t0,69\n500\t0,74\n1.000\t0,78\n2.000\t0,81",
        "n,split,acc\n250,test,.69\n500,test,.74\n500,train,.99\n1000,test,.78\n2000,test,.81",
        "n,State,acc\n250,finished,.69\n500,finished,.74\n1000,finished,.78\n2000,finished,.81\n4000,crashed,.2",
    ],
)
def test_tables_as_people_keep_them(tmp_path, text):
    (tmp_path / "runs.csv").write_text(text)
    assert ends(extrapolate(tmp_path / "runs.csv", to=[20_000])) == pytest.approx(1 - ends(PLAIN)[::-1])


def test_units_and_ranges():
    for table in ({"n": SIZES, "error (%)": ERRORS}, {"n": SIZES, "error": [f"{one}%" for one in ERRORS]}):
        result = extrapolate(table, metric="error_rate")
        assert result.percent and result.measured.score == pytest.approx(ERRORS)
    assert not extrapolate(SIZES, [1.05, 0.6, 0.4, 0.35], metric="wer").percent
    assert extrapolate(SIZES, [1.9, 1.5, 1.2, 1.05], metric="perplexity").score_low.min() == 1
    with pytest.raises(InputError, match="scores on unseen rows"):
        extrapolate({"n": SIZES, "train_acc": 1 - ERRORS})
