import html
import re
from xml.etree import ElementTree

import pandas as pd
import pytest

from omigauge.render.report import notebook_html


def text_of(folder, pattern=r"<main>(.*)</main>"):
    found = re.search(pattern, (folder / "report.html").read_text(encoding="utf-8"), re.S)[1]
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", found)).replace("−", "-").split())


def rounds_to(value, text):
    return f"{value:.{len(text.partition('.')[2])}f}" == text.lstrip("+")


def test_the_numbers_in_the_sentences_are_those_in_the_csv_tables(made, reported):
    folder = made("unequal noise").folder
    verdicts, checks = (pd.read_csv(folder / f"{name}.csv") for name in ("verdicts", "checks"))
    said = text_of(reported("unequal noise"), r'<section id="answer">(.*?)</section>')
    gains, losses, unclear = (
        verdicts[verdicts["verdict"] == verdict] for verdict in ("gains", "loses", "unclear")
    )
    assert len(gains.groupby(["rna_noise", "protein_noise"])) == 9
    assert "in all 9 cells" in said

    figures = r"is (\S+) in R² \(95% interval (\S+) to (\S+)\), by (\S+) "
    for start, row in {
        "largest gain": gains.loc[gains["gain"].idxmax()],
        "worst": losses.loc[losses["gain"].idxmin()],
    }.items():
        cell = f"at rna_noise = {row.rna_noise:g}, protein_noise = {row.protein_noise:g}"
        *numbers, strategy = re.search(rf"{start} {figures}(?:over \S+ )?{cell}", said).groups()
        assert all(map(rounds_to, row[["gain", "low", "high"]], numbers))
        assert strategy == row.strategy
    oracle = re.search(r"the oracle gains ([\d.]+\d)", said)[1]
    assert rounds_to(gains.loc[gains["gain"].idxmax(), "oracle_gain"], oracle)
    assert f"best single block in {len(losses)} of {len(verdicts)} comparisons" in said
    assert f"unclear in {len(unclear)} of {len(verdicts)} comparisons" in said
    needed = unclear["replicates_needed"].astype(int)
    assert f"{needed.min():,} to {needed.max():,} replicates" in said
    assert f"{len(checks)} checks ran and passed" in said


def test_the_report_for_unequal_noise_is_under_two_megabytes(reported):
    assert (reported("unequal noise") / "report.html").stat().st_size < 2_000_000


def test_thousands_of_cells_give_a_small_page_that_says_what_it_left_out(made, enlarged):
    page = notebook_html(enlarged(made("twenty strategies").results, 1500))
    assert len(page) < 3_000_000
    assert "of 3,000 cells; verdicts.csv has them all" in page


def test_each_figure_on_the_page_is_saved_as_svg_and_pdf(reported, case):
    folder = reported(case)
    names = re.findall(r'id="figure-(\w+)"', (folder / "report.html").read_text(encoding="utf-8"))
    assert names
    saved = {path.name for path in (folder / "figures").iterdir()}
    assert saved == {f"{name}.{suffix}" for name in names for suffix in ("svg", "pdf")}
    for name in names:
        ElementTree.parse(folder / "figures" / f"{name}.svg")
        assert b"/Type3" not in (folder / "figures" / f"{name}.pdf").read_bytes()


def test_no_missing_value_shows_as_nan_or_none(reported, case):
    assert not re.search(r"\b(nan|NaN|None|inf)\b|<NA>", text_of(reported(case)))


@pytest.mark.parametrize("name", ["unequal noise", "real data"])
def test_it_says_once_that_reliance_is_not_cause(reported, name):
    assert text_of(reported(name)).count("not biological cause") == 1


def test_a_failure_comes_with_its_replay_command(made, reported):
    assert made("always fails").failures["replay"][0] in text_of(reported("always fails"))


def test_a_linear_oracle_is_marked_in_tables_and_figures(reported):
    assert "†" in text_of(reported("interaction"), r"<summary>Gain in(.*?)</table>")
    figure = reported("interaction") / "figures" / "gain.svg"
    assert "oracle (best linear)" in figure.read_text(encoding="utf-8")


def test_a_binary_outcome_says_what_its_r2_refers_to(reported):
    assert "refers to the latent Y" in text_of(reported("two metrics"))


def test_real_data_have_an_account_and_no_oracle(reported):
    said = text_of(reported("real data"))
    assert "oracle" not in said
    for words in ("60 samples", "Nadeau and Bengio", "rna added to clinical", "Stress test"):
        assert words in said


def test_the_methods_give_the_sample_sizes_and_not_the_name_of_their_axis(reported):
    assert "replicates of 20 or 80 training subjects" in text_of(reported("four axes"))
