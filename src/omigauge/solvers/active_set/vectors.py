"""The inner loops, over the places from `start` up to `stop` or over all of the first argument.

Those on four vectors at once load and store less for each product.
"""

from omigauge.arrays import Floats
from omigauge.solvers.active_set.simd import fused, load, spread, store, total
from omigauge.solvers.compiled import inlined, subroutine

Four = tuple[float, float, float, float]
FourVectors = tuple[Floats, Floats, Floats, Floats]


@inlined
def dot(a: Floats, b: Floats) -> float:
    s0 = s1 = s2 = s3 = spread(0.0)
    n = len(a)
    for i in range(0, n - 15, 16):
        s0 = fused(load(a, i), load(b, i), s0)
        s1 = fused(load(a, i + 4), load(b, i + 4), s1)
        s2 = fused(load(a, i + 8), load(b, i + 8), s2)
        s3 = fused(load(a, i + 12), load(b, i + 12), s3)
    for i in range(n >> 2 & 3):
        s0 = fused(load(a, (n & -16) + 4 * i), load(b, (n & -16) + 4 * i), s0)
    result: float = total(s0, s1) + total(s2, s3)
    for i in range(n & 3):
        result += a[n - 1 - i] * b[n - 1 - i]
    return result


@inlined
def dot4(v: Floats, others: FourVectors, start: int, stop: int) -> Four:
    a, b, c, d = others
    a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = spread(0.0)
    i = start
    while i + 8 <= stop:
        u0, u1 = load(v, i), load(v, i + 4)
        a0, a1 = fused(u0, load(a, i), a0), fused(u1, load(a, i + 4), a1)
        b0, b1 = fused(u0, load(b, i), b0), fused(u1, load(b, i + 4), b1)
        c0, c1 = fused(u0, load(c, i), c0), fused(u1, load(c, i + 4), c1)
        d0, d1 = fused(u0, load(d, i), d0), fused(u1, load(d, i + 4), d1)
        i += 8
    if i + 4 <= stop:
        u0 = load(v, i)
        a0, b0 = fused(u0, load(a, i), a0), fused(u0, load(b, i), b0)
        c0, d0 = fused(u0, load(c, i), c0), fused(u0, load(d, i), d0)
    va, vb, vc, vd = total(a0, a1), total(b0, b1), total(c0, c1), total(d0, d1)
    for back in range((stop - start) & 3):
        i = stop - 1 - back
        va, vb, vc, vd = va + v[i] * a[i], vb + v[i] * b[i], vc + v[i] * c[i], vd + v[i] * d[i]
    return va, vb, vc, vd


@subroutine
def add(target: Floats, times: float, a: Floats) -> None:
    n, t = len(target), spread(times)
    for i in range(0, n - 3, 4):
        store(target, i, fused(t, load(a, i), load(target, i)))
    for i in range(n & 3):
        target[n - 1 - i] += times * a[n - 1 - i]


@inlined
def add4(target: Floats, times: Four, others: FourVectors, start: int, stop: int) -> None:
    a, b, c, d = others
    ta, tb, tc, td = spread(times[0]), spread(times[1]), spread(times[2]), spread(times[3])
    for i in range(start, stop - 3, 4):
        half = fused(tb, load(b, i), fused(ta, load(a, i), load(target, i)))
        store(target, i, fused(td, load(d, i), fused(tc, load(c, i), half)))
    for back in range((stop - start) & 3):
        i = stop - 1 - back
        target[i] += times[0] * a[i] + times[1] * b[i] + times[2] * c[i] + times[3] * d[i]


@inlined
def copy(target: Floats, a: Floats) -> None:
    """`a` may overlap `target` if it starts later."""
    n = len(target)
    for i in range(0, n - 3, 4):
        store(target, i, load(a, i))
    for i in range(n & 3):
        target[(n & -4) + i] = a[(n & -4) + i]


@subroutine
def clear(target: Floats) -> None:
    for i in range(len(target)):
        target[i] = 0.0
