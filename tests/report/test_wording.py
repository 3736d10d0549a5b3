import pytest

from gengap.report.scores import Scale
from gengap.report.wording import at_most, number


@pytest.mark.parametrize(
    ("value", "written"),
    [(0.12345, "0.123"), (2460.4, "2,460"), (634_457_151, "634,000,000"), (6.38e9, "6,380,000,000")],
)
def test_numbers_have_no_more_digits_than_mean_something(value, written):
    assert number(value) == written


def test_a_large_bound_is_rounded_up():
    assert at_most(634_457_151) == "635,000,000"


def test_a_gap_that_rounds_to_zero_has_no_sign():
    assert Scale.of("accuracy").difference(-1e-5) == "0.0"
