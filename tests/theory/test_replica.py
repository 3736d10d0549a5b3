import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import codes, power_law_task

from gengap import InputError, Moments, mean_field

TASK, sample = power_law_task()
REFERENCE = [  # λ, P, test, train; computed with GCMProject (Loureiro et al. 2021)
    (0.001, 50, 0.48531785, 5.5164524e-6),
    (0.001, 200, 0.74839917, 3.7959589e-3),
    (0.001, 1000, 0.12491189, 0.080000356),
    (0.1, 50, 0.46344441, 0.021577561),
    (0.1, 200, 0.21615534, 0.046263025),
    (0.1, 1000, 0.12152383, 0.082288385),
    (10, 50, 0.96994190, 0.77081805),
    (10, 200, 0.58252707, 0.50457383),
    (10, 1000, 0.31799679, 0.29500765),
]


def test_reference_values():
    ridge, sizes, test, train = np.array(REFERENCE).T
    curve = mean_field(Moments(*TASK), sizes, ridge=ridge)
    np.testing.assert_allclose(curve.test_error, test, rtol=1e-6)
    np.testing.assert_allclose(curve.train_error, train, rtol=1e-6)


@pytest.mark.parametrize(
    ("ridge", "size"), [(0, 100), (0.001, 170), (0.001, 200), (0.001, 240), (10, 50), (0, 400)]
)
def test_simulation_agrees_through_the_peak(ridge, size, rng):
    phi, j, t = TASK
    errors = []
    for _ in range(150):
        x, y = sample(size, rng)
        v = np.linalg.solve(x.T @ x + (ridge or 1e-11) * np.eye(200), x.T @ y)
        errors.append([t - 2 * j @ v + v @ phi @ v, np.mean((x @ v - y) ** 2)])
    curve = mean_field(Moments(*TASK), size, ridge=ridge)
    np.testing.assert_allclose(
        np.mean(errors, 0), [*curve.test_error, *curve.train_error], rtol=0.06, atol=1e-4
    )


def test_double_descent_peaks_where_rows_equal_features():
    curve = mean_field(Moments(*TASK), np.arange(100, 400), ridge=1e-6)
    assert curve.sizes[curve.test_error.argmax()] == 200


def test_kappa_solves_the_papers_equation_8():
    phi = TASK[0]
    kappa = mean_field(Moments(*TASK), 70, ridge=0.3).kappa.item()
    assert kappa == pytest.approx(
        1 + kappa * np.trace(phi @ np.linalg.inv(kappa * 0.3 * np.eye(200) + 70 * phi))
    )


def test_zero_ridge_on_both_sides_of_the_peak():
    with pytest.warns(UserWarning, match="diverges at P = N = 200"):
        curve = mean_field(Moments(*TASK), [100, 200, 800, 1e7], ridge=0)
    assert curve.train_error[:2].tolist() == [0, 0] and curve.test_error[1] == np.inf
    assert curve.gap[2] == pytest.approx(0.1 * 0.25 * 1.75 / 0.75)
    assert curve.gap[3] == pytest.approx(curve.asymptotic_gap[3], rel=1e-4)
    assert curve.asymptotic_bound[2] == pytest.approx(TASK[2] / 2)
    tiny = mean_field(Moments(*TASK), [100, 200, 800], ridge=1e-15)
    assert np.isfinite(tiny.test_error).all()
    np.testing.assert_allclose(tiny.test_error[::2], curve.test_error[::2], rtol=1e-9)


def test_singular_phi_and_several_outputs(rng):
    phi, j, t = TASK
    lift = np.linalg.qr(rng.normal(size=(260, 200)))[0]
    both = mean_field(Moments(lift @ phi @ lift.T, np.c_[lift @ j, 2 * lift @ j], 5 * t), [50, 230], ridge=0)
    assert both.width == 200
    np.testing.assert_allclose(both.test_error, 5 * mean_field(Moments(*TASK), [50, 230], ridge=0).test_error)


def test_best_ridge_is_the_bayesian_one():
    # With isotropic unit weights, the optimum is the noise variance at every size.
    np.testing.assert_allclose(mean_field(Moments(*TASK), [20, 200, 5000]).ridge, 0.1, rtol=1e-3)


def test_a_grid_costs_one_decomposition(monkeypatch):
    calls, eigh = [], np.linalg.eigh
    monkeypatch.setattr(np.linalg, "eigh", lambda matrix: calls.append(1) or eigh(matrix))
    moments = Moments(*TASK)
    grid = mean_field(moments, np.arange(10, 110)[:, None], ridge=np.logspace(-3, 2, 30))
    mean_field(moments, 10)
    assert grid.gap.shape == (100, 30) and len(calls) == 1


def test_sample_moments_warn(rng):
    with pytest.warns(UserWarning, match="too few"):
        assert "few-rows" in codes(mean_field(Moments.from_data(*sample(300, rng)), 1000))


@given(st.integers(0, 999), st.integers(1, 30), st.integers(1, 200), st.floats(-8, 4), st.floats(-12, 12))
def test_properties(seed, width, size, log_ridge, log_scale):
    rng = np.random.default_rng(seed)
    s, v, ridge, scale = np.exp(rng.normal(0, 3, width)), rng.normal(size=width), 10**log_ridge, 10**log_scale
    t = s @ v**2 + rng.exponential()
    moments = Moments(np.diag(s), s * v, t)
    curve, best = mean_field(moments, size, ridge=ridge), mean_field(moments, [size, size + 1])
    assert 0 <= curve.train_error <= curve.test_error and curve.kappa >= 1 - 1e-12
    assert curve.residual <= best.test_error[1] <= best.test_error[0] * (1 + 1e-7)
    assert best.test_error[0] <= curve.test_error * (1 + 1e-6)
    scaled = mean_field(Moments(np.diag(s) * scale**2, s * v * scale, t), size, ridge=ridge * scale**2)
    np.testing.assert_allclose(scaled.test_error, curve.test_error, rtol=1e-6)


@pytest.mark.parametrize(
    ("moments", "sizes", "ridge", "cause"),
    [
        ((np.ones((2, 3)), [1, 1], 1), 5, 1, "square"),
        ((np.eye(2), [1, 1, 1], 9), 5, 1, "j must have shape"),
        (([[1, 2], [0, 1]], [0, 0], 1), 5, 1, "symmetric"),
        (([[1, 2], [2, 1]], [0, 0], 1), 5, 1, "negative eigenvalues"),
        ((np.eye(2), [3, 3], 1), 5, 1, "more target power"),
        ((np.eye(2), [np.nan, 0], 1), 5, 1, "NaN"),
        (TASK, 0, 1, "sizes"),
        (TASK, 5, -1, "ridge"),
        (TASK, [5, 6], [1, 2, 3], "broadcast"),
    ],
)
def test_refusals(moments, sizes, ridge, cause):
    with pytest.raises(InputError, match=cause):
        mean_field(Moments(*moments), sizes, ridge=ridge)
