"""The chance that `compare`, on one data set of a given size, finds a gain."""

from functools import lru_cache

import numpy as np

from omigauge.analysis.estimates import t_quantile
from omigauge.arrays import Floats
from omigauge.model.streams import generator
from omigauge.study.real import OUTER_FOLDS

SPLITS = 25  # as `compare` has by default
TRAINING_SHARE = 1 - 1 / OUTER_FOLDS
DRAWS = 4000
# Folds of one data set share their training rows, so they spread less than independent folds do.
# In simulation the ratio ran from 0.80 to 0.96.
SPREAD_WITHIN = 0.87


def chance_of_gains(gains: Floats, covariance: Floats, margin: float) -> float:
    """`gains` are those expected over each baseline, and `covariance` theirs on one held-out fold.

    With s their spread over folds, `compare` gives each mean gain the standard error
    s·√(1/25 + 1/4). Taking that as its true error too, this is the chance that every interval lies
    above 0, and that the one against the best baseline does not lie inside the margin.
    """
    if not (np.isfinite(gains).all() and np.isfinite(covariance).all()):
        return np.nan
    covariance = covariance * SPREAD_WITHIN**2 * (1 / SPLITS + 1 / (OUTER_FOLDS - 1))
    values, axes = np.linalg.eigh(covariance)
    found = gains + _standard(len(gains)) @ (axes * np.sqrt(np.maximum(values, 0)) @ axes.T)
    reach = t_quantile(SPLITS - 1) * np.sqrt(np.diag(covariance))
    return float(np.mean(((found - reach > 0) & (found + reach > margin)).all(axis=1)))


@lru_cache
def _standard(columns: int) -> Floats:
    half = generator(0, "chance").standard_normal((DRAWS // 2, columns))
    return np.vstack([half, -half])
