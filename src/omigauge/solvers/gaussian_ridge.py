"""Ridge for a continuous outcome, in closed form for every penalty and every fold."""

from collections.abc import Iterator

import numpy as np

from omigauge.arrays import Floats, Ints
from omigauge.solvers.spectrum import Spectrum, eigh
from omigauge.solvers.tuned import Tuned

# Folds of one size are solved together, in batches whose work arrays hold about this many values.
BATCH_VALUES = 2**19
# Held-out rows with a leverage this close to 1 take a direction of X away with them.
LEVERAGE_GAP = 1e-7
# Above this rank, unless X is tall, the penalties cost as much as the decomposition. A first pass
# then tries only every third.
LARGE_RANK, STRIDE = 60, 3


def fit_gaussian_ridge(
    spectrum: Spectrum, y: Floats, folds: Ints | None, penalties: Floats
) -> Tuned:
    """Minimise ‖y − a − Xθ‖²/2n + λ‖θ‖²/2 at the best of the descending `penalties`.

    A penalty of 0 gives the least-squares solution of minimum norm.
    """
    n = len(y)
    mean = y.sum() / n
    centred = y - mean
    cross = centred @ spectrum.scores
    best, oof, cv_loss = 0, None, np.nan
    if folds is not None:
        if len(penalties) > STRIDE and len(cross) > max(LARGE_RANK, n / 3):
            penalties = _near_minima(spectrum, centred, cross, folds, penalties)
        errors = _held_out_errors(spectrum, centred, cross, folds, penalties)
        squares = np.einsum("ij,ij->j", errors, errors)
        best = int(squares.argmin())
        oof, cv_loss = y - errors[:, best], float(squares[best]) / (2 * n)
    penalty = float(penalties[best])
    coef = spectrum.to_features(cross / (spectrum.values + n * penalty))
    return Tuned(coef, np.asarray(mean), penalty, oof, cv_loss)


def _near_minima(
    spectrum: Spectrum, y: Floats, cross: Floats, folds: Ints, penalties: Floats
) -> Floats:
    """The penalties around every dip of the cross-validation curve on a coarser grid.

    An axis goes from shrunk to free over two decades of λ, so dips are wider than that grid's step.
    """
    errors = _held_out_errors(spectrum, y, cross, folds, penalties[::STRIDE])
    curve = np.r_[np.inf, np.square(errors).sum(axis=0), np.inf]
    dips = STRIDE * np.flatnonzero(curve[1:-1] <= np.minimum(curve[:-2], curve[2:]))
    distances = np.abs(np.arange(len(penalties))[:, None] - dips).min(axis=1)
    return np.asarray(penalties[distances < STRIDE])


def _held_out_errors(
    spectrum: Spectrum, y: Floats, cross: Floats, folds: Ints, penalties: Floats
) -> Floats:
    """y less its out-of-fold prediction, (n, penalties), by the cheaper of two exact routes."""
    n, rank = spectrum.scores.shape
    errors = np.empty((n, len(penalties)))
    for rows in _batches(folds, rank, len(penalties)):
        size = rows.shape[1]
        ridges = (n - size) * penalties
        found = None
        # Leverages cost size² · rank for each penalty; refitting costs rank³ once.
        if size**2 * len(penalties) < 8 * rank**2:
            found = _by_leverage(spectrum, y, cross, rows, ridges)
        errors[rows] = _by_refitting(spectrum, y, cross, rows, ridges) if found is None else found
    return errors


def _batches(folds: Ints, rank: int, penalties: int) -> Iterator[Ints]:
    """The rows of equally large folds, as (folds, size) arrays."""
    sizes = np.bincount(folds)
    order = folds.argsort(kind="stable")
    distinct = set(sizes.tolist()) - {0}
    for size in distinct:
        rows = order if len(distinct) == 1 else order[sizes[folds[order]] == size]
        rows = rows.reshape(-1, size)
        step = 1 + BATCH_VALUES // ((rank + 1) * max(rank, size * penalties))
        for start in range(0, len(rows), step):
            yield rows[start : start + step]


def _by_refitting(
    spectrum: Spectrum, y: Floats, cross: Floats, rows: Ints, ridges: Floats
) -> Floats:
    """Solve each fold's normal equations: those of all rows, less its held-out rows."""
    z, held_y = spectrum.scores[rows], y[rows][:, :, None]
    training = len(y) - rows.shape[1]
    # Columns sum to zero, so the training mean is minus the held-out sum over the training size.
    recentred = z + z.sum(axis=1, keepdims=True) / training
    removed = recentred.mT
    values, axes = eigh(np.diag(spectrum.values) - removed @ z)
    values[values <= spectrum.floor] = np.inf
    coef = axes.mT @ (cross[:, None] - removed @ held_y) / (values[:, :, None] + ridges)
    errors: Floats = recentred @ (axes @ -coef)
    errors += held_y + held_y.sum(axis=1, keepdims=True) / training
    return errors


def _by_leverage(
    spectrum: Spectrum, y: Floats, cross: Floats, rows: Ints, ridges: Floats
) -> Floats | None:
    """Held-out errors are (I − H)⁻¹ r, with the hat matrix H and residuals r cut to those rows.

    None if that is singular, which takes a penalty of about 0.
    """
    n, rank = spectrum.scores.shape
    z, values = spectrum.scores[rows], spectrum.values
    weights = 1 / (values + ridges[:, None])
    # When Z and the intercept span every outcome, I − H is a multiple of the penalty, and so is r.
    # Cancelling it keeps the formula exact down to 0.
    saturated = rank == n - 1
    if saturated:
        weights /= values
    roots = np.sqrt(weights)[:, None]
    scaled = z[:, None] * roots
    matrix, vector = scaled @ scaled.mT, scaled @ (roots * cross).mT
    if not saturated:
        matrix = np.eye(rows.shape[1]) - 1 / n - matrix
        vector = y[rows][:, None, :, None] - vector
        unpenalised = ridges[-1] < LEVERAGE_GAP * values[0]
        if unpenalised and np.linalg.eigvalsh(matrix[:, -1]).min() < LEVERAGE_GAP:
            return None
    return np.asarray(np.linalg.solve(matrix, vector)[..., 0].mT)
