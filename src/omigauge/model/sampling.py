"""The paired sampler. Streams give standard draws, which a cell only rescales."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf

import numpy as np
from scipy import special

from omigauge.arrays import Floats, Ints, Mask
from omigauge.memory import Memory
from omigauge.model import assays
from omigauge.model.outcome import Outcomes
from omigauge.model.scenario import BlockModel, Mixture, Scenario
from omigauge.model.streams import PAGE, Name, Streams

# Subjects are drawn in chunks of about this many values, so memory does not grow with their number.
CHUNK_VALUES = 2**21
CHUNK_ROWS = 2**14


@dataclass(frozen=True, eq=False)
class BlockSample:
    truth: Floats  # Z
    error: Floats  # E
    batch: Ints | None
    outlier: Mask | None
    x: Floats  # Z + E, with batch shifts and contamination
    raw: Floats  # what the assay reports

    @property
    def nbytes(self) -> int:
        return self.x.nbytes * (2 if self.raw is self.x else 3)


@dataclass(frozen=True, eq=False)
class Sample:
    streams: Streams
    outcomes: Outcomes
    blocks: dict[str, BlockSample]


def chunks(
    scenario: Scenario, replicate: int, part: str, n: int, memory: Memory
) -> Iterator[Sample]:
    """The first `n` subjects of a replicate's "train" or "test" part."""
    step = chunk_rows(scenario)
    for first in range(0, n, step):
        rows = range(first, min(first + step, n))
        yield draw(scenario, Streams(scenario.seed, replicate, part, rows, memory))


def chunk_rows(scenario: Scenario) -> int:
    width = sum(block.width + block.truth.weights.shape[1] for block in scenario.blocks.values())
    return max(1, min(CHUNK_VALUES // width, CHUNK_ROWS) // PAGE) * PAGE


def draw(scenario: Scenario, streams: Streams) -> Sample:
    outcomes = streams.recall(scenario.outcome.key, lambda: scenario.outcome.draw(streams))

    def remembered(block: BlockModel) -> BlockSample:
        return streams.recall(block.key, lambda: _block(scenario, block, outcomes, streams))

    return Sample(streams, outcomes, {name: remembered(b) for name, b in scenario.blocks.items()})


def _block(
    scenario: Scenario, block: BlockModel, outcomes: Outcomes, streams: Streams
) -> BlockSample:
    name, s = block.name, block.settings
    truth = streams.recall(block.truth_key, lambda: _truth(block, streams))
    error = _error(block, streams)
    x = truth + error
    batch = outlier = None
    if block.shifts:
        batch = _batches(scenario, name, outcomes, streams)
        x += block.shifts[streams.part][batch]
    if s.outliers:
        outlier = streams.uniform(("outlier", name), 1)[:, 0] < s.outliers
        wild = streams.normal(("contamination", name), block.width)[outlier]
        x[outlier] += s.outlier_scale * np.sqrt(block.variance) * wild
    return BlockSample(truth, error, batch, outlier, x, assays.measure(block, x, streams))


def _truth(block: BlockModel, streams: Streams) -> Floats:
    return mix(block.truth, ("private", block.name), inf, streams)


def _error(block: BlockModel, streams: Streams) -> Floats:
    return mix(block.error, ("error", block.name), block.settings.error_df, streams)


def mix(mixture: Mixture, own: Name, df: float, streams: Streams) -> Floats:
    width = len(mixture.own)
    if mixture.own.any():
        values = np.sqrt(mixture.own) * streams.student(own, width, df)
    else:
        values = np.zeros((len(streams.rows), width))
    if mixture.latents:
        latents = np.hstack([streams.student(t.name, t.copies, t.df) for t in mixture.latents])
        # A sparse product adds in one order for any number of rows; BLAS does not.
        loaded, weights = mixture.loaded
        values[:, loaded] += (weights @ latents.T).T
    return np.asarray(values)


def outcome_bins(outcomes: Outcomes, count: int) -> Ints:
    """Which of `count` equally likely ranges each subject's outcome lies in."""
    return np.asarray(np.minimum(special.ndtr(outcomes.rank) * count, count - 1), dtype=np.intp)


def _batches(scenario: Scenario, block: str, outcomes: Outcomes, streams: Streams) -> Ints:
    """Random, but for the share `confounding` of subjects, whose outcome sets their batch."""
    batches = scenario.batches
    pick, follow = streams.uniform(("batch",) if batches.shared else ("batch", block), 2).T
    random = np.asarray(pick * batches.count, dtype=np.intp)
    if streams.part == "test" and batches.new:
        return random
    return np.where(follow < batches.confounding, outcome_bins(outcomes, batches.count), random)
