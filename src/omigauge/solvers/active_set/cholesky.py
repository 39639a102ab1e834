"""An upper triangular R with RᵀR = H, in the corner of a larger array, as H grows and shrinks.

The diagonal holds reciprocals, because each step of a solve would otherwise wait for a division.
The array has at least 8 spare columns.
"""

import math
from typing import Any

from omigauge.arrays import Floats
from omigauge.solvers.active_set.simd import fused, load, spread, store
from omigauge.solvers.active_set.vectors import add4, copy, dot4
from omigauge.solvers.compiled import inlined, subroutine

# Added to the diagonal of H. Along a direction in which H is singular (duplicate columns, more
# columns than rows) a Newton step is then very long, and ends where a coefficient reaches zero.
DAMPING = 1e-11


@subroutine
def solve_lower(r: Floats, size: int, z: Floats) -> None:
    """Replace b, given in `z`, by the solution of Rᵀz = b."""
    blocked = size & -4
    for i in range(0, blocked, 4):
        a, b, c, d = r[i], r[i + 1], r[i + 2], r[i + 3]
        za = z[i] * a[i]
        zb = (z[i + 1] - za * a[i + 1]) * b[i + 1]
        zc = (z[i + 2] - za * a[i + 2] - zb * b[i + 2]) * c[i + 2]
        zd = (z[i + 3] - za * a[i + 3] - zb * b[i + 3] - zc * c[i + 3]) * d[i + 3]
        z[i], z[i + 1], z[i + 2], z[i + 3] = za, zb, zc, zd
        add4(z, (-za, -zb, -zc, -zd), (a, b, c, d), i + 4, size)
    for i in range(size & 3):
        j = blocked + i
        for k in range(i):
            z[j] -= r[blocked + k, j] * z[blocked + k]
        z[j] *= r[j, j]


@subroutine
def solve_upper(r: Floats, size: int, z: Floats, out: Floats) -> None:
    """Solve R·out = z."""
    for i in range(size & 3):
        j = size - 1 - i
        value = z[j]
        for k in range(i):
            value -= r[j, j + 1 + k] * out[j + 1 + k]
        out[j] = value * r[j, j]
    for i in range((size & -4) - 4, -1, -4):
        a, b, c, d = r[i], r[i + 1], r[i + 2], r[i + 3]
        ka, kb, kc, kd = dot4(out, (a, b, c, d), i + 4, size)
        od = (z[i + 3] - kd) * d[i + 3]
        oc = (z[i + 2] - kc - od * c[i + 3]) * c[i + 2]
        ob = (z[i + 1] - kb - od * b[i + 3] - oc * b[i + 2]) * b[i + 1]
        oa = (z[i] - ka - od * a[i + 3] - oc * a[i + 2] - ob * a[i + 1]) * a[i]
        out[i], out[i + 1], out[i + 2], out[i + 3] = oa, ob, oc, od


@subroutine
def append(r: Floats, size: int, count: int, z: Floats) -> None:
    """Grow H by the first `count` of the four columns of `z`, which is overwritten.

    The four are solved together, one in each lane of a vector, eight rows at a time.
    """
    for j in range(0, size, 8):
        s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = spread(0.0)
        for i in range(j):
            known, row = load(z, 4 * i), r[i]
            s0, s1 = fused(known, spread(row[j]), s0), fused(known, spread(row[j + 1]), s1)
            s2, s3 = fused(known, spread(row[j + 2]), s2), fused(known, spread(row[j + 3]), s3)
            s4, s5 = fused(known, spread(row[j + 4]), s4), fused(known, spread(row[j + 5]), s5)
            s6, s7 = fused(known, spread(row[j + 6]), s6), fused(known, spread(row[j + 7]), s7)
        # The sums move up one place a row, so that s0 is always the next row's. What they read
        # beyond the eight is never used.
        for i in range(j, min(j + 8, size)):
            row = r[i]
            known = _substitute(z, i, s0, row[i])
            s0, s1 = fused(known, spread(row[i + 1]), s1), fused(known, spread(row[i + 2]), s2)
            s2, s3 = fused(known, spread(row[i + 3]), s3), fused(known, spread(row[i + 4]), s4)
            s4, s5 = fused(known, spread(row[i + 5]), s5), fused(known, spread(row[i + 6]), s6)
            s6 = fused(known, spread(row[i + 7]), s7)
    for new in range(count):
        end, value = size + new, spread(0.0)
        for i in range(end):
            r[i, end] = z[i, new]
            value = fused(load(z, 4 * i), spread(z[i, new]), value)
        _substitute(z, end, value, 1.0)
        r[end, end] = 1 / math.sqrt(max(z[end, new], 0.0) + DAMPING)
        _substitute(z, end, spread(0.0), r[end, end])


@inlined
def _substitute(z: Floats, row: int, known: Any, scale: float) -> Any:
    """Set z[row] to (z[row] − known)·scale, and return it."""
    rest = fused(known, spread(-1.0), load(z, 4 * row))
    solved = fused(rest, spread(scale), spread(0.0))
    store(z, 4 * row, solved)
    return solved


@subroutine
def delete(r: Floats, size: int, position: int, z: Floats, spare: Floats) -> None:
    """Take a row and column out of H by Givens rotations. A solution z of Rᵀz = b remains one."""
    last = size - 1
    for i in range(position):
        copy(r[i, position:last], r[i, position + 1 :])
    copy(spare[position:last], r[position, position + 1 :])
    for i in range(position, last):
        pivot = 1 / r[i + 1, i + 1]
        r[i, i] = 1 / math.sqrt(spare[i] ** 2 + pivot**2)
        cos, sin = spare[i] * r[i, i], pivot * r[i, i]
        _rotate(cos, sin, spare[i + 1 : last], r[i + 1, i + 2 :], r[i, i + 1 :])
        z[i], z[i + 1] = cos * z[i] + sin * z[i + 1], cos * z[i + 1] - sin * z[i]


@subroutine
def _rotate(cos: float, sin: float, carried: Floats, below: Floats, above: Floats) -> None:
    for j in range(len(carried)):
        a, b = carried[j], below[j]
        above[j], carried[j] = cos * a + sin * b, cos * b - sin * a
