import re

import pytest

from omigauge.errors import InputError
from omigauge.render.latex import latex
from omigauge.render.tex import escaped


def test_every_table_has_as_many_cells_in_each_row_as_it_has_columns(made, case):
    results = made(case).results
    for name, table in results.tables.items():
        text = latex(results, name)
        columns = len(re.findall("[lrp]", re.search(r"\\begin\{\w+\}(.*)", text)[1]))
        rows = [line for line in text.splitlines() if line.endswith(r"\\")]
        assert [row.count(" & ") + 1 for row in rows] == [columns] * (len(table) + 1)
        assert text.isascii()


def test_markup_in_an_error_stays_text(made):
    assert (
        r"=1+1 \textless{}script\textgreater{}alert(1)\textless{}/script\textgreater{} "
        r"\$x\_1\textasciicircum{}\{2\$ {[}bold{]}50\%{[}/bold{]} \& \textbackslash{}input"
    ) in latex(made("always fails").results, "failures")


def test_an_unknown_table_is_refused_with_the_names_that_there_are(made):
    with pytest.raises(InputError, match="choose from oracle, blocks"):
        latex(made("oracle").results, "verdicts")


@pytest.mark.parametrize(
    ("text", "spelt"),
    [
        ("50% & #1 a_b", r"50\% \& \#1 a\_b"),
        ("Müller ß", r"M\"{u}ller \ss{}"),
        ("IFN-γ Ω", r"IFN-$\gamma$ $\Omega$"),
        ("细 ą", r"\texttt{<U+7EC6>} \texttt{<U+0105>}"),
        ("--set 'a'", r"-{}-set \textquotesingle{}a\textquotesingle{}"),
    ],
)
def test_any_text_is_spelt_in_what_plain_pdflatex_knows(text, spelt):
    assert escaped(text) == spelt


def test_a_column_of_sentences_is_wrapped(made):
    assert "p{7cm}" in latex(made("real data").results, "account")


def test_an_oracle_gain_that_is_not_exact_is_marked(made):
    results = made("interaction").results
    assert set(results.tables["verdicts"]["basis"]) == {"linear"}
    text = latex(results, "verdicts")
    assert text.count(r"\dag{} \\") == len(results.tables["verdicts"])
    assert r"\dag{} Oracle: best linear" in text
    assert "dag" not in latex(made("no grid").results, "verdicts")


def test_the_verdicts_count_failed_fits_only_where_there_are_any(made):
    assert "& failed" in latex(made("always fails").results, "verdicts")
    assert "failed" not in latex(made("no grid").results, "verdicts")
