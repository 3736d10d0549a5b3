"""The next period's length: how it is read, chosen, and cut from the rows."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gengap import InputError
from gengap.formats.cells import EPOCH, YEAR_SECONDS
from gengap.rows.base import ArrayRows
from gengap.samples.horizon import Horizon
from gengap.samples.samples import Samples
from gengap.samples.time_split import TimeSplit


def dates(count, step="D", start="2021-01-01"):
    moments = pd.date_range(start, periods=count, freq=step, tz="UTC")
    return (moments - EPOCH).total_seconds().to_numpy() / YEAR_SECONDS


def period_rows(times, horizon=None, is_date=True, kept=slice(None), name="when"):
    split = TimeSplit.of(times, (name,), is_date, horizon)
    samples = Samples("rows", ArrayRows(np.zeros((len(times[kept]), 1))), times=times[kept], split=split)
    return [len(fold.test) for fold in split.folds(samples, np.random.default_rng(0))]


@pytest.mark.parametrize(
    ("words", "values"),
    [
        ("30 days", ["30D", "30d", " 30 Days ", "30-day", timedelta(30), pd.Timedelta("30D")]),
        ("6 months", ["6 months", "6M", "6MS", "6mo", np.timedelta64(6, "M")]),
        ("90 minutes", ["90min", timedelta(hours=1.5), np.timedelta64(5400 * 10**9, "ns")]),
        ("1.5 years", ["1.5y"]),
        ("1 week", ["week", "W", "1 weeks"]),
        ("1,500 rows", [1500, 1500.0, np.int64(1500), "1500", "1,500 rows"]),
    ],
)
def test_a_horizon_is_read_as_people_write_it(words, values):
    assert {str(Horizon.read(value)) for value in values} == {words}


@pytest.mark.parametrize(
    "value",
    ["", "soon", "rows", "6m", "5ms", "1,5 years", "-3D", "0D", 0, -5, 0.2, np.nan, True, "2024-01-01", [30]],
)
def test_a_horizon_that_is_no_length_is_refused(value):
    with pytest.raises(InputError, match="positive duration"):
        Horizon.read(value)


@pytest.mark.parametrize(
    ("times", "horizon", "is_date", "cause"),
    [
        (np.arange(300.0), "30D", False, "'when' holds no dates"),
        (dates(300), "1 year", True, "too few to train on. Give a shorter one, such as 2 months"),
        (dates(300), 280, True, "too few to train on"),
        (dates(60, "MS"), "1 week", True, "about 1 month apart"),
        (np.repeat(np.arange(2010.0, 2020), 40), 2, False, "about 40 rows share each time"),
    ],
)
def test_a_horizon_that_the_rows_cannot_measure_is_refused(times, horizon, is_date, cause):
    with pytest.raises(InputError, match=cause):
        TimeSplit.of(times, ("when",), is_date, horizon)


@pytest.mark.parametrize(
    ("times", "default"),
    [
        (dates(1826), "1 year"),
        (dates(1000), "6 months"),
        (dates(24 * 35, "h"), "1 week"),
        (np.repeat(dates(3, "YS"), 50), "1 year"),
        (np.r_[dates(1, start="1900"), dates(300), dates(1, start="2099"), -np.inf], "2 months"),
    ],
)
def test_the_default_is_the_round_length_nearest_a_fifth_of_the_span(times, default):
    assert str(TimeSplit.of(times, is_date=True).horizon) == default


def test_each_period_is_as_long_as_the_horizon():
    assert period_rows(np.repeat(dates(400), 3), "30D") == [90] * 6
    assert period_rows(np.repeat(dates(60, "MS"), 10), "6 months") == [60] * 6
    assert period_rows(np.repeat(dates(60, "ME"), 50), "30D") == [50] * 6
    assert period_rows(np.repeat(dates(200, "B"), 10), "1 week") == [50] * 6
    assert period_rows(np.arange(1000.0), is_date=False) == [200] * 4


def test_a_column_that_is_named_by_its_unit_takes_a_duration():
    assert period_rows(np.repeat(np.arange(2010.0, 2020), 40), "2 years", False, name="Year") == [80] * 4
    assert period_rows(np.repeat(np.arange(100.0), 10), "28D", False, name="week_number") == [40] * 6
    with pytest.raises(InputError, match="holds no dates"):
        period_rows(np.arange(365.0), "1 month", False, name="day_of_year")


def test_short_periods_are_more():
    assert period_rows(dates(700), "7D") == [7] * 24


def test_a_horizon_in_rows_shrinks_with_a_subset():
    assert period_rows(np.arange(4000.0), 400, False, slice(None, None, 4)) == [100] * 6


@given(st.lists(st.integers(0, 4000) | st.just(-np.inf), min_size=4, max_size=60), st.booleans())
def test_any_two_times_give_a_period_with_rows_before_it(days, is_date):
    rows = period_rows(np.array(days) / 365.25, is_date=is_date)
    assert bool(rows) == (len(set(days)) > 1)
    assert all(rows) and sum(rows) < len(days)
