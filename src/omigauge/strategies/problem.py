"""What a method is given to learn from, and what it gives back."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import isnan
from typing import Protocol, TypeVar

import numpy as np

from omigauge.arrays import Floats, Ints, Mask
from omigauge.identity import digest
from omigauge.memory import Memory
from omigauge.solvers.families import Family
from omigauge.solvers.spectrum import EPSILON

T = TypeVar("T")


class FitError(ValueError):
    """A fit failed for a cause that the message names in full."""


def describe(error: BaseException) -> str:
    """An error in one line."""
    if isinstance(error, FitError):
        return str(error)
    return " ".join(f"{type(error).__name__}: {error}".removesuffix(": ").split())[:500]


@dataclass(frozen=True, eq=False)
class Scaling:
    """Imputing and scaling, as learned from training rows."""

    mean: Floats
    inverse_sd: Floats  # 0 for a constant feature

    def apply(self, values: Floats) -> Floats:
        x = values - self.mean
        x *= self.inverse_sd
        np.copyto(x, 0, where=np.isnan(x))
        return np.asarray(x)


@dataclass(frozen=True, eq=False)
class Block:
    """A block's training rows."""

    key: Hashable  # equal keys mean equal values
    values: Callable[[], Floats]  # as they were given, NaN where missing. Few methods ask
    x: Floats  # imputed by the mean, centred, and scaled to variance 1 with divisor n
    scaling: Scaling
    present: Mask  # the subjects who have the block
    features: Sequence[str] | None = None

    @classmethod
    def of(cls, key: Hashable, values: Floats, features: Sequence[str] | None = None) -> "Block":
        n = len(values)
        mean, present = values.sum(axis=0) / n, np.ones(n, dtype=bool)
        if isnan(mean.sum()):
            seen = ~np.isnan(values)
            mean = values.sum(axis=0, where=seen) / np.maximum(seen.sum(axis=0), 1)
            x, present = np.where(seen, values - mean, 0), np.asarray(seen.any(axis=1))
        else:
            x = np.subtract(values, mean, order="C")
        sd = np.sqrt(np.einsum("ij,ij->j", x, x) / n)
        # The mean of a constant feature is rounded, which leaves it a spread of that size.
        varies = sd > np.abs(mean) * (n * EPSILON)
        inverse_sd = np.divide(1, sd, out=np.zeros_like(sd), where=varies)
        x *= inverse_sd
        x.flags.writeable = False
        given = partial(np.asarray, values)  # unlike a lambda, it pickles with a fitted estimator
        return cls(key, given, x, Scaling(mean, inverse_sd), present, features)

    @property
    def width(self) -> int:
        return int(self.x.shape[1])

    @property
    def nbytes(self) -> int:
        return 2 * self.x.nbytes

    @cached_property
    def complete(self) -> bool:
        return bool(self.present.all())

    @cached_property
    def kernel(self) -> Floats:
        return self.x @ self.x.T


@dataclass(frozen=True, eq=False)
class Subjects:
    """Rows to predict, by block."""

    blocks: Mapping[str, Floats]
    # Which row of each block makes up each subject. None takes the rows as they stand.
    rows: Mapping[str, Ints] | None = None
    _known: dict["Fit", Floats] = field(default_factory=dict)

    def pick(self, block: str, values: Floats) -> Floats:
        """Values with a row for each row of the block, rearranged to a row for each subject."""
        return values if self.rows is None else values.take(self.rows[block], axis=0)

    def only(self, names: Iterable[str]) -> "Subjects":
        return Subjects({name: self.blocks[name] for name in names}, self.rows)

    def rearranged(self, rows: Mapping[str, Ints] | None) -> "Subjects":
        return Subjects(self.blocks, rows, self._known)

    def unshuffled(self, fit: "Fit") -> Floats:
        """A fit's predictions for the rows as they stand. Several rules ask for the same ones."""
        if fit not in self._known:
            self._known[fit] = fit.predict(self.rearranged(None))
        return self._known[fit]

    def __len__(self) -> int:
        return len(next(iter((self.rows or self.blocks).values())))


class Fit(Protocol):
    """Predictions are on the scale of the family's linear predictor."""

    def predict(self, subjects: Subjects) -> Floats: ...

    @property
    def oof(self) -> Floats:
        """Out-of-fold predictions for the training rows, at the chosen settings."""

    @property
    def linear(self) -> "Linear | None":
        """The fit as coefficients, if it is linear in the features."""


@dataclass(frozen=True, eq=False)
class Linear:
    """intercept + Σ X_b · coefs[b], on the scale of the input."""

    intercept: Floats
    coefs: dict[str, Floats]
    scalings: dict[str, Scaling]
    held_out: Floats | None = None
    penalty: float | Floats = np.nan
    converged: bool = True
    chosen: Mapping[str, object] = field(default_factory=dict)  # other tuned settings

    @property
    def linear(self) -> "Linear":
        return self

    @property
    def nbytes(self) -> int:
        return sum(coef.nbytes for coef in self.coefs.values())

    @property
    def oof(self) -> Floats:
        if self.held_out is None:
            raise FitError("this fit has no out-of-fold predictions")
        return self.held_out

    def predict(self, subjects: Subjects) -> Floats:
        if not self.coefs:
            return np.broadcast_to(self.intercept, (len(subjects), *self.intercept.shape))
        eta = self.intercept
        for name, coef in self.coefs.items():
            values = subjects.blocks[name]
            part = values.dot(coef)
            if isnan(part.sum()):
                part = np.where(np.isnan(values), self.scalings[name].mean, values) @ coef
            eta = eta + subjects.pick(name, part)
        return eta


class Method(Protocol):
    """A frozen value, so that it can be compared, hashed and remembered."""

    @property
    def families(self) -> tuple[str, ...]:
        """The outcome families that it can fit."""

    def fit(self, problem: "Problem") -> Fit: ...

    def __hash__(self) -> int: ...


@dataclass(frozen=True, eq=False)
class Problem:
    blocks: Mapping[str, Block]
    y: Floats
    family: Family
    folds: Ints | None  # each row's fold; None where nothing is tuned
    key: Hashable = ()  # equal keys mean the same outcome, rows and folds
    memory: Memory = field(default_factory=Memory)
    grouped: bool = False  # whether the folds keep groups of rows whole

    def solve(self, method: Method) -> Fit:
        """`method.fit`, remembered."""
        return self.recall(method, lambda: method.fit(self))

    def recall(self, what: Hashable, make: Callable[[], T]) -> T:
        return self.memory.recall((what, self.identity), make)

    def seed(self, *purpose: object) -> int:
        """A seed of this problem's own, which NumPy and R both accept."""
        return int(digest(self.identity, purpose), 16) % (2**31 - 1)

    @cached_property
    def identity(self) -> Hashable:
        return self.key, tuple((name, block.key) for name, block in self.blocks.items())

    def only(self, names: Sequence[str]) -> "Problem":
        if (key := tuple(names)) not in self._subsets:
            self._subsets[key] = replace(self, blocks={name: self.blocks[name] for name in key})
        return self._subsets[key]

    @cached_property
    def _subsets(self) -> dict[tuple[str, ...], "Problem"]:
        return {}

    def among(self, rows: Mask, label: Hashable) -> "Problem":
        """The problem on some of its subjects, imputed and scaled on those."""
        blocks = {
            name: Block.of((block.key, label), block.values()[rows], block.features)
            for name, block in self.blocks.items()
        }
        folds = None if self.folds is None else np.unique(self.folds[rows], return_inverse=True)[1]
        if not rows.any() or (folds is not None and folds.max() == 0):
            raise FitError(f"too few training subjects have {' and '.join(blocks)}")
        if cause := self.family.unfittable(self.y[rows]):
            raise FitError(f"among the subjects who have {' and '.join(blocks)}, {cause}")
        return replace(self, blocks=blocks, y=self.y[rows], folds=folds, key=(self.key, label))

    @cached_property
    def null(self) -> Floats:
        return self.family.null(self.y)

    @property
    def xs(self) -> list[Floats]:
        return [block.x for block in self.blocks.values()]

    @property
    def widths(self) -> list[int]:
        return [block.width for block in self.blocks.values()]

    @property
    def scalings(self) -> dict[str, Scaling]:
        return {name: block.scaling for name, block in self.blocks.items()}

    def concatenated(self) -> Floats:
        if len(self.blocks) == 1:
            return self.xs[0]
        x = np.hstack(self.xs)
        x.flags.writeable = False
        return x

    def kernel(self, position: int) -> Floats:
        return list(self.blocks.values())[position].kernel

    def rescale(self, coef: Floats, intercept: Floats) -> tuple[Floats, dict[str, Floats]]:
        """An intercept and coefficients for the standardised blocks, on the scale of the input."""
        coefs, first = {}, 0
        for name, block in self.blocks.items():
            coefs[name] = (coef[first : first + block.width].T * block.scaling.inverse_sd).T
            intercept = intercept - block.scaling.mean @ coefs[name]
            first += block.width
        return np.asarray(intercept), coefs
