import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from support import blobs

from gengap import analyze
from gengap.learners.own.clones import clone

X, Y = blobs(300, 3, 2)
TRAIN, WATCHED, TEST = ((X[start : start + 100], Y[start : start + 100]) for start in (0, 100, 200))
QUIET = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
TREES = {
    "lightgbm": lambda **more: lightgbm.LGBMClassifier(n_jobs=1, verbose=-1, min_data_per_group=5, **more),
    "xgboost": lambda **more: xgboost.XGBClassifier(n_jobs=1, **more),
    "catboost": lambda **more: catboost.CatBoostClassifier(**QUIET, **more),
}


@pytest.mark.filterwarnings("ignore:The argument 'eval_set'")
@pytest.mark.parametrize("library", TREES)
def test_the_clone_of_a_model_that_stopped_early_gives_its_answers(library):
    model = TREES[library](n_estimators=60, learning_rate=0.5, early_stopping_rounds=3)
    model.fit(*TRAIN, eval_set=[WATCHED])
    again = clone(make_pipeline(model), fitted=True).fit(*TRAIN)
    assert again.predict_proba(X) == pytest.approx(model.predict_proba(X), abs=0.1 * (library == "catboost"))


@pytest.mark.parametrize("library", TREES)
def test_a_files_text_columns_are_categories(library, tmp_path, rng):
    town = np.where(rng.random(300) < 0.9, np.array(["Ayr", "Oban"])[Y], "Perth")
    frame = pd.DataFrame({"town": town, "noise": X[:, 2].round(2), "y": np.array(["no", "yes"])[Y]})
    frame[:200].to_csv(tmp_path / "train.csv", index=False)
    frame[200:].to_csv(tmp_path / "test.csv", index=False)
    x = frame[["town", "noise"]].astype({"town": "category"})
    declared = {"xgboost": {"enable_categorical": True}, "catboost": {"cat_features": ["town"]}}
    fitted = TREES[library](n_estimators=5, **declared.get(library, {})).fit(x[:200], Y[:200])
    theirs = log_loss(Y[200:], fitted.predict_proba(x[200:]))
    for given in ({"learner": TREES[library](n_estimators=5)}, {"model": fitted}):
        ours = analyze(
            tmp_path / "train.csv", tmp_path / "test.csv", metric="log_loss", time_budget=0, **given
        )
        assert ours.measured.test_score == pytest.approx(theirs, rel=1e-5)


def test_lightgbm_keeps_its_own_seed():
    learner = TREES["lightgbm"](n_estimators=9, subsample=0.5, subsample_freq=1, min_child_samples=5)
    ours = analyze(TRAIN, TEST, learner=learner, metric="log_loss", time_budget=0).measured.test_score
    assert ours == pytest.approx(log_loss(TEST[1], learner.fit(*TRAIN).predict_proba(TEST[0])))


def test_a_bare_booster_is_measured_by_its_probabilities():
    booster = TREES["lightgbm"](n_estimators=5).fit(*TRAIN).booster_
    ours = analyze(TRAIN, TEST, booster, metric="log_loss").measured.test_score
    assert ours == pytest.approx(log_loss(TEST[1], booster.predict(TEST[0])))


def test_an_xgboost_from_a_file_has_its_own_score_and_no_forecast(tmp_path):
    TREES["xgboost"](n_estimators=5, max_depth=1).fit(*TRAIN).save_model(tmp_path / "trees.json")
    loaded = TREES["xgboost"]()
    loaded.load_model(tmp_path / "trees.json")
    result = analyze(TRAIN, TEST, loaded)
    assert (result.measured.test_score, result.forecast) == (pytest.approx(loaded.score(*TEST)), None)
    assert "loaded from a file" in result.no_forecast
