"""The AUC and concordance of a Gaussian score, from its correlation with Y, by quadrature."""

from math import sqrt

import numpy as np
from scipy import special

from omigauge.arrays import Floats
from omigauge.model.outcome import OutcomeModel

NODES = 160
REACH = 9.0  # standard deviations


def _from_zero(end: float) -> tuple[Floats, Floats]:
    """Nodes and weights on (0, end), crowded towards 0, where the integrands turn sharply."""
    u, weight = special.roots_sh_legendre(NODES)
    return end * u**2, 2 * end * u * weight


def _ordered(correlation: float, difference: Floats) -> Floats:
    """P(the score orders a pair as Y does), given the pair's standardised difference in Y."""
    rest = sqrt(max(1 - correlation**2, 1e-300))
    return np.asarray(special.ndtr(correlation * difference / rest))


def auc(correlation: float, prevalence: float) -> float:
    """P(a case outscores a control), where a case has Y above its threshold."""
    cut = -special.ndtri(prevalence)
    (above, case), (below, control) = _from_zero(REACH - cut), _from_zero(REACH + cut)
    case = case * np.exp(-((cut + above) ** 2) / 2)
    control = control * np.exp(-((cut - below) ** 2) / 2)
    ordered = _ordered(correlation, (above[:, None] + below) / sqrt(2))
    return float(case @ ordered @ control / (case.sum() * control.sum()))


def concordance(correlation: float, sd: float, censoring_rate: float) -> float:
    """Harrell's C, where η has this `sd` and censoring is exponential.

    With hazards h > h', a pair is comparable with probability (h + h') / (h + h' + 2·rate), and
    the subject at higher risk then fails first with probability h / (h + h').
    """
    d, weight = _from_zero(REACH)  # the pair's standardised difference in η
    u = np.linspace(-REACH, REACH, 8 * NODES + 1)[:, None]  # and its standardised sum
    log_total = np.logaddexp(sd * (u + d) / sqrt(2), sd * (u - d) / sqrt(2))
    seen = special.expit(log_total - np.log(2 * censoring_rate)) if censoring_rate else 1.0
    comparable = (seen * np.exp(-(u**2 + d**2) / 2)).sum(axis=0) * weight
    first = special.expit(sd * d * sqrt(2))
    ordered = _ordered(correlation, d)
    return float(comparable @ (first * ordered + (1 - first) * (1 - ordered)) / comparable.sum())


def discrimination(outcome: OutcomeModel, corr2: float) -> dict[str, float]:
    """The metric that judges this type of outcome, if it is not R²."""
    s, correlation = outcome.settings, sqrt(min(corr2, 1))
    if s.type == "binary":
        return {"auc": auc(correlation, s.prevalence)}
    if s.type == "survival":
        sd = sqrt(outcome.variance)
        return {"concordance": concordance(correlation, sd, outcome.censoring_rate)}
    return {}
