"""An upper triangular R with RᵀR = H, in the corner of a larger array, as H grows and shrinks."""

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
    for i in range(0, size, 4):
        end = min(i + 4, size)
        for row in range(len(rows)):
            z = rows[row]
            for j in range(i, end):
                value = z[j]
                for k in range(i, j):
                    value -= r[k, j] * z[k]
                z[j] = value / r[j, j]
            if end < size:
                times = (-z[i], -z[i + 1], -z[i + 2], -z[i + 3])
                add4(z[end:size], times, r[i, end:], r[i + 1, end:], r[i + 2, end:], r[i + 3, end:])


@subroutine
def solve_upper(r: Floats, size: int, z: Floats, out: Floats) -> None:
    """Solve R·out = z."""
    for i in range((size - 1) // 4 * 4, -1, -4):
        end = min(i + 4, size)
        known = (0.0, 0.0, 0.0, 0.0)
        if end < size:
            known = dot4(out[end:size], r[i, end:], r[i + 1, end:], r[i + 2, end:], r[i + 3, end:])
        for j in range(end - 1, i - 1, -1):
            value = z[j] - known[j - i]
            for k in range(j + 1, end):
                value -= r[j, k] * out[k]
            out[j] = value / r[j, j]


@subroutine
def append(r: Floats, size: int, rows: Floats) -> None:
    """Grow H by `rows`, each given up to its diagonal. They are overwritten."""
    solve_lower(r, size, rows)
    for new in range(len(rows)):
        z, end = rows[new], size + new
        for j in range(size, end):
            z[j] = (z[j] - dot(z[:j], rows[j - size])) / r[j, j]
        z[end] = math.sqrt(max(z[end] - dot(z[:end], z), 0.0) + DAMPING)
        for j in range(end + 1):
            r[j, end] = z[j]


@subroutine
def delete(r: Floats, size: int, position: int, z: Floats, spare: Floats) -> None:
    """Take a row and column out of H by Givens rotations. A solution z of Rᵀz = b remains one."""
    for i in range(position):
        shift(r[i, position:size])
    copy(spare[position : size - 1], r[position, position + 1 :])
    for i in range(position, size - 1):
        length = math.sqrt(spare[i] ** 2 + r[i + 1, i + 1] ** 2)
        cos, sin = spare[i] / length, r[i + 1, i + 1] / length
        above, carried, below = r[i, i : size - 1], spare[i:], r[i + 1, i + 1 :]
        for j in range(len(above)):
            a, b = carried[j], below[j]
            above[j], carried[j] = cos * a + sin * b, cos * b - sin * a
        z[i], z[i + 1] = cos * z[i] + sin * z[i + 1], cos * z[i + 1] - sin * z[i]


@subroutine
def shift(values: Floats) -> None:
    """Move all but the first value one place down."""
    for i in range(len(values) - 1):
        values[i] = values[i + 1]
