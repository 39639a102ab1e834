"""A plan's sentences claim no more than its tables hold."""

import pandas as pd
import pytest

from omigauge.analysis.results import Results
from omigauge.render import plan
from omigauge.render.plan_figures import FIGURES


@pytest.fixture
def changed(made):
    """The plan, had its tables held these values."""

    def change(**changes):
        results = made("plan").results
        tables = {name: results.tables[name].assign(**own) for name, own in changes.items()}
        return Results(results.about, results.tables | tables)

    return change


def said(results):
    return " ".join(plan.lead(results))


def test_the_answer_is_one_sentence_and_the_chosen_levels_are_told(changed):
    assert ". " not in next(plan.lead(changed()))
    assert "All of this is at a = 0." in said(changed())


def test_a_chance_below_80_percent_is_not_rounded_up_to_it(changed):
    text = said(changed(plan={"chance": 0.79, "powered_n": pd.NA}))
    assert "is nearly 80%; it is still under 80%" in text


def test_a_gain_that_outlasts_every_noise_tried_has_only_a_lower_bound(changed):
    limits = {"noise_limit": 9.0, "noise_limit_low": 9.0}
    assert "noise of over 9." in said(changed(plan=limits, tolerance={"gain": 0.1}))
    assert "noise of 9." in said(changed(plan=limits, tolerance={"gain": 0.0}))


def test_an_oracle_that_is_only_the_best_linear_one_is_marked(changed):
    text = said(changed(plan={"basis": "linear", "oracle_gain": 0.25}))
    assert "the oracle gains 0.250†" in text
    assert "† The oracle is the best linear predictor" in text


def test_a_gain_in_the_fits_that_does_not_count_is_explained(changed):
    futile = {"pays": False, "answer": "not below 60", "break_even": pd.NA, "oracle_gain": 0.0}
    assert "comes from the fitting alone" in said(changed(plan=futile))


def test_a_figure_counts_failed_fits(changed):
    sheet = FIGURES[0].sheet(changed(gains={"failed": 2}))
    assert any(label.text.endswith("2 failed") for label in sheet.labels)


def test_the_page_has_no_markdown(changed, reported):
    assert "`" not in (reported("plan") / "report.html").read_text(encoding="utf-8")
    assert "`" not in said(changed(plan={"misfit": True}))


def test_a_noise_limit_comes_with_its_cautious_end(changed):
    limits = {"noise_limit": 150.0, "noise_limit_low": 35.0}
    assert "noise of 150 (perhaps only 35)." in said(changed(plan=limits, tolerance={"gain": 0.0}))


def test_a_learner_with_a_long_name_keeps_its_learning_curves(made):
    results = made("plan").results
    tables = {
        name: table.replace("ridge", "r" * 30, regex=True) for name, table in results.tables.items()
    }
    sheet = FIGURES[1].sheet(Results(results.about, tables))
    assert "Names are shortened" in sheet.caption
    assert len(sheet.shapes) == len(FIGURES[1].sheet(results).shapes)


@pytest.mark.parametrize("sizes", [[40, 40], [40, 50]])
def test_an_answer_across_cells_names_the_strategy_that_it_is_for(changed, enlarged, sizes):
    results = enlarged(changed(plan={"pays": True, "answer": "from 40"}), 2)
    results.tables["plan"]["break_even"] = results.tables["plan"]["v"].map(sizes.__getitem__)
    assert f"from about {sizes[1]} samples, with concat:ridge" in next(plan.lead(results))
