"""Learners that are not linear: they see the standardised concatenation, and are refitted per fold
when a rule asks for out-of-fold predictions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from omigauge.arrays import Floats, Ints
from omigauge.solvers.families import FAMILIES
from omigauge.strategies.problem import FitError, Problem, Scaling, Subjects

# Standardised rows in, as an array or as `Standardised`; linear predictors out.
Predictor = Callable[[Any], Floats]
# So many values stay in the processor's cache while they are rearranged.
CACHED_VALUES = 2**15


@dataclass(frozen=True, eq=False)
class Standardised:
    """Subjects as one matrix, built by `np.asarray`. A plug-in's process builds its own, since the
    blocks are smaller to send than the matrix with their shuffled copies."""

    subjects: Subjects
    scalings: dict[str, Scaling]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        blocks, rows = self.subjects.blocks, self.subjects.rows
        xs = {name: scaling.apply(blocks[name]) for name, scaling in self.scalings.items()}
        if rows is None and len(xs) == 1:
            return np.asarray(next(iter(xs.values())), dtype=dtype)
        out = np.empty((len(self.subjects), sum(x.shape[1] for x in xs.values())), dtype)
        step = 1 + CACHED_VALUES // out.shape[1]
        for first in range(0, len(out), step):
            run = slice(first, first + step)
            parts = [x[run] if rows is None else x[rows[name][run]] for name, x in xs.items()]
            np.concatenate(parts, axis=1, out=out[run])
        return out


@dataclass(frozen=True, eq=False)
class Training:
    x: Floats
    y: Floats
    family: str
    blocks: dict[str, slice]
    folds: Ints | None
    grouped: bool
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
        problem = self.problem
        return self.predictor(Standardised(subjects.only(problem.blocks), problem.scalings))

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
    return Training(
        x, problem.y, family, blocks, problem.folds, problem.grouped, problem.seed(purpose)
    )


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
