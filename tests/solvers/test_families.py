import numpy as np
import pytest
from sklearn import metrics

from omigauge.solvers.families import BINOMIAL, COX, FAMILIES, GAUSSIAN, MULTINOMIAL

every_family = pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)


def draw(family, n=60):
    """An outcome and a related linear predictor, both with ties."""
    rng = np.random.default_rng(0)
    eta = np.round(rng.normal(size=(n, 3)), 1) + np.array([0, 0.01, 0.02])
    noisy = eta + rng.normal(size=(n, 3))
    return {
        GAUSSIAN: (noisy[:, 0], eta[:, 0]),
        BINOMIAL: (1.0 * (noisy[:, 0] > 0), eta[:, 0]),
        MULTINOMIAL: (np.eye(3)[noisy.argmax(axis=1)], eta),
        COX: (np.column_stack([np.round(np.exp(-noisy[:, 0])), noisy[:, 1] < 0.5]), eta[:, 0]),
    }[family]


def test_continuous_scores_match_scikit_learn():
    y, eta = draw(GAUSSIAN)
    expected = {"mse": metrics.mean_squared_error(y, eta), "corr2": np.corrcoef(y, eta)[0, 1] ** 2}
    assert GAUSSIAN.scores(y, eta) == pytest.approx(expected)


def test_a_constant_prediction_has_no_correlation():
    y, _ = draw(GAUSSIAN)
    assert GAUSSIAN.scores(y, np.full(len(y), 0.1))["corr2"] == 0


def test_binary_scores_match_scikit_learn():
    y, eta = draw(BINOMIAL)
    p = 1 / (1 + np.exp(-eta))
    assert BINOMIAL.scores(y, eta) == pytest.approx(
        {
            "auc": metrics.roc_auc_score(y, p),
            "log_loss": metrics.log_loss(y, p),
            "brier": metrics.brier_score_loss(y, p),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, p > 0.5),
        }
    )


def test_multi_class_scores_match_scikit_learn():
    y, eta = draw(MULTINOMIAL)
    p, labels = MULTINOMIAL.response(eta), y.argmax(axis=1)
    assert MULTINOMIAL.scores(y, eta) == pytest.approx(
        {
            "auc": metrics.roc_auc_score(labels, p, multi_class="ovr"),
            "log_loss": metrics.log_loss(labels, p),
            "brier": sum(metrics.brier_score_loss(y[:, k], p[:, k]) for k in range(3)),
            "balanced_accuracy": metrics.balanced_accuracy_score(labels, p.argmax(axis=1)),
        }
    )


def test_the_cox_loss_is_breslows_partial_likelihood():
    y, eta = draw(COX)
    time, event = y.T
    terms = [np.log(np.exp(eta[time >= time[i]]).sum()) - eta[i] for i in np.flatnonzero(event)]
    assert COX.loss(y, eta) == pytest.approx(sum(terms) / len(y))


@every_family
def test_the_residual_is_the_derivative_of_the_log_likelihood(family):
    y, eta = draw(family)
    nudges = 1e-5 * np.eye(eta.size).reshape(-1, *eta.shape)
    slopes = [(family.loss(y, eta - h) - family.loss(y, eta + h)) / 2e-5 for h in nudges]
    np.testing.assert_allclose(family.residual(y, eta).ravel() / len(y), slopes, atol=1e-8)


@every_family
def test_the_null_predictor_balances_the_residuals(family):
    y, eta = draw(family)
    residual = family.residual(y, np.zeros_like(eta) + family.null(y))
    np.testing.assert_allclose(residual.sum(axis=0), 0, atol=1e-10)


@every_family
def test_the_link_inverts_the_response(family):
    response = family.response(draw(family)[1])
    np.testing.assert_allclose(family.response(family.link(response)), response)


@every_family
def test_extreme_predictions_have_a_finite_loss(family):
    y, eta = draw(family)
    assert np.isfinite(family.loss(y, 1e4 * eta))
    assert np.isfinite(family.residual(y, 1e4 * eta)).all()
