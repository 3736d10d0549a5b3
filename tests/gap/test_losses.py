import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score

from gengap.gap.causes.losses import Scored, Source
from gengap.metrics.scores import Need, Prediction, Scores
from gengap.metrics.table import METRICS


def errors(losses, source):
    return Scored(METRICS["squared_error"], Scores(np.zeros((len(losses), 1)), losses), source)


def test_losses_on_the_same_rows_have_a_paired_error(rng):
    first, source = rng.exponential(size=500), Source(np.arange(500))
    second = first + rng.random(500) / 10
    step = errors(second, source).loss() - errors(first, source).loss()
    assert step.error == pytest.approx(stats.sem(second - first), rel=0.01)


def test_losses_on_other_rows_have_independent_errors(rng):
    first, second = rng.exponential(size=(2, 500))
    step = errors(second, Source(np.arange(500))).loss() - errors(first, Source(np.arange(500))).loss()
    assert step.error == pytest.approx(np.hypot(stats.sem(first), stats.sem(second)), rel=0.01)


def test_copies_of_rows_add_no_certainty(rng):
    losses, units = rng.exponential(size=200), np.arange(1000) % 200
    assert errors(losses[units], Source(units)).loss().error == pytest.approx(stats.sem(losses), rel=0.02)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 999))
def test_a_weighted_auc_is_that_of_scikit_learn(seed):
    chances, weights = np.random.default_rng(seed).random((2, 60))
    truth = np.arange(60) % 2
    scores = Scores.of(Prediction(np.c_[1 - chances, chances]), truth, Need.RANKS)
    scored = Scored(METRICS["roc_auc"].for_targets(truth, positive=1), scores, Source(np.arange(60)))
    assert 1 - scored.weighted(weights).loss().value == pytest.approx(
        roc_auc_score(truth, chances, sample_weight=weights)
    )


def test_weights_that_balance_the_classes_remove_their_noise(rng):
    def balanced_loss():
        kind = rng.random(300) < 0.3
        scored = errors(5 * kind + rng.random(300), Source(np.arange(300)))
        return scored.weighted(np.where(kind, 1 / kind.mean(), 1 / (1 - kind.mean()))).loss(1.0 * kind)

    losses = [balanced_loss() for _ in range(300)]
    assert np.mean([one.error for one in losses]) == pytest.approx(
        np.std([one.value for one in losses]), rel=0.15
    )
