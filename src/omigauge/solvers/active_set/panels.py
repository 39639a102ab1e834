"""The product of every feature with a few residuals, in single precision.

This product is too thin for BLAS, which would spend most of its time repacking the features.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from omigauge.arrays import Floats, Ints
from omigauge.solvers.active_set.simd import aligned, fused, load, spread, store
from omigauge.solvers.compiled import subroutine

# Two vectors of features by five residuals: ten sums, which stay in registers.
PANEL, GROUP = 16, 5


class Panels(NamedTuple):
    """The features in runs of PANEL, each within one block and padded with zeros."""

    values: Floats  # (panels, n, PANEL)
    first: Ints  # (panels,): the first feature
    block: Ints  # (panels,): whose residual it takes


def panels_of(xs: Sequence[Floats], agreeing: bool) -> Panels:
    """Blocks that are `agreeing` have a residual each, and others share one."""
    n, counts = len(xs[0]), [-(-x.shape[1] // PANEL) for x in xs]
    values = aligned((sum(counts), n, PANEL), np.float32)
    first = np.empty(len(values), dtype=np.intp)
    panel = start = 0
    for x, count in zip(xs, counts, strict=True):
        full, rest = divmod(x.shape[1], PANEL)
        whole = x[:, : full * PANEL].reshape(n, full, PANEL)
        values[panel : panel + full] = whole.transpose(1, 0, 2)
        if rest:
            values[panel + full] = 0
            values[panel + full, :, :rest] = x[:, -rest:]
        first[panel : panel + count] = range(start, start + x.shape[1], PANEL)
        panel, start = panel + count, start + x.shape[1]
    return Panels(values, first, np.repeat(agreeing * np.arange(len(xs)), counts))


@subroutine
def multiply(panels: Panels, residuals: Floats, rows: Ints, out: Floats) -> None:
    """out[row] = Xᵀ·residuals[row, block], for each of `rows`. `out` needs PANEL spare columns."""
    last = len(rows) - 1
    for panel in range(len(panels.first)):
        x, block, first = panels.values[panel], panels.block[panel], panels.first[panel]
        for g in range(0, len(rows), GROUP):
            ka, kb, kc = rows[g], rows[min(g + 1, last)], rows[min(g + 2, last)]
            kd, ke = rows[min(g + 3, last)], rows[min(g + 4, last)]
            a, b, c = residuals[ka, block], residuals[kb, block], residuals[kc, block]
            d, e = residuals[kd, block], residuals[ke, block]
            a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = e0 = e1 = spread(np.float32(0))
            for i in range(len(x)):
                x0, x1 = load(x, PANEL * i), load(x, PANEL * i + 8)
                a0, a1 = fused(x0, spread(a[i]), a0), fused(x1, spread(a[i]), a1)
                b0, b1 = fused(x0, spread(b[i]), b0), fused(x1, spread(b[i]), b1)
                c0, c1 = fused(x0, spread(c[i]), c0), fused(x1, spread(c[i]), c1)
                d0, d1 = fused(x0, spread(d[i]), d0), fused(x1, spread(d[i]), d1)
                e0, e1 = fused(x0, spread(e[i]), e0), fused(x1, spread(e[i]), e1)
            for k, left, right in (
                (ka, a0, a1),
                (kb, b0, b1),
                (kc, c0, c1),
                (kd, d0, d1),
                (ke, e0, e1),
            ):
                store(out[k], first, left)
                store(out[k], first + 8, right)
