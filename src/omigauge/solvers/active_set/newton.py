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

# The most columns that join the factor at once.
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
    root: Floats  # (room, room + 8 or more): the Cholesky factor
    incoming: Floats  # (BATCH / 4, room, 4): where callers put new columns of the Hessian
    work: Floats  # (4, room): scratch space


def empty(fits: int, coordinates: int) -> ActiveSet:
    coef, gradient, sign, ridge = np.zeros((4, fits, coordinates))
    counts = np.zeros((fits, 3), dtype=np.intp)
    return ActiveSet(coef, gradient, sign, ridge, counts, *_room(fits, min(coordinates, 208)))


def enlarged(sets: ActiveSet) -> ActiveSet:
    fits, old = sets.members.shape
    members, root, incoming, work = _room(fits, min(sets.coef.shape[1], old // 10 * 16))
    members[:, :old], root[:, :old, :old] = sets.members, sets.root[:, :, :old]
    return sets._replace(members=members, root=root, incoming=incoming, work=work)


def _room(fits: int, room: int) -> tuple[Ints, Floats, Floats, Floats]:
    members = np.zeros((fits, room), dtype=np.intp)
    incoming = aligned((fits, BATCH // 4, room, 4))
    incoming[:] = 0
    # Rows of an odd number of cache lines do not evict each other.
    root = aligned((fits, room, (room + 15) & -8 | 8))
    return members, root, incoming, aligned((fits, 4, room))


@subroutine
def of_fit(s: ActiveSet, k: int) -> ActiveSet:
    return ActiveSet(
        s.coef[k], s.gradient[k], s.sign[k], s.ridge[k], s.counts[k], s.members[k], s.root[k],
        s.incoming[k], s.work[k],
    )  # fmt: skip


@subroutine
def imbalance(s: ActiveSet, j: int, factor: Floats, l1: float, l2: float) -> float:
    """Minus the slope of the objective in a member; zero at the optimum."""
    return float(s.gradient[j] - factor[j] * (l1 * s.sign[j] + l2 * s.coef[j]))


@subroutine
def review(
    s: ActiveSet, candidates: Ints, factor: Floats, l1: float, l2: float, tolerance: float
) -> int:
    """The fit's status after a step, given fresh gradients. Recruits for the next step."""
    if len(s.coef) > len(s.members) == s.counts[SIZE]:
        return CRAMPED
    balanced = True
    for i in range(s.counts[SIZE]):
        balanced &= abs(imbalance(s, s.members[i], factor, l1, l2)) <= tolerance
    s.counts[WASTED] += not balanced
    violated = recruit(s, candidates, factor, l1, tolerance)
    return CONVERGED if balanced and not violated else UNCONVERGED


@subroutine
def recruit(s: ActiveSet, candidates: Ints, factor: Floats, l1: float, tolerance: float) -> bool:
    """Add the worst violators, as room allows, and say whether there were any.

    Of many correlated violators few stay, so only a few are added at a time.
    """
    size, count, found = s.counts[SIZE], 0, False
    limit = min(4 + size // 32 * 4, len(s.members) - size)
    recruits, excesses = s.members[size:], s.work[0]
    for i in range(len(candidates)):
        j = candidates[i]
        excess = abs(s.gradient[j]) - l1 * factor[j]
        if s.sign[j] != 0 or not excess > tolerance:
            continue
        found, place = True, count
        count = min(count + 1, limit)
        while place > 0 and excesses[place - 1] < excess:  # an insertion sort that keeps `limit`
            if place < limit:
                recruits[place], excesses[place] = recruits[place - 1], excesses[place - 1]
            place -= 1
        if place < limit:
            recruits[place], excesses[place] = j, excess
    for i in range(count):
        s.sign[recruits[i]] = 1.0 if s.gradient[recruits[i]] > 0 else -1.0
    s.counts[SIZE] += count
    return found


@subroutine
def aged(s: ActiveSet) -> bool:
    """Whether the steps wasted on an old factor have cost as much as a new one would."""
    return bool(s.counts[WASTED] > 2 + s.counts[SIZE] // 8)


@subroutine
def renew(s: ActiveSet) -> None:
    s.counts[FACTORED] = s.counts[WASTED] = 0


@subroutine
def batch_end(s: ActiveSet) -> int:
    """`absorb` next needs columns of the Hessian for the members from FACTORED up to this one."""
    return int(min(s.counts[FACTORED] + BATCH, s.counts[SIZE]))


@subroutine
def absorb(s: ActiveSet, factor: Floats, l2: float) -> None:
    """Take the next batch of members into the factor, from `incoming`."""
    size = s.counts[FACTORED]
    new = s.members[size : batch_end(s)]
    for i in range(len(new)):
        s.ridge[new[i]] = l2 * factor[new[i]]
        s.incoming[i // 4, size + i, i % 4] += s.ridge[new[i]]
    for i in range(0, len(new), 4):
        cholesky.append(s.root, size + i, min(4, len(new) - i), s.incoming[i // 4])
    s.counts[FACTORED] += len(new)


@subroutine
def step(s: ActiveSet, factor: Floats, l1: float, l2: float) -> None:
    """Move to the minimum of the quadratic model, dropping members that reach zero on the way.

    The members' gradients follow the model, so for least squares they stay exact.
    """
    z, pull, direction, spare = s.work[0], s.work[1], s.work[2], s.work[3]
    size = s.counts[FACTORED]
    for i in range(size):
        z[i] = pull[i] = imbalance(s, s.members[i], factor, l1, l2)
    cholesky.solve_lower(s.root, size, z)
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
    """Go half way back to the candidates' `start`. Members may return, so `renew` must follow."""
    size = 0
    for i in range(len(candidates)):
        j = candidates[i]
        s.coef[j] = (s.coef[j] + start[i]) / 2
        s.sign[j] = (s.coef[j] > 0) - (s.coef[j] < 0)
        if s.coef[j] != 0:
            s.members[size] = j
            size += 1
    s.counts[SIZE] = size
