"""Random streams, one per named source, so that no draw depends on any other."""

import hashlib
import json
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from math import inf
from typing import TypeVar

import numpy as np
from numpy.random import PCG64DXSM, Generator, SeedSequence

from omigauge.arrays import Floats
from omigauge.memory import Memory

T = TypeVar("T")
Name = tuple[str | int, ...]

# A stream restarts at a known place every PAGE rows, so any run of rows can be drawn on its own.
PAGE = 32
# The step of NumPy's own `jumped`: 2^128 over the golden ratio.
JUMP = 0x9E3779B97F4A7C15F39CC0605CEDC835


def generator(seed: int, *name: str | int) -> Generator:
    # Hashed to a fixed length, because SeedSequence does not tell [7] from [7, 0].
    key = np.frombuffer(hashlib.sha256(json.dumps(name).encode()).digest()[:16], "<u4")
    return Generator(PCG64DXSM(SeedSequence(seed, spawn_key=tuple(key.tolist()))))


@dataclass(frozen=True)
class Streams:
    """Standard draws for a run of rows in one part ("train" or "test") of one replicate."""

    seed: int
    replicate: int
    part: str
    rows: range  # starts at a multiple of PAGE
    memory: Memory

    def recall(self, what: Hashable, make: Callable[[], T]) -> T:
        """Something that follows from these rows' draws, remembered across cells."""
        return self.memory.recall((self.seed, self.replicate, self.part, self.rows, what), make)

    def normal(self, name: Name, columns: int) -> Floats:
        return self._standard(name, columns, lambda rng, page: rng.standard_normal(out=page))

    def uniform(self, name: Name, columns: int) -> Floats:
        return self._standard(name, columns, lambda rng, page: rng.random(out=page))

    def student(self, name: Name, columns: int, df: float) -> Floats:
        """Student t with variance 1: the source's normal draws, over a χ from another stream."""
        normal = self.normal(name, columns)
        if df == inf:
            return normal
        chi2 = self.draw((*name, "tails"), columns, lambda rng, _, size: rng.chisquare(df, size))
        return np.asarray(normal * np.sqrt((df - 2) / chi2))

    def draw(
        self, name: Name, columns: int, page: Callable[[Generator, slice, tuple[int, ...]], Floats]
    ) -> Floats:
        """Draws with parameters: `page` gets a generator, the rows to fill and their shape."""
        out = np.empty((len(self.rows), columns))
        for rng, rows in self._pages(name):
            out[rows] = page(rng, rows, out[rows].shape)
        return out

    def _standard(
        self, name: Name, columns: int, fill: Callable[[Generator, Floats], object]
    ) -> Floats:
        def make() -> Floats:
            out = np.empty((len(self.rows), columns))
            for rng, rows in self._pages(name):
                fill(rng, out[rows])
            out.flags.writeable = False
            return out

        return self.recall((name, columns), make)

    def _pages(self, name: Name) -> Iterator[tuple[Generator, slice]]:
        rng = generator(self.seed, self.replicate, self.part, *name)
        bits = rng.bit_generator
        assert isinstance(bits, PCG64DXSM)
        origin = bits.state
        for first in range(0, len(self.rows), PAGE):
            bits.state = origin
            bits.advance((self.rows.start + first) // PAGE * JUMP % 2**128)
            yield rng, slice(first, first + PAGE)
