"""Samples that come in groups, such as several from one subject."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy import sparse

from omigauge.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Groups:
    labels: Ints  # 0, 1, …; independent samples are groups of one

    @classmethod
    def of(cls, labels: Ints | None, samples: int) -> "Groups":
        if labels is None:
            return cls(np.arange(samples))
        return cls(np.unique(labels, return_inverse=True)[1])

    @property
    def count(self) -> int:
        return int(self.labels.max()) + 1

    @cached_property
    def _members(self) -> sparse.csr_array:
        n = len(self.labels)
        return sparse.csr_array((np.ones(n), (self.labels, np.arange(n))))

    def total(self, values: Floats) -> Floats:
        """A row for each group: the sum of its samples' rows."""
        return np.asarray(self._members @ values)

    def effective_size(self, x: Floats) -> float:
        """n / (1 + (m − 1)·ρ), for groups of m whose features correlate by ρ."""
        if self.count == len(x):
            return float(len(x))
        design_effect = (np.linalg.norm(self.total(x)) / np.linalg.norm(x)) ** 2
        return float(np.clip(len(x) / max(design_effect, 1), self.count, None))

    def unshrunk(self, residuals: Floats, hat: Floats) -> Floats:
        """(I − H_gg)^−½ e_g in each group: residuals with the variance that the fit took away."""
        out = np.empty_like(residuals)
        for rows in np.split(self._members.indices, self._members.indptr[1:-1]):
            leverage, axes = np.linalg.eigh(hat[np.ix_(rows, rows)])
            out[rows] = axes @ (residuals[rows] @ axes / np.sqrt(np.maximum(1 - leverage, 1e-6)))
        return out

    def half(self, rng: Generator) -> Floats:
        """Each group's weight in a random half, scaled to mean 1.

        A mean over a half varies about the pilot's as the pilot's does about the truth. Unlike a
        bootstrap it repeats no sample, and a repeat would pass for signal in a wide block.
        """
        chosen = rng.permutation(self.count) < self.count / 2
        return np.asarray(chosen / chosen.mean())
