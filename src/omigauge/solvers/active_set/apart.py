"""Least squares with agreement ρ = 1, where no term of the Hessian links two blocks.

The fit is then the average of a lasso on each block, all at one penalty (Ding and others, 2022).
Several small factors cost far less than one large one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from omigauge.arrays import Floats
from omigauge.solvers.active_set.task import Solver, Stretch, Task


def block_tasks(task: Task) -> Iterator[Task]:
    factors = np.split(task.factor, np.cumsum(task.widths[:-1]))
    for x, factor in zip(task.xs, factors, strict=True):
        yield replace(task, xs=(x,), factor=factor, widths=(len(factor),))


class Apart:
    """A `Solver` from one for each of `block_tasks`."""

    def __init__(self, task: Task, fits: slice, blocks: Sequence[Solver]) -> None:
        self.task, self.fits, self.blocks = task, fits, blocks
        self.stride = min(block.stride for block in blocks)

    def solve(self, levels: Floats) -> Stretch:
        count = len(self.blocks)
        stretches = [block.solve(levels / [1, count, 1]) for block in self.blocks]
        oof = np.add.reduce([stretch.oof for stretch in stretches]) / count
        converged = all(stretch.converged for stretch in stretches)
        return Stretch.of_squares(self.task, self.fits, oof, converged)

    def coefficients(self) -> tuple[Floats, Floats]:
        slopes, intercepts = zip(*(block.coefficients() for block in self.blocks), strict=True)
        return np.hstack(slopes) / len(slopes), np.mean(intercepts, axis=0)

    def gradient(self) -> Floats:
        return np.vstack([block.gradient() for block in self.blocks])
