"""Weights that combine the blocks' out-of-fold predictions."""

import numpy as np
from scipy.optimize import minimize, nnls

from omigauge.arrays import Floats
from omigauge.solvers.families import Family

# On predictions of unit size. It keeps the weights finite when the predictions separate the
# outcomes perfectly, and otherwise moves them by about a part in 100,000.
PENALTY = 1e-6
# Predictions this small beside the null predictor are its rounding error.
ROUNDING = 1e-13


def stack_weights(oof: Floats, y: Floats, family: Family) -> Floats:
    """Minimise `family.loss(y, null + Σ w_m · oof[m])` over w ≥ 0. The sum of w is free.

    `oof` is (blocks, n) or (blocks, n, classes), and is already less `family.null(y)`.
    """
    null = family.null(y)
    flat = oof.reshape(len(oof), -1)
    sizes = np.sqrt(np.vecdot(flat, flat) / len(y))
    sizes[sizes <= ROUNDING * np.abs(null).max()] = np.inf
    unit = flat / sizes[:, None]
    if family.name == "gaussian":
        return np.asarray(nnls(unit.T, y - null, maxiter=30 * len(oof))[0] / sizes)

    def objective(weights: Floats) -> tuple[float, Floats]:
        eta = null + (weights @ unit).reshape(oof.shape[1:])
        gradient = PENALTY * weights - unit @ family.residual(y, eta).ravel() / len(y)
        return family.loss(y, eta) + PENALTY * float(weights @ weights) / 2, gradient

    found = minimize(
        objective,
        np.zeros(len(oof)),
        jac=True,
        method="L-BFGS-B",
        bounds=[(0, None)] * len(oof),
        options={"ftol": 1e-15, "gtol": 1e-8},
    )
    return np.asarray(found.x / sizes)
