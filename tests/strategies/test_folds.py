import numpy as np
import pytest

from omigauge.strategies.folds import deal


@pytest.mark.parametrize("seed", range(20))
def test_folds_are_even_within_each_stratum(seed):
    rng = np.random.default_rng(seed)
    strata, count = rng.integers(3, size=rng.integers(10, 90)), rng.integers(2, 11)
    folds = deal(strata, count)
    for rows in (strata == 0, strata == 1, strata == 2, slice(None)):
        assert np.ptp(np.bincount(folds[rows], minlength=count)) <= 1


@pytest.mark.parametrize("seed", range(20))
def test_groups_stay_whole_and_no_fold_is_empty(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(rng.integers(3, 40), size=80) * 7
    folds = deal(rng.integers(2, size=80), 5, groups)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert set(folds) == set(range(min(5, len(set(groups)))))
