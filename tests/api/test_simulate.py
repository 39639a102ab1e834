import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from pytest import approx  # noqa: PT013
from sklearn.linear_model import LinearRegression
from studies import command, pick, run, two_blocks

import omigauge


def read(path):
    return pd.read_csv(path, index_col=0, float_precision="round_trip")


def test_the_files_are_the_data_that_a_run_fits(tmp_path):
    done = command(
        "simulate", "redundancy", "--out", tmp_path / "data", "--replicate", 2, "--set", "q=0.50"
    )
    assert done.returncode == 0
    x, y = {}, {}
    for part in ("train", "test"):
        x[part] = pd.concat(
            [read(tmp_path / f"data/{part}/{b}.csv") for b in ("rna", "protein")], axis=1
        )
        y[part] = read(tmp_path / f"data/{part}/outcome.csv").outcome
    error = y["test"] - LinearRegression().fit(x["train"], y["train"]).predict(x["test"])
    rows = run("redundancy", tmp_path / "run", replicates=3).rows()
    assert pick(rows, q=0.5, strategy="concat:ols", replicate=2).mse == approx(np.mean(error**2))
    assert read(tmp_path / "data/train/truth/rna.csv").shape == (100, 1)


def test_raw_values_are_the_same_in_memory_in_csv_and_in_h5mu(tmp_path):
    mudata = pytest.importorskip("mudata")
    study = two_blocks({"assay": "counts"}, {"missing": 0.3}, outcome={"type": "survival"})
    data = omigauge.simulate(study, tmp_path, h5mu=True)
    container = mudata.read(tmp_path / "train.h5mu")
    assert (data.train["a"] % 1 == 0).all(axis=None)
    for name, frame in data.train.items():
        assert_frame_equal(read(tmp_path / f"train/{name}.csv"), frame, check_dtype=False)
        np.testing.assert_array_equal(container[name].X, frame)
    assert list(read(tmp_path / "test/outcome.csv")) == list(container.obs) == ["time", "event"]


def test_simulating_again_replaces_its_own_files_only(tmp_path):
    omigauge.simulate("redundancy", tmp_path)
    (tmp_path / "train/notes.csv").write_text("mine")
    omigauge.simulate(two_blocks(), tmp_path)
    assert {path.stem for path in tmp_path.glob("train/*.csv")} == {"a", "b", "outcome", "notes"}
    assert len(read(tmp_path / "train/outcome.csv")) == 60


@pytest.mark.parametrize(
    ("levels", "message"), [({"r": 1}, "no such axis"), ({"q": 7}, "one of 0, 0.25")]
)
def test_an_unknown_cell_is_refused(levels, message):
    with pytest.raises(omigauge.InputError, match=message):
        omigauge.simulate("redundancy", levels=levels)


def test_oracle_and_simulate_do_not_resolve_strategies():
    study = two_blocks(strategies=["not-yet-written"])
    assert len(omigauge.oracle(study).oracle) == 5
    assert omigauge.simulate(study).test["a"].shape == (100, 4)
