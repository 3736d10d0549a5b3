import numpy as np
import pytest
from scipy import sparse, stats
from sklearn.metrics import roc_auc_score

from gengap.samples.shift import tell_apart


@pytest.fixture(scope="module")
def moved():
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(900, 5)), rng.normal(size=(300, 5)) + np.array([0, 0.5, 0, 1, 0])
    return first, second, tell_apart(first, second)


def test_a_shift_is_clear(moved):
    assert moved[2].clear


def test_the_columns_that_moved_come_strongest_first(moved):
    assert [found.column for found in moved[2].moved] == [3, 1]


def test_the_distance_is_that_of_kolmogorov_and_smirnov(moved):
    first, second, shift = moved
    assert shift.moved[0].distance == pytest.approx(stats.ks_2samp(first[:, 3], second[:, 3]).statistic)


def test_the_auc_is_that_of_the_chances(moved):
    shift = moved[2]
    assert shift.auc == pytest.approx(roc_auc_score(np.arange(1200) >= 900, np.r_[shift.first, shift.second]))


def test_the_sets_weigh_equally(moved):
    assert moved[2].first.mean() + moved[2].second.mean() == pytest.approx(1, abs=0.08)


def test_sets_drawn_alike_are_seldom_told_apart(rng):
    assert sum(tell_apart(*rng.normal(size=(2, 150, 3))).clear for _ in range(20)) <= 1


def test_related_rows_count_as_one(rng):
    sets = np.arange(600) % 30
    assert not tell_apart(rng.normal(size=(30, 4))[sets], rng.normal(size=(600, 4)), first_sets=sets).clear


@pytest.mark.parametrize("value", [np.nan, 99])
def test_new_missing_values_and_categories(rng, value):
    first, second = rng.integers(50, size=(2, 400, 3)).astype(float)
    second[:120, 1] = value
    assert [found.column for found in tell_apart(first, second, np.ones(3, bool)).moved] == [1]


def test_embeddings_that_move_a_little_in_every_column(rng):
    assert tell_apart(rng.normal(size=(300, 200)), rng.normal(size=(300, 200)) + 0.1).clear


def test_sparse_rows(rng):
    first, second = (sparse.random_array((300, 2000), density=share, rng=rng) for share in (0.01, 0.03))
    assert tell_apart(first, second).clear


def test_too_few_rows_say_nothing(rng):
    assert not tell_apart(rng.normal(size=(100, 2)), rng.normal(size=(3, 2)) + 9).clear
