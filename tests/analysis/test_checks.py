"""Each check passes on the real sampler, and catches one that is broken on purpose."""

from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from studies import block, run, two_blocks

from omigauge.memory import Memory
from omigauge.model import assays, outcome, sampling
from omigauge.model.outcome import OutcomeModel
from omigauge.model.streams import Streams
from omigauge.strategies.learners import Ridge
from omigauge.study import simulated

SIZE = {"n_train": 500, "n_test": 64, "replicates": 8, "folds": 2, "strategies": ["concat:ridge"]}
SIGNAL = block(4, {"u": 0.8}, 0.7, signal=2.5, noise=0.25)
PLAIN = two_blocks(SIGNAL, SIGNAL, outcome={"noise": 2.5})
GRID = two_blocks(
    block(2, {"u": 1}, 0.8, noise="x"),
    block(2, {"v": 1}, 0.8, noise="z"),
    grid={"x": [0.25, 4], "z": [0.25, 4]},
)


def wrap(monkeypatch, owner, name, change):
    """Replace a function by `change`, which gets the original first."""
    original = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: change(original, *arguments))


def redirect(source, target):
    """One stream is used in place of another."""

    def change(normal, self, name, columns):
        return normal(self, target if name == source else name, columns)

    return Streams, "normal", change


def with_settings(owner, function, **settings):
    """A step of the sampler sees other settings than the study's."""

    def change(original, block, *rest):
        return original(replace(block, settings=replace(block.settings, **settings)), *rest)

    return owner, function, change


def independent_errors(error, block, streams):
    return np.sqrt(block.error.variance) * streams.normal(("error", block.name), block.width)


def error_sd_as_variance(error, block, streams):
    return error(block, streams) * np.sqrt(block.error.variance)


def signal_sd_as_variance(truth, block, streams):
    return truth(block, streams) * np.sqrt(block.truth.variance)


def equal_noise(error, block, streams):
    return error(block, streams) * np.sqrt(block.error.variance.mean() / block.error.variance)


def unscaled_t(student, self, name, columns, df):
    return student(self, name, columns, df) * (1 if df == np.inf else np.sqrt(df / (df - 2)))


def outcome_noise_from_a_factor(noise, self, streams):
    return np.sqrt(self.noise) * streams.normal(("factor", "u"), 1)[:, 0]


def without_terms(eta, self, streams):
    return eta(
        replace(self, settings=replace(self.settings, interactions=(), thresholds=())), streams
    )


def with_batches(**settings):
    def change(batches, scenario, *rest):
        return batches(replace(scenario, batches=replace(scenario.batches, **settings)), *rest)

    return sampling, "_batches", change


def old_batches(draw_block, scenario, block, *rest):
    shifts = block.shifts and dict.fromkeys(block.shifts, block.shifts["train"])
    return draw_block(scenario, replace(block, shifts=shifts), *rest)


def halved_shifts(draw_block, scenario, block, *rest):
    shifts = {part: values / 2 for part, values in block.shifts.items()}
    return draw_block(scenario, replace(block, shifts=shifts), *rest)


def with_outliers(**settings):
    def change(draw_block, scenario, block, *rest):
        return draw_block(
            scenario, replace(block, settings=replace(block.settings, **settings)), *rest
        )

    return sampling, "_block", change


def natural_log(measure, block, x, streams):
    return measure(block, x * 1.44, streams)


def redrawn(draw, scenario, streams, calls=count(100)):  # noqa: B008
    return draw(scenario, replace(streams, replicate=next(calls), memory=Memory(0)))


SHIFTED = {"batch_variance": 1}
MISREAD = assays, "measure", natural_log
UNSCALED = Streams, "student", unscaled_t
BREAKAGES = {
    "an error's sd as its variance": (
        PLAIN,
        (sampling, "_error", error_sd_as_variance),
        ["error variance", "observed variance", "SNR"],
    ),
    "a signal's sd as its variance": (
        PLAIN,
        (sampling, "_truth", signal_sd_as_variance),
        ["signal variance", "feature variance", "attenuated slope"],
    ),
    "the outcome noise's sd as its variance": (
        PLAIN,
        (OutcomeModel, "_noise", lambda noise, *rest: noise(*rest) * 2.5**0.5),
        ["outcome variance"],
    ),
    "one error stream for two blocks": (
        PLAIN,
        redirect(("error", "b"), ("error", "a")),
        ["error correlation"],
    ),
    "one stream for signal and error": (
        PLAIN,
        redirect(("error", "a"), ("private", "a")),
        ["signal-error correlation"],
    ),
    "one stream for a factor and the outcome noise": (
        PLAIN,
        (OutcomeModel, "_noise", outcome_noise_from_a_factor),
        ["outcome noise correlation", "correlation with the outcome"],
    ),
    "one stream for two scores": (
        two_blocks(block(1, {"u": 0.3}), block(1, {"u": 0.3})),
        redirect(("score", "b", 0), ("score", "a", 0)),
        ["score correlation"],
    ),
    "Z and Y redrawn between cells": (
        GRID,
        (sampling, "draw", redrawn),
        ["identical across cells"],
    ),
    "equal noise where it should be spread": (
        two_blocks({"noise_spread": 1}),
        (sampling, "_error", equal_noise),
        ["error variance"],
    ),
    "no module errors": (
        two_blocks({"modules": 2, "module_error": 0.5}),
        (sampling, "_error", independent_errors),
        ["error correlation"],
    ),
    "no shared errors": (
        two_blocks({"shared_error": 0.5}, {"shared_error": 0.5}),
        (sampling, "_error", independent_errors),
        ["error correlation"],
    ),
    "Gaussian errors for heavy-tailed ones": (
        two_blocks({"error_df": 3}),
        (sampling, "_error", independent_errors),
        ["share beyond 0.5 sd", "share beyond 3 sd"],
    ),
    "unscaled t factors": (
        two_blocks(factors={"u": {"effect": 1, "df": 3}, "v": {}}),
        UNSCALED,
        ["share beyond 0.5 sd"],
    ),
    "unscaled t outcome noise": (two_blocks(outcome={"df": 3}), UNSCALED, ["share beyond 0.5 sd"]),
    "too few and too mild outliers": (
        two_blocks({"outliers": 0.2}),
        with_outliers(outliers=0.1, outlier_scale=2),
        ["contaminated samples", "contamination variance"],
    ),
    "weak batches": (
        two_blocks(SHIFTED),
        (sampling, "_block", halved_shifts),
        ["batch shift, realised over set"],
    ),
    "no confounding": (
        two_blocks(SHIFTED, batches={"confounding": 0.5}),
        with_batches(confounding=0),
        ["batch follows the outcome"],
    ),
    "separate batches for shared ones": (
        two_blocks(SHIFTED, SHIFTED),
        with_batches(shared=False),
        ["same batch"],
    ),
    "old batches for new ones": (
        two_blocks(SHIFTED, batches={"new": True}),
        (sampling, "_block", old_batches),
        ["batch shift, realised over set"],
    ),
    "Poisson counts": (
        two_blocks({"assay": "counts"}),
        with_settings(assays, "measure", dispersion=0),
        ["count variance, realised over set"],
    ),
    "no library sizes": (
        two_blocks({"assay": "counts", "library_spread": 1}),
        with_settings(assays, "measure", library_spread=0),
        ["count over its mean"],
    ),
    "intensities on the wrong scale": (
        two_blocks({"assay": "intensity"}),
        MISREAD,
        ["log2 intensity, distance from X"],
    ),
    "proportions on the wrong scale": (
        two_blocks({"assay": "proportion"}),
        MISREAD,
        ["M-value, distance from X"],
    ),
    "too many mutations": (two_blocks({"assay": "binary"}), MISREAD, ["mutation rate"]),
    "too few missing values": (
        two_blocks({"missing": 0.2}),
        with_settings(assays, "measure", missing=0.1),
        ["missing values"],
    ),
    "no detection limit": (
        two_blocks({"assay": "intensity", "undetected": 0.2}),
        with_settings(assays, "measure", undetected=0),
        ["missing or undetected values"],
    ),
    "cells missing in place of subjects": (
        two_blocks({"missing_subjects": 0.2}),
        with_settings(assays, "measure", missing_subjects=0, missing=0.2),
        ["subjects without the block"],
    ),
    "no interaction": (
        two_blocks(outcome={"interactions": [{"factors": ["u", "v"], "effect": 0.4}]}),
        (OutcomeModel, "_eta", without_terms),
        ["interaction effect"],
    ),
    "no threshold": (
        two_blocks(outcome={"thresholds": [{"factor": "u", "above": 1}]}),
        (OutcomeModel, "_eta", without_terms),
        ["threshold effect"],
    ),
    "cases below the threshold": (
        two_blocks(outcome={"type": "binary", "prevalence": 0.3}),
        (OutcomeModel, "_eta", lambda eta, *rest: eta(*rest) + 1),
        ["prevalence"],
    ),
    "hazards on the wrong scale": (
        two_blocks(outcome={"type": "survival", "censoring": 0.3}),
        (outcome.special, "log_ndtr", lambda log_ndtr, z: 2 * log_ndtr(z)),
        ["censoring", "events less cumulative hazard"],
    ),
}


@pytest.fixture(autouse=True)
def _fresh_scenarios(monkeypatch):
    monkeypatch.setattr(simulated._scenarios, "memory", Memory())


def failed_checks(study, out):
    checks = run(study | SIZE, out).checks
    return set(checks.check[~checks.passed])


@pytest.mark.parametrize("name", BREAKAGES)
def test_a_broken_sampler_fails_the_checks_that_the_real_one_passes(name, tmp_path, monkeypatch):
    study, breakage, caught = BREAKAGES[name]
    assert not failed_checks(study, tmp_path / "sound")
    wrap(monkeypatch, *breakage)
    assert set(caught) <= failed_checks(study, tmp_path / "broken")


def test_a_learner_that_favours_one_block_fails_the_mirror_check(tmp_path, monkeypatch):
    def biased(fit, self, problem):
        linear = fit(self, problem)
        return replace(linear, coefs={b: w * (b == "a") for b, w in linear.coefs.items()})

    assert "mirrored cells" in set(run(GRID | SIZE, tmp_path / "sound").checks.check)
    wrap(monkeypatch, Ridge, "fit", biased)
    assert failed_checks(GRID, tmp_path / "broken") == {"mirrored cells"}


def test_blocks_that_are_not_symmetric_have_no_mirror_check(tmp_path):
    study = GRID | {"factors": {"u": {"effect": 1}, "v": {"effect": 2}}}
    assert "mirrored cells" not in set(run(study, tmp_path).checks.check)


def test_least_squares_with_as_many_features_as_rows_is_flagged_as_extreme(tmp_path):
    study = two_blocks(n_train=8, folds=2, replicates=20, strategies=["concat:ols"])
    checks = run(study, tmp_path).checks
    assert checks[~checks.passed][["check", "subject"]].to_numpy().tolist()[0] == [
        "extreme predictions",
        "concat:ols",
    ]


def test_tiny_correct_runs_seldom_raise_an_alarm(tmp_path):
    study = GRID | {"n_train": 20, "replicates": 2, "folds": 2, "strategies": ["concat:ridge"]}
    alarms = [
        not run(study | {"seed": s}, tmp_path / str(s)).checks.passed.all() for s in range(25)
    ]
    assert sum(alarms) <= 1
