import numpy as np
import pytest
from scipy import stats

from omigauge.analysis.chance import SPREAD_WITHIN, chance_of_gains

ERROR = 0.1 * SPREAD_WITHIN * np.sqrt(1 / 25 + 1 / 4)


def test_the_chance_against_one_baseline_is_the_power_of_the_corrected_t_test():
    power = stats.norm.cdf(0.15 / ERROR - stats.t.ppf(0.975, 24))
    chance = chance_of_gains(np.array([0.15]), np.array([[0.01]]), 0.005)
    assert chance == pytest.approx(power, abs=0.02)


def test_chances_against_independent_baselines_multiply():
    gain = ERROR * stats.t.ppf(0.975, 24)
    assert chance_of_gains(np.full(2, gain), 0.01 * np.eye(2), 0) == pytest.approx(0.25, abs=0.02)


def test_a_sure_gain_inside_the_margin_is_never_shown():
    assert chance_of_gains(np.array([0.002]), np.array([[1e-8]]), 0.005) == 0
