"""Principal components that several blocks share."""

from collections.abc import Sequence

import numpy as np

from omigauge.arrays import Floats
from omigauge.solvers.spectrum import Kernel, decompose, equal_scales


def principal_components(
    xs: Sequence[Floats], most: int, *, kernel: Kernel | None = None
) -> Floats:
    """The (p, k) rotation from the concatenated blocks to their leading principal components.

    Each block is first scaled to total variance 1, so that a wide one does not drown the rest.
    Null components are dropped, so k is at most `most`, and 0 when no feature varies.
    """
    spectrum = decompose(xs, kernel, equal_scales(xs))
    scores = spectrum.scores[:, :most]
    # Each component's most extreme row is positive; of rows tied but for rounding, the first.
    size = np.abs(scores)
    extreme = (size >= size.max(axis=0) * (1 - 1e-9)).argmax(axis=0)
    signs = np.sign(scores[extreme].diagonal())
    return spectrum.to_features(np.eye(len(spectrum.values), len(signs)) * signs)
