"""The inner loops. Those on four vectors at once load and store less for each product."""

from omigauge.arrays import Floats
from omigauge.solvers.compiled import subroutine

Four = tuple[float, float, float, float]


@subroutine
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@subroutine
def dot4(v: Floats, a: Floats, b: Floats, c: Floats, d: Floats) -> Four:
    va = vb = vc = vd = 0.0
    for i in range(len(v)):
        va += v[i] * a[i]
        vb += v[i] * b[i]
        vc += v[i] * c[i]
        vd += v[i] * d[i]
    return va, vb, vc, vd


@subroutine
def add(target: Floats, times: float, a: Floats) -> None:
    for i in range(len(target)):
        target[i] += times * a[i]


@subroutine
def add4(target: Floats, times: Four, a: Floats, b: Floats, c: Floats, d: Floats) -> None:
    for i in range(len(target)):
        target[i] += times[0] * a[i] + times[1] * b[i] + times[2] * c[i] + times[3] * d[i]


@subroutine
def copy(target: Floats, a: Floats) -> None:
    for i in range(len(target)):
        target[i] = a[i]


@subroutine
def clear(target: Floats) -> None:
    for i in range(len(target)):
        target[i] = 0.0
