"""Expected values are the settings that the data were drawn with."""

import numpy as np
import pytest

from omigauge.model.calibration.effects import deflate
from omigauge.model.calibration.groups import Groups
from omigauge.model.calibration.pilot import Pilot
from omigauge.model.calibration.sharing import canonical
from omigauge.model.calibration.spikes import find_spikes, strength


def standard(x):
    return (x - x.mean(axis=0)) / x.std(axis=0)


def block(rng, factors, width, strengths):
    """Unit noise, and each factor spread evenly over all features."""
    signs = rng.choice([-1, 1], (factors.shape[1], width))
    loadings = signs * np.sqrt(np.array(strengths) / width)[:, None]
    return standard(factors @ loadings + rng.standard_normal((len(factors), width)))


def test_strength_inverts_the_eigenvalue_of_a_spike():
    s, gamma = np.array([2.1, 5, 100]), 4.0
    assert strength((1 + s) * (1 + gamma / s), gamma) == pytest.approx(s)


def test_a_weak_factor_gets_its_true_strength_and_not_its_eigenvalue():
    rng, strengths, reliabilities, correlations = np.random.default_rng(0), [], [], []
    for _ in range(20):
        factor = standard(rng.standard_normal((100, 1)))
        found = find_spikes(block(rng, factor, 600, [6]), Groups.of(None, 100), 0.25)
        strengths.append((found.loadings[:, 0] ** 2 / found.residual).sum())
        reliabilities.append(found.reliability[0])
        correlations.append(np.corrcoef(factor[:, 0], found.scores[:, 0])[0, 1] ** 2)
    assert np.mean(strengths) == pytest.approx(6, rel=0.1)  # the eigenvalue is 14
    assert np.mean(reliabilities) == pytest.approx(np.mean(correlations), abs=0.04)


def test_each_feature_gets_its_own_residual_variance():
    rng, loadings = np.random.default_rng(1), np.linspace(0, 0.9, 40)
    x = rng.standard_normal((2000, 1)) * loadings
    x += rng.standard_normal(x.shape) * np.sqrt(1 - loadings**2)
    found = find_spikes(standard(x), Groups.of(None, 2000), 0.25)
    assert found.count == 1
    assert found.residual == pytest.approx(1 - loadings**2, abs=0.05)


def test_canonical_correlations_lose_what_chance_adds():
    rng, observed = np.random.default_rng(2), []
    for _ in range(30):
        a, b = rng.standard_normal((2, 200, 20))
        b[:, 0] = 0.7 * a[:, 0] + np.sqrt(0.51) * b[:, 0]
        observed.append(np.linalg.svd(np.linalg.qr(a)[0].T @ np.linalg.qr(b)[0])[1])
    corrected = canonical(np.array(observed), 0.1, 0.1).mean(axis=0)
    assert np.mean(observed, axis=0)[0] > 0.75
    assert corrected[0] == pytest.approx(0.7, abs=0.025)
    assert corrected[2:].max() < 0.02


def test_deflating_takes_one_from_each_square_in_all():
    assert deflate(np.array([9, 4, 0.0])) == pytest.approx([7.5, 2.5, 0])
    assert not deflate(np.array([1.5, 0.2])).any()


def test_shared_and_private_factors_are_counted_and_get_their_effects():
    rng = np.random.default_rng(3)
    f = rng.standard_normal((1000, 4))
    xs = {"a": block(rng, f[:, :2], 80, [20, 10]), "b": block(rng, f[:, [0, 2, 3]], 60, [15, 9, 5])}
    y = f @ [0.6, 0.4, 0, 0] + np.sqrt(0.48) * rng.standard_normal(1000)
    pilot = Pilot.of(xs, y, False, None)
    assert pilot.sharing.owners == [None, "a", "b", "b"]
    assert np.abs(pilot.estimate().effects[:4]) == pytest.approx([0.6, 0.4, 0, 0], abs=0.06)


def test_a_binary_outcome_gets_effects_on_the_scale_of_its_liability():
    rng = np.random.default_rng(4)
    f = rng.standard_normal((1200, 1))
    y = 0.7 * f[:, 0] + np.sqrt(0.51) * rng.standard_normal(1200) > 0.8416
    xs = {"a": block(rng, f, 30, [20]), "b": block(rng, f, 30, [20])}
    assert abs(Pilot.of(xs, y * 1.0, True, None).estimate().effects[0]) == pytest.approx(0.7, 0.08)


def test_signal_below_the_noise_of_the_spectrum_is_found_through_the_outcome():
    rng, energies = np.random.default_rng(5), []
    for _ in range(10):
        f = rng.standard_normal((200, 1))
        xs = {"a": block(rng, f, 800, [1.2]), "b": block(rng, f, 50, [0])}
        pilot = Pilot.of(xs, f[:, 0] + 0.5 * rng.standard_normal(200), False, None)
        estimate = pilot.estimate()
        energies.append(np.sum((pilot.loadings("a", estimate) @ estimate.effects) ** 2))
    assert np.mean(energies) == pytest.approx(1.2 * 0.8, rel=0.25)  # ‖Cov(X, y)‖²


def test_copies_of_a_sample_count_as_one_when_they_are_grouped():
    rng, labels = np.random.default_rng(6), np.repeat(np.arange(40), 3)
    fooled = {"grouped": 0, "ungrouped": 0}
    for _ in range(10):
        xs = {name: standard(rng.standard_normal((40, 200))[labels]) for name in "ab"}
        y = rng.standard_normal(40)[labels]
        grouped = Pilot.of(xs, y, False, labels)
        assert grouped.blocks["a"].size == pytest.approx(40)
        fooled["grouped"] += grouped.has_signal
        fooled["ungrouped"] += Pilot.of(xs, y, False, None).has_signal
    assert fooled["grouped"] <= 1
    assert fooled["ungrouped"] >= 9


def test_pilots_with_no_signal_seldom_get_an_effect():
    rng, fooled = np.random.default_rng(7), 0
    for _ in range(40):
        f = rng.standard_normal((80, 3))
        xs = {"a": block(rng, f[:, :2], 150, [20, 8]), "b": block(rng, f[:, 1:], 40, [9, 5])}
        fooled += Pilot.of(xs, rng.standard_normal(80), False, None).estimate().effects.any()
    assert fooled <= 3


@pytest.mark.parametrize("copies", [1, 3])
def test_resamples_vary_as_much_as_r2_does_between_pilots_of_so_many_groups(copies):
    rng, labels = np.random.default_rng(8), np.repeat(np.arange(200), copies)
    x = rng.standard_normal((200, 2))
    y = x.sum(axis=1) + np.sqrt(2) * rng.standard_normal(200)
    xs = {"a": standard(x[labels, :1]), "b": standard(x[labels, 1:])}
    explained = [1 - r.noise for r in Pilot.of(xs, y[labels], False, labels).resamples(200, 0)]
    # Var R² = 4R²(1 − R²)² / n
    assert np.std(explained) == pytest.approx(np.sqrt(4 * 0.5**3 / 200), rel=0.25)
