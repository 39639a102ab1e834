import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from pytest import approx  # noqa: PT013
from studies import block, command, pick, two_blocks

import omigauge
from omigauge.memory import Memory
from omigauge.study.real import Cohort, Real

RIDGES = ["concat:ridge", "stack:ridge"]
# Each block's own factor carries 20% of Var Y.
POWERED = two_blocks(
    block(20, {"u": 1}, 0.8, 10, noise=0),
    block(20, {"v": 1}, 0.8, 10, noise=0),
    outcome={"noise": 3},
    n_train=300,
    n_test=2,
)


def compare(blocks, outcome, out, **options):
    defaults = {"strategies": RIDGES, "jobs": 1, "report": False, "quiet": True}
    return omigauge.compare(blocks, outcome, out=out, **defaults | options)


def files(folder, *names, suffix=".csv"):
    return {name: folder / f"{name}{suffix}" for name in names}, folder / "outcome.csv"


def mean(result, strategy, metric):
    return pick(result.summary, strategy=strategy, metric=metric)["mean"]


def test_a_real_gain_is_found_in_most_data_sets(tmp_path):
    called = []
    for replicate in range(10):
        data = omigauge.simulate(POWERED, replicate=replicate)
        called.append(compare(data.train, data.train_outcome, tmp_path).verdicts.verdict == "gains")
    assert (np.mean(called, axis=0) >= 0.8).all()


def test_options_may_be_taken_from_a_dataframe(tmp_path):
    rna = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 3)), columns=list("abc"))
    ill = rna["a"] > 0
    options = {"positive": ill.max(), "exclude": rna.columns[:1], "seed": np.int64(1)}
    compare({"x": rna, "y": -rna}, ill, tmp_path, strategies=RIDGES[:1], splits=5, **options)
    recorded = "".join(path.read_text() for path in tmp_path.glob("*.json"))
    assert "--seed 1 --positive True --exclude a " in recorded


def test_a_permuted_outcome_scores_at_chance_and_gains_nothing(tmp_path):
    data, rng = omigauge.simulate(POWERED | {"n_train": 80}), np.random.default_rng(0)
    scores, verdicts = [], []
    for _ in range(20):
        y = pd.Series(rng.permutation(["case", "control"] * 40), data.train_outcome.index, name="y")
        result = compare(data.train, y, tmp_path, splits=5)
        scores.append(mean(result, "concat:ridge", "auc"))
        verdicts += list(result.verdicts.verdict)
    assert np.mean(scores) == approx(0.5, abs=3 * np.std(scores) / np.sqrt(20))
    assert verdicts.count("gains") <= 2


def test_a_group_never_spans_two_folds_inner_or_outer():
    rng = np.random.default_rng(0)
    groups = rng.integers(30, size=100)
    values = {"a": groups[:, None].astype(float)}
    cohort = Cohort(
        values, {"a": ["group"]}, rng.integers(2, size=100) * 1.0, "binomial", groups, 0
    )
    held = []
    for replicate in range(10):
        train, test = cohort.rows(replicate)
        assert not set(groups[train]) & set(groups[test])
        problem = Real(cohort).split(replicate, Memory()).problem
        inner = pd.Series(problem.folds).groupby(problem.blocks["a"].values()[:, 0])
        assert (inner.nunique() == 1).all()
        held.append(test)
    assert sorted(np.concatenate(held[:5])) == list(range(100))
    assert {frozenset(rows) for rows in held[:5]} != {frozenset(rows) for rows in held[5:]}


def test_shuffling_rows_changes_nothing(tmp_path):
    data = omigauge.simulate(two_blocks())
    shuffled = {
        name: x.sample(frac=1, random_state=i) for i, (name, x) in enumerate(data.train.items())
    }
    first = compare(data.train, data.train_outcome, tmp_path / "a")
    second = compare(shuffled, data.train_outcome[::-1], tmp_path / "b")
    for name in ("verdicts", "summary", "predictions"):
        assert_frame_equal(first[name], second[name], check_exact=True)


def test_predictions_selection_additions_and_stress_agree_with_the_scores(tmp_path):
    study = two_blocks(n_train=150)
    study["blocks"]["clinic"] = block(3)
    data = omigauge.simulate(study)
    options = {"strategies": ["concat:lasso", "average:ridge"], "clinical": "clinic", "splits": 10}
    result = compare(data.train, data.train_outcome, tmp_path, stress=True, **options)
    plain = {"stressed": "(none)", "strategy": "concat:lasso"}

    own = result.predictions.query("strategy == 'concat:lasso'")
    assert own.sample_id.value_counts().eq(2).all()
    assert own.outcome.to_numpy() == approx(data.train_outcome.outcome[own.sample_id].to_numpy())
    r2 = 1 - np.mean((own.outcome - own.prediction) ** 2) / data.train_outcome.outcome.var(ddof=0)
    assert pick(result.summary, **plain, metric="r2")["mean"] == approx(r2)

    often = result.selection.query("strategy == 'concat:lasso'").groupby("block").selected.sum()
    assert often["a"] / 4 > often.get("clinic", 0) / 3
    assert not result.selection.strategy.str.contains("ridge").any()

    assert pick(result.additions, **plain, added="a+b", added_to="clinic").verdict == "gains"
    assert pick(result.additions, **plain, added="clinic").verdict != "gains"
    change = result.response.query("strategy == 'concat:lasso'").set_index(["block", "to_noise"])[
        "mean"
    ]
    assert change["a", 4] < change["a", 0.25] < 0
    assert abs(change["clinic", 4]) < 0.02


def test_one_wild_held_out_value_is_clipped(tmp_path):
    data = omigauge.simulate(two_blocks(n_train=100))
    data.train["a"].iloc[0, 0] = 1e6
    assert mean(compare(data.train, data.train_outcome, tmp_path), "concat:ridge", "r2") > 0.1


def test_the_command_reads_what_simulate_writes_and_its_run_can_be_replayed(tmp_path):
    omigauge.simulate(
        two_blocks({"assay": "counts"}, outcome={"type": "binary"}), tmp_path / "data"
    )
    blocks = ["--block", "a=data/train/a.csv", "--block", "b=data/train/b.csv"]
    arguments = ["compare", *blocks, "--outcome", "data/train/outcome.csv", "--column", "outcome"]
    done = command(
        *arguments, "--strategy", "stack:ridge", "--splits", 5, "--jobs", 1, cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
    assert "Counts, prepared as" in done.stdout
    assert max(map(len, done.stdout.splitlines())) <= 100
    out = tmp_path / "runs/compare-outcome"
    result = omigauge.report(out)
    again = command(*result.about.command.split()[1:], cwd=tmp_path)
    assert " 0 to do" in again.stderr
    stored = pick(result.rows(), strategy="stack:ridge", replicate=3)
    assert omigauge.replay(out, strategy="stack:ridge", replicate=3).auc[0] == stored.auc
    assert command(*arguments, "--precision", 0.01, cwd=tmp_path).returncode == 2


def test_too_few_cases_for_five_folds_are_refused(tmp_path):
    data = omigauge.simulate(two_blocks())
    y = pd.Series(["rare"] * 3 + ["common"] * 57, data.train_outcome.index, name="y")
    with pytest.raises(omigauge.InputError, match='3 samples of class "rare"'):
        compare(data.train, y, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_labor_onset_shows_no_gain_over_proteomics(shared, tmp_path):
    inputs = files(shared / "data/labor_onset", "cytof", "proteomics", suffix=".csv.gz")
    result = compare(*inputs, tmp_path, column="days_to_labor", groups="subject_id")
    found = [mean(result, f"{name}:ridge", "r2") for name in ("cytof", "proteomics", "concat")]
    assert found == approx([0.44, 0.63, 0.64], abs=0.05)
    assert "gains" not in set(result.verdicts.verdict)


def test_her2_leaves_no_room_to_gain(shared, tmp_path):
    inputs = files(shared / "data/breast_tcga", "mrna", "mirna", "protein")
    result = compare(*inputs, tmp_path, column="subtype", positive="Her2", splits=10)
    row = pick(result.verdicts, strategy="concat:ridge")
    assert [mean(result, s, "auc") for s in (row.baseline, "concat:ridge")] == approx(
        [0.99] * 2, abs=0.012
    )
    assert "gains" not in set(result.verdicts.verdict)
    assert "little room" in " ".join(repr(result).lower().split())


@pytest.mark.parametrize(
    ("name", "blocks", "options", "metric", "least"),
    [
        ("breast_tcga", ["mrna", "mirna", "protein"], {"column": "subtype"}, "auc", 0.95),
        ("nutrimouse", ["gene", "lipid"], {"column": "diet"}, "auc", 0.9),
        (
            "acc_tcga",
            ["rnaseq", "mirna", "cnv_gistic", "rppa", "mutations", "clinical"],
            {"column": "time", "event": "event"},
            "concordance",
            0.6,
        ),
    ],
)
def test_classes_and_survival_run_as_they_are(
    name, blocks, options, metric, least, shared, tmp_path
):
    inputs = files(shared / "data" / name, *blocks)
    result = compare(*inputs, tmp_path, strategies=None, splits=5, **options)
    assert result.failures.empty
    assert mean(result, "concat:ridge", metric) > least
