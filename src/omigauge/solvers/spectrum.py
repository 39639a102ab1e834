"""The principal axes of concatenated blocks, from the smaller of their two Gram matrices."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from omigauge.arrays import Floats

# Gives X Xᵀ for the block at a position. The caller may remember it, so it is never modified.
Kernel = Callable[[int], Floats]

EPSILON = float(np.finfo(np.float64).eps)


class Spectrum(NamedTuple):
    """X = Z Vᵀ, with ZᵀZ diagonal and the numerically null axes left out.

    Ridge, least squares and PLS commute with rotation, so they can be fitted to Z, which has
    under n columns however wide X is.
    """

    scores: Floats  # Z, (n, rank)
    values: Floats  # the diagonal of ZᵀZ, descending
    floor: float  # an eigenvalue up to this is rounding error
    to_features: Callable[[Floats], Floats]  # coefficients on Z to those on the blocks

    @property
    def total_variance(self) -> float:
        return float(self.values.sum()) / len(self.scores)


def decompose(
    xs: Sequence[Floats], kernel: Kernel | None = None, scales: Floats | None = None
) -> Spectrum:
    """The spectrum of centred blocks side by side, each multiplied by its entry of `scales`.

    `to_features` includes the scales, so its result applies to the blocks as they were given.
    """
    if is_wide(xs):
        return _from_kernels(xs, kernel, np.ones(len(xs)) if scales is None else scales)
    x = xs[0] if len(xs) == 1 else np.concatenate(xs, axis=1)
    if scales is None:
        values, axes, floor = _eigenpairs(x.T @ x, len(x))
    else:
        by_column = scales.repeat([block.shape[1] for block in xs])[:, None]
        values, axes, floor = _eigenpairs(by_column * (x.T @ x) * by_column.T, len(x))
        axes *= by_column
    return Spectrum(x @ axes, values, floor, axes.dot)


def is_wide(xs: Sequence[Floats]) -> bool:
    """Whether X Xᵀ is smaller than XᵀX."""
    return sum(x.shape[1] for x in xs) > len(xs[0])


def equal_scales(xs: Sequence[Floats]) -> Floats:
    """What brings each block to total variance 1; 1 for a block that does not vary."""
    return np.array([(np.vdot(x, x) / len(x) or 1.0) ** -0.5 for x in xs])


def block_kernel(xs: Sequence[Floats], kernel: Kernel | None, block: int) -> Floats:
    """One block's X Xᵀ, remembered if the caller offers that."""
    return xs[block] @ xs[block].T if kernel is None else kernel(block)


def _from_kernels(xs: Sequence[Floats], kernel: Kernel | None, scales: Floats) -> Spectrum:
    total = scales[0] ** 2 * block_kernel(xs, kernel, 0)
    for block in range(1, len(xs)):
        total += scales[block] ** 2 * block_kernel(xs, kernel, block)
    values, vectors, floor = _eigenpairs(total, len(total))
    scores = vectors * np.sqrt(values)

    def to_features(coef: Floats) -> Floats:
        dual = (coef.T / values) @ scores.T
        return np.concatenate([s**2 * (dual @ x).T for s, x in zip(scales, xs, strict=True)])

    return Spectrum(scores, values, floor, to_features)


def eigh(matrices: Floats) -> tuple[Floats, Floats]:
    """One feature, or one component, is common, and LAPACK's set-up would be most of its fit."""
    if matrices.shape[-1] == 1:
        return matrices[..., 0], np.ones(matrices.shape)
    return np.linalg.eigh(matrices)


def _eigenpairs(gram: Floats, n: int) -> tuple[Floats, Floats, float]:
    values, vectors = eigh(gram)
    floor = 10 * n * EPSILON * float(values[-1])
    kept = slice(None, -1 - np.count_nonzero(values > floor), -1)
    return values[kept].copy(), vectors[:, kept].copy(), floor
