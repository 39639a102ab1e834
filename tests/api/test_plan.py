import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from typer.testing import CliRunner

import omigauge
from omigauge import InputError
from omigauge.cli import app

QUIET = {"jobs": 1, "report": False, "quiet": True}


def study(effect=0.7, **changes):
    def block(factor, features):
        return {"features": features, "scores": [{"shares": {factor: 1}, "features": 1}]}

    return {
        "n_train": 40,
        "n_test": 100,
        "folds": 2,
        "replicates": 10,
        "strategies": ["concat:ridge"],
        "factors": {"a": {"effect": 1}, "b": {"effect": effect}},
        "blocks": {"rna": block("a", 3), "protein": block("b", 10)},
    } | changes


def protein(result):
    return result.plan.set_index("added").loc["protein"]


def least_squares_gain(n, effect, noise=0):
    """The mean test MSE is the oracle's times (n + 1)(n − 2) / (n(n − p − 2))."""
    both, alone = 1 + effect**2 * noise / (1 + noise), 1 + effect**2
    return (alone / (n - 5) - both / (n - 15)) * (n + 1) * (n - 2) / n / (2 + effect**2)


@pytest.fixture(scope="module")
def least_squares(tmp_path_factory):
    settings = study(0.4, n_train=160, strategies=["concat:ols"], replicates=200, n_test=2)
    return omigauge.plan(settings, tmp_path_factory.mktemp("ols"), sizes=[40, 80, 160], **QUIET)


def test_the_break_even_size_of_least_squares_is_that_of_the_closed_form(least_squares):
    expected = brentq(lambda n: least_squares_gain(n, 0.4) - 0.005, 20, 1000)
    row = protein(least_squares)
    assert row["break_even_low"] <= expected <= row["break_even_high"]
    assert row["break_even"] == pytest.approx(expected, rel=0.1)
    assert row["answer"] == f"from {row['break_even']}"
    assert row["oracle_gain"] == pytest.approx(0.16 / 2.16)


def test_the_noise_limits_are_those_of_the_closed_form(least_squares):
    row = protein(least_squares)
    assert row["oracle_noise_limit"] == pytest.approx(0.16 / 2.16 / 0.005 - 1, rel=1e-4)
    expected = brentq(lambda noise: least_squares_gain(160, 0.4, noise) - 0.005, 0, 100)
    assert row["noise_limit"] == pytest.approx(expected, rel=0.2)
    assert row["noise_limit_low"] < expected < row["noise_limit_high"]


def test_a_gain_that_is_not_reached_is_not_below_the_largest_size(tmp_path):
    settings = study(0.15, strategies=["concat:ols"])
    row = protein(omigauge.plan(settings, tmp_path, sizes=[30, 60], **QUIET))
    assert (row["answer"], row["pays"]) == ("not below 60", False)
    assert pd.isna(row["break_even"])
    assert pd.isna(row["noise_limit"])


def test_pure_noise_never_pays_even_where_it_improves_least_squares(tmp_path):
    blocks = {"rna": {"features": 30, "scores": [{"shares": {"a": 1}, "loading": 0.9}]}}
    settings = study(0, blocks=blocks | {"protein": {"features": 200}}, strategies=["concat:ols"])
    row = protein(omigauge.plan(settings, tmp_path, sizes=[30], **QUIET))
    assert row["low"] > 0.005
    assert (row["answer"], row["pays"]) == ("not below 30", False)


def test_a_block_must_beat_each_other_block_and_not_only_their_union(tmp_path):
    settings = study(0.3, strategies=["concat:ols"])
    settings["blocks"]["junk"] = {"features": 20}
    result = omigauge.plan(settings, tmp_path, sizes=[60], **QUIET)
    assert protein(result)["baseline"] == "rna:ols"
    assert result.curves["blocks"].nunique() == 2**3


def test_an_n_train_axis_gives_the_sizes_and_other_axes_give_the_rows(tmp_path):
    settings = study("b", n_train="n", grid={"n": [30, 50], "b": [0, 1.0]}, replicates=3)
    result = omigauge.plan(settings, tmp_path, **QUIET)
    assert set(result.curves["planned_n"]) == {30, 50}
    assert list(result.plan["b"]) == [0, 0, 1, 1]
    chosen = omigauge.plan(settings, tmp_path, levels={"b": 1}, **QUIET)
    pd.testing.assert_frame_equal(chosen.plan, result.plan[2:].reset_index(drop=True))


def test_a_curve_has_the_scores_that_run_gives_at_that_size(tmp_path):
    curves = omigauge.plan(study(), tmp_path / "plan", sizes=[20, 40], **QUIET).curves
    summary = omigauge.run(study(), tmp_path / "run", **QUIET).summary
    both = curves.query("planned_n == 40").merge(summary, on=["strategy", "metric"])
    assert len(both) == 4
    assert np.array_equal(both["mean_x"], both["mean_y"])


@pytest.mark.parametrize(("outcome", "metric"), [("binary", "auc"), ("survival", "concordance")])
def test_a_strong_block_pays_for_any_type_of_outcome(tmp_path, outcome, metric):
    settings = study(2, outcome={"type": outcome}, replicates=5)
    row = protein(omigauge.plan(settings, tmp_path, sizes=[100], **QUIET))
    assert (row["answer"], row["metric"]) == ("by 100", metric)
    assert 0 < row["chance"] <= 1


def test_a_plan_is_reported_and_replayed_from_its_folder(tmp_path):
    result = omigauge.plan(study(2), tmp_path, sizes=[50, 100], **QUIET)
    pd.testing.assert_frame_equal(omigauge.report(tmp_path).plan, result.plan)
    sentence = "Adding protein to rna pays already at 50 samples"
    assert repr(result).startswith(sentence)
    assert sentence in (tmp_path / "report.html").read_text()
    assert (tmp_path / "figures" / "learning_curves.svg").exists()
    levels = {"plan_part": "protein noise 2"}
    again = omigauge.replay(tmp_path, strategy="concat:ridge", replicate=3, levels=levels)
    stored = result.rows().merge(again[["plan_part", "strategy", "replicate"]])
    assert again["r2"].item() == stored["r2"].item()


def test_a_plan_with_no_fits_stored_says_that_it_cannot_judge(tmp_path):
    omigauge.plan(study(replicates=2), tmp_path, sizes=[20], **QUIET)
    for path in (tmp_path / "rows").iterdir():
        path.unlink()
    assert set(omigauge.report(tmp_path).plan["answer"]) == {"unknown"}


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"blocks": {"rna": {"features": 2}}}, {}, "two or more"),
        ({}, {"sizes": [2, 50]}, "from 5 up"),
        ({}, {"sizes": []}, "from 5 up"),
        ({}, {"sizes": [50.5]}, "whole numbers"),
        ({}, {"levels": {"q": 1}}, "no such axis"),
        ({"resamples": "gone.npz"}, {}, "missing or damaged"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, changes, options, message):
    with pytest.raises(InputError, match=message):
        omigauge.plan(study(**changes), tmp_path / "out", **options, **QUIET)
    assert not (tmp_path / "out").exists()


def test_the_command_takes_sizes_with_commas(tmp_path):
    words = ["plan", "redundancy", "--out", str(tmp_path), "--jobs", "1", "--replicates", "2"]
    words += ["--strategy", "concat:ridge", "--sizes"]
    assert isinstance(CliRunner().invoke(app, [*words, "20;40"]).exception, InputError)
    assert CliRunner().invoke(app, [*words, "20,40"]).stdout.startswith("Adding ")
    assert set(pd.read_csv(tmp_path / "curves.csv")["planned_n"]) == {20, 40}
