import io
import subprocess
import sys

import pandas as pd
from rich.cells import cell_len
from rich.console import Console

from omigauge.analysis.results import Results
from omigauge.render import terminal
from omigauge.render.document import Table


def test_the_summary_fits_100_columns_however_wide_the_console(made, printed, case):
    assert max(map(cell_len, printed(made(case).results, 300).splitlines())) <= 100


def test_the_summary_leads_with_the_answer_and_then_gives_every_verdict(made, printed):
    result = made("unequal noise")
    lines = printed(result.results).splitlines()
    assert lines[0].startswith("Integration beats the best single block")
    rows = [line.split() for line in lines if line.startswith("  ") and ":ridge" in line]
    expected = result.verdicts[["strategy", "verdict", "baseline"]].to_numpy().tolist()
    assert [[row[0], row[1], row[6]] for row in rows] == expected


def test_a_large_grid_is_summed_up(made, printed, enlarged):
    text = printed(enlarged(made("unequal noise").results, 300))
    assert len(text.splitlines()) < 40
    assert "2,700 cells" in text


def test_real_data_ask_for_samples_and_not_replicates(made, printed):
    text = printed(made("real data").results)
    assert "samples needed" in text
    assert "replicates" not in text


def test_markup_and_control_codes_in_the_account_stay_text(capsys, hostile):
    account = pd.DataFrame({"subject": ["rna"], "topic": "file", "note": hostile, "items": ""})
    terminal.show_account(account)
    text = capsys.readouterr().out
    assert hostile.partition("\x1b")[0] in text
    assert "\x1b" not in text


def test_a_table_wraps_its_sentences_before_it_breaks_a_name():
    name, screen = "a_very_long_name_" * 3, Console(file=io.StringIO(), width=80)
    table = Table("Failed", ["strategy", "error"], [[name, "the fit went wrong " * 9]], [], "")
    terminal._show_table(table, screen)
    assert name in screen.file.getvalue()


def test_an_ascii_terminal_gets_ascii(made):
    file = io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True)
    terminal.show(made("interaction").results, Console(file=file, width=100))
    assert b"Gain in R2" in file.buffer.getvalue()


def test_the_terminal_does_not_import_matplotlib():
    code = "import sys, omigauge.render.terminal; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_features_that_tie_with_those_named_are_counted(made, printed):
    result = made("real data")
    selection = result.selection.iloc[[0] * 7].assign(feature=list("abcdefg"))
    text = printed(Results(result.about, result.results.tables | {"selection": selection}))
    assert "2 more features as often" in " ".join(text.split())
