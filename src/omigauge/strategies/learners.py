"""The linear learners. Given several blocks, each fits their concatenation."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from omigauge.solvers.families import FAMILIES
from omigauge.solvers.ridge import fit_ridge
from omigauge.solvers.tuned import Tuned
from omigauge.strategies.problem import Linear, Problem

EVERY_FAMILY = tuple(FAMILIES)
NOT_SURVIVAL = ("gaussian", "binomial", "multinomial")

# Other solvers are imported where they are called: a study of ridges need not wait for Numba.


def option(default: Any, **bounds: float) -> Any:
    """A setting that the study file can give, with its valid range."""
    return field(default=default, metadata=bounds)


def linear(problem: Problem, tuned: Tuned, **chosen: object) -> Linear:
    intercept, coefs = problem.rescale(tuned.coef, tuned.intercept)
    return Linear(
        intercept, coefs, problem.scalings, tuned.oof, tuned.penalty, tuned.converged, chosen
    )


@dataclass(frozen=True)
class Mean:
    """The training mean, which uses no block."""

    families: ClassVar[tuple[str, ...]] = EVERY_FAMILY

    def fit(self, problem: Problem) -> Linear:
        return Linear(problem.null, {}, {})


@dataclass(frozen=True)
class OLS:
    families: ClassVar[tuple[str, ...]] = ("gaussian",)

    def fit(self, problem: Problem) -> Linear:
        from omigauge.solvers.least_squares import fit_ols

        return linear(problem, fit_ols(problem.xs, problem.y, problem.folds, kernel=problem.kernel))


@dataclass(frozen=True)
class Ridge:
    families: ClassVar[tuple[str, ...]] = EVERY_FAMILY
    penalty: float | None = option(None, gt=0)

    def fit(self, problem: Problem) -> Linear:
        p = problem
        tuned = fit_ridge(p.xs, p.y, p.family, p.folds, penalty=self.penalty, kernel=p.kernel)
        return linear(problem, tuned)


@dataclass(frozen=True)
class Lasso:
    families: ClassVar[tuple[str, ...]] = EVERY_FAMILY
    penalty: float | None = option(None, gt=0)
    l1_ratio: float = option(1.0, gt=0, le=1)
    whole_path: bool = False

    def fit(self, problem: Problem) -> Linear:
        return linear(problem, self.remembered_path(problem))

    def remembered_path(self, problem: Problem) -> Tuned:
        """The plain path, which the joint methods start from too."""
        return problem.recall(("path", self), lambda: self.path(problem))

    def path(self, problem: Problem, **terms: Any) -> Tuned:
        from omigauge.solvers.path import fit_path

        return fit_path(
            problem.xs,
            problem.y,
            problem.family,
            problem.folds,
            penalty=self.penalty,
            l1_ratio=self.l1_ratio,
            whole_path=self.whole_path,
            **terms,
        )


@dataclass(frozen=True)
class ElasticNet(Lasso):
    l1_ratio: float = option(0.5, gt=0, le=1)


@dataclass(frozen=True)
class PLS:
    families: ClassVar[tuple[str, ...]] = NOT_SURVIVAL
    components: int | None = option(None, ge=1)

    def fit(self, problem: Problem) -> Linear:
        from omigauge.solvers.pls import fit_pls

        p = problem
        tuned = fit_pls(p.xs, p.y, p.family, p.folds, components=self.components, kernel=p.kernel)
        return linear(problem, tuned, components=int(tuned.penalty))
