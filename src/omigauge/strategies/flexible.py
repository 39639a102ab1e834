"""Learners that are not linear: they see the standardised concatenation, and are refitted per fold
when a rule asks for out-of-fold predictions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from omigauge.arrays import Floats, Ints
from omigauge.solvers.families import FAMILIES
from omigauge.strategies.problem import FitError, Problem, Subjects

Predictor = Callable[[Floats], Floats]  # standardised rows in, linear predictors out


@dataclass(frozen=True, eq=False)
class Training:
    x: Floats
    y: Floats
    family: str
    blocks: dict[str, slice]
    folds: Ints | None
    seed: int


@dataclass(frozen=True, eq=False)
class Flexible:
    problem: Problem
    train: Callable[[Training], Predictor]
    predictor: Predictor
    purpose: str  # tells its seeds from those of other methods
    linear = None

    @classmethod
    def of(
        cls, problem: Problem, train: Callable[[Training], Predictor], purpose: str
    ) -> "Flexible":
        return cls(problem, train, train(_training(problem, purpose)), purpose)

    @property
    def nbytes(self) -> int:
        """A guess: the fitted model's own size is not known."""
        return sum(block.nbytes for block in self.problem.blocks.values()) + 2**22

    def predict(self, subjects: Subjects) -> Floats:
        scalings = self.problem.scalings.items()
        xs = [subjects.pick(name, s.apply(subjects.blocks[name])) for name, s in scalings]
        return self.predictor(xs[0] if len(xs) == 1 else np.hstack(xs))

    @cached_property
    def oof(self) -> Floats:
        whole = _training(self.problem, self.purpose)

        def predict(fold: int, rest: Ints, held: Ints) -> Floats:
            assert whole.folds is not None
            seed = self.problem.seed(self.purpose, fold)
            part = replace(whole, x=whole.x[rest], y=whole.y[rest], seed=seed)
            return self.train(replace(part, folds=whole.folds[rest]))(whole.x[held])

        return out_of_fold(self.problem, predict)


def _training(problem: Problem, purpose: str) -> Training:
    edges = np.cumsum([0, *problem.widths]).tolist()
    blocks = {name: slice(*edges[i : i + 2]) for i, name in enumerate(problem.blocks)}
    x, family = problem.concatenated(), problem.family.name
    return Training(x, problem.y, family, blocks, problem.folds, problem.seed(purpose))


def out_of_fold(problem: Problem, predict: Callable[[int, Ints, Ints], Floats]) -> Floats:
    """`predict` gets a fold's number, the rows to learn from and the rows to predict."""
    assert problem.folds is not None
    oof = np.empty((len(problem.y), *problem.null.shape))
    for fold in range(problem.folds.max() + 1):
        rest, held = np.flatnonzero(problem.folds != fold), np.flatnonzero(problem.folds == fold)
        usable = not problem.family.unfittable(problem.y[rest])
        oof[held] = predict(fold, rest, held) if usable else problem.null
    return oof


def as_linear_predictor(returned: Any, family: str, shape: tuple[int, ...]) -> Floats:
    """Check a method's predictions, which are values, probabilities or risk scores."""
    values = np.asarray(returned)
    if values.dtype.kind not in "fiub" and not all(isinstance(v, float | int) for v in values.flat):
        found = next((v for v in values.ravel().tolist() if not isinstance(v, float | int)), "")
        raise FitError(f"the predictions are not numbers: found {str(found)[:40]!r}")
    values = values.astype(float)
    if len(shape) == 1 and values.shape in (
        (*shape, 1),
        (*shape, 2) if family == "binomial" else 0,
    ):
        values = values[:, -1]
    if values.shape != shape:
        found, wanted = (" × ".join(map(str, s)) or "1" for s in (values.shape, shape))
        raise FitError(f"the predictions have the wrong length or shape: {found}, not {wanted}")
    if not np.isfinite(values).all():
        raise FitError("the predictions hold NaN or infinite values")
    if FAMILIES[family].classes and not -1e-9 <= values.min() <= values.max() <= 1 + 1e-9:
        raise FitError("the predictions must be probabilities, from 0 to 1")
    return FAMILIES[family].link(values)
