"""Held-out scores. A study calls them millions of times, so they validate nothing."""

import numpy as np

from omigauge.arrays import Floats, Ints


def mse(y: Floats, prediction: Floats) -> float:
    error = y - prediction
    return float(error.dot(error)) / len(y)


def corr2(y: Floats, prediction: Floats) -> float:
    """Squared correlation; 0 for a constant prediction."""
    n = len(y)
    # Subtracting the first value makes a constant exactly zero.
    a, b = y - y[0], prediction - prediction[0]
    sum_a, sum_b = a.sum(), b.sum()
    spread = (a.dot(a) - sum_a**2 / n) * (b.dot(b) - sum_b**2 / n)
    return float((a.dot(b) - sum_a * sum_b / n) ** 2 / spread) if spread > 0 else 0.0


def auc(y: Floats, score: Floats) -> float:
    """P(a case outranks a control), ties counting half. NaN without both."""
    cases, controls = np.sort(score[y > 0]), np.sort(score[y == 0])
    if not len(cases) or not len(controls):
        return np.nan
    below = np.searchsorted(controls, cases, "left") + np.searchsorted(controls, cases, "right")
    return float(below.sum() / (2 * len(cases) * len(controls)))


def balanced_accuracy(classes: Ints, called: Ints) -> float:
    """The mean recall of the classes that occur."""
    size = np.bincount(classes)
    hits = np.bincount(classes, weights=classes == called)
    return float(np.mean(hits[size > 0] / size[size > 0]))
