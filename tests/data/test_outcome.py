import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from omigauge.data.dataset import load
from omigauge.errors import InputError


@pytest.fixture
def with_outcome(ids, block, write):
    """Loads a block with an outcome table whose columns repeat the given values."""

    def run(columns, **options):
        table = pd.DataFrame({name: (list(v) * 24)[:24] for name, v in columns.items()}, ids)
        return load({"rna": block}, write(table, "outcome.csv"), **options)

    return run


@pytest.mark.parametrize(
    ("values", "options", "family", "classes"),
    [
        (range(24), {}, "gaussian", []),
        ([0.5, 1.5, 2.5], {}, "gaussian", []),
        ([1, 0], {}, "binomial", ["0", "1"]),
        ([10, 9], {}, "binomial", ["9", "10"]),
        ([True, False], {}, "binomial", ["False", "True"]),
        (["case", "control"], {}, "binomial", ["control", "case"]),
        (["ER+", "ER-"], {"positive": "er+"}, "binomial", ["ER-", "ER+"]),
        (["None", "mild", "Mild", "mild"], {}, "binomial", ["mild", "None"]),
        ("cab", {}, "multinomial", ["a", "b", "c"]),
        ("cab", {"positive": "b"}, "binomial", ["not b", "b"]),
        ([1, 2, 3], {}, "multinomial", ["1", "2", "3"]),
        ([1, 2, 3], {"type": "continuous"}, "gaussian", []),
        (range(6), {"type": "multiclass"}, "multinomial", list("012345")),
    ],
)
def test_the_type_is_found_or_given(values, options, family, classes, with_outcome):
    data = with_outcome({"y": values}, **options)
    assert (data.family, data.classes) == (family, classes)
    assert "type" in set(data.account["topic"])


def test_classes_are_encoded_as_indicators(with_outcome):
    assert_array_equal(with_outcome({"y": "cab"}).y[:3], [[0, 0, 1], [1, 0, 0], [0, 1, 0]])
    assert_array_equal(with_outcome({"y": "cab"}, positive="a").y[:3], [0, 1, 0])


@pytest.mark.parametrize(
    ("events", "positive"),
    [
        ([1, 0], None),
        (["1:DECEASED", "0:LIVING"], None),
        (["Dead", "Alive"], None),
        (["TRUE", "FALSE"], None),
        ([2, 1], "2"),
    ],
)
def test_survival_is_a_time_and_an_event(events, positive, with_outcome):
    data = with_outcome({"time": range(24), "event": events}, positive=positive)
    assert data.family == "cox"
    assert_array_equal(data.y[:2], [[0, 1], [1, 0]])


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"a": "xy", "b": "xy"}, {}, "--column. It has a, b"),
        ({"a": "xy"}, {"column": "c"}, "no column 'c'. Give --column one of: sample_id, a"),
        ({"y": "x"}, {}, "nothing to predict"),
        ({"y": "abc"}, {"type": "binary"}, "3 classes.*--positive"),
        ({"y": "abc"}, {"positive": "d"}, "--positive one of: a, b, c"),
        ({"y": "abc"}, {"type": "continuous"}, "'y' of sample S-00 is 'a', which is not a number"),
        ({"y": "abcdefghijklmnop"}, {}, "too many for classes"),
        ({"y": ["typo", *"ab" * 12]}, {}, "class 'typo' of 'y' has one sample"),
        ({"y": [">90", *range(23)]}, {}, "S-00 is '>90'.*--missing \">90\""),
        ({"y": [np.inf, *range(23)]}, {}, "S-00 is infinite"),
        ({"y": range(24)}, {"type": "survival"}, "needs --event"),
        ({"time": range(-1, 23), "event": [0, 1]}, {}, "S-00 is -1"),
        ({"time": range(24), "event": [1, 2]}, {}, 'holds 1, 2.*--positive "2"'),
        ({"time": range(24), "event": [0]}, {}, "no event"),
        ({"y": range(24), "g": "a"}, {"groups": "g"}, "every sample in one group"),
    ],
)
def test_an_unusable_outcome_names_the_cause(columns, options, message, with_outcome):
    with pytest.raises(InputError, match=message):
        with_outcome(columns, **options)


@pytest.mark.parametrize(
    "name", ["patient", "Subject ID", "DonorID", "USUBJID", "bcr_patient_barcode"]
)
@pytest.mark.parametrize("in_block", [False, True])
def test_samples_of_one_subject_are_grouped_by_default(name, in_block, block, outcome):
    subjects = {name: [*"abcdefghijk" * 2, None, None]}
    table = outcome.to_frame().assign(**{} if in_block else subjects)
    data = load({"rna": block.assign(**subjects if in_block else {})}, table, column="y")
    assert_array_equal(data.groups, [*range(11), *range(11), 11, 12])
    assert data.features["rna"] == list(block.columns)


def test_samples_of_one_tcga_patient_are_grouped_by_default(block, outcome):
    barcodes = [f"TCGA-A1-{i // 2:04}-{'01' if i % 2 else '11'}" for i in range(24)]
    data = load({"rna": block.set_axis(barcodes)}, outcome.set_axis(barcodes))
    assert_array_equal(data.groups, np.arange(24) // 2)


def test_only_subjects_are_grouped_by_default_and_the_user_has_the_last_word(with_outcome):
    for columns in ({"patient": "ny"}, {"site_id": "abcdef"}, {"patient": range(24)}):
        assert with_outcome({"y": range(24)} | columns, column="y").groups is None
    data = with_outcome({"y": range(24), "patient": "abcdef"}, column="y", groups="sample_id")
    assert_array_equal(data.groups, range(24))


def test_an_event_whose_digit_and_word_disagree_is_refused(with_outcome):
    with pytest.raises(InputError, match="--positive"):
        with_outcome({"time": range(24), "event": ["0:Dead", "1:Alive"]})


def test_groups_are_numbered_from_zero(with_outcome):
    assert_array_equal(
        with_outcome({"y": range(24), "g": "cab"}, groups="g").groups[:4], [0, 1, 2, 0]
    )


@pytest.mark.parametrize(
    ("columns", "column", "advice"),
    [
        ({"y": range(24), "site_id": "abc"}, "y", "--groups"),
        ({"time": range(24), "event": [0, 1]}, "time", '--event "event"'),
    ],
)
def test_a_forgotten_option_gets_a_warning(columns, column, advice, with_outcome):
    account = with_outcome(columns, column=column).account
    assert advice in account["note"][account["topic"] == "warning"].item()


def test_monotone_and_noisy_copies_are_named(block, outcome, noted):
    copies = {
        "same": outcome,
        "gaps": (3 - 2 * outcome).where(np.arange(24) % 3 > 0),
        "exp": np.exp(-5 * outcome),
        "noisy": outcome + block["MYC"] / 50,
    }
    rare = (outcome == outcome.max()) * 1.0
    data = load({"rna": block.assign(**copies, rare=rare, flat=0.1)}, outcome)
    assert noted(data, "warning", "copying the outcome") == sorted(copies)


def test_a_class_indicator_or_code_is_named(ids, block, noted):
    subtype = pd.Series(list("abc") * 8, ids, name="subtype")
    leaky = block.assign(is_a=subtype == "a", code=[2, 9, 4] * 8)
    for positive in (None, "b"):
        data = load({"rna": leaky}, subtype, positive=positive)
        assert noted(data, "warning", "copying") == ["code", "is_a"]


@pytest.mark.parametrize(
    ("name", "values"),
    [("alive", "01"), ("CNSR", "01"), ("censored", ["no", "yes"]), ("event_free", "01")],
)
def test_an_event_column_named_for_its_absence_needs_positive(name, values, with_outcome):
    columns = {"time": range(24), name: values}
    with pytest.raises(InputError, match=f'--positive "{values[0]}" or'):
        with_outcome(columns, event=name)
    assert_array_equal(with_outcome(columns, event=name, positive=values[0]).y[:2, 1], [1, 0])


def test_words_say_who_had_the_event_whatever_the_columns_name(with_outcome):
    data = with_outcome({"time": range(24), "alive": ["dead", "alive"]}, event="alive")
    assert_array_equal(data.y[:2, 1], [1, 0])


@pytest.mark.parametrize(
    ("columns", "options", "warning"),
    [
        ({"time": [1, None, 2, 3], "event": "1011"}, {}, "No sample is censored"),
        ({"OS.time": range(24), "OS": "01"}, {"column": "OS.time"}, 'add --event "OS"'),
    ],
)
def test_censoring_that_goes_unused_gets_a_warning(columns, options, warning, with_outcome):
    assert with_outcome(columns, **options).account["note"].str.contains(warning).any()


def test_copies_of_the_time_and_the_event_are_named(ids, block, noted):
    table = pd.DataFrame({"time": np.arange(24.0) ** 2, "event": [0, 1] * 12}, ids)
    leaky = block.assign(followed=np.sqrt(table["time"]), state=["alive", "dead"] * 12)
    data = load({"clinical": leaky}, table)
    assert noted(data, "warning", "survival time") == ["followed"]
    assert noted(data, "warning", "the event") == ["state=dead"]


def test_the_outcomes_own_columns_are_no_predictors(block, outcome, write, noted):
    path = write(block.assign(y=outcome, site=list("abc") * 8))
    data = load({"clinical": path}, path, column="y", groups="site")
    assert data.features["clinical"] == list(block.columns)
    assert noted(data, "set aside") == ["y", "site"]


def test_a_gene_may_share_the_outcomes_name(block, outcome):
    assert "MYC" in load({"rna": block}, outcome.rename("MYC")).features["rna"]


@pytest.mark.parametrize(
    ("cells", "positive"),
    [
        (["yes", "Y", "no", "N"], None),
        (["TRUE", "1", "FALSE", "0"], None),
        (["male", "M", "female", "F"], None),
        ([1.0, 1.0, 0.0, 0.0], 1.0),
    ],
)
def test_spellings_of_two_classes_give_two_classes(cells, positive, ids, block):
    data = load({"rna": block}, pd.Series(cells * 6, ids), positive=positive)
    assert list(data.y) == [1, 1, 0, 0] * 6


def test_the_measurement_that_a_class_was_cut_from_is_named(block, outcome, noted):
    response = (outcome > outcome.median()).rename("response")
    # Four values part the classes one time in three.
    leaky = block.assign(shrinkage=-outcome, sparse=outcome.where(np.arange(24) < 4))
    assert noted(load({"rna": leaky}, response), "features", "one cut") == ["shrinkage"]
    clinical = leaky.assign(site=list("abc") * 8)
    assert noted(load({"clinical": clinical}, response), "warning", "one cut") == ["shrinkage"]


def test_the_predictors_taken_from_the_outcomes_file_are_listed(block, outcome, write, noted):
    path = write(block.assign(y=outcome))
    data = load({"clinical": path, "rna": block}, path, column="y")
    assert noted(data, "features") == list(block.columns)
