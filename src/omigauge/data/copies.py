"""Features that give the outcome away."""

from math import comb

import numpy as np

from omigauge.arrays import Floats, Ints, Mask
from omigauge.data.table import pieces

COPY_R2 = 0.99
# With fewer samples, one of many thousand features follows the outcome by chance.
FEWEST_SAMPLES = 12
BY_CHANCE = 0.001  # that a block of pure noise has a feature named for parting a class


def find_copies(values: Floats, target: Floats) -> Ints:
    """The features that copy `target`: a vector of values, or a matrix of class indicators.

    A copy of values is any monotone function of them. A copy of classes is a function of the
    class alone, such as one class's indicator or a numeric code.
    """
    design = np.column_stack([np.ones(len(target)), target])
    found = []
    for columns in pieces(np.arange(values.shape[1]), len(values)):
        piece = values[:, columns]
        copies = _explained(piece, design)
        if target.ndim == 1:
            copies |= _monotone(piece[np.argsort(target, kind="stable")])
        found.append(columns[copies])
    return np.concatenate(found)


def find_separators(values: Floats, indicators: Floats) -> Ints:
    """The features on which some cut parts a class from the rest, as it would not by chance."""
    found, classes = np.zeros(values.shape[1], dtype=bool), list(indicators.T > 0)
    if len(classes) > 1:
        classes.append(~indicators.any(axis=1))  # the one that has no indicator
    for members in classes:
        sides = members[:, None], ~members[:, None]
        lows = [np.fmin.reduce(values, initial=np.inf, where=side) for side in sides]
        highs = [np.fmax.reduce(values, initial=-np.inf, where=side) for side in sides]
        for j in np.flatnonzero((highs[0] < lows[1]) | (highs[1] < lows[0])):
            seen = ~np.isnan(values[:, j])
            # Of the ways to deal the seen values to the two sides, two part them.
            ways = comb(int(seen.sum()), int((seen & members).sum()))
            found[j] |= ways > 2 * len(found) / BY_CHANCE
    return np.flatnonzero(found)


def _explained(values: Floats, design: Floats) -> Mask:
    """Whether least squares on `design` explains nearly all of each feature, where it is seen."""
    seen = ~np.isnan(values)
    counts = seen.sum(axis=0)
    centred = np.where(seen, values - np.fmin.reduce(values), 0)  # exactly 0 if constant
    centred -= seen * (centred.sum(axis=0) / np.maximum(counts, 1))
    moments = design.T @ centred
    # The normal equations differ between features only in which rows they count.
    terms = design.shape[1]
    products = (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)
    gaps = counts < len(design)
    slopes = np.linalg.pinv(design.T @ design, hermitian=True) @ moments
    if gaps.any():
        grams = (seen[:, gaps].T @ products).reshape(-1, terms, terms)
        inverses = np.linalg.pinv(grams, hermitian=True)
        slopes[:, gaps] = np.einsum("jab,bj->aj", inverses, moments[:, gaps])
    total = np.einsum("ij,ij->j", centred, centred)
    return np.asarray(
        ((slopes * moments).sum(axis=0) > COPY_R2 * total) & (counts >= FEWEST_SAMPLES)
    )


def _monotone(ordered: Floats) -> Mask:
    """Whether each feature only rises, or only falls, down the rows."""
    # Nearly every feature goes both ways within a few rows.
    steps = np.diff(ordered[:: max(1, len(ordered) // 10)], axis=0)
    monotone: Mask = ~(np.any(steps > 0, axis=0) & np.any(steps < 0, axis=0))
    rest = ordered[:, monotone]
    fell, rose = rest < np.fmax.accumulate(rest), rest > np.fmin.accumulate(rest)
    # A rare mutation in the sample with the highest outcome is monotone, and no copy.
    moved = np.minimum((rest > np.fmin.reduce(rest)).sum(0), (rest < np.fmax.reduce(rest)).sum(0))
    monotone[monotone] = ~(fell.any(axis=0) & rose.any(axis=0)) & (moved >= FEWEST_SAMPLES)
    return np.asarray(monotone)
