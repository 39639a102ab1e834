import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from omigauge.solvers.components import principal_components


def draw(*widths):
    rng = np.random.default_rng(1)
    return [scale(rng.normal(size=(30, p))) for p in widths]


@pytest.mark.parametrize("widths", [(2, 6), (3, 80)])
def test_components_are_those_of_the_equally_weighted_blocks(widths):
    xs = draw(*widths)
    ours = np.hstack(xs) @ principal_components(xs, 4)
    peer = PCA(4, svd_solver="full").fit_transform(np.hstack([x / x.shape[1] ** 0.5 for x in xs]))
    assert_allclose(ours, peer * np.sign(peer[0] * ours[0]), atol=1e-9)


@pytest.mark.parametrize("p", [1, 20, 80])
def test_a_copy_of_a_block_only_rescales_its_components(p):
    (x,) = draw(p)
    twice = np.hstack([x, x]) @ principal_components([x, x], 5)
    assert_allclose(twice, 2**0.5 * x @ principal_components([x], 5), atol=1e-9)


@pytest.mark.parametrize("p", [3, 80])
def test_null_components_are_dropped(p):
    (x,) = draw(2)
    blank = np.zeros((30, p))
    assert principal_components([x, blank, x], 10).shape == (p + 4, 2)
    assert principal_components([blank], 10).shape == (p, 0)
