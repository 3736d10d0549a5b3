import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_iris

import gengap
from gengap.columns.coding import Feature
from gengap.gap.causes.disguised_label import label_in_disguise
from gengap.gap.causes.table import Table

pytestmark = pytest.mark.trials

X = np.random.default_rng(0).uniform(1, 9, size=(300, 4))


def leak_in(values, target, has_classes=False):
    features = tuple(Feature(str(place), "number") for place in range(values.shape[1]))
    found = label_in_disguise(Table(values, np.zeros(len(features), bool), features), target, has_classes)
    return found and sorted(found.columns)


@pytest.mark.parametrize(
    ("target", "columns"),
    [
        (X[:, 1] - 3 * X[:, 3] + 7, [1, 3]),
        ((X[:, 0] * X[:, 2]).round(2), [0, 2]),
        (X[:, 0] / X[:, 1] ** 2, [0, 1]),
        (np.exp(-X[:, 2]), [2]),
        (X[:, 3].round(), [3]),
    ],
)
def test_formulas(target, columns):
    assert leak_in(X, target) == columns


def test_a_class_cut_from_a_number():
    assert leak_in(X, np.digitize(X[:, 1], [3, 7]), True) == [1]


@pytest.mark.parametrize("recode", [lambda y: 5 - 2.0 * y, lambda y: np.where(y, X[:, 0], np.nan)])
def test_a_class_in_another_form(rng, recode):
    y = rng.integers(2, size=300)
    assert leak_in(np.c_[X, recode(y)], y, True) == [4]


def test_bands_of_the_target(rng):
    y = rng.normal(size=300)
    assert leak_in(np.c_[X, y > 1], y) == [4]


def test_classes_that_lie_apart_by_nature():
    iris = load_iris()
    assert leak_in(iris.data, (iris.target == 0) * 1, True) is None


def test_a_formula_of_every_column_is_the_task():
    assert leak_in(X, X.sum(1)) is None


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.floats(0.05, 3), st.booleans())
def test_a_noisy_relation_is_no_leak(seed, noise, has_classes):
    y = X[:, 0] + noise * X[:, 1].std() * np.random.default_rng(seed).normal(size=300)
    assert leak_in(X, (y > 5) * 1 if has_classes else y, has_classes) is None


def test_the_date_of_an_outcome_against_another_date(rng):
    due = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(900, size=400), "D")
    delay = rng.integers(-30, 30, 400)
    table = pd.DataFrame({"due": due, "paid": due + pd.to_timedelta(delay, "D"), "sum": rng.random(400)})
    result = gengap.analyze(table.assign(late=delay > 0), target="late", learner="ridge", split="random")
    assert "paid" in result.causes["leaking_column"].columns


@pytest.fixture(scope="module")
def bill():
    table = pd.DataFrame(X, columns=["food", "drink", "guests", "hour"]).assign(total=X[:, 0] + X[:, 1])
    return table, gengap.analyze(table, target="total", learner="ridge", metric="r2")


def test_a_leak_with_no_test_set_is_the_main_cause(bill):
    assert bill[1].main_cause == "leaking_column"


def test_it_is_no_part_of_the_gap(bill):
    assert bill[1].causes["leaking_column"].value == 0


def test_the_score_without_it_is_what_a_run_without_it_gives(bill):
    table, result = bill
    rerun = gengap.analyze(
        table.drop(columns=["food", "drink"]), target="total", learner="ridge", metric="r2"
    )
    assert result.causes["leaking_column"].score_without == pytest.approx(rerun.measured.test_score, abs=0.01)
