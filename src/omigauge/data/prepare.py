"""Raw assay values, put on the scale on which an analyst would model them.

Every preparation works on one sample at a time. So nothing passes from held-out rows to training
rows, and a block prepared in chunks of rows has the same bits as one prepared whole.
"""

from collections.abc import Callable

import numpy as np

from omigauge.arrays import Floats

PRIOR_COUNT = 0.5
# The total of a narrower block is its signal, not a library size: one feature is always 10⁶ CPM.
FEWEST_FEATURES_FOR_CPM = 20
# Proportions of exactly 0 and 1 become M-values of about ±10, not infinite ones.
SMALLEST_PROPORTION = 1e-3


def as_is(values: Floats) -> Floats:
    return values


def log_cpm(counts: Floats) -> Floats:
    """log2((count + 0.5) / (library + 1) · 10⁶), or log2(count + 0.5) in a narrow block."""
    out = np.array(counts, dtype=np.float64, order="C")
    features = out.shape[1]
    if features < FEWEST_FEATURES_FOR_CPM:
        out += PRIOR_COUNT
    else:
        library = out.sum(axis=1)
        for row in np.flatnonzero(np.isnan(library)):
            # Missing cells count at the sample's mean, or its other features would all rise.
            seen = out[row][~np.isnan(out[row])]
            library[row] = seen.sum() * features / max(len(seen), 1)
        out += PRIOR_COUNT
        out *= (1e6 / (library + 2 * PRIOR_COUNT))[:, None]
    return np.log2(out, out=out)


def log_intensity(intensities: Floats) -> Floats:
    """log2(intensity). Zero or less means not detected, and becomes missing."""
    out = np.array(intensities, dtype=np.float64, order="C")
    out[out <= 0] = np.nan
    return np.log2(out, out=out)


def m_values(proportions: Floats) -> Floats:
    """log2(p / (1 − p)), computed in place as −log2(1/p − 1)."""
    out = np.array(proportions, dtype=np.float64, order="C")
    np.clip(out, SMALLEST_PROPORTION, 1 - SMALLEST_PROPORTION, out=out)
    np.reciprocal(out, out=out)
    out -= 1
    np.log2(out, out=out)
    return np.negative(out, out=out)


ASSAYS: dict[str, Callable[[Floats], Floats]] = {
    "gaussian": as_is,
    "counts": log_cpm,
    "intensity": log_intensity,
    "proportion": m_values,
    "binary": as_is,
}


def prepare(values: Floats, assay: str) -> Floats:
    """Prepare a block of samples × features. Missing values stay missing.

    `values` is never modified. An assay that needs no preparation gives back `values` itself.
    """
    return ASSAYS[assay](values)
