import numpy as np
import pytest

from gengap.gap.causes.distances import far_rows, shared_rows

NUMBERS = np.zeros(6, bool)


@pytest.mark.parametrize("rows", [400, 2500])
def test_near_copies_of_training_rows_are_shared(rng, rows):
    train, new = rng.normal(size=(2, rows, 6))
    new[: rows // 5] = train[: rows // 5] + new[: rows // 5] / 100
    assert np.mean(shared_rows(train, new, NUMBERS).new == (np.arange(rows) < rows // 5)) > 0.98


def test_new_rows_in_the_crowded_middle_are_not(rng):
    assert shared_rows(rng.normal(size=(1000, 6)), rng.normal(size=(1000, 6)) / 3, NUMBERS) is None


def test_rows_that_coincide_as_often_as_training_rows_do_are_not(rng):
    assert shared_rows(*rng.integers(4, size=(2, 1000, 6)).astype(float), NUMBERS) is None


def far(train, new):
    return far_rows(train, new, NUMBERS, np.arange(len(train)), np.zeros(len(new), bool))


def test_a_new_combination_of_known_values_is_far(rng):
    train, new = rng.normal(size=(2, 1000, 1)) + rng.normal(size=(2, 1000, 6)) / 20
    new[:200, 0] *= -1
    assert far(train, new).new[:200].mean() > 0.7


def test_long_tails_are_not(rng):
    assert far(*rng.lognormal(0, 2, size=(2, 1000, 6))) is None
