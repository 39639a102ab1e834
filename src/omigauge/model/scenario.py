"""Compile a cell's settings to plain arrays, which are all that the oracle and the sampler see."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf

import numpy as np
from scipy import sparse

from omigauge.arrays import Floats
from omigauge.identity import digest
from omigauge.model.outcome import OutcomeModel
from omigauge.model.settings import Batches, Block, Factor, Population, numbered
from omigauge.model.streams import Name, generator

# Shares that add to 1 may miss it by rounding.
ROUNDING = 1e-12


@dataclass(frozen=True)
class Latent:
    """`copies` independent variables of variance 1, with one stream."""

    name: Name
    copies: int = 1
    df: float = inf


@dataclass(frozen=True, eq=False)
class Loadings:
    """A calibrated block's arrays, a row per feature."""

    features: tuple[str, ...]
    factors: tuple[str, ...]
    weights: Floats
    private: Floats
    noise: Floats


@dataclass(frozen=True, eq=False)
class Mixture:
    """Features as W · latents + √own · (a variable private to each feature)."""

    latents: tuple[Latent, ...]
    weights: sparse.csr_array  # W: features × the latents' copies
    own: Floats

    @cached_property
    def variance(self) -> Floats:
        return np.asarray(self.weights.power(2).sum(axis=1) + self.own)

    @cached_property
    def loaded(self) -> tuple[slice, sparse.csr_array]:
        """The run of features that holds every non-zero row of W, and those rows."""
        rows = np.flatnonzero(np.diff(self.weights.indptr))
        run = slice(rows[0], rows[-1] + 1)
        return run, self.weights[run]


@dataclass(frozen=True, eq=False)
class BlockModel:
    name: str
    settings: Block
    truth: Mixture  # Z
    error: Mixture  # E
    shifts: dict[str, Floats]  # batches × features, by part; empty without batch effects
    seed: int
    named: tuple[str, ...]  # feature names, when a file gave them
    truth_key: str  # equal keys give equal Z
    key: str  # equal keys give equal observed values

    @property
    def width(self) -> int:
        return len(self.truth.own)

    @property
    def features(self) -> list[str]:
        return list(self.named) or numbered(self.name, self.width)

    @cached_property
    def variance(self) -> Floats:
        """Of Z + E."""
        return self.truth.variance + self.error.variance

    @property
    def outlier_variance(self) -> Floats:
        return self.settings.outliers * self.settings.outlier_scale**2 * self.variance

    @property
    def gaussian(self) -> bool:
        """Whether the values are Gaussian before the assay reads them."""
        tails = [self.settings.error_df, *(latent.df for latent in self.truth.latents)]
        return min(tails) == inf and not self.shifts and not self.settings.outliers

    @property
    def direct(self) -> bool:
        """Whether strategies see every value as it was generated."""
        s = self.settings
        return s.assay == "gaussian" and not (s.undetected or s.missing or s.missing_subjects)


@dataclass(frozen=True, eq=False)
class Scenario:
    seed: int
    blocks: dict[str, BlockModel]
    outcome: OutcomeModel
    batches: Batches

    @property
    def confounded(self) -> bool:
        return self.batches.confounding > 0 and any(b.shifts for b in self.blocks.values())

    @cached_property
    def basis(self) -> str:
        """What the oracle's figures stand for.

        `exact`: no predictor does better. `linear`: exact for linear predictors, and a flexible
        learner can pass it. `gaussian`: the figure of the underlying Gaussian model.
        """
        blocks = self.blocks.values()
        if not all(block.direct for block in blocks):
            return "gaussian"
        if self.outcome.gaussian and all(block.gaussian for block in blocks):
            return "exact"
        if self.outcome.settings.type != "continuous":
            return "gaussian"
        return "gaussian" if self.confounded and not self.outcome.gaussian else "linear"


def compile_scenario(
    population: Population, seed: int, files: Mapping[str, Loadings] | None = None
) -> Scenario:
    """`files` holds the arrays that each block's `loadings` names."""
    outcome = OutcomeModel(population.outcome, dict(sorted(population.factors.items())))
    blocks = {
        name: _block(name, block, population, outcome.key, seed, files or {})
        for name, block in population.blocks.items()
        if block.features != 0
    }
    return Scenario(seed, blocks, outcome, population.batches)


def _block(
    name: str,
    block: Block,
    population: Population,
    outcome_key: str,
    seed: int,
    files: Mapping[str, Loadings],
) -> BlockModel:
    file = files[block.loadings] if block.loadings else None
    if file:
        truth = _calibrated_truth(block, file, population.factors)
    else:
        truth = _truth(name, block, population.factors)
    noise = _noise(name, block, len(truth.own), seed) + (file.noise if file else 0)

    source = Block(block.features, block.signal, scores=block.scores, loadings=block.loadings)
    truth_key = digest(name, source, truth.latents)
    batches = population.batches
    batch_key = block.batch_variance and [batches, batches.confounding and outcome_key]
    return BlockModel(
        name,
        block,
        truth,
        _error(name, block, noise),
        _shifts(name, block, batches, len(noise), seed),
        seed,
        file.features if file else (),
        truth_key,
        digest(truth_key, replace(block, scores=()), batch_key),
    )


def _factor(name: str, factor: Factor) -> Latent:
    return Latent(("factor", name), factor.copies, factor.df)


def _truth(name: str, block: Block, factors: Mapping[str, Factor]) -> Mixture:
    """Z = √signal · (λ S + √(1 − λ²) · H), with S = Σ √share · F + √(1 − Σ share) · R."""
    width = block.features or 0
    loading = np.zeros(width)
    terms: list[tuple[Latent, Floats, Floats]] = []
    first = 0
    for position, score in enumerate(block.scores):
        size = width if score.features is None else score.features
        features = np.arange(first, first + size)
        first += size
        loading[features] = np.resize(score.loading, size)
        shares = {_factor(f, factors[f]): share for f, share in score.shares.items()}
        copies = max((latent.copies for latent in shares), default=1)
        rest = 1 - sum(sorted(shares.values()))
        shares[Latent(("score", name, position), copies)] = rest if rest > ROUNDING else 0
        terms += [
            (latent, features, np.sqrt(block.signal * share) * loading[features])
            for latent, share in shares.items()
        ]
    return _mixture(terms, block.signal * (1 - loading**2))


def _calibrated_truth(block: Block, file: Loadings, factors: Mapping[str, Factor]) -> Mixture:
    features = np.arange(len(file.features))
    terms = [
        (_factor(name, factors[name]), features, np.sqrt(block.signal) * weights)
        for name, weights in zip(file.factors, file.weights.T, strict=True)
    ]
    return _mixture(terms, block.signal * file.private)


def _noise(name: str, block: Block, width: int, seed: int) -> Floats:
    """Each feature's error variance: log-normal across features, with mean `noise`."""
    if not block.noise_spread:
        return np.full(width, block.noise)
    scale = np.exp(block.noise_spread * generator(seed, "spread", name).standard_normal(width))
    return np.asarray(block.noise * scale / scale.mean())


def _error(name: str, block: Block, noise: Floats) -> Mixture:
    """E: one part common to every block, one to each module, and the rest to each feature."""
    features = np.arange(len(noise))
    terms = [
        (Latent(("shared error",)), features, np.sqrt(block.shared_error * noise)),
        (Latent(("module", name), block.modules), features, np.sqrt(block.module_error * noise)),
    ]
    rest = 1 - block.shared_error - block.module_error
    return _mixture(terms, noise * (rest if rest > ROUNDING else 0))


def _shifts(name: str, block: Block, batches: Batches, width: int, seed: int) -> dict[str, Floats]:
    if not block.batch_variance:
        return {}
    # Scaled so that the expected variance between the batches is `batch_variance`.
    scale = np.sqrt(block.batch_variance * batches.count / (batches.count - 1))

    def shifts(part: str) -> Floats:
        return np.asarray(
            scale * generator(seed, "shift", name, part).standard_normal((batches.count, width))
        )

    train = shifts("train")
    return {"train": train, "test": shifts("test") if batches.new else train}


def _mixture(terms: list[tuple[Latent, Floats, Floats]], own: Floats) -> Mixture:
    """A term is a latent, the features that are dealt to its copies in turn, and their weights."""
    terms = [term for term in terms if term[2].any()]
    # Sorted by name, so that the order of the study file cannot change a sum's last bit.
    latents = sorted({latent for latent, _, _ in terms}, key=lambda latent: str(latent.name))
    starts = np.cumsum([0, *(latent.copies for latent in latents)])
    start = dict(zip(latents, starts, strict=False))
    weights = sparse.csr_array((len(own), starts[-1]))
    if terms:
        rows = np.concatenate([features for _, features, _ in terms])
        columns = np.concatenate([start[t] + np.arange(len(f)) % t.copies for t, f, _ in terms])
        values = np.concatenate([values for _, _, values in terms])
        weights = sparse.csr_array((values, (rows, columns)), shape=weights.shape)
        weights.eliminate_zeros()
    return Mixture(tuple(latents), weights, own)
