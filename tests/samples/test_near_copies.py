import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits, make_blobs
from sklearn.metrics import adjusted_rand_score

from gengap.samples.near_copies import find_near_copies


def jittered(rng, originals, rows, noise):
    source = rng.permutation(rows) % len(originals)
    return originals[source] + noise * rng.normal(size=(rows, originals.shape[1])), source


@pytest.mark.parametrize(("columns", "noise"), [(3, 0.002), (8, 0.01), (8, 0.05), (300, 0.3)])
def test_noisy_copies_share_a_set(rng, columns, noise):
    x, source = jittered(rng, rng.normal(size=(200, columns)), 1000, noise)
    assert adjusted_rand_score(source, find_near_copies(x, None)) > 0.97


def test_a_few_copies_among_single_rows(rng):
    x, source = jittered(rng, rng.normal(size=(900, 6)), 1000, 0.01)
    assert adjusted_rand_score(source, find_near_copies(x, None)) > 0.97


@pytest.mark.parametrize("resave", [lambda x: x.round(2), lambda x: x.astype(np.float32)])
def test_rows_saved_twice_with_one_column_rounded(rng, resave):
    x = np.c_[rng.normal(size=300), rng.integers(50, size=(300, 4))]
    sets = find_near_copies(np.r_[x, resave(x)], None)
    assert np.mean(sets[:300] == sets[300:]) > 0.99


def test_copies_with_categories_missing_values_and_one_measurement(rng):
    originals = np.c_[rng.normal(size=200), rng.integers(4, size=(200, 6))]
    originals[:20, 2] = np.nan
    x, source = jittered(rng, originals, 1000, np.r_[0.01, np.zeros(6)])
    assert adjusted_rand_score(source, find_near_copies(x, np.arange(7) > 0)) > 0.95


def test_noisy_images(rng):
    x, source = jittered(rng, load_digits().data[:300], 900, 0.5)
    assert adjusted_rand_score(source, find_near_copies(x, None)) > 0.97


def test_sparse_rows_that_were_reweighted(rng):
    x = sparse.random_array((200, 5000), density=0.01, rng=rng).tocsr()
    again = x.copy()
    again.data *= rng.uniform(0.95, 1.05, x.nnz)
    sets = find_near_copies(sparse.vstack([x, again]), None)
    assert adjusted_rand_score(np.tile(np.arange(200), 2), sets) > 0.97


def test_a_table_too_long_for_an_exact_search(rng):
    x, source = jittered(rng, rng.normal(size=(4000, 10)), 12_000, 0.01)
    assert adjusted_rand_score(source, find_near_copies(x, None)) > 0.99


@pytest.mark.parametrize("load", [load_digits, load_breast_cancer])
def test_real_rows_are_separate(load):
    assert find_near_copies(load().data, None) is None


def test_neighbours_that_differ_in_one_column_are_natural(rng):
    jobs = rng.integers(1000, size=(150, 4))[np.arange(900) % 150]
    hour = rng.uniform(0, 24, 150)[np.arange(900) % 150] + rng.integers(20, size=900) / 60
    assert find_near_copies(np.c_[jobs, hour], None) is None


def test_tight_classes_are_not_copies():
    x, classes = make_blobs(600, 60, centers=40, random_state=0)
    assert find_near_copies(x, None, classes) is None


@pytest.mark.parametrize("value", [0.1, np.nan, np.inf])
def test_a_constant_table(value):
    assert find_near_copies(np.full((100, 3), value), None) is None


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(2, 400), st.integers(1, 12), st.sampled_from([0.3, 1, 2.5]))
def test_independent_rows_are_separate_however_skewed(seed, rows, columns, skew):
    assert find_near_copies(np.random.default_rng(seed).lognormal(0, skew, (rows, columns)), None) is None
