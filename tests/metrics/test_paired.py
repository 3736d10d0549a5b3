from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from gengap.metrics import find
from gengap.metrics.paired import difference
from gengap.metrics.scores import Need, Prediction, Scores
from gengap.metrics.table import ACCURACY


def two_models(rows, skills, rng, need=Need.RANKS, clusters=None):
    y = np.arange(rows) % 3 // 2
    shared = rng.normal(size=rows)
    for skill in skills:
        own = rng.normal(size=rows) if clusters is None else rng.normal(size=rows)[clusters]
        odds = skill * (2 * y - 1) + shared + 0.6 * own
        prediction = Prediction.of_probabilities(special.expit(np.c_[-odds, odds]))
        yield replace(Scores.of(prediction, y, need), clusters=clusters)


def test_error_rates_get_mcnemars_exact_test(rng):
    first, second = two_models(300, (1.2, 1), rng)
    gained, lost = (first.correct & ~second.correct).sum(), (second.correct & ~first.correct).sum()
    found = difference(ACCURACY, first, second, 0.9)
    assert found.p_value == pytest.approx(stats.binomtest(gained, gained + lost).pvalue)
    assert found.value == pytest.approx((gained - lost) / 300)


def test_the_test_over_groups_counts_every_choice_of_signs(rng):
    clusters = np.arange(240) // 20
    first, second = two_models(240, (1.5, 1), rng, clusters=clusters)
    gains = np.bincount(clusters, 1.0 * first.correct - second.correct)
    totals = np.array(list(product((-1, 1), repeat=12))) @ gains
    assert difference(ACCURACY, first, second, 0.9).p_value == pytest.approx(
        np.mean(abs(totals) >= abs(gains.sum()))
    )


def test_auc_agrees_with_delongs_test(rng):
    first, second = two_models(900, (1, 0.9), rng)
    inside = first.truth == 1
    wins = [one.ranks[inside, 1][:, None] > one.ranks[~inside, 1] for one in (first, second)]
    gains = 1.0 * wins[0] - wins[1]
    error = np.sqrt(gains.mean(1).var(ddof=1) / 300 + gains.mean(0).var(ddof=1) / 600)
    found = difference(find("roc_auc").for_targets(first.truth, positive=1), first, second, 0.9)
    assert found.p_value == pytest.approx(2 * stats.norm.sf(abs(gains.mean()) / error), abs=0.003)


@pytest.mark.parametrize("name", ["accuracy", "f1", "roc_auc", "log_loss"])
@pytest.mark.parametrize("clusters", [None, np.arange(240) // 8])
def test_equal_models_are_seldom_told_apart(name, clusters, rng):
    metric = replace(find(name), positive=1)
    pairs = (two_models(240, (1, 1), rng, metric.need, clusters) for _ in range(150))
    assert np.mean([difference(metric, *pair, 0.8).verdict != "too close" for pair in pairs]) < 0.27


@settings(max_examples=40)
@given(st.integers(0, 999), st.integers(3, 90), st.sampled_from(["accuracy", "f1", "roc_auc", "log_loss"]))
def test_swapping_the_models_mirrors_the_answer_and_the_interval_agrees_with_the_verdict(seed, rows, name):
    metric = replace(find(name), positive=1)
    first, second = two_models(rows, (2, 0.5), np.random.default_rng(seed))
    there, back = difference(metric, first, second, 0.9), difference(metric, second, first, 0.9)
    assert (there.low, there.value, there.high) == pytest.approx((-back.high, -back.value, -back.low))
    assert there.low <= there.value <= there.high
    assert there.low <= 0 <= there.high if there.verdict == "too close" else there.low * there.high >= 0


def test_the_rows_needed_settle_it_about_four_times_in_five(rng):
    def pair(rows, gained, lost):
        y = np.zeros(rows, int)
        return [Scores(y, y, labels=1 * wrong) for wrong in (lost, gained)]

    rows = np.arange(200)
    needed = int(difference(ACCURACY, *pair(200, rows < 12, rows >= 192), 0.9).rows_needed)
    draws = (pair(needed, draw < 0.06, draw >= 0.96) for draw in rng.random((200, needed)))
    assert 0.72 < np.mean([difference(ACCURACY, *one, 0.9).verdict == "better" for one in draws]) < 0.92


def test_a_users_function_gets_a_paired_bootstrap(rng):
    first, second = two_models(600, (1.2, 1), rng, Need.NOTHING)
    own = find(lambda y, guess: np.mean(y == guess)).for_targets(first.truth)
    ours, theirs = (difference(metric, first, second, 0.9) for metric in (own, ACCURACY))
    assert (ours.low, ours.high) == pytest.approx((theirs.low, theirs.high), abs=0.004)
