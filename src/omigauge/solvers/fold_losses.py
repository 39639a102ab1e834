"""Each family's loss and its derivatives, for the fits of all folds at once.

Arrays here are (fits, classes, n), with one class unless the family is multinomial. The first fit
trains on every row, and each later one leaves a fold out.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from omigauge.arrays import Floats, Ints, Mask
from omigauge.solvers.families import Family


class Expansion(NamedTuple):
    """The training losses to second order in the linear predictors."""

    value: Floats  # (fits,)
    gradient: Floats
    diagonal: Floats  # of the Hessian, or a bound on it
    hessian: Callable[[Floats], Floats]  # its product with a change in the linear predictors


def training_rows(n: int, folds: Ints | None) -> Mask:
    """(fits, 1, n): every row, and then the rows outside each fold."""
    if folds is None:
        return np.ones((1, 1, n), dtype=bool)
    return np.asarray(folds != np.arange(-1, folds.max() + 1)[:, None, None])


def out_of_fold(eta: Floats, folds: Ints) -> Floats:
    """(n, classes): each row's entry in the fit that left it out."""
    return eta[folds + 1, :, np.arange(len(folds))]


class FoldLoss(ABC):
    """`Family.loss` on each fit's own training rows."""

    null: Floats  # (fits, classes): the best intercepts when every coefficient is 0

    def __init__(self, family: Family, y: Floats, folds: Ints | None) -> None:
        self.family, self.y = family, y
        self.training = training_rows(len(y), folds)
        self.weights = self.training / self.training.sum(axis=2, keepdims=True)

    @abstractmethod
    def expand(self, eta: Floats) -> Expansion: ...

    @abstractmethod
    def held_out(self, eta: Floats, folds: Ints) -> float:
        """The cross-validated loss."""


class ClassLoss(FoldLoss):
    def __init__(self, family: Family, y: Floats, folds: Ints | None) -> None:
        super().__init__(family, y, folds)
        indicators = np.ascontiguousarray(y.reshape(len(y), -1).T)
        shares = np.vecdot(self.weights, indicators)
        self.null = family.link(shares)
        # A class that a fit never sees would send its intercept to −∞. Giving it the smallest
        # probability keeps that finite, and changes no other fit.
        self.targets = indicators + (family.response(self.null) - shares)[:, :, None]

    def held_out(self, eta: Floats, folds: Ints) -> float:
        return self.family.loss(self.y, out_of_fold(eta, folds).reshape(self.y.shape))


class BinomialLoss(ClassLoss):
    def expand(self, eta: Floats) -> Expansion:
        odds = np.exp(-np.abs(eta))
        likelier = 1 / (1 + odds)
        losses = np.maximum(eta, 0) - np.log(likelier) - self.targets * eta
        p = 0.5 + np.copysign(likelier - 0.5, eta)
        variance = self.weights * odds * likelier**2
        return Expansion(
            np.vecdot(self.weights, losses)[:, 0],
            self.weights * (p - self.targets),
            variance,
            lambda change: variance * change,
        )


class MultinomialLoss(ClassLoss):
    def expand(self, eta: Floats) -> Expansion:
        eta = eta - eta.max(axis=1, keepdims=True)
        odds = np.exp(eta)
        total = odds.sum(axis=1, keepdims=True)
        losses = np.log(total) - (self.targets * eta).sum(axis=1, keepdims=True)
        p = odds / total
        weighted = self.weights * p
        return Expansion(
            np.vecdot(self.weights, losses)[:, 0],
            self.weights * (p - self.targets),
            weighted * (1 - p),
            lambda change: weighted * (change - (p * change).sum(axis=1, keepdims=True)),
        )


class CoxLoss(FoldLoss):
    """Breslow's partial likelihood. Risk sets are running sums, from the latest time back."""

    def __init__(self, family: Family, y: Floats, folds: Ints | None) -> None:
        super().__init__(family, y, folds)
        self.null = np.zeros((len(self.weights), 1))
        self.order = np.argsort(-y[:, 0], kind="stable")
        self.place = np.argsort(self.order)
        self.at_risk = self.training[..., self.order]
        self.events = self.weights * y[:, 1]
        # Tied events share a risk set, so they are all counted at the last row of the tie.
        negated = -y[self.order, 0]
        last_tie = (np.searchsorted(negated, negated, side="right") - 1)[self.place]
        self.pooled = np.array([[np.bincount(last_tie, e, len(y))] for e in self.events[:, 0]])
        self.idle = self.pooled == 0

    def expand(self, eta: Floats) -> Expansion:
        ordered = eta.take(self.order, axis=2)
        # The loss ignores a shift. This one uses both halves of the range of exp.
        shift = ordered.max(axis=2, keepdims=True) - 600
        risk = np.exp(ordered - shift) * self.at_risk
        # Rows with no event do not count, and may have an empty risk set.
        sums = risk.cumsum(axis=2) + self.idle
        value = np.vecdot(self.pooled, np.log(sums)) - np.vecdot(self.events, eta - shift)
        steps = self.pooled / sums
        expected = risk * _sums_to_end(steps)

        def hessian(change: Floats) -> Floats:
            change = change.take(self.order, axis=2)
            means = (risk * change).cumsum(axis=2) / sums
            product: Floats = expected * change - risk * _sums_to_end(steps * means)
            return product.take(self.place, axis=2)

        diagonal = expected.take(self.place, axis=2)
        return Expansion(value[:, 0], diagonal - self.events, diagonal, hessian)

    def held_out(self, eta: Floats, folds: Ints) -> float:
        """Verweij and van Houwelingen: all rows' partial likelihood, less the training rows'."""
        training = self.training.mean(axis=(1, 2)) * self.expand(eta).value
        return float((self._all_rows.expand(eta).value - training)[1:].sum())

    @cached_property
    def _all_rows(self) -> "CoxLoss":
        return CoxLoss(self.family, self.y, None)


def _sums_to_end(values: Floats) -> Floats:
    return values[..., ::-1].cumsum(axis=2)[..., ::-1]


FOLD_LOSSES: dict[str, type[FoldLoss]] = {
    "binomial": BinomialLoss,
    "multinomial": MultinomialLoss,
    "cox": CoxLoss,
}
