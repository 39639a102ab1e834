import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import null_space
from scipy.optimize import minimize
from sklearn.preprocessing import scale

from omigauge.solvers.families import FAMILIES, GAUSSIAN
from omigauge.solvers.multi_ridge import fit_multi_ridge, prior_variances
from omigauge.solvers.ridge import fit_ridge


def draw(name, n, widths, seed=0):
    """Blocks, of which only the first bears on the outcome."""
    rng = np.random.default_rng(seed)
    xs = [scale(rng.normal(size=(n, p))) for p in widths]
    latent = 2 * xs[0].sum(axis=1) / widths[0] ** 0.5 + rng.gumbel(size=n)
    y = {
        "gaussian": latent,
        "binomial": 1.0 * (latent > 0),
        "multinomial": np.eye(3)[np.digitize(latent, [-1, 1])],
        "cox": np.column_stack([np.exp(-latent), rng.random(n) < 0.8]),
    }
    return xs, y[name], np.arange(n) % 5


@pytest.mark.parametrize("name", FAMILIES)
def test_one_block_is_ridge(name):
    xs, y, folds = draw(name, 30, [40])
    fit, penalties = fit_multi_ridge(xs, y, FAMILIES[name], folds)
    ridge = fit_ridge(xs, y, FAMILIES[name], folds)
    assert_array_equal(fit.coef, ridge.coef)
    assert_array_equal(penalties, [ridge.penalty])


@pytest.mark.parametrize("name", FAMILIES)
def test_equal_penalties_are_ridge(name):
    xs, y, folds = draw(name, 30, [5, 40])
    fit, _ = fit_multi_ridge(xs, y, FAMILIES[name], folds, penalties=[0.3, 0.3])
    ridge = fit_ridge(xs, y, FAMILIES[name], folds, penalty=0.3)
    assert_allclose(fit.coef, ridge.coef)
    assert_allclose(fit.oof, ridge.oof)


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("widths", [(1, 2, 4), (3, 50, 20)])
def test_the_fit_is_stationary_at_the_penalties_that_it_reports(name, widths):
    (xs, y, folds), family = draw(name, 40, widths), FAMILIES[name]
    tuned = fit_multi_ridge(xs, y, family, folds)
    fixed = fit_multi_ridge(xs, y, family, None, penalties=[0.1, 5, 0.7])
    x = np.hstack(xs)
    for fit, penalties in (tuned, fixed):
        pull = x.T @ family.residual(y, fit.intercept + x @ fit.coef) / 40
        assert_allclose(fit.coef.T * penalties.repeat(widths), pull.T, atol=1e-5)


@pytest.mark.parametrize("widths", [(3, 6), (10, 45)])
def test_the_ratio_of_penalties_maximises_the_restricted_likelihood(widths):
    xs, y, _ = draw("gaussian", 40, widths)
    y = y + xs[1].sum(axis=1) / widths[1] ** 0.5
    contrasts = null_space(np.ones((1, 40))).T
    kernels, r = [contrasts @ x @ x.T @ contrasts.T for x in xs], contrasts @ y

    def deviance(logs):
        covariance = np.eye(39) + np.tensordot(np.exp(logs), kernels, 1)
        return np.linalg.slogdet(covariance)[1] + 39 * np.log(r @ np.linalg.solve(covariance, r))

    best = minimize(deviance, [-2, -2], method="Nelder-Mead").fun
    assert deviance(np.log(prior_variances(xs, y, GAUSSIAN))) == pytest.approx(best, abs=0.02)


@pytest.mark.parametrize("name", ["gaussian", "binomial", "cox"])
def test_it_recovers_most_of_what_a_wide_noise_block_costs_ridge(name):
    family, losses = FAMILIES[name], []
    for seed in range(6):
        xs, y, folds = draw(name, 500, [10, 200], seed)
        train, test = [scale(x[:100]) for x in xs], np.hstack(xs)[100:]
        test = (test - np.hstack(xs)[:100].mean(axis=0)) / np.hstack(xs)[:100].std(axis=0)
        given = y[:100], family, folds[:100]
        fits = fit_ridge(train[:1], *given), fit_ridge(train, *given)
        fits += fit_multi_ridge(train, *given)[:1]
        etas = [fit.intercept + test[:, : len(fit.coef)] @ fit.coef for fit in fits]
        losses.append([family.loss(y[100:], eta) for eta in etas])
    alone, concatenated, multi = np.mean(losses, axis=0)
    assert concatenated - multi > 0.8 * (concatenated - alone) > 0


@pytest.mark.parametrize("p", [1, 40])
def test_constant_and_repeated_blocks_leave_the_predictions_alone(p):
    (x,), y, folds = draw("gaussian", 30, [p])
    fit, penalties = fit_multi_ridge([x, 0 * x, x], y, GAUSSIAN, folds)
    assert_allclose(fit.oof, fit_ridge([x], y, GAUSSIAN, folds).oof, atol=1e-7)
    assert np.isfinite(penalties).all()


@pytest.mark.parametrize("p", [1, 40])
def test_nothing_to_learn_gives_the_mean(p):
    xs, y, folds = draw("gaussian", 5, [p, p])
    assert not fit_multi_ridge([0 * x for x in xs], y, GAUSSIAN, folds)[0].coef.any()
    assert_allclose(fit_multi_ridge(xs, np.full(5, 0.1), GAUSSIAN, folds)[0].oof, 0.1)


def test_an_outcome_without_noise_is_fitted_closely():
    xs, _, folds = draw("gaussian", 5000, [1, 2])
    fit, _ = fit_multi_ridge(xs, 1e6 + xs[0][:, 0], GAUSSIAN, folds)
    assert_allclose(fit.coef, [1, 0, 0], atol=1e-5)


@pytest.mark.parametrize("penalties", [[1], [1, 0], [1, -1], [1, np.nan]])
def test_each_block_needs_a_positive_penalty(penalties):
    xs, y, _ = draw("gaussian", 10, [1, 2])
    with pytest.raises(ValueError, match="positive penalty for each of 2 blocks"):
        fit_multi_ridge(xs, y, GAUSSIAN, None, penalties=penalties)
