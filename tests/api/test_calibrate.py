import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import omigauge
from omigauge import InputError
from omigauge.cli import app
from omigauge.memory import Memory
from omigauge.study.file import load
from omigauge.study.job import study_job
from omigauge.study.scoring import evaluate

QUIET = {"jobs": 1, "report": False, "quiet": True}


def study(common=0.6, rna=0.6, protein=0.6, noise=0.5, **changes):
    def block(features, own):
        scores = [{"shares": {f: 1}, "features": 12, "loading": 0.7} for f in ("common", own)]
        return {"features": features, "noise": noise, "scores": scores}

    effects = {"common": common, "a": rna, "b": protein}
    return {
        "n_train": 150,
        "n_test": 2,
        "folds": 3,
        "strategies": ["concat:ridge"],
        "factors": {name: {"effect": effect} for name, effect in effects.items()},
        "blocks": {"rna": block(50, "a"), "protein": block(30, "b")},
    } | changes


def calibrate(settings, out, replicate=0, **options):
    data = omigauge.simulate(settings, replicate=replicate)
    return omigauge.calibrate(data.train, data.train_outcome, out=out, quiet=True, **options)


def ridge_r2(settings):
    """At 150 and at 600 samples."""
    sized = load(settings, n_train="n", grid={"n": [150, 600]}, n_test=2, folds=3)

    def r2(cell, replicate):
        split = cell.source.split(replicate, Memory())
        return evaluate(split, [cell.lineup.entries["concat:ridge"]])[0]["r2_exact"]

    return np.array([np.mean([r2(cell, r) for r in range(4)]) for cell in study_job(sized).cells])


def test_calibrated_studies_predict_the_true_ridge_r2_at_two_sizes(tmp_path):
    errors = []
    scenarios = [study(), study(1, 0, 0), study(0, 1, 0.3), study(noise=3), study(0.3, 0.3, 0.3)]
    for i, settings in enumerate(scenarios):
        truth = ridge_r2(settings)
        for replicate in range(4 * i, 4 * i + 4):
            errors.append(ridge_r2(calibrate(settings, tmp_path / "p.toml", replicate)) - truth)
    assert (np.median(np.abs(errors), axis=0) < 0.06).all()


def plan(calibrated, out):
    options = {"sizes": [150], "replicates": 20, "strategies": ["concat:ridge"]}
    return omigauge.plan(calibrated, out, **options, **QUIET)


def test_the_range_of_a_plan_holds_the_true_gain_and_is_wider_than_monte_carlo_error(tmp_path):
    row = plan(calibrate(study(), tmp_path / "pilot.toml"), tmp_path / "pilot").plan.iloc[-1]
    truth = omigauge.run(study(), tmp_path / "true", replicates=20, **QUIET).verdicts.iloc[0]
    assert row["pays"]
    assert row["pilot_low"] < truth["gain"] < row["pilot_high"]
    assert row["oracle_gain_low"] < truth["oracle_gain"] < row["oracle_gain_high"]
    assert row["pilot_high"] - row["pilot_low"] > 2 * (row["high"] - row["low"])


def test_a_pilot_with_no_signal_promises_no_gain(tmp_path):
    calibrated = calibrate(study(0, 0, 0), tmp_path / "pilot.toml")
    assert not calibrated.factors["effect"].any()
    result = plan(calibrated, tmp_path / "plan")
    assert list(result.plan["answer"]) == ["not below 150"] * 2
    assert not result.plan["pays"].any()


def test_the_file_has_no_grid_and_says_that_noise_and_biology_are_not_separated(tmp_path):
    text = calibrate(study(), tmp_path / "pilot.toml").study.read_text()
    assert "[grid]" not in text
    assert "cannot separate measurement noise" in text.replace("\n# ", " ")


def test_a_stated_reliability_sets_the_noise_and_changes_no_total(tmp_path):
    plain = calibrate(study(), tmp_path / "a.toml").loadings["rna"]
    split = calibrate(study(), tmp_path / "b.toml", reliability={"rna": 0.8}).loadings["rna"]
    assert split["noise"].to_numpy() == pytest.approx(0.2)
    assert (split["private"] + 0.2).to_numpy() == pytest.approx(plain["private"], abs=1e-4)


def test_technical_replicates_give_the_true_share_of_noise(tmp_path):
    truth = omigauge.simulate(study()).truth["rna"].iloc[100:40:-1, 5:]
    again = truth + np.sqrt(0.5) * np.random.default_rng(0).standard_normal(truth.shape)
    made = calibrate(study(), tmp_path / "pilot.toml", technical={"rna": again})
    assert made.loadings["rna"]["noise"].mean() == pytest.approx(0.5 / 1.5, abs=0.03)


def test_a_binary_pilot_keeps_its_prevalence(tmp_path):
    settings = study(outcome={"type": "binary", "prevalence": 0.3})
    share = omigauge.simulate(settings).train_outcome["outcome"].mean()
    assert f"prevalence = {share:.5}" in calibrate(settings, tmp_path / "p.toml").study.read_text()


def test_classes_that_form_clusters_bring_a_caution_and_no_promise(tmp_path):
    data = omigauge.simulate(study(0, 0, 0, outcome={"type": "binary"}))
    shifted = data.train | {"rna": data.train["rna"].add(3 * data.train_outcome["outcome"], axis=0)}
    made = omigauge.calibrate(shifted, data.train_outcome, out=tmp_path / "p.toml", quiet=True)
    assert "further apart" in repr(made)
    assert "further apart" in made.study.read_text()
    options = {"sizes": [100], "replicates": 4, "strategies": ["concat:ridge"]}
    plan = omigauge.plan(made, tmp_path / "plan", **options, **QUIET).plan
    assert plan.misfit.all()
    assert plan.gain.max() > 0.1
    assert not plan.pays.any()


def test_gaps_constants_and_copied_features_give_a_study_that_runs(tmp_path):
    data = omigauge.simulate(study())
    rna = data.train["rna"].assign(flat=1.0).mask(np.eye(150, 51, dtype=bool))
    copies = pd.concat([data.train["protein"].iloc[:, 0]] * 6, axis=1, keys=list("abcdef"))
    blocks = {"rna": rna, "copies": copies, "age": data.train["protein"].iloc[:, -1:]}
    made = omigauge.calibrate(blocks, data.train_outcome, out=tmp_path / "p.toml", quiet=True)
    assert "flat" not in made.loadings["rna"].index
    assert omigauge.run(made, tmp_path / "run", replicates=2, **QUIET).failures.empty


@pytest.mark.parametrize("name", ["pilot.toml", "pilot.rna.loadings.csv", "pilot.resamples.npz"])
def test_a_file_that_was_edited_or_is_not_its_own_is_never_replaced(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="exists"):
        calibrate(study(), tmp_path / "pilot.toml")
    assert [path.name for path in tmp_path.iterdir()] == [name]
    (tmp_path / name).unlink()
    calibrate(study(), tmp_path / "pilot.toml")
    (tmp_path / name).write_text("edited")
    with pytest.raises(InputError, match="exists"):
        calibrate(study(), tmp_path / "pilot.toml")
    assert (tmp_path / name).read_text() == "edited"


def test_resamples_are_refused_once_the_effects_are_edited(tmp_path):
    path = calibrate(study(), tmp_path / "pilot.toml").study
    path.write_text(path.read_text().replace("[factors]", "[factors]\nmine = { effect = 1 }"))
    with pytest.raises(InputError, match="the factors changed"):
        plan(path, tmp_path / "plan")


def test_survival_and_several_classes_are_refused_with_the_remedy(tmp_path):
    survival = study(outcome={"type": "survival", "censoring": 0.3})
    with pytest.raises(InputError, match=r"survival.*--positive"):
        calibrate(survival, tmp_path / "p.toml", column="time", event="event")
    data = omigauge.simulate(study())
    classes = pd.Series(np.resize(list("abc"), 150), data.train_outcome.index, name="kind")
    with pytest.raises(InputError, match=r"two classes.*--positive"):
        omigauge.calibrate(data.train, classes, out=tmp_path / "p.toml")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reliability": {"rna": 1.5}}, "write a share"),
        ({"reliability": {"rna": "high"}}, "write a share"),
        ({"reliability": {"rnaa": 0.5}}, "is not a block"),
        ({"reliability": {"rna": 0.5}, "technical": {"rna": "again.csv"}}, "keep one"),
        ({"technical": {"rna": "again.csv"}}, "--technical rna"),
    ],
)
def test_a_bad_account_of_the_noise_is_refused(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        calibrate(study(), tmp_path / "pilot.toml", **options)


def test_the_command_reads_the_files_of_simulate(tmp_path):
    omigauge.simulate(study(), tmp_path)
    words = [f"--block={name}={tmp_path}/train/{name}.csv" for name in ("rna", "protein")]
    words += [f"--outcome={tmp_path}/train/outcome.csv", f"--out={tmp_path}/new/pilot.toml"]
    assert CliRunner().invoke(app, ["calibrate", *words, "--reliability=rna=0.9"]).exit_code == 0
    assert (pd.read_csv(tmp_path / "new" / "pilot.rna.loadings.csv")["noise"] == 0.1).all()
