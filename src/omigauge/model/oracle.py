"""The population answer: the best linear predictor from any subset of blocks.

The predictor w = Σ⁺c is found in the space of the latent variables g (see `covariance`). A feature
with D = 0 reveals a direction of g exactly, and the others add information WᵀD⁻¹W. A predictor is
summed up by Wᵀw, its *reading* of g. For a best predictor, Var = Cov with Y = βᵀ·reading.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np
from scipy import sparse
from scipy.optimize import nnls

from omigauge.arrays import Floats, Mask
from omigauge.model.covariance import BlockMoments, Moments

# Up to this many blocks every subset is listed; past it, the singles, all-but-ones and the whole.
ALL_SUBSETS = 6
RANK_TOLERANCE = 1e-10


@dataclass(frozen=True)
class Limit:
    """How well a predictor does in the population."""

    mse: float
    r2: float
    corr2: float


class Oracle:
    def __init__(self, moments: Moments) -> None:
        self.moments = moments
        self.names = tuple(moments.blocks)
        self._evidence = {name: _evidence(block) for name, block in moments.blocks.items()}
        self._readings: dict[frozenset[str], Floats] = {frozenset(): np.zeros(len(moments.effects))}

    def subsets(self) -> list[tuple[str, ...]]:
        m = len(self.names)
        sizes = range(1, m + 1) if m <= ALL_SUBSETS else (1, m - 1, m)
        return [subset for size in sizes for subset in combinations(self.names, size)]

    def explained(self, blocks: Sequence[str]) -> float:
        """cᵀΣ⁺c."""
        return float(self.moments.effects @ self._reading(blocks))

    def best(self, blocks: Sequence[str]) -> Limit:
        explained = self.explained(blocks)
        return self._limit(explained, explained)

    def average(self, blocks: Sequence[str], among: int | None = None) -> Limit:
        """The mean of the single-block predictions; with `among`, of so many, the rest being 0."""
        return self._combined(blocks, np.full(len(blocks), 1 / (among or len(blocks))))

    def stack(self, blocks: Sequence[str]) -> Limit:
        """The best non-negative weights on the single-block predictions."""
        gram = self._gram(blocks)
        # Scaled to unit variances, or a weak block would be lost in the rank tolerance.
        sd = np.sqrt(np.maximum(np.diag(gram), 1e-300))
        values, vectors = np.linalg.eigh(gram / sd / sd[:, None] + np.diag(sd <= 1e-150))
        kept = values > 1e-13
        root, basis = np.sqrt(values[kept]), vectors[:, kept].T
        weights = nnls(root[:, None] * basis, basis @ sd / root)[0]
        return self._combined(blocks, np.where(sd > 1e-150, weights / sd, 0))

    def unique(self, block: str) -> float:
        """The R² of all blocks, less that of all but this one."""
        return self.best(self.names).r2 - self.best([n for n in self.names if n != block]).r2

    def overlap(self, blocks: Sequence[str]) -> float:
        """The R² of these blocks, less each one's unique part. Negative means synergy."""
        whole = self.best(blocks).r2
        return whole - sum(whole - self.best([n for n in blocks if n != b]).r2 for b in blocks)

    def shapley(self, block: str) -> float:
        """The block's mean gain in R² over the orders in which blocks can be added."""
        others = [name for name in self.names if name != block]

        def gain(before: Sequence[str]) -> float:
            return self.best([*before, block]).r2 - self.best(before).r2

        if len(self.names) > ALL_SUBSETS:
            return np.nan
        return sum(
            gain(before) / (len(self.names) * comb(len(others), size))
            for size in range(len(self.names))
            for before in combinations(others, size)
        )

    def correlation(self, a: str, b: str) -> float:
        """The first canonical correlation of two blocks."""
        product = self._projection([a]) @ self._projection([b]).T
        return float(np.linalg.norm(product, 2)) if product.size else 0.0

    def slopes(self, blocks: Sequence[str]) -> dict[str, Floats]:
        """w = Σ⁺c, the solution of least norm."""
        parts = [self.moments.blocks[name] for name in blocks]
        weights = sparse.vstack([part.weights for part in parts], format="csr")
        own = np.concatenate([part.own for part in parts])
        exact = np.concatenate([_exact(part) for part in parts])
        reading = self._reading(blocks)
        w = weights @ (self.moments.effects - reading) / np.where(exact, np.inf, own)
        if exact.any():
            # The least-norm w with Wᵀw = rest is W(WᵀW)⁺rest, and WᵀW = RᵀR.
            inverse = np.linalg.pinv(_triangle(weights[exact]), RANK_TOLERANCE)
            w[exact] = weights[exact] @ (inverse @ (inverse.T @ (reading - weights.T @ w)))
        edges = np.cumsum([len(part.own) for part in parts])[:-1]
        return dict(zip(blocks, np.split(w, edges), strict=True))

    def _limit(self, covariance: float, spread: float) -> Limit:
        total = self.moments.variance
        mse = max(total - 2 * covariance + spread, 0.0)
        if spread <= 1e-15 * total:
            return Limit(total, 0.0, 0.0)
        return Limit(mse, 1 - mse / total, covariance**2 / (spread * total))

    def _gram(self, blocks: Sequence[str]) -> Floats:
        """The covariances of the single-block predictions; the diagonal is also Cov with Y."""
        readings = np.array([self._reading([name]) for name in blocks])
        gram = readings @ readings.T
        np.fill_diagonal(gram, readings @ self.moments.effects)
        return np.asarray(gram)

    def _combined(self, blocks: Sequence[str], weights: Floats) -> Limit:
        gram = self._gram(blocks)
        return self._limit(float(weights @ np.diag(gram)), float(weights @ gram @ weights))

    def _reading(self, blocks: Sequence[str]) -> Floats:
        if (key := frozenset(blocks)) not in self._readings:
            root = self._projection(sorted(key))
            self._readings[key] = root.T @ (root @ self.moments.effects)
        return self._readings[key]

    def _projection(self, blocks: Sequence[str]) -> Floats:
        """G, such that GᵀG is the covariance of the best linear estimate of g from the blocks."""
        known = _row_space(np.vstack([self._evidence[name][0] for name in blocks]))
        noisy = np.vstack([self._evidence[name][1] for name in blocks])
        _, s, directions = np.linalg.svd(noisy - noisy @ known.T @ known, full_matrices=False)
        return np.vstack([known, (s / np.sqrt(1 + s**2))[:, None] * directions])


def reliability(observed: Oracle, error_free: Oracle, block: str) -> float:
    """The variance that a block explains, over what it would explain with no measurement noise."""
    ceiling = error_free.explained([block])
    return observed.explained([block]) / ceiling if ceiling > 1e-12 else np.nan


def _exact(block: BlockMoments) -> Mask:
    """The features with D = 0, to rounding."""
    return np.asarray(block.own <= 1e-15 * block.sd**2)


def _evidence(block: BlockMoments) -> tuple[Floats, Floats]:
    """The directions of g that a block reveals exactly, and R with RᵀR = WᵀD⁻¹W for the rest."""
    exact = _exact(block)
    scale = np.where(exact, block.sd, block.own_sd)
    scaled = sparse.csr_array(block.weights.multiply(1 / np.where(scale > 0, scale, 1)[:, None]))
    return _row_space(_triangle(scaled[exact])), _triangle(scaled[~exact])


def _triangle(matrix: sparse.csr_array) -> Floats:
    """R of the QR decomposition, a few rows at a time. Forming WᵀW would lose half the digits."""
    used = np.unique(matrix.indices)
    tall = matrix[np.flatnonzero(np.diff(matrix.indptr))][:, used]
    r = np.zeros((0, len(used)))
    step = max(2048, 4 * len(used))
    for first in range(0, tall.shape[0], step):
        r = np.asarray(np.linalg.qr(np.vstack([r, tall[first : first + step].toarray()]), "r"))
    out = np.zeros((len(r), matrix.shape[1]))
    out[:, used] = r
    return out


def _row_space(matrix: Floats) -> Floats:
    _, s, directions = np.linalg.svd(matrix, full_matrices=False)
    return np.asarray(directions[s > RANK_TOLERANCE * s.max(initial=0)])
