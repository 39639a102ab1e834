"""How the factors make the outcome: η, then Y = η + ε, then a value, a class or a survival time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import inf, pi, sqrt

import numpy as np
from scipy import special

from omigauge.arrays import Floats
from omigauge.identity import digest
from omigauge.memory import Memory
from omigauge.model.settings import Factor, Outcome
from omigauge.model.streams import Streams

# When Y is not Gaussian, its threshold and the censoring rate are solved on this many subjects.
REFERENCE_SUBJECTS = 2**19


@dataclass(frozen=True, eq=False)
class Outcomes:
    """The outcome of a run of subjects."""

    eta: Floats
    noise: Floats  # ε
    y: Floats  # as strategies see it: a value, 0 or 1, or columns of time and event
    rank: Floats  # Y standardised, which confounded batches follow


@dataclass(frozen=True, eq=False)
class OutcomeModel:
    settings: Outcome
    factors: dict[str, Factor]  # sorted by name

    @cached_property
    def key(self) -> str:
        """Equal keys give equal outcomes."""
        return digest(self.settings, self._causes)

    @cached_property
    def _causes(self) -> dict[str, Factor]:
        s = self.settings
        named = {f for term in s.interactions for f in term.factors}
        named |= {term.factor for term in s.thresholds}
        return {name: f for name, f in self.factors.items() if f.effect or name in named}

    @property
    def noise(self) -> float:
        """Var ε. The log hazard of a survival outcome is η itself."""
        return 0.0 if self.settings.type == "survival" else self.settings.noise

    @property
    def tails(self) -> float:
        """The fewest degrees of freedom of anything in Y."""
        return min([self.settings.df, *(factor.df for factor in self._causes.values())])

    @property
    def linear(self) -> bool:
        s = self.settings
        return not any([t.effect for t in s.interactions] + [t.effect for t in s.thresholds])

    @property
    def gaussian(self) -> bool:
        return self.linear and self.tails == inf

    @cached_property
    def slopes(self) -> dict[str, float]:
        """Cov(F, Y) for each copy of each factor: its effect, and the linear part of any step."""
        slopes = {name: factor.effect for name, factor in self.factors.items()}
        for step in self.settings.thresholds:
            df = self.factors[step.factor].df
            slopes[step.factor] += step.effect * partial_mean(step.above, df)
        return slopes

    @cached_property
    def variance(self) -> float:
        """Var Y. The factors are independent, so an interaction correlates with no other term."""
        total = self.noise
        for name, factor in self.factors.items():
            step_slope = self.slopes[name] - factor.effect
            total += factor.copies * factor.effect * (factor.effect + 2 * step_slope)
        for term in self.settings.interactions:
            total += self.factors[term.factors[0]].copies * term.effect**2
        for step in self.settings.thresholds:
            factor = self.factors[step.factor]
            passes = upper_tail(step.above, factor.df)
            total += factor.copies * step.effect**2 * passes * (1 - passes)
        return total

    @property
    def rank_noise(self) -> float:
        """The standard deviation of the part of `rank` that is not η."""
        return 1.0 if self.settings.type == "survival" else sqrt(self.noise)

    @property
    def rank_scale(self) -> float:
        return sqrt(self.variance - self.noise + self.rank_noise**2)

    def draw(self, streams: Streams) -> Outcomes:
        eta, noise = self._eta(streams), self._noise(streams)
        standard = streams.normal(("outcome",), 1)[:, 0]
        rank = (eta + (standard if self.settings.type == "survival" else noise)) / self.rank_scale
        return Outcomes(eta, noise, OBSERVE[self.settings.type](self, eta + noise, streams), rank)

    def _noise(self, streams: Streams) -> Floats:
        return sqrt(self.noise) * streams.student(("outcome",), 1, self.settings.df)[:, 0]

    def _eta(self, streams: Streams) -> Floats:
        values = {
            name: streams.student(("factor", name), factor.copies, factor.df)
            for name, factor in self._causes.items()
        }
        eta = np.zeros(len(streams.rows))
        for name, factor in self._causes.items():
            eta += factor.effect * values[name].sum(axis=1)
        for term in self.settings.interactions:
            eta += term.effect * (values[term.factors[0]] * values[term.factors[1]]).sum(axis=1)
        for step in self.settings.thresholds:
            passes = upper_tail(step.above, self.factors[step.factor].df)
            eta += step.effect * ((values[step.factor] > step.above) - passes).sum(axis=1)
        return eta

    def _reference(self) -> Floats:
        """Y for a large fixed sample, where its distribution has no closed form."""
        step = 2**13
        runs = (range(first, first + step) for first in range(0, REFERENCE_SUBJECTS, step))
        streams = (Streams(0, 0, "reference", rows, Memory(0)) for rows in runs)
        return np.concatenate([self._eta(s) + self._noise(s) for s in streams])

    @cached_property
    def cut(self) -> float:
        """The value of Y above which a subject is a case."""
        below = 1 - self.settings.prevalence
        if self.gaussian:
            return float(sqrt(self.variance) * special.ndtri(below))
        return float(np.quantile(self._reference(), below))

    @cached_property
    def censoring_rate(self) -> float:
        """The rate c of exponential censoring: P(censored) = E[c / (c + exp η)]."""
        from scipy.optimize import brentq  # slow to import, and only survival needs it

        if not self.settings.censoring:
            return 0.0
        if self.gaussian:
            z = np.linspace(-9, 9, 3601)
            eta, weight = sqrt(self.variance) * z, np.exp(-(z**2) / 2)
        else:
            eta, weight = self._reference(), None

        def excess(log_rate: float) -> float:
            censored = np.average(special.expit(log_rate - eta), weights=weight)
            return float(censored) - self.settings.censoring

        return float(np.exp(brentq(excess, eta.min() - 50, eta.max() + 50, xtol=1e-13)))


def _survival(model: OutcomeModel, eta: Floats, streams: Streams) -> Floats:
    # −log Φ(e) is a standard exponential, so the same stream serves every type of outcome.
    event_time = -special.log_ndtr(streams.normal(("outcome",), 1)[:, 0]) * np.exp(-eta)
    with np.errstate(divide="ignore"):
        lost = -np.log1p(-streams.uniform(("censoring",), 1)[:, 0]) / model.censoring_rate
    return np.column_stack([np.minimum(event_time, lost), event_time <= lost])


OBSERVE: dict[str, Callable[[OutcomeModel, Floats, Streams], Floats]] = {
    "continuous": lambda model, y, streams: y,
    "binary": lambda model, y, streams: (y > model.cut).astype(float),
    "survival": _survival,
}


def upper_tail(cut: float, df: float) -> float:
    """P(F > cut) for a Student t scaled to variance 1."""
    if df == inf:
        return float(special.ndtr(-cut))
    return float(special.stdtr(df, -cut * sqrt(df / (df - 2))))


def partial_mean(cut: float, df: float) -> float:
    """E[F · 1(F > cut)] for a Student t scaled to variance 1."""
    if df == inf:
        return float(np.exp(-(cut**2) / 2) / sqrt(2 * pi))
    peak = sqrt(df - 2) / ((df - 1) * special.beta(0.5, df / 2))
    return float(peak * (1 + cut**2 / (df - 2)) ** ((1 - df) / 2))
