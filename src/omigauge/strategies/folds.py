"""Stratified and grouped folds."""

import numpy as np

from omigauge.arrays import Ints


def deal(strata: Ints, count: int, groups: Ints | None = None) -> Ints:
    """Deal rows to at most `count` folds in turn, stratum by stratum, keeping each group whole."""
    if groups is not None:
        return _deal_groups(strata, count, groups)
    folds = np.empty(len(strata), dtype=np.intp)
    folds[np.argsort(strata, kind="stable")] = np.arange(len(strata)) % count
    return folds


def _deal_groups(strata: Ints, count: int, groups: Ints) -> Ints:
    """Each group goes to the fold that has least of its strata, large groups first."""
    _, first, group_of = np.unique(groups, return_index=True, return_inverse=True)
    sizes = np.zeros((len(first), strata.max() + 1))
    np.add.at(sizes, (group_of, strata), 1)
    filled = np.zeros((min(count, len(first)), sizes.shape[1]))
    fold_of = np.empty(len(first), dtype=np.intp)
    # Sizes count only roughly, so that another order of the rows still gives other folds.
    scale = np.floor(np.log2(np.maximum(sizes.sum(axis=1) / sizes.sum(axis=1).mean(), 1)))
    for group in np.lexsort((first, -scale)):
        fold_of[group] = np.lexsort((filled.sum(axis=1), filled @ sizes[group]))[0]
        filled[fold_of[group]] += sizes[group]
    return fold_of[group_of]
