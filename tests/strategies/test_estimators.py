import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import nnls
from sklearn import linear_model
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    ShuffleSplit,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import omigauge as og

BLOCKS = {"a": slice(0, 8), "b": slice(8, 20)}
RULES = [og.Concat, og.Average, og.Stack, og.Select, og.Shared]
JOINT = [og.MultiRidge, og.Cooperative, og.IPFLasso, og.PriorityLasso, og.BlockPLS]
LEARNERS = [og.OLS, og.Ridge, og.Lasso, og.ElasticNet, og.PLS]


@pytest.fixture
def data():
    rng = np.random.default_rng(1)
    z = rng.normal(size=(70, 20)) + 0.5 * rng.normal(size=(70, 1))
    y = z[:, [0, 1, 8, 9]] @ [1, -1, 1, 0.5] + rng.normal(size=70)
    return z * rng.uniform(0.1, 10, 20) + 5, y + 3


def standardise(x):
    return (x - x.mean(axis=0)) / x.std(axis=0)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        *(kind() for kind in LEARNERS + RULES + JOINT),
        og.Ridge(family="binomial"),
        og.Lasso(family="multinomial", penalty=0.01),
        og.Stack(family="multinomial", cv=2),
    ],
    ids=repr,
)
def test_estimators_pass_scikit_learns_checks(estimator):
    results = check_estimator(estimator, on_fail=None)
    assert not [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"]


@pytest.mark.parametrize("index", range(12))
def test_fits_match_glmnet_and_multiview(index, shared):
    fit = json.loads((shared / "reference/fits.json").read_text())["fits"][index]
    x, outcomes = (
        pd.read_csv(shared / f"reference/{name}.csv") for name in ("features", "outcomes")
    )
    family = fit["family"]
    y = outcomes[["event", "time"]].to_records(index=False) if family == "cox" else outcomes[family]
    model = og.Lasso(fit["penalty"], family=family)
    if fit["method"] == "cooperative":
        blocks = {name: list(x.filter(regex=f"^{name}")) for name in "ab"}
        model = og.Cooperative(blocks, rho=fit["rho"], penalty=fit["penalty"])
    sd, tolerance = x.std(ddof=0).to_numpy(), 1e-4 if family == "gaussian" else 1e-3
    assert_allclose(model.fit(x, y).coef_ * sd, np.array(fit["coef"]) * sd, atol=tolerance)
    assert_allclose(model.intercept_, fit["intercept"], atol=100 * tolerance)


def test_ridge_has_the_stated_scale_and_coefficients_on_the_scale_of_the_input(data):
    x, y = data
    peer = make_pipeline(StandardScaler(), linear_model.Ridge(70 * 0.3)).fit(x, y)
    model = og.Ridge(penalty=0.3).fit(x, y)
    assert_allclose(x @ model.coef_ + model.intercept_, peer.predict(x))


def test_ols_takes_the_least_norm_when_columns_repeat(data):
    x, y = data
    model = og.OLS().fit(np.hstack([x, x]), y)
    assert_allclose(model.coef_, np.tile(linear_model.LinearRegression().fit(x, y).coef_ / 2, 2))


def slow_singles(x, y):
    """Each block's ridge at its tuned penalty, and its out-of-fold predictions."""
    fits, oof = [], []
    for columns in BLOCKS.values():
        fits.append(og.Ridge(cv=10).fit(x[:, columns], y))
        peer = linear_model.Ridge(63 * fits[-1].penalty_)
        oof.append(cross_val_predict(peer, standardise(x[:, columns]), y, cv=10))
    whole = [fit.predict(x[:, columns]) for fit, columns in zip(fits, BLOCKS.values(), strict=True)]
    return np.array(whole), np.array(oof)


def test_late_rules_equal_their_definitions(data):
    x, y = data
    whole, oof = slow_singles(x, y)
    weights = nnls((oof - y.mean()).T, y - y.mean())[0]
    expected = {
        og.Average: whole.mean(axis=0),
        og.Stack: y.mean() + weights @ (whole - y.mean()),
        og.Select: whole[((oof - y) ** 2).sum(axis=1).argmin()],
    }
    for rule, predictions in expected.items():
        model = rule("ridge", BLOCKS, cv=10).fit(x, y)
        assert_allclose(model.predict(x), predictions)
        assert_allclose(x @ model.coef_ + model.intercept_, predictions)


def test_shared_is_the_learner_on_components_of_equally_weighted_blocks(data):
    x, y = data
    scores = PCA(3).fit_transform(standardise(x) / np.sqrt(np.repeat([8, 12], [8, 12])))
    model = og.Shared("ols", BLOCKS, components=3).fit(x, y)
    assert_allclose(
        model.predict(x), linear_model.LinearRegression().fit(scores, y).predict(scores)
    )


def test_late_rules_predict_from_the_blocks_that_a_subject_has(data):
    x, y = data
    lacking = x.copy()
    lacking[:20, BLOCKS["b"]] = np.nan
    learner = og.Ridge(penalty=0.2)
    a = clone(learner).fit(x[:, :8], y).predict(x[:, :8])
    b = clone(learner).fit(x[20:, 8:], y[20:]).predict(x[20:, 8:])
    predictions = og.Average(learner, BLOCKS).fit(lacking, y).predict(lacking)
    assert_allclose(predictions, np.r_[a[:20], (a[20:] + b) / 2])


def test_missing_values_take_the_training_mean(data):
    x, y = data
    holed, filled = x.copy(), x.copy()
    holed[:9, 0], filled[:9, 0] = np.nan, x[9:, 0].mean()
    assert_allclose(
        og.Ridge().fit(holed, y).predict(holed), og.Ridge().fit(filled, y).predict(filled)
    )


@pytest.mark.parametrize(
    ("method", "learner"),
    list(zip(JOINT, [og.Ridge, og.Lasso, og.Lasso, og.Lasso, og.PLS], strict=True)),
)
def test_a_joint_method_on_one_block_is_its_learner(method, learner, data):
    assert_allclose(method().fit(*data).coef_, learner().fit(*data).coef_, atol=1e-9)


def test_equal_penalties_give_the_learner_on_the_concatenation(data):
    lasso = og.Lasso().fit(*data).coef_
    assert_allclose(og.Cooperative(BLOCKS, rho=0).fit(*data).coef_, lasso)
    assert_allclose(og.IPFLasso(BLOCKS, factors=[1, 1]).fit(*data).coef_, lasso, atol=1e-6)
    ridge = og.Ridge(0.4).fit(*data).coef_
    assert_allclose(og.MultiRidge(BLOCKS, penalty=[0.4, 0.4]).fit(*data).coef_, ridge)


def slow_lasso(x, y, penalty):
    return linear_model.Lasso(penalty, tol=1e-12, max_iter=100_000).fit(x, y)


def test_ipf_lasso_is_the_lasso_on_rescaled_blocks(data):
    x, y = data
    scaled = standardise(x) / np.repeat([1, 3], [8, 12])
    model = og.IPFLasso(BLOCKS, factors={"b": 3, "a": 1}, penalty=0.05).fit(x, y)
    assert_allclose(model.predict(x), slow_lasso(scaled, y, 0.05).predict(scaled), atol=1e-3)


def test_ipf_lasso_raises_the_penalty_of_a_useless_block(data):
    x, y = data
    wide = np.hstack([x[:, [0, 1, 8, 9]], np.random.default_rng(0).normal(size=(70, 200))])
    factors = og.IPFLasso({"useful": slice(0, 4), "noise": slice(4, None)}).fit(wide, y).factors_
    assert factors[1] > factors[0]


def test_priority_lasso_offsets_each_block_by_out_of_fold_predictions(data):
    x, y = data
    a, b = standardise(x[:, :8]), standardise(x[:, 8:])
    first = slow_lasso(b, y, 0.1)
    second = slow_lasso(a, y - cross_val_predict(first, b, y, cv=5), 0.1)
    model = og.PriorityLasso(BLOCKS, order=["b", "a"], penalty=0.1, cv=5).fit(x, y)
    assert_allclose(model.predict(x), first.predict(b) + second.predict(a), atol=1e-3)


def test_a_forest_on_one_block_predicts_as_scikit_learns_does():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 6))
    y = np.sin(2 * x[:, 0]) + x[:, 1] + 0.3 * rng.normal(size=500)
    peer = RandomForestRegressor(200, max_features=2, min_samples_leaf=3, random_state=0)
    ours, theirs = (m.fit(x[:300], y[:300]).predict(x[300:]) for m in (og.Concat("forest"), peer))
    assert np.mean((ours - theirs) ** 2) < 0.01 * y.var()


def test_a_forest_does_not_let_a_wide_block_drown_a_narrow_one():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 5020)).astype(np.float32)
    y = 2 * x[:, 0] + 0.3 * rng.normal(size=300)
    ours = og.Concat("forest", {"narrow": slice(0, 20), "wide": slice(20, None)})
    plain = og.Concat("forest")
    by_block, drowned = (m.fit(x[:120], y[:120]).score(x[120:], y[120:]) for m in (ours, plain))
    assert by_block > 0.35 > 0.15 > drowned


@pytest.mark.parametrize("learner", ["ridge", "lasso", "elastic-net", "pls", "boosting"])
@pytest.mark.parametrize("classes", [2, 3])
def test_labels_may_be_strings(learner, classes, data):
    x, y = data
    labels = np.array(["low", "mid", "top"])[pd.qcut(y, classes, labels=False)]
    family = "binomial" if classes == 2 else "multinomial"
    model = og.Stack(learner, BLOCKS, family=family, cv=2).fit(x, labels)
    assert_allclose(model.predict_proba(x).sum(axis=1), 1)
    assert np.mean(model.predict(x) == labels) > 1 / classes + 0.1


@pytest.mark.parametrize("kind", [*RULES, og.MultiRidge, og.IPFLasso, og.PriorityLasso])
def test_survival_fits_rank_risk(kind, data):
    x, y = data
    outcome = np.rec.fromarrays([np.arange(70) % 4 > 0, np.exp(-y).round(2)], names="event,time")
    assert cross_val_score(kind(blocks=BLOCKS, family="cox", cv=3), x, outcome, cv=2).mean() > 0.6


def test_any_estimator_is_a_learner_and_the_fit_survives_pickling(data):
    x, y = data
    model = og.Stack(linear_model.LinearRegression(), BLOCKS).fit(x, y)
    assert_allclose(
        pickle.loads(pickle.dumps(model)).predict(x), og.Stack("ols", BLOCKS).fit(x, y).predict(x)
    )


def test_blocks_may_be_slices_positions_or_names(data):
    x, y = data
    frame = pd.DataFrame(x).add_prefix("f")
    spellings = [
        BLOCKS,
        {"a": range(8), "b": np.arange(8, 20)},
        {"a": frame.columns[:8], "b": list(frame.columns[8:])},
        {"a": np.arange(20) < 8, "b": np.arange(20) >= 8},
    ]
    first, *rest = (og.Stack(blocks=blocks).fit(frame, y).coef_ for blocks in spellings)
    for coef in rest:
        assert_allclose(coef, first)


def test_cv_is_as_in_scikit_learn(data):
    x, y = data
    groups = np.arange(70) // 14
    splitters = [5, KFold(5), list(KFold(5).split(x))]
    fits = [og.Stack(blocks=BLOCKS, cv=cv).fit(x, y) for cv in splitters]
    fits.append(og.Stack(blocks=BLOCKS, cv=GroupKFold(5)).fit(x, y, groups))
    for fit in fits:
        assert_allclose(fit.coef_, fits[0].coef_)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (og.Ridge(penalty=-1), "penalty is -1"),
        (og.Ridge(family="poisson"), "family must be one of"),
        (og.Ridge(family="cox"), "structured y"),
        (og.Ridge(cv=ShuffleSplit(3)), "exactly once"),
        (og.Stack(blocks={"a": [0, 99]}), "block 'a'"),
        (og.Stack(blocks={"a": ["nowhere"]}), "block 'a'"),
        (og.Stack("rigde"), "learner must be"),
        (og.MultiRidge(BLOCKS, penalty=[1, 2, 3]), "3 values for 2 blocks"),
        (og.Cooperative(BLOCKS, rho=-1), "rho must be"),
    ],
)
def test_a_bad_setting_is_named(estimator, message, data):
    with pytest.raises(ValueError, match=message):
        estimator.fit(*data)


def test_a_classifier_with_no_probabilities_is_a_learner(data):
    x, y = data
    model = og.Stack(linear_model.RidgeClassifier(), BLOCKS).fit(x, y > 3)
    assert model.score(x, y > 3) > 0.7
