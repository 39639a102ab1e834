"""Harrell's concordance in O(n log n)."""

import numpy as np

from omigauge.arrays import Floats, Ints, Mask
from omigauge.solvers.compiled import kernel


def concordance(time: Floats, event: Floats, risk: Floats) -> float:
    """P(of two subjects, the one who fails first has the higher risk), tied risks counting half.

    A pair is comparable when one fails while the other is still followed: later, or censored at
    that same time. NaN with no comparable pair.
    """
    failed = np.asarray(event) > 0
    order = np.lexsort((failed, -np.asarray(time, dtype=float)))
    rank = np.unique(risk, return_inverse=True)[1]
    tree = np.zeros(len(order) + 1, dtype=np.intp)
    halves, pairs = _count(np.asarray(time, dtype=float)[order], failed[order], rank[order], tree)
    return halves / (2 * pairs) if pairs else np.nan


@kernel
def _count(time: Floats, failed: Mask, rank: Ints, tree: Ints) -> tuple[int, int]:
    """Twice the concordant pairs, and all pairs. Rows come latest first, censored before failed.

    `tree` is a Fenwick tree that counts the ranks of the rows that outlast row i.
    """
    halves = pairs = outlasting = 0
    for i in range(len(time)):
        if not failed[i]:
            continue
        while time[outlasting] > time[i] or not failed[outlasting]:
            node = rank[outlasting] + 1
            while node < len(tree):
                tree[node] += 1
                node += node & -node
            outlasting += 1
        pairs += outlasting
        for node in range(rank[i], rank[i] + 2):  # lower ranks count twice, equal ones once
            while node > 0:
                halves += tree[node]
                node -= node & -node
    return halves, pairs
