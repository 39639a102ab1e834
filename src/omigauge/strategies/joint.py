"""Joint methods: one fit to all blocks that treats each block as a block.

Each says which learner it becomes when it is given a single block.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from omigauge.arrays import Floats
from omigauge.errors import InputError
from omigauge.solvers.tuned import Tuned
from omigauge.strategies.learners import (
    NOT_SURVIVAL,
    PLS,
    Lasso,
    Ridge,
    linear,
    option,
)
from omigauge.strategies.problem import Linear, Method, Problem

NOT_MULTICLASS = ("gaussian", "binomial", "cox")
# ipf-lasso doubles or halves a block's penalty factor at most this many times.
IPF_STEPS = 4


def _per_block(problem: Problem, values: float | Sequence[float]) -> Floats:
    return np.broadcast_to(np.asarray(values, dtype=float), len(problem.blocks))


def _lists(method: Any) -> dict[str, tuple[float, ...]]:
    """A method's settings that hold a value for each block."""
    given = {name: getattr(method, name, None) for name in ("penalty", "factors")}
    return {name: values for name, values in given.items() if isinstance(values, tuple)}


def check_blocks(method: Method, blocks: Sequence[str], place: str = "") -> None:
    """Refuse settings that do not fit these blocks."""
    for name, values in _lists(method).items():
        if len(values) != len(blocks):
            raise InputError(
                f"{place}{name} has {len(values)} values for {len(blocks)} blocks; give one each"
            )
    order = getattr(method, "order", None)
    if order is not None and (unlisted := [name for name in blocks if name not in order]):
        raise InputError(f'{place}order lacks the block "{unlisted[0]}"; list every block')


def on_blocks(method: Any, positions: Sequence[int]) -> Any:
    """The method for some of its blocks: for one block, the learner that it becomes."""
    kept = {name: tuple(values[i] for i in positions) for name, values in _lists(method).items()}
    method = replace(method, **kept)
    return method.single() if len(positions) == 1 else method


@dataclass(frozen=True)
class MultiRidge:
    """A ridge penalty per block (van de Wiel, van Nee and Rauschenberger, 2021)."""

    families: ClassVar[tuple[str, ...]] = NOT_MULTICLASS
    penalty: float | tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        if self.penalty is not None and not np.all(np.asarray(self.penalty) > 0):
            raise ValueError("penalty must be above 0")

    def single(self) -> Method:
        given = self.penalty
        return Ridge(given[0] if isinstance(given, tuple) else given)

    def fit(self, problem: Problem) -> Linear:
        from omigauge.solvers.multi_ridge import fit_multi_ridge

        p = problem
        fixed = None if self.penalty is None else _per_block(p, self.penalty)
        tuned, penalties = fit_multi_ridge(
            p.xs, p.y, p.family, p.folds, penalties=fixed, kernel=p.kernel
        )
        return replace(linear(problem, tuned), penalty=penalties)


@dataclass(frozen=True)
class Cooperative:
    """The lasso plus (ρ/2n) Σ‖X_aθ_a − X_bθ_b‖² (Ding, Li, Narasimhan and Tibshirani, 2022)."""

    families: ClassVar[tuple[str, ...]] = NOT_MULTICLASS
    rho: float | tuple[float, ...] = (0.0, 0.25, 0.5, 1.0)
    penalty: float | None = option(None, gt=0)
    whole_path: bool = False

    def __post_init__(self) -> None:
        rho = np.atleast_1d(self.rho)
        if not (rho.size and np.all((rho >= 0) & np.isfinite(rho))):
            raise ValueError("rho must be one or more numbers, each 0 or above")

    def single(self) -> Lasso:
        return Lasso(self.penalty, whole_path=self.whole_path)

    def fit(self, problem: Problem) -> Linear:
        lasso, rhos = self.single(), np.atleast_1d(self.rho).tolist()
        if len(problem.blocks) == 1:
            return linear(problem, lasso.remembered_path(problem), rho=rhos[0])
        fits = [lasso.remembered_path(problem)] if 0 in rhos else []
        if any(rhos):
            fits.append(lasso.path(problem, rhos=[rho for rho in rhos if rho]))
        best = min(fits, key=lambda fit: fit.cv_loss)
        return linear(problem, best, rho=best.rho)


@dataclass(frozen=True)
class IPFLasso:
    """The lasso with a penalty factor per block (Boulesteix and others, 2017).

    The factors are tuned one block at a time, so the cost grows with the number of blocks and
    not with the number of their combinations.
    """

    families: ClassVar[tuple[str, ...]] = NOT_MULTICLASS
    factors: tuple[float, ...] | None = None
    penalty: float | None = option(None, gt=0)

    def __post_init__(self) -> None:
        if self.factors is not None and not (self.factors and min(self.factors) > 0):
            raise ValueError("factors must be a number above 0 for each block")

    def single(self) -> Method:
        if self.factors and self.penalty:
            return Lasso(self.penalty * self.factors[0])
        return Lasso(self.penalty)

    def fit(self, problem: Problem) -> Linear:
        lasso, count = Lasso(self.penalty), len(problem.blocks)

        def path(factors: Floats) -> Tuned:
            return lasso.path(problem, penalty_factor=np.repeat(factors, problem.widths))

        if self.factors is not None:
            factors = _per_block(problem, self.factors)
            return linear(problem, path(factors), factors=factors)
        factors, best = np.ones(count), lasso.remembered_path(problem)
        # Only ratios matter, so with two blocks one factor is enough.
        for block in range(1 if count <= 2 else 0, count):
            for step in (2.0, 0.5):
                before = best
                for _ in range(IPF_STEPS):
                    trial = factors * np.where(np.arange(count) == block, step, 1)
                    if (tuned := path(trial)).cv_loss >= best.cv_loss:
                        break
                    factors, best = trial, tuned
                if best is not before:
                    break
        return linear(problem, best, factors=factors)


@dataclass(frozen=True)
class PriorityLasso:
    """A lasso per block, each on what the earlier blocks left (Klau and others, 2018).

    The offsets are out-of-fold predictions. Without an `order`, the block whose lasso
    cross-validates best goes first.
    """

    families: ClassVar[tuple[str, ...]] = NOT_MULTICLASS
    order: tuple[str, ...] | None = None
    penalty: float | None = option(None, gt=0)

    def single(self) -> Lasso:
        return Lasso(self.penalty)

    def fit(self, problem: Problem) -> Linear:
        lasso, order = self.single(), self._order(problem)
        steps = [lasso.remembered_path(problem.only(order[:1]))]
        for name in order[1:]:
            steps.append(lasso.path(problem.only([name]), offset=steps[-1].oof))
        by_block = [steps[order.index(name)] for name in problem.blocks]
        whole = replace(
            steps[-1],
            coef=np.concatenate([step.coef for step in by_block]),
            intercept=np.sum([step.intercept for step in steps], axis=0),
            converged=all(step.converged for step in steps),
        )
        penalties = np.array([step.penalty for step in by_block])
        return replace(linear(problem, whole, order=order), penalty=penalties)

    def _order(self, problem: Problem) -> list[str]:
        if self.order is None:
            path = self.single().remembered_path
            return sorted(problem.blocks, key=lambda name: path(problem.only([name])).cv_loss)
        return sorted(problem.blocks, key=self.order.index)


@dataclass(frozen=True)
class BlockPLS:
    """Supervised components per block, in the manner of DIABLO and RGCCA."""

    families: ClassVar[tuple[str, ...]] = NOT_SURVIVAL
    components: int | None = option(None, ge=1)

    def single(self) -> Method:
        return PLS(self.components)

    def fit(self, problem: Problem) -> Linear:
        from omigauge.solvers.pls import fit_block_pls

        p, components = problem, self.components
        tuned = fit_block_pls(p.xs, p.y, p.family, p.folds, components=components, kernel=p.kernel)
        return linear(problem, tuned, components=int(tuned.penalty))
