import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.tree import DecisionTreeRegressor
from support import linear

import gengap
from gengap.gap.advice.action import Gain

pytestmark = pytest.mark.trials


def draw(seed, rows=800):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 4))
    return x, np.abs(x[:, 0]) * 2 + rng.normal(size=rows)


def by_action(result):
    return {advice.action: advice for advice in result.advice}


@pytest.fixture(scope="module")
def deep_tree():
    return gengap.analyze(draw(0), learner=DecisionTreeRegressor(random_state=0))


def test_a_deep_tree_should_be_pruned(deep_tree):
    assert deep_tree.advice[0].action == "regularise"


def test_retraining_bears_out_the_gain(deep_tree):
    x, y = draw(1, 20_000)
    trees = [DecisionTreeRegressor(min_samples_leaf=leaf, random_state=0).fit(*draw(0)) for leaf in (1, 20)]
    before, after = (np.mean((tree.predict(x) - y) ** 2) for tree in trees)
    assert deep_tree.advice[0].low < before - after < deep_tree.advice[0].high


def test_the_rows_that_choose_do_not_measure(deep_tree):
    assert deep_tree.advice[0].checked_rows == 480


def test_a_line_through_a_bend_should_give_way_to_trees():
    assert gengap.analyze(draw(0, 300), learner="ridge").advice[0].action == "change_learner"


def test_advice_leaves_the_test_score_alone():
    tree = DecisionTreeRegressor(random_state=0).fit(*draw(0))
    result = gengap.analyze(draw(0), draw(1), learner=tree, metric="r2")
    assert result.measured.test_score == pytest.approx(tree.score(*draw(1)))


def test_a_fitted_model_is_compared_with_a_refit_of_its_clone():
    result = gengap.analyze(draw(0), draw(1), model=DecisionTreeRegressor(random_state=0).fit(*draw(0)))
    assert result.advice[0].gain == pytest.approx(1, abs=0.3)


def test_with_nothing_to_gain_it_says_so(rng):
    x = rng.normal(size=(3000, 2))
    result = gengap.analyze((x, x[:, 0] + rng.normal(size=3000)), learner="ridge")
    assert "promises a clear gain" in " ".join(str(result).split())


@pytest.mark.parametrize("kind", ["noise", "perfect"])
def test_more_labels_are_not_advised_where_they_can_gain_nothing(rng, kind):
    x = rng.normal(size=(300, 3))
    y = rng.normal(size=300) if kind == "noise" else np.arange(300) % 2
    x[:, 0] += 20 * y * (kind == "perfect")
    assert "more_labels" not in by_action(gengap.analyze((x, y), learner="ridge"))


@pytest.mark.parametrize(("low", "is_advised"), [(-0.5, True), (-2.4, False)])
def test_more_labels_are_not_advised_where_as_much_may_be_lost(monkeypatch, low, is_advised):
    monkeypatch.setattr("gengap.gap.advice.more_labels._forecast_gain", lambda *_: Gain(0.2, low, 0.7))
    assert ("more_labels" in by_action(gengap.analyze(linear(), learner="ridge"))) == is_advised


def test_more_labels_gain_what_the_forecast_says(rng):
    x = rng.normal(size=(300, 100))
    result = gengap.analyze((x, x.sum(1) + 3 * rng.normal(size=300)), learner="ridge")
    now, then = result.forecast.at([300, 1200]).score
    assert by_action(result)["more_labels"].gain == pytest.approx(now - then)


def test_no_gain_exceeds_the_whole_loss(rng):
    """A line removes all of a tree's loss, and the rows that measure that may be the harder ones."""
    x = rng.standard_t(3, size=(150, 20))
    result = gengap.analyze((x, x.sum(1)), learner=DecisionTreeRegressor(random_state=0))
    best, loss = result.advice[0], result.measured.test_score
    assert best.action == "change_learner" and 0.8 * loss < best.gain <= best.high <= loss


@pytest.mark.parametrize(("low", "is_advised"), [(-0.5, True), (-4.0, False)])
def test_a_change_is_advised_only_if_its_shown_interval_agrees(monkeypatch, low, is_advised):
    monkeypatch.setattr(Gain, "between", lambda *_: Gain(1.0, low, 5.0))
    result = gengap.analyze(draw(0, 300), learner="ridge")
    assert ("change_learner" in by_action(result)) == is_advised


def test_a_shift_that_costs_nothing_calls_for_no_labels():
    images, digits = load_digits(return_X_y=True)
    order = np.random.default_rng(1).permutation(len(digits))
    train, test = (
        (images[rows].reshape(-1, 8, 8) / 16, digits[rows]) for rows in (order[:800], order[800:1400])
    )
    test[0][:, [0, 7, 3, 4, 3, 4], [0, 0, 0, 0, 7, 7]] = 1  # pixels that are blank in training
    result = gengap.analyze(train, test, lambda x: np.reshape(x, (len(x), -1)), learner="ridge", bounds=False)
    shift = result.causes["unseen_inputs"]
    assert shift.clear and shift.low < 0 < shift.value
    assert "label_new_rows" not in by_action(result)


def test_with_groups_it_asks_for_groups(rng):
    who = np.arange(600) // 10
    x = rng.normal(size=(60, 30))[who] + rng.normal(size=(600, 30)) / 3
    y = x[:, :10].sum(1) + 2 * rng.normal(size=60)[who]
    result = gengap.analyze({"X": x, "y": y, "groups": who}, learner="ridge")
    assert "more groups did clearly better" in by_action(result)["more_groups"].finding


def test_after_a_change_recent_rows_are_better(rng):
    x = rng.normal(size=1200)
    slope = np.where(np.arange(1200) < 300, 1, 4)
    table = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=1200), "x": x})
    result = gengap.analyze(table.assign(y=slope * x + rng.normal(size=1200)), target="y", learner="ridge")
    assert by_action(result)["recent_rows"].low > 0


def test_flipped_labels_are_named(rng):
    y = rng.integers(2, size=600)
    x = rng.normal(size=(600, 3)) + 3 * y[:, None]
    result = gengap.analyze((x, y ^ (np.arange(600) % 40 == 0)), learner="logistic")
    assert {row % 40 for row in by_action(result)["check_labels"].rows} == {0}


def test_slips_of_the_decimal_point_are_named(rng):
    x = rng.uniform(1, 2, size=(500, 2))
    y = (x.sum(1) + rng.normal(size=500) / 9) * np.where(np.isin(np.arange(500), [7, 300]), 10, 1)
    assert set(by_action(gengap.analyze((x, y), learner="ridge"))["check_labels"].rows) == {7, 300}


def test_a_training_function_is_not_run_for_advice():
    sizes = []

    def train(x, y):
        sizes.append(len(x))
        return DecisionTreeRegressor(random_state=0).fit(x, y)

    gengap.analyze(draw(0), learner=train)
    assert sorted(sizes) == [75, 150, 300, 600, 800]


class TestSlices:
    @pytest.fixture
    def table(self, rng):
        return pd.DataFrame({"x": rng.normal(size=1000), "site": rng.choice(list("abcde"), 1000)})

    def test_a_noisy_category(self, table, rng):
        y = table["x"] + np.where(table["site"] == "c", 3, 1) * rng.normal(size=1000)
        assert gengap.analyze(table.assign(y=y), learner="ridge").slices[0].where == "'site' is 'c'"

    def test_even_errors_have_none(self, table, rng):
        assert not gengap.analyze(table.assign(y=table["x"] + rng.normal(size=1000)), learner="ridge").slices

    def test_a_weak_class(self, table, rng):
        y = np.where(table["x"] + rng.normal(size=1000) > 1.3, "rare", "common")
        found = gengap.analyze(table.assign(y=y), learner="ridge").slices
        assert "the class is 'rare'" in [one.where for one in found]
