"""Means over replicates, with their Monte Carlo errors."""

from dataclasses import dataclass
from functools import lru_cache
from math import nan, sqrt

import numpy as np
from scipy import special

from omigauge.arrays import Floats

# Two routes to the same fit differ by rounding, with a tiny error that must not pass for evidence.
ROUNDING = 1e-9


@dataclass(frozen=True)
class Estimate:
    mean: float
    sd: float
    count: int
    mcse: float

    @property
    def low(self) -> float:
        return self.mean - t_quantile(self.count - 1) * self.mcse

    @property
    def high(self) -> float:
        return self.mean + t_quantile(self.count - 1) * self.mcse


def estimate(values: Floats, overlap: float = 0.0) -> Estimate:
    """The mean of the values that are not NaN, with variance (1/J + overlap) · s².

    `overlap` is n_test / n_train for splits of one data set (Nadeau and Bengio, 2003), and 0 for
    independent replicates.
    """
    values = values[~np.isnan(values)]
    count = len(values)
    mean = float(values.sum()) / count if count else nan
    if count < 2:
        return Estimate(mean, nan, count, nan)
    values -= mean
    sd = sqrt(float(np.square(values).sum()) / (count - 1))
    return Estimate(mean, sd, count, sd * sqrt(1 / count + overlap))


@lru_cache(maxsize=1024)
def t_quantile(df: int, tail: float = 0.025) -> float:
    return float(-special.stdtrit(df, tail)) if df > 0 else nan
