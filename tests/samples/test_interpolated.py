import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gengap.samples.interpolated import find_interpolated


def oversampled(rng, columns, rare=30, common=300):
    """The real rows come first."""
    x = rng.normal(size=(common + rare, columns))
    few = x[common:]
    first = rng.integers(rare, size=common - rare)
    nearest = np.linalg.norm(few[:, None] - few, axis=2).argsort(1)
    second = nearest[first, rng.integers(1, 6, len(first))]
    made = few[first] + rng.random((len(first), 1)) * (few[second] - few[first])
    return np.r_[x, made], np.repeat([0, 1], common), np.arange(2 * common) >= common + rare


@pytest.mark.parametrize(("columns", "rare"), [(2, 30), (3, 30), (8, 10), (8, 200), (200, 30)])
def test_the_made_rows_are_marked(rng, columns, rare):
    x, classes, made = oversampled(rng, columns, rare)
    assert np.mean(find_interpolated(x, None, classes) == made) > 0.98


def test_after_rounding(rng):
    x, classes, made = oversampled(rng, 8)
    assert np.mean(find_interpolated(x.round(3), None, classes) == made) > 0.98


def test_categories_need_not_lie_on_the_line(rng):
    x, classes, made = oversampled(rng, 5)
    found = find_interpolated(np.c_[x, rng.integers(40, size=600)], np.arange(6) == 5, classes)
    assert np.mean(found == made) > 0.98


def test_a_grid_is_natural(rng):
    x = rng.integers(12, size=(2000, 3)).astype(float)
    assert find_interpolated(x, None, rng.random(2000) < 0.05) is None


def test_a_class_that_lies_on_one_line_is_natural(rng):
    x = rng.normal(size=(400, 3))
    x[:200] = x[:200, :1]
    assert find_interpolated(x, None, np.arange(400) < 200) is None


def test_a_table_of_categories(rng):
    assert find_interpolated(rng.integers(30, size=(99, 3)), np.ones(3, bool), np.arange(99) % 2) is None


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(2, 500), st.integers(1, 8), st.integers(0, 6))
def test_independent_rows_are_natural(seed, rows, columns, decimals):
    rng = np.random.default_rng(seed)
    x = rng.lognormal(size=(rows, columns)).round(decimals)
    assert find_interpolated(x, None, rng.random(rows) < 0.3) is None
