import numpy as np

from gengap.gap.causes.distances import far_rows

NUMBERS = np.zeros(6, bool)


def far(train, new):
    return far_rows(train, new, NUMBERS, np.arange(len(train)), np.zeros(len(new), bool))


def test_a_new_combination_of_known_values_is_far(rng):
    train, new = rng.normal(size=(2, 1000, 1)) + rng.normal(size=(2, 1000, 6)) / 20
    new[:200, 0] *= -1
    assert far(train, new).new[:200].mean() > 0.7


def test_long_tails_are_not(rng):
    assert far(*rng.lognormal(0, 2, size=(2, 1000, 6))) is None
