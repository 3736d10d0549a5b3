import json

import numpy as np
import pytest
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import blobs, codes, linear, refitted_residuals

import gengap
from gengap import InputError, analyze


@pytest.mark.parametrize("features", [6, 300])
@pytest.mark.parametrize("standardize", [False, True])
def test_errors_equal_scikit_learns(features, standardize):
    x, y = linear(160, features)
    x *= np.linspace(0.1, 30, features)
    model = make_pipeline(StandardScaler(with_std=standardize), Ridge(2.5)).fit(x[:100], y[:100])
    losses = (model.predict(x) - y) ** 2
    measured = analyze((x[:100], y[:100]), (x[100:], y[100:]), ridge=2.5, standardize=standardize).measured
    assert measured.train_error == pytest.approx(losses[:100].mean(), rel=1e-8)
    assert measured.test_error == pytest.approx(losses[100:].mean(), rel=1e-8)
    assert measured.gap == measured.test_error - measured.train_error


def test_classes_are_one_hot_targets():
    x, y = blobs()
    result = analyze((x, np.array(["ant", "bee", "cat"])[y]), ridge=1)
    residuals = refitted_residuals(x, np.eye(3)[y], 1)
    assert result.classes == ("ant", "bee", "cat")
    assert result.measured.test_error == pytest.approx((residuals**2).sum(1).mean(), rel=1e-8)
    assert result.measured.accuracy == np.mean((np.eye(3)[y] - residuals).argmax(1) == y)


@pytest.mark.parametrize("scale", [1e-4, 1, 1e4])
def test_the_ridge_is_as_good_as_a_fine_search(scale):
    x, y = linear(80, 40, noise=3)
    search = RidgeCV(np.logspace(-12, 12, 2000)).fit(x * scale, y)
    result = analyze((x * scale, y))
    assert result.measured.test_error == pytest.approx(-search.best_score_, rel=1e-4)
    assert result.ridge == pytest.approx(search.alpha_, rel=0.05)


@pytest.mark.parametrize(("offset", "scale"), [(1e8, 1), (0, 1e12), (0, 1e-12)])
@pytest.mark.parametrize("features", [6, 200])
def test_offset_and_scale_change_nothing(offset, scale, features):
    x, y = linear(features=features)
    moved, plain = analyze((x * scale + offset, y)), analyze((x, y))
    assert moved.measured.test_error == pytest.approx(plain.measured.test_error, rel=1e-6)
    assert moved.ridge == pytest.approx(plain.ridge * scale**2, rel=1e-2)


def test_the_theory_describes_gaussian_data():
    result = analyze(linear(4000, 40, noise=2))
    theory = result.theory
    assert theory.many_rows and theory.width == 41 and result.curve.agrees
    assert theory.residual == pytest.approx(4, rel=0.06)
    assert theory.asymptotic_gap.value == pytest.approx(2 * 4 * 41 / 4000, rel=0.06)
    assert all(
        e.agrees and e.assumptions_met
        for e in (theory.mean_field, theory.asymptotic_gap, theory.asymptotic_bound)
    )
    assert result.spectrum.target_share.sum() == pytest.approx(
        1 - result.measured.train_error / theory.target_variance, rel=1e-3
    )


def test_the_leverage_correction_matches_simulated_gaps(rng):
    def sample(rows):
        x = rng.normal(size=(rows, 10)) * rng.choice([0.3, 2], (rows, 1), p=[0.7, 0.3])
        return x, np.linalg.norm(x, axis=1) * rng.normal(size=rows)

    # The best predictor is 0, so a fit's gap is its excess test error plus what it gains in training.
    variance, gaps = 0.7 * 0.09 + 0.3 * 4, []
    for _ in range(300):
        x, y = sample(2000)
        fit = Ridge(0).fit(x, y)
        gaps.append(
            variance * fit.coef_ @ fit.coef_ + fit.intercept_**2 + np.mean(y**2 - (fit.predict(x) - y) ** 2)
        )
    theories = [analyze(sample(2000), ridge=0).theory for _ in range(8)]
    assert np.mean([t.leverage_corrected.value for t in theories]) == pytest.approx(np.mean(gaps), rel=0.12)
    assert not any(t.asymptotic_gap.agrees or t.asymptotic_gap.assumptions_met for t in theories)


def test_wide_data_has_no_equation_10():
    theory = analyze(linear(40, 100)).theory
    assert theory.residual is None and theory.asymptotic_gap.value is None and not theory.many_rows


def test_groups_are_held_out_whole(rng):
    x, y = linear(90)
    groups = rng.integers(12, size=90)
    result = analyze((x, y), groups=groups, ridge=0.3)
    assert result.measured.method == "leave-group-out"
    assert result.measured.test_error == pytest.approx(np.mean(refitted_residuals(x, y, 0.3, groups) ** 2))


def test_every_row_twice():
    x, y = linear(60, 100)
    twice, once = analyze((np.r_[x, x], np.r_[y, y])), analyze((x, y))
    assert "duplicates" in codes(twice) and "duplicates" not in codes(once)
    assert twice.measured.test_error == pytest.approx(once.measured.test_error, rel=1e-6)


def test_discrete_rows_that_coincide_are_not_duplicates(rng):
    x = rng.integers(3, size=(900, 4))
    for y in x.sum(1) + rng.integers(3, size=900), x[:, 0] * x[:, 1]:
        assert not codes(analyze((x[:600], y[:600]), (x[600:], y[600:]), task="regression"))
    y = x.sum(1) + rng.integers(3, size=900)
    assert "duplicates" in codes(analyze((np.r_[x, x], np.r_[y, y])))


def test_leakage_is_counted():
    x, y = linear()
    (caution,) = analyze((x[:100], y[:100]), (x[93:], y[93:])).warnings
    assert caution.code == "leakage" and caution.message.startswith("7 of 27")


def test_sorted_rows_give_the_same_result():
    x, y = blobs(600)
    ordered, mixed = analyze((x[y.argsort()], np.sort(y))), analyze((x, y))
    assert codes(ordered) == {"sorted-rows"}
    assert ordered.measured.test_error == pytest.approx(mixed.measured.test_error)
    np.testing.assert_allclose(ordered.curve.measured.test_error, mixed.curve.measured.test_error, rtol=0.15)


def test_heavy_tails_are_named_and_widen_the_interval():
    x, y = linear(400)
    y[123] += 40
    result = analyze((x, y))
    assert "123" in next(c.message for c in result.warnings if c.code == "heavy-tails")
    assert result.measured.test_error_interval.high > 2 * result.measured.test_error


def awkward_cases():
    x, y = linear(100)
    return {
        "few-rows": (x[:4], y[:4]),
        "constant-target": (x, np.full(100, 0.1)),
        "constant-features": (np.full((100, 3), 0.1), y),
        "redundant-features": (np.c_[x, x[:, 0] + x[:, 1], np.ones(100)], y),
        "rare-classes": (x, np.r_[2, y[1:] > 3].astype(int)),
    }


@pytest.mark.parametrize("code", awkward_cases())
@pytest.mark.parametrize("ridge", ["auto", 0])
def test_awkward_data_gets_a_warning_and_no_nan(code, ridge, tmp_path):
    result = analyze(awkward_cases()[code], ridge=ridge)
    assert code in codes(result)
    assert np.isfinite([result.measured.gap, *result.curve.measured.test_error]).all()
    result.to_html(tmp_path / "page.html")
    assert code in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize("ridge", [0, 1e-15])
def test_no_ridge_at_the_peak_is_named(ridge):
    result = analyze(linear(41, 40), ridge=ridge)
    assert "interpolation-peak" in codes(result) and np.isfinite(result.measured.test_error)


def test_integer_labels_announce_the_task():
    x, y = blobs()
    assert "so this is classification" in analyze((x, y)).notes[0]
    assert analyze((x, y), task="regression").outputs == 1
    assert analyze((x, (x[:, 0] * 100).astype(int))).task == "regression"


def test_streaming_passes_equal_cached_ones(monkeypatch):
    data = linear(700)
    cached = analyze(data)
    monkeypatch.setattr("gengap.learners.ridge.solver.CACHED_CELLS", 0)
    monkeypatch.setattr("gengap.rows.base.BATCH_CELLS", 300)
    assert analyze(data).measured.gap == pytest.approx(cached.measured.gap, rel=1e-9)


def test_views():
    result = analyze(linear())
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["measured"]["gap"] == result.measured.gap
    assert str(result).startswith("Ridge regression has a squared error of")
    assert "<svg" in result._repr_html_() and result.plot().axes[0].get_xlabel().startswith("Squared error")
    assert all(hasattr(gengap, name) for name in gengap.__all__)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"ridge": -1}, "ridge"),
        ({"ridge": "best"}, "ridge"),
        ({"task": "ranking"}, "task"),
        ({"level": 90}, "level"),
        ({"missing": "zero"}, "missing"),
        ({"groups": np.zeros(120)}, "2 groups"),
        ({"groups": np.zeros(5)}, "one for each row"),
        ({"test": linear(features=5)}, "5 features"),
        ({"test": (linear()[0], ["a"] * 120)}, "not of the kind"),
    ],
)
def test_refusals(arguments, cause):
    with pytest.raises(InputError, match=cause):
        analyze(linear(), **arguments)
