import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from omigauge.data.dataset import load
from omigauge.errors import InputError


def renamed(table, form):
    return table.set_axis(pd.Index([form.format(i) for i in range(len(table))], name="sample"))


@pytest.mark.parametrize(
    ("in_outcome", "in_block"),
    [
        ("S-{:02}", " s-{:02} "),
        ("S-{:02}", "S.{:02}"),
        ("{:02}-A", "X{:02}.A"),
        ("{:03}", "{}"),
        ("{:02}", "{}.0"),
        ("S{:02}", "runs/a/S{:02}.sorted.bam"),
        ("TCGA-A1-00{:02}", "TCGA.A1.00{:02}.01A.11R"),
        ("TCGA-A1-00{:02}-01", "tcga-a1-00{:02}-01A"),
        ("TCGA-A1-00{:02}-01A-11R", "TCGA-A1-00{:02}-01A-21-2190-20"),
        ("TCGA-A1-00{:02}-01A", "TCGA-A1-00{:02}"),
    ],
)
@pytest.mark.parametrize("transposed", [False, True])
def test_ids_match_across_spellings(in_outcome, in_block, transposed, block, outcome, write):
    table = renamed(block, in_block).iloc[::-1]
    table = table.T.rename_axis("gene") if transposed else table
    data = load({"rna": write(table)}, write(renamed(outcome, in_outcome), "outcome.csv"))
    assert_array_equal(data.blocks["rna"], block)
    assert_array_equal(data.y, outcome)
    assert ("matched" in set(data.account["topic"])) or in_block.startswith(" ")


def test_ids_that_differ_only_in_punctuation_stay_apart(block, outcome):
    ids = [f"{i // 2}{'.-'[i % 2]}1" for i in range(24)]
    data = load({"rna": block.set_axis(ids).iloc[::-1]}, outcome.set_axis(ids))
    assert_array_equal(data.blocks["rna"], block.set_axis(ids).loc[data.samples])


def test_a_round_id_matches_as_r_writes_it(block, outcome):
    rna = renamed(block, "1000{:02}").rename({"100000": "1e+05"})
    assert_array_equal(load({"rna": rna}, renamed(outcome, "1000{:02}")).blocks["rna"], block)


def test_a_table_in_another_shape_is_told_which_it_needs(block, outcome):
    with pytest.raises(InputError, match="give each feature a column"):
        load({"rna": block.melt(ignore_index=False)}, outcome)
    with pytest.raises(InputError, match="needs a row for each sample"):
        load({"rna": block}, outcome.to_frame().T)


def test_shuffling_any_file_changes_nothing(ids, block, outcome, write):
    clinical = pd.DataFrame({"sex": ["f", "m", "F"] * 8, "age": range(40, 64)}, ids)
    table = outcome.to_frame().assign(subject=list("abcdef") * 4)
    rna = pd.concat([block, block.iloc[:3] / 3, block.iloc[:3] * 7])

    def shuffled(seed):
        a, b, c = (
            t.sample(frac=1, random_state=seed + len(t.columns)) for t in (rna, clinical, table)
        )
        blocks = {"rna": write(a.T, "a.csv"), "clinical": write(b, "b.csv")}
        return load(blocks, write(c, "c.csv"), column="y", groups="subject", repeats="mean")

    first, second = shuffled(0), shuffled(1)
    assert (first.samples, first.features) == (second.samples, second.features)
    for name in first.blocks:
        assert_array_equal(first.blocks[name], second.blocks[name])
    assert_array_equal(first.y, second.y)
    assert_array_equal(first.groups, second.groups)
    assert first.account.equals(second.account)


def test_every_sample_left_out_is_named_with_its_reason(block, outcome, noted):
    protein = block.rename(index={"S-00": "stranger"})
    block.loc["S-01"] = np.nan
    outcome["S-02"] = np.nan
    data = load({"rna": block, "protein": protein}, outcome)
    assert data.samples == list(outcome.index[3:])
    assert_array_equal(data.blocks["protein"], protein.iloc[3:])
    assert noted(data, "left out", "not in the outcome") == ["stranger"]
    assert noted(data, "left out", "not in protein") == ["S-00"]
    assert noted(data, "left out", "no values in rna") == ["S-01"]
    assert noted(data, "left out", "no 'y'") == ["S-02"]


def test_no_ids_in_common_shows_both_sets_of_ids(block, outcome):
    with pytest.raises(InputError, match=r"no sample ids in common.*S-00.*P0.*--id-column rna="):
        load({"rna": renamed(block, "P{}")}, outcome)


def test_blocks_with_no_sample_in_common_are_refused(block, outcome):
    with pytest.raises(InputError, match=r"Too few samples.*12 not in rna; 12 not in protein"):
        load({"rna": block.iloc[:12], "protein": block.iloc[12:]}, outcome)


def test_repeated_ids_are_refused_averaged_or_dropped(block, outcome, noted):
    twice = pd.concat([block, block.iloc[:1] + 1])
    with pytest.raises(InputError, match=r"S-00, S-00.*--repeats mean.*--repeats drop"):
        load({"rna": twice}, outcome)
    assert_allclose(
        load({"rna": twice}, outcome, repeats="mean").blocks["rna"][0], block.iloc[0] + 0.5
    )
    assert noted(load({"rna": twice}, outcome, repeats="drop"), "left out") == ["S-00"]


def test_a_sample_with_two_outcomes_is_never_averaged(block, outcome):
    twice = pd.concat([outcome, outcome.iloc[:1] + 1])
    with pytest.raises(InputError, match=r"different values: S-00.*--repeats drop"):
        load({"rna": block}, twice, repeats="mean")
    assert "S-00" not in load({"rna": block}, twice, repeats="drop").samples


@pytest.mark.parametrize("patient", ["0000", "0023"], ids=["with a tumour", "without"])
def test_tumour_and_normal_samples_need_a_sample_type(patient, block, outcome):
    tumours = renamed(block, "TCGA-A1-00{:02}-01A").iloc[:-1]
    both = pd.concat([block.iloc[5:6].set_axis([f"TCGA-A1-{patient}-11A"]), tumours])
    patients = renamed(outcome, "TCGA-A1-00{:02}")
    with pytest.raises(InputError, match=f"{patient}-11A.*--sample-type 01"):
        load({"rna": both}, patients)
    assert_array_equal(load({"rna": both}, patients, sample_type="01").blocks["rna"], tumours)


def test_a_tumours_outcome_never_goes_to_normal_tissue(block, outcome):
    rna = renamed(block, "TCGA-A1-00{:02}-01A").rename({"TCGA-A1-0000-01A": "TCGA-A1-0000-11A"})
    data = load({"rna": rna}, renamed(outcome, "TCGA-A1-00{:02}-01"))
    assert_array_equal(data.y, outcome.iloc[1:])


def test_numbered_samples_and_features_need_an_orientation(outcome, write):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(24, 24))).rename_axis("id")
    numbered = renamed(outcome, "{}")
    with pytest.raises(InputError, match="--samples-in rna=rows"):
        load({"rna": write(table)}, numbered)
    data = load({"rna": write(table)}, numbered, samples_in={"rna": "columns"})
    assert_array_equal(data.blocks["rna"], table.T.iloc[list(map(int, data.samples))])


def test_row_numbers_are_not_taken_for_ids(block, outcome, write):
    rna = write(block.iloc[:0:-1].reset_index())
    data = load({"rna": rna}, write(outcome.reset_index(), "outcome.csv"))
    assert_array_equal(data.blocks["rna"], block.iloc[1:])


def test_row_numbers_are_not_taken_for_numeric_ids(block, outcome, write):
    rna = write(renamed(block, "{}").iloc[:0:-1].reset_index())
    data = load({"rna": rna}, write(renamed(outcome, "{}").reset_index(), "outcome.csv"))
    assert_array_equal(data.blocks["rna"], block.iloc[list(map(int, data.samples))])


def test_frames_with_only_row_numbers_match_by_them_with_a_warning(block, outcome):
    data = load({"rna": pd.DataFrame(block.to_numpy())}, outcome.reset_index(drop=True))
    assert_array_equal(data.blocks["rna"], block.iloc[list(map(int, data.samples))])
    assert data.account["note"].str.contains("row numbers").any()


@pytest.mark.parametrize("table", ["rna", "outcome"])
@pytest.mark.parametrize("first", [0, 1], ids=["pandas", "R"])
def test_row_numbers_never_stand_in_for_numbered_mice(table, first, block, outcome, write):
    mice = pd.Index(range(1, 25), name="mouse")
    tables = {"rna": block.set_axis(mice), "outcome": outcome.set_axis(mice).to_frame()}
    tables[table] = tables[table].iloc[::-1].reset_index().set_axis(range(first, first + 24))
    files = {"rna": write(tables["rna"])}, write(tables["outcome"], "outcome.csv")
    with pytest.raises(InputError, match=f'--id-column {table}="mouse"'):
        load(*files, column="y")
    data = load(*files, column="y", id_column={table: "mouse"})
    assert_array_equal(data.blocks["rna"], block.loc[[outcome.eq(y).idxmax() for y in data.y]])


@pytest.mark.parametrize(
    ("name", "theirs", "ours"), [("pid", "1{:02}", "1{:02}"), ("sample", "S{}", "rna_S{}")]
)
def test_row_numbers_are_refused_where_a_shared_column_disagrees(
    name, theirs, ours, block, outcome
):
    rna = renamed(block, ours).rename_axis(name).iloc[::-1].reset_index()
    with pytest.raises(InputError, match=f"row numbers, but its column '{name}'"):
        load({"rna": rna}, renamed(outcome, theirs).rename_axis(name).reset_index(), column="y")


@pytest.mark.parametrize("name", ["sample_id", "accession", None])
def test_row_numbers_do_not_stand_in_for_ids_with_nothing_in_common(name, block, outcome, write):
    rna = renamed(block, "GSM{}").rename_axis(name).iloc[::-1].reset_index(drop=name is None)
    patients = outcome.rename_axis("patient").reset_index()
    with pytest.raises(InputError, match="no other table shares the ids in its column"):
        load({"rna": write(rna)}, write(patients, "outcome.csv"), column="y")
    rna, patients = (table.rename_axis("tube_id") for table in (rna, patients))
    assert len(load({"rna": write(rna)}, write(patients, "outcome.csv"), column="y").y) == 24


@pytest.mark.parametrize(("first", "rows"), [(1, 24), (0, 23)], ids=["by R", "after a drop"])
def test_tables_that_were_numbered_apart_are_refused(first, rows, block, outcome, write):
    rna = write(block.iloc[-rows:].set_axis(range(first, first + rows)))
    with pytest.raises(InputError, match=f"from {first} to {first + rows - 1}.* from 0 to 23"):
        load({"rna": rna}, outcome.reset_index(drop=True))


def test_row_numbers_that_survive_a_drop_still_match(block, outcome):
    data = load({"rna": block.reset_index(drop=True).drop(5)}, outcome.reset_index(drop=True))
    rows = list(map(int, data.samples))
    assert set(rows) == set(range(24)) - {5}
    assert_array_equal(data.blocks["rna"], block.iloc[rows])
    assert_array_equal(data.y, outcome.iloc[rows])


def test_a_summary_below_every_table_is_no_sample(block, outcome, write, noted):
    summarised = [
        pd.concat([table, table.agg(["sum", "mean", "std"]).set_axis(["Total", "Mean", "SD"])])
        for table in (block, outcome)
    ]
    data = load({"rna": write(summarised[0])}, write(summarised[1], "outcome.csv"))
    assert_array_equal(data.blocks["rna"], block)
    assert set(noted(data, "left out")) == {"Total", "Mean", "SD"}


def test_a_default_index_is_not_matched_to_ids_that_start_at_one(block, outcome):
    numbered = outcome.set_axis(pd.Index(range(1, 25), name="id"))
    with pytest.raises(InputError, match="row numbers from 0"):
        load({"rna": block.reset_index(drop=True)}, numbered)
    data = load({"rna": block.set_axis(range(1, 25))}, numbered)
    assert data.account["note"].str.contains("row numbers").any()


def test_the_id_column_can_be_named(block, outcome, write):
    path = write(block.assign(tube=range(100, 124)).reset_index(drop=True))
    data = load({"rna": path}, renamed(outcome, "1{:02}"), id_column={"rna": "tube"})
    assert_array_equal(data.blocks["rna"], block)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"assay": {"rna": "reads"}}, "--assay cannot be 'reads'. Write one of: gaussian"),
        ({"assay": {"dna": "counts"}}, "--assay cannot be 'dna'. Write one of: rna"),
        ({"assay": "counts"}, "--assay rna=counts"),
        ({"sample_type": "tumour"}, "two digits"),
        ({"groups": pd.Series([1, 2])}, "--groups takes the name of a column"),
        ({"exclude": ["BRAF"]}, "no block has such a feature"),
    ],
)
def test_a_bad_option_names_its_flag(options, message, block, outcome):
    with pytest.raises(InputError, match=message):
        load({"rna": block}, outcome, **options)


@pytest.mark.parametrize("name", ["my rna", "a:b", "", "outcome"])
def test_a_blocks_name_is_a_plain_word(name, block, outcome):
    with pytest.raises(InputError, match="cannot name a block"):
        load({name: block}, outcome)
