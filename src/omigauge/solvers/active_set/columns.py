"""Any family and any width: each fit works on a shortlist of columns.

After the fits have converged on their shortlists, one single-precision product gives the gradient
of every feature in every fit. It shows whether a shortlist missed a feature, and picks the next
shortlists. No coefficient is ever computed in single precision.
"""

from typing import NamedTuple

import numpy as np

from omigauge.arrays import Floats, Ints, Mask
from omigauge.solvers.active_set import likelihood, loss, newton, screen
from omigauge.solvers.active_set.likelihood import Link
from omigauge.solvers.active_set.loss import Design
from omigauge.solvers.active_set.newton import FACTORED, SIZE, WASTED, ActiveSet
from omigauge.solvers.active_set.screen import Panels
from omigauge.solvers.active_set.simd import aligned
from omigauge.solvers.active_set.task import Stretch, Task
from omigauge.solvers.active_set.vectors import copy, dot
from omigauge.solvers.compiled import kernel, subroutine

# A shortlist allows for gradients that gain on the penalty this many times as fast as it falls.
REACH = 2.0
# A gradient this close to the penalty is beyond single precision to judge.
DOUBT = 1e-3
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


class Lists(NamedTuple):
    """The screen and the shortlists. A row is a fit and a class."""

    residual: Floats  # (rows, blocks, n), single precision
    gradient: Floats  # (rows, p + PANEL), single precision
    factor: Floats  # (p + 1,), single precision
    listed: Mask  # (rows, p + 1)
    stale: Ints  # (rows,): scratch space for the rows to screen again
    shortlist: Ints  # (coordinates,): of the fit being solved


class Columns:
    """What the fits of one task share."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.link = likelihood.link_of(task.family, task.y)
        self.design = loss.design_of(task)
        self.panels = screen.panels_of(task.x, task.widths)
        self.factor = np.tile(np.append(task.factor, 0.0), task.offset.shape[1])

    def solver(self, fits: slice, rho: float) -> "ColumnSolver":
        return ColumnSolver(self, fits, rho)


class ColumnSolver:
    """A `Solver` for every family."""

    stride = 1

    def __init__(self, columns: Columns, fits: slice, rho: float) -> None:
        task = columns.task
        self.columns, self.rho, self.l1 = columns, float(rho), np.inf
        weights = task.training[fits]
        (count, n), p, classes = weights.shape, task.x.shape[1], task.offset.shape[1]
        rows, blocks, coordinates = count * classes, len(task.widths), len(columns.factor)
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
        self.lists = Lists(
            residual=np.empty((rows, blocks, n), dtype=np.float32),
            gradient=np.zeros((rows, p + screen.PANEL), dtype=np.float32),
            factor=columns.factor[: p + 1].astype(np.float32),
            listed=np.zeros((rows, p + 1), dtype=bool),
            stale=np.empty(rows, dtype=np.intp),
            shortlist=np.empty(coordinates, dtype=np.intp),
        )

    def solve(self, levels: Floats) -> Stretch:
        columns, task = self.columns, self.columns.task
        held_out = np.empty((len(levels), len(self.fits.value)))
        oof = np.zeros((len(levels), *task.offset.shape))
        at = 0
        while True:
            at += _descend(
                self.sets, self.fits, self.lists, columns.design, columns.link, columns.panels,
                columns.factor, task.weights, task.folds, self.rho,
                levels[at - 1, 0] if at else self.l1, levels[at:], held_out[at:], oof[at:],
            )  # fmt: skip
            if at == len(levels):
                self.l1 = levels[-1, 0]
                return Stretch(held_out, oof, not self.fits.status.any())
            self.sets = newton.enlarged(self.sets)

    def coefficients(self) -> tuple[Floats, Floats]:
        coef = self.sets.coef.reshape(len(self.fits.value), -1, len(self.lists.factor))
        return coef[:, :, :-1].transpose(0, 2, 1), coef[:, :, -1]

    def gradient(self) -> Floats:
        task = self.columns.task
        residuals = self.fits.residual[-1].reshape(len(task.widths), -1, len(task.x))
        blocks = np.split(task.x, np.cumsum(task.widths[:-1], dtype=int), axis=1)
        products = [residual @ block for residual, block in zip(residuals, blocks, strict=True)]
        return np.asarray(np.hstack(products).T * self.fits.scale[-1])


@kernel
def _descend(
    sets: ActiveSet,
    fits: Fits,
    lists: Lists,
    d: Design,
    link: Link | None,
    panels: Panels,
    factor: Floats,
    weights: Floats,
    folds: Ints,
    rho: float,
    previous: float,
    levels: Floats,
    held_out: Floats,
    oof: Floats,
) -> int:
    """Solve every fit at each level, and return how many were done before a fit ran out of room."""
    for level in range(len(levels)):
        l1, l2, tolerance = levels[level, 0], levels[level, 1], levels[level, 2]
        bar = l1 - max(REACH * (min(previous, 2 * l1) - l1), 2 * DOUBT * l1)
        while True:
            for k in range(len(fits.pending)):
                if not fits.pending[k]:
                    continue
                s = newton.of_fit(sets, k)
                shortlist = lists.shortlist[: _shortlist(lists, k, s, bar)]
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
            if not _screen(lists, fits, panels, l1):
                break
        for k in range(len(fits.pending)):
            fits.pending[k] = True
        previous = l1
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
    w, scale, residual, curvature = (
        fits.weights[k],
        fits.scale[k],
        fits.residual[k],
        fits.curvature[k],
    )
    fits.status[k] = newton.UNCONVERGED
    for _ in range(newton.MAX_STEPS):
        while s.counts[FACTORED] < s.counts[SIZE]:
            members = s.members[: newton.batch_end(s)]
            loss.hessian_rows(
                d, link, rho, w, scale, curvature, members, s.counts[FACTORED], s.rows
            )
            newton.absorb(s, factor, l2)
        # Away from least squares the quadratic model can overshoot, and the step is then halved.
        if link is not None:
            before = fits.value[k] + newton.penalty(s, factor, l1, l2)
            for i in range(len(shortlist)):
                fits.start[i] = s.coef[shortlist[i]]
        newton.step(s, factor, l1, l2, tolerance)
        for halvings in range(MAX_HALVINGS + 1):
            members = s.members[: s.counts[SIZE]]
            fitted, disagreement = loss.evaluate(d, link, rho, w, members, s.coef, residual)
            fits.value[k] = scale * (fitted + disagreement)
            if link is None or halvings == MAX_HALVINGS:
                break
            after = fits.value[k] + newton.penalty(s, factor, l1, l2)
            if after <= before + 1e-12 * (1 + abs(before)):
                break
            newton.halve(s, shortlist, fits.start)
        for i in range(len(shortlist)):
            j = shortlist[i]
            if link is not None or s.sign[j] == 0:
                s.gradient[j] = scale * dot(d.store[d.slot[j]], residual[d.channel[j]])
        if halvings or newton.aged(s) or s.counts[SIZE] == 0:
            newton.renew(s)
            for c in range(len(curvature)):
                copy(curvature[c], d.state[c])
        if newton.cramped(s):
            fits.status[k] = newton.CRAMPED
            break
        if not newton.recruit(s, shortlist, factor, l1, tolerance):
            if newton.settled(s, factor, l1, l2, tolerance):
                fits.status[k] = newton.CONVERGED
                break
            s.counts[WASTED] += 1
    return fitted


@subroutine
def _shortlist(lists: Lists, k: int, s: ActiveSet, bar: float) -> int:
    """List the members and the coordinates whose gradient reaches `bar`, and count them."""
    factor, count = lists.factor, 0
    classes = len(s.coef) // len(factor)
    for c in range(classes):
        gradient, listed = lists.gradient[k * classes + c], lists.listed[k * classes + c]
        first = c * len(factor)
        sign = s.sign[first:]
        for j in range(len(factor)):
            listed[j] = (abs(gradient[j]) >= bar * factor[j]) | (sign[j] != 0)
        for j in range(len(factor)):
            lists.shortlist[np.uintp(count)] = first + j
            count += listed[j]
    return count


@subroutine
def _screen(lists: Lists, fits: Fits, panels: Panels, l1: float) -> bool:
    """Screen the pending fits. Those whose shortlist may have missed a violator stay pending."""
    classes, count = len(lists.listed) // len(fits.pending), 0
    for row in range(len(lists.listed)):
        k, c = divmod(row, classes)
        if fits.pending[k]:
            lists.stale[count] = row
            count += 1
            for block in range(lists.residual.shape[1]):
                single, double = lists.residual[row, block], fits.residual[k, block * classes + c]
                scale = fits.scale[k]
                for i in range(len(single)):
                    single[i] = scale * double[i]
    screen.multiply(panels, lists.residual, lists.stale[:count], lists.gradient)
    for k in range(len(fits.pending)):
        fits.pending[k] = False
    found, bar, factor = False, np.float32((1 - DOUBT) * l1), lists.factor
    for i in range(count):
        row, missed = lists.stale[i], False
        gradient, listed = lists.gradient[row], lists.listed[row]
        for j in range(len(factor)):
            missed |= (abs(gradient[j]) > bar * factor[j]) & (not listed[j])
        if missed and fits.status[row // classes] == newton.CONVERGED:
            found = fits.pending[row // classes] = True
    return found
