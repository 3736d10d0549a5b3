from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import linear

from gengap import InputError, Moments, mean_field


@given(st.lists(st.integers(1, 40), min_size=1, max_size=6), st.booleans(), st.sampled_from([0, 5, 1e8]))
def test_batches_and_shards_equal_the_definition(lengths, intercept, offset):
    x, y = linear(sum(lengths))
    x, y = x + offset, np.c_[y, y**2] - offset
    batches = list(
        zip(np.split(x, np.cumsum(lengths)[:-1]), np.split(y, np.cumsum(lengths)[:-1]), strict=True)
    )
    shards = [Moments.from_data(*batch, intercept=intercept) for batch in batches]
    if intercept:
        x, y = x - x.mean(0), y - y.mean(0)
    for moments in Moments.from_batches(iter(batches), intercept=intercept), reduce(Moments.merge, shards):
        assert moments.rows == len(x)
        np.testing.assert_allclose(moments.phi, x.T @ x / len(x), rtol=1e-7, atol=1e-7)
        np.testing.assert_allclose(moments.j, x.T @ y / len(x), rtol=1e-7, atol=1e-6)
        assert moments.t == pytest.approx((y**2).sum() / len(x), abs=1e-6)


def test_small_types_accumulate_in_float64():
    x = np.full((1000, 2), 255, np.uint8)
    assert Moments.from_data(x, x[:, 0], intercept=False).phi[0, 0] == 255**2


@pytest.mark.parametrize("intercept", [True, False])
def test_save_and_load(tmp_path, intercept):
    moments = Moments.from_data(*linear(), intercept=intercept)
    moments.save(tmp_path / "m.safetensors")
    loaded = Moments.load(tmp_path / "m.safetensors")
    np.testing.assert_equal(vars(loaded), vars(moments))
    assert [path.name for path in tmp_path.iterdir()] == ["m.safetensors"]


def test_refusals(tmp_path):
    x, y = linear()
    with pytest.raises(InputError, match="same rows"):
        Moments.from_data(x, y[1:])
    with pytest.raises(InputError, match="Cannot merge"):
        Moments.from_data(x, y).merge(Moments.from_data(x[:, 1:], y))
    with pytest.raises(InputError, match="no row count"):
        Moments(np.eye(6), np.zeros(6), 1).merge(Moments.from_data(x, y))
    (tmp_path / "bad").write_bytes(b"nonsense")
    with pytest.raises(InputError, match="Cannot read"):
        Moments.load(tmp_path / "bad")
    x[7, 2] = np.inf
    with pytest.raises(InputError, match=r"\[7, 2\]"):
        Moments.from_data(x, y)


def test_a_spectrum_is_a_diagonal_matrix(tmp_path):
    spectrum = np.r_[0.5, 0, 2, np.arange(1.0, 40) ** -2]
    j = spectrum * np.linspace(1, -1, 42)
    lean, full = (Moments(phi, j, 9.0) for phi in (spectrum, np.diag(spectrum)))
    lean.save(tmp_path / "m.safetensors")
    expected = mean_field(full, [10, 100, 1000])
    for moments in (lean, Moments.load(tmp_path / "m.safetensors")):
        curve = mean_field(moments, [10, 100, 1000])
        np.testing.assert_allclose(curve.test_error, expected.test_error, rtol=1e-8)
        assert moments.phi.shape == (42,) and curve.width == expected.width == 41
    for phi, cause in [([1, -1], "negative"), ([1, 0], "No data can have")]:
        with pytest.raises(InputError, match=cause):
            mean_field(Moments(phi, [0.1, 0.1], 1), 10)


@pytest.mark.parametrize("floor", [0, -np.inf])
def test_a_computed_spectrum_has_no_modes_of_rounding(floor, rng):
    x = rng.normal(size=(1000, 10)) @ rng.normal(size=(10, 30))
    values, vectors = np.linalg.eigh(x.T @ x / 1000)
    moments = Moments(values.clip(floor), vectors.T @ x.T @ x[:, 0] / 1000, x[:, 0].var() + 1)
    assert mean_field(moments, 100).width == 10
    steep = np.arange(1.0, 2001) ** -6
    assert mean_field(Moments(steep, steep, 2), 100).width == 2000
