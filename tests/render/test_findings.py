"""The sentences claim no more than the tables hold."""

from dataclasses import replace

import pytest

import omigauge
from omigauge.analysis.results import Results
from omigauge.render.kinds import KINDS
from omigauge.render.latex import latex
from omigauge.render.methods import study_methods
from omigauge.render.view import view_of


def lead(results, **tables):
    return list(KINDS[results.about.kind].lead(Results(results.about, results.tables | tables)))


def called(result, *verdicts):
    """The sentences, had the first comparisons got these verdicts, and the rest the last."""
    rest = [verdicts[-1]] * (len(result.verdicts) - len(verdicts))
    return lead(result.results, verdicts=result.verdicts.assign(verdict=[*verdicts, *rest]))


@pytest.mark.parametrize(
    ("verdicts", "answer"),
    [
        (["rescales"], "No strategy that was tried gains"),
        (["ties", "loses"], "No strategy that was tried gains"),
        (["unclear", "loses"], "No strategy is shown to gain"),
        (["unclear"], "This run cannot tell"),
        (["gains", "rescales"], "Integration beats the best single block, with concat:ridge (1 of"),
    ],
)
def test_only_the_verdict_gains_is_told_as_a_gain(made, verdicts, answer):
    assert called(made("no grid"), *verdicts)[0].startswith(answer)


def test_a_lone_gain_among_many_comparisons_may_be_chance(made):
    said = called(made("unequal noise"), "gains", "ties")
    assert "in 1 of 9 cells" in said[0]
    assert "Chance alone" in said[1]


def test_a_gain_by_selecting_a_block_is_not_put_down_to_combining(made):
    said = called(made("unequal noise"), "ties", "ties", "ties", "gains", "ties")
    assert any("selecting one block, not from combining" in sentence for sentence in said)


def test_a_single_block_that_does_better_under_another_learner_is_named(made):
    result = made("twenty strategies")
    summary = result.summary.copy()
    summary.loc[summary["strategy"] == "rna:r7", "mean"] = 0.99
    only_first = ["gains", *["ties"] * (len(result.verdicts) - 1)]
    said = lead(
        result.results, summary=summary, verdicts=result.verdicts.assign(verdict=only_first)
    )
    assert any("another learner (rna:r7)" in sentence for sentence in said)


def test_a_partial_run_says_so_first(made):
    results = made("no grid").results
    partial = Results(replace(results.about, missing=7), results.tables)
    assert lead(partial)[0].startswith("This run is partial: 7 of")


def test_one_replicate_gives_no_verdict(made):
    assert lead(made("one block, one replicate").results)[0].startswith("There is no verdict")


def test_failed_fits_and_checks_are_told(made):
    result = made("always fails")
    checks = result.checks.assign(passed=result.checks["check"] != "SNR")
    said = " ".join(lead(result.results, checks=checks))
    assert f"{result.failures['failed'].sum()} fits failed" in said
    assert "did not pass: SNR" in said


def test_intervals_are_said_to_be_unadjusted(made):
    for name in ("no grid", "real data"):
        assert "not adjusted for multiplicity" in lead(made(name).results)[-1]


def test_an_auc_above_098_leaves_little_room(made):
    result = made("real data")
    assert "little room to gain" in " ".join(lead(result.results))
    lower = result.summary.assign(mean=result.summary["mean"].clip(upper=0.98))
    assert "little room" not in " ".join(lead(result.results, summary=lower))


def test_the_oracle_tells_the_known_answers_of_unequal_noise(made):
    # Var Y is 2.5, and at noise 0.25 the best MSE is 1.7 from one block and 0.9 from both.
    said = " ".join(lead(made("oracle").results))
    assert "gain is 0.320 in R²" in said
    assert "from 0.320 with rna alone to 0.640" in said


def test_assays_mark_the_oracle_as_gaussian_and_show_the_range_of_snr(printed):
    result = omigauge.oracle("three-assays")
    said = " ".join(printed(result.results).split())
    assert "underlying Gaussian model" in said
    assert f"({result.blocks['min_snr'][0]:.2g} to {result.blocks['max_snr'][0]:.2g})" in said


def test_a_block_that_adds_is_told_with_how_often_and_how_much(made):
    result = made("real data")
    additions = result.additions.assign(verdict="unclear", gain=0.03, low=0.01, high=0.05)
    additions.loc[additions["added_to"] == "clinical+protein", "verdict"] = "gains"
    said = " ".join(lead(result.results, additions=additions))
    assert "rna adds to the others (1 of 3 comparisons). The gain is +0.03 in AUC" in said


def test_no_strategy_is_singled_out_when_all_gain_as_often(made):
    assert "most often" not in " ".join(called(made("unequal noise"), "gains"))


def test_a_gain_over_the_clinical_block_is_told_with_how_often(made):
    result = made("real data")
    additions = result.additions.assign(verdict="unclear")
    additions.loc[additions["added"] == "rna+protein", "verdict"] = "gains"
    said = " ".join(lead(result.results, additions=additions))
    assert "Over clinical alone, a gain is shown in 1 of 3 comparisons" in said


def test_text_that_is_copied_from_a_partial_run_does_not_claim_a_whole_one(made):
    whole = made("no grid").results
    partial = Results(replace(whole.about, missing=7), whole.tables)
    assert "Each cell had 20 replicates" in study_methods(view_of(whole))
    assert "Each cell was to have 20 replicates" in study_methods(view_of(partial))
    assert "partial" not in latex(whole, "verdicts")
    assert "{From a partial run}" in latex(partial, "verdicts")
