"""Where a cell's data come from. The runner knows simulated and real data only as this."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from omigauge.arrays import Floats, Ints
from omigauge.memory import Memory
from omigauge.model.covariance import Moments
from omigauge.solvers.families import Family
from omigauge.strategies.problem import Problem


@dataclass(frozen=True, eq=False)
class HeldOut:
    blocks: dict[str, Floats]
    y: Floats
    shuffle: Ints  # the order of a block's rows when its reliance is measured


@dataclass(frozen=True, eq=False)
class Split:
    problem: Problem
    held_out: Callable[[], Iterator[HeldOut]]  # in chunks
    n_test: int
    variance: float  # of the outcome, which R² divides by
    # All that a score depends on, to its last bit, besides the problem and the fit's own blocks.
    setting: Hashable
    truth: Moments | None = None  # where exact risks can be had
    checks: Callable[[], dict[str, Any]] | None = None
    itemise: bool = False  # whether rows keep their predictions and selected features


class Source(Protocol):
    @property
    def key(self) -> str:
        """A hash of all that affects the data."""

    @property
    def blocks(self) -> tuple[str, ...]: ...

    @property
    def family(self) -> Family: ...

    @property
    def shape(self) -> tuple[int, int]:
        """Training rows and features."""

    @property
    def checked(self) -> bool:
        """Whether its splits come with checks."""

    def split(self, replicate: int, memory: Memory) -> Split: ...


def shifted(count: int) -> Ints:
    """A shuffle that leaves no row in place, for rows that are already in random order."""
    return np.arange(-1, count - 1) % count
