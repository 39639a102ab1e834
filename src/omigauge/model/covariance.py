"""The second moments of the held-out population, as low rank plus diagonal.

With g a vector of uncorrelated variables of variance 1, X = mean + W g + √D · (own variables) and
Y = βᵀg + (a remainder). So Σ = WWᵀ + D and c = Cov(X, Y) = Wβ, and no p × p matrix is built.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse, special

from omigauge.arrays import Floats
from omigauge.model.scenario import BlockModel, Mixture, Scenario
from omigauge.model.streams import Name

# Below this many entries a dense product is quicker than a sparse one.
DENSE_ENTRIES = 50_000


@dataclass(frozen=True, eq=False)
class BlockMoments:
    weights: sparse.csr_array  # W
    own: Floats  # the diagonal of D
    mean: Floats

    @cached_property
    def transposed(self) -> Floats:
        rows, columns = self.weights.shape
        return self.weights.T.toarray() if rows * columns < DENSE_ENTRIES else self.weights.T  # type: ignore[no-any-return]

    @cached_property
    def own_sd(self) -> Floats:
        return np.sqrt(self.own)

    @cached_property
    def sd(self) -> Floats:
        return np.asarray(np.sqrt(self.weights.power(2).sum(axis=1) + self.own))


@dataclass(frozen=True, eq=False)
class Moments:
    blocks: dict[str, BlockMoments]
    effects: Floats  # β
    variance: float  # Var Y
    layout: tuple[tuple[Name, int], ...]  # the variables of g, in order, with their copies

    def exact(self, intercept: float, coefs: Mapping[str, Floats]) -> tuple[float, float]:
        """The MSE and squared correlation of a + wᵀX: Var Y − 2wᵀc + wᵀΣw + (a + wᵀmean)²."""
        read = np.zeros(len(self.effects))  # Wᵀw
        spread, bias = 0.0, intercept
        for name, w in coefs.items():
            block = self.blocks[name]
            read += block.transposed.dot(w)
            spread += w.dot(block.own * w)
            bias += w.dot(block.mean)
        spread += float(read.dot(read))
        covariance = read.dot(self.effects)
        corr2 = covariance**2 / (spread * self.variance) if spread else 0.0
        return float(self.variance - 2 * covariance + spread + bias**2), float(corr2)


def moments(scenario: Scenario, *, error_free: bool = False) -> Moments:
    """With `error_free`, those of Z: no errors, batches or outliers."""
    outcome, count = scenario.outcome, scenario.batches.count
    sizes: dict[Name, int] = {("factor", n): f.copies for n, f in outcome.factors.items()}
    sizes[("outcome",)] = 1
    for block in scenario.blocks.values():
        sizes |= {t.name: t.copies for t in (*block.truth.latents, *block.error.latents)}
        if block.shifts:
            sizes |= {("bins",): count, _batch_name(scenario, block): count}
    total = sum(sizes.values())
    starts = np.cumsum([0, *sizes.values()])
    columns = {name: starts[i] + np.arange(sizes[name]) for i, name in enumerate(sizes)}

    effects = np.zeros(total)
    for name, slope in outcome.slopes.items():
        effects[columns["factor", name]] = slope
    effects[columns["outcome",]] = np.sqrt(outcome.noise)

    def placed(mixture: Mixture) -> sparse.csr_array:
        w = mixture.weights
        to = np.concatenate([np.zeros(0, int), *(columns[t.name] for t in mixture.latents)])
        return sparse.csr_array((w.data, to[w.indices], w.indptr), (w.shape[0], total), copy=True)

    blocks = {}
    for name, block in scenario.blocks.items():
        weights, own, mean = placed(block.truth), block.truth.own, np.zeros(block.width)
        if not error_free:
            weights = weights + placed(block.error)
            own = own + block.error.own + block.outlier_variance
            if block.shifts:
                shifts = block.shifts["test"]
                indicators = _batch_indicators(scenario, block, columns, effects)
                weights = weights + sparse.csr_array(shifts.T) @ sparse.csr_array(indicators)
                mean = shifts.mean(axis=0)
        blocks[name] = BlockMoments(weights, own, mean)
    return Moments(blocks, effects, outcome.variance, tuple(sizes.items()))


def _batch_name(scenario: Scenario, block: BlockModel) -> Name:
    return ("batch",) if scenario.batches.shared else ("batch", block.name)


def _batch_indicators(
    scenario: Scenario, block: BlockModel, columns: dict[Name, Floats], effects: Floats
) -> Floats:
    """The centred indicators t of a held-out subject's batch, as a batches × g matrix.

    With q the indicators of the outcome's bin and c the confounding, t = c·q + a remainder with
    covariance (1 − c²)·Cov q. In turn q = m·U + a remainder, for the standardised outcome U.
    """
    batches, outcome = scenario.batches, scenario.outcome
    count, c = batches.count, 0.0 if batches.new else batches.confounding
    centre = np.eye(count) - 1 / count
    t = np.zeros((count, len(effects)))
    t[:, columns[_batch_name(scenario, block)]] = np.sqrt((1 - c**2) / count) * centre
    if c:
        edges = special.ndtri(np.linspace(0, 1, count + 1))
        m = -np.diff(np.exp(-(edges**2) / 2)) / np.sqrt(2 * np.pi)
        u = effects.copy()
        u[columns["outcome",]] = outcome.rank_noise
        values, vectors = np.linalg.eigh(centre / count - np.outer(m, m))
        t[:, columns["bins",]] = c * vectors * np.sqrt(np.where(values > 1e-12, values, 0))
        t += c * np.outer(m, u / outcome.rank_scale)
    return t
