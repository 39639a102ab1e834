"""Which of the blocks' factors are shared, from the canonical correlations of their scores."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from omigauge.arrays import Floats
from omigauge.model.calibration.spikes import Spikes

# A smaller correlation between blocks is no shared factor, and a smaller rest no private one.
LEAST_SHARE = 0.1
ITERATIONS = 50
# With more factors per sample, chance hides true correlations of 0.25 and above. To drop those
# would make redundant blocks look complementary, so the correlations then stay as observed.
FEW_FACTORS = 0.06


@dataclass(frozen=True, eq=False)
class Sharing:
    """Each block's own factors as mixtures of independent ones."""

    owners: list[str | None]  # of each independent factor: a block, or None if it is shared
    mixing: dict[str, Floats]  # the block's factors × the independent ones; rows are orthonormal


def canonical(observed: Floats, a: float, b: float) -> Floats:
    """The true canonical correlations behind observed ones; 0 for those that chance explains.

    With a and b variables per sample on the two sides, a true squared correlation r shows as
    (r(1 − a) + a)(r(1 − b) + b) / r, and chance reaches (√(a(1 − b)) + √(b(1 − a)))².
    """
    middle = observed**2 - a * (1 - b) - b * (1 - a)
    gap = middle**2 - 4 * a * b * (1 - a) * (1 - b)
    r = (np.abs(middle) + np.sqrt(np.abs(gap))) / (2 * (1 - a) * (1 - b))
    return np.where((middle > 0) & (gap > 0), np.sqrt(r), 0)


def find_sharing(blocks: Mapping[str, Spikes]) -> Sharing:
    ends = np.cumsum([block.count for block in blocks.values()])
    rows = {
        name: slice(end - block.count, end)
        for (name, block), end in zip(blocks.items(), ends, strict=True)
    }
    between = np.zeros((ends[-1], ends[-1]))
    for a, b in combinations(blocks, 2):
        between[rows[a], rows[b]] = _correlation(blocks[a], blocks[b])
    shared = _principal_axes(between + between.T, list(rows.values()))

    owners: list[str | None] = [None] * shared.shape[1]
    columns = [shared]
    for name, own in rows.items():
        rest, axes = np.linalg.eigh(np.eye(blocks[name].count) - shared[own] @ shared[own].T)
        kept = rest > LEAST_SHARE
        columns.append(np.zeros((ends[-1], np.count_nonzero(kept))))
        columns[-1][own] = _aligned(axes[:, kept] * np.sqrt(rest[kept]))
        owners += [name] * np.count_nonzero(kept)
    mixing = np.hstack(columns)
    return Sharing(owners, {name: _orthonormal(mixing[own]) for name, own in rows.items()})


def _correlation(a: Spikes, b: Spikes) -> Floats:
    """Between two blocks' factors: less what chance adds, and plus what noise takes away."""
    size = min(a.size, b.size)
    left, observed, right = np.linalg.svd(a.scores.T @ b.scores / len(a.scores), False)
    if np.sqrt(a.count * b.count) / size < FEW_FACTORS:
        observed = canonical(observed, a.count / size, b.count / size)
    scores = left * observed @ right
    left, true, right = np.linalg.svd(
        scores / np.sqrt(np.outer(a.reliability, b.reliability)), False
    )
    return np.asarray(left * np.minimum(true, 1) @ right)


def _principal_axes(between: Floats, blocks: list[slice]) -> Floats:
    """L, such that LLᵀ is close to `between` outside the blocks of its diagonal."""
    count = np.count_nonzero(np.linalg.eigvalsh(between) > LEAST_SHARE)
    target = between.copy()
    for _ in range(ITERATIONS):
        values, vectors = np.linalg.eigh(target)
        loadings = (vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1][:, :count]
        for own in blocks:
            left, sizes, right = np.linalg.svd(loadings[own], False)
            loadings[own] = left * np.minimum(sizes, 1) @ right
            target[own, own] = loadings[own] @ loadings[own].T
    return np.asarray(loadings)


def _aligned(private: Floats) -> Floats:
    """Rotated to follow the block's components, so that the strongest private factor is first."""
    order = np.arange(len(private), 0, -1)[:, None]
    return np.asarray(private @ np.linalg.svd(order * private, False)[2].T)


def _orthonormal(rows: Floats) -> Floats:
    left, _, right = np.linalg.svd(rows, False)
    return np.asarray(left @ right * rows.any(axis=0))
