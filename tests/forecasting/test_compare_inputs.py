import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from support import blobs

from gengap import compare

X, Y = blobs(120, 2, 2)
TEXTS = [f"a {['dull', 'fine'][label]} film, number {place}" for place, label in enumerate(Y)]
COUNTS = make_pipeline(CountVectorizer(), MultinomialNB())
SCRIPT = """
import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
counts = make_pipeline(CountVectorizer(), MultinomialNB())
def encoder():
    def lengths(texts):
        return np.array([[len(text), sum(map(ord, text)) % 7] for text in texts], float)
    return lengths
"""


@pytest.mark.parametrize("rest", ["ridge --model own.py:encoder", "ridge@own.py:encoder"])
def test_a_pipeline_on_the_texts_meets_a_learner_on_a_models_features(run, rest):
    Path("own.py").write_text(SCRIPT)
    pd.DataFrame({"review": TEXTS, "label": Y}).to_csv("rows.csv", index=False)
    result = run(*f"compare rows.csv --text review --json --learner own.py:counts --learner {rest}".split())
    assert result.exit_code == 0, result.stderr
    forecasts = [one["forecast"] for one in json.loads(result.stdout)["ranking"]]
    assert [(one["learner"], one["model"]) for one in forecasts] == [
        ("MultinomialNB", None),
        ("ridge", "lengths"),
    ]


def test_a_pipeline_that_names_the_text_column_gets_the_table():
    named = make_pipeline(make_column_transformer((CountVectorizer(), "review")), MultinomialNB())
    frame = pd.DataFrame({"review": TEXTS, "label": Y})
    result = compare(frame, learners={"named": named, "plain": COUNTS}, text="review")
    assert [one.forecast.pilot_score for one in result.ranking] == [1, 1]


def test_a_learner_is_tried_only_on_the_sets_that_it_can_read():
    result = compare({"texts": TEXTS, "vectors": X}, Y, learners={"counts": COUNTS, "line": "ridge"})
    assert set(result.today) == {"texts, counts", "texts, line", "vectors, line"}


def test_the_first_sentence_gives_todays_ranking_and_the_unseen_rows():
    learners = {"guess": DummyClassifier(), "bayes": GaussianNB()}
    result = compare(X, Y, learners=learners, groups=np.arange(120) // 4)
    assert (result.today, result.clear_today) == (("bayes", "guess"), True)
    assert f"Today, on {result.split.unseen}, bayes is clearly best" in " ".join(str(result).split())


def test_equal_learners_have_no_clear_leader():
    assert not compare(X, Y, learners=[GaussianNB(), GaussianNB()]).clear_today


def test_dates_in_one_set_decide_the_split_of_all():
    dated = pd.DataFrame(X).assign(date=pd.date_range("2024-01-01", periods=120))
    result = compare({"plain": X, "dated": dated}, Y, learner="ridge")
    assert {one.forecast.split.kind for one in result.ranking} == {"time"}
