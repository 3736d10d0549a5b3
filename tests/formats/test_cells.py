from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gengap.formats import cells

DAYS = ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%y", "%d-%b-%y", "%d%b%Y", "%B %d, %Y", "%a, %d %b %Y"]
DAYS += ["%b-%d-%Y", "%dth of %B %Y"]
CLOCKS = [" %H:%M:%S", "T%H:%M:%S.%fZ", ", %I:%M:%S %p", " %H:%M:%S UTC", "T%H%M%S"]
MOMENTS = st.datetimes(datetime(1970, 1, 2), datetime(2045, 12, 30)).map(
    lambda one: one.replace(microsecond=0, tzinfo=UTC)
)


def seconds(text, order="dmy"):
    return cells.parse_dates(pa.array([text, None], pa.large_string()), order)[0] * cells.YEAR_SECONDS


@pytest.mark.parametrize("day", DAYS)
@given(MOMENTS, st.sampled_from(CLOCKS))
def test_a_printed_moment_is_read_back(day, moment, clock):
    expected = (moment - cells.EPOCH).total_seconds()
    assert seconds(moment.strftime(day + clock)) == pytest.approx(expected, abs=1e-3)


@given(MOMENTS, st.integers(-48, 56))
def test_a_zones_offset_is_taken_off(moment, quarters):
    local = moment.astimezone(timezone(timedelta(minutes=15 * quarters)))
    assert seconds(local.isoformat()) == pytest.approx((moment - cells.EPOCH).total_seconds(), abs=1e-3)


def test_the_order_settles_day_and_month():
    assert seconds("03/02/2000", "dmy") == pytest.approx(33 * 86400)
    assert seconds("03/02/2000", "mdy") == pytest.approx(61 * 86400)


@pytest.mark.parametrize(
    "text", ["2023-02-30", "01/13/2024", "1.2.3", "10.0.0.1", "May 2024", "2024-01-01 25:00", "today", ""]
)
def test_what_is_no_date(text):
    assert np.isnan(seconds(text))


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["12:34", None], [754, np.nan]),
        (["1:02:10.5"], [3730.5]),
        (["1:02", "1:02:10"], None),
        (["2 days 00:00:05", "1 day, 0:01:00", "0:00:01"], [172805, 86460, 1]),
    ],
)
def test_clock_times(texts, expected):
    np.testing.assert_equal(cells.parse_clock(pa.array(texts)), expected)


@pytest.mark.parametrize("years", [range(1964, 1974), range(1930, 2006), range(2026, 2056), [1970, 2024]])
def test_years_of_two_digits_stay_in_their_order(years):
    found = cells.parse_dates(pa.array([f"15/03/{year % 100:02}" for year in years]), "dmy")
    assert (2000 + np.floor(found)).tolist() == list(years)
