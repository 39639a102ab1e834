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


def test_rounding_never_makes_an_interval_look_like_a_tie():
    assert interval(0.0033, 0.0013, 0.0053, 0.005) == ("0.0033", "0.0013 to 0.0053")
    assert interval(0.003, 0.0013, 0.0047, 0.005) == ("0.003", "0.001 to 0.005")


def test_a_wide_interval_keeps_two_decimals():
    assert interval(0.044, -0.1, 0.188) == ("0.04", "−0.10 to 0.19")
