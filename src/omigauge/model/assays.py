"""What an instrument reports for a block's values X, which it reads on a log2 scale."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from omigauge.arrays import Floats
from omigauge.memory import per_object
from omigauge.model.scenario import BlockModel
from omigauge.model.streams import Streams, generator

# NumPy's Poisson sampler refuses means near 2^63; heavy tails can ask for them.
LARGEST_LOG2_COUNT = 50


@dataclass(frozen=True)
class Assay:
    read: Callable[[BlockModel, Floats, Streams], Floats]
    level: float = 0.0  # the mean of the features' baselines, in log2 units
    spread: float = 0.0  # and their standard deviation


@per_object
def baselines(block: BlockModel) -> Floats:
    """Each feature's typical level, fixed by the seed."""
    assay = ASSAYS[block.settings.assay]
    standard = generator(block.seed, "baseline", block.name).standard_normal(block.width)
    return np.asarray(assay.level + assay.spread * standard)


def library_sizes(block: BlockModel, streams: Streams) -> Floats:
    """Log-normal, with median 1."""
    return np.exp(block.settings.library_spread * streams.normal(("library", block.name), 1))


def _counts(block: BlockModel, x: Floats, streams: Streams) -> Floats:
    """Negative binomial: variance = mean + dispersion · mean²."""
    mean = x + (baselines(block) + np.log2(block.settings.depth))
    np.exp2(np.minimum(mean, LARGEST_LOG2_COUNT, out=mean), out=mean)
    mean *= library_sizes(block, streams)
    name, dispersion = block.name, block.settings.dispersion
    if dispersion:
        mean *= streams.draw(
            ("dispersion", name),
            block.width,
            lambda rng, _, size: rng.gamma(1 / dispersion, dispersion, size),
        )
    return streams.draw(("counts", name), block.width, lambda rng, rows, _: rng.poisson(mean[rows]))


def _intensity(block: BlockModel, x: Floats, streams: Streams) -> Floats:
    level = x + baselines(block)
    return np.asarray(np.exp2(level, out=level))


def _proportion(block: BlockModel, x: Floats, streams: Streams) -> Floats:
    """1 / (1 + 2^−M), where the M-value is the baseline plus X."""
    odds = -baselines(block) - x
    np.exp2(odds, out=odds)
    odds += 1
    return np.asarray(np.reciprocal(odds, out=odds))


def _binary(block: BlockModel, x: Floats, streams: Streams) -> Floats:
    cut = -special.ndtri(block.settings.mutation_rate) * np.sqrt(block.variance)
    return np.asarray(x > cut, dtype=float)


ASSAYS = {
    "gaussian": Assay(lambda block, x, streams: x),
    "counts": Assay(_counts, 0, 1.5),
    "intensity": Assay(_intensity, 20, 1.5),
    "proportion": Assay(_proportion, 0, 1.5),
    "binary": Assay(_binary),
}


@per_object
def detection_limits(block: BlockModel) -> Floats:
    """The least X that each feature reports. The limit is one level for the whole block, so
    features with a low baseline lose most, and it hides the share `undetected` of Gaussian values.
    """
    from scipy.optimize import brentq  # slow to import, and seldom needed

    level, sd = baselines(block), np.sqrt(block.variance) + 1e-12

    def excess(limit: float) -> float:
        return float(special.ndtr((limit - level) / sd).mean()) - block.settings.undetected

    return np.asarray(brentq(excess, (level - 40 * sd).min(), (level + 40 * sd).max()) - level)


def measure(block: BlockModel, x: Floats, streams: Streams) -> Floats:
    """The raw values of the block's assay, NaN where one is missing."""
    s = block.settings
    raw = ASSAYS[s.assay].read(block, x, streams)
    if s.undetected:
        raw = np.where(x < detection_limits(block), np.nan, raw)
    if s.missing:
        lost = streams.uniform(("missing", block.name), block.width) < s.missing
        raw = np.where(lost, np.nan, raw)
    if s.missing_subjects:
        absent = streams.uniform(("absent", block.name), 1) < s.missing_subjects
        raw = np.where(absent, np.nan, raw)
    return raw
