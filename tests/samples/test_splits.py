"""Every split keeps its promise, whatever the rows."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gengap.metrics.scores import Scores
from gengap.metrics.table import ACCURACY, ERROR
from gengap.rows.base import ArrayRows
from gengap.samples.fixed_splits import CrossedGroups
from gengap.samples.samples import Samples
from gengap.samples.splits import GroupSplit, RandomSplit
from gengap.samples.targets import Targets
from gengap.samples.time_split import TimeSplit

KEYS = st.lists(st.integers(0, 12), min_size=30, max_size=80).filter(lambda keys: len(set(keys)) > 3)


def samples_of(rows, **fields):
    return Samples("rows", ArrayRows(np.zeros((rows, 1))), targets=Targets(np.zeros((rows, 1))), **fields)


def every_fold(samples):
    rng = np.random.default_rng(0)
    return [*samples.split.folds(samples, rng), *samples.split.subsets(samples, 2, rng)]


@given(st.integers(4, 60))
def test_random_folds_hold_each_row_out_once(rows):
    folds = RandomSplit().folds(samples_of(rows), np.random.default_rng(0))
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(rows))


@given(KEYS)
def test_no_group_is_on_both_sides(keys):
    groups = np.array(keys)
    for fold in every_fold(samples_of(len(keys), groups=groups, split=GroupSplit())):
        assert not set(groups[fold.train]) & set(groups[fold.test])


@given(KEYS)
def test_every_scored_row_is_later_than_every_training_row(keys):
    times = np.array(keys, float)
    for fold in every_fold(samples_of(len(keys), times=times, split=TimeSplit())):
        assert times[fold.train].max() < times[fold.test].min()


def test_crossed_groups_share_neither_kind(rng):
    shops, customers = rng.integers(9, size=600), rng.integers(40, size=600)
    samples = samples_of(600)
    split = CrossedGroups.crossing(["shop", "customer"], [shops, customers], samples)
    folds = list(split.folds(samples, rng))
    assert sum(len(fold.test) for fold in folds) == 600
    for fold in folds:
        for keys in shops, customers:
            assert not set(keys[fold.train]) & set(keys[fold.test])


@pytest.mark.parametrize(("drift", "jumps"), [(0, 0), (0.2, 0), (0, 0.3)])
def test_the_interval_covers_the_next_period(drift, jumps, rng):
    covered = []
    windows = np.repeat(np.arange(6), 150)
    for _ in range(300):
        levels = np.exp(np.cumsum(drift * rng.normal(size=7)) + jumps * rng.normal(size=7))
        losses = levels[1 + windows] * rng.exponential(size=len(windows))
        found = TimeSplit().estimate(ERROR, Scores(np.zeros((900, 1)), losses, folds=windows), 0.9)
        covered.append(found.low <= levels[0] <= found.high)
    assert np.mean(covered) >= 0.85


def test_periods_with_no_mistake_leave_room_for_some():
    truth = np.arange(600) % 2
    held = Scores(truth, np.zeros(600), labels=truth, folds=np.arange(600) // 100)
    found = TimeSplit().estimate(ACCURACY, held, 0.9)
    assert found.loss == 0
    assert 0.01 < found.high < 0.3
