"""Any family and any width: each fit works on a shortlist of columns.

After the fits have converged on their shortlists, one single-precision matrix product gives the
gradient of every feature in every fit. It shows whether a shortlist missed a feature, and picks the
next shortlists. No coefficient is ever computed in single precision.

A *coordinate* is a class and a feature, or a class and the intercept, which comes last. A *channel*
is a block and a class: the coordinates of one channel add up to one part of eta and share a residual.
"""

from typing import NamedTuple

import numpy as np

from omigauge.arrays import Floats, Ints, Mask
from omigauge.solvers.active_set import newton
from omigauge.solvers.active_set.likelihood import Link, curve, evaluate, link_of
from omigauge.solvers.active_set.newton import FACTORED, SIZE, WASTED, ActiveSet
from omigauge.solvers.active_set.task import Stretch, Task
from omigauge.solvers.active_set.vectors import add, clear, copy, dot, dot4
from omigauge.solvers.compiled import kernel, subroutine
from omigauge.solvers.families import COX

# A shortlist allows for gradients that gain on the penalty this many times as fast as it falls.
REACH = 2.0
# A gradient this close to the penalty is beyond single precision to judge.
DOUBT = 1e-3


class Design(NamedTuple):
    """What the kernels read of the task."""

    x: Floats  # (n, p)
    y: Floats  # (columns, n)
    offset: Floats  # (classes, n)
    weights: Floats  # (n,)
    folds: Ints  # (n,)
    factor: Floats  # (coordinates,)
    channel: Ints  # (coordinates,)
    # Columns are copied on first use, so most of `store` is never touched and takes no memory.
    store: Floats  # (p + 1, n); row 0 is the intercept's
    slot: Ints  # (coordinates,): the row of `store`, or -1
    stored: Ints  # (1,): how many rows are in use


class Fits(NamedTuple):
    """The state of each fit, beside its active set."""

    weights: Floats  # (fits, n)
    totals: Floats  # (fits,): their sums
    loss: Floats  # (fits,)
    residual: Floats  # (fits, channels, n)
    curvature: Floats  # (fits, classes + 1, n): the family's state when the factor was renewed
    listed: Mask  # (fits, coordinates)
    screen: Floats  # (fits, classes, p + 1): all gradients, in single precision
    status: Ints  # (fits,)


class Scratch(NamedTuple):
    shortlist: Ints  # (coordinates,)
    start: Floats  # (coordinates,): the shortlist's coefficients before a step
    parts: Floats  # (channels, n)
    eta: Floats  # (classes, n)
    state: Floats  # (classes + 1, n)
    curved: Floats  # (BATCH, channels, n): the Hessian times each new column


class Columns:
    """What the fits of one task share."""

    def __init__(self, task: Task) -> None:
        self.task, self.link = task, link_of(task.family, task.y)
        (n, p), classes = task.x.shape, task.offset.shape[1]
        self.single = task.x.astype(np.float32)
        store, slot = np.empty((p + 1, n)), np.full((classes, p + 1), -1)
        store[0], slot[:, p] = task.family is not COX, 0
        block = np.append(np.repeat(np.arange(len(task.widths)), task.widths), 0)
        self.design = Design(
            x=task.x,
            y=np.array(task.y.T, order="C"),
            offset=np.array(task.offset.T, order="C"),
            weights=task.weights,
            folds=task.folds,
            factor=np.tile(np.append(task.factor, 0.0), classes),
            channel=(block * classes + np.arange(classes)[:, None]).ravel(),
            store=store,
            slot=slot.ravel(),
            stored=np.ones(1, dtype=np.intp),
        )
        ends = np.cumsum(task.widths).tolist()
        self.blocks = [
            slice(end - width, end) for end, width in zip(ends, task.widths, strict=True)
        ]

    def solver(self, fits: slice, rho: float) -> "ColumnSolver":
        return ColumnSolver(self, fits, rho)


class ColumnSolver:
    """A `Solver` for every family."""

    stride = 1

    def __init__(self, columns: Columns, fits: slice, rho: float) -> None:
        task = columns.task
        self.columns, self.rho = columns, float(rho)
        weights = task.training[fits]
        (count, n), p, classes = weights.shape, task.x.shape[1], task.offset.shape[1]
        coordinates, channels = classes * (p + 1), classes * len(task.widths)
        self.sets = newton.empty(count, coordinates)
        self.fits = Fits(
            weights=weights,
            totals=weights.sum(axis=1),
            loss=np.full(count, np.inf),
            residual=np.zeros((count, channels, n)),
            curvature=np.zeros((count, classes + 1, n)),
            listed=np.zeros((count, coordinates), dtype=bool),
            screen=np.zeros((count, classes, p + 1), dtype=np.float32),
            status=np.zeros(count, dtype=np.intp),
        )
        self.scratch = Scratch(
            shortlist=np.empty(coordinates, dtype=np.intp),
            start=np.empty(coordinates),
            parts=np.empty((channels, n)),
            eta=np.empty((classes, n)),
            state=np.zeros((classes + 1, n)),
            curved=np.zeros((newton.BATCH, channels, n)),
        )
        self.l1 = np.inf

    def solve(self, levels: Floats) -> Stretch:
        columns, fits = self.columns, self.fits
        loss = np.empty((len(levels), len(fits.loss)))
        oof = np.zeros((len(levels), *columns.task.offset.shape))
        for level, (l1, l2, tolerance) in enumerate(levels.tolist()):
            self.l1 = min(self.l1, 2 * l1)
            bar = l1 - max(REACH * (self.l1 - l1), 2 * DOUBT * l1)
            pending = np.ones(len(fits.loss), dtype=bool)
            while True:
                while not _descend(
                    self.sets, fits, columns.design, columns.link, self.scratch,
                    self.rho, l1, l2, tolerance, bar, pending, loss[level], oof[level],
                ):  # fmt: skip
                    self.sets = newton.enlarged(self.sets)
                self._screen()
                if not _missed(fits, columns.design.factor, l1, pending):
                    break
            self.l1 = l1
        return Stretch(loss, oof, not fits.status.any())

    def coefficients(self) -> tuple[Floats, Floats]:
        coef = self.sets.coef.reshape(self.fits.screen.shape)
        return coef[:, :, :-1].transpose(0, 2, 1), coef[:, :, -1]

    def gradient(self) -> Floats:
        x, blocks = self.columns.task.x, self.columns.blocks
        residuals = self.fits.residual[-1].reshape(len(blocks), -1, len(x)) / self.fits.totals[-1]
        return np.hstack([r @ x[:, block] for r, block in zip(residuals, blocks, strict=True)]).T

    def _screen(self) -> None:
        fits, single = self.fits, self.columns.single
        count, classes, width = fits.screen.shape
        residual = (fits.residual / fits.totals[:, None, None]).astype(np.float32)
        screen = fits.screen.reshape(count * classes, width)
        for m, block in enumerate(self.columns.blocks):
            rows = residual[:, m * classes : (m + 1) * classes].reshape(len(screen), -1)
            np.matmul(rows, single[:, block], out=screen[:, block])


@kernel
def _missed(fits: Fits, factor: Floats, l1: float, pending: Mask) -> bool:
    """Mark as pending the fits whose shortlist may have left out a violator."""
    screen, listed, found = fits.screen, fits.listed, False
    for k in range(len(screen)):
        missed = 0
        for c in range(screen.shape[1]):
            first = c * screen.shape[2]
            gradient, known = screen[k, c], listed[k, first:]
            for j in range(len(gradient)):
                missed += (abs(gradient[j]) > (1 - DOUBT) * l1 * factor[j]) & (not known[j])
        pending[k] = missed > 0 and fits.status[k] == newton.CONVERGED
        found |= pending[k]
    return found


@kernel
def _descend(
    sets: ActiveSet,
    fits: Fits,
    d: Design,
    link: Link | None,
    scratch: Scratch,
    rho: float,
    l1: float,
    l2: float,
    tolerance: float,
    bar: float,
    pending: Mask,
    held_out: Floats,
    oof: Floats,
) -> bool:
    """Solve the pending fits on their shortlists. False if one needs more room first."""
    for k in range(len(pending)):
        if not pending[k]:
            continue
        s, w, total, residual = (
            newton.of_fit(sets, k),
            fits.weights[k],
            fits.totals[k],
            fits.residual[k],
        )
        count = _shortlist(s, d, fits.screen[k], fits.listed[k], bar, scratch.shortlist)
        shortlist = scratch.shortlist[:count]
        fits.status[k] = newton.UNCONVERGED
        for _ in range(newton.MAX_STEPS):
            _factorise(s, d, link, w, total, fits.curvature[k], rho, l2, scratch.curved)
            if link is not None:
                before = fits.loss[k] + _penalty(s, d.factor, shortlist, l1, l2)
                for i in range(len(shortlist)):
                    scratch.start[i] = s.coef[shortlist[i]]
            newton.step(s, d.factor, l1, l2)
            halvings = 0
            while True:
                _predict(s, d, shortlist, scratch.parts, scratch.eta)
                fitted = evaluate(link, d.y, w, scratch.eta, residual, scratch.state)
                fits.loss[k] = (fitted + _agree(rho, w, total, scratch, residual)) / total
                if link is None:
                    break
                after = fits.loss[k] + _penalty(s, d.factor, shortlist, l1, l2)
                if after <= before + 1e-12 * (1 + abs(before)) or halvings == 60:
                    break
                halvings += 1
                _halve(s, shortlist, scratch.start)
            for i in range(len(shortlist)):
                j = shortlist[i]
                if link is not None or s.sign[j] == 0:
                    s.gradient[j] = dot(d.store[d.slot[j]], residual[d.channel[j]]) / total
            if halvings or newton.aged(s) or s.counts[SIZE] == 0:
                newton.renew(s)
                for c in range(len(scratch.state)):
                    copy(fits.curvature[k, c], scratch.state[c])
            if newton.cramped(s):
                return False
            if not newton.recruit(s, shortlist, d.factor, l1, tolerance):
                if newton.settled(s, d.factor, l1, l2, tolerance):
                    fits.status[k] = newton.CONVERGED
                    break
                s.counts[WASTED] += 1
        # The loss of all rows less that of the training rows, which also suits Cox's risk sets.
        whole = evaluate(link, d.y, d.weights, scratch.eta, scratch.parts, scratch.state)
        held_out[k] = whole - fitted
        for i in range(len(oof)):
            if d.folds[i] == k:
                for c in range(len(scratch.eta)):
                    oof[i, c] = scratch.eta[c, i]
        pending[k] = False
    return True


@subroutine
def _shortlist(s: ActiveSet, d: Design, screen: Floats, listed: Mask, bar: float, out: Ints) -> int:
    """List the members and the coordinates whose gradient reaches `bar`, and count them."""
    count, width = 0, screen.shape[1]
    for c in range(len(screen)):
        for feature in range(width):
            j = c * width + feature
            listed[j] = (abs(screen[c, feature]) >= bar * d.factor[j]) | (s.sign[j] != 0)
            out[count] = j
            count += listed[j]
    for i in range(count):
        if d.slot[out[i]] < 0:
            feature = out[i] % width
            for row in range(len(d.x)):
                d.store[d.stored[0], row] = d.x[row, feature]
            for j in range(feature, len(d.slot), width):
                d.slot[j] = d.stored[0]
            d.stored[0] += 1
    return count


@subroutine
def _factorise(
    s: ActiveSet,
    d: Design,
    link: Link | None,
    w: Floats,
    total: float,
    curvature: Floats,
    rho: float,
    l2: float,
    curved: Floats,
) -> None:
    classes = len(d.offset)
    blocks = curved.shape[1] // classes
    while s.counts[FACTORED] < s.counts[SIZE]:
        new = s.members[s.counts[FACTORED] : newton.batch_end(s)]
        for row in range(len(new)):
            column, own = d.store[d.slot[new[row]]], d.channel[new[row]]
            out = curved[row]
            curve(link, w, curvature, column, own % classes, out[:classes])
            if blocks > 1:
                for channel in range(classes, len(out)):
                    copy(out[channel], out[channel % classes])
                mean = dot(w, column) / total
                for channel in range(own % classes, len(out), classes):
                    strength = rho * (blocks - 1 if channel == own else -1)
                    for i in range(len(column)):
                        out[channel, i] += strength * w[i] * (column[i] - mean)
        for i in range(s.counts[FACTORED] + len(new)):
            column, c = d.store[d.slot[s.members[i]]], d.channel[s.members[i]]
            if len(new) == 1:
                s.rows[0, i] = dot(column, curved[0, c]) / total
                continue
            for r in range(0, len(new), 4):
                products = dot4(
                    column, curved[r, c], curved[r + 1, c], curved[r + 2, c], curved[r + 3, c]
                )
                for row in range(4):
                    s.rows[r + row, i] = products[row] / total
        newton.absorb(s, d.factor, l2)


@subroutine
def _predict(s: ActiveSet, d: Design, shortlist: Ints, parts: Floats, eta: Floats) -> None:
    for channel in range(len(parts)):
        clear(parts[channel])
    for i in range(s.counts[SIZE]):
        j = s.members[i]
        add(parts[d.channel[j]], s.coef[j], d.store[d.slot[j]])
    for c in range(len(eta)):
        copy(eta[c], d.offset[c])
    for channel in range(len(parts)):
        add(eta[channel % len(eta)], 1.0, parts[channel])


@subroutine
def _agree(rho: float, w: Floats, total: float, scratch: Scratch, residual: Floats) -> float:
    """Turn the family's residuals into each block's, and return the agreement penalty.

    For M centred parts, Σ over pairs of ‖a − b‖² is M · Σ ‖a − their mean‖².
    """
    parts, classes = scratch.parts, len(scratch.eta)
    blocks, penalty = len(parts) // classes, 0.0
    if blocks == 1:
        return penalty
    consensus = scratch.curved[0, 0]
    for c in range(classes):
        clear(consensus)
        for channel in range(c, len(parts), classes):
            add(consensus, 1 / blocks, parts[channel])
        for channel in range(len(parts) - classes + c, -1, -classes):
            part, source, out = parts[channel], residual[c], residual[channel]
            add(part, -1.0, consensus)
            mean = dot(w, part) / total
            if channel != c:
                copy(out, source)
            for i in range(len(w)):
                pull = rho * blocks * w[i] * (part[i] - mean)
                out[i] -= pull
                penalty += pull * (part[i] - mean) / 2
    return penalty


@subroutine
def _penalty(s: ActiveSet, factor: Floats, shortlist: Ints, l1: float, l2: float) -> float:
    total = 0.0
    for i in range(s.counts[SIZE]):
        j = s.members[i]
        total += factor[j] * abs(s.coef[j]) * (l1 + l2 * abs(s.coef[j]) / 2)
    return total


@subroutine
def _halve(s: ActiveSet, shortlist: Ints, start: Floats) -> None:
    """Go back half of the step, which brings back the members that it dropped."""
    size = 0
    for i in range(len(shortlist)):
        j = shortlist[i]
        s.coef[j] = (s.coef[j] + start[i]) / 2
        s.sign[j] = (s.coef[j] > 0) - (s.coef[j] < 0)
        if s.coef[j] != 0:
            s.members[size] = j
            size += 1
    s.counts[SIZE] = size
