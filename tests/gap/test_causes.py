"""Each cause is planted alone in a table whose truth is known."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

import gengap

pytestmark = pytest.mark.trials

ROWS = 600


def draw(seed, rows=ROWS, tilt=0.0):
    """The noise grows with `load`, which `tilt` moves."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["size", "age", "load"])
    table["load"] += tilt
    table["shop"] = rng.choice(["north", "south", "east"], rows)
    noise = np.exp(table["load"] / 2) * rng.normal(size=rows)
    return table.assign(y=2 * table["size"] + table["age"] + (table["shop"] == "east") + noise)


def jittered(table, seed):
    noise = np.random.default_rng(seed).normal(size=(len(table), 3)) / 200
    return table.assign(**dict(zip(table.columns, (table.iloc[:, :3] + noise).T.values, strict=False)))


def neighbours():
    return make_pipeline(
        make_column_transformer(("passthrough", ["size", "age", "load"])), KNeighborsRegressor(1)
    )


def planted(name):
    train, test = draw(0), draw(1)
    hint = train["y"] + draw(2)["age"] / 10
    return {
        "nothing": lambda: (train, test, "ridge"),
        "overfitting": lambda: (train, test, neighbours()),
        "related_rows": lambda: (
            jittered(train[:120].sample(ROWS, replace=True, random_state=0), 3),
            test,
            neighbours(),
        ),
        "shared_rows": lambda: (train, pd.concat([test[:300], jittered(train[:300], 3)]), neighbours()),
        "changed_inputs": lambda: (train, draw(1, tilt=0.8), "ridge"),
        "unseen_inputs": lambda: (train, test.assign(age=test["age"] * 100), "ridge"),
        "changed_relation": lambda: (train, test.assign(y=test["y"] + 4 * (test["age"] > 0.5)), "ridge"),
        "leaking_column": lambda: (train.assign(hint=hint), test.assign(hint=hint), "ridge"),
    }[name]()


@cache
def analysis(name, metric="absolute_error"):
    train, test, learner = planted(name)
    return gengap.analyze(train, test, learner=learner, target="y", metric=metric, bounds=False)


CAUSES = [
    "overfitting",
    "related_rows",
    "shared_rows",
    "changed_inputs",
    "unseen_inputs",
    "changed_relation",
    "leaking_column",
]
COLUMNS = {
    "changed_inputs": "load",
    "unseen_inputs": "age",
    "changed_relation": "age",
    "leaking_column": "hint",
}


@pytest.mark.parametrize("name", CAUSES)
def test_the_planted_cause_is_the_main_one(name):
    assert analysis(name).main_cause == name


def test_sets_drawn_alike_have_no_other_cause():
    assert analysis("nothing").main_cause in (None, "overfitting")


@pytest.mark.parametrize("name", COLUMNS)
def test_its_column_comes_first(name):
    assert analysis(name).causes[name].columns[0] == COLUMNS[name]


@pytest.mark.parametrize("name", COLUMNS)
def test_the_first_screen_names_the_column(name):
    assert repr(COLUMNS[name]) in str(analysis(name)).partition("\n\n")[0]


@pytest.mark.parametrize("name", CAUSES)
def test_only_overfitting_is_called_so(name):
    assert ("It overfits" in str(analysis(name))) == (name == "overfitting")


@pytest.mark.parametrize(
    ("name", "metric"), [*((name, "absolute_error") for name in CAUSES), ("changed_inputs", "r2")]
)
def test_the_steps_add_up_to_the_gap(name, metric):
    result = analysis(name, metric)
    assert sum(step.value for step in result.causes.values()) == pytest.approx(result.measured.score_gap)


def test_a_harder_mix_is_no_changed_relation():
    assert "changed_relation" not in analysis("changed_inputs").causes


def test_shared_rows_flatter():
    assert analysis("shared_rows").causes["shared_rows"].high < 0


def test_each_shared_row_comes_with_its_original():
    found = analysis("shared_rows").causes["shared_rows"]
    assert np.subtract(found.rows, found.training_rows).tolist() == [300] * 10


def test_the_range_in_which_labels_changed():
    assert analysis("changed_relation").causes["changed_relation"].share == pytest.approx(0.31, abs=0.06)


@pytest.mark.parametrize("name", ["unseen_inputs", "changed_relation", "leaking_column"])
def test_more_of_the_same_rows_are_no_advice_for_a_shift(name):
    assert "more_labels" not in [advice.action for advice in analysis(name).advice]


@pytest.mark.parametrize(
    ("name", "action"),
    [
        ("leaking_column", "drop_columns"),
        ("unseen_inputs", "repair_inputs"),
        ("changed_relation", "label_new_rows"),
        ("shared_rows", "remove_copies"),
    ],
)
def test_the_first_advice_fits_the_cause(name, action):
    assert analysis(name).advice[0].action == action


@pytest.mark.parametrize("name", CAUSES)
def test_the_waterfall_ends_at_the_test_set(name):
    assert analysis(name).plot().axes[0].get_yticklabels()[-1].get_text() == "Test set"


def test_other_units_are_named_even_where_they_cost_nothing():
    train, test = draw(0).assign(spare=draw(2)["age"]), draw(1).assign(spare=100 * draw(3)["age"])
    learner = make_pipeline(make_column_transformer(("passthrough", ["size", "age"])), LinearRegression())
    result = gengap.analyze(train, test, target="y", learner=learner)
    assert "'spare'" in str(result).partition("\n\n")[0]


def test_a_new_category_is_an_unseen_input():
    test = draw(1)
    test.loc[:200, ["shop", "y"]] = "west", 9.0
    found = gengap.analyze(draw(0), test, target="y", learner="ridge").causes["unseen_inputs"]
    assert (found.columns[0], round(found.share, 1)) == ("shop", 0.3)


def test_an_effect_that_moves_to_another_column_is_no_leak():
    train, test = draw(0), draw(1)
    train["y"], test["y"] = train["size"] + train["age"] / 9, test["load"] + test["age"] / 9
    result = gengap.analyze(
        train.assign(y=train["y"] + draw(2)["age"] / 5), test, target="y", learner="ridge"
    )
    assert result.main_cause == "changed_relation"


def test_a_pipeline_that_picks_the_leak_by_name_is_scored_without_it():
    train, test, _ = planted("leaking_column")
    own = ["size", "age"]
    learner = make_pipeline(make_column_transformer(("passthrough", [*own, "hint"])), LinearRegression())
    result = gengap.analyze(train, test, learner=learner, target="y", metric="r2")
    truth = LinearRegression().fit(train[own], train["y"]).score(test[own], test["y"])
    assert result.causes["leaking_column"].score_without == pytest.approx(truth)


def test_test_rows_of_known_groups_are_shared(rng):
    who = np.arange(900) % 90
    x = rng.normal(size=(90, 30))[who] + rng.normal(size=(900, 30))
    table = pd.DataFrame(x).add_prefix("c").assign(patient=who, y=rng.normal(size=90)[who])
    result = gengap.analyze(table[:600], table[600:], target="y", groups="patient", learner="ridge")
    assert result.causes["shared_rows"].columns == ("patient",)


def test_later_rows_are_a_step_of_their_own(rng):
    x = rng.normal(size=900)
    days = pd.date_range("2020-01-01", periods=900)
    table = pd.DataFrame(
        {"day": days, "x": x, "y": np.linspace(0, 2, 900) ** 3 + x + rng.normal(size=900) / 3}
    )
    assert gengap.analyze(table, target="y", learner="ridge").main_cause == "time"


@pytest.mark.parametrize("metric", ["roc_auc", "f1", "log_loss", "balanced_accuracy"])
def test_a_changed_relation_in_any_metric(metric):
    train, test = (table.assign(y=table["y"] > 0) for table in (draw(0), draw(1)))
    test["y"] ^= test["age"] > 0.5
    assert (
        gengap.analyze(train, test, target="y", learner="ridge", metric=metric).main_cause
        == "changed_relation"
    )


def test_embeddings_with_shared_rows(rng):
    x = rng.normal(size=(700, 300))
    y = x[:, 0] + rng.normal(size=700)
    test = x[200:] + rng.normal(size=(500, 300)) / 20, y[200:]
    result = gengap.analyze((x[:400], y[:400]), test, ridge=1.0, bounds=False)
    assert result.causes["shared_rows"].share == pytest.approx(0.4)


class TestWithoutLabels:
    @staticmethod
    @cache
    def result(name):
        train, test, learner = planted(name)
        new = test.drop(columns="y")
        return gengap.analyze(train, unlabelled=new, learner=learner, target="y", metric="absolute_error")

    def test_far_rows_are_the_main_cause(self):
        assert self.result("unseen_inputs").main_cause == "unseen_inputs"

    def test_far_rows_have_no_cost(self):
        assert self.result("unseen_inputs").causes["unseen_inputs"].value is None

    def test_the_cost_of_a_harder_mix_is_near_the_measured_one(self):
        measured = analysis("changed_inputs").causes["changed_inputs"].value
        assert self.result("changed_inputs").causes["changed_inputs"].value == pytest.approx(
            measured, rel=0.4
        )

    def test_a_changed_relation_cannot_be_seen(self):
        assert list(self.result("changed_relation").causes) == ["overfitting"]

    def test_and_the_first_screen_says_so(self):
        assert "cannot be seen" in " ".join(str(self.result("changed_relation")).split())

    def test_the_headline_stays_that_of_held_out_rows(self):
        assert self.result("changed_inputs").measured == self.result("nothing").measured


def test_a_target_in_other_units_is_named():
    test = draw(1)
    result = gengap.analyze(draw(0), test.assign(y=1000 * test["y"]), learner="ridge", target="y")
    assert result.causes[result.main_cause].columns == ("y",)
    assert result.advice[0].action == "check_columns"


def test_an_empty_column_is_worth_checking_whatever_it_costs():
    train, test = draw(0).assign(spare=draw(2)["age"]), draw(1).assign(spare=np.nan)
    advice = gengap.analyze(train, test, learner="ridge", target="y").advice[0]
    assert (advice.action, advice.columns) == ("check_columns", ("spare",))


def test_a_slight_gain_from_old_rows_does_not_lead_where_the_mix_has_changed():
    assert analysis("changed_inputs").advice[0].action == "label_new_rows"
