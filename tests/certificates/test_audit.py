import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from sklearn import metrics

from gengap import InputError, audit
from gengap.metrics.concentration import betting_bound

Y = np.arange(600) % 3
GUESSES = np.where(np.arange(600) % 11 == 0, 0, Y)
NAMES = np.array(["cat", "dog", "hen"])
REGIONS = np.array(["north", "<b>south"])[np.arange(600) // 400]


def values(result):
    return [bound.value for bound in result.bounds.values()]


def test_every_bound_against_scipy_and_scikit_learn():
    result = audit(NAMES[Y], NAMES[GUESSES], by={"region": REGIONS})
    wrong = Y != GUESSES

    def upper(events, level):
        return stats.binomtest(events.sum(), len(events), alternative="less").proportion_ci(level).high

    shared = 1 - 0.05 / 8
    assert (
        result.bounds["error_rate"].value == pytest.approx(upper(wrong, 0.95)) and len(result.together) == 8
    )
    assert result.bounds["error_rate[region=north]"].value == pytest.approx(upper(wrong[:400], shared))
    precisions, recalls, *_ = metrics.precision_recall_fscore_support(Y, GUESSES)
    for place, name in enumerate(NAMES):
        for what, rows, own in (("recall", Y, recalls), ("precision", GUESSES, precisions)):
            bound = result.bounds[f"{what}[{name}]"]
            assert bound.value == pytest.approx(1 - upper(wrong[rows == place], shared))
            assert bound.measured == pytest.approx(own[place]) and bound.side == "lower"


def test_classes_and_slices_hold_together_at_the_level(rng):
    failures = np.zeros(2)
    for _ in range(300):
        y = rng.integers(2, size=400)
        result = audit(y, y ^ (rng.random(400) < 0.2), by=rng.integers(3, size=400), level=0.8)
        false = {
            name: bound.value > 0.8 if bound.side == "lower" else bound.value < 0.2
            for name, bound in result.bounds.items()
        }
        failures += false["error_rate"], any(false[name] for name in result.together)
    assert (failures / 300 < 0.2 + 0.04).all() and (failures > 10).all()


@pytest.mark.parametrize("chances", [(0.01, 0.04), (0.2, 0.8), (20, 80)])
def test_groups_keep_the_level_where_rows_would_not(chances, rng):
    groups = np.repeat(np.arange(30), 20)
    failures = np.zeros(2)
    for _ in range(150):
        wrong = rng.random(600) < rng.beta(*chances, 30)[groups]
        found = [
            audit(Y % 2, Y % 2 ^ wrong, groups=by, level=0.9).bounds["error_rate"] for by in (groups, None)
        ]
        failures += [bound.value < 0.2 for bound in found]
    assert failures[0] <= 15 and (failures[1] > 30 or chances[0] > 1)


def test_groups_weigh_equally():
    result = audit([0, 1] * 50, [1, 0] * 49 + [0, 1], groups=["big"] * 98 + ["a", "b"])
    assert result.bounds["error_rate"].measured == pytest.approx(1 / 3) and result.groups == 3


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30), st.floats(0.5, 0.999))
def test_the_betting_bound_is_above_the_mean_and_grows_with_the_values(shares, level):
    shares = np.array(shares)
    assert (
        shares.mean() <= betting_bound(shares, level) <= betting_bound(np.sqrt(shares), level) + 1e-9 <= 1.001
    )


def test_numbers_keep_the_level(rng):
    failures = np.zeros(2)
    for _ in range(200):
        y = rng.normal(size=150)
        result = audit(y, y + rng.laplace(size=150), metric="absolute_error", loss_range=2, level=0.8)
        failures += np.array(values(result)) < [1 - np.exp(-2), np.log(10)]
    assert failures[0] <= 40 and 10 < failures[1] <= 48


def test_the_quantile_is_an_order_statistic():
    errors = np.arange(1, 201) + 0.5
    result = audit(errors, 2 * errors)
    assert result.bounds["error_quantile"].value == errors[int(stats.binom.ppf(0.95, 200, 0.9))]
    assert "loss_range" in result.bounds["squared_error"].reason
    assert "too few" in audit(errors[:28], errors[:28]).bounds["error_quantile"].reason


def test_the_rows_that_a_target_needs():
    def target(rows, score):
        y = np.arange(rows) % 2
        return audit(y, y ^ (np.arange(rows) % 25 == 0), target_score=score).target

    needed = target(200, 0.95).rows_needed
    assert (
        target(25 * (needed // 25 + 1), 0.95).certified
        and not target(25 * (needed // 25 - 1), 0.95).certified
    )
    assert target(200, 0.97).rows_needed == np.inf and target(200, 0.9).certified
    assert audit(Y, GUESSES, metric="error_rate", target_score=0.1).target.certified


@pytest.mark.parametrize(
    ("y", "predicted"),
    [
        (Y, GUESSES.astype(float)),
        (Y.astype(str), GUESSES * 1.0),
        (Y, np.eye(3)[GUESSES]),
        (np.eye(3)[Y], GUESSES),
        (NAMES[Y], np.char.upper(NAMES)[GUESSES]),
        (pd.Series(NAMES[Y], dtype="category"), NAMES[GUESSES].tolist()),
    ],
)
def test_forms_of_labels(y, predicted):
    assert values(audit(y, predicted)) == values(audit(Y, GUESSES))


@pytest.mark.parametrize("pair", [("True", "False"), ("yes", "no"), ("1.0", "0.0")])
def test_the_command_and_its_page(run, pair):
    y, guesses = Y % 2, GUESSES % 2
    frame = pd.DataFrame({"y_true": y, "y_pred": np.where(guesses, *pair), "region": REGIONS})
    frame.to_csv("p.csv", sep=";")
    printed = json.loads(run("audit", "p.csv", "--by", "Region", "--report", "p.html", "--json").stdout)
    assert [bound["value"] for bound in printed["bounds"].values()] == values(audit(y, guesses, by=REGIONS))
    page = Path("p.html").read_text(encoding="utf-8")
    assert "<b>south" not in page and "<svg" in page and printed["record"]["digests"][0]["sha256"] in page


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        ((Y, GUESSES[1:]), {}, "600 rows needs one prediction"),
        ((Y, np.r_[np.nan, GUESSES[1:]]), {}, "data row 1"),
        ((Y, np.linspace(0, 1, 600)), {"task": "classification"}, "a column for each class"),
        ((NAMES[Y], GUESSES), {}, "Write them alike"),
        ((Y, GUESSES), {"by": np.arange(600)}, "ranges"),
        ((Y, GUESSES), {"target_score": 95}, "between 0 and 1"),
        ((Y, GUESSES), {"metric": "f1_macro", "target_score": 0.5}, "has no bound"),
        ((Y, GUESSES), {"metric": "roc_auc"}, "needs probabilities"),
        ((Y % 2, GUESSES % 2), {"threshold": 0.2}, "needs probabilities"),
        ((Y % 2, np.linspace(0, 1, 600)), {"threshold": 20}, "from 0 to 1"),
        ((Y, GUESSES), {"sample_weight": -Y}, "at least 0"),
        ((Y, GUESSES), {"against": {"a": Y, "b": Y}}, "one model"),
        ((Y + 0.5, GUESSES), {"target_score": 1}, "loss_range"),
        ((np.c_[Y > 0, Y > 1], np.c_[Y > 0, Y > 1]), {}, "multi-label"),
    ],
)
def test_refusals(arguments, options, cause):
    with pytest.raises(InputError, match=cause):
        audit(*arguments, **options)


def test_what_only_looks_alike_stays_apart(tmp_path):
    path = tmp_path / "p.csv"
    path.write_text("label,prediction,region\n" + "1.1,1.10,NA\n1.10,1.10,\n1.1,1.1,EU\n" * 20)
    bounds = audit(path, task="classification", by="region").bounds
    assert bounds["error_rate"].measured == 1 / 3 and bounds["error_rate[region=NA]"].measured == 1
    path.write_text("label,prediction\n" + "".join(f"{n}.5 kg,{n}.5 g\n" for n in range(40)))
    with pytest.raises(InputError, match="'kg', 'g'"):
        audit(path)


def test_frames_are_read_by_their_names():
    scores = pd.DataFrame(np.eye(3)[GUESSES], columns=NAMES).iloc[:, ::-1]
    assert values(audit(NAMES[Y], scores)) == values(audit(Y, GUESSES))
    with pytest.raises(InputError, match="another order"):
        audit(pd.Series(Y), pd.Series(GUESSES)[::-1])
    with pytest.raises(InputError, match="Write them alike"):
        audit(Y % 2, 2 * (GUESSES % 2) - 1)


def test_more_classes_than_the_limit():
    y = np.arange(10_001).astype(str)
    with pytest.raises(InputError, match="10,000"):
        audit(y, y)


def test_a_terminal_shows_only_the_worst_of_many_classes():
    y = np.arange(20_000) % 1000
    printed = audit(y, np.where(y == 777, 5, y)).details()
    assert len(printed) < 4000
    assert "Recall of '777'" in printed


@pytest.mark.parametrize("metric", ["recall", "precision", "f1", "balanced_accuracy", "roc_auc"])
def test_the_bounds_of_other_metrics_keep_the_level(metric, rng):
    def draw(rows):
        y = rng.random(rows) < 0.3
        return y, special.expit(2 * y - 1 + rng.normal(size=rows))

    truth = audit(*draw(200_000), metric=metric).scores[metric].value
    bounds = np.array([audit(*draw(300), metric=metric, level=0.8).bounds[metric].value for _ in range(100)])
    assert (bounds > truth).mean() <= 0.26
    assert bounds.mean() > truth - 0.12


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ("--target-score 0.9", 0),
        ("--target-score 0.93", 1),
        ("--against old", 0),
        ("--against same", 1),
        ("--against label2", 1),
        ("--against old --target-score 0.93", 1),
        ("", 2),
    ],
)
def test_the_release_gate(run, flags, status):
    old = np.where(np.arange(600) % 4 == 0, 0, Y)
    pd.DataFrame({"label": Y, "pred": GUESSES, "old": old, "same": GUESSES, "label2": Y}).to_csv("p.csv")
    assert run("audit", "p.csv", "--check", *flags.split()).exit_code == status
