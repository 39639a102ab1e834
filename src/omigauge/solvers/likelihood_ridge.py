"""Ridge for classes and survival, by Newton's method on all folds together.

Every fold works on the same principal scores. So one matrix product serves them all, and the
Hessian is near enough to diagonal for conjugate gradients to need few steps.
"""

from typing import NamedTuple

import numpy as np

from omigauge.arrays import Floats, Ints
from omigauge.solvers.families import Family
from omigauge.solvers.fold_losses import FOLD_LOSSES, Expansion, FoldLoss, out_of_fold
from omigauge.solvers.spectrum import Spectrum
from omigauge.solvers.tuned import Tuned

# What a further Newton step may still promise, as a share of the objective.
PATH_TOLERANCE = 1e-7
FINAL_TOLERANCE = 1e-14
NEWTON_STEPS = 60
GRADIENT_STEPS = 200
HALVINGS = 30
# The path ends this many penalties and this much held-out log likelihood past its best.
PAST_PENALTIES = 4
PAST_LOG_LIKELIHOOD = 5.0
TINY = 1e-150


def fit_likelihood_ridge(
    spectrum: Spectrum, y: Floats, family: Family, folds: Ints | None, penalties: Floats
) -> Tuned:
    """Minimise −loglik/n + λ‖θ‖²/2 at the best of the descending `penalties`."""
    loss = FOLD_LOSSES[family.name](family, y, folds)
    solver = _Newton(spectrum.scores, loss, intercept=family.name != "cox")
    # A trial step may overflow; the line search then rejects it.
    with np.errstate(all="ignore"):
        penalty, start = float(penalties[0]), solver.null()
        if folds is not None and len(penalties) > 1:
            penalty, start = _best_on_path(solver, folds, penalties)
        fit, converged = solver.solve(start, penalty, FINAL_TOLERANCE)
        cv_loss = np.nan if folds is None else loss.held_out(fit.eta, folds)
    shape, theta, eta = family.null(y).shape, fit.theta, fit.eta
    if shape:
        # Several classes fix their parameters only up to a common shift.
        theta, eta = (values - values.mean(axis=1, keepdims=True) for values in (theta, eta))
    oof = None if folds is None else out_of_fold(eta, folds).reshape(len(y), *shape)
    theta = theta[0].T.reshape(-1, *shape)
    coef = spectrum.to_features(theta[1:])
    return Tuned(coef, np.asarray(theta[0]), penalty, oof, cv_loss, bool(converged[0]))


class _Point(NamedTuple):
    theta: Floats  # (fits, classes, 1 + rank): the intercept, then the coefficients
    eta: Floats
    loss: Expansion
    objective: Floats


class _Newton:
    def __init__(self, scores: Floats, loss: FoldLoss, *, intercept: bool) -> None:
        self.loss = loss
        self.design = np.column_stack([np.full(len(scores), float(intercept)), scores])
        # A product with few rows is faster when the large matrix need not be transposed.
        self.transposed = np.ascontiguousarray(self.design.T)
        self.squares = self.design**2
        self.penalised = np.arange(self.design.shape[1]) > 0

    def null(self) -> Floats:
        return np.asarray(self.loss.null[:, :, None] * ~self.penalised)

    def solve(self, theta: Floats, penalty: float, tolerance: float) -> tuple[_Point, Floats]:
        """The minimum of every fit's objective, from `theta`, and whether each was reached."""
        ridge = penalty * self.penalised
        point = self._at(theta, ridge)
        for _ in range(NEWTON_STEPS):
            gradient = _times(point.loss.gradient, self.design) + ridge * point.theta
            inverse = 1 / (_times(point.loss.diagonal, self.squares) + ridge + TINY)
            promise = _dot(gradient, inverse * gradient)
            goal = tolerance * np.minimum(point.objective, 1) + TINY
            converged = promise <= goal
            if converged.all():
                break
            # Far from the minimum the quadratic model is rough, so a rough solution will do.
            enough = np.maximum(promise * np.minimum(0.01, np.sqrt(promise)), goal / 4)
            step = self._step(point.loss, ridge, gradient, inverse, enough)
            moved = self._line_search(point, step, ridge)
            if moved is None:
                break
            point = moved
        return point, converged

    def _at(self, theta: Floats, ridge: Floats) -> _Point:
        eta = _times(theta, self.transposed)
        loss = self.loss.expand(eta)
        return _Point(theta, eta, loss, loss.value + _dot(theta, ridge * theta) / 2)

    def _step(
        self, loss: Expansion, ridge: Floats, gradient: Floats, inverse: Floats, enough: Floats
    ) -> Floats:
        """Solve Hessian · step = −gradient by conjugate gradients, preconditioned by `inverse`."""
        step, residual = np.zeros_like(gradient), -gradient
        direction = inverse * residual
        size = _dot(residual, direction)
        for _ in range(GRADIENT_STEPS):
            active = size > enough
            if not active.any():
                break
            image = _times(loss.hessian(_times(direction, self.transposed)), self.design)
            image += ridge * direction
            length = (active * size / np.maximum(_dot(direction, image), TINY))[:, None, None]
            step += length * direction
            residual -= length * image
            scaled = inverse * residual
            size, before = _dot(residual, scaled), size
            direction = scaled + (active * size / (before + TINY))[:, None, None] * direction
        return step

    def _line_search(self, point: _Point, step: Floats, ridge: Floats) -> _Point | None:
        """Halve each fit's step until its objective does not rise. None if that never happens."""
        # The slack is for rounding error, which is all that the last steps change.
        highest = point.objective + 1e-12
        for _ in range(HALVINGS):
            trial = self._at(point.theta + step, ridge)
            worse = ~((trial.objective <= highest) & np.isfinite(trial.loss.gradient.sum((1, 2))))
            if not worse.any():
                return trial
            step[worse] /= 2
        return None


def _best_on_path(solver: _Newton, folds: Ints, penalties: Floats) -> tuple[float, Floats]:
    """The penalty with the least cross-validated loss, and the fits there."""
    start = previous = chosen = solver.null()
    best, least = 0, np.inf
    for index, penalty in enumerate(penalties):
        fit, converged = solver.solve(start, penalty, PATH_TOLERANCE)
        if not converged.all():
            break
        loss = solver.loss.held_out(fit.eta, folds)
        if loss < least:
            best, least, chosen = index, loss, fit.theta
        elif index >= best + PAST_PENALTIES and loss > least + PAST_LOG_LIKELIHOOD / len(folds):
            break
        # The path is smooth in log λ, so its next step is much like its last.
        start, previous = 2 * fit.theta - previous, fit.theta
    return float(penalties[best]), chosen


def _times(stacked: Floats, matrix: Floats) -> Floats:
    """`stacked @ matrix` as one matrix product, where NumPy would make one for each fit."""
    return (stacked.reshape(-1, len(matrix)) @ matrix).reshape(*stacked.shape[:2], -1)


def _dot(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.vecdot(a.reshape(len(a), -1), b.reshape(len(b), -1)))
