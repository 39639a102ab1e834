import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from scipy.optimize import nnls
from studies import block, draw, oracle_of, pick, run, source, two_blocks

import omigauge
from omigauge.model import discrimination
from omigauge.model.covariance import moments
from omigauge.model.oracle import Oracle, reliability

EXACT = {"abs": 1e-9}


@pytest.mark.parametrize(
    ("effect", "signal", "noise", "slope"),
    [(2, 1, 0.25, 1.6), (2, 1, 4, 0.4), (3, 1, 1, 1.5), (2 * 2**0.5, 2, 0.5, 1.6)],
)
def test_noise_attenuates_a_slope_by_snr_over_one_plus_snr(effect, signal, noise, slope):
    blocks = {"x": block(1, {"u": 1}, signal=signal, noise=noise)}
    result = omigauge.oracle(
        {"n_train": 10, "factors": {"u": {"effect": effect}}, "blocks": blocks}
    )
    assert result.blocks.largest_slope[0] == approx(slope, **EXACT)
    assert result.oracle.snr_x[0] == approx(signal / noise, **EXACT)
    assert result.blocks.block_reliability[0] == approx(signal / (signal + noise), **EXACT)


@pytest.mark.parametrize(
    ("rna", "protein", "mse"), [(0.25, 0.25, 0.9), (0.25, 4, 1.5), (4, 0.25, 1.5), (4, 4, 2.1)]
)
def test_the_best_mse_under_unequal_noise_is_known(rna, protein, mse):
    oracle = oracle_of("unequal-noise", rna_noise=rna, protein_noise=protein)
    assert oracle.best(["rna", "protein"]).mse == approx(mse, **EXACT)


def test_averaging_with_a_noisy_block_is_worse_than_the_clean_block_alone():
    oracle = oracle_of("unequal-noise", rna_noise=0.25, protein_noise=4)
    slopes = oracle.slopes(["rna", "protein"])
    assert [slopes["rna"][0], slopes["protein"][0]] == approx([0.8, 0.2], **EXACT)
    assert oracle.best(["rna"]).mse == approx(1.7, **EXACT)
    assert oracle.average(["rna", "protein"]).mse == approx(1.75, **EXACT)


@pytest.mark.parametrize("q", [0, 0.25, 0.5, 0.75, 0.95, 0.99, 1])
def test_redundant_blocks_follow_their_closed_forms(q):
    oracle, both, k = oracle_of("redundancy", q=q), ["rna", "protein"], 0.5
    assert oracle.correlation(*both) == approx(q, **EXACT)
    assert oracle.best(["rna"]).r2 == approx(k * q, **EXACT)
    assert oracle.best(both).r2 == approx(2 * k * q / (1 + q), **EXACT)
    assert oracle.unique("protein") == approx(k * q * (1 - q) / (1 + q), **EXACT)
    assert oracle.shapley("rna") == approx(k * q / (1 + q), **EXACT)
    assert oracle.average(both).r2 == approx(k * q * (3 - q) / 2, **EXACT)
    assert oracle.average(both).corr2 == approx(2 * k * q / (1 + q), **EXACT)


def test_loadings_scale_the_correlation_of_features_and_keep_their_variance():
    study = two_blocks(block(1, {"u": 0.6}, 0.9, noise=0), block(1, {"u": 0.6}, -0.5, noise=0))
    a, b = oracle_of(study).moments.blocks.values()
    assert [a.sd[0], b.sd[0]] == approx([1, 1], **EXACT)
    assert (a.weights @ b.weights.T)[0, 0] == approx(0.6 * 0.9 * -0.5, **EXACT)


@pytest.mark.parametrize(("q", "r"), [(0.8, 0), (0.4, 0.4), (0, 0.8)])
def test_shared_nuisance_correlates_blocks_without_making_them_redundant(q, r):
    oracle = oracle_of("shared-nuisance", q=q)
    assert oracle.correlation("rna", "protein") == approx(q + r, **EXACT)
    assert oracle.best(["rna"]).r2 == approx(q / 2, **EXACT)
    assert oracle.best(["rna", "protein"]).r2 == approx(q / (1 + q + r), **EXACT)


def test_a_block_of_nuisance_predicts_nothing_and_still_adds():
    study = two_blocks(block(1, {"u": 0.5, "v": 0.5}, noise=0), block(1, {"v": 1}, noise=0))
    oracle = oracle_of(study | {"factors": {"u": {"effect": 1}, "v": {}}})
    assert oracle.best(["b"]).r2 == approx(0, **EXACT)
    assert oracle.unique("b") == approx(0.25, **EXACT)
    assert oracle.overlap(["a", "b"]) == approx(-0.25, **EXACT)


def test_independent_errors_average_out_across_features():
    scenario = source(two_blocks(block(9, {"u": 1}, noise=3))).scenario
    oracles = Oracle(moments(scenario)), Oracle(moments(scenario, error_free=True))
    assert reliability(*oracles, "a") == approx(9 / 12, **EXACT)


def test_least_squares_pays_the_known_price_of_estimation(tmp_path):
    n, p = 30, 7
    result = run(two_blocks(n_train=n, replicates=400, strategies=["concat:ols"]), tmp_path)
    best = pick(result.oracle, predictor="best", blocks="a+b").mse
    for metric in ("mse", "mse_exact"):
        row = pick(result.summary, strategy="concat:ols", metric=metric)
        assert row["mean"] == approx(best * (n + 1) * (n - 2) / (n * (n - p - 2)), abs=3 * row.mcse)


def random_study(rng):
    """Often singular: no noise, loadings of 1, shares that add to 1 and duplicate blocks."""
    copies = int(rng.integers(1, 4))
    factors = {f: {"effect": rng.choice([0, rng.normal()]), "copies": copies} for f in "uvw"}

    def score():
        shares = rng.dirichlet(np.ones(2)) * rng.choice([1, rng.random()])
        return {
            "shares": dict(zip(rng.choice(list("uvw"), 2, replace=False), shares, strict=True)),
            "loading": rng.choice([1, -1, rng.uniform(-1, 1)], rng.integers(1, 3)),
            "features": rng.integers(1, 5),
        }

    def random_block():
        scores = [score() for _ in range(rng.integers(0, 3))]
        return {
            "features": sum(s["features"] for s in scores) + rng.integers(not scores, 3),
            "signal": rng.uniform(0.2, 5),
            "noise": rng.choice([0, rng.uniform(0.1, 3)]),
            "scores": scores,
        }

    blocks = {name: random_block() for name in "abc"[: rng.integers(1, 4)]}
    if rng.random() < 0.3:
        blocks["copy"] = blocks["a"]
    return {"n_train": 10, "factors": factors, "blocks": blocks}


def dense_moments(study):
    """Σ and c, a feature at a time, straight from the model's equations."""
    features = []
    for name, settings in study["blocks"].items():
        read = [(i, s, j) for i, s in enumerate(settings["scores"]) for j in range(s["features"])]
        for k in range(settings["features"]):
            terms, loading = {}, 0
            if k < len(read):
                i, score, j = read[k]
                copy = j % study["factors"]["u"]["copies"]
                loading = score["loading"][j % len(score["loading"])]
                terms = {(f, copy): loading * share**0.5 for f, share in score["shares"].items()}
                rest = round(1 - sum(score["shares"].values()), 13)
                terms[name, i, copy] = loading * abs(rest) ** 0.5
            terms["H", name, k] = (1 - loading**2) ** 0.5
            terms = {key: settings["signal"] ** 0.5 * value for key, value in terms.items()}
            features.append((name, terms | {("E", name, k): settings["noise"] ** 0.5}))
    sigma = [[sum(a[k] * b.get(k, 0) for k in a) for _, b in features] for _, a in features]
    effects = {f: settings["effect"] for f, settings in study["factors"].items()}
    c = [sum(effects[k[0]] * v for k, v in a.items() if len(k) == 2) for _, a in features]
    variance = 1 + sum(s["copies"] * s["effect"] ** 2 for s in study["factors"].values())
    return np.array(sigma), np.array(c), variance, np.array([name for name, _ in features])


@pytest.mark.parametrize("seed", range(60))
def test_the_oracle_equals_a_dense_pseudo_inverse(seed):
    rng = np.random.default_rng(seed)
    study = random_study(rng)
    sigma, c, variance, owner = dense_moments(study)
    oracle = oracle_of(study)

    def best(names):
        rows, w = np.isin(owner, names), np.zeros(len(c))
        w[rows] = np.linalg.pinv(sigma[np.ix_(rows, rows)], 1e-11, hermitian=True) @ c[rows]
        return w

    def risk(w):
        return variance - 2 * w @ c + w @ sigma @ w

    for names in oracle.subsets():
        w, singles = best(names), np.array([best([name]) for name in names])
        assert oracle.best(names).mse == approx(risk(w), abs=1e-8)
        slopes = np.concatenate(list(oracle.slopes(names).values()))
        assert slopes == approx(w[np.isin(owner, names)], abs=1e-6)
        assert oracle.average(names).mse == approx(risk(singles.mean(axis=0)), abs=1e-8)
        values, vectors = np.linalg.eigh(sigma)
        root = np.sqrt(np.maximum(values, 0))[:, None] * vectors.T
        weights = nnls(root @ singles.T, root @ best(oracle.names))[0]
        assert oracle.stack(names).mse == approx(risk(weights @ singles), abs=1e-8)
    w = rng.normal(size=len(c))
    coefs = {name: w[owner == name] for name in oracle.names}
    assert oracle.moments.exact(0.3, coefs)[0] == approx(risk(w) + 0.09, rel=1e-10)
    assert sum(map(oracle.shapley, oracle.names)) == approx(oracle.best(oracle.names).r2, **EXACT)


def test_many_blocks_list_the_singles_the_all_but_ones_and_the_whole():
    blocks = {f"b{i}": block(1, {"u": 1}, noise=1) for i in range(12)}
    table = omigauge.oracle(two_blocks(blocks=blocks)).oracle.query("predictor == 'best'")
    sizes = table.blocks.str.count(r"\+") + 1
    assert sizes.value_counts().to_dict() == {1: 12, 11: 12, 12: 1}
    assert table.r2.to_numpy() == approx((sizes / (sizes + 1) / 3).to_numpy(), **EXACT)


SHIFTED = {"batch_variance": 1}
EXACT_COMPLICATIONS = {
    "unequal features": two_blocks({"noise_spread": 1.5}),
    "modules": two_blocks({"modules": 2, "module_error": 0.7}),
    "shared errors": two_blocks({"shared_error": 0.6}, {"shared_error": 0.9}),
    "heavy tails": two_blocks(
        {"error_df": 6},
        factors={"u": {"effect": 1, "df": 7}, "v": {"effect": 1}},
        outcome={"df": 6},
    ),
    "outliers": two_blocks({"outliers": 0.1, "outlier_scale": 3}),
    "batches": two_blocks(SHIFTED, SHIFTED),
    "confounded batches": two_blocks(SHIFTED, SHIFTED, batches={"confounding": 0.7, "count": 3}),
    "separate batches": two_blocks(SHIFTED, SHIFTED, batches={"confounding": 0.7, "shared": False}),
    "new batches": two_blocks(SHIFTED, batches={"confounding": 0.7, "new": True}),
    "interaction": two_blocks(outcome={"interactions": [{"factors": ["u", "v"]}]}),
    "threshold": two_blocks(
        factors={"u": {"effect": 0.5, "df": 6}, "v": {}},
        outcome={"thresholds": [{"factor": f, "above": 0.5, "effect": 2} for f in "uv"]},
    ),
}


@pytest.mark.parametrize("name", EXACT_COMPLICATIONS)
def test_each_exact_oracle_agrees_with_least_squares_on_a_very_large_sample(name):
    study = EXACT_COMPLICATIONS[name] | {"n_test": 200_000}
    assert source(study).scenario.basis in ("exact", "linear")
    data, oracle = draw(study, "test"), oracle_of(study)
    x = np.column_stack([np.ones(200_000), data["a"], data["b"]])
    fitted = np.linalg.lstsq(x, data["y"])[0]
    squares = (data["y"] - x @ fitted) ** 2
    assert oracle.best(["a", "b"]).mse == approx(squares.mean(), abs=4 * squares.std() / 447)
    assert np.concatenate([*oracle.slopes(["a", "b"]).values()]) == approx(fitted[1:], abs=0.015)
    # The exact risk holds for any predictor, here a poor one.
    squares = (data["y"] - x @ (fitted + 0.2)) ** 2
    poor = oracle.moments.exact(fitted[0] + 0.2, {"a": fitted[1:5] + 0.2, "b": fitted[5:] + 0.2})
    assert poor[0] == approx(squares.mean(), abs=4 * squares.std() / 447)


@pytest.mark.parametrize("change", [{"assay": "counts"}, {"missing": 0.1}, {"undetected": 0.2}])
def test_an_oracle_that_is_not_exact_says_so_and_scores_are_held_out(change, tmp_path):
    result = run(two_blocks(change), tmp_path)
    assert set(result.oracle.basis) == {"gaussian"}
    assert set(result.verdicts.metric) == {"r2"}


@pytest.mark.parametrize("rho", [0, 0.3, 0.8, 0.999, 1])
def test_auc_at_even_prevalence_follows_the_arcsine_law(rho):
    expected = 0.5 + 2 / np.pi * np.arcsin(rho / np.sqrt(2))
    assert discrimination.auc(rho, 0.5) == approx(expected, **EXACT)


def test_one_noiseless_feature_has_the_known_concordance():
    blocks = {"x": block(1, {"u": 1})}
    study = two_blocks(blocks=blocks, factors={"u": {"effect": 1}}, outcome={"type": "survival"})
    assert omigauge.oracle(study).oracle.concordance[0] == approx(0.7252, abs=5e-5)


@pytest.mark.parametrize(
    ("outcome", "metric"),
    [
        ({"type": "binary", "prevalence": 0.2}, "auc"),
        ({"type": "survival", "censoring": 0.7}, "concordance"),
    ],
)
def test_a_large_training_set_reaches_the_oracle(outcome, metric, tmp_path):
    sizes = {"n_train": 4000, "n_test": 60_000, "replicates": 2, "folds": 3}
    result = run(two_blocks(outcome=outcome, strategies=["concat:ridge"], **sizes), tmp_path)
    for blocks, strategy in (("a+b", "concat:ridge"), ("a", "a:ridge")):
        best = pick(result.oracle, predictor="best", blocks=blocks)[metric]
        fitted = pick(result.summary, strategy=strategy, metric=metric)["mean"]
        assert fitted == approx(best, abs=0.005)
    assert result.checks.passed.all()
