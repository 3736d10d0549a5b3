import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gengap.gap.causes.conversions import best_conversion


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.floats(3, 1e6), st.booleans())
def test_a_factor_is_recovered(seed, size, is_inverse):
    old, new = np.random.default_rng(seed).lognormal(size=(2, 2000))
    factor = 1 / size if is_inverse else size
    assert best_conversion(old, new / factor).factor == pytest.approx(factor, rel=0.2)


def test_whole_numbers_give_the_exact_factor(rng):
    old, new = rng.normal(40, 10, (2, 600)).round()
    assert best_conversion(old, 0.012 * new).instruction("age") == "multiply age by 83.333"


def test_rounded_pounds_are_not_taken_for_twice_the_kilograms(rng):
    old, new = rng.normal(75, 12, (2, 2000))
    assert best_conversion(old.round(), (2.2046 * new).round()).instruction("it") == "divide it by 2.2046"


def test_another_shape_has_no_conversion(rng):
    assert best_conversion(rng.normal(size=2000), 100 * rng.lognormal(0, 2, size=2000)) is None


def test_another_range_of_the_same_whole_numbers_has_none(rng):
    assert best_conversion(rng.integers(10, size=500) * 1.0, rng.integers(20, 45, 500) * 1.0) is None


def test_noise_on_a_column_of_many_zeros_is_no_conversion(rng):
    old, new = rng.normal(30, 8, (2, 1500)).round() * (rng.random((2, 1500)) < 0.27)
    assert best_conversion(old, new + rng.normal(0, 0.1, 1500)) is None
