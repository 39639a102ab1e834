"""One block's factors, from the eigenvalues that stand out of its noise.

Take noise of variance 1 and γ = features / samples. A factor of strength s = ‖loadings‖² > √γ
shows as the eigenvalue (1 + s)(1 + γ/s), and its principal component has the squared correlation
(1 − γ/s²) / (1 + 1/s) with it. A weaker factor is hidden among the eigenvalues of the noise.
"""

from dataclasses import dataclass

import numpy as np

from omigauge.arrays import Floats
from omigauge.model.calibration.groups import Groups

TRACY_WIDOM = 2.02  # the largest eigenvalue of pure noise passes this 1 time in 100
# Residual variances and factors are estimated in turn, until the variances move by less than this.
SETTLED, MOST_PASSES = 0.02, 30
# A feature that the factors explain almost wholly would otherwise become a factor of its own.
LEAST_RESIDUAL = 0.05
TINY = 1e-8


@dataclass(frozen=True, eq=False)
class Spikes:
    scores: Floats  # samples × factors, uncorrelated and of variance 1
    loadings: Floats  # features × factors
    residual: Floats  # each feature's variance beside the factors
    reliability: Floats  # each score's squared correlation with its factor
    leak: Floats  # γ/s: the strength with which what a score misses stays in `rest`
    noise_sd: Floats  # by feature: the unit of all strengths
    rest: Floats  # R, with RRᵀ = XXᵀ/n in that unit, less the scores
    size: float  # the effective number of samples

    @property
    def count(self) -> int:
        return len(self.reliability)

    @property
    def threshold(self) -> float:
        """The strength below which a factor is hidden."""
        return float(np.sqrt(len(self.residual) / self.size))


def strength(eigenvalue: Floats, gamma: Floats) -> Floats:
    """The s for which (1 + s)(1 + γ/s) is the eigenvalue."""
    middle = np.maximum(eigenvalue - 1 - gamma, 2 * np.sqrt(gamma))
    return np.asarray((middle + np.sqrt(np.maximum(middle**2 - 4 * gamma, 0))) / 2)


def find_spikes(x: Floats, groups: Groups, share: float) -> Spikes:
    """`x` is standardised. There are at most `share` factors for each effective sample."""
    n, p = x.shape
    residual, size, k = np.ones(p), groups.effective_size(x), 0
    for _ in range(MOST_PASSES):
        sd = np.sqrt(np.maximum(residual, LEAST_RESIDUAL))
        whitened = x / sd
        values, scores = _components(whitened)
        # Unequal residual variances pass for factors until they are known, so factors come slowly.
        most = k + 1 + p // 40
        k, noise = _count(values, size, p, min(most, int(share * size), p // 2))
        rest = scores[:, k:] * np.sqrt(values[k:] / noise / n)
        values, scores = values[:k], scores[:, :k]
        gamma = _aspect(size, p, np.arange(k))
        s = strength(values / noise, gamma)
        loadings = x.T @ scores / n * np.sqrt(s * noise / values)
        residual = np.maximum(1 - (loadings**2).sum(axis=1), 0)
        moved = np.log(np.maximum(residual, LEAST_RESIDUAL) / sd**2)
        if k < most and moved.std() < SETTLED:
            break
    reliability = np.maximum((1 - gamma / s**2) / (1 + 1 / s), 0.1)
    return Spikes(scores, loadings, residual, reliability, gamma / s, sd * noise**0.5, rest, size)


def keep_whole(x: Floats, groups: Groups) -> Spikes:
    """Every principal component as a factor. Exact, where features are few."""
    n, p = x.shape
    scores = _components(x)[1]
    k, size = scores.shape[1], groups.effective_size(x)
    loadings = x.T @ scores / n
    return Spikes(
        scores, loadings, np.zeros(p), np.ones(k), np.zeros(k), np.zeros(p), np.zeros((n, 0)), size
    )


def _components(x: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues that are not 0, descending, and their scores."""
    n, p = x.shape
    values, vectors = np.linalg.eigh((x @ x.T if p >= n else x.T @ x) / n)
    kept = np.flatnonzero(values > TINY * values[-1])[::-1]
    values, vectors = values[kept], vectors[:, kept]
    return values, vectors * np.sqrt(n) if p >= n else x @ vectors / np.sqrt(values)


def _aspect(size: float, p: int, removed: Floats) -> Floats:
    """γ of what is left when so many components are removed."""
    return np.asarray((p - removed) / (size - 1 - removed))


def _count(values: Floats, size: float, p: int, most: int) -> tuple[int, float]:
    """How many eigenvalues stand out, and the noise level that the others give."""

    def noise(k: int) -> float:
        return max(float(values[k:].sum()) / (p - k), TINY)

    for k in range(min(most, len(values))):
        rows, columns = np.sqrt(size - 1.5 - k), np.sqrt(p - 0.5 - k)
        spread = (rows + columns) * (1 / rows + 1 / columns) ** (1 / 3)
        edge = ((rows + columns) ** 2 + TRACY_WIDOM * spread) / rows**2
        if values[k] <= edge * noise(k):
            return k, noise(k)
    return (k := min(most, len(values))), noise(k)
