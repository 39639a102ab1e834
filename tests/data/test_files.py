import csv
import gzip
import io
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

from omigauge.data import files, grid, records, regular
from omigauge.data.account import Account
from omigauge.data.dataset import load
from omigauge.data.files import read_table
from omigauge.data.options import Options
from omigauge.errors import InputError


def assert_holds(data, frame, name="rna"):
    assert data.samples == list(frame.index)
    assert data.features[name] == list(frame.columns)
    assert_array_equal(data.blocks[name], frame.to_numpy(float))
    assert data.blocks[name].flags.c_contiguous


def styled(frame, rng):
    """The frame as text, in a random mixture of the ways in which people save tables."""

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    separator = pick(",", ";", "\t", "|", " ")
    spaced = separator == " "
    comma = separator in ";\t" and pick(True, False)
    gap = pick("NA", "NaN", "#N/A", "null", ".") if spaced else pick("", "NA", "n/a", "Unknown")
    form = pick("{!r}", "{:.6e}", "{:+}")
    table = frame.sample(frac=1, random_state=rng.integers(1000))
    table = table.T if pick(True, False) else table

    def cell(x):
        return gap if np.isnan(x) else form.format(x).replace(".", "," if comma else ".")

    rows = [
        [name, *map(cell, row)]
        for name, row in zip(table.index, table.to_numpy().tolist(), strict=True)
    ]
    corner = pick(["id"], []) if spaced else pick(["id"], [""], [], ["#id"])
    if not spaced and corner and pick(True, False):
        rows = [[*row, ""] for row in rows]
    if not spaced:
        rows.insert(rng.integers(1, len(rows)), pick([], [""] * len(rows[0])))
    titles = pick([], [["Results"], []], [["#comment"], ["#more"]], [["By", "Ada"], []])
    text = io.StringIO()
    quoting, ending = pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL), pick("\n", "\r\n", "\r")
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=ending)
    writer.writerows([*titles, [*corner, *table.columns], *rows])
    return pick("", "\ufeff") + text.getvalue()


def small_chunks(monkeypatch, size):
    monkeypatch.setattr(files, "SMALL_BYTES", 0)
    monkeypatch.setattr(records, "CHUNK_CHARACTERS", size)
    monkeypatch.setattr(regular, "FEWEST_ROWS", 0)


ODD_CELLS = [
    *(
        "",
        " ",
        "NA",
        '"NA"',
        "nan",
        "-nan",
        "NaN",
        "inf",
        "-Inf",
        "--",
        ".",
        "TRUE",
        "-999",
        "0x10",
    ),
    *("1e5", "+2", " 3 ", '"4"', "1_0", "1 234", "−5", "007", "1.5", "1,5", "word", '5"', 'a"b"c'),
    *('"x,y;z"', '"two\nlines"', '"a""b"', ' "q"', "#", "\u00a0", "1e999", "1d3", "nan(1)", "5."),
]
ODD_LINES = [
    "",
    "{0}{0}{0}",
    "# note",
    "#note{0}{0}{0}",
    "\u00a0{0}{0}{0}",
    "r{0}1",
    "r{0}1{0}2{0}3{0}",
]


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_arrows_reader_changes_no_cell_no_note_and_no_error(separator, write, monkeypatch):
    monkeypatch.setattr(grid, "HEAD_ROWS", 3)
    small_chunks(monkeypatch, 60)
    rng, taken = np.random.default_rng(ord(separator)), []

    def counted(*arguments):
        taken.append(regular.read_regular(*arguments))
        return taken[-1]

    def read(path, route):
        monkeypatch.setattr(grid, "read_regular", route)
        account, options = Account("rna"), Options("rna", missing=("-999", "inf")[: seed % 3])
        try:
            t = read_table(path, options, account)
        except InputError as error:
            return str(error)
        cells = [[cell.lower() for cell in t.text(j)] for j in range(len(t.header))]
        return t.numbers.astype(str).tolist(), cells, account.rows

    for seed, odd in enumerate(ODD_CELLS):
        cells = rng.normal(size=(24, 4)).round(2).astype(str).astype(object)
        cells[:, 0] = [f"r{i}" for i in range(24)]
        if separator == ";":
            cells = np.vectorize(lambda cell: cell.replace(".", ","), [object])(cells)
        cells[rng.integers(5, 24, 4), rng.integers(0, 4, 4)] = odd
        lines = [separator.join(row) for row in [["id", *"abc"], *cells]]
        lines.insert(rng.integers(6, 24), ODD_LINES[seed % len(ODD_LINES)].format(separator))
        path = write("\n".join(lines))
        assert read(path, counted) == read(path, lambda *_: None), odd
    assert 0.3 < np.mean([batch is not None for batch in taken]) < 0.9


@pytest.mark.parametrize("seed", range(8))
def test_a_table_reads_the_same_in_any_style(seed, ids, outcome, write, monkeypatch):
    monkeypatch.setattr(grid, "BATCH_CHARACTERS", 400)
    monkeypatch.setattr(grid, "HEAD_ROWS", 12)
    small_chunks(monkeypatch, 100)
    rng = np.random.default_rng(seed)
    for _ in range(10):
        values = (rng.normal(size=(len(ids), rng.integers(3, 9))) * 10).round(2)
        values[:, 1:][rng.random((len(ids), values.shape[1] - 1)) < 0.1] = np.nan
        frame = pd.DataFrame(values, ids).add_prefix("gene")
        assert_holds(load({"rna": write(styled(frame, rng))}, outcome), frame)


def test_numbers_are_read_to_the_last_bit(block, outcome, write):
    assert_holds(load({"rna": write(block / 3)}, outcome), block / 3)


WRITERS = {
    "a.csv.gz": lambda frame, path: frame.to_csv(path),
    "a.TSV.bz2": lambda frame, path: frame.to_csv(path, sep="\t"),
    "a.parquet": lambda frame, path: frame.to_parquet(path),
    "b.parquet": lambda frame, path: frame.reset_index().to_parquet(path),
    "c.parquet": lambda frame, path: pq.write_table(
        pa.table(frame.reset_index()).replace_schema_metadata(), path
    ),
    "a.xlsx": lambda frame, path: frame.to_excel(path, startrow=2, startcol=1),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("transposed", [False, True])
def test_each_format_gives_the_same_block(name, transposed, block, outcome, tmp_path, monkeypatch):
    monkeypatch.setattr("omigauge.data.table.PIECE_CELLS", 50)
    block.iloc[3, 1] = np.nan
    WRITERS[name](block.T if transposed else block, tmp_path / name)
    assert_holds(load({"rna": tmp_path / name}, outcome), block)


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.T,
        lambda frame: frame.reset_index(),
        lambda frame: frame.reset_index().iloc[::-1],
        lambda frame: frame.astype("Float64"),
        lambda frame: frame.astype(str),
        lambda frame: frame.astype(object),
    ],
)
def test_a_dataframe_may_hold_its_ids_and_numbers_in_any_way(change, block, outcome):
    block.iloc[3, 1] = np.nan
    assert_holds(load({"rna": change(block)}, outcome.reset_index()), block)


def test_gct_rows_that_describe_samples_are_no_features(block, outcome, write, noted):
    described = pd.concat([pd.DataFrame({"dose": range(24)}, block.index), block], axis=1).T
    described.insert(0, "symbol", "x")
    text = "#1.3\n4\t24\t1\t1\n" + described.to_csv(sep="\t", index_label="id")
    data = load({"rna": write(text, "a.gct")}, outcome)
    assert_holds(data, block)
    assert noted(data, "set aside") == ["dose", "symbol"]


def test_a_workbook_with_several_tables_needs_a_sheet(block, outcome, tmp_path):
    path = tmp_path / "a.xlsx"
    with pd.ExcelWriter(path) as book:
        outcome.to_excel(book, sheet_name="clinic")
        block.to_excel(book, sheet_name="genes")
    with pytest.raises(InputError, match=r"'clinic', 'genes'. Choose one with --sheet rna="):
        load({"rna": path}, outcome)
    assert_holds(load({"rna": path}, path, sheet={"rna": "genes", "outcome": "clinic"}), block)


@pytest.mark.filterwarnings("ignore")
def test_a_mudata_gives_its_modalities_and_its_outcome(block, outcome, tmp_path):
    mudata = pytest.importorskip("mudata")
    from anndata import AnnData
    from scipy.sparse import csr_matrix

    protein = AnnData(block.add_prefix("p").iloc[::-1])
    protein.X = csr_matrix(protein.X)
    protein.obs["y2"] = -outcome
    both = mudata.MuData({"rna": AnnData(block), "protein": protein})
    both.obs["y"] = outcome
    both.write(path := tmp_path / "a.h5mu")
    for blocks in (both, path, {"rna": path, "protein": str(path)}):
        data = load(blocks, column="y")
        assert_holds(data, block)
        assert_holds(data, block.add_prefix("p"), "protein")
        assert_array_equal(data.y, outcome)
    assert_array_equal(load(path, column="y2").y, -outcome)
    with pytest.raises(InputError, match=r"one of: (rna, protein|protein, rna)"):
        load({"dna": path}, column="y")


@pytest.mark.parametrize(("extra", "module"), [("xlsx", "python_calamine"), ("h5mu", "mudata")])
def test_a_missing_extra_names_its_install_command(extra, module, outcome, write, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf'pip install "\.\[{extra}\]"'):
        load({"rna": write("", f"a.{extra}")}, outcome)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b"id,a\n", "no rows below"),
        ("a.csv", b"id\nS-00\n", "single column"),
        ("a.csv", "id,é\nS-00,1\n".encode("cp1252"), "not UTF-8"),
        ("a.csv", "id,a\nS-00,1\n".encode("utf-16"), "not UTF-8"),
        ("a.csv", b"id,a\nS-00,1\nS-01,1\nS-02,1,5\n", "line 4: 3 cells, but the header has 2"),
        ("a.csv", b'id,a\nS-00,1\n"S-01,1\nS-02,1\n', "line 3: a quotation mark"),
        ("a.csv", b"S-00,1.5,2\nS-01,1,3\nS-02,1,5\n", "starts with the sample 'S-00'"),
        ("a.tsv", b"id\ta\nS-00\t1,234\nS-01\t7\n", "'1,234' .* --decimal rna=comma"),
        ("a.tsv", b"id\ta\nS-00\t1.234\nS-01\t987\n", "'1.234' .* --decimal rna=comma"),
        ("a.txt", b"id a b\nS-00 1 2\nS-01  3\nS-02 1 2\n", "line 3: 2 cells.*Write NA"),
        ("a.csv.gz", gzip.compress(b"id,a\n" * 99)[:-9], "cannot be read"),
        ("a.csv.gz", b"id,a\n", "cannot be read"),
        ("a.parquet", b"id,a\n", "cannot be read"),
        ("a.xlsx", b"id,a\n", "cannot be read"),
        ("a.h5mu", b"id,a\n", "cannot be read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_fault(name, content, message, outcome, tmp_path):
    if name.endswith(".h5mu"):
        pytest.importorskip("mudata")
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        load({"rna": tmp_path / name}, outcome)


def test_a_file_that_is_absent_or_a_folder_is_bad_input(outcome, tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(InputError, match=path.name):
            load({"rna": path}, outcome)


@pytest.mark.parametrize(("mark", "value"), [("point", -1234), ("comma", -1.234)])
def test_the_decimal_option_settles_a_doubtful_mark(mark, value, ids, outcome, write):
    path = write("id\ta\n" + "".join(f"{sample}\t-1,234\n" for sample in ids))
    assert load({"rna": path}, outcome, decimal={"rna": mark}).blocks["rna"][0, 0] == value


def test_a_quoted_cell_may_hold_separators_quotes_and_line_breaks(block, outcome, write, noted):
    notes = [f'seen, "twice"\non day {i}' for i in range(len(block))]
    data = load({"rna": write(block.assign(notes=notes).iloc[:, [0, 4, 1, 2, 3]])}, outcome)
    assert_holds(data, block)
    assert noted(data, "set aside", "free text") == ["notes"]


def test_a_large_file_cut_inside_a_quoted_number_is_refused(outcome, write, monkeypatch):
    small_chunks(monkeypatch, 10_000)
    with pytest.raises(InputError, match="line 102: a quotation mark opens a cell"):
        load({"rna": write("id,a\n" + '"S","338.96"\n' * 100 + '"S","3')}, outcome)


def test_lines_are_counted_across_chunks_and_broken_cells(outcome, write, monkeypatch):
    small_chunks(monkeypatch, 7)
    text = "id,a,b\n" + 'S,1,"two\nlines"\nS,"",1\n' * 40 + "S,1,2,3\n"
    with pytest.raises(InputError, match="line 122: 4 cells"):
        load({"rna": write(text)}, outcome)


@pytest.mark.parametrize(("cell", "code"), [("NE", "ne"), ("-999.0", "-999")])
def test_the_missing_option_reaches_the_first_column(cell, code, ids, block, write):
    table = pd.DataFrame({"y": [cell] * 4 + ["0", "1"] * 10, "sample": ids})
    data = load({"rna": block}, write(table.to_csv(index=False)), missing=[code])
    assert_array_equal(data.y, [0, 1] * 10)


def test_a_missing_code_may_have_a_decimal_comma(block, outcome, write):
    block.iloc[0, 0] = -9.5
    path = write(block.to_csv(sep=";", decimal=","))
    assert np.isnan(load({"rna": path}, outcome, missing=["-9,5"]).blocks["rna"][0, 0])


def test_one_missing_code_needs_no_list(block, outcome):
    block.iloc[0, 0] = -999
    assert np.isnan(load({"rna": block}, outcome, missing=-999).blocks["rna"][0, 0])


@pytest.mark.parametrize(("cell", "value"), [("1.380", 1380), ("1,380", 1.38), ("0,5", 0.5)])
def test_a_late_mark_between_semicolons_is_read_as_in_europe(cell, value, write):
    path = write("gene;a;b\n" + "g;0;12\n" * 500 + f"h;{cell};190\n")
    assert read_table(path, Options("rna"), Account("rna")).numbers[-1, 1] == value


def test_a_late_decimal_point_between_semicolons_is_never_dropped(block, outcome, write):
    table = pd.DataFrame(0, range(70), block.index).astype(object).add_prefix("g", axis=0)
    table.iloc[-1] = 2.5
    with pytest.raises(InputError, match=r"'2\.5'.*--decimal"):
        load({"rna": write(table.to_csv(sep=";"))}, outcome)


def test_a_file_cut_short_gets_a_warning(block, outcome, write, noted):
    data = load({"rna": write(block.to_csv()[:-18])}, outcome)
    assert noted(data, "warning", "shorter") == ["line 25"]
