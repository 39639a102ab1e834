"""Signal that is spread too thinly over a block's features to show as a factor."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from omigauge.arrays import Floats
from omigauge.model.calibration.groups import Groups
from omigauge.model.calibration.spikes import Spikes


@dataclass(frozen=True, eq=False)
class Hidden:
    """‖Cov(features, target)‖² beside the block's factors, in units of its noise.

    It is the mean of tᵢtⱼ·xᵢᵀxⱼ over pairs of samples from different groups. A sample paired with
    itself would add features / samples, which is what inflates a plain estimate.
    """

    pairs: Floats  # groups × groups, with an empty diagonal
    target: Floats

    @classmethod
    def of(cls, block: Spikes, target: Floats, hat: Floats, groups: Groups) -> "Hidden":
        """`hat` projects on what the features and the target are both adjusted for."""
        n, free = len(target), max(len(target) - np.trace(hat), 1)
        target, features = target - hat @ target, block.rest - hat @ block.rest
        kernel = features @ features.T
        kernel -= np.trace(kernel) / free * (np.eye(n) - hat)
        pairs = groups.total(groups.total(target * kernel * target[:, None]).T) * n / free**2
        np.fill_diagonal(pairs, 0)
        return cls(pairs, target)

    def energy(self, weights: Floats) -> float:
        """With groups weighted so, to first order in the weights."""
        return float((2 * weights - 1) @ self.pairs.sum(axis=1))

    def p_value(self, expected: float) -> float:
        """Of an energy this far above what is `expected` with no hidden signal."""
        sd = np.sqrt(2 * np.sum(self.pairs**2))
        if sd < 1e-9:
            return 1.0
        return float(special.ndtr((expected - self.pairs.sum()) / sd))

    def direction(self, x: Floats, block: Spikes) -> Floats:
        """Loadings of strength 1, along the features' covariances with the target."""
        slopes = self.target @ x
        length = np.linalg.norm(slopes / np.where(block.noise_sd > 0, block.noise_sd, np.inf))
        return np.asarray(slopes / length if length > 1e-9 else 0 * slopes)


def leaked(block: Spikes, covariances: Floats) -> float:
    """The energy that the block's own factors leave, given their covariances with the target."""
    return float(block.leak @ (covariances**2 / np.maximum(1 - block.reliability, 1e-6)))
