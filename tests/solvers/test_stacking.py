import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression

from omigauge.solvers.families import BINOMIAL, FAMILIES, GAUSSIAN
from omigauge.solvers.stacking import stack_weights


def draw(name, n=120):
    """Two useful predictions, shrunk, and one that points the wrong way."""
    rng = np.random.default_rng(2)
    truth = rng.normal(size=(n, 3) if name == "multinomial" else n)
    oof = 0.1 * np.stack([sign * truth + rng.normal(size=truth.shape) for sign in (1, 1, -1)])
    latent = truth + rng.gumbel(size=truth.shape)
    if name == "multinomial":
        return oof, np.eye(3)[latent.argmax(axis=1)]
    if name == "cox":
        return oof, np.column_stack([np.exp(-latent), rng.random(n) < 0.7])
    return oof, 1.0 * (latent > 0) if name == "binomial" else latent


def test_gaussian_weights_are_non_negative_least_squares():
    oof, y = draw("gaussian")
    peer = LinearRegression(positive=True, fit_intercept=False).fit(oof.T, y - y.mean())
    assert_allclose(stack_weights(oof, y, GAUSSIAN), peer.coef_, atol=1e-10)


@pytest.mark.parametrize("name", FAMILIES)
def test_no_feasible_step_lowers_the_loss(name):
    (oof, y), family = draw(name), FAMILIES[name]
    weights = stack_weights(oof, y, family)

    def loss(w):
        return family.loss(y, family.null(y) + np.tensordot(w, oof, 1))

    assert weights[2] == 0
    assert weights.sum() > 1
    for step in np.vstack([np.eye(3), -np.eye(3)]):
        assert loss(np.maximum(weights + 1e-3 * step, 0)) >= loss(weights)


@pytest.mark.parametrize("name", FAMILIES)
def test_blank_and_repeated_predictions_change_nothing(name):
    (oof, y), family = draw(name), FAMILIES[name]
    weights = stack_weights(np.stack([oof[0], 0 * oof[0], oof[0]]), y, family)
    assert weights[1] == 0
    assert weights.sum() == pytest.approx(stack_weights(oof[:1], y, family)[0], rel=1e-4)
    assert not stack_weights(0 * oof, y, family).any()


def test_perfect_separation_gives_finite_weights():
    y = np.arange(20.0) % 2
    assert 5 < stack_weights(2 * y[None] - 1, y, BINOMIAL)[0] < 20
