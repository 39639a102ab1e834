"""The smooth part of one fit's objective, from the columns: likelihood and agreement.

A *coordinate* is a class and a feature, or a class and the intercept, which comes last. A *channel*
is a block and a class: its coordinates add up to one part of eta, and share a residual.
"""

from typing import NamedTuple

import numpy as np

from omigauge.arrays import Floats, Ints
from omigauge.solvers.active_set import likelihood
from omigauge.solvers.active_set.likelihood import Link
from omigauge.solvers.active_set.newton import BATCH
from omigauge.solvers.active_set.simd import aligned, peek
from omigauge.solvers.active_set.task import Task
from omigauge.solvers.active_set.vectors import add, add4, clear, copy, dot, dot4
from omigauge.solvers.compiled import inlined, subroutine
from omigauge.solvers.families import Cox


class Design(NamedTuple):
    """The data, and the scratch space that the fits take turns to use."""

    # Numba would compile again for each number of blocks, so columns are found by address.
    origin: Ints  # (p,): of each column's first value
    pitch: Ints  # (p,): the bytes from one of its values to the next
    y: Floats  # (columns, n)
    offset: Floats  # (classes, n)
    channel: Ints  # (coordinates,)
    # Columns are copied on first use, so most of `store` is never touched and takes no memory.
    store: Floats  # (p + 1, n); row 0 is the intercept's
    slot: Ints  # (coordinates + 1,): the row of `store`, or -1; last, the number of rows in use
    eta: Floats  # (classes, n), as `evaluate` left it
    state: Floats  # (classes + 1, n): the likelihood's, likewise
    work: Floats  # (BATCH, channels, n)
    waiting: Ints  # (channels, 5): how many members wait to be added to a part of eta, and which


def design_of(task: Task) -> Design:
    (n, classes), p, xs = task.offset.shape, len(task.factor), task.xs
    channels = classes * len(task.widths)
    block = np.repeat([*range(len(task.widths)), 0], [*task.widths, 1])
    store, slot = aligned((p + 1, n)), np.full(classes * (p + 1) + 1, -1)
    store[0] = 0 if isinstance(task.family, Cox) else 1  # Cox has no intercept
    slot[p :: p + 1], slot[-1] = 0, 1
    work = aligned((BATCH, channels, n))
    work[:] = 0
    return Design(
        origin=np.concatenate([x.ctypes.data + x.strides[1] * np.arange(x.shape[1]) for x in xs]),
        pitch=np.repeat([x.strides[0] for x in xs], [x.shape[1] for x in xs]),
        y=np.array(task.y.T, order="C"),
        offset=np.array(task.offset.T, order="C"),
        channel=(block * classes + np.arange(classes)[:, None]).ravel(),
        store=store,
        slot=slot,
        eta=np.empty((classes, n)),
        state=np.zeros((classes + 1, n)),
        work=work,
        waiting=np.zeros((channels, 5), dtype=np.intp),
    )


@subroutine
def fetch(d: Design, coordinates: Ints) -> None:
    """Put the columns of these coordinates in the store."""
    width = len(d.store)
    for i in range(len(coordinates)):
        if d.slot[coordinates[i]] < 0:
            feature = coordinates[i] % width
            column, origin, pitch = d.store[d.slot[-1]], d.origin[feature], d.pitch[feature]
            for row in range(len(column)):
                column[row] = peek(origin + row * pitch)
            for j in range(feature, len(d.channel), width):
                d.slot[j] = d.slot[-1]
            d.slot[-1] += 1


@subroutine
def evaluate(
    d: Design,
    link: Link | None,
    rho: float,
    w: Floats,
    scale: float,
    members: Ints,
    coef: Floats,
    residual: Floats,
) -> tuple[float, float]:
    """The likelihood's loss and the agreement penalty, as sums. Writes each channel's residual."""
    parts, classes = d.work[0], len(d.eta)
    _predict(d, members, coef, parts)
    for c in range(classes):
        copy(d.eta[c], d.offset[c])
        for channel in range(c, len(parts), classes):
            add(d.eta[c], 1.0, parts[channel])
    loss = likelihood.evaluate(link, d.y, w, d.eta, residual, d.state)
    blocks, penalty = len(parts) // classes, 0.0
    if blocks > 1:
        # For M centred parts, Σ over pairs of ‖a − b‖² is M · Σ ‖a − their mean‖².
        for channel in range(len(parts) - 1, -1, -1):
            gap, pull, c = parts[channel], d.work[1, 0], channel % classes
            add(gap, -1 / blocks, d.eta[c])
            add(gap, 1 / blocks, d.offset[c])
            clear(pull)
            _add_centred(pull, -rho * blocks, w, scale, gap)
            penalty -= dot(pull, gap) / 2
            copy(residual[channel], residual[c])
            add(residual[channel], 1.0, pull)
    return loss, penalty


@inlined
def product(d: Design, coordinate: int, residual: Floats) -> float:
    return dot(d.store[d.slot[coordinate]], residual[d.channel[coordinate]])


@subroutine
def hessian_columns(
    d: Design,
    link: Link | None,
    rho: float,
    w: Floats,
    scale: float,
    state: Floats,
    members: Ints,
    first: int,
    out: Floats,
) -> None:
    """The Hessian at `state`, times `scale`: the columns of the members from `first` on."""
    curved, classes, count = d.work, len(d.eta), len(members) - first
    blocks = curved.shape[1] // classes
    for row in range(count):
        column, own = d.store[d.slot[members[first + row]]], d.channel[members[first + row]]
        likelihood.curve(link, w, state, column, own % classes, curved[row, :classes])
        if blocks > 1:
            for channel in range(classes, classes * blocks):
                copy(curved[row, channel], curved[row, channel % classes])
            for channel in range(own % classes, classes * blocks, classes):
                strength = rho * (blocks - 1 if channel == own else -1)
                _add_centred(curved[row, channel], strength, w, scale, column)
    for i in range(len(members)):
        column, c = d.store[d.slot[members[i]]], d.channel[members[i]]
        for r in range(0, count, 4):
            if r + 1 == count:
                out[r // 4, i, 0] = scale * dot(column, curved[r, c])
                break
            four = (curved[r, c], curved[r + 1, c], curved[r + 2, c], curved[r + 3, c])
            products = dot4(column, four, 0, len(column))
            for row in range(4):
                out[r // 4, i, row] = scale * products[row]


@subroutine
def _predict(d: Design, members: Ints, coef: Floats, parts: Floats) -> None:
    """Each channel's part of eta, four columns at a time."""
    for channel in range(len(parts)):
        clear(parts[channel])
        d.waiting[channel, 0] = 0
    for i in range(len(members)):
        channel = d.channel[members[i]]
        queue = d.waiting[channel]
        queue[0] += 1
        queue[queue[0]] = members[i]
        if queue[0] == 4:
            a, b, c, e = queue[1], queue[2], queue[3], queue[4]
            four = (d.store[d.slot[a]], d.store[d.slot[b]], d.store[d.slot[c]], d.store[d.slot[e]])
            add4(parts[channel], (coef[a], coef[b], coef[c], coef[e]), four, 0, len(four[0]))
            queue[0] = 0
    for channel in range(len(parts)):
        for i in range(d.waiting[channel, 0]):
            j = d.waiting[channel, 1 + i]
            add(parts[channel], coef[j], d.store[d.slot[j]])


@subroutine
def _add_centred(target: Floats, times: float, w: Floats, scale: float, v: Floats) -> None:
    """Add times·w·(v − its weighted mean). `scale` is one over the sum of w."""
    mean = scale * dot(w, v)
    for i in range(len(w)):
        target[i] += times * w[i] * (v[i] - mean)
