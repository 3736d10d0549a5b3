import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from support import linear, power_law_task, refitted_residuals

from gengap import Moments, mean_field
from gengap.theory.holdout import GroupBlock, RowBlock
from gengap.theory.ridge import RidgeSystem
from gengap.theory.ridge_subsets import SubsetFits
from gengap.theory.sample import sample_path


@given(
    st.integers(0, 99),
    st.sampled_from([2, 9, 23, 24, 60]),
    st.sampled_from([0, 1e-3, 5]),
    st.sampled_from([1, 2, 6]),
)
def test_held_out_residuals_equal_refitting(seed, features, ridge, size):
    x, y = linear(24, features, seed=seed)
    x[:, 0] = np.arange(24) == 3  # a category with one row, whose leverage is 1
    y = np.c_[y, np.sin(y)]
    system = RidgeSystem.from_rows(x, y)
    block = GroupBlock(system, slice(None), x, y, size) if size > 1 else RowBlock(system, slice(None), x, y)
    expected = refitted_residuals(x, y, ridge, np.arange(24) // size)
    np.testing.assert_allclose(
        block.held_out(system.shrinkage(np.array([ridge])))[:, 0], expected, rtol=1e-5, atol=1e-6
    )


@pytest.mark.parametrize("features", [5, 80])
@pytest.mark.parametrize("ridge", [0, 0.5])
def test_copies_are_held_out_together(features, ridge, rng):
    x, y = linear(20, features)
    ids = rng.integers(20, size=40)
    x, y = x[ids], y[ids, None]
    system = RidgeSystem.from_rows(x, y)
    held = RowBlock(system, slice(None), x, y, np.bincount(ids)[ids]).held_out(
        system.shrinkage(np.array([ridge]))
    )
    np.testing.assert_allclose(held[:, 0], refitted_residuals(x, y[:, 0], ridge, ids)[:, None], atol=1e-7)


@pytest.mark.parametrize("features", [8, 70])
def test_columns_in_very_different_units(features):
    x, y = linear(50, features)
    x[:, 3] *= 1e8
    x[:, 5] *= 1e-33
    system = RidgeSystem.from_rows(x, y[:, None])
    held = RowBlock(system, slice(None), x, y[:, None]).held_out(system.shrinkage(np.array([0.1])))
    assert system.rank == min(features - 1, 49)
    np.testing.assert_allclose(held.ravel(), refitted_residuals(x, y, 0.1), atol=1e-5)


@pytest.mark.parametrize("rows", [150, 600])
def test_a_samples_path_estimates_the_populations_curve(rows, rng):
    task, sample = power_law_task()
    sizes, estimates = np.array([rows / 4, rows / 2, rows]), []
    for _ in range(40):
        x, y = sample(rows, rng)
        system = RidgeSystem.from_rows(x, y[:, None])
        grid = system.ridge_grid()
        errors = RowBlock(system, slice(None), x, y[:, None]).held_out_losses(system.shrinkage(grid)).mean(0)
        curve = sample_path(system, grid, errors).at_ridge(sizes, 0.1)
        estimates.append([curve.test_error, curve.train_error])
    truth = mean_field(Moments(*task, feature_mean=np.zeros(200), target_mean=0), sizes, ridge=0.1)
    np.testing.assert_allclose(np.mean(estimates, 0), [truth.test_error, truth.train_error], rtol=0.06)


@pytest.mark.parametrize("scale", [1, 1e-25, 1e25])
def test_single_precision_moves_no_error(scale, rng):
    x = scale * (5 + rng.normal(size=(12_000, 360)) * np.arange(1, 361) ** -0.5)
    y = x[:, :50].sum(1, keepdims=True) + scale * rng.normal(size=(12_000, 1))
    ridges = scale**2 * np.array([1e-6, 30, 3000])
    system = RidgeSystem.from_rows(x, y)
    block = RowBlock(system, slice(None), x, y)
    shrinkage = system.shrinkage(ridges)
    exact = (block.held_out(shrinkage) ** 2).sum(2).mean(0)
    np.testing.assert_allclose(block.held_out_losses(shrinkage).mean(0), exact, rtol=1e-6)
    fits = SubsetFits(x, y)
    for rows in (np.arange(200), np.arange(2000)):
        for ridge in ridges:
            (ours,) = fits.at(len(rows), ridge)([rows])
            theirs = y[:, 0] - Ridge(ridge / scale**2, solver="svd").fit(x[rows] / scale, y[rows, 0]).predict(
                x / scale
            )
            assert np.mean(ours.astype(float) ** 2) == pytest.approx(np.mean(theirs**2), rel=1e-4, abs=0)


@pytest.mark.parametrize("seed", range(3))
def test_losses_of_large_groups_are_interpolated_closely(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(40, 1, 12)) + rng.normal(size=(40, 50, 12))
    y = x @ rng.normal(size=(12, 1)) + rng.normal(size=(40, 1, 1)) + rng.normal(size=(40, 50, 1))
    x, y = x.reshape(2000, 12), y.reshape(2000, 1)
    system = RidgeSystem.from_rows(x, y)
    block = GroupBlock(system, slice(None), x, y, 50)
    shrinkage = system.shrinkage(system.ridge_grid())
    exact = block.held_out_losses(shrinkage).sum(0)
    found = block.interpolated_losses(shrinkage)
    np.testing.assert_allclose(found, exact, rtol=0.03)
    assert exact[found.argmin()] <= 1.002 * exact.min()
