"""The measurement of a candidate from losses alone, against simulation."""

import numpy as np
import pytest

from gengap.samples.candidates.losses import on_groups, on_order


@pytest.mark.parametrize(("groups", "rate"), [(5, 0.1), (5, 0.004), (300, 0.02), (40, None)])
def test_independent_losses_seldom_seem_to_depend_on_anything(groups, rate, rng):
    alarms = 0
    for _ in range(150):
        losses = rng.random(600) < rate if rate else rng.lognormal(0, 1.5, 600)
        values = rng.integers(groups, size=600)
        alarms += on_groups(losses, values, None).is_clear + on_order(losses, values * 1.0, None).is_clear
    assert alarms <= 5


def test_the_share_is_the_correlation_within_groups(rng):
    groups = rng.integers(2000, size=20_000)
    found = on_groups(rng.normal(size=2000)[groups] + 2 * rng.normal(size=20_000), groups, None)
    assert found.is_clear and found.share == pytest.approx(0.2, abs=0.02)


def test_a_hard_class_is_no_dependence(rng):
    groups = rng.integers(40, size=2000)
    losses = rng.random(2000) < 0.4 * (groups % 2)
    assert on_groups(losses, groups, None).is_clear and not on_groups(losses, groups, groups % 2).is_clear


def test_a_quantity_is_no_grouping(rng):
    ages = rng.integers(60, size=3000)
    losses = rng.random(3000) < ages / 100
    assert not on_groups(losses, ages, None, is_number=True).is_clear
    assert on_groups(losses, rng.permutation(60)[ages], None, is_number=True).is_clear


@pytest.mark.parametrize(
    "rate", [lambda t: 0.3 * t, lambda t: 0.05 + 0.5 * (t > 0.97), lambda t: t * (1 - t)]
)
def test_a_trend_a_late_turn_and_a_hump_are_found(rate, rng):
    times = rng.random(2000)
    assert on_order(rng.random(2000) < rate(times), times, None).is_clear


def test_groups_that_each_have_one_date_are_no_drift(rng):
    groups = np.arange(1500) // 15
    losses = rng.random(1500) < rng.beta(0.2, 0.8, 100)[groups]
    assert on_order(losses, groups * 1.0, None).is_clear
    assert not on_order(losses, groups * 1.0, None, [groups]).is_clear
