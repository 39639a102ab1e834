import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from omigauge.solvers.families import GAUSSIAN
from omigauge.solvers.least_squares import fit_ols
from omigauge.solvers.ridge import fit_ridge, penalty_grid

SHAPES = [(5, 1), (5, 9), (40, 2), (40, 25), (40, 39), (40, 40), (41, 120)]


def standardise(x):
    x = (x - x.mean(axis=0)) / np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf)
    x.flags.writeable = False
    return x


def draw(n, p, awkward=False, seed=0):
    rng = np.random.default_rng([seed, n, p])
    x = rng.normal(size=(n, p))
    y = x[:, :3].sum(axis=1) + rng.normal(size=n)
    if awkward:
        # A copy, a constant, a sum, a column that one fold sees as constant, and a repeated row.
        x[-1] = x[-2]
        x = np.column_stack([x, x[:, 0], np.ones(n), x[:, 0] + x[:, -1], np.arange(n) == 0])
    return standardise(x), y


def slow_fit(x, y, penalty):
    u, s, vt = np.linalg.svd(x - x.mean(axis=0), full_matrices=False)
    s = np.where(s > 1e-9, s, 1e100)
    coef = vt.T @ (s / (s**2 + len(y) * penalty) * (u.T @ (y - y.mean())))
    return coef, y.mean() - x.mean(axis=0) @ coef


def slow_oof(x, y, folds, penalty):
    oof = np.empty(len(y))
    for fold in set(folds):
        coef, intercept = slow_fit(x[folds != fold], y[folds != fold], penalty)
        oof[folds == fold] = intercept + x[folds == fold] @ coef
    return oof


@pytest.mark.parametrize(("n", "p"), SHAPES)
def test_a_fixed_penalty_gives_scikit_learns_fit(n, p):
    x, y = draw(n, p)
    fit = fit_ridge([x], y, GAUSSIAN, None, penalty=0.3)
    peer = Ridge(alpha=0.3 * n).fit(x, y)
    assert_allclose(fit.coef, peer.coef_, atol=1e-10)
    assert_allclose(fit.intercept, peer.intercept_)
    assert fit.oof is None
    assert np.isnan(fit.cv_loss)


@pytest.mark.parametrize(("n", "p"), SHAPES)
@pytest.mark.parametrize("awkward", [False, True])
@pytest.mark.parametrize("count", [2, 7, 99])
def test_out_of_fold_predictions_equal_refitting_each_fold(n, p, awkward, count):
    x, y = draw(n, p, awkward)
    folds = np.arange(n) % count
    for penalty, fit in [
        (0.2, fit_ridge([x], y, GAUSSIAN, folds, penalty=0.2)),
        (0.0, fit_ols([x], y, folds)),
    ]:
        assert_allclose(fit.coef, slow_fit(x, y, penalty)[0], rtol=1e-6, atol=1e-7)
        assert_allclose(fit.oof, slow_oof(x, y, folds, penalty), rtol=1e-6, atol=1e-7)
        assert fit.cv_loss == pytest.approx(GAUSSIAN.loss(y, fit.oof))


@pytest.mark.parametrize(("n", "p"), SHAPES)
@pytest.mark.parametrize("awkward", [False, True])
def test_the_tuned_penalty_has_the_least_cross_validated_loss(n, p, awkward):
    x, y = draw(n, p, awkward)
    folds = np.minimum(np.arange(n) % 6, 3)
    grid = penalty_grid(x.var(axis=0).sum())
    losses = [GAUSSIAN.loss(y, slow_oof(x, y, folds, penalty)) for penalty in grid]
    fit = fit_ridge([x], y, GAUSSIAN, folds)
    assert fit.penalty == pytest.approx(grid[np.argmin(losses)])
    assert fit.cv_loss == pytest.approx(min(losses))


@pytest.mark.parametrize("p", [70, 300])
def test_large_problems_also_get_the_best_penalty_of_the_whole_grid(p):
    x, y = draw(80, p)
    folds, grid = np.arange(80) % 10, penalty_grid(p)
    losses = [fit_ridge([x], y, GAUSSIAN, folds, penalty=penalty).cv_loss for penalty in grid]
    assert fit_ridge([x], y, GAUSSIAN, folds).penalty == pytest.approx(grid[np.argmin(losses)])


@pytest.mark.parametrize("p", [1, 25, 90])
def test_a_block_beside_its_copy_predicts_as_the_block_alone(p):
    x, y = draw(40, p)
    folds = np.arange(40) % 5
    one, two = fit_ridge([x], y, GAUSSIAN, folds), fit_ridge([x, x], y, GAUSSIAN, folds)
    assert_allclose(two.coef, np.tile(one.coef / 2, 2), atol=1e-9)
    assert_allclose(two.oof, one.oof, atol=1e-9)


@pytest.mark.parametrize("p", [1, 60_000])
def test_the_grid_reaches_from_the_null_model_to_least_squares(p):
    x, y = draw(12, p)
    free = fit_ols([x], y, None).coef
    most, least = (fit_ridge([x], y, GAUSSIAN, None, penalty=v) for v in penalty_grid(p)[[0, -1]])
    assert np.linalg.norm(most.coef) < 1e-3 * np.linalg.norm(free)
    assert np.linalg.norm(least.coef - free) < 1e-3 * np.linalg.norm(free)


@pytest.mark.parametrize("p", [2, 50])
def test_nothing_to_learn_gives_the_mean(p):
    x, y = draw(20, p)
    folds = np.arange(20) % 4
    blank = fit_ridge([np.zeros((20, p))], y, GAUSSIAN, folds)
    assert not blank.coef.any()
    assert_allclose(blank.oof, [y[folds != fold].mean() for fold in folds])
    constant = fit_ridge([x], np.full(20, 0.1), GAUSSIAN, folds)
    assert_allclose(constant.coef, 0, atol=1e-15)
    assert_allclose(constant.oof, 0.1)


@pytest.mark.parametrize("p", [2, 50])
def test_a_large_mean_moves_only_the_intercept(p):
    x, y = draw(20, p)
    folds = np.arange(20) % 4
    plain, shifted = fit_ridge([x], y, GAUSSIAN, folds), fit_ridge([x], y + 1e9, GAUSSIAN, folds)
    assert_allclose(shifted.coef, plain.coef, atol=1e-6)
    assert_allclose(shifted.oof - 1e9, plain.oof, atol=1e-5)


def test_remembered_kernels_are_used_only_when_wide_and_are_left_unchanged():
    x, y = draw(20, 50)
    xs, folds = [x[:, :30], x[:, 30:]], np.arange(20) % 4
    kernels = [block @ block.T for block in xs]
    for kernel in kernels:
        kernel.flags.writeable = False
    fit = fit_ridge(xs, y, GAUSSIAN, folds, kernel=kernels.__getitem__)
    assert_allclose(fit.coef, fit_ridge([x], y, GAUSSIAN, folds).coef, atol=1e-10)
    fit_ridge([x[:, :5]], y, GAUSSIAN, folds, kernel=pytest.fail)


@pytest.mark.parametrize("count", [10, 20_000])
def test_tall_data_needs_no_matrix_of_rows_by_rows(count):
    x, y = draw(20_000, 5)
    tracemalloc.start()
    fit_ridge([x], y, GAUSSIAN, np.arange(20_000) % count)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6


def test_tuning_without_folds_is_refused():
    x, y = draw(20, 2)
    with pytest.raises(ValueError, match="needs folds"):
        fit_ridge([x], y, GAUSSIAN, None)


def test_ridge_does_not_load_numba():
    code = "import sys, omigauge.solvers.ridge; sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
