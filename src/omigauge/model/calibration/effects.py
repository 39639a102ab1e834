"""The factors' effects on a standardised outcome, less what a small sample adds to them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import special

from omigauge.arrays import Floats, Mask
from omigauge.model.calibration.groups import Groups
from omigauge.model.calibration.sharing import Sharing
from omigauge.model.calibration.spikes import Spikes

# Dividing by a smaller reliability would turn noise into effects that no block can see.
LEAST_RELIABILITY = 0.2


@dataclass(frozen=True, eq=False)
class Regression:
    """The outcome on Z, the best estimates of the factors from all scores."""

    y: Floats
    groups: Groups
    z: Floats
    seen: Floats  # Ω = Cov Z = Cov(Z, factors)
    hat: Floats
    slopes: Floats
    residuals: Floats  # with the variance that the fit took away
    influence: Floats  # groups × factors: each group's part in the error of the slopes

    @classmethod
    def of(
        cls, y: Floats, blocks: Mapping[str, Spikes], sharing: Sharing, groups: Groups
    ) -> "Regression":
        n = len(y)
        reliability = np.concatenate([block.reliability for block in blocks.values()])
        reading = np.sqrt(reliability)[:, None] * np.vstack([*sharing.mixing.values()])
        weights = np.linalg.pinv(reading @ reading.T + np.diag(1 - reliability)) @ reading
        z = np.hstack([block.scores for block in blocks.values()]) @ weights
        left, sizes, right = np.linalg.svd(z / np.sqrt(n), False)
        kept = sizes > 1e-6
        left, sizes, right = left[:, kept], sizes[kept], right[kept]
        solve = left * (sizes / np.maximum(sizes**2, LEAST_RELIABILITY)) @ right / np.sqrt(n)
        hat = left @ left.T + 1 / n
        residuals = groups.unshrunk(y - hat @ y, hat)
        influence = groups.total(solve * residuals[:, None])
        return cls(y, groups, z, reading.T @ weights, hat, y @ solve, residuals, influence)

    def p_value(self, factors: Mask) -> float:
        """Of no effect among these factors: by their sum of squares, or by the largest."""
        influence = self.influence[:, factors]
        sd = np.maximum(np.linalg.norm(influence, axis=0), 1e-12)
        squares, count = (self.slopes[factors] / sd) ** 2, len(sd)
        # Correlated slopes count as fewer. The sample correlations hold count² / groups by chance.
        overlap = np.sum(((influence / sd).T @ (influence / sd)) ** 2)
        df = count**2 / max(overlap - count * (count - 1) / len(influence), count)
        rest = max(self.groups.count * (1 - np.trace(self.hat) / len(self.y)), 2)
        together = special.fdtrc(df, rest, squares.mean())
        return float(min(1, 2 * min(together, count * special.fdtrc(1, rest, squares.max()))))

    def effects(self, weights: Floats, free: Mask) -> Floats:
        """β, with groups weighted so. Only the `free` factors have effects.

        A squared slope overstates β² by its variance. That much is taken away, and the rest is
        scaled so that the scores explain βᵀΩβ = the adjusted R².
        """
        slopes = (self.slopes + (weights - 1) @ self.influence)[free]
        variance = np.maximum((1 + (weights - 1) ** 2) @ self.influence**2, 1e-24)[free]
        effects = np.zeros(len(free))
        effects[free] = np.sign(slopes) * np.sqrt(variance * deflate(slopes**2 / variance))
        by_sample = weights[self.groups.labels]
        explained = 1 - (by_sample @ self.residuals**2) / (by_sample @ self.y**2)
        implied = effects @ self.seen @ effects
        # Effects that survive by little must not be blown up to carry all of the R².
        return effects * np.sqrt(np.clip(explained / implied, 0, 1.5)) if implied else effects


def deflate(squares: Floats) -> Floats:
    """max(z² − t, 0), with t such that the sum is the unbiased Σ(z² − 1)."""
    total = squares.sum() - len(squares)
    if total <= 0:
        return np.zeros(len(squares))
    cuts = (np.cumsum(np.sort(squares)[::-1]) - total) / np.arange(1, len(squares) + 1)
    return np.asarray(np.maximum(squares - cuts.max(), 0))
