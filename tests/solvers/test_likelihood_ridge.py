import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from omigauge.solvers.families import BINOMIAL, COX, FAMILIES, MULTINOMIAL
from omigauge.solvers.ridge import fit_ridge, penalty_grid

NAMES = ["binomial", "multinomial", "cox"]


def draw(name, n, p):
    rng = np.random.default_rng([n, p])
    factors = rng.normal(size=(n, 3))
    x = scale(factors[:, np.arange(p) % 3] + rng.normal(size=(n, p)))
    latent = 2 * factors + rng.gumbel(size=(n, 3))
    times = np.round(np.exp(-latent[:, 0] / 2), 1)  # tied, and some are 0
    y = {
        "binomial": 1.0 * (latent[:, 0] > 0),
        "multinomial": np.eye(3)[latent.argmax(axis=1)],
        "cox": np.column_stack([times, rng.random(n) < 0.7]),
    }
    return x, y[name], np.minimum(np.arange(n) % 5, 3)


def slow_fit(x, y, family, penalty):
    if family is not COX:
        peer = LogisticRegression(C=1 / (len(y) * penalty), tol=1e-11, solver="newton-cg")
        peer.fit(x, family.strata(y))
        return peer.coef_.T.squeeze(), peer.intercept_.squeeze()
    at_risk = y[:, 0] >= y[:, :1]

    def objective(coef):
        risks = at_risk * np.exp(x @ coef)
        sums = risks.sum(axis=1)
        value = y[:, 1] @ (np.log(sums) - x @ coef) / len(y) + penalty * coef @ coef / 2
        return value, y[:, 1] @ (risks @ x / sums[:, None] - x) / len(y) + penalty * coef

    options = {"ftol": 0, "gtol": 1e-9}
    return minimize(objective, 0 * x[0], jac=True, method="L-BFGS-B", options=options).x, 0


def assert_finite(fit):
    assert fit.converged
    assert all(np.isfinite(v).all() for v in (fit.coef, fit.intercept, fit.oof, fit.cv_loss))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("p", [4, 90])
def test_a_fixed_penalty_gives_the_peers_fit_on_all_rows_and_in_each_fold(name, p):
    (x, y, folds), family = draw(name, 50, p), FAMILIES[name]
    fit = fit_ridge([x[:, :1], x[:, 1:]], y, family, folds, penalty=0.05)
    coef, intercept = slow_fit(x, y, family, 0.05)
    assert_allclose(fit.coef, coef, atol=1e-6)
    assert_allclose(fit.intercept, intercept, atol=1e-6)
    assert_allclose(fit_ridge([x], y, family, None, penalty=0.05).coef, coef, atol=1e-6)
    held_out = 0
    for fold in range(4):
        train = folds != fold
        coef, intercept = slow_fit(x[train], y[train], family, 0.05)
        eta = intercept + x @ coef
        assert_allclose(family.response(fit.oof[~train]), family.response(eta[~train]), atol=1e-5)
        held_out += family.loss(y, eta) - train.mean() * family.loss(y[train], eta[train])
    assert fit.cv_loss == pytest.approx(held_out, abs=1e-6)


@pytest.mark.parametrize("name", NAMES)
def test_the_tuned_penalty_is_the_best_of_the_whole_grid(name):
    (x, y, folds), family = draw(name, 40, 50), FAMILIES[name]
    fits = [fit_ridge([x], y, family, folds, penalty=penalty) for penalty in penalty_grid(50)]
    best, tuned = min(fits, key=lambda fit: fit.cv_loss), fit_ridge([x], y, family, folds)
    assert tuned.penalty == pytest.approx(best.penalty)
    assert_allclose(tuned.oof, best.oof, atol=1e-5)


@pytest.mark.parametrize("name", NAMES)
def test_a_copy_and_a_constant_column_leave_the_predictions_alone(name):
    (x, y, folds), family = draw(name, 40, 30), FAMILIES[name]
    more = fit_ridge([x, np.zeros((40, 1)), x], y, family, folds)
    assert_allclose(more.oof, fit_ridge([x], y, family, folds).oof, atol=1e-5)
    assert not more.coef[30].any()


@pytest.mark.parametrize("name", NAMES)
def test_a_constant_block_gives_the_null_model(name):
    (x, y, folds), family = draw(name, 30, 2), FAMILIES[name]
    fit = fit_ridge([0 * x], y, family, folds)
    assert not fit.coef.any()
    assert_allclose(fit.intercept, family.null(y), atol=1e-9)


@pytest.mark.parametrize("name", NAMES)
def test_five_rows_left_out_one_at_a_time_give_a_finite_fit(name):
    x, y, _ = draw(name, 5, 8)
    assert_finite(fit_ridge([x], y, FAMILIES[name], np.arange(5)))


@pytest.mark.parametrize("name", NAMES)
def test_perfect_separation_gives_a_finite_fit(name):
    rank = np.arange(90.0)
    y = {
        "binomial": 1.0 * (rank > 40),
        "multinomial": np.eye(3).repeat(30, axis=0),
        "cox": np.column_stack([rank, np.ones(90)]),
    }[name]
    assert_finite(fit_ridge([scale(rank[:, None])], y, FAMILIES[name], np.arange(90) % 5))


@pytest.mark.parametrize("members", [0, 1, 3])
def test_a_rare_or_absent_class_gives_a_finite_fit(members):
    x, y, folds = draw("multinomial", 40, 60)
    rare = 1.0 * (np.arange(40) < members)
    assert_finite(fit_ridge([x], rare, BINOMIAL, folds))
    fit = fit_ridge([x], np.column_stack([y * (1 - rare[:, None]), rare]), MULTINOMIAL, folds)
    assert_finite(fit)
    share = MULTINOMIAL.response(fit.intercept + x @ fit.coef)[:, 3].mean()
    assert share == pytest.approx(members / 40, abs=1e-5)


@pytest.mark.parametrize("events", [1, 4])
def test_folds_without_events_give_a_finite_fit(events):
    x, y, folds = draw("cox", 40, 60)
    y[:, 1] = np.arange(40) < events
    y[0, 0] = 0
    assert_finite(fit_ridge([x], y, COX, folds))


def test_a_fit_with_no_minimum_says_that_it_did_not_converge():
    rank = np.arange(200.0)
    y = np.column_stack([rank, np.ones(200)])
    fit = fit_ridge([scale(rank[:, None])], y, COX, None, penalty=0.0)
    assert not fit.converged
    assert np.isfinite(fit.coef).all()
