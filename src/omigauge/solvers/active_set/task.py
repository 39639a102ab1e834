"""What a solver is given, and what it returns."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from omigauge.arrays import Floats, Ints
from omigauge.solvers.families import Family


@dataclass(frozen=True)
class Task:
    """The data of one call. Fit k leaves out fold k, and one last fit leaves out nothing."""

    xs: tuple[Floats, ...]  # blocks of n rows and p columns in all, which are never joined
    y: Floats  # (n, columns)
    family: Family
    offset: Floats  # (n, classes); every family but the multinomial has one class
    weights: Floats  # (n,), with mean 1
    folds: Ints  # (n,); -1 for a row that is never left out
    training: Floats  # (folds + 1, n): the weights of each fit, 0 in the rows that it leaves out
    factor: Floats  # (p,) penalty factors
    widths: tuple[int, ...]  # of the blocks, if they should agree; otherwise (p,)


class Stretch(NamedTuple):
    """Held-out results at consecutive penalties."""

    loss: Floats  # (penalties, fits), summed over the rows that each fit leaves out
    oof: Floats  # (penalties, n, classes)
    converged: bool  # at the last penalty, in every fit

    @classmethod
    def of_squares(cls, task: Task, fits: slice, oof: Floats, converged: bool) -> "Stretch":
        """For least squares, where the loss follows from the predictions."""
        left_out = task.weights - task.training[fits]
        return cls((task.y - oof)[:, :, 0] ** 2 @ left_out.T / 2, oof, converged)


class Solver(Protocol):
    """Some of a task's fits, moving down the path together."""

    stride: int  # how many penalties are worth taking in one call

    def solve(self, levels: Floats) -> Stretch:
        """Solve for each row of `levels`: the L1 penalty, the L2 penalty and the tolerance."""

    def coefficients(self) -> tuple[Floats, Floats]:
        """The slopes (fits, p, classes) and intercepts (fits, classes) at the last penalty."""

    def gradient(self) -> Floats:
        """Minus the gradient of the last fit's loss, (p, classes)."""
