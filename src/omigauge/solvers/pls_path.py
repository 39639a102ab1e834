"""PLS components one after another, for the fits of all folds at once.

The blocks are never deflated in memory. Each new component is made orthogonal to the earlier ones
on its fit's training rows, which comes to the same and carries the held-out rows along.
"""

from typing import NamedTuple

import numpy as np

from omigauge.arrays import Floats, Ints
from omigauge.solvers.fold_losses import out_of_fold, training_rows

# The weight of the covariance of two blocks' components, beside 1 for each with the outcome.
COUPLING = 0.1
SWEEPS = 200
# The blocks have total variance 1. Beside that, a smaller change in a component ends the sweeps,
# and a component with less variance is rounding error.
SETTLED_VARIANCE = 1e-10
NULL_VARIANCE = 1e-14


class Step(NamedTuple):
    """The regression on the components so far."""

    coef: Floats  # (outcomes, columns of all blocks), on all rows
    oof: Floats  # (n, outcomes); fitted values when there are no folds
    converged: bool


def pls_path(blocks: list[Floats], y: Floats, folds: Ints | None, most: int) -> list[Step]:
    """The fits with 0 to `most` components, for centred blocks and a centred (n, outcomes) y."""
    training = training_rows(len(y), folds)
    weights = training / training.sum(axis=2, keepdims=True)
    design = np.hstack(blocks)
    # Orthonormal under each fit's weights. The first is the intercept.
    components = np.ones((len(weights), most + 1, len(y)))
    rotations = np.zeros((most + 1, design.shape[1]))
    coef, converged = np.zeros((y.shape[1], design.shape[1])), True
    residuals = y.T - (weights @ y).mT

    def step() -> Step:
        left = residuals[0].T if folds is None else out_of_fold(residuals, folds)
        return Step(coef, y - left, converged)

    path = [step()]
    for count in range(1, most + 1):
        earlier = components[:, :count]
        direction, settled = _direction(blocks, residuals, earlier, weights)
        score, overlap = _deflate(direction @ design.T, earlier, weights)
        variance = np.vecdot(weights[:, 0], score**2)[:, None]
        scale = np.where(variance > NULL_VARIANCE, variance, np.inf) ** -0.5
        components[:, count] = score = scale * score
        rotations[count] = scale[0] * (direction[0] - overlap[0] @ rotations[:count])
        slopes = np.vecdot(residuals, weights * score[:, None])[:, :, None]
        residuals = residuals - slopes * score[:, None]
        coef, converged = coef + slopes[0] * rotations[count], converged and settled
        path.append(step())
    return path


def _direction(
    blocks: list[Floats], residuals: Floats, earlier: Floats, weights: Floats
) -> tuple[Floats, bool]:
    """Each fit's next unit weight vector, and whether that of the fit on all rows converged."""
    fits, outcomes, n = residuals.shape
    root = np.sqrt(weights)
    weighted = root * _unit((root * residuals).reshape(fits, -1)).reshape(fits, outcomes, n)
    crosses = [(weighted.reshape(-1, n) @ z).reshape(fits, outcomes, -1) for z in blocks]
    # The combination of the outcomes that covaries most with the blocks.
    contrast = np.linalg.eigh(sum(cross @ cross.mT for cross in crosses))[1][:, :, -1]
    axes = [_unit(_combine(contrast, cross)) for cross in crosses]
    if len(blocks) == 1:
        return axes[0], True
    scores = [_deflate(w @ z.T, earlier, weights)[0] for w, z in zip(axes, blocks, strict=True)]
    # Each update is the best for one block given the rest, so the criterion only rises.
    for _ in range(SWEEPS):
        moved = np.zeros(fits)
        for b, z in enumerate(blocks):
            others = weights[:, 0] * (sum(scores) - scores[b])
            axes[b] = _unit(_combine(contrast, crosses[b]) + COUPLING * (others @ z))
            score = _deflate(axes[b] @ z.T, earlier, weights)[0]
            moved += np.vecdot(weights[:, 0], (score - scores[b]) ** 2)
            scores[b] = score
        covariances = np.array([np.vecdot(weighted, score[:, None]) for score in scores])
        contrast = _unit(covariances.sum(axis=0))
        if moved.max() < SETTLED_VARIANCE:
            break
    shares = np.vecdot(covariances, contrast)[:, :, None]
    direction = np.hstack([share * w for share, w in zip(shares, axes, strict=True)])
    return _unit(direction), bool(moved[0] < SETTLED_VARIANCE)


def _deflate(score: Floats, earlier: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """A score less its regression on the earlier components, and the slopes of that regression."""
    overlap = np.vecdot(earlier, weights * score[:, None])
    return score - _combine(overlap, earlier), overlap


def _combine(amounts: Floats, rows: Floats) -> Floats:
    """For each fit, the sum of its rows in these amounts."""
    return np.asarray((amounts[:, None] @ rows)[:, 0])


def _unit(rows: Floats) -> Floats:
    """Each row at length 1, unless it is 0."""
    lengths = np.sqrt(np.vecdot(rows, rows))[:, None]
    return np.asarray(rows / np.where(lengths > 0, lengths, 1))
