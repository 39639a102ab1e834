import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from omigauge.data.assay import detect_assay
from omigauge.data.dataset import load
from omigauge.data.prepare import prepare
from omigauge.errors import InputError


def draw(kind, features):
    rng = np.random.default_rng(features)
    z = rng.normal(size=(100, features))
    level = z + rng.normal(size=features)
    return {
        "centred": z,
        "logged": 8 + level,
        "far from zero": 1000 + 50 * z,
        "genotypes": rng.binomial(2, 0.3, z.shape) * 1.0,
        "rescaled": (z - z.min(axis=0)) / np.ptp(z, axis=0),
        "mutations": (z > 1) * 1.0,
        "reads": rng.poisson(2 ** (7 + level)) * 1.0,
        "peaks": np.where(z < -1, np.nan, 2 ** (20 + level)),
        "peaks with zeros": np.where(z < -1, 0, np.round(2 ** (20 + level))),
        "betas": 1 / (1 + 2**-level),
    }[kind]


@pytest.mark.parametrize("features", [1, 5, 300])
def test_the_assay_is_told_from_the_values(features):
    expected = dict.fromkeys(
        ["centred", "logged", "far from zero", "genotypes", "rescaled"], "gaussian"
    )
    expected |= {"mutations": "binary", "reads": "counts", "betas": "proportion"}
    expected |= {"peaks": "intensity", "peaks with zeros": "intensity"}
    names = [f"f{j}" for j in range(features)]
    assert {kind: detect_assay(draw(kind, features), names) for kind in expected} == expected


def test_whole_clinical_numbers_are_not_counts():
    rng = np.random.default_rng(0)
    years = rng.normal(60, 12, (100, 1)).round()
    assert detect_assay(years, ["years"]) == "gaussian"
    flags = np.hstack([years, rng.integers(0, 4, (100, 30))])
    assert detect_assay(flags, [f"q{j}" for j in range(31)]) == "gaussian"


def test_relative_abundances_are_not_flattened_into_m_values():
    shares = np.random.default_rng(0).dirichlet(np.full(200, 0.1), 50)
    assert detect_assay(shares, [f"otu{j}" for j in range(200)]) == "gaussian"


def test_counts_are_prepared_without_totals_or_unread_genes(ids, outcome, write, noted):
    counts = pd.DataFrame(draw("reads", 30)[:24], ids).add_prefix("g")
    path = write(counts.assign(silent=0, __no_feature=10**7, Total=counts.sum(axis=1)).T)
    data = load({"rna": path}, outcome)
    assert_array_equal(data.blocks["rna"], prepare(counts.to_numpy(), "counts"))
    assert noted(data, "set aside") == ["__no_feature", "Total", "silent"]
    assert data.account["note"].str.contains("counts per million.*--assay rna=").any()
    assert_array_equal(
        load({"rna": counts}, outcome, assay={"rna": "gaussian"}).blocks["rna"], counts
    )


@pytest.mark.parametrize("assay", ["counts", "proportion"])
def test_values_that_an_assay_cannot_give_are_refused(assay, block, outcome):
    with pytest.raises(InputError, match=r"'TP53' of sample S-00 is -1.3"):
        load({"rna": block}, outcome, assay={"rna": assay})


@pytest.mark.parametrize("as_file", [False, True])
def test_a_clinical_table_gives_numbers_and_indicators(as_file, ids, outcome, write, noted):
    columns = {
        "age": range(50, 74),
        "sex": ["female", "male", "Male ", None] * 6,
        "stage": ["1", "2", "3a"] * 8,
        "smoker": [True, False] * 12,
        "record_id": range(1000, 1024),
        "surgery_date": range(44000, 44024),
        "seen": pd.date_range("2020-01-01", periods=2).repeat(12),
        "remarks": [f"note {i}" for i in range(24)],
        "study": "one",
        "blank": np.nan,
    }
    table = pd.DataFrame(columns, ids)
    data = load({"clinical": write(table) if as_file else table}, outcome)
    names = ["age", "smoker", "sex=male", "stage=1", "stage=2", "stage=3a"]
    assert [name.lower() for name in data.features["clinical"]] == names
    assert_array_equal(
        data.blocks["clinical"][2:4], [[52, 1, 1, 0, 0, 1], [53, 0, np.nan, 1, 0, 0]]
    )
    assert set(noted(data, "set aside")) == set(list(columns)[4:])


def test_a_word_among_numbers_stops_the_run_until_it_is_explained(block, outcome, write):
    table = block.astype(object)
    table.loc["S-03", "MYC"] = "<LOD"
    path = write(table)
    with pytest.raises(InputError, match=r"'MYC' of sample S-03 is '<LOD'.*--missing.*--exclude"):
        load({"rna": path}, outcome)
    assert np.isnan(load({"rna": path}, outcome, missing=["<lod"]).blocks["rna"][3, 2])
    assert "MYC" not in load({"rna": path}, outcome, exclude=["MYC"]).features["rna"]


@pytest.mark.parametrize("cell", ["-", "ND", "#DIV/0!", "-Inf", "-999"])
def test_other_marks_of_a_missing_number_are_read_as_missing(cell, block, outcome, write):
    table = block.astype(object)
    table.loc["S-03", "MYC"] = cell
    block.loc["S-03", "MYC"] = np.nan
    assert_array_equal(load({"rna": write(table)}, outcome, missing=["-999"]).blocks["rna"], block)


def test_repeated_feature_names_are_all_kept(block, outcome, write):
    data = load({"rna": write(block.set_axis(["A", "A", "A (2)", "A"], axis=1))}, outcome)
    found = pd.DataFrame(data.blocks["rna"], columns=data.features["rna"])
    assert_array_equal(found[["A", "A (3)", "A (2)", "A (4)"]], block)


def test_neither_the_order_of_features_nor_the_orientation_changes_a_block(ids, outcome, write):
    names = ["", "", "a", "B", "B", "B", "g2", "g10"]
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(24, 8)), ids, names)
    first = load({"rna": write(table.T.rename_axis("gene"))}, outcome)
    assert_array_equal(first.blocks["rna"][:, [2, 6, 7]], table[["a", "g2", "g10"]])
    backwards = table.iloc[:, ::-1]
    for other in (backwards, backwards.T.rename_axis("gene")):
        assert_array_equal(load({"rna": write(other)}, outcome).blocks["rna"], first.blocks["rna"])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["<LOD"] * 20 + ["0.2", "0.7", "1.5", "3"], "is '<LOD', which is not a number"),
        ([f"{i % 8}0%" for i in range(24)], "is '00%'. Write the numbers without their unit"),
        ([f"{50 + i} kg" for i in range(24)], "is '50 kg'. Write the numbers without their unit"),
    ],
)
def test_measurements_are_not_taken_for_classes_or_free_text(cells, message, block, outcome):
    with pytest.raises(InputError, match=message):
        load({"rna": block.assign(level=cells)}, outcome)


@pytest.mark.parametrize("name", ["X", "...1", "No.", "Unnamed: 0.1", "RecordID", "VisitDate"])
def test_row_numbers_and_records_are_no_features(name, block, outcome, write, noted):
    table = block.reset_index().rename_axis(name).reset_index()
    data = load({"rna": write(table)}, outcome)
    assert_array_equal(data.blocks["rna"], block)
    assert name in noted(data, "set aside")


def test_excluding_an_indicator_names_its_column(block, outcome):
    with pytest.raises(InputError, match='--exclude "sex"'):
        load({"rna": block.assign(sex=["f", "m"] * 12)}, outcome, exclude=["sex=m"])


def test_a_block_may_have_one_feature(block, outcome, write):
    assert_array_equal(load({"rna": write(block[["MYC"]])}, outcome).blocks["rna"], block[["MYC"]])


def test_a_block_with_no_features_says_what_it_has(block, outcome):
    with pytest.raises(InputError, match=r"no features, only ids, y \(a column that the outcome"):
        load({"rna": outcome}, outcome)


def test_the_callers_frame_is_not_changed_or_shared(block, outcome):
    before = block.copy()
    load({"rna": block}, outcome).blocks["rna"][:] = 0
    assert block.equals(before)
