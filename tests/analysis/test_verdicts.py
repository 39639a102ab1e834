import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from scipy import stats
from studies import block, pick, run, two_blocks

from omigauge.analysis.estimates import Estimate, estimate
from omigauge.analysis.scores import Scores
from omigauge.analysis.verdicts import judge, rides_on, verdict


def interval(low, high):
    return Estimate((low + high) / 2, 1, 10**6, (high - low) / 2 / 1.96)


UP, DOWN, WIDE, ZERO = interval(0.02, 0.04), interval(-0.04, -0.02), interval(-1, 1), interval(0, 0)


@pytest.mark.parametrize(
    ("best", "other", "guard", "expected"),
    [
        (interval(0.001, 0.004), UP, UP, "ties"),
        (interval(-0.004, -0.001), UP, UP, "ties"),
        (UP, UP, UP, "gains"),
        (UP, UP, ZERO, "rescales"),
        (UP, UP, interval(1e-14, 2e-14), "rescales"),
        (UP, UP, DOWN, "rescales"),
        (UP, UP, WIDE, "unclear"),
        (UP, WIDE, UP, "unclear"),
        (UP, UP, estimate(np.zeros(0)), "unclear"),
        (DOWN, UP, UP, "loses"),
        (WIDE, UP, UP, "unclear"),
    ],
)
def test_verdicts_follow_their_table(best, other, guard, expected):
    assert verdict(best, [best, other], [UP, guard], 0.005) == expected


def test_an_interval_is_students_and_overlapping_splits_widen_it():
    values = np.random.default_rng(0).normal(size=12)
    found = estimate(np.r_[values, np.nan])
    assert (found.low, found.high) == approx(stats.ttest_1samp(values, 0).confidence_interval())
    assert estimate(values, 0.25).mcse ** 2 == approx((1 / 12 + 0.25) * values.var(ddof=1))


def test_a_strategy_does_not_ride_on_a_block_by_chance():
    assert rides_on({"a": UP, "b": ZERO}, 0.005) == "a"
    assert rides_on({"a": interval(-0.1, 0.2), "b": ZERO}, 0.005) == ""
    assert rides_on({"a": UP, "b": interval(-0.1, 0.2)}, 0.005) == ""


@pytest.mark.parametrize("failures", [0, 3])
def test_the_replicates_needed_are_the_fewest_whose_interval_would_clear_0(failures):
    def scores(values):
        return Scores(np.ones(len(values), bool), np.isnan(values), {}, {"auc": values})

    gains = np.r_[-0.08, 0.02, 0.12, [np.nan] * failures]  # mean 0.02, deviation 0.1
    fewest = next(n for n in range(2, 999) if stats.t.ppf(0.975, n - 1) * 0.1 / n**0.5 <= 0.02)
    comparison = {"strategy": "s", "entry": "s", "rivals": ["b"], "guards": [], "optional": []}
    both = {"s": scores(gains), "b": scores(np.zeros(len(gains)))}
    row = judge(comparison, both, "auc", 0.005, 0, None)
    assert row["replicates_needed"] == fewest * len(gains) / 3


@pytest.fixture(scope="module")
def unequal(tmp_path_factory):
    return run("unequal-noise", tmp_path_factory.mktemp("unequal"))


def test_beside_a_noisy_block_weighing_gains_and_averaging_loses(unequal):
    def row(rule):
        return pick(unequal.verdicts, rna_noise=0.25, protein_noise=4, strategy=f"{rule}:ridge")

    for rule, called, gain in [
        ("concat", "gains", 0.07),
        ("stack", "gains", 0.07),
        ("average", "loses", -0.03),
    ]:
        assert (row(rule).verdict, row(rule).baseline) == (called, "rna:ridge")
        assert row(rule).gain == approx(gain, abs=0.01)
        assert row(rule).oracle_gain == approx(0.08)
    assert row("select").verdict != "gains"
    assert row("select").gain == approx(0, abs=0.01)
    assert (row("select").rides_on, row("concat").rides_on) == ("rna", "")
    assert unequal.checks.passed.all()


def test_reliance_response_and_the_split_of_the_error_follow_theory(unequal):
    cell = {"rna_noise": 0.25, "protein_noise": 4}
    # Shuffling a block costs twice the variance that it explains.
    reliance = pick(unequal.reliance, **cell, strategy="concat:ridge", block="rna")
    assert reliance["mean"] == approx(2 * 0.32, abs=0.03)
    response = pick(unequal.response, **cell, strategy="concat:ridge", block="protein")
    assert response["mean"] == approx(0.08 - 0.32, abs=0.015)
    split = pick(unequal.error_split, **cell, strategy="average:ridge")
    assert split[["from_outcome", "from_unseen", "from_rule"]].tolist() == approx([0.5, 1, 0.25])
    assert 0 < split.from_estimation < 0.1


def test_collinearity_spreads_coefficients_and_not_predictions(tmp_path):
    n, q, twin = 100, 0.99, block(1, {"u": 0.99}, noise=0)
    study = two_blocks(twin, twin, factors={"u": {"effect": 1}}, strategies=["concat:ols"])
    result = run(study | {"n_train": n, "replicates": 300}, tmp_path)
    residual = 2 - 2 * q / (1 + q)
    row = pick(result.spread, strategy="concat:ols")
    assert row.prediction_spread == approx(np.sqrt(2 * residual / (n - 4)), rel=0.1)
    assert row.coefficient_spread == approx(np.sqrt(2 * residual / (n - 4) / (1 - q**2)), rel=0.1)


def test_an_unclear_verdict_says_how_many_replicates_would_settle_it(tmp_path):
    rows = run(two_blocks(b={"noise": 12}, replicates=3), tmp_path).verdicts
    unclear = rows[rows.verdict == "unclear"]
    assert len(unclear)
    assert (unclear.replicates_needed > 3).all()


RULES = [f"{rule}:ridge" for rule in ("concat", "average", "stack", "select", "shared")]
COPY = block(30, {"u": 1}, noise=0)
HOPELESS = {
    "pure noise": two_blocks(b={"scores": [], "features": 20}, strategies=[*RULES, "stack:lasso"]),
    "an exact copy": two_blocks(
        COPY, COPY, factors={"u": {"effect": 0.3, "copies": 30}}, n_train=25, strategies=RULES
    ),
    "no signal": two_blocks(
        factors={"u": {}, "v": {}}, n_train=30, strategies=[*RULES, "concat:ols"]
    ),
    "binary": two_blocks(b={"scores": []}, outcome={"type": "binary"}, strategies=RULES[:4]),
    "survival": two_blocks(b={"scores": []}, outcome={"type": "survival"}, strategies=RULES[:4]),
}


@pytest.mark.parametrize("name", HOPELESS)
def test_a_block_that_cannot_help_is_seldom_said_to(name, tmp_path):
    """Each seed is an independent study. benchmarks/honesty.py runs the large trial."""
    changes = {"seed": "study", "grid": {"study": list(range(20))}, "replicates": 4, "folds": 4}
    verdicts = run(HOPELESS[name] | changes, tmp_path).verdicts
    assert not verdicts.failed.any()
    assert (verdicts.verdict == "gains").groupby(verdicts.strategy).mean().max() <= 0.05


def test_subjects_who_lack_a_block_do_not_make_a_block_of_noise_gain(tmp_path):
    strategies = ["ols", "concat:ridge", "select:ridge", "stack:ridge", "multi-ridge"]
    study = two_blocks({"missing_subjects": 0.8}, block(1), n_train=100, strategies=strategies)
    verdicts = run(study | {"replicates": 60, "n_test": 500}, tmp_path).verdicts
    assert "gains" not in set(verdicts.verdict)


def test_a_rule_that_helps_a_lone_block_rescales_and_does_not_gain(tmp_path):
    study = two_blocks(blocks={"a": block(40, {"u": 1}, 0.5)}, strategies=["shared:ols"])
    assert list(run(study | {"replicates": 10}, tmp_path).verdicts.verdict) == ["rescales"]
