import subprocess
import sys

import numpy as np
import pytest
import tomli_w
from studies import block, command, run, source, two_blocks

import omigauge
from omigauge.study.file import BUILT_IN, built_in_names, load

TWO_SCORES = [{"shares": {"u": 1}, "features": 3}, {"shares": {"v": 1}, "features": 3}]
# The first six are also run through the command line.
MISTAKES = [
    (two_blocks({"nosie": 1}), r'blocks\.a\.nosie is not a known key; did you mean "noise"'),
    (
        two_blocks(block(1, {"u": 0.7, "v": 0.6})),
        r"blocks\.a\.scores\[1\]\.shares add to 1\.3; lower",
    ),
    (two_blocks({"noise": -1}), r"blocks\.a\.noise is -1, but it should be greater than or equal"),
    (two_blocks(strategies=["stack:rigde"]), r'"stack:rigde" is not a known.*did you mean "ridge"'),
    (two_blocks(grid={"idle": [1, 2]}), r"grid\.idle: nothing uses this axis.*remove"),
    (
        two_blocks({"noise": "x", "signal": "x"}, grid={"x": [1, 2]}),
        r"grid\.x moves both the noise \(blocks\.a\.noise\).*split it",
    ),
    (
        two_blocks(
            {"noise": "n"}, outcome={"noise": "e"}, grid={"x": [{"n": 1, "e": 1}, {"n": 2, "e": 2}]}
        ),
        r"grid\.x moves both",
    ),
    (
        two_blocks(blocks={"a": {"features": 1, "snr": 2, "signal": "x"}}, grid={"x": [1, 2]}),
        "given by snr.*split it",
    ),
    (two_blocks({"noise": "x"}, grid={"x": [1, -2]}), r"noise is -2.*in the cell with x = -2"),
    (two_blocks({"noise": "typo"}), r'noise is "typo".*name of an axis'),
    (two_blocks({"noise": True}), "noise is true"),
    (two_blocks({"noise": float("nan")}), "noise is NaN"),
    (two_blocks({"features": 2.5}), r"features is 2\.5"),
    (two_blocks({"snr": 1}), "both noise and snr"),
    (two_blocks({"scores": TWO_SCORES}), "take 6 features and it has 4"),
    (two_blocks({"scores": [{"shares": {"u": 1}}] * 2}), r"scores\[1\]\.features is missing"),
    (two_blocks({"scores": [{"share": {"u": 1}}]}), r'scores\[1\]\.share .*did you mean "shares"'),
    (two_blocks(block(1, {"w": 1})), r'names "w", which is not under \[factors\]'),
    (two_blocks(block(1, {"u": -0.1})), r"shares\.u is -0\.1"),
    (two_blocks(block(1, {"u": 1}, 1.2)), r"loading is 1\.2"),
    (two_blocks(block(1, {"u": 1}, "big")), r'loading is "big"'),
    (
        two_blocks(block(1, {"u": 0.5, "v": 0.5}), factors={"u": {"copies": 2}, "v": {}}),
        "same copies",
    ),
    (two_blocks({"features": 0}, {"features": 0}), "no block with features"),
    (two_blocks({"assay": "rna"}), "'counts'"),
    (two_blocks({"loadings": "absent.csv"}), "absent.csv cannot be read"),
    (two_blocks(outcome={"prevalence": 0.2}), 'no effect without type = "binary"'),
    (two_blocks(batches={"new": True}), "batches has no effect without a batch_variance"),
    (two_blocks({"noise": 0, "error_df": 3}), "error_df has no effect without a noise"),
    (two_blocks(n_train=5), "folds is 10, more than the 5 training rows"),
    ({"blocks": {"a": block()}}, "n_train is missing"),
    (two_blocks(blocks={"stack": block()}), '"stack" is the name of a rule'),
    (two_blocks(blocks={"../x": block()}), "only letters, digits"),
    (
        two_blocks({"noise": "gain"}, grid={"gain": [1]}),
        '"gain" is the name of a rule or of an output',
    ),
    (two_blocks({"noise": "snr_a"}, grid={"snr_a": [1]}), '"snr_a" is the name'),
    (two_blocks({"noise": "x"}, grid={"x": []}), "list of levels"),
    (two_blocks({"noise": "x"}, grid={"x": [1, 1.0]}), "repeats an earlier level"),
    (two_blocks({"noise": "x"}, grid={"g": [{"x": 1}, {"y": 1}]}), "same names"),
    (two_blocks(strategies=["stack:cooperative"]), "joins the blocks itself"),
    (two_blocks(strategies=["stack"]), "needs a learner"),
    (two_blocks(strategy={"ridge": {"penality": 1}}), r'ridge\.penality.*"penalty"'),
    (two_blocks(strategy={"cooperatve": {"rho": 1}}), 'did you mean "cooperative"'),
    (
        two_blocks(
            strategies=["priority-lasso"], strategy={"priority-lasso": {"order": ["a", "c"]}}
        ),
        r'order.*"b"',
    ),
    (
        two_blocks(strategies=["multi-ridge"], strategy={"multi-ridge": {"penalty": [1, 2, 3]}}),
        "3 values for 2 blocks",
    ),
    (
        two_blocks(strategies=["concat:ols"], outcome={"type": "survival"}),
        '"concat:ols" cannot fit a survival outcome',
    ),
    (two_blocks({"features": 10**8}), "100,000,003 features, and the limit is 5,000,000"),
    (two_blocks({"features": 10**6}, n_train=10**6), "GB of memory, and the limit"),
    (two_blocks(blocks={f"b{i}": block() for i in range(51)}), "51 blocks, and the limit is 50"),
    (
        two_blocks({"noise": "x"}, {"noise": "y"}, grid={k: [*range(1000)] for k in "xy"}),
        "1,000,000 cells, and the limit is 50,000",
    ),
]


@pytest.mark.parametrize(("study", "message"), MISTAKES, ids=[m[:40] for _, m in MISTAKES])
def test_a_mistake_is_named_with_its_remedy_and_nothing_is_written(study, message, tmp_path):
    with pytest.raises(omigauge.InputError, match=message):
        run(study, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("study", [study for study, _ in MISTAKES[:6]])
def test_a_mistake_exits_2_with_one_line(study, tmp_path):
    (tmp_path / "bad.toml").write_text(tomli_w.dumps(study))
    done = command("run", "bad.toml", cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert done.stderr.startswith("Error: bad.toml: ")
    assert [path.name for path in tmp_path.iterdir()] == ["bad.toml"]


def damaged(node, rng):
    """The study with one value replaced by something arbitrary."""
    if isinstance(node, dict | list) and node and rng.random() < 0.85:
        copy = type(node)(node)
        key = (list(node) if isinstance(node, dict) else range(len(node)))[rng.integers(len(node))]
        copy[key] = damaged(node[key], rng)
        return copy
    values = [
        0,
        -1,
        2.5,
        1e300,
        float("inf"),
        True,
        "",
        "x",
        "u",
        [],
        [1],
        [[]],
        {},
        {"u": 1},
        [{}],
    ]
    return values[rng.integers(len(values))]


def test_an_arbitrary_value_anywhere_is_accepted_or_refused_clearly():
    rng, refused = np.random.default_rng(0), 0
    outcome = {"noise": 1, "interactions": [{"factors": ["u", "v"]}]}
    study = two_blocks({"noise": "x"}, grid={"x": [1, 2]}, outcome=outcome)
    for _ in range(400):
        if isinstance(changed := damaged(study, rng), dict):
            try:
                assert np.isfinite(omigauge.oracle(changed).oracle.r2).all()
            except omigauge.InputError:
                refused += 1
    assert 150 < refused < 400


def test_axes_are_crossed_and_table_levels_set_several_names():
    grid = {"x": [1, 2], "pair": [{"n": 20, "kind": "counts"}, {"n": 30, "kind": "binary"}]}
    cells = load(two_blocks({"noise": "x", "assay": "kind"}, n_train="n", grid=grid)).cells
    found = [
        (c.settings.blocks["a"].noise, c.settings.n_train, c.settings.blocks["a"].assay)
        for c in cells
    ]
    assert found == [(1, 20, "counts"), (1, 30, "binary"), (2, 20, "counts"), (2, 30, "binary")]
    assert list(cells[0].labels) == ["x", "n", "kind"]


def test_snr_sets_the_noise():
    def with_a(**settings):
        return source(two_blocks(blocks={"a": block(2, {"u": 1}, signal=2, **settings)})).key

    assert with_a(snr=4) == with_a(noise=0.5)


def test_a_block_with_no_features_is_left_out_of_that_cell(tmp_path):
    result = run(two_blocks(b={"features": "p"}, grid={"p": [0, 3]}), tmp_path)
    assert set(result.oracle.query("p == 0").blocks) == {"a"}
    assert list(result.verdicts.query("p == 0").oracle_gain) == [0, 0]
    assert "gains" not in set(result.verdicts.query("p == 0").verdict)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    text = (BUILT_IN / "redundancy.toml").read_text()
    (tmp_path / "saved.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert load(tmp_path / "saved.toml").document == load("redundancy").document


@pytest.mark.parametrize("name", built_in_names())
def test_init_writes_each_built_in_and_never_overwrites(name, tmp_path):
    assert load(omigauge.init(name, tmp_path)).document == load(name).document
    with pytest.raises(omigauge.InputError, match="exists already"):
        omigauge.init(name, tmp_path)


@pytest.mark.parametrize("arguments", [["--help"], ["run", "--help"], ["init"]])
def test_help_imports_no_numerical_library(arguments):
    argv = [sys.executable, "-X", "importtime", "-m", "omigauge", *arguments]
    done = subprocess.run(argv, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "scipy", "pandas", "numba", "sklearn", "matplotlib", "pyarrow"}
