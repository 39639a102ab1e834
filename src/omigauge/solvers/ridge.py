"""Ridge regression for every outcome family, tuned by cross-validation."""

from collections.abc import Sequence

import numpy as np

from omigauge.arrays import Floats, Ints
from omigauge.solvers.families import Family
from omigauge.solvers.gaussian_ridge import fit_gaussian_ridge
from omigauge.solvers.likelihood_ridge import fit_likelihood_ridge
from omigauge.solvers.spectrum import Kernel, Spectrum, decompose
from omigauge.solvers.tuned import Tuned

# No eigenvalue of XᵀX/n passes the total variance, so the first of these leaves at most a
# thousandth of any coefficient. The last barely touches an axis with a thousandth of the variance.
RELATIVE_PENALTIES = np.logspace(3, -6, 37)


def penalty_grid(total_variance: float) -> Floats:
    """Descending penalties, four a decade, from about the null model to about no penalty.

    `total_variance` is the trace of XᵀX/n: for standardised features, the number that vary.
    """
    return np.asarray((total_variance or 1.0) * RELATIVE_PENALTIES)


def fit_ridge(
    xs: Sequence[Floats],
    y: Floats,
    family: Family,
    folds: Ints | None,
    *,
    penalty: float | None = None,
    kernel: Kernel | None = None,
) -> Tuned:
    """Minimise `family.loss` + λ‖θ‖²/2 over the concatenated blocks, with a free intercept.

    `penalty=None` takes the λ of `penalty_grid` with the least cross-validated loss.
    """
    return fit_spectrum(decompose(xs, kernel), y, family, folds, penalty)


def fit_spectrum(
    spectrum: Spectrum, y: Floats, family: Family, folds: Ints | None, penalty: float | None
) -> Tuned:
    """`fit_ridge` for blocks that are already decomposed."""
    if penalty is None and folds is None:
        raise ValueError("tuning the penalty needs folds: give folds, or fix the penalty")
    penalties = penalty_grid(spectrum.total_variance) if penalty is None else np.array([penalty])
    if family.name == "gaussian":
        return fit_gaussian_ridge(spectrum, y, folds, penalties)
    return fit_likelihood_ridge(spectrum, y, family, folds, penalties)
