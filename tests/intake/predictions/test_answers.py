import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn.metrics import roc_auc_score

from gengap import InputError, audit

RNG = np.random.default_rng(3)
P = RNG.random(300).round(6)
Y = (RNG.random(300) < P).astype(int)
HARD = (P > 0.5).astype(int)
MAIL = np.array(["ham", "spam"])
PETS = np.array(["cat", "dog", "sea lion"])
MATRIX = RNG.dirichlet([1, 1, 1], 300)
KINDS = (RNG.random((300, 1)) > MATRIX.cumsum(1)).sum(1)


def figures(result):
    return result.bounds["error_rate"].measured, result.scores["roc_auc"].value, result.ranking


def saved(tmp_path, columns):
    pd.DataFrame(columns).to_csv(tmp_path / "p.csv", index=False)
    return tmp_path / "p.csv"


@pytest.mark.parametrize(
    "columns",
    [
        {"label": Y, "probability": P},
        {"y_true": Y, "y_pred": P},
        {"y_true": Y, "y_score": special.logit(P)},
        {"label": Y, "prob_0": 1 - P},
        {"label": Y, "logit": special.logit(P)},
        {"label": Y == 1, "prediction": HARD, "score": P},
        {"label": Y, "prediction": HARD, "confidence": np.maximum(P, 1 - P)},
        {"label": Y, "p1": P, "p0": 1 - P},
        {"label": Y, "logit_0": np.log1p(-P) + Y, "logit_1": np.log(P) + Y},
        {"label": np.array(["no", "yes"])[Y], "prob": P},
        {"label": MAIL[Y], "proba": P},
        {"label": MAIL[Y], "prob_ham": 1 - P},
        {"label": MAIL[Y], "spam": P, "ham": 1 - P},
        {"truth": MAIL[Y], ".pred_class": MAIL[HARD], ".pred_ham": 1 - P, ".pred_spam": P},
        {"label": Y, "probs": np.c_[1 - P, P].tolist()},
    ],
    ids=" ".join,
)
def test_the_ways_to_save_two_classes(tmp_path, columns):
    expected = pytest.approx(np.mean(HARD != Y)), pytest.approx(roc_auc_score(Y, P)), ()
    assert figures(audit(saved(tmp_path, columns))) == expected


@pytest.mark.parametrize(
    "columns",
    [
        {"label": KINDS} | {f"prob_{k}": MATRIX[:, k] for k in (2, 0, 1)},
        {"label": KINDS + 1} | {f"prob_{k + 1}": MATRIX[:, k] for k in range(3)},
        {"label": PETS[KINDS]} | {f"prob_{k}": MATRIX[:, k] for k in (2, 0, 1)},
        {"label": PETS[KINDS]} | {f"{PETS[k].title().replace(' ', '_')}_p": MATRIX[:, k] for k in (1, 2, 0)},
        {"label": KINDS, "pred": MATRIX.argmax(1)}
        | {f"log_prob_{k}": np.log(MATRIX[:, k]) for k in range(3)},
    ],
    ids=" ".join,
)
def test_the_ways_to_save_three_classes(tmp_path, columns):
    auc = roc_auc_score(KINDS, MATRIX, multi_class="ovr")
    expected = pytest.approx(np.mean(MATRIX.argmax(1) != KINDS)), pytest.approx(auc), ()
    assert figures(audit(saved(tmp_path, columns))) == expected


def test_two_models_that_are_numbered_are_not_two_classes():
    assert len(audit({"label": Y, "pred_0": P, "pred_1": np.sqrt(P)}).ranking) == 2


def test_each_model_gets_its_own_probabilities():
    noisy = (P + RNG.random(300)) / 2
    table = {"label": Y, "old": noisy > 0.5, "prob_b": noisy, "new": HARD, "prob_a": P}
    gain = audit(table, "new", against="old", metric="roc_auc").difference.value
    assert gain == pytest.approx(roc_auc_score(Y, P) - roc_auc_score(Y, noisy))


def test_patterns_name_a_models_columns():
    table = {"label": KINDS} | {
        f"{m}{k}": MATRIX[::step, k] for m, step in (("a", 1), ("b", -1)) for k in range(3)
    }
    assert (
        audit(table, "a*", against="b*").difference == audit(KINDS, MATRIX, against=MATRIX[::-1]).difference
    )


def test_chosen_classes_stand_although_their_threshold_is_not_a_half():
    result = audit({"label": Y, "prediction": P > 0.2, "probability": P})
    assert result.bounds["error_rate"].measured == np.mean((P > 0.2) != Y)


def test_a_score_that_chose_nothing_is_not_the_models():
    assert "roc_auc" not in audit({"label": Y, "prediction": HARD, "score": P[::-1]}).scores


def test_the_score_of_the_first_class_needs_its_name():
    with pytest.raises(InputError, match='positive="ham"'):
        audit(MAIL[Y], 1 - P)
    assert audit(MAIL[Y], 1 - P, positive="ham").scores["roc_auc"].value == pytest.approx(roc_auc_score(Y, P))


def test_a_threshold_in_a_scores_own_units():
    points = (300 + 550 * P).round()
    assert audit(Y, points, threshold=600).bounds["error_rate"].measured == np.mean((points >= 600) != Y)


def test_probabilities_for_rows_of_one_class():
    assert audit(np.zeros(300, int), P).bounds["error_rate"].measured == HARD.mean()


def test_a_class_named_na(tmp_path):
    regions = np.array(["EU", "NA"])
    result = audit(saved(tmp_path, {"label": regions[Y], "prediction": regions[HARD]}))
    assert result.bounds["recall[NA]"].measured == pytest.approx(HARD[Y == 1].mean())


def test_codes_that_differ_in_a_leading_zero_are_two_classes(tmp_path):
    columns = {"label": ["010", "10", "20"] * 9, "pred": ["10", "10", "20"] * 9}
    assert audit(saved(tmp_path, columns)).bounds["error_rate"].measured == pytest.approx(1 / 3)


def test_rows_that_are_missing_as_na_are_no_class(tmp_path):
    columns = {"label": [*MAIL[Y], "NA"], "prediction": [*MAIL[HARD], "NA"]}
    with pytest.raises(InputError, match="lacks a true label"):
        audit(saved(tmp_path, columns))


def test_such_scores_choose_no_class_without_a_threshold():
    result = audit(Y, 300 + 550 * P)
    assert list(result.scores) == ["roc_auc", "average_precision"]
    assert "threshold" in result.bounds["error_rate"].reason


def test_beside_a_2_the_probability_is_not_that_of_1():
    assert audit(Y + 1, P).bounds["error_rate"].measured == np.mean(HARD != Y)


def test_a_frame_of_logits_with_other_names():
    assert audit(KINDS, pd.DataFrame(np.log(MATRIX), columns=list("abc"))).task == "classification"


def test_three_models_of_three_grades_are_no_scores():
    models = {f"pred_{k}": KINDS + (k + 1) * (P - 0.5) for k in range(3)}
    assert len(audit({"label": KINDS, **models}).ranking) == 3


@pytest.mark.parametrize(
    "inputs", [{"x0": -P, "x1": P}, {"sex_0": 1 - Y[::-1], "sex_1": Y[::-1]}], ids=" ".join
)
def test_numbered_inputs_are_no_scores(inputs):
    assert not audit({"label": Y, **inputs, "probability": P}).ranking
