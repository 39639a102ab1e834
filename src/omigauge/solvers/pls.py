"""Partial least squares, on concatenated blocks or with a component for each block."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from omigauge.arrays import Floats, Ints
from omigauge.solvers.families import Family
from omigauge.solvers.pls_path import pls_path
from omigauge.solvers.spectrum import Kernel, Spectrum, block_kernel, decompose
from omigauge.solvers.stacking import stack_weights
from omigauge.solvers.tuned import Tuned

MOST_COMPONENTS = 10
CALIBRATION_FOLDS = 5


def fit_pls(
    xs: Sequence[Floats],
    y: Floats,
    family: Family,
    folds: Ints | None,
    *,
    components: int | None = None,
    kernel: Kernel | None = None,
) -> Tuned:
    """Regress y on components Xw, ‖w‖ = 1, each with the greatest covariance with what is left.

    `components=None` takes the number, from 0 to 10, with the least out-of-fold squared error;
    the fit's `penalty` holds it. Classes are fitted as indicators (PLS-DA), and the result is put
    on the link scale by one slope and the intercepts that best fit its out-of-fold predictions.
    """
    return _fit([decompose(xs, kernel)], y, family, folds, components)


def fit_block_pls(
    xs: Sequence[Floats],
    y: Floats,
    family: Family,
    folds: Ints | None,
    *,
    components: int | None = None,
    kernel: Kernel | None = None,
) -> Tuned:
    """PLS in which each round gives every block a component t_b = X_b w_b, ‖w_b‖ = 1.

    With the blocks and the outcome's residual at total variance 1, and u a unit combination of
    the latter, a round maximises Σ cov(t_b, u) + 0.1 · Σ_{a<b} cov(t_a, t_b). Then the blocks and
    the outcome are deflated by Σ cov(t_b, u) · t_b. The rest is as in `fit_pls`.
    """
    spectra = [
        decompose([x], partial(_one_kernel, xs, kernel, block)) for block, x in enumerate(xs)
    ]
    return _fit(spectra, y, family, folds, components)


def _one_kernel(xs: Sequence[Floats], kernel: Kernel | None, block: int, _: int) -> Floats:
    return block_kernel(xs, kernel, block)


def _fit(
    spectra: list[Spectrum], y: Floats, family: Family, folds: Ints | None, components: int | None
) -> Tuned:
    if family.name == "cox":
        raise ValueError("PLS fits values and classes, not survival times: use ridge instead")
    if components is None and folds is None:
        raise ValueError("tuning the components needs folds: give folds, or fix their number")
    n, classes = len(y), family.name != "gaussian"
    inner = folds
    if classes and folds is None:
        # Fitted values separate the classes far better than predictions will.
        inner = family.strata(y).argsort(kind="stable").argsort() % CALIBRATION_FOLDS
    scales = [(spectrum.total_variance or 1.0) ** -0.5 for spectrum in spectra]
    blocks = [scale * spectrum.scores for scale, spectrum in zip(scales, spectra, strict=True)]
    mean = y.mean(axis=0)
    centred = (y - mean).reshape(n, -1)
    most = min(MOST_COMPONENTS if components is None else components, n - 1)
    path = pls_path(blocks, centred, inner, min(most, sum(z.shape[1] for z in blocks)))
    count = len(path) - 1
    if components is None:
        errors = np.array([np.sum((centred - step.oof) ** 2) for step in path])
        # The slack keeps rounding error from buying a component that changes nothing.
        count = int((errors <= errors.min() * (1 + 1e-10)).argmax())
    theta, oof, converged = path[count]
    oof = oof.reshape(y.shape)
    slope, intercept = _calibrate(oof, y, family) if classes else (1.0, np.asarray(mean))
    ends = np.cumsum([z.shape[1] for z in blocks])
    parts = np.split(slope * theta.T.reshape(-1, *y.shape[1:]), ends[:-1])
    coef = np.concatenate(
        [s.to_features(scale * part) for s, scale, part in zip(spectra, scales, parts, strict=True)]
    )
    if folds is None:
        return Tuned(coef, intercept, count, None, np.nan, converged)
    oof = intercept + slope * oof
    return Tuned(coef, intercept, count, oof, family.loss(y, oof), converged)


def _calibrate(oof: Floats, y: Floats, family: Family) -> tuple[float, Floats]:
    """The slope, at least 0, and the intercepts that make `oof` the best linear predictor."""
    null = family.null(y)
    # Stacking a constant and its negative leaves an intercept free.
    units = np.eye(null.size).reshape(-1, *null.shape)
    shifts = np.concatenate([units, -units])
    constants = shifts[:, None].repeat(len(y), axis=1)
    weights = stack_weights(np.concatenate([oof[None], constants]), y, family)
    return float(weights[0]), np.asarray(null + weights[1:] @ shifts)
