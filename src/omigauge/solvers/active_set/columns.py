"""Any family and any width: each fit works on a shortlist of columns.

At each penalty, every fit is solved on its shortlist, and then all are screened together. Those
whose shortlist missed a feature go round again.
"""

from itertools import cycle
from typing import NamedTuple

import numpy as np

from omigauge.arrays import Floats, Ints, Mask
from omigauge.solvers.active_set import likelihood, loss, newton, screen
from omigauge.solvers.active_set.likelihood import Link
from omigauge.solvers.active_set.loss import Design
from omigauge.solvers.active_set.newton import FACTORED, SIZE, ActiveSet
from omigauge.solvers.active_set.panels import panels_of
from omigauge.solvers.active_set.screen import Screen
from omigauge.solvers.active_set.simd import aligned
from omigauge.solvers.active_set.task import Stretch, Task
from omigauge.solvers.active_set.vectors import copy
from omigauge.solvers.compiled import kernel, subroutine

MAX_HALVINGS = 60


class Fits(NamedTuple):
    """The state of each fit, beside its active set."""

    weights: Floats  # (fits, n)
    scale: Floats  # (fits,): one over their sum
    value: Floats  # (fits,): the smooth part of the objective
    residual: Floats  # (fits, channels, n)
    curvature: Floats  # (fits, classes + 1, n): the likelihood's state when the factor was renewed
    pending: Mask  # (fits,): not yet solved at the current penalty
    status: Ints  # (fits,)
    start: Floats  # (coordinates,): scratch space for the coefficients before a step


class Columns:
    """What the fits of one task share."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.link = likelihood.link_of(task.family, task.y)
        self.design = loss.design_of(task)
        self.panels = panels_of(task.xs, len(task.widths) > 1)
        self.factor = np.tile(np.append(task.factor, 0.0), task.offset.shape[1])

    def solver(self, fits: slice, rho: float) -> "ColumnSolver":
        return ColumnSolver(self, fits, rho)


class ColumnSolver:
    """A `Solver` for every family."""

    stride = 1

    def __init__(self, columns: Columns, fits: slice, rho: float) -> None:
        task = columns.task
        self.columns, self.rho = columns, float(rho)
        weights = task.training[fits]
        (count, n), p, classes = weights.shape, len(task.factor), task.offset.shape[1]
        blocks, coordinates = len(task.widths), len(columns.factor)
        self.sets = newton.empty(count, coordinates)
        self.fits = Fits(
            weights=weights,
            scale=1 / weights.sum(axis=1),
            value=np.full(count, np.inf),
            residual=aligned((count, blocks * classes, n)),
            curvature=np.zeros((count, classes + 1, n)),
            pending=np.ones(count, dtype=bool),
            status=np.zeros(count, dtype=np.intp),
            start=np.empty(coordinates),
        )
        self.screen = screen.empty(columns.panels, columns.factor[: p + 1], count, classes, blocks)

    def solve(self, levels: Floats) -> Stretch:
        columns, task = self.columns, self.columns.task
        held_out = np.empty((len(levels), len(self.fits.value)))
        oof = np.zeros((len(levels), *task.offset.shape))
        at = 0
        while True:
            at += _descend(
                self.sets, self.fits, self.screen, columns.design, columns.link, columns.factor,
                task.weights, task.folds, self.rho, levels[at:], held_out[at:], oof[at:],
            )  # fmt: skip
            if at == len(levels):
                return Stretch(held_out, oof, not self.fits.status.any())
            self.sets = newton.enlarged(self.sets)

    def coefficients(self) -> tuple[Floats, Floats]:
        coef = self.sets.coef.reshape(len(self.fits.value), -1, len(self.screen.factor))
        return coef[:, :, :-1].transpose(0, 2, 1), coef[:, :, -1]

    def gradient(self) -> Floats:
        task = self.columns.task
        residuals = self.fits.residual[-1].reshape(len(task.widths), -1, len(task.y))
        products = [residual @ x for residual, x in zip(cycle(residuals), task.xs)]
        return np.asarray(np.hstack(products).T * self.fits.scale[-1])


@kernel
def _descend(
    sets: ActiveSet,
    fits: Fits,
    lists: Screen,
    d: Design,
    link: Link | None,
    factor: Floats,
    weights: Floats,
    folds: Ints,
    rho: float,
    levels: Floats,
    held_out: Floats,
    oof: Floats,
) -> int:
    """Solve every fit at each level, and return how many were done before a fit ran out of room."""
    for level in range(len(levels)):
        l1, l2, tolerance = levels[level, 0], levels[level, 1], levels[level, 2]
        screen.forecast(lists, l1)
        again = True
        while again:
            for k in range(len(fits.pending)):
                if not fits.pending[k]:
                    continue
                s = newton.of_fit(sets, k)
                shortlist = lists.shortlist[: screen.shortlist(lists, k, s)]
                loss.fetch(d, shortlist)
                fitted = _solve(s, fits, k, d, link, shortlist, factor, rho, l1, l2, tolerance)
                if fits.status[k] == newton.CRAMPED:
                    return level
                # The loss of all rows less that of the training rows also suits Cox's risk sets.
                whole = likelihood.evaluate(link, d.y, weights, d.eta, d.work[0], d.state)
                held_out[level, k] = whole - fitted
                for i in range(len(folds)):
                    if folds[i] == k:
                        for c in range(len(d.eta)):
                            oof[level, i, c] = d.eta[c, i]
            screen.refresh(lists, fits.residual, fits.scale, fits.pending)
            again = False
            for k in range(len(fits.pending)):
                solved = fits.pending[k] and fits.status[k] == newton.CONVERGED
                fits.pending[k] = solved and screen.missed(lists, k, len(d.eta))
                again |= fits.pending[k]
        for k in range(len(fits.pending)):
            fits.pending[k] = True
    return len(levels)


@subroutine
def _solve(
    s: ActiveSet,
    fits: Fits,
    k: int,
    d: Design,
    link: Link | None,
    shortlist: Ints,
    factor: Floats,
    rho: float,
    l1: float,
    l2: float,
    tolerance: float,
) -> float:
    """Solve fit k on its shortlist, set its status, and return its likelihood's loss."""
    w, scale = fits.weights[k], fits.scale[k]
    residual, curvature = fits.residual[k], fits.curvature[k]
    # Recruiting on the forecast gradients often spares a step. The step needs their real ones.
    newton.recruit(s, shortlist, factor, l1, tolerance)
    for i in range(s.counts[FACTORED], s.counts[SIZE]):
        s.gradient[s.members[i]] = scale * loss.product(d, s.members[i], residual)
    for _ in range(newton.MAX_STEPS):
        while s.counts[FACTORED] < s.counts[SIZE]:
            members = s.members[: newton.batch_end(s)]
            loss.hessian_columns(
                d, link, rho, w, scale, curvature, members, s.counts[FACTORED], s.incoming
            )
            newton.absorb(s, factor, l2)
        # Away from least squares the quadratic model can overshoot, and the step is then halved.
        if link is not None:
            before = fits.value[k] + newton.penalty(s, factor, l1, l2)
            for i in range(len(shortlist)):
                fits.start[i] = s.coef[shortlist[i]]
        newton.step(s, factor, l1, l2)
        for halvings in range(MAX_HALVINGS + 1):
            members = s.members[: s.counts[SIZE]]
            fitted, disagreement = loss.evaluate(d, link, rho, w, scale, members, s.coef, residual)
            fits.value[k] = scale * (fitted + disagreement)
            if link is None or halvings == MAX_HALVINGS:
                break
            after = fits.value[k] + newton.penalty(s, factor, l1, l2)
            if after <= before + 1e-12 * (1 + abs(before)):
                break
            newton.halve(s, shortlist, fits.start)
        for i in range(len(shortlist)):
            # In least squares the step has kept the members' gradients exact.
            if link is not None or s.sign[shortlist[i]] == 0:
                s.gradient[shortlist[i]] = scale * loss.product(d, shortlist[i], residual)
        if halvings or newton.aged(s) or s.counts[SIZE] == 0:
            newton.renew(s)
            for c in range(len(curvature)):
                copy(curvature[c], d.state[c])
        fits.status[k] = newton.review(s, shortlist, factor, l1, l2, tolerance)
        if fits.status[k] != newton.UNCONVERGED:
            break
    return fitted
