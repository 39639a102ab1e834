"""Public files as people receive them. Shapes and values are those listed beside the files."""

import csv

import numpy as np
import pandas as pd
import pytest

from omigauge.data.dataset import load

# file: samples, features, and one feature, sample and value
BLOCKS = {
    "cbioportal_data_expression_median.txt": (526, 6, "PNMA1", "TCGA-A1-A0SE-01", 0.13175),
    "cbioportal_data_methylation_hm27.txt": (311, 8, "HOXD3", "TCGA-A2-A04N-01", 0.464138055),
    "r_write_table_dots.txt": (526, 6, "PNMA1", "TCGA.A1.A0SE.01", 0.13175),
    "r_write_table_short_header_counts.tsv": (10, 1000, "DPM1", "CASE_2", 274342),
    "r_write_csv_coread_gex.csv": (121, 100, "AP3D1", "TCGA-A6-3809", 12.988300348392),
    "tcga_assembler_rppa_duplicate_symbols.txt": (
        50,
        289,
        "YWHAZ",
        "TCGA-05-4249-01A",
        -0.076599367,
    ),
    "featurecounts_merged.out": (6, 198, "gene-LEPBI_RS00030", "Complemented_csrA_2_S8", 16),
    "leukemia_v1.2.gct": (48, 500, "AFFX-MurIL4_at", "ALL_2", -31),
}


def outcome_for(samples):
    return pd.Series(np.arange(len(samples)) + 0.5, samples, name="y")


def header_of(path, line=0):
    text = path.read_text().splitlines()[line]
    return next(csv.reader([text], delimiter=next(mark for mark in "\t, " if mark in text)))


def note(data, subject, topic):
    account = data.account
    return " ".join(account["note"][(account["subject"] == subject) & (account["topic"] == topic)])


@pytest.mark.parametrize("name", BLOCKS)
def test_each_layout_gives_its_shape_and_value(name, shared):
    samples, features, feature, sample, value = BLOCKS[name]
    path = shared / "data/layouts" / name
    # A few ids are enough to find the samples; the other columns must be told from annotation.
    header = header_of(path, 2 if name.endswith(".gct") else 0)
    others = [other for other in header[-5:-1] if not other.startswith(sample)]
    data = load({"x": path}, outcome_for([sample, *others]), assay={"x": "gaussian"})
    assert note(data, "x", "layout").startswith(f"{samples} samples × {features:,} features")
    found = data.blocks["x"][data.samples.index(sample), data.features["x"].index(feature)]
    assert found == pytest.approx(value, rel=1e-12)


def test_maxquant_gives_lfq_intensities_without_decoys(shared, noted):
    path = shared / "data/layouts/maxquant_proteinGroups.txt"
    table = pd.read_csv(path, sep="\t", index_col=0)
    lfq = table.filter(like="LFQ intensity ").rename(columns=lambda name: name.split()[-1])
    data = load({"x": path}, outcome_for(lfq.columns))
    assert note(data, "x", "layout").startswith("10 samples × 111 features")
    assert len(noted(data, "set aside", "decoy")) == 13
    assert (lfq == 0).sum().sum() == 683
    expected = np.log2(lfq.where(lfq > 0)).T.loc[data.samples, data.features["x"]]
    np.testing.assert_allclose(data.blocks["x"], expected)


@pytest.mark.parametrize(
    ("name", "shape", "column", "sample", "value"),
    [
        ("cbioportal_data_clinical_patients.txt", (841, 4), "OS_MONTHS", "TCGA-A2-A0CM", 24.77),
        (
            "tcga_dotted_barcodes_ov_subtypes.txt",
            (489, 1),
            "k4",
            "TCGA.04.1336.01A.01R",
            "Differentiated",
        ),
        ("r_write_csv_coread_subtypes.csv", (121, 18), "age", "TCGA-A6-5661", 80),
    ],
)
def test_each_outcome_layout_gives_its_shape_and_value(name, shape, column, sample, value, shared):
    path = shared / "data/layouts" / name
    ids = pd.read_csv(
        path, sep="," if name.endswith("csv") else "\t", comment="#", index_col=0
    ).index
    data = load({"x": outcome_for(ids.str.replace(".", "-"))}, path, column=column)
    assert note(data, "outcome", "layout").startswith(f"{shape[0]} samples")
    y = data.y[data.samples.index(sample)]
    assert (data.classes[y.argmax()] if data.classes else y) == value
    as_block = load({"x": path}, outcome_for(ids))
    assert note(as_block, "x", "layout").startswith(f"{shape[0]} samples × {shape[1]} feature")


def test_cbioportal_samples_meet_their_patients(shared):
    folder = shared / "data/layouts"
    blocks = {
        "rna": folder / "r_write_table_dots.txt",
        "methylation": folder / "cbioportal_data_methylation_hm27.txt",
    }
    clinical = folder / "cbioportal_data_clinical_patients.txt"
    data = load(blocks, clinical, column="OS_MONTHS", event="OS_STATUS")
    assert list(data.y[data.samples.index("TCGA-A2-A0CM")]) == [24.77, 1]
    assert "M-values" in note(data, "methylation", "preparation")


@pytest.mark.parametrize(
    ("folder", "options", "family", "samples", "widths", "counted"),
    [
        ("breast_tcga", {}, "multinomial", 150, {"mrna": 200, "mirna": 184, "protein": 142}, []),
        ("nutrimouse", {"column": "genotype"}, "binomial", 40, {"gene": 120, "lipid": 21}, []),
        ("nutrimouse", {"column": "diet"}, "multinomial", 40, {"gene": 120, "lipid": 21}, []),
        (
            "labor_onset",
            {"groups": "subject_id"},
            "gaussian",
            150,
            {"cytof": 1502, "proteomics": 1317},
            [],
        ),
        (
            "acc_tcga",
            {},
            "cox",
            77,
            {"rnaseq": 198, "mirna": 471, "cnv_gistic": 198},
            ["rnaseq", "mirna"],
        ),
        ("acc_tcga", {}, "cox", 44, {"rppa": 33, "mutations": 97, "clinical": 6}, []),
    ],
)
def test_the_data_sets_load_as_they_are(folder, options, family, samples, widths, counted, shared):
    folder = shared / "data" / folder
    paths = {name: next(folder.glob(f"{name}.csv*")) for name in widths}
    data = load(paths, folder / "outcome.csv", **options)
    assert (data.family, len(data.samples)) == (family, samples)
    assert {name: block.shape[1] for name, block in data.blocks.items()} == widths
    assert "warning" not in set(data.account["topic"])
    for name, path in paths.items():
        raw = pd.read_csv(path, index_col=0).select_dtypes("number").rename(index=str)
        values = pd.DataFrame(data.blocks[name], columns=data.features[name])[raw.columns]
        assert np.allclose(values, raw.loc[data.samples], equal_nan=True) == (name not in counted)
    if data.groups is not None:
        assert len(set(data.groups)) == 53
