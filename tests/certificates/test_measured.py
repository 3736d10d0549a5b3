import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from sklearn import metrics
from sklearn.calibration import calibration_curve

from gengap import audit
from gengap.metrics.concentration import chernoff

RNG = np.random.default_rng(1)
CHANCES = RNG.random(900)
Y = (RNG.random(900) < CHANCES).astype(int)
WEIGHTS = RNG.exponential(size=900)
SIDES = np.array(["east", "west"])[np.arange(900) % 2]
OF_CHOSEN = ["accuracy", "balanced_accuracy", "f1", "precision", "recall"]


@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_scores_equal_scikit_learns(weights):
    scores = audit(Y, CHANCES, threshold=0.3, sample_weight=weights).scores
    theirs = {
        name: getattr(metrics, f"{name}_score")(Y, CHANCES >= 0.3, sample_weight=weights)
        for name in OF_CHOSEN
    }
    theirs["roc_auc"] = metrics.roc_auc_score(Y, CHANCES, sample_weight=weights)
    theirs["average_precision"] = metrics.average_precision_score(Y, CHANCES, sample_weight=weights)
    theirs["log_loss"] = metrics.log_loss(Y, CHANCES, sample_weight=weights)
    assert {name: score.value for name, score in scores.items()} == pytest.approx(theirs)


def test_scores_of_numbers_equal_scikit_learns():
    scores = audit(WEIGHTS, CHANCES, metric="r2").scores
    assert scores["r2"].value == pytest.approx(metrics.r2_score(WEIGHTS, CHANCES))
    assert scores["absolute_error"].value == pytest.approx(metrics.mean_absolute_error(WEIGHTS, CHANCES))


def test_weights_leave_the_bounds_alone():
    assert audit(Y, CHANCES, sample_weight=WEIGHTS).bounds == audit(Y, CHANCES).bounds


def test_a_slice_is_scored_as_its_rows_alone():
    by_slice = audit(Y, CHANCES, by={"side": SIDES}).scores["roc_auc[side=west]"]
    assert by_slice == audit(Y[1::2], CHANCES[1::2]).scores["roc_auc"]


def test_a_slice_with_one_class_has_no_auc():
    result = audit(Y, CHANCES, by={"y": Y})
    assert result.to_dict()["scores"]["roc_auc[y=1]"]["value"] is None
    assert "undefined" in str(result)


def test_a_users_own_metric_gets_their_labels():
    names = np.array(["ham", "spam"])

    def missed(y_true, y_pred):
        return np.mean((y_true == "spam") & (y_pred == "ham"))

    assert audit(names[Y], CHANCES, metric=missed).scores["missed"].value == pytest.approx(
        np.mean(Y & (CHANCES < 0.5))
    )


def test_calibration_has_scikit_learns_bins():
    observed, predicted = calibration_curve(Y, CHANCES, n_bins=10, strategy="quantile")
    found = audit(Y, CHANCES).calibration
    assert [one.observed.value for one in found.bins] == pytest.approx(observed)
    assert found.value == pytest.approx(np.abs(observed - predicted).mean())


def test_calibrated_probabilities_are_seldom_called_miscalibrated(rng):
    draws = (rng.random(900) < CHANCES for _ in range(60))
    assert sum(audit(y, CHANCES, level=0.9).calibration.low > 0 for y in draws) <= 10


def test_overconfidence_is_found():
    assert audit(Y, special.expit(3 * special.logit(CHANCES))).calibration.low > 0


@given(st.integers(1, 300), st.floats(0, 1), st.floats(0.5, 0.999))
def test_chernoffs_bound_is_never_below_the_exact_one(rows, share, level):
    mistakes = int(share * rows)
    exact = stats.binomtest(mistakes, rows, alternative="less").proportion_ci(level).high
    assert chernoff(mistakes / rows, rows, level) >= exact - 1e-9
