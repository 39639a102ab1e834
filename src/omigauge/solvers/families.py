"""Outcome families: each one's loss, link, metrics and stratification.

| family      | `y`                        | linear predictor `eta` |
| ----------- | -------------------------- | ---------------------- |
| gaussian    | (n,) values                | (n,)                   |
| binomial    | (n,) 0 or 1                | (n,) log odds          |
| multinomial | (n, classes) indicators    | (n, classes)           |
| cox         | (n, 2) time, event (0 / 1) | (n,) log hazard ratio  |
"""

from abc import ABC, abstractmethod

import numpy as np

from omigauge.arrays import Floats, Ints
from omigauge.solvers import metrics

# Below this, logarithms of probabilities are compressed: 0 has none, and one overconfident
# prediction would swamp a mean. Their order is kept, since the AUC rests on it.
LOG_FLOOR = -14.0


class Family(ABC):
    """What a method needs to know about a type of outcome."""

    name: str
    metric: str  # the score that verdicts use
    classes = False  # whether predictions are probabilities
    shift_free = False  # whether adding one constant to every `eta` changes nothing

    @abstractmethod
    def null(self, y: Floats) -> Floats:
        """The linear predictor that uses no feature."""

    @abstractmethod
    def loss(self, y: Floats, eta: Floats) -> float:
        """RSS / 2n, or -loglik / n."""

    @abstractmethod
    def residual(self, y: Floats, eta: Floats) -> Floats:
        """The derivative of the log likelihood in each `eta`."""

    @abstractmethod
    def scores(self, y: Floats, eta: Floats) -> dict[str, float]:
        """Held-out metrics by name."""

    @abstractmethod
    def strata(self, y: Floats) -> Ints:
        """Labels that folds keep in proportion."""

    def response(self, eta: Floats) -> Floats:
        """The prediction as users give and get it: a value, probabilities or a risk score."""
        return eta

    def link(self, response: Floats) -> Floats:
        """The inverse of `response`."""
        return response

    def unfittable(self, y: Floats) -> str | None:
        """Why no model can be fitted to these outcomes, if so."""
        return None


class Gaussian(Family):
    name, metric = "gaussian", "r2"

    def null(self, y: Floats) -> Floats:
        return np.asarray(y.sum() / len(y))

    def loss(self, y: Floats, eta: Floats) -> float:
        return metrics.mse(y, eta) / 2

    def residual(self, y: Floats, eta: Floats) -> Floats:
        return y - eta

    def scores(self, y: Floats, eta: Floats) -> dict[str, float]:
        # R² needs the variance of the whole outcome, which the caller has.
        return {"mse": metrics.mse(y, eta), "corr2": metrics.corr2(y, eta)}

    def strata(self, y: Floats) -> Ints:
        return np.zeros(len(y), dtype=np.intp)


class Binomial(Family):
    name, metric = "binomial", "auc"
    classes = True

    def null(self, y: Floats) -> Floats:
        return np.asarray(self.link(y.mean()))

    def loss(self, y: Floats, eta: Floats) -> float:
        return float(np.mean(np.logaddexp(0, eta) - y * eta))

    def residual(self, y: Floats, eta: Floats) -> Floats:
        return y - self.response(eta)

    def scores(self, y: Floats, eta: Floats) -> dict[str, float]:
        return {
            "auc": metrics.auc(y, eta),
            "log_loss": self.loss(y, eta),
            "brier": metrics.mse(y, self.response(eta)),
            "balanced_accuracy": metrics.balanced_accuracy(self.strata(y), eta > 0),
        }

    def strata(self, y: Floats) -> Ints:
        return y.astype(np.intp)

    def response(self, eta: Floats) -> Floats:
        return np.asarray(np.exp(-np.logaddexp(0, -eta)))

    def link(self, response: Floats) -> Floats:
        return _bounded_log(response) - _bounded_log(1 - response)

    def unfittable(self, y: Floats) -> str | None:
        return "the training rows hold one class only" if y.min() == y.max() else None


class Multinomial(Family):
    name, metric = "multinomial", "auc"
    classes = shift_free = True

    def null(self, y: Floats) -> Floats:
        return self.link(y.mean(axis=0))

    def loss(self, y: Floats, eta: Floats) -> float:
        return float(np.mean(np.logaddexp.reduce(eta, axis=1) - (y * eta).sum(axis=1)))

    def residual(self, y: Floats, eta: Floats) -> Floats:
        return y - self.response(eta)

    def scores(self, y: Floats, eta: Floats) -> dict[str, float]:
        p = self.response(eta)
        seen = np.flatnonzero(y.any(axis=0))
        return {
            "auc": float(np.mean([metrics.auc(y[:, k], p[:, k]) for k in seen])),
            "log_loss": self.loss(y, eta),
            "brier": float(np.mean(((y - p) ** 2).sum(axis=1))),
            "balanced_accuracy": metrics.balanced_accuracy(self.strata(y), p.argmax(axis=1)),
        }

    def strata(self, y: Floats) -> Ints:
        return np.asarray(y.argmax(axis=1))

    def response(self, eta: Floats) -> Floats:
        odds = np.exp(eta - eta.max(axis=-1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=-1, keepdims=True))

    def link(self, response: Floats) -> Floats:
        eta = _bounded_log(response)
        return np.asarray(eta - eta.mean(axis=-1, keepdims=True))

    def unfittable(self, y: Floats) -> str | None:
        return "the training rows hold one class only" if y.any(axis=0).sum() < 2 else None


class Cox(Family):
    """The partial likelihood, with Breslow's handling of ties."""

    name, metric = "cox", "concordance"
    shift_free = True

    def null(self, y: Floats) -> Floats:
        return np.zeros(())

    def loss(self, y: Floats, eta: Floats) -> float:
        return float(y[:, 1] @ (_log_risk_sets(y[:, 0], eta) - eta) / len(y))

    def residual(self, y: Floats, eta: Floats) -> Floats:
        time, event = y.T
        order = np.argsort(time, kind="stable")
        steps = np.where(event > 0, -_log_risk_sets(time, eta), -np.inf)[order]
        last_tie = np.searchsorted(time[order], time, side="right") - 1
        return np.asarray(event - np.exp(eta + np.logaddexp.accumulate(steps)[last_tie]))

    def scores(self, y: Floats, eta: Floats) -> dict[str, float]:
        # Imported here because it loads Numba, which the other metrics do without.
        from omigauge.solvers.concordance import concordance

        return {"concordance": concordance(y[:, 0], y[:, 1], eta)}

    def strata(self, y: Floats) -> Ints:
        return y[:, 1].astype(np.intp)

    def unfittable(self, y: Floats) -> str | None:
        return None if y[:, 1].any() else "the training rows hold no event"


def _bounded_log(probability: Floats) -> Floats:
    log = np.log(np.maximum(probability, np.finfo(float).smallest_subnormal))
    return np.asarray(np.maximum(log, LOG_FLOOR) - np.log1p(np.maximum(LOG_FLOOR - log, 0)))


def _log_risk_sets(time: Floats, eta: Floats) -> Floats:
    """For each row i, log Σ exp(eta_j) over the rows with time_j ≥ time_i."""
    order = np.argsort(time, kind="stable")
    tails = np.logaddexp.accumulate(eta[order][::-1])[::-1]
    return np.asarray(tails[np.searchsorted(time[order], time)])


GAUSSIAN, BINOMIAL, MULTINOMIAL, COX = Gaussian(), Binomial(), Multinomial(), Cox()
FAMILIES = {family.name: family for family in (GAUSSIAN, BINOMIAL, MULTINOMIAL, COX)}
