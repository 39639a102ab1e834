import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.preprocessing import scale

from omigauge.solvers.families import COX, FAMILIES, GAUSSIAN
from omigauge.solvers.least_squares import fit_ols
from omigauge.solvers.pls import fit_block_pls, fit_pls

NAMES = ["gaussian", "binomial", "multinomial"]


def draw(name, n, widths):
    rng = np.random.default_rng(n)
    factors = rng.normal(size=(n, 3))
    xs = [scale(factors[:, np.arange(p) % 3] + rng.normal(size=(n, p))) for p in widths]
    latent = 2 * factors + rng.gumbel(size=(n, 3))
    y = {
        "gaussian": latent[:, 0],
        "binomial": 1.0 * (latent[:, 0] > 0),
        "multinomial": np.eye(3)[latent.argmax(axis=1)],
    }
    return xs, y[name], np.minimum(np.arange(n) % 5, 3)


def peer(count):
    return PLSRegression(count, scale=False, tol=1e-20, max_iter=5000)


def slow_block_pls(xs, y, train, count):
    """Predictions for all rows, with explicit deflation and a general-purpose optimiser."""
    xs = [(x - x[train].mean(axis=0)) / x.shape[1] ** 0.5 for x in xs]
    fitted, ends = np.full(len(y), y[train].mean()), np.cumsum([x.shape[1] for x in xs])[:-1]

    def scores(w):
        parts = np.split(w, ends)
        return np.array([x @ v / np.linalg.norm(v) for x, v in zip(xs, parts, strict=True)])

    def criterion(w, u):
        t = scores(w)[:, train]
        return -((t @ u).sum() + 0.1 * np.triu(t @ t.T, 1).sum())

    for _ in range(count):
        left = (y - fitted)[train]
        start = np.concatenate([left @ x[train] for x in xs]) / len(left)
        t = scores(minimize(criterion, start, args=(left / left.std(),), tol=1e-9).x)
        t = (t[:, train] @ left) @ t
        dual = t[train] / (t[train] @ t[train])
        fitted += t * (dual @ left)
        xs = [x - np.outer(t, dual @ x[train]) for x in xs]
    return fitted


@pytest.mark.parametrize("widths", [(2, 4), (10, 60)])
def test_pls_is_scikit_learns_on_all_rows_and_in_each_fold(widths):
    xs, y, folds = draw("gaussian", 40, widths)
    x, fit = np.hstack(xs), fit_pls(xs, y, GAUSSIAN, folds, components=3)
    assert_allclose(fit.intercept + x @ fit.coef, peer(3).fit(x, y).predict(x), atol=1e-9)
    assert_allclose(fit.oof, cross_val_predict(peer(3), x, y, cv=PredefinedSplit(folds)), atol=1e-9)
    assert fit.cv_loss == pytest.approx(GAUSSIAN.loss(y, fit.oof))


@pytest.mark.parametrize("name", ["binomial", "multinomial"])
@pytest.mark.parametrize("with_folds", [False, True])
def test_classes_get_a_positive_multiple_of_pls_on_their_indicators(name, with_folds):
    (x,), y, folds = draw(name, 60, [90])
    fit = fit_pls([x], y, FAMILIES[name], folds if with_folds else None, components=2)
    coef = peer(2).fit(x, y).coef_.T.reshape(fit.coef.shape)
    assert_allclose(fit.coef / np.linalg.norm(fit.coef), coef / np.linalg.norm(coef), atol=1e-7)


@pytest.mark.parametrize("name", ["binomial", "multinomial"])
def test_class_predictions_are_calibrated_out_of_fold(name):
    (xs, y, folds), family = draw(name, 60, [90]), FAMILIES[name]
    fit = fit_pls(xs, y, family, folds)
    residual = family.residual(y, fit.oof)
    assert_allclose(residual.mean(axis=0), 0, atol=1e-4)
    assert np.mean(residual * fit.oof) == pytest.approx(0, abs=1e-4)
    assert fit.cv_loss < family.loss(y, np.broadcast_to(family.null(y), y.shape))


@pytest.mark.parametrize("solve", [fit_pls, fit_block_pls])
def test_the_tuned_number_has_the_least_cross_validated_loss(solve):
    xs, y, folds = draw("gaussian", 40, (10, 60))
    losses = [solve(xs, y, GAUSSIAN, folds, components=k).cv_loss for k in range(11)]
    assert solve(xs, y, GAUSSIAN, folds).penalty == np.argmin(losses)


@pytest.mark.parametrize("solve", [fit_pls, fit_block_pls])
def test_every_component_together_is_least_squares(solve):
    xs, y, folds = draw("gaussian", 40, (2, 3))
    xs.append(xs[0][:, :1] + xs[1][:, :1])
    fit = solve(xs, y, GAUSSIAN, folds, components=99)
    assert_allclose(fit.oof, fit_ols(xs, y, folds).oof, atol=1e-7)


@pytest.mark.parametrize("name", NAMES)
def test_block_pls_on_one_block_is_pls(name):
    (xs, y, folds), family = draw(name, 40, [60]), FAMILIES[name]
    plain = fit_pls(xs, y, family, folds)
    assert_allclose(fit_block_pls(xs, y, family, folds).coef, plain.coef)
    assert_allclose(fit_block_pls([0 * xs[0], *xs], y, family, folds).oof, plain.oof, atol=1e-3)


def test_block_pls_maximises_its_stated_criterion():
    xs, y, folds = draw("gaussian", 20, (2, 4, 22))
    kernels = [x @ x.T for x in xs]
    fit = fit_block_pls(xs, y, GAUSSIAN, folds, components=2, kernel=kernels.__getitem__)
    fitted = fit.intercept + np.hstack(xs) @ fit.coef
    assert fit.converged
    assert_allclose(fitted, slow_block_pls(xs, y, folds >= 0, 2), atol=1e-3)
    assert_allclose(
        fit.oof[folds == 3], slow_block_pls(xs, y, folds != 3, 2)[folds == 3], atol=1e-3
    )


@pytest.mark.parametrize("solve", [fit_pls, fit_block_pls])
@pytest.mark.parametrize("name", NAMES)
def test_constant_blocks_give_no_component(solve, name):
    xs, y, folds = draw(name, 20, (1, 30))
    fit = solve([0 * x for x in xs], y, FAMILIES[name], folds)
    assert fit.penalty == 0
    assert not fit.coef.any()
    assert_allclose(fit.intercept, FAMILIES[name].null(y), atol=1e-4)


@pytest.mark.parametrize("solve", [fit_pls, fit_block_pls])
def test_a_shift_in_the_outcome_moves_only_the_intercept(solve):
    xs, y, folds = draw("gaussian", 5, (1, 8))
    plain, shifted = (solve(xs, v, GAUSSIAN, folds, components=2) for v in (y, y + 1e8))
    assert_allclose(shifted.coef, plain.coef, atol=1e-5)
    assert_allclose(solve(xs, np.full(5, 0.1), GAUSSIAN, folds).oof, 0.1)


def test_survival_and_tuning_without_folds_are_refused():
    xs, y, folds = draw("gaussian", 10, [2])
    with pytest.raises(ValueError, match="not survival"):
        fit_pls(xs, np.ones((10, 2)), COX, folds)
    with pytest.raises(ValueError, match="needs folds"):
        fit_pls(xs, y, GAUSSIAN, None)
