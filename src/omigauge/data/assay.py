"""Which assay a block's values come from. In doubt, they stay as they are."""

import re
from collections.abc import Sequence

import numpy as np

from omigauge.arrays import Floats
from omigauge.data.prepare import FEWEST_FEATURES_FOR_CPM, SMALLEST_PROPORTION
from omigauge.errors import InputError

LARGEST_LOG = 40  # no assay's logarithm goes higher
LARGEST_CODE = 10  # of a stage, a grade or a genotype
WIDEST_CLINICAL = 200
CLINICAL_NAME = re.compile(r"(age|sex|gender|bmi|stage|grade)(?![a-z0-9])", re.IGNORECASE)
FEATURES_EXAMINED = 2000
RANGES = {"counts": (0, np.inf), "proportion": (0, 1)}


def detect_assay(values: Floats, names: Sequence[str]) -> str:
    """The key of `ASSAYS` for samples × features as measured."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    filled = np.flatnonzero(~np.isnan(low))
    low, high = low[filled], high[filled]
    if not len(filled) or low.min() < 0:
        return "gaussian"
    some = values[:, filled[:: 1 + len(filled) // FEATURES_EXAMINED]]
    seen = some[~np.isnan(some)]
    # Averaged repeats leave a few halves among counts.
    whole = np.mean(seen[seen > 0] % 1 == 0) > 0.9 if seen.any() else True
    if high.max() <= 1 and np.isin(seen, (0, 1)).all():
        return "binary"
    if len(names) <= WIDEST_CLINICAL and any(map(CLINICAL_NAME.match, names)):
        return "gaussian"
    if high.max() <= 1:
        # M-values would flatten relative abundances, and make outliers of a rescaled range's ends.
        clipped = np.mean(np.minimum(seen, 1 - seen) < SMALLEST_PROPORTION)
        rescaled = np.all((low == 0) & (high == 1))
        return "gaussian" if clipped > 0.05 or rescaled else "proportion"

    codes = np.mean((high > low) & (high <= LARGEST_CODE))
    if high.max() <= LARGEST_LOG or (len(names) <= WIDEST_CLINICAL and codes >= 0.5):
        return "gaussian"
    # An age is a whole number too. Unlogged abundances have a long right tail.
    wide = len(names) >= FEWEST_FEATURES_FOR_CPM
    if not (whole and wide) and not _skewed(some, wide):
        return "gaussian"
    # Counts go down to zero by small steps. Intensities stop at a detection limit.
    if not seen.all():
        return "intensity" if seen[seen > 0].min() > LARGEST_LOG else "counts"
    return "counts" if whole and np.median(seen) < 1e6 else "intensity"


def _skewed(values: Floats, wide: bool) -> bool:
    """Whether most features have a long right tail. A narrow block needs plainer evidence."""
    middle = np.nanmedian(values, axis=0)
    skewed = np.nanmean(values, axis=0) > 1.03 * middle
    if not wide:
        skewed &= np.nanquantile(values, 0.95, axis=0) > 1.75 * middle
    return bool(skewed.mean() > 0.5)


def check_range(
    values: Floats, assay: str, names: Sequence[str], samples: Sequence[str], source: str
) -> None:
    """Refuse values that the assay named by the user cannot have given."""
    if assay not in RANGES:
        return
    low, high = RANGES[assay]
    outside = (values < low) | (values > high)
    if outside.any():
        row, column = divmod(int(outside.argmax()), len(names))
        raise InputError(
            f"{source}: {names[column]!r} of sample {samples[row]} is {values[row, column]:g}, "
            f"which the assay {assay!r} cannot give. For values that are already prepared, "
            "set --assay to gaussian."
        )


def describe(assay: str, features: int) -> str:
    if assay == "counts" and features < FEWEST_FEATURES_FOR_CPM:
        return "Counts, prepared as log2(count + 0.5): too few features for a library size"
    return {
        "gaussian": "Values are used as they are",
        "counts": "Counts, prepared as log2 counts per million",
        "intensity": "Intensities, prepared as log2, with zero read as missing",
        "proportion": "Proportions, prepared as M-values",
        "binary": "Values of 0 and 1, used as they are",
    }[assay]
