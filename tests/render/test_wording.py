from math import nan

import pytest

from omigauge.render.wording import fixed, interval, places


@pytest.mark.parametrize(("error", "text"), [(0.03, "0.12"), (0.004, "0.123"), (0.0005, "0.1235")])
def test_a_mean_is_rounded_to_its_error(error, text):
    assert fixed(0.123456, places(error)) == text


def test_rounding_never_hides_which_side_of_zero_an_interval_ends():
    assert interval(0.05, 0.002, 0.098) == ("0.050", "0.002 to 0.098")
    assert interval(0.05, -0.002, 0.102) == ("0.050", "−0.002 to 0.102")


def test_what_is_missing_is_a_dash():
    assert interval(nan, nan, nan) == ("–", "–")
