"""An upper triangular R with RᵀR = H, in the corner of a larger array, as H grows and shrinks.

The diagonal holds reciprocals, because each step of a solve would otherwise wait for a division.
"""

import math

from omigauge.arrays import Floats
from omigauge.solvers.active_set.vectors import add4, copy, dot, dot4
from omigauge.solvers.compiled import subroutine

# Added to the diagonal of H. Along a direction in which H is singular (duplicate columns, more
# columns than rows) a Newton step is then very long, and ends where a coefficient reaches zero.
DAMPING = 1e-11


@subroutine
def solve_lower(r: Floats, size: int, rows: Floats) -> None:
    """Replace each row b of `rows` by the solution of Rᵀz = b."""
    blocked = size & -4
    for i in range(0, blocked, 4):
        a, b, c, d = r[i], r[i + 1], r[i + 2], r[i + 3]
        for row in range(len(rows)):
            z = rows[row]
            za = z[i] * a[i]
            zb = (z[i + 1] - za * a[i + 1]) * b[i + 1]
            zc = (z[i + 2] - za * a[i + 2] - zb * b[i + 2]) * c[i + 2]
            zd = (z[i + 3] - za * a[i + 3] - zb * b[i + 3] - zc * c[i + 3]) * d[i + 3]
            if za != 0 or zb != 0 or zc != 0 or zd != 0:
                z[i], z[i + 1], z[i + 2], z[i + 3] = za, zb, zc, zd
                add4(z, (-za, -zb, -zc, -zd), (a, b, c, d), i + 4, size)
    for row in range(len(rows)):
        for i in range(size & 3):
            j = blocked + i
            for k in range(i):
                rows[row, j] -= r[blocked + k, j] * rows[row, blocked + k]
            rows[row, j] *= r[j, j]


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
def append(r: Floats, size: int, rows: Floats) -> None:
    """Grow H by `rows`, each given up to its diagonal. They are overwritten."""
    solve_lower(r, size, rows)
    for new in range(len(rows)):
        z, end = rows[new], size + new
        for j in range(size, end):
            z[j] = (z[j] - dot(z[:j], rows[j - size])) * r[j, j]
        z[end] = 1 / math.sqrt(max(z[end] - dot(z[:end], z), 0.0) + DAMPING)
        for j in range(end + 1):
            r[j, end] = z[j]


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
