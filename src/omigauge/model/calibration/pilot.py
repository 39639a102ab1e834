"""From a pilot's blocks and outcome to loadings and effects, with resamples for their uncertainty.

The factors are those that show in the blocks' spectra, and one more, `diffuse`, for the signal
that hides below them. All blocks share that one, which is the choice that promises least.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import exp, pi

import numpy as np
from scipy import special

from omigauge.arrays import Floats, Ints, Mask
from omigauge.model.calibration.effects import Regression
from omigauge.model.calibration.groups import Groups
from omigauge.model.calibration.hidden import Hidden, leaked
from omigauge.model.calibration.sharing import Sharing, find_sharing
from omigauge.model.calibration.spikes import Spikes, find_spikes, keep_whole
from omigauge.model.streams import generator

FACTORS_PER_SAMPLE = 0.5  # at most, over all blocks
FEWEST_FOR_FACTORS = 4  # features; with fewer, factors and noise cannot be told apart
FEW_FEATURES = 0.2  # per sample
ANY_SIGNAL = 0.02  # the level of the test for any signal at all
EACH_SIGNAL = 0.1  # the level of each test, once there is some
LARGE_EFFECT = 0.05  # as a share of the variance of y
MOST_EXPLAINED = 0.99


@dataclass(frozen=True, eq=False)
class Estimate:
    """All that differs between resamples. The last factor is `diffuse`."""

    effects: Floats  # on an outcome, or a liability, of variance 1
    hidden: dict[str, Floats]  # each block's two `directions` × factors

    @property
    def noise(self) -> float:
        return float(1 - self.effects @ self.effects)


@dataclass(frozen=True, eq=False)
class Pilot:
    xs: Mapping[str, Floats]  # standardised, with no constant feature
    y: Floats  # standardised
    prevalence: float | None  # of a binary outcome
    groups: Groups
    blocks: dict[str, Spikes]

    @classmethod
    def of(cls, xs: Mapping[str, Floats], y: Floats, binary: bool, labels: Ints | None) -> "Pilot":
        groups, share = Groups.of(labels, len(y)), FACTORS_PER_SAMPLE / len(xs)
        blocks = {
            name: find_spikes(x, groups, share)
            if x.shape[1] >= FEWEST_FOR_FACTORS
            else keep_whole(x, groups)
            for name, x in xs.items()
        }
        outcome = (y - y.mean()) / y.std(), float(y.mean()) if binary else None, groups
        pilot = cls(xs, *outcome, blocks)
        # A few features may each act on the outcome by themselves, which no thin factor can mimic.
        whole = {
            name: keep_whole(xs[name], groups)
            for name, block in blocks.items()
            if len(block.residual) <= min(FEW_FEATURES, share) * block.size
            and pilot.p_values[name, "new"] < ANY_SIGNAL
        }
        return cls(xs, *outcome, blocks | whole) if whole else pilot

    @cached_property
    def sharing(self) -> Sharing:
        return find_sharing(self.blocks)

    @cached_property
    def regression(self) -> Regression:
        return Regression.of(self.y, self.blocks, self.sharing, self.groups)

    @cached_property
    def _hidden(self) -> dict[str, tuple[Hidden, Hidden]]:
        """Each block's thin signal about the other blocks' factors, and about the rest of y."""
        fit, n = self.regression, len(self.y)
        predicted = fit.z @ self._effects
        return {
            name: (
                Hidden.of(block, predicted, (block.scores @ block.scores.T + 1) / n, self.groups),
                Hidden.of(block, self.y, fit.hat, self.groups),
            )
            for name, block in self.blocks.items()
        }

    @cached_property
    def _ones(self) -> Floats:
        return np.ones(self.groups.count)

    @cached_property
    def _effects(self) -> Floats:
        """Before any test."""
        return self.regression.effects(self._ones, np.ones(len(self.sharing.owners), dtype=bool))

    def _owned(self, owner: str | None) -> Mask:
        return np.array([own == owner for own in self.sharing.owners], dtype=bool)

    def _leaks(self, name: str) -> tuple[float, float]:
        """What the two energies of a block would be from its own factors alone."""
        block, mixing = self.blocks[name], self.sharing.mixing[name]
        seen, own = mixing @ self.regression.seen @ self._effects, mixing @ self._effects
        return leaked(block, seen - block.reliability * own), leaked(block, own - seen)

    @cached_property
    def p_values(self) -> dict[tuple[str | None, str], float]:
        """For the effects of each owner's factors, and for each block's two thin signals."""
        tests = {
            (owner, "factors"): self.regression.p_value(self._owned(owner))
            for owner in dict.fromkeys(self.sharing.owners)
        }
        for name, (known, new) in self._hidden.items():
            leaks = self._leaks(name)
            tests[name, "known"], tests[name, "new"] = (
                known.p_value(leaks[0]),
                new.p_value(leaks[1]),
            )
        return tests

    @property
    def has_signal(self) -> bool:
        tests = [len(self.blocks) * min(self.p_values[name, "new"] for name in self.blocks)]
        if count := len(self.sharing.owners):
            tests.append(self.regression.p_value(np.ones(count, dtype=bool)))
        return min(tests) * len(tests) < ANY_SIGNAL

    @property
    def too_separable(self) -> bool:
        """Whether the classes lie further apart than a threshold on a Gaussian can put them."""
        explained = self._effects @ self.regression.seen @ self._effects
        return bool(self.has_signal and explained > self._ceiling)

    def estimate(self) -> Estimate:
        """The point estimate, which keeps only the signals that the pilot has evidence for."""
        kept = {test for test, p in self.p_values.items() if p < EACH_SIGNAL}
        # A test of many factors has little power, and a large effect is not dropped on its word.
        kept |= {
            (owner, "factors")
            for owner in self.sharing.owners
            if np.sum(self._effects[self._owned(owner)] ** 2) > LARGE_EFFECT
        }
        return self._estimate(self._ones, kept if self.has_signal else set(), 0.5)

    def resamples(self, count: int, seed: int) -> Iterator[Estimate]:
        """Estimates from random halves of the groups. They keep every signal, however doubtful."""
        for i in range(count):
            rng = generator(seed, "resample", i)
            yield self._estimate(self.groups.half(rng), set(self.p_values), rng.random())

    def directions(self, name: str) -> Floats:
        """Features × 2: where a block's thin signals lie."""
        x, block = self.xs[name], self.blocks[name]
        return np.column_stack([hidden.direction(x, block) for hidden in self._hidden[name]])

    def loadings(self, name: str, estimate: Estimate) -> Floats:
        """Features × factors."""
        strong = self.blocks[name].loadings @ self.sharing.mixing[name]
        thin = self.directions(name) @ estimate.hidden[name]
        return np.asarray(np.pad(strong, ((0, 0), (0, 1))) + thin)

    def _estimate(
        self, weights: Floats, kept: set[tuple[str | None, str]], position: float
    ) -> Estimate:
        """`position` places the effect of `diffuse` between the least and the most possible."""
        free = np.array([(owner, "factors") in kept for owner in self.sharing.owners], dtype=bool)
        effects, ceiling = self.regression.effects(weights, free), self._ceiling
        effects *= min(1, np.sqrt(MOST_EXPLAINED * ceiling / max(float(effects @ effects), 1e-12)))
        hidden, energies = {}, {}
        for name, (known, new) in self._hidden.items():
            leaks = self._leaks(name)
            hidden[name] = np.zeros((2, len(effects) + 1))
            if (name, "known") in kept:
                hidden[name][0, :-1] = self._reading(name, known.energy(weights) - leaks[0]) * free
            missed = hidden[name][0, :-1] @ (effects - self.regression.seen @ effects)
            energy = new.energy(weights) - leaks[1] - missed**2
            energies[name] = max(energy, 0) if (name, "new") in kept else 0

        # Energy is effect² × strength. A pilot gives the product, and bounds on each part.
        most = max(MOST_EXPLAINED * ceiling - effects @ effects, 0)
        least = min(most, max(e / self.blocks[name].threshold for name, e in energies.items()))
        diffuse = least + position * (most - least) if least else 0.0
        for name, energy in energies.items():
            limit = self.blocks[name].threshold
            hidden[name][1, -1] = np.sqrt(min(energy / diffuse, limit)) if diffuse else 0
        return Estimate(np.append(effects, np.sqrt(diffuse)) / np.sqrt(ceiling), hidden)

    def _reading(self, name: str, energy: float) -> Floats:
        """A block's thin loadings on the factors that only other blocks show."""
        mixing, effects = self.sharing.mixing[name], self._effects
        others = effects - mixing.T @ (mixing @ effects)
        covariance = others @ self.regression.seen @ effects
        if energy <= 0 or covariance <= 1e-9:
            return np.zeros(len(effects))
        limit = np.sqrt(self.blocks[name].threshold / (others @ others))
        return np.asarray(others * min(np.sqrt(energy) / covariance, limit))

    @property
    def _ceiling(self) -> float:
        """The squared correlation of y with its liability: φ(cut)² / (prevalence · its rest)."""
        if (share := self.prevalence) is None:
            return 1.0
        return exp(-(special.ndtri(share) ** 2)) / (2 * pi * share * (1 - share))
