"""Where gengap holds the rows to check a premise, it does."""

import numpy as np
import pandas as pd
import pytest
from certificates import premises
from scipy import stats
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from gengap import analyze, certify

WORLD = premises.World(np.random.default_rng(1), 6, 0.8, LogisticRegression)
TRAIN, TEST = WORLD.rows(300), WORLD.rows(400)
MODEL = LogisticRegression().fit(TRAIN.drop(columns="label"), TRAIN.label)
MISTAKES = MODEL.predict(TEST.drop(columns="label")) != TEST.label


def held_out(test, train=TRAIN, **options):
    return certify(MODEL, train, test, **options).bounds["held_out_error_rate"]


@pytest.mark.parametrize("kind", premises.KINDS)
def test_the_attack_on_the_premises_finds_no_more_than_chance(kind):
    draws = 20 if kind.startswith("audit") else 6
    counts = premises.campaign(kind, range(draws))
    assert counts["false"] <= stats.binom.ppf(0.99, draws, 1 - premises.LEVEL)
    assert not counts["refused"]


def test_that_attack_can_win(monkeypatch):
    monkeypatch.setattr("gengap.certificates.disagreement.what_moved", lambda *_: None)
    assert premises.campaign("certify: unlabelled rows moved", range(6))["false"] > 3


@pytest.mark.parametrize("order", [None, "label", "x0"])
def test_fresh_rows_keep_the_exact_bound_however_they_are_sorted(order):
    found = held_out(TEST if order is None else TEST.sort_values(order))
    assert found.value == pytest.approx(stats.beta.ppf(0.95, MISTAKES.sum() + 1, (~MISTAKES).sum()))


@pytest.mark.parametrize("missing", [None, "drop"])
def test_rows_with_no_label_count_as_mistakes(missing):
    test = TEST.assign(label=TEST.label.where(TEST.index >= 30))
    assert held_out(test, missing=missing).constants == {"mistakes": MISTAKES[30:].sum() + 30, "rows": 400}


def test_near_copies_in_the_test_set_are_groups():
    assert held_out(WORLD.copied(TEST[:100], 4)).constants == {"groups": 100}


def test_noisy_copies_of_training_rows_do_not_count_as_right():
    leaked = premises.moved_by(TRAIN[:60], 0.02, WORLD)
    found = held_out(pd.concat([TEST, leaked]).sample(frac=1, random_state=0))
    assert found.constants["rows"] - found.constants["mistakes"] <= (~MISTAKES).sum()


def test_rows_with_dates_have_no_bound_unless_they_are_said_to_be_random():
    dated = TEST.assign(day=pd.date_range("2024-01-01", periods=400))
    assert 'split="random"' in held_out(dated, None).reason
    assert held_out(dated, None, split="random").value == held_out(TEST).value


def test_an_analysis_of_later_rows_has_no_bound_on_future_ones():
    days = pd.date_range("2024-01-01", periods=700)
    result = analyze(TRAIN.assign(day=days[:300]), TEST.assign(day=days[300:]), learner="ridge")
    assert result.certificate.bounds["held_out_error_rate"].value is None


def test_a_repeating_identifier_gives_the_groups():
    assert held_out(TEST.assign(patient_id=np.arange(400) // 8), None).constants == {"groups": 50}


def test_runs_of_alike_rows_are_bounded_over_blocks():
    runs = premises.moved_by(TEST.loc[np.arange(800) // 20], 0.4, WORLD)
    assert held_out(runs).constants["groups"] <= 40


def test_a_certificate_can_be_about_auc():
    bound = certify(MODEL, TRAIN, TEST, metric="roc_auc").audit.bounds["roc_auc"]
    assert bound.measured == pytest.approx(
        roc_auc_score(TEST.label, MODEL.decision_function(TEST.iloc[:, :-1]))
    )


def by_stand_in(new, train=TRAIN):
    return certify(MODEL, train, None, unlabelled=new, learner=KNeighborsClassifier()).bounds["disagreement"]


def test_the_column_that_moved_is_named():
    assert "'x3'" in by_stand_in(TEST.drop(columns="label").assign(x3=TEST.x3 + 1)).reason


def test_texts_with_other_words_get_no_stand_in(rng):
    def texts(words):
        return [" ".join(rng.choice(words, 6)) + f" n{number}{words[0]}" for number in range(300)]

    known, y = texts(["red", "green", "blue", "grey"]), rng.integers(2, size=300)
    model = make_pipeline(CountVectorizer(), LogisticRegression()).fit(known, y)
    result = certify(model, (known, y), None, unlabelled=texts(["rot", "green", "blau"]), learner=model)
    assert "words differ" in result.bounds["disagreement"].reason


def test_the_page_names_no_bound_by_its_key(tmp_path):
    result = certify(None, TRAIN, TEST, time_budget=0)
    result.to_html(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert [name for name in result.bounds if ("_" in name or name == "chamfer") and name in page] == []
