"""Which features each fit should look at, from single-precision gradients of them all.

A gradient moves almost linearly with the penalty, so the last two forecast the next. A wrong
forecast only costs time: `missed` finds it, and no coefficient is computed from these numbers.
"""

from typing import NamedTuple

import numpy as np

from omigauge.arrays import Floats, Ints, Mask
from omigauge.solvers.active_set.newton import SIZE, ActiveSet
from omigauge.solvers.active_set.panels import PANEL, Panels, multiply
from omigauge.solvers.compiled import subroutine

# A shortlist allows for a forecast that is wrong by this much of the fall in the penalty.
REACH = 0.5
# A gradient within this fraction of the penalty is beyond single precision to judge.
DOUBT = 1e-3
# Most runs of this many features hold no likely recruit, which one vectorised pass shows.
RUN = 32

# The places in `Screen.marks`.
L1, FALL = range(2)


class Screen(NamedTuple):
    """A row is a fit and a class."""

    panels: Panels
    factor: Floats  # (p + 1,)
    residual: Floats  # (rows, blocks, n)
    gradient: Floats  # (rows, p + PANEL): forecast, or as last refreshed
    earlier: Floats  # (rows, p + PANEL): at the previous penalty
    marks: Floats  # (2,): the current L1 penalty, and its fall from the previous one
    listed: Mask  # (rows, p + 1)
    stale: Ints  # (rows,): scratch space
    shortlist: Ints  # (coordinates,): of the fit being solved


def empty(panels: Panels, factor: Floats, fits: int, classes: int, blocks: int) -> Screen:
    rows, width = fits * classes, len(factor)
    return Screen(
        panels=panels,
        factor=factor.astype(np.float32),
        residual=np.empty((rows, blocks, panels.values.shape[1]), dtype=np.float32),
        gradient=np.zeros((rows, width + PANEL), dtype=np.float32),
        earlier=np.zeros((rows, width + PANEL), dtype=np.float32),
        marks=np.array([np.inf, 0.0]),
        listed=np.zeros((rows, width), dtype=bool),
        stale=np.empty(rows, dtype=np.intp),
        shortlist=np.empty(classes * width, dtype=np.intp),
    )


@subroutine
def forecast(screen: Screen, l1: float) -> None:
    """Move the gradients on to this penalty."""
    previous, last_fall = screen.marks[L1], screen.marks[FALL]
    if l1 == previous:
        return
    fall = previous - l1 if previous < 2 * l1 else 0.0
    ratio = np.float32(min(fall / last_fall, 2.0) if last_fall > 0 else 0.0)
    for row in range(len(screen.gradient)):
        gradient, earlier = screen.gradient[row], screen.earlier[row]
        for j in range(len(gradient)):
            gradient[j], earlier[j] = gradient[j] + ratio * (gradient[j] - earlier[j]), gradient[j]
    screen.marks[L1], screen.marks[FALL] = l1, fall


@subroutine
def shortlist(screen: Screen, k: int, s: ActiveSet) -> int:
    """List and count fit k's likely recruits and members. The former get their gradients here."""
    l1, factor, count = screen.marks[L1], screen.factor, 0
    bar = np.float32(l1 - max(REACH * screen.marks[FALL], 2 * DOUBT * l1))
    classes = len(s.sign) // len(factor)
    for c in range(classes):
        gradient, listed = screen.gradient[k * classes + c], screen.listed[k * classes + c]
        first = c * len(factor)
        sign = s.sign[first:]
        for start in range(0, len(factor), RUN):
            run, found = range(np.uintp(start), np.uintp(min(start + RUN, len(factor)))), False
            for j in run:
                near = abs(gradient[j]) >= bar * factor[j]
                listed[j] = near | (sign[j] != 0)
                found |= near & (sign[j] == 0)
            if found:
                for j in run:
                    if listed[j] & (sign[j] == 0):
                        screen.shortlist[count] = first + np.intp(j)
                        s.gradient[screen.shortlist[count]] = gradient[j]
                        count += 1
    for i in range(s.counts[SIZE]):
        screen.shortlist[count] = s.members[i]
        count += 1
    return count


@subroutine
def refresh(screen: Screen, residuals: Floats, scales: Floats, fits: Mask) -> None:
    """Compute the gradients of the marked fits."""
    classes, count = len(screen.listed) // len(fits), 0
    for row in range(len(screen.listed)):
        k, c = row // classes, row % classes
        if fits[k]:
            screen.stale[count] = row
            count += 1
            for block in range(screen.residual.shape[1]):
                single, double = screen.residual[row, block], residuals[k, block * classes + c]
                for i in range(len(single)):
                    single[i] = scales[k] * double[i]
    multiply(screen.panels, screen.residual, screen.stale[:count], screen.gradient)


@subroutine
def missed(screen: Screen, k: int, classes: int) -> bool:
    """Whether a feature outside fit k's shortlist may violate its optimality condition."""
    found, bar, factor = False, np.float32((1 - DOUBT) * screen.marks[L1]), screen.factor
    for row in range(k * classes, (k + 1) * classes):
        gradient, listed = screen.gradient[row], screen.listed[row]
        for j in range(len(factor)):
            found |= (abs(gradient[j]) > bar * factor[j]) & (not listed[j])
    return found
