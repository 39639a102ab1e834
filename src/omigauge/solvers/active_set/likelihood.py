"""Each family's weighted negative log likelihood and its two derivatives, compiled.

Arrays are (classes, n). `evaluate` returns the loss, writes minus its gradient in eta to
`residual`, and leaves in `state` what `curve` needs to multiply a vector by the Hessian.
"""

import math
from typing import NamedTuple

import numpy as np

from omigauge.arrays import Floats, Ints
from omigauge.solvers.active_set.vectors import clear, dot
from omigauge.solvers.compiled import subroutine
from omigauge.solvers.families import Family

BINOMIAL, MULTINOMIAL, COX = range(3)
_CODES = {"binomial": BINOMIAL, "multinomial": MULTINOMIAL, "cox": COX}


class Link(NamedTuple):
    """A family other than the Gaussian. For that one kernels get None, and compile none of this."""

    code: int
    order: Ints  # rows by increasing time, for Cox


def link_of(family: Family, y: Floats) -> Link | None:
    if family.name not in _CODES:
        return None
    return Link(_CODES[family.name], np.argsort(y[:, 0], kind="stable"))


@subroutine
def evaluate(
    link: Link | None, y: Floats, w: Floats, eta: Floats, residual: Floats, state: Floats
) -> float:
    if link is None:
        return _squares(y[0], w, eta[0], residual[0])
    if link.code == BINOMIAL:
        return _logistic(y[0], w, eta[0], residual[0], state[0])
    if link.code == MULTINOMIAL:
        return _softmax(y, w, eta, residual, state)
    return _partial(link.order, y[0], y[1], w, eta[0], residual[0], state[0], state[1])


@subroutine
def curve(link: Link | None, w: Floats, state: Floats, v: Floats, of: int, out: Floats) -> None:
    """Write the Hessian times a change `v` in the eta of class `of`."""
    if link is None:
        _multiply(w, v, out[0])
    elif link.code == BINOMIAL:
        _multiply(state[0], v, out[0])
    elif link.code == MULTINOMIAL:
        for c in range(len(out)):
            own = 1.0 if c == of else 0.0
            for i in range(len(v)):
                out[c, i] = w[i] * v[i] * state[of, i] * (own - state[c, i])
    else:
        _curve_partial(link.order, state[0], state[1], v, out[0])


@subroutine
def _multiply(a: Floats, b: Floats, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = a[i] * b[i]


@subroutine
def _squares(y: Floats, w: Floats, eta: Floats, residual: Floats) -> float:
    for i in range(len(y)):
        residual[i] = w[i] * (y[i] - eta[i])
    return (dot(residual, y) - dot(residual, eta)) / 2


@subroutine
def _logistic(y: Floats, w: Floats, eta: Floats, residual: Floats, variance: Floats) -> float:
    loss = 0.0
    for i in range(len(y)):
        odds = math.exp(-abs(eta[i]))
        likelier = 1 / (1 + odds)
        loss += w[i] * (max(eta[i], 0.0) - y[i] * eta[i] - math.log(likelier))
        residual[i] = w[i] * (y[i] - likelier * (1.0 if eta[i] > 0 else odds))
        variance[i] = w[i] * odds * likelier * likelier
    return loss


@subroutine
def _softmax(y: Floats, w: Floats, eta: Floats, residual: Floats, p: Floats) -> float:
    loss = 0.0
    for i in range(len(w)):
        top, total = eta[0, i], 0.0
        for c in range(1, len(y)):
            top = max(top, eta[c, i])
        for c in range(len(y)):
            p[c, i] = math.exp(eta[c, i] - top)
            total += p[c, i]
        loss += w[i] * math.log(total)
        for c in range(len(y)):
            p[c, i] /= total
            residual[c, i] = w[i] * (y[c, i] - p[c, i])
            loss += w[i] * y[c, i] * (top - eta[c, i])
    return loss


@subroutine
def _partial(
    order: Ints,
    time: Floats,
    event: Floats,
    w: Floats,
    eta: Floats,
    residual: Floats,
    share: Floats,
    deaths: Floats,
) -> float:
    """Cox's partial likelihood with Breslow's ties.

    `share` is a row's part of the hazard of itself and all later rows, and `deaths` holds the
    events of each time at its first row. Sums of shares neither overflow nor underflow, as sums of
    exp(eta) do when the features nearly order the times.
    """
    clear(share)
    clear(deaths)
    loss = at_risk = tied = 0.0
    top = -math.inf  # at_risk is in units of exp(top)
    for place in range(len(order) - 1, -1, -1):
        i = order[place]
        if w[i] > 0:
            if eta[i] > top:
                at_risk, top, hazard = at_risk * math.exp(top - eta[i]), eta[i], w[i]
            else:
                hazard = w[i] * math.exp(eta[i] - top)
            at_risk += hazard
            share[i] = hazard / at_risk
            tied += w[i] * event[i]
            loss -= w[i] * event[i] * eta[i]
        if tied > 0 and (place == 0 or time[order[place - 1]] < time[i]):
            loss += tied * (top + math.log(at_risk))
            deaths[i], tied = tied, 0.0
    owed = 0.0  # the deaths so far that the model expects of this row and later ones
    for place in range(len(order)):
        i = order[place]
        owed += deaths[i]
        residual[i] = w[i] * event[i] - share[i] * owed
        owed *= 1 - share[i]
    return loss


@subroutine
def _curve_partial(order: Ints, share: Floats, deaths: Floats, v: Floats, out: Floats) -> None:
    mean = 0.0  # of v in the risk set, weighted by hazard
    for place in range(len(order) - 1, -1, -1):
        i = order[place]
        mean += share[i] * (v[i] - mean)
        out[i] = mean
    owed = owed_mean = 0.0
    for place in range(len(order)):
        i = order[place]
        owed += deaths[i]
        owed_mean += deaths[i] * out[i]
        out[i] = share[i] * (owed * v[i] - owed_mean)
        owed *= 1 - share[i]
        owed_mean *= 1 - share[i]
