import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from studies import run, two_blocks

import omigauge
from omigauge.memory import Memory
from omigauge.strategies import learners
from omigauge.study import store
from omigauge.study.file import load
from omigauge.study.job import Unit, study_job
from omigauge.study.scoring import evaluate

RULES = [f"{rule}:ridge" for rule in ("concat", "average", "stack", "select", "shared")]
STUDY = two_blocks(
    {"noise": "x", "features": 80},
    {"noise": "z"},
    grid={"x": [0.25, 4], "z": [0.25, 4]},
    strategies=[*RULES, "stack:lasso", "cooperative"],
    replicates=3,
)
SMALL = two_blocks({"noise": "x"}, grid={"x": [0.25, 4]})  # 2 cells × 4 replicates × 7 fits


def stored(folder):
    rows = pd.read_parquet(folder / "rows")
    return rows.sort_values(["key", "replicate"], ignore_index=True)


def to_do(study, out, capsys, **options):
    run(study, out, quiet=False, **options)
    return int(re.search(r"(\d+) to do", capsys.readouterr().err)[1])


def test_workers_and_memory_change_no_bit_of_any_row_or_table(tmp_path, monkeypatch):
    run(STUDY, tmp_path / "one")
    run(STUDY, tmp_path / "two", jobs=2)
    monkeypatch.setattr("omigauge.study.job.Memory", lambda budget: Memory(0))
    run(STUDY, tmp_path / "forgetful")
    for other in ("two", "forgetful"):
        assert_frame_equal(stored(tmp_path / other), stored(tmp_path / "one"), check_exact=True)
        for table in (tmp_path / "one").glob("*.csv"):
            assert (tmp_path / other / table.name).read_text() == table.read_text()


def test_a_three_by_three_grid_needs_six_single_block_fits(monkeypatch):
    widths, fit = [], learners.fit_ridge

    def counted(xs, *arguments, **options):
        widths.append(len(xs))
        return fit(xs, *arguments, **options)

    monkeypatch.setattr(learners, "fit_ridge", counted)
    job = study_job(load("unequal-noise", strategies=RULES[:4]))
    job.perform([Unit(0, i, cell.names) for i, cell in enumerate(job.cells)])
    assert (widths.count(1), widths.count(2)) == (6, 9)


def test_changing_held_out_rows_changes_no_fitted_model():
    [cell] = study_job(load(two_blocks({"missing": 0.1}, strategies=RULES))).cells
    split, entries = cell.source.split(0, Memory(0)), list(cell.lineup.entries.values())
    [held] = split.held_out()
    wild = {name: np.vstack([x[:50], 1000 + x[50:]]) for name, x in held.blocks.items()}
    changed = replace(held, blocks=wild, y=-held.y)
    before, after = (
        evaluate(replace(split, held_out=lambda h=h: iter([h]), itemise=True), entries)
        for h in (held, changed)
    )
    for first, second in zip(before, after, strict=True):
        assert np.array_equal(first["predictions"][:50], second["predictions"][:50])
        assert first["mse"] != second["mse"]


def test_the_number_of_held_out_rows_changes_no_exact_risk(tmp_path):
    few, many = (run(SMALL | {"n_test": n}, tmp_path / str(n)).rows() for n in (20, 300))
    assert few.mse_exact.equals(many.mse_exact)


@pytest.mark.parametrize(
    ("change", "fits"),
    [
        ({}, 0),
        ({"margin": 0.1}, 0),
        ({"replicates": 2}, 0),
        (two_blocks({"noise": "renamed"}, grid={"renamed": [4, 0.25]}), 0),
        ({"replicates": 6}, 2 * 2 * 7),
        ({"grid": {"x": [0.25, 1, 4]}}, 4 * 7),
        ({"strategies": ["concat:ridge", "stack:ridge", "select:ridge"]}, 2 * 4),
        ({"strategy": {"ridge": {"penalty": 1}}}, 2 * 4 * 6),
        ({"seed": 1}, 2 * 4 * 7),
        ({"folds": 5}, 2 * 4 * 7),
    ],
)
def test_running_again_fits_exactly_what_changed(change, fits, tmp_path, capsys):
    run(SMALL, tmp_path / "again")
    assert to_do(SMALL | change, tmp_path / "again", capsys) == fits
    run(SMALL | change, tmp_path / "fresh")
    for name in ("verdicts.csv", "summary.csv", "checks.csv"):
        assert (tmp_path / "again" / name).read_text() == (tmp_path / "fresh" / name).read_text()


def test_an_axis_over_a_strategys_option_shares_the_other_rows(tmp_path, capsys):
    study = two_blocks(
        strategies=["concat:ols", "fixed"],
        strategy={"fixed": {"use": "ridge", "penalty": "p"}},
        grid={"p": [0.1, 10]},
    )
    assert to_do(study, tmp_path, capsys) == 4 * (4 + 2 * 3)
    gains = omigauge.report(tmp_path).verdicts.groupby("strategy").gain.nunique()
    assert gains.to_dict() == {"concat:ols": 1, "fixed": 2}


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b[:900] + bytes(900) + b[1800:]]
)
def test_a_damaged_file_is_reported_and_its_rows_are_fitted_again(damage, tmp_path, capsys):
    run(SMALL, tmp_path)
    whole, [file] = stored(tmp_path), (tmp_path / "rows").glob("*.parquet")
    file.write_bytes(damage(file.read_bytes()))
    assert omigauge.report(tmp_path).about.missing == 56
    assert "is damaged" in capsys.readouterr().err
    run(SMALL, tmp_path)
    assert_frame_equal(stored(tmp_path), whole)


def test_rows_that_stand_twice_count_once(tmp_path):
    first = run(SMALL, tmp_path).summary
    [file] = (tmp_path / "rows").glob("*.parquet")
    file.with_name("copy.parquet").write_bytes(file.read_bytes())
    assert_frame_equal(omigauge.report(tmp_path).summary, first)
    run(SMALL, tmp_path)
    assert len(stored(tmp_path)) == 56


def test_tables_do_not_depend_on_how_many_rows_are_read_at_once(tmp_path, monkeypatch):
    whole = run(SMALL, tmp_path)
    for module in ("scores", "checks"):
        monkeypatch.setattr(f"omigauge.analysis.{module}.ROWS_AT_ONCE", 5)
    monkeypatch.setattr(store, "MERGED_BYTES", 1)
    for name, table in run(SMALL, tmp_path).items():
        assert_frame_equal(table, whole[name])


@pytest.mark.parametrize("call", [omigauge.run, omigauge.oracle, omigauge.simulate])
def test_a_folder_that_is_not_a_run_folder_is_never_written(call, tmp_path):
    (tmp_path / "manifest.json").write_text("{}")
    for out in (tmp_path, tmp_path / "manifest.json", tmp_path / "manifest.json" / "below"):
        with pytest.raises(omigauge.InputError, match="new or empty folder"):
            call(SMALL, out)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [
        ("manifest.json", "{}")
    ]


def test_a_newer_format_is_refused(tmp_path):
    run(SMALL, tmp_path)
    manifest = json.loads((tmp_path / "manifest.json").read_text()) | {"format_version": 99}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    for call in (omigauge.report, lambda out: run(SMALL, out)):
        with pytest.raises(omigauge.InputError, match=r"format version 99.*upgrade"):
            call(tmp_path)


def test_the_study_as_run_gives_the_same_rows(tmp_path, capsys):
    run(SMALL, tmp_path, replicates=3)
    assert load(tmp_path / "study.toml").settings.replicates == 3
    edited = "# my note\n" + (tmp_path / "study.toml").read_text()
    (tmp_path / "study.toml").write_text(edited)
    assert to_do(tmp_path / "study.toml", tmp_path, capsys) == 0
    assert (tmp_path / "study.toml").read_text() == edited


def test_a_dry_run_counts_fits_and_writes_nothing(tmp_path):
    run(SMALL, tmp_path / "out", replicates=1)
    before = sorted(tmp_path.rglob("*"))
    forecast = omigauge.forecast(SMALL, tmp_path / "out", quiet=True)
    assert (forecast.fits, forecast.stored) == (56, 14)
    assert omigauge.forecast(SMALL, tmp_path / "new", quiet=True).seconds > 0
    assert sorted(tmp_path.rglob("*")) == before


def test_precision_stops_on_width_or_at_its_cap(tmp_path):
    result = run(SMALL, tmp_path / "a", precision=0.025)
    assert (result.verdicts.high - result.verdicts.low).max() < 0.025
    assert 10 < result.about.replicates < 400
    assert run(SMALL, tmp_path / "b", precision=1e-9, max_replicates=17).about.replicates == 17


@pytest.mark.parametrize(
    "outcome",
    [{"type": "binary", "prevalence": 0.04}, {"type": "survival", "censoring": 0.9}],
)
def test_rare_cases_and_events_give_finite_scores_or_a_named_cause(outcome, tmp_path):
    strategies = ["stack:ridge", "concat:lasso"]
    rows = run(
        two_blocks(outcome=outcome, n_train=14, replicates=10, strategies=strategies), tmp_path
    ).rows()
    failed = rows.error.notna()
    assert 0 < failed.mean() < 1
    assert rows.error[failed].str.contains("one class only|no event").all()
    assert np.isfinite(rows.filter(regex="auc|concordance")[~failed]).all(axis=None)


def test_no_figure_outlives_its_tables_and_the_users_own_are_left_alone(tmp_path):
    run(two_blocks(), tmp_path, report=True)
    run(two_blocks(), tmp_path, report=False)
    assert (tmp_path / "figures/gain.pdf").exists()
    (tmp_path / "figures/gain.png").touch()
    with (tmp_path / ".published").open("a") as receipt:
        receipt.write(" figures/../figures/gain.png")
    run(two_blocks(seed=99), tmp_path, report=False)
    assert [path.name for path in (tmp_path / "figures").iterdir()] == ["gain.png"]
