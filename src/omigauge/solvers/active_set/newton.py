"""The active set and its Newton step, for f(θ) + Σ factor_j · (l1·|θ_j| + l2·θ_j²/2).

With the members of the active set and their signs fixed, the objective is smooth. `step` solves it
with a Cholesky factor of the Hessian of f, dropping each member whose coefficient reaches zero, and
`recruit` adds the coordinates that violate their optimality condition most. Correlated features,
which stall coordinate descent, cost this method nothing extra.

For the least-squares lasso the factor stays exact. Otherwise it ages as the fit moves, which slows
the steps but does not change their limit, and `renew` starts it again.
"""

from typing import NamedTuple

import numpy as np

from omigauge.arrays import Floats, Ints
from omigauge.solvers.active_set import cholesky
from omigauge.solvers.active_set.simd import aligned
from omigauge.solvers.compiled import subroutine

# The most rows that join the factor at once.
BATCH = 8
MAX_STEPS = 2000

# How a fit ended. CRAMPED asks for `enlarged` arrays and another call.
CONVERGED, UNCONVERGED, CRAMPED = range(3)

# The places in `ActiveSet.counts`: members, those of them in the factor, and the steps since its
# renewal that an exact factor would have spared.
SIZE, FACTORED, WASTED = range(3)


class ActiveSet(NamedTuple):
    """The state of one fit or, with one more leading axis, of several."""

    coef: Floats  # (coordinates,)
    gradient: Floats  # (coordinates,): minus that of f
    sign: Floats  # (coordinates,): 0 outside the set
    ridge: Floats  # (coordinates,): the L2 penalty that is in the factor
    counts: Ints  # (3,)
    members: Ints  # (room,)
    root: Floats  # (room, room): the Cholesky factor
    rows: Floats  # (BATCH, room): where callers put rows of the Hessian; also scratch space


def empty(fits: int, coordinates: int) -> ActiveSet:
    coef, gradient, sign, ridge = np.zeros((4, fits, coordinates))
    counts = np.zeros((fits, 3), dtype=np.intp)
    return ActiveSet(coef, gradient, sign, ridge, counts, *_room(fits, min(coordinates, 120)))


def enlarged(sets: ActiveSet) -> ActiveSet:
    fits, old = sets.members.shape
    # An odd multiple of 8 keeps the rows of the factor from evicting each other from the cache.
    members, root, rows = _room(fits, min(sets.coef.shape[1], (old // 5) * 8 | 8))
    members[:, :old], root[:, :old, :old] = sets.members, sets.root
    return sets._replace(members=members, root=root, rows=rows)


def _room(fits: int, room: int) -> tuple[Ints, Floats, Floats]:
    members = np.zeros((fits, room), dtype=np.intp)
    return members, aligned((fits, room, room)), aligned((fits, BATCH, room))


@subroutine
def of_fit(s: ActiveSet, k: int) -> ActiveSet:
    return ActiveSet(
        s.coef[k], s.gradient[k], s.sign[k], s.ridge[k], s.counts[k], s.members[k], s.root[k],
        s.rows[k],
    )  # fmt: skip


@subroutine
def imbalance(s: ActiveSet, j: int, factor: Floats, l1: float, l2: float) -> float:
    """Minus the slope of the objective in a member; zero at the optimum."""
    return float(s.gradient[j] - factor[j] * (l1 * s.sign[j] + l2 * s.coef[j]))


@subroutine
def settled(s: ActiveSet, factor: Floats, l1: float, l2: float, tolerance: float) -> bool:
    """Whether the members meet their optimality conditions."""
    balanced = True
    for i in range(s.counts[SIZE]):
        balanced &= abs(imbalance(s, s.members[i], factor, l1, l2)) <= tolerance
    return balanced


@subroutine
def recruit(s: ActiveSet, candidates: Ints, factor: Floats, l1: float, tolerance: float) -> bool:
    """Add the worst violators, as room allows, and say whether there were any.

    Of many correlated violators few stay, so only a few are added at a time.
    """
    for added in range(4 + s.counts[SIZE] // 32 * 4):
        worst, excess = -1, tolerance
        for i in range(len(candidates)):
            j = candidates[i]
            if abs(s.gradient[j]) - l1 * factor[j] > excess and s.sign[j] == 0:
                worst, excess = j, abs(s.gradient[j]) - l1 * factor[j]
        if worst < 0:
            return added > 0
        if s.counts[SIZE] == len(s.members):
            break
        s.sign[worst] = 1.0 if s.gradient[worst] > 0 else -1.0
        s.members[s.counts[SIZE]] = worst
        s.counts[SIZE] += 1
    return True


@subroutine
def cramped(s: ActiveSet) -> bool:
    return bool(len(s.coef) > len(s.members) == s.counts[SIZE])


@subroutine
def aged(s: ActiveSet) -> bool:
    """Whether the steps wasted on an old factor have cost as much as a new one would."""
    return bool(s.counts[WASTED] > 2 + s.counts[SIZE] // 8)


@subroutine
def renew(s: ActiveSet) -> None:
    s.counts[FACTORED] = s.counts[WASTED] = 0


@subroutine
def batch_end(s: ActiveSet) -> int:
    """`absorb` next needs rows of the Hessian for the members from FACTORED up to this one."""
    return int(min(s.counts[FACTORED] + BATCH, s.counts[SIZE]))


@subroutine
def absorb(s: ActiveSet, factor: Floats, l2: float) -> None:
    """Take the next batch of members into the factor, from `rows`."""
    size = s.counts[FACTORED]
    new = s.members[size : batch_end(s)]
    for i in range(len(new)):
        s.ridge[new[i]] = l2 * factor[new[i]]
        s.rows[i, size + i] += s.ridge[new[i]]
    cholesky.append(s.root, size, s.rows[: len(new)])
    s.counts[FACTORED] += len(new)


@subroutine
def step(s: ActiveSet, factor: Floats, l1: float, l2: float, tolerance: float) -> None:
    """Move to the minimum of the quadratic model, dropping members that reach zero on the way.

    The members' gradients follow the model, so for least squares they stay exact.
    """
    z, pull, direction, spare = s.rows[0], s.rows[1], s.rows[2], s.rows[3]
    size = s.counts[FACTORED]
    for i in range(size):
        slope = imbalance(s, s.members[i], factor, l1, l2)
        # Exact zeros let the first solve skip the members that were already balanced.
        z[i] = pull[i] = slope if abs(slope) > 1e-3 * tolerance else 0.0
    cholesky.solve_lower(s.root, size, s.rows[:1])
    while True:
        cholesky.solve_upper(s.root, size, z, direction)
        length, leaving = 1.0, -1
        for i in range(size):
            j = s.members[i]
            if s.sign[j] * (s.coef[j] + length * direction[i]) < 0 and l1 * factor[j] > 0:
                length, leaving = max(-s.coef[j] / direction[i], 0.0), i
        for i in range(size):
            j = s.members[i]
            s.coef[j] += length * direction[i]
            s.gradient[j] -= length * (pull[i] - (s.ridge[j] + cholesky.DAMPING) * direction[i])
            pull[i] *= 1 - length
            z[i] *= 1 - length
        if leaving < 0:
            return
        j = s.members[leaving]
        s.coef[j] = s.sign[j] = 0.0
        cholesky.delete(s.root, size, leaving, z, spare)
        size -= 1
        for i in range(leaving, size):
            s.members[i], pull[i] = s.members[i + 1], pull[i + 1]
        s.counts[SIZE] = s.counts[FACTORED] = size


@subroutine
def penalty(s: ActiveSet, factor: Floats, l1: float, l2: float) -> float:
    total = 0.0
    for i in range(s.counts[SIZE]):
        j = s.members[i]
        total += factor[j] * abs(s.coef[j]) * (l1 + l2 * abs(s.coef[j]) / 2)
    return total


@subroutine
def halve(s: ActiveSet, candidates: Ints, start: Floats) -> None:
    """Go half way back to the candidates' `start`. Dropped members return, so `renew` must follow."""
    size = 0
    for i in range(len(candidates)):
        j = candidates[i]
        s.coef[j] = (s.coef[j] + start[i]) / 2
        s.sign[j] = (s.coef[j] > 0) - (s.coef[j] < 0)
        if s.coef[j] != 0:
            s.members[size] = j
            size += 1
    s.counts[SIZE] = size
