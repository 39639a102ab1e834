import io

import matplotlib
import pytest
from matplotlib.figure import Figure

from omigauge.analysis.results import Results
from omigauge.errors import InputError
from omigauge.render import figures
from omigauge.render.abbreviations import short_forms
from omigauge.render.drawing.styles import BLUE, tint
from omigauge.render.report import report_files


def texts(sheet):
    return [label.text for label in sheet.labels]


def test_a_figure_is_a_function_that_returns_a_matplotlib_figure(made):
    results = made("unequal noise").results
    assert isinstance(figures.gain(results), Figure)
    assert isinstance(figures.figure(results, "reliance"), Figure)


def test_a_tight_bounding_box_keeps_the_whole_figure(made):
    figure = figures.gain(made("no grid").results)
    assert figure.get_tightbbox().size == pytest.approx(figure.get_size_inches(), rel=0.01)


def test_an_unknown_figure_is_refused_with_the_names_that_there_are(made):
    with pytest.raises(InputError, match=r'no figure "response"; they have diagram, gain, perf'):
        figures.figure(made("no grid").results, "response")


def test_a_users_matplotlib_settings_neither_change_nor_break_the_report(made):
    with matplotlib.rc_context({"text.usetex": True, "figure.autolayout": True}):
        before = dict(matplotlib.rcParams.copy().find_all("^(?!backend$)"))
        report_files(made("oracle").results)
        assert dict(matplotlib.rcParams.copy().find_all("^(?!backend$)")) == before


def test_a_dollar_in_a_label_is_not_read_as_mathematics(made):
    result = made("real data")
    selection = result.selection.assign(feature=["$x^{$", "$a$", "=1"])
    figure = figures.selection(
        Results(result.about, result.results.tables | {"selection": selection})
    )
    figure.savefig(file := io.StringIO(), format="svg")
    assert "$x^{$" in file.getvalue()


def test_a_map_gives_every_verdict_in_words(made):
    result = made("unequal noise")
    drawn = texts(figures.gain.sheet(result.results))
    for verdict, times in result.verdicts["verdict"].value_counts().items():
        assert drawn.count(verdict) == times


def test_rescales_is_not_coloured_as_a_gain(made):
    result = made("unequal noise")
    verdicts = result.verdicts.assign(verdict="rescales", oracle_gain=0.0)
    sheet = figures.gain.sheet(
        Results(result.about, result.results.tables | {"verdicts": verdicts})
    )
    assert not {shape.fill for shape in sheet.shapes} & {
        tint(BLUE, i / 999) for i in range(99, 999)
    }


def test_a_strategy_given_one_block_stays_out_of_the_figures(made):
    result = made("unequal noise")
    drawn = set(texts(figures.performance.sheet(result.results)))
    roles = result.strategies.set_index("strategy")["role"]
    assert set(roles[roles.index.isin(drawn)]) == {"strategy", "learner"}


def test_a_fit_that_blows_up_is_written_and_leaves_the_scale_alone(made):
    result = made("no grid")
    verdicts = result.verdicts.copy()
    verdicts.loc[0, ["gain", "low", "high"]] = -350, -400, -300
    sheet = figures.gain.sheet(
        Results(result.about, result.results.tables | {"verdicts": verdicts})
    )
    assert {"off scale: −350", "0.1"} <= set(texts(sheet))


def test_long_names_stay_distinct_when_shortened():
    names = [f"{'x' * 20}_{a}_{'y' * 20}_{b}_{'z' * 20}" for a in "ab" for b in "cd"]
    assert len(set(short_forms(names).values())) == 4


def test_an_interval_that_leaves_the_scale_is_not_drawn_as_a_short_one(made):
    result = made("no grid")
    verdicts = result.verdicts.copy()
    verdicts.loc[0, ["gain", "low", "high"]] = -0.2, -2.1, 1.7
    sheet = figures.gain.sheet(
        Results(result.about, result.results.tables | {"verdicts": verdicts})
    )
    assert "−2" in texts(sheet)


def test_a_figure_shows_itself_in_a_notebook(made):
    assert made("no grid").figure("gain")._repr_png_().startswith(b"\x89PNG")


def test_cells_without_a_spread_are_explained(made):
    assert "A cell is empty" in figures.spread.sheet(made("two metrics").results).caption
    assert "A cell is empty" not in figures.spread.sheet(made("no grid").results).caption
