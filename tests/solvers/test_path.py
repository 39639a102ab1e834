import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import ElasticNet, Lasso, LassoCV
from sklearn.model_selection import PredefinedSplit

from omigauge.solvers import path
from omigauge.solvers.families import BINOMIAL, COX, FAMILIES, GAUSSIAN, MULTINOMIAL

every_family = pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
# Least squares takes one route with more rows than columns, and another without.
both_widths = pytest.mark.parametrize("p", [12, 90])


def standardise(x):
    x = x - x[0]
    x -= x.mean(axis=0)
    x /= np.where(x.any(axis=0), x.std(axis=0), 1)
    x.flags.writeable = False
    return x


def outcome(rng, x, family, strength=1.0):
    eta = strength * x[:, :4] @ rng.normal(size=(x[:, :4].shape[1], 3))
    noisy = eta + rng.normal(size=eta.shape)
    time = np.round(rng.exponential(size=len(x)) / np.exp(eta[:, 0]), 1)  # with ties and zeros
    return {
        GAUSSIAN: noisy[:, 0],
        BINOMIAL: 1.0 * (noisy[:, 0] > 0),
        MULTINOMIAL: np.eye(3)[noisy.argmax(axis=1)],
        COX: np.column_stack([time, rng.random(len(x)) < 0.7]),
    }[family]


def problem(n, p, family=GAUSSIAN, seed=0):
    rng = np.random.default_rng(seed)
    x = standardise(rng.normal(size=(n, p)) + rng.normal(size=(n, 1)))
    return x, outcome(rng, x, family), np.arange(n) % 5


@pytest.fixture(autouse=True)
def small_blocks_are_solved_apart_too(monkeypatch):
    monkeypatch.setattr(path, "APART_FEATURES", 0)


def blocks(x, widths):
    return np.split(x, np.cumsum(widths)[:-1], axis=1) if widths else [x]


def fit_path(x, *arguments, widths=None, rho=0, **options):
    return path.fit_path(blocks(x, widths), *arguments, **{"rhos": [rho]} | options)


def violation(x, y, family, coef, intercept, penalty, *, l1_ratio=1, factor=1, widths=None, rho=0):
    """The largest failure of the optimality conditions, from the objective's definition."""
    eta = x @ coef + intercept
    residual = family.residual(y, eta if family is MULTINOMIAL else eta.ravel()).reshape(len(x), -1)
    coef, factor = coef.reshape(x.shape[1], -1), np.reshape(factor, (-1, 1))
    x = x - x.mean(axis=0)
    slope = x.T @ residual / len(x) - penalty * (1 - l1_ratio) * factor * coef
    parts = np.split(np.arange(len(coef)), np.cumsum(widths)[:-1]) if widths else []
    for a in parts:
        for b in parts:
            slope[a] -= rho * x[:, a].T @ (x[:, a] @ coef[a] - x[:, b] @ coef[b]) / len(x)
    l1 = penalty * l1_ratio * factor
    excess = np.where(coef == 0, np.abs(slope) - l1, np.abs(slope - l1 * np.sign(coef)))
    return max(excess.max(), np.abs(residual.mean(axis=0)).max())


def assert_optimal_along_the_path(x, y, family, folds, l1_ratio=1.0, rho=0.0, **options):
    xs = blocks(x, options.get("widths"))
    task, centre = path.make_task(xs, y, family, folds, options.get("factor"), agreeing=rho > 0)
    solvers = path.Solvers(task)
    grid = path.Path(task, solvers.of(path.ALL_ROWS, rho), l1_ratio)
    solver = solvers.of(path.FOLDS, rho)
    solver.solve(grid.start)
    for step, penalty in enumerate(grid.penalties):
        assert solver.solve(grid.levels(np.array([penalty]), grid.precision)).converged
        if step % 3:
            continue
        exact = family is GAUSSIAN and l1_ratio == 1
        allowed = (1e-6 if exact else 4e-3) * penalty + 1e-9 * y.std()
        for k, (coef, intercept) in enumerate(zip(*solver.coefficients(), strict=True)):
            rows = folds != k
            fit = (x[rows], y[rows], family, coef, intercept + centre, penalty)
            assert violation(*fit, l1_ratio=l1_ratio, rho=rho, **options) <= allowed


def test_fits_match_glmnet_and_multiview(shared):
    raw = pd.read_csv(shared / "reference/features.csv").to_numpy()
    table = pd.read_csv(shared / "reference/outcomes.csv")
    outcomes = {
        "gaussian": table.gaussian.to_numpy(),
        "binomial": table.binomial.to_numpy(float),
        "multinomial": np.eye(3)[table.multinomial],
        "cox": table[["time", "event"]].to_numpy(),
    }
    for expected in json.loads((shared / "reference/fits.json").read_text())["fits"]:
        name, coef = expected["family"], np.array(expected["coef"])
        options = {"penalty": expected["penalty"], "rho": expected["rho"], "widths": [30, 20]}
        fit = fit_path(standardise(raw), outcomes[name], FAMILIES[name], None, **options)
        assert fit.converged
        np.testing.assert_allclose(fit.coef.T, coef * raw.std(axis=0), atol=1e-4)
        intercept = np.array(expected["intercept"] + coef @ raw.mean(axis=0))
        if name == "multinomial":
            intercept -= intercept.mean()
        np.testing.assert_allclose(fit.intercept, 0 if name == "cox" else intercept, atol=1e-4)


def awkward_columns(rng, n, p):
    x = rng.normal(size=(n, p))
    x[:, 4], x[:, 5], x[:, 6] = x[:, 0], -x[:, 0], 3.0
    x[:, 7] = x[:, 1] + 1e-7 * x[:, 7]
    x[:, 8] = x[:, 2] + x[:, 3] + 1e-3 * x[:, 8]
    x[:, 9] = np.arange(n) == 0  # constant in one fold's training rows
    return standardise(x * np.logspace(-6, 6, p) + 1e3 * (np.arange(p) == 10))


@every_family
@both_widths
@pytest.mark.parametrize("l1_ratio", [1.0, 0.3])
def test_every_fold_is_optimal_with_duplicate_constant_and_collinear_columns(family, p, l1_ratio):
    rng = np.random.default_rng(p)
    x = awkward_columns(rng, 41, p)
    assert_optimal_along_the_path(x, outcome(rng, x, family), family, np.arange(41) % 4, l1_ratio)


@pytest.mark.parametrize(
    ("n", "p"), [(30, 1), (5, 3), (5, 200), (20, 3000), (190, 170), (170, 400)]
)
def test_every_fold_is_optimal_at_any_shape(n, p):
    x, y, folds = problem(n, p)
    assert_optimal_along_the_path(x, y, GAUSSIAN, folds)


@every_family
@both_widths
@pytest.mark.parametrize("rho", [0.5, 1.0, 9.0])
def test_every_fold_is_optimal_with_three_cooperating_blocks_and_penalty_factors(family, p, rho):
    x, y, folds = problem(45, p, family)
    factor = np.resize([1, 0.5, 3], p)
    factor[[1, p - 1]] = 0
    options = {"widths": [3, 4, p - 7], "factor": factor}
    assert_optimal_along_the_path(x, y, family, folds, rho=rho, **options)


@every_family
@both_widths
def test_the_returned_fit_is_optimal_to_a_millionth_of_its_penalty(family, p):
    x, y, folds = problem(60, p, family)
    fit = fit_path(x, y, family, folds)
    assert fit.converged
    assert violation(x, y, family, fit.coef, fit.intercept, fit.penalty) < 1e-6 * fit.penalty


@both_widths
@pytest.mark.parametrize(("scale", "mean"), [(1e-6, 0), (1e6, 0), (1, 1e8)])
def test_the_fit_follows_the_scale_and_mean_of_the_outcome(p, scale, mean):
    x, y, folds = problem(50, p)
    plain, moved = fit_path(x, y, GAUSSIAN, folds), fit_path(x, scale * y + mean, GAUSSIAN, folds)
    assert moved.converged
    assert moved.penalty / scale == pytest.approx(plain.penalty)
    np.testing.assert_allclose(moved.coef / scale, plain.coef, atol=1e-6)
    np.testing.assert_allclose((moved.oof - mean) / scale, plain.oof, atol=1e-6)


@pytest.mark.parametrize(("p", "ratio"), [(12, 1e-4), (70, 1e-2)])
def test_cross_validation_agrees_with_scikit_learn(p, ratio):
    x, y, folds = problem(50, p)
    peer = LassoCV(eps=ratio, cv=PredefinedSplit(folds), tol=1e-9, max_iter=10**6).fit(x, y)
    fit = fit_path(x, y, GAUSSIAN, folds, whole_path=True)
    assert fit.penalty == pytest.approx(peer.alpha_)
    assert fit.cv_loss == pytest.approx(peer.mse_path_.mean(axis=1).min() / 2, rel=1e-5)
    np.testing.assert_allclose(fit.coef, peer.coef_, atol=1e-5)


@both_widths
def test_the_weighted_elastic_net_with_an_offset_agrees_with_scikit_learn(p):
    x, y, folds = problem(50, p)
    weights, offset = np.arange(50) % 3 * 2.5, np.cos(np.arange(50))
    options = {"penalty": 0.1, "l1_ratio": 0.4, "weights": weights, "offset": offset}
    fit = fit_path(x, y, GAUSSIAN, folds, **options)
    peer = ElasticNet(0.1, l1_ratio=0.4, tol=1e-12, max_iter=10**5)
    np.testing.assert_allclose(fit.coef, peer.fit(x, y - offset, weights).coef_, atol=1e-6)
    for rows in folds == np.arange(5)[:, None]:
        peer.fit(x[~rows], (y - offset)[~rows], weights[~rows])
        np.testing.assert_allclose(fit.oof[rows], peer.predict(x[rows]) + offset[rows], atol=1e-6)
    assert fit.cv_loss == pytest.approx(np.average((y - fit.oof) ** 2, weights=weights) / 2)


@every_family
def test_a_whole_weight_repeats_its_row(family):
    x, y, _ = problem(40, 70, family)
    weights = np.arange(40) % 4
    rows = np.repeat(np.arange(40), weights)
    options = {"penalty": 0.05, "widths": [30, 40], "rho": 0.5}
    weighted = fit_path(x, y, family, None, weights=weights, **options)
    repeated = fit_path(x[rows], y[rows], family, None, **options)
    np.testing.assert_allclose(weighted.coef, repeated.coef, atol=1e-5)


@every_family
def test_an_offset_acts_as_a_fixed_coefficient(family):
    x, y, _ = problem(60, 20, family)
    whole = fit_path(x, y, family, None, penalty=0.03)
    rest = fit_path(x[:, 2:], y, family, None, penalty=0.03, offset=x[:, :2] @ whole.coef[:2])
    np.testing.assert_allclose(rest.coef, whole.coef[2:], atol=1e-5)


@every_family
def test_out_of_fold_predictions_and_their_loss_come_from_refits_without_the_fold(family):
    x, y, folds = problem(50, 70, family)
    fit, loss = fit_path(x, y, family, folds), 0.0
    for rows in folds == np.arange(5)[:, None]:
        refit = fit_path(x[~rows], y[~rows], family, None, penalty=fit.penalty)
        eta = x @ refit.coef + refit.intercept
        np.testing.assert_allclose(
            family.response(fit.oof[rows]), family.response(eta[rows]), atol=1e-2
        )
        loss += family.loss(y, eta) - family.loss(y[~rows], eta[~rows]) * np.mean(~rows)
    assert fit.cv_loss == pytest.approx(loss, rel=1e-3)


@both_widths
def test_cooperative_learning_is_the_lasso_on_the_augmented_matrix(p):
    x, y, _ = problem(50, p)
    augmented = np.vstack([x, np.sqrt(0.7) * np.hstack([-x[:, :5], x[:, 5:]])])
    peer = Lasso(0.1 / 2, fit_intercept=False, tol=1e-12, max_iter=10**5)
    peer.fit(augmented, np.append(y - y.mean(), np.zeros(50)))
    fit = fit_path(x, y, GAUSSIAN, None, penalty=0.1, widths=[5, p - 5], rho=0.7)
    np.testing.assert_allclose(fit.coef, peer.coef_, atol=1e-6)


@pytest.mark.parametrize(("widths", "rho"), [([40, 50], 0), ([90], 2), ([0, 90], 2)])
def test_cooperative_learning_without_agreement_is_the_lasso(widths, rho):
    x, y, folds = problem(50, 90)
    lasso, fit = (
        fit_path(x, y, GAUSSIAN, folds, **o) for o in ({}, {"widths": widths, "rho": rho})
    )
    assert (fit.penalty, fit.cv_loss) == (lasso.penalty, lasso.cv_loss)
    assert np.array_equal(fit.coef, lasso.coef)


@both_widths
@pytest.mark.parametrize("l1_ratio", [1.0, 0.5])
def test_blocks_solved_apart_at_rho_1_give_the_limit_of_the_joint_fit(p, l1_ratio):
    x, y, folds = problem(50, p)
    options = {"widths": [5, p - 5], "l1_ratio": l1_ratio, "offset": x[:, 0], "penalty": 0.1}
    options["weights"] = 1 + np.arange(50) % 3
    apart, joint = (fit_path(x, y, GAUSSIAN, folds, rho=rho, **options) for rho in (1, 1 + 1e-12))
    for name in ("coef", "intercept", "oof", "cv_loss"):
        np.testing.assert_allclose(getattr(apart, name), getattr(joint, name), atol=1e-6)


@every_family
def test_of_several_rhos_the_fit_is_that_of_the_least_loss(family):
    x, y, folds = problem(40, 70, family)
    rhos = [4, 1, 0.25]
    each = [fit_path(x, y, family, folds, widths=[30, 40], rho=rho) for rho in rhos]
    best = min(each, key=lambda fit: fit.cv_loss)
    fit = fit_path(x, y, family, folds, widths=[30, 40], rhos=rhos)
    assert (fit.rho, fit.penalty) == (
        rhos[[f.cv_loss for f in each].index(best.cv_loss)],
        best.penalty,
    )
    assert np.array_equal(fit.coef, best.coef)


def test_no_penalty_gives_least_squares_and_no_l1_gives_ridge():
    x, y, _ = problem(50, 12)
    for penalty in (0, 0.3):
        expected = np.linalg.solve(x.T @ x / 50 + penalty * np.eye(12), x.T @ y / 50)
        fit = fit_path(x, y, GAUSSIAN, None, penalty=penalty, l1_ratio=0)
        np.testing.assert_allclose(fit.coef, expected, atol=1e-7)


@every_family
def test_the_early_stop_chooses_the_penalty_of_the_whole_path(family):
    for rng in np.random.default_rng(1).spawn(40 if family is GAUSSIAN else 10):
        n, p = rng.choice([40, 80]), rng.choice([20, 100, 300])
        x = standardise(rng.normal(size=(n, p)) + rng.choice([0, 1, 3]) * rng.normal(size=(n, 1)))
        data = (x, outcome(rng, x, family, rng.choice([0, 0.3, 1])), family, np.arange(n) % 10)
        assert fit_path(*data).penalty == fit_path(*data, whole_path=True).penalty


@both_widths
def test_a_constant_outcome_is_predicted_exactly(p):
    x, _, folds = problem(30, p)
    fit = fit_path(x, np.full(30, 0.1), GAUSSIAN, folds)
    assert fit.converged
    assert not fit.coef.any()
    assert (fit.intercept, fit.cv_loss, set(fit.oof)) == (0.1, 0, {0.1})


@every_family
@pytest.mark.parametrize("p", [0, 3])
def test_no_varying_column_gives_the_null_model(family, p):
    _, y, folds = problem(30, 3, family)
    fit = fit_path(np.zeros((30, p)), y, family, folds)
    assert not fit.coef.any()
    np.testing.assert_allclose(fit.intercept, family.null(y), atol=1e-8)


ROW = np.arange(60)
HARD_OUTCOMES = {
    "perfect separation": (BINOMIAL, 1.0 * (ROW >= 30)),
    "three separated classes": (MULTINOMIAL, np.eye(3)[ROW // 20]),
    "a class of three": (MULTINOMIAL, np.eye(3)[np.where(ROW < 3, 2, ROW % 2)]),
    "every case in one fold": (BINOMIAL, 1.0 * np.isin(ROW, [0, 5, 10])),
    "a class in one fold": (MULTINOMIAL, np.eye(3)[np.where(ROW == 7, 2, ROW % 2)]),
    "a class in no row": (MULTINOMIAL, np.eye(3)[ROW // 30]),
    "one class": (BINOMIAL, np.zeros(60)),
    "perfectly ordered times from 0": (COX, np.column_stack([ROW, np.ones(60)])),
    "90% censoring and folds with no event": (
        COX,
        np.column_stack([ROW, np.isin(ROW % 20, [0, 1])]),
    ),
    "every event in one fold": (COX, np.column_stack([ROW, ROW % 10 == 0])),
    "no event": (COX, np.column_stack([ROW, np.zeros(60)])),
    "one time": (COX, np.column_stack([np.zeros(60), ROW % 2])),
}


@pytest.mark.parametrize("case", HARD_OUTCOMES)
@pytest.mark.parametrize("p", [1, 90])
@pytest.mark.parametrize("penalty", [None, 1e-4])
def test_a_hard_outcome_gives_a_finite_optimal_fit(case, p, penalty):
    family, y = HARD_OUTCOMES[case]
    y = y.astype(float)
    x = standardise(np.column_stack([ROW, np.random.default_rng(0).normal(size=(60, p - 1))]))
    fit = fit_path(x, y, family, ROW % 5, penalty=penalty, whole_path=True)
    assert fit.converged
    assert all(np.isfinite(each).all() for each in (fit.coef, fit.intercept, fit.oof, fit.cv_loss))
    assert violation(x, y, family, fit.coef, fit.intercept, fit.penalty) < 1e-7


@pytest.mark.parametrize("family", [GAUSSIAN, BINOMIAL], ids=["gaussian", "binomial"])
def test_a_fit_that_cannot_meet_its_tolerance_says_so(family, monkeypatch):
    monkeypatch.setattr(path, "TIGHT", -1.0)
    x, y, _ = problem(30, 5, family)
    assert not fit_path(x, y, family, None, penalty=0.01).converged


@every_family
def test_a_fit_repeats_bit_for_bit(family):
    x, y, folds = problem(50, 90, family)
    first, second = (fit_path(x, y, family, folds) for _ in range(2))
    assert np.array_equal(first.coef, second.coef)
    assert np.array_equal(first.oof, second.oof)


def test_a_wide_fit_takes_under_three_times_the_memory_of_its_features():
    x, y, _ = problem(500, 10_000)
    path.warm(GAUSSIAN)
    tracemalloc.start()
    fit_path(x, y, GAUSSIAN, np.arange(500) % 10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * x.nbytes  # beside x itself


@pytest.mark.parametrize(
    "options",
    [
        {"folds": None},
        {"folds": None, "penalty": 1, "rhos": [0, 1]},
        {"penalty_factor": [1]},
        {"weights": [1]},
    ],
)
def test_arguments_that_do_not_fit_the_data_are_refused(options):
    x, y, folds = problem(20, 5)
    with pytest.raises(ValueError, match=r"folds|5 columns|20 rows"):
        fit_path(x, y, GAUSSIAN, **{"folds": folds} | options)
