"""The source of a simulated cell."""

import threading
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from omigauge.arrays import Floats
from omigauge.data.prepare import prepare
from omigauge.identity import digest
from omigauge.memory import Memory
from omigauge.model import realised, sampling
from omigauge.model.covariance import Moments, moments
from omigauge.model.sampling import Sample
from omigauge.model.scenario import Loadings, Scenario, compile_scenario
from omigauge.model.settings import Population
from omigauge.solvers.families import BINOMIAL, COX, GAUSSIAN, Family
from omigauge.strategies.folds import deal
from omigauge.strategies.problem import Block, Problem
from omigauge.study.source import HeldOut, Split, shifted

FAMILY_OF = {"continuous": GAUSSIAN, "binary": BINOMIAL, "survival": COX}


@dataclass(frozen=True, eq=False)
class _Compiled:
    scenario: Scenario

    @cached_property
    def moments(self) -> Moments:
        return moments(self.scenario)

    @property
    def nbytes(self) -> int:
        blocks = self.scenario.blocks.values()
        return 2**16 + sum(120 * block.width + 48 * block.truth.weights.nnz for block in blocks)


class _Scenarios(threading.local):
    """Compiled cells, kept from one replicate to the next."""

    def __init__(self) -> None:
        self.memory = Memory(128 * 2**20)


_scenarios = _Scenarios()


@dataclass(frozen=True, eq=False)
class Simulated:
    population: Population
    files: dict[str, Loadings]
    seed: int
    n_train: int
    n_test: int
    folds: int
    checked = True

    @cached_property
    def key(self) -> str:
        return digest(
            self.population, self.blocks, self.seed, self.n_train, self.n_test, self.folds
        )

    @property
    def blocks(self) -> tuple[str, ...]:
        return tuple(self.population.blocks)

    @property
    def incomplete(self) -> tuple[str, ...]:
        """The blocks that a subject may lack. Missing values can add up to that."""
        return tuple(
            name
            for name, b in self.population.blocks.items()
            if b.missing_subjects or b.undetected or b.missing
        )

    @property
    def family(self) -> Family:
        return FAMILY_OF[self.population.outcome.type]

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_train, sum(block.features or 0 for block in self.population.blocks.values())

    @cached_property
    def population_key(self) -> str:
        return digest(self.population, self.blocks, self.seed)

    @property
    def _compiled(self) -> _Compiled:
        return _scenarios.memory.recall(
            self.population_key,
            lambda: _Compiled(compile_scenario(self.population, self.seed, self.files)),
        )

    @property
    def scenario(self) -> Scenario:
        return self._compiled.scenario

    def samples(self, replicate: int, part: str, memory: Memory) -> Iterator[Sample]:
        n = self.n_train if part == "train" else self.n_test
        return sampling.chunks(self.scenario, replicate, part, n, memory)

    def split(self, replicate: int, memory: Memory) -> Split:
        compiled = self._compiled
        scenario = compiled.scenario
        values = {name: Rows(self.n_train) for name in scenario.blocks}
        outcome, inspection = Rows(self.n_train), _Inspection(scenario)
        for sample in self.samples(replicate, "train", memory):
            for name, prepared in _prepared(scenario, sample).items():
                values[name].add(prepared)
            outcome.add(sample.outcomes.y)
            inspection.add(sample)

        where = self.seed, replicate, self.n_train

        def block(name: str) -> Block:
            key, named = (scenario.blocks[name].key, *where), scenario.blocks[name].named
            return memory.recall(key, lambda: Block.of(key, values[name].all, named or None))

        def held_out() -> Iterator[HeldOut]:
            for sample in self.samples(replicate, "test", memory):
                y = sample.outcomes.y
                yield HeldOut(_prepared(scenario, sample), y, shifted(len(y)))

        def checks() -> dict[str, Any]:
            if scenario.batches.new:
                first = next(self.samples(replicate, "test", memory))
                inspection.tally(realised.held_out_tallies(scenario, first))
            return inspection.row()

        # Simulated rows are in random order already, so dealing them in turn gives random folds.
        folds = deal(self.family.strata(outcome.all), self.folds)
        key = scenario.outcome.key, self.folds, *where
        blocks = {name: block(name) for name in scenario.blocks}
        exact = self.family is GAUSSIAN and scenario.basis != "gaussian"
        return Split(
            Problem(blocks, outcome.all, self.family, folds, key, memory),
            held_out,
            self.n_test,
            scenario.outcome.variance,
            (self.n_test, sampling.chunk_rows(scenario), exact and compiled.moments.layout),
            compiled.moments if exact else None,
            checks,
        )


def _prepared(scenario: Scenario, sample: Sample) -> dict[str, Floats]:
    def of(name: str) -> Floats:
        block, raw = scenario.blocks[name], sample.blocks[name].raw
        if block.settings.assay == "gaussian":
            return raw
        return sample.streams.recall(
            ("prepared", block.key), lambda: prepare(raw, block.settings.assay)
        )

    return {name: of(name) for name in scenario.blocks}


class Rows:
    """Chunks joined as they come, so that they are never all held twice."""

    def __init__(self, count: int) -> None:
        self._count, self._filled = count, 0

    def add(self, chunk: Floats) -> None:
        if len(chunk) == self._count:
            self.all = chunk
            return
        if not self._filled:
            self.all = np.empty((self._count, *chunk.shape[1:]))
        self.all[self._filled : self._filled + len(chunk)] = chunk
        self._filled += len(chunk)


class _Inspection:
    """A replicate's checks, summed over its chunks."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._tallies: dict[tuple[str, str], tuple[realised.Tally, tuple[float, ...]]] = {}
        self._checksums = dict.fromkeys([*scenario.blocks, "outcome"], 0)

    def add(self, sample: Sample) -> None:
        self.tally(realised.tallies(self._scenario, sample))
        arrays = [*(block.truth for block in sample.blocks.values()), sample.outcomes.y]
        for name, array in zip(self._checksums, arrays, strict=True):
            # Enough of a wide block to tell one draw from another.
            ends = np.ascontiguousarray(
                array[..., :: max(1, array.shape[-1] // 16)] if array.ndim > 1 else array
            )
            self._checksums[name] = zlib.crc32(ends.data, self._checksums[name])

    def tally(self, tallies: list[realised.Tally]) -> None:
        for tally in tallies:
            name, sums = (tally.check, tally.subject), tally.sums
            if name in self._tallies:
                sums = tuple(np.add(sums, self._tallies[name][1]).tolist())
            self._tallies[name] = tally, sums

    def row(self) -> dict[str, Any]:
        tallies = self._tallies.values()
        return {
            "check": [tally.check for tally, _ in tallies],
            "subject": [tally.subject for tally, _ in tallies],
            "terms": [v for t, sums in tallies for v in (t.target, t.jump, t.slack, *sums)],
            "checksums": list(self._checksums.values()),
        }
