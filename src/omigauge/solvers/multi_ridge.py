"""Ridge with a penalty for each block (van de Wiel, van Nee and Rauschenberger, 2021)."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from omigauge.arrays import Floats, Ints
from omigauge.solvers.families import Family
from omigauge.solvers.ridge import fit_ridge, fit_spectrum
from omigauge.solvers.spectrum import Kernel, block_kernel, decompose, equal_scales, is_wide
from omigauge.solvers.tuned import Tuned

# The range of a block's signal variance, over the noise variance.
LEAST_SIGNAL, MOST_SIGNAL = 1e-6, 1e3


def fit_multi_ridge(
    xs: Sequence[Floats],
    y: Floats,
    family: Family,
    folds: Ints | None,
    *,
    penalties: Sequence[float] | Floats | None = None,
    kernel: Kernel | None = None,
) -> tuple[Tuned, Floats]:
    """Minimise `family.loss` + Σ λ_b ‖θ_b‖²/2. Returns the fit and each block's λ_b.

    This is ridge on blocks divided by √λ_b. With `penalties=None`, the marginal likelihood sets
    the ratios of the λ_b, and cross-validation their common level. The fit's own `penalty` is the
    least of them.
    """
    # Both the tuning and the fit need the kernels.
    kernel = cache(partial(block_kernel, xs, kernel))
    if penalties is not None:
        fixed = np.array(penalties, dtype=float)
        if fixed.shape != (len(xs),) or not (fixed > 0).all() or not np.isfinite(fixed.min()):
            raise ValueError(f"give a positive penalty for each of {len(xs)} blocks, not {fixed}")
        least = float(fixed.min())
        spectrum = decompose(xs, kernel, np.sqrt(least / fixed))
        return fit_spectrum(spectrum, y, family, folds, least), fixed
    if len(xs) == 1:
        fit = fit_ridge(xs, y, family, folds, kernel=kernel)
        return fit, np.array([fit.penalty])
    variances = prior_variances(xs, y, family, kernel)
    variances /= variances.max()
    fit = fit_spectrum(decompose(xs, kernel, np.sqrt(variances)), y, family, folds, None)
    return fit, fit.penalty / variances


def prior_variances(
    xs: Sequence[Floats], y: Floats, family: Family, kernel: Kernel | None = None
) -> Floats:
    """The τ_b that maximise the restricted likelihood of r ~ N(0, σ²(I + Σ τ_b X_b X_bᵀ)).

    r holds the null model's residuals. That is the marginal likelihood itself for a continuous
    outcome, and for the others its linear approximation about the null model.
    """
    n, null = len(y), family.null(y)
    residuals = family.residual(y, null + np.zeros((n, *null.shape))).reshape(n, -1)
    residuals = residuals - residuals.mean(axis=0)
    scales = equal_scales(xs)
    if not residuals.any() or not any(x.any() for x in xs):
        return np.asarray(scales**2)
    residuals /= np.linalg.norm(residuals)
    if is_wide(xs):
        kernels = np.array([s**2 * block_kernel(xs, kernel, b) for b, s in enumerate(scales)])
    else:
        # Outside the span of the features, the covariance is σ²I whatever the τ_b.
        spectrum = decompose(xs, scales=scales)
        basis = (spectrum.scores / np.sqrt(spectrum.values)).T
        reduced = [s * (basis @ x) for s, x in zip(scales, xs, strict=True)]
        kernels, residuals = np.array([x @ x.T for x in reduced]), basis @ residuals
    # A block that does not vary has no gradient, and stays where it starts.
    start = np.where(kernels.trace(axis1=1, axis2=2) > 0, 1 / len(xs), LEAST_SIGNAL)
    found = minimize(
        _deviance,
        np.log(start),
        args=(kernels, residuals, n - 1),
        jac=True,
        method="L-BFGS-B",
        bounds=[np.log([LEAST_SIGNAL, MOST_SIGNAL])] * len(xs),
        # Differences this small in a deviance are far inside its sampling error.
        options={"gtol": 0.01, "ftol": 0},
    )
    return np.asarray(np.exp(found.x) * scales**2)


def _deviance(
    log_signals: Floats, kernels: Floats, residuals: Floats, freedom: int
) -> tuple[float, Floats]:
    """log|V| + freedom · log(rᵀV⁻¹r) for V = I + Σ signal_b K_b, and its gradient.

    σ² is profiled out. r has norm 1, and `residuals` is its part in the kernels' span.
    """
    signals, size = np.exp(log_signals), len(residuals)
    flat = kernels.reshape(len(kernels), -1)
    covariance = signals @ flat
    covariance[:: size + 1] += 1
    factor, _ = lapack.dpotrf(covariance.reshape(size, size).T, lower=True, overwrite_a=True)
    log_determinant = 2 * np.log(factor.diagonal()).sum()
    solved, _ = lapack.dpotrs(factor, residuals, lower=True)
    unexplained = 1 - np.vdot(residuals, residuals - solved)
    # LAPACK fills in one triangle of V⁻¹. Halving its diagonal makes that half of each trace.
    triangle = lapack.dpotri(factor, lower=True, overwrite_c=True)[0].T.ravel()
    triangle[:: size + 1] /= 2
    fitted = (kernels @ solved).reshape(len(kernels), -1) @ solved.ravel()
    gradient = signals * (2 * (flat @ triangle) - freedom * fitted / unexplained)
    return log_determinant + freedom * np.log(unexplained), gradient
