import json
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge, RidgeClassifier
from support import blobs, codes, linear, power_law_task

import gengap
from gengap import InputError, Moments, analyze, compare, mean_field
from gengap.theory.ridge import RidgeSystem
from gengap.theory.tail import fit_spectrum

forecast = partial(gengap.forecast, learner="ridge")


def with_intercept(phi, j, t):
    return Moments(phi, j, t, feature_mean=np.zeros(len(phi)), target_mean=0)


@pytest.mark.parametrize("alignment", [0, 0.5, -0.2])
def test_the_forecast_converges_to_the_theory(alignment, rng):
    # Only alignment 0 is the model that continues the tail; the others must converge too.
    s = np.arange(1, 151) ** -1.5
    v, misses = s**alignment, []
    moments = with_intercept(np.diag(s), s * v, s @ v**2 + 0.1)
    for rows in 60, 400, 4000:
        sizes, results = [4 * rows, 16 * rows], []
        for _ in range(10):
            x = rng.normal(size=(rows, 150)) * np.sqrt(s)
            y = x @ v + np.sqrt(0.1) * rng.normal(size=rows)
            results.append(forecast(x, y, sizes=sizes, split="random"))
        truth = mean_field(moments, sizes)
        misses.append(np.mean([abs(result.test_error / truth.test_error - 1) for result in results]))
    assert misses[0] > misses[1] > misses[2] and misses[2] < 0.03
    np.testing.assert_allclose(np.mean([result.gap for result in results], 0), truth.gap, rtol=0.25)
    paid = [
        mean_field(moments, sizes, ridge=result.ridge).test_error / truth.test_error for result in results
    ]
    assert np.max(paid) < 1.005


def coverage(task, sample, rows, level, rng):
    sizes = [4 * rows, 16 * rows]
    truth = mean_field(with_intercept(*task), sizes).test_error
    results = [forecast(*sample(rows, rng), sizes=sizes, level=level, split="random") for _ in range(100)]
    return np.mean([(result.low <= truth) & (truth <= result.high) for result in results])


def test_intervals_cover_near_their_level(rng):
    """The pilot's noise is the only doubt here. Gaussian errors do not need all of the allowance for skew."""
    assert 0.5 <= coverage(*power_law_task(5), 400, 0.6, rng) <= 0.8


@pytest.mark.parametrize("rows", [100, 400])
def test_intervals_cover_where_much_is_left_to_learn(rows, rng):
    """They allow for a theory that misses, and here it is exact."""
    assert coverage(*power_law_task(), rows, 0.9, rng) >= 0.84


def test_accuracy_matches_refitting():
    x, y = blobs(24_000, 150, 5)
    results = [forecast(x[part], y[part], sizes=[3200]) for part in np.split(np.arange(2000), 10)]
    truth = RidgeClassifier(results[0].ridge[0]).fit(x[:3200], y[:3200]).score(x[3200:], y[3200:])
    assert sum(r.accuracy_low[0] <= truth <= r.accuracy_high[0] for r in results) >= 7
    assert all(r.accuracy[0] > r.pilot_accuracy for r in results)


def test_unlabelled_rows_find_a_tail_that_the_pilot_cannot_see(rng):
    s = np.where(np.arange(400) < 120, 1.0, 1e-6)  # a cliff, beyond the pilot's 60 rows
    x = rng.normal(size=(3000, 400)) * np.sqrt(s)
    spectra = [fit_spectrum(RidgeSystem.from_rows(rows, rows[:, :1])) for rows in (x[:60], x)]
    alone, helped = (abs(spectrum.functions(np.array([1e-3]))[0][0] - 120) for spectrum in spectra)
    assert helped < alone and helped < 15
    y = x[:60].sum(1) + rng.normal(size=60)
    assert forecast(x[:60], y, unlabelled=x[60:]).test_error[0] != forecast(x[:60], y).test_error[0]


def test_the_assumed_tail_is_marked(rng):
    assert 100 < forecast(*power_law_task()[1](100, rng)).tail_from < 1600
    assert forecast(*linear(2000)).tail_from == np.inf


def test_labels_needed_inverts_the_forecast():
    data = blobs(200, 100, 4)
    result = forecast(*data, sizes=[900])
    for need in (
        result.labels_needed(squared_error=result.test_error[0]),
        result.labels_needed(accuracy=result.accuracy[0]),
    ):
        assert need.reachable and need.estimate == pytest.approx(900, rel=0.01) and need.low < 900 < need.high
    assert result.labels_needed(squared_error=1.5 * result.pilot_error).estimate < 200
    never = result.labels_needed(accuracy=0.999)
    assert (
        not never.reachable and never.estimate == np.inf and never.floor_low < never.floor < never.floor_high
    )
    assert "out of reach" in str(forecast(*data, target_error=0.001))


@settings(max_examples=25)
@given(
    st.integers(0, 99),
    st.integers(4, 80),
    st.integers(1, 120),
    st.sampled_from([0, 0.1, 30]),
    st.floats(-12, 12),
)
def test_properties(seed, rows, features, noise, log_scale):
    x, y = linear(rows, features, noise, seed)
    sizes = [2, rows, 10 * rows, 10**9]
    result = forecast(x, y, sizes=sizes)
    assert np.isfinite([result.low, result.high, result.ridge]).all()
    assert (result.low <= result.test_error).all() and (result.test_error <= result.high).all()
    assert (
        (np.diff(result.test_error) <= 0).all()
        and (result.gap >= 0).all()
        and (result.train_error >= 0).all()
    )
    assert (result.ridge_low <= result.ridge).all() and (result.ridge <= result.ridge_high).all()
    if noise:
        scaled = forecast(x * 10**log_scale, y, sizes=sizes)
        np.testing.assert_allclose(scaled.test_error, result.test_error, rtol=0.03)


def test_copies_count_once():
    x, y = linear(80, 100)
    twice = forecast(np.r_[x, x], np.r_[y, y], sizes=[500])
    assert "duplicates" in codes(twice) and twice.rows == 80
    assert twice.test_error == pytest.approx(forecast(x, y, sizes=[500]).test_error)


def test_groups_of_near_copies_count_as_one_row_each(rng):
    groups = np.arange(500) // 5
    ratios = []
    for seed in range(4):  # each forecast has the noise of its own subsets
        x, y = linear(100, 60, noise=2, seed=seed)
        near = x[groups] + 0.01 * rng.normal(size=(500, 60))
        grouped = forecast(near, y[groups], groups=groups, sizes=[2000])
        ratios.append(grouped.test_error / forecast(x, y, sizes=[400]).test_error)
    assert np.mean(ratios) == pytest.approx(1, rel=0.1)


def test_a_pilot_that_cannot_tell_says_so(rng):
    x, y = linear(100, 20)
    assert "cannot-tell" not in codes(forecast(x, y))
    for data in (x[:12], y[:12]), (x, np.ones(100)), (np.ones((100, 2)), y), (x, rng.normal(size=100)):
        result = forecast(*data)
        assert str(result).startswith("This pilot cannot tell") and np.isfinite(result.high).all()


def test_the_backtest_measures_what_the_theory_expects(rng):
    task, sample = power_law_task()
    backtest = analyze(sample(2400, rng), learner="ridge", backtest=True).forecast.backtest
    assert (
        backtest.pilot_rows == 300 and backtest.sizes.tolist() == [600, 1200, 2400] and backtest.covered.all()
    )
    np.testing.assert_allclose(
        backtest.measured, mean_field(with_intercept(*task), backtest.sizes).test_error, rtol=0.06
    )


def test_compare_finds_the_crossing_and_pairs_the_noise(rng):
    x, v = rng.normal(size=(800, 200)), np.r_[np.full(5, 2.0), np.full(195, 0.05)]
    y = x @ v + rng.normal(size=800)
    sets = {"narrow": x[:, :5], "wide": x, "narrow, blurred": x[:, :5] + 0.1 * rng.normal(size=(800, 5))}
    result, sizes = compare(sets, y, budget=20_000), np.arange(100, 3000)
    narrow, wide = (
        mean_field(with_intercept(np.eye(n), v[:n], v @ v + 1), sizes).test_error for n in (5, 200)
    )
    (crossing,) = [c for c in result.crossings if (c.before, c.after) == ("narrow", "wide")]
    assert crossing.size == pytest.approx(sizes[(wide < narrow).argmax()], rel=0.35)
    assert [one.name for one in result.ranking] == ["wide", "narrow", "narrow, blurred"]
    best, other = compare({name: sets[name] for name in ("narrow", "narrow, blurred")}, y).ranking
    assert other.clearly_worse and other.forecast.low < best.forecast.high


def test_commands(run):
    x, y = blobs(300, 30)
    np.savez("a.npz", X=x, y=y)
    np.savez("b.npz", X=x[:, 1:], y=y)
    np.save("more.npy", blobs(500, 30, seed=1)[0])
    words = (
        "forecast a.npz --sizes 600,1200 --target-accuracy 0.999 --unlabelled more.npy --backtest --report "
        "f.html --learner ridge"
    )
    printed = json.loads(run(*words.split(), "--json").stdout)
    assert (
        printed["sizes"] == [600, 1200] and printed["needed"][0]["estimate"] is None and printed["backtest"]
    )
    assert "a.npz should be best" in run("compare", "b.npz", "a.npz", "--report", "c.html").stdout


def test_refusals():
    x, y = linear(60)
    for call, cause in [
        (lambda: forecast(x, y, sizes=[1]), "sizes"),
        (lambda: forecast(x, y, sizes=[100.5]), "whole"),
        (lambda: forecast(x, y, backtest=True), "eighth"),
        (lambda: forecast(x, y, unlabelled=x[:, 1:]), "5 features"),
        (lambda: forecast(x, y).labels_needed(accuracy=0.9), "needs classes"),
        (lambda: forecast(x, y > 3).labels_needed(accuracy=85), "between 0 and 1"),
        (lambda: forecast(x, y).labels_needed(), "exactly one"),
        (lambda: compare({"a": x}, y), "at least two"),
        (lambda: compare({"a": (x, y), "b": (x[::-1], y[::-1])}), "same order"),
    ]:
        with pytest.raises(InputError, match=cause):
            call()


def test_the_forecast_gap_allows_for_errors_that_grow_with_leverage(rng):
    """With noise x³ on one Gaussian feature, Takeuchi's gap is 2(15 + 105)/P, not 2·15·2/P."""
    x = rng.normal(size=(200_000, 1))
    y = 10 * x[:, 0] + x[:, 0] ** 3 * rng.normal(size=len(x))
    assert forecast(x, y, sizes=[400_000]).gap[0] == pytest.approx(240 / 400_000, rel=0.3)


def test_accuracy_with_many_classes_follows_retraining(rng):
    centres = rng.normal(size=(60, 40)) * 0.65

    def draw(rows):
        y = rng.integers(60, size=rows)
        return centres[y] + rng.normal(size=(rows, 40)), y

    truth = RidgeClassifier(100).fit(*draw(4000)).score(*draw(5000))
    results = [forecast(*draw(500), sizes=[4000]) for _ in range(8)]
    assert truth > 0.1 + np.mean([result.pilot_accuracy for result in results])
    assert sum(r.accuracy_low[0] < truth < r.accuracy_high[0] for r in results) >= 6
    assert all(result.labels_needed(accuracy=truth - 0.05).low < 4000 for result in results)


@pytest.mark.parametrize(("rows", "too_few"), [(400, True), (4000, False)])
def test_a_backtest_that_misses_says_so(rows, too_few):
    """The learner only guesses until it has over a sixth of the rows, which no forecast could know."""

    def train(x, y):
        return lambda new: (new[:, 0 if len(y) > rows / 6 else 1] > 0) * 1

    x = np.random.default_rng(0).normal(size=(rows, 2))
    result = forecast(x, (x[:, 0] > 0) * 1, learner=train, backtest=True)
    assert result.backtest.missed and result.backtest.too_few_rows == too_few
    assert "backtest-missed" in codes(result) and ("too few" in result.backtest.verdict) == too_few


def test_a_forecast_with_groups_counts_them(rng):
    x, y = linear(300, 30)
    groups = np.arange(300) // 5
    result = forecast(x, y, groups=groups, sizes=[1200], cost_per_label=2)
    assert (result.pilot_groups, result.groups.tolist(), result.cost.tolist()) == (60, [240], [1800])
    assert result.at([600]).groups.tolist() == [120]
    assert result.labels_needed(score=result.score[0]).groups == pytest.approx(240, rel=0.03)
    assert "1,200 labelled rows from 240 groups" in " ".join(str(result).split())


def shifted_pilot(by, rng, folder):
    """The test rows' labels are `by` higher."""
    weights = rng.normal(size=100) / 10
    x = rng.normal(size=(1300, 100))
    y = x @ weights + 0.5 * rng.normal(size=1300) + by * (np.arange(1300) >= 300)
    np.savez(folder / "pilot.npz", X_train=x[:300], y_train=y[:300], X_test=x[300:], y_test=y[300:])
    return folder / "pilot.npz"


@pytest.mark.parametrize("learner", ["ridge", Ridge(30)], ids=["theory", "refits"])
def test_more_of_the_same_rows_do_not_mend_a_shift(learner, rng, tmp_path):
    """With unlimited rows the error is the noise's 0.25, and the shift's 4."""
    result = forecast(shifted_pilot(2, rng, tmp_path), learner=learner, metric="squared_error", sizes=[10**6])
    assert result.shift_cost == pytest.approx(4, rel=0.12)
    assert result.score[0] > max(result.shift_cost, result.pilot_score - 0.45)
    assert "will not mend that" in " ".join(str(result).split())


def test_a_test_set_like_the_training_rows_is_no_shift(rng, tmp_path):
    assert forecast(shifted_pilot(0, rng, tmp_path)).shift_cost is None


def test_more_rows_do_not_mend_a_drift(rng):
    """The relation turns with time, so later rows never become as easy as shuffled ones."""
    x = rng.normal(size=(1200, 2))
    turn = np.linspace(0, 2.5, 1200)
    y = x[:, 0] * np.cos(turn) + x[:, 1] * np.sin(turn) + 0.1 * rng.normal(size=1200)
    result = forecast(x, y, time=np.arange(1200), metric="squared_error", sizes=[10**6])
    assert result.score[0] > result.shift_cost > 0.4 * result.pilot_score


def test_the_command_plans_with_odds_and_prices(run):
    x, y = blobs(300, 30)
    np.savez("a.npz", X=x, y=y)
    words = (
        "forecast a.npz --learner ridge --target-error 0.5 --chance 0.8 --cost-per-label 2 --sizes 900 --json"
    )
    printed = json.loads(run(*words.split()).stdout)
    assert (printed["cost"], printed["needed"][0]["chance"]) == ([1200], 0.8)
