"""Ordinary least squares."""

from collections.abc import Sequence

from omigauge.arrays import Floats, Ints
from omigauge.solvers.families import GAUSSIAN
from omigauge.solvers.ridge import fit_ridge
from omigauge.solvers.spectrum import Kernel
from omigauge.solvers.tuned import Tuned


def fit_ols(
    xs: Sequence[Floats], y: Floats, folds: Ints | None, *, kernel: Kernel | None = None
) -> Tuned:
    """Minimise ‖y − a − Xθ‖²; of several solutions, take the one with the least ‖θ‖."""
    return fit_ridge(xs, y, GAUSSIAN, folds, penalty=0.0, kernel=kernel)
