"""Each cause is planted alone in a table whose truth is known."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

import gengap
from gengap.gap.causes import registry
from gengap.gap.causes.finding import Finding, Kind
from gengap.gap.causes.state import Repair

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


def clear_causes(result):
    return {name for name, found in result.causes.items() if found.clear} - {"overfitting"}


def line(columns):
    return make_pipeline(make_column_transformer(("passthrough", columns)), LinearRegression())


class TestTwoFaults:
    """A leak that is 0 in the test set, beside a column in other units."""

    COLUMNS = ("size", "age", "load", "hint")

    @pytest.fixture(scope="class")
    @classmethod
    def sets(cls):
        train, test, _ = planted("leaking_column")
        return train, test.assign(hint=0.0, size=test["size"] / 100)

    @pytest.fixture(scope="class")
    @classmethod
    def result(cls, sets):
        return gengap.analyze(*sets, learner=line(list(cls.COLUMNS)), target="y", metric="absolute_error")

    def by_hand(self, train, test, columns=COLUMNS):
        return np.abs(line(list(columns)).fit(train, train["y"]).predict(test) - test["y"]).mean()

    def test_both_are_named_with_their_columns(self, result):
        named = {name: result.causes[name].columns for name in clear_causes(result)}
        assert named == {"leaking_column": ("hint",), "unseen_inputs": ("size",)}

    def test_the_advice_says_what_to_multiply_by(self, result):
        assert "In the new rows, multiply 'size' by 100." in [advice.text for advice in result.advice]

    def test_the_last_stops_are_the_scores_of_repairs_made_by_hand(self, sets, result):
        train, test = sets
        converted = test.assign(size=100 * test["size"])
        scores = [
            self.by_hand(train, converted, self.COLUMNS[:3]),
            self.by_hand(train, converted),
            self.by_hand(train, test),
        ]
        assert [stop.score for stop in result.stops[-3:]] == pytest.approx(scores)

    def test_each_gain_is_that_of_the_action_alone(self, sets, result):
        gain = self.by_hand(*sets) - self.by_hand(*sets, self.COLUMNS[:3])
        assert {one.action: one.gain for one in result.advice}["drop_columns"] == pytest.approx(gain)

    def test_the_joint_gain_is_on_the_first_screen(self, result):
        assert result.advice[0].together.value == pytest.approx(
            result.stops[-1].score - result.stops[-3].score
        )
        assert "Together they gained" in " ".join(str(result).partition("\n\n")[0].split())


def test_copies_are_found_beside_a_leak_and_idle_columns(rng):
    train, test, _ = planted("shared_rows")
    train = train.assign(hint=train["y"] + draw(2)["age"] / 10, counter=np.arange(ROWS))
    test = test.assign(hint=0.0, counter=ROWS + np.arange(ROWS))
    sets = (one.assign(device=rng.choice(list("abcde"), ROWS)) for one in (train, test))
    assert clear_causes(gengap.analyze(*sets, learner="ridge", target="y")) == {
        "leaking_column",
        "shared_rows",
    }


@pytest.mark.parametrize("name", ["nothing", "changed_relation"])
@pytest.mark.parametrize("idle", ["customer_id", "device", "ticket"])
def test_an_idle_column_changes_no_cause(rng, name, idle):
    values = {
        "customer_id": rng.integers(1000, 1150, 2 * ROWS),
        "device": np.r_[rng.choice(["ios", "web"], ROWS), rng.choice(["ios", "web", "watch"], ROWS)],
        "ticket": 3 + np.arange(2 * ROWS) + rng.integers(3, size=2 * ROWS),
    }[idle]
    train, test, learner = planted(name)
    sets = train.assign(**{idle: values[:ROWS]}), test.assign(**{idle: values[ROWS:]})
    result = gengap.analyze(*sets, learner=learner, target="y", metric="absolute_error", bounds=False)
    assert clear_causes(result) == clear_causes(analysis(name))


def test_no_value_of_the_groups_is_shown(rng):
    names = np.array([f"Person{number}" for number in range(12)])
    who = np.arange(1200) % 12
    table = pd.DataFrame({"patient": names[who], "day": pd.date_range("2020-01-01", periods=1200)})
    table["x"] = rng.normal(size=1200)
    is_late = np.arange(1200) >= 800
    table["y"] = (
        table["x"] + who + np.where(who == 3, 4, 1) * rng.normal(size=1200) + 9 * is_late * (who == 5)
    )
    result = gengap.analyze(
        table[:800], table[800:], target="y", groups="patient", time="day", learner="ridge"
    )
    assert result.main_cause == "changed_relation"
    assert "Person" not in str(result) + str(result.to_dict())


def test_degrees_fahrenheit_are_converted_back():
    train, test = (table.assign(size=15 + 5 * table["size"]) for table in (draw(0), draw(1)))
    result = gengap.analyze(train, test.assign(size=32 + 1.8 * test["size"]), learner="ridge", target="y")
    assert result.advice[0].action == "repair_inputs"
    assert result.advice[0].gain == pytest.approx(result.measured.score_gap, rel=0.02)


def test_a_drifting_column_beside_a_changed_relation_is_not_in_other_units():
    test = draw(1)
    test = test.assign(age=test["age"] + 1, y=test["y"] - 4)
    result = gengap.analyze(draw(0), test, learner="ridge", target="y")
    assert result.main_cause == "changed_relation"
    assert "repair_inputs" not in [advice.action for advice in result.advice]


def test_a_leak_is_found_beside_units_that_dwarf_its_cost(rng):
    train, test, _ = planted("leaking_column")
    test = test.assign(hint=rng.permutation(test["hint"]), age=1e6 * test["age"])
    result = gengap.analyze(train, test, learner=line(["size", "age", "hint"]), target="y")
    assert clear_causes(result) == {"leaking_column", "unseen_inputs"}


def test_an_idle_measurement_that_moved_hides_no_changed_relation():
    train, test = draw(0).assign(spare=draw(2)["age"]), draw(1).assign(spare=20 + draw(3)["age"])
    result = gengap.analyze(train, test.assign(y=test["y"] + 4), learner=line(["size", "age"]), target="y")
    assert clear_causes(result) == {"changed_relation"}
    assert "higher than predicted throughout" in result.causes["changed_relation"].finding


def test_new_rows_that_the_model_gets_right_need_no_labels():
    test = draw(1)
    result = gengap.analyze(
        draw(0), test.assign(size=3 * test["size"], y=test["y"] + 4 * test["size"]), learner="ridge"
    )
    assert not {"label_new_rows", "repair_inputs"} & {advice.action for advice in result.advice}


def test_a_code_for_missing_values_is_filled_in():
    test = draw(1)
    result = gengap.analyze(
        draw(0), test.assign(age=test["age"].mask(test.index % 10 == 0, -999)), learner="ridge"
    )
    assert result.advice[0].text.startswith("In the new rows, replace -999 in 'age'")
    assert result.advice[0].high <= result.measured.test_score


def test_a_code_for_missing_labels_is_named_though_it_lies_near():
    train, test = draw(0), draw(1)
    code = round(train["y"].min() - 0.3 * np.ptp(train["y"]))
    train.loc[::8, "y"] = code
    found = gengap.analyze(train, test, learner="ridge").causes["wrong_labels"]
    assert (found.clear, found.rows_of, {row % 8 for row in found.rows}) == (True, "training", {0})


@pytest.mark.parametrize(("whose", "every", "factor"), [("test", 120, 100), ("training", 8, 0)])
def test_slips_in_a_numeric_target(whose, every, factor):
    sets = {
        name: table.assign(y=100 + table["y"])
        for name, table in {"training": draw(0), "test": draw(1)}.items()
    }
    sets[whose].loc[::every, "y"] *= factor
    result = gengap.analyze(*sets.values(), learner="ridge")
    found = result.causes["wrong_labels"]
    assert (result.main_cause, found.rows_of, {row % every for row in found.rows}) == (
        "wrong_labels",
        whose,
        {0},
    )
    assert result.advice[0].gain > 0.9 * result.measured.test_score


def test_more_noise_is_unexplained(rng):
    test = draw(1)
    result = gengap.analyze(draw(0), test.assign(y=test["y"] + 2 * rng.normal(size=ROWS)), learner="ridge")
    assert clear_causes(result) == {"unexplained"}


def test_new_places_under_one_map_are_no_changed_relation(rng):
    def sample(sites, cores):
        places = np.repeat(rng.uniform(0, 10, (sites, 2)), cores, 0) + rng.normal(0, 0.05, (sites * cores, 2))
        x = np.c_[places, rng.normal(size=(len(places), 3))]
        order = rng.permutation(len(x))
        return x[order], (np.sin(x[:, 0]) * np.cos(x[:, 1]) + rng.normal(0, 0.1, len(x)))[order]

    forest = RandomForestRegressor(5, random_state=0)
    result = gengap.analyze(sample(20, 20), sample(400, 1), learner=forest)
    assert result.main_cause in {"unseen_inputs", "changed_inputs", "related_rows"}


class TestTime:
    def test_calm_and_rough_spells_are_no_change(self, rng):
        x = rng.normal(size=3000)
        noise = np.where(np.arange(3000) // 500 % 2, 2.0, 0.5) * rng.normal(size=3000)
        table = pd.DataFrame({"day": pd.date_range("2015-01-01", periods=3000), "x": x, "y": x + noise})
        assert "time" not in clear_causes(gengap.analyze(table, target="y", learner="ridge"))

    @pytest.fixture
    def drifting(self, rng):
        x = rng.normal(size=800)
        y = x * np.linspace(0, 4, 800) + rng.normal(size=800) / 2
        return pd.DataFrame({"day": pd.date_range("2015-01-01", periods=800), "x": x, "y": y})

    def test_a_splitter_in_time_shows_a_drift(self, drifting):
        result = gengap.analyze(drifting[["x", "y"]], target="y", learner="ridge", split=TimeSeriesSplit(4))
        assert result.main_cause == "time"

    def test_a_test_set_from_the_same_days_shows_none(self, drifting):
        assert not clear_causes(gengap.analyze(drifting[::2], drifting[1::2], target="y", learner="ridge"))


def classes(seed, shares=(0.5, 0.5), wrong=0.0, apart=1.0, rows=900):
    """Normal classes, of which a share of the labels is then replaced by the next class."""
    rng = np.random.default_rng(seed)
    y = rng.choice(len(shares), rows, p=shares)
    x = rng.normal(size=(rows, 4)) + 2 * apart * np.eye(4)[y]
    return x, (y + (rng.random(rows) < wrong)) % len(shares)


class TestClassShares:
    @pytest.fixture(scope="class")
    @classmethod
    def sets(cls):
        return classes(0, (0.85, 0.15), apart=0.5), classes(1, (0.3, 0.7), apart=0.5)

    @pytest.fixture(scope="class")
    @classmethod
    def result(cls, sets):
        return gengap.analyze(*sets, learner=LogisticRegression())

    def test_they_are_the_only_cause(self, result):
        assert clear_causes(result) == {"changed_classes"}

    def test_reweighting_by_hand_gains_as_much(self, sets, result):
        (x, y), (new_x, new_y) = sets
        chances = LogisticRegression().fit(x, y).predict_proba(new_x)
        factors = np.bincount(new_y) / np.bincount(y)
        before, after = (np.mean(one.argmax(1) == new_y) for one in (chances, chances * factors))
        assert (result.advice[0].action, result.advice[0].gain) == (
            "reweight_classes",
            pytest.approx(after - before),
        )

    def test_other_shares_from_other_inputs_are_not_named(self):
        x, y = classes(1, apart=0.5, rows=3000)
        kept = x[:, 1] - x[:, 0] > 0.5
        result = gengap.analyze(classes(0, apart=0.5), (x[kept], y[kept]), learner="logistic")
        assert "changed_classes" not in result.causes


class TestWrongLabels:
    THIRDS = (1 / 3, 1 / 3, 1 / 3)

    @pytest.fixture(scope="class")
    @classmethod
    def result(cls):
        sets = classes(0, cls.THIRDS, wrong=0.15, apart=2), classes(1, cls.THIRDS, apart=2)
        return gengap.analyze(*sets, learner="ridge", bounds=False)

    def test_against_a_clean_test_set_the_step_is_negative(self, result):
        assert result.main_cause == "wrong_labels"
        assert result.causes["wrong_labels"].high < 0
        assert "flatters" not in str(result).partition("\n\n")[0]

    def test_the_advice_has_the_gain_of_a_refit(self, result):
        assert (result.advice[0].action, result.advice[0].basis) == ("check_labels", "refit")

    def test_the_share_and_the_suspects(self, result):
        is_wrong = classes(0, self.THIRDS, wrong=0.15)[1] != classes(0, self.THIRDS)[1]
        errors = result.label_errors
        assert not errors.is_upper_limit
        assert errors.low < is_wrong.mean() < errors.high
        assert is_wrong[list(errors.rows)].mean() > 0.9

    def test_a_noisy_test_set(self):
        result = gengap.analyze(classes(0, apart=2), classes(1, wrong=0.15, apart=2), learner="logistic")
        assert (result.main_cause, result.causes["wrong_labels"].rows_of) == ("wrong_labels", "test")

    def test_a_model_that_gives_only_classes_cannot_tell(self):
        assert gengap.analyze(classes(0, apart=1), learner=RidgeClassifier()).label_errors.is_upper_limit

    def test_among_hard_rows_the_share_is_an_upper_limit(self):
        result = gengap.analyze(classes(0, apart=0.4), learner="logistic")
        assert (result.label_errors.is_upper_limit, result.label_errors.low) == (True, 0)
        assert "check_labels" not in [advice.action for advice in result.advice]


def test_validation_rows_stand_for_held_out_rows():
    train, validation, test = draw(0), draw(2), draw(1)
    model = neighbours().fit(train, train["y"])
    result = gengap.analyze(train, test, model, validation=validation, target="y", metric="absolute_error")
    error = np.abs(model.predict(validation) - validation["y"]).mean()
    assert result.stops[0].score == pytest.approx(error)


def test_a_new_cause_is_one_row(monkeypatch):
    def find(state):
        early = 1.0 * (np.arange(len(state.test)) >= 100)
        return Finding("the first rows were taken while it warmed up", repair=Repair(test_weights=early))

    kinds = (*registry.KINDS[:3], Kind("warm_up", "a cold start", find), *registry.KINDS[3:])
    monkeypatch.setattr(registry, "KINDS", kinds)
    test = draw(1)
    result = gengap.analyze(draw(0), test.assign(y=test["y"] + 9 * (test.index < 100)), learner="ridge")
    assert "The main cause is a cold start" in " ".join(str(result).split())
    assert "A cold start" in [label.get_text() for label in result.plot().axes[0].get_yticklabels()]


def test_an_identifier_in_shuffled_folds_makes_no_negative_overfitting(rng):
    """Shuffled folds keep the identifier and beat the training score of the model, which lacks it."""
    patient = rng.permutation(ROWS) % 40
    table = pd.DataFrame({"patient_id": [f"p{one}" for one in patient], "size": rng.normal(size=ROWS)})
    table["y"] = table["size"] + 3 * rng.normal(size=40)[patient] + rng.normal(size=ROWS)
    result = gengap.analyze(table, target="y", learner="ridge")
    overfitting, related = result.causes["overfitting"], result.causes["related_rows"]
    assert related.clear and related.score_without < result.measured.train_score / 2
    assert 0 <= overfitting.value < 0.05 * result.measured.train_score
    assert overfitting.value + related.value == pytest.approx(result.measured.score_gap)


def test_a_wider_test_set_shares_no_rows():
    """Its outer rows all lie beside the same few training rows, which are then little evidence."""
    train, test = (np.random.default_rng(seed).normal(size=(ROWS, 4)) for seed in (0, 9))
    test[:, 0] *= 3
    result = gengap.analyze((train, train.sum(1)), (test, test.sum(1)), learner="ridge", bounds=False)
    assert "shared_rows" not in result.causes
