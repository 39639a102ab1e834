"""How often are the verdicts and the checks wrong, and how often is a real gain found?

Usage: python benchmarks/honesty.py [false_gains] [false_alarms] [real_data_verdicts]
"""

import numpy as np
import pandas as pd
from designs import block, compare, run
from timing import header, row, sections

import omigauge

STUDIES = 200
RULES = ["concat", "average", "stack", "select", "shared"]
RIDGES = [f"{rule}:ridge" for rule in RULES]
SIGNAL, NOISE = block(20, "u", 10, noise=0.5), block(20)
COPY = block(100, "u", loading=1)
BESIDE_NOISE = {"n_train": 60, "factors": {"u": {"effect": 1}}, "blocks": {"a": SIGNAL, "b": NOISE}}
NARROW = BESIDE_NOISE | {"replicates": 4, "blocks": {"a": block(3, "u", noise=0.5), "b": block(3)}}
HOPELESS = {
    "pure noise": BESIDE_NOISE,
    "an exact copy of a wide block": {
        "n_train": 60,
        "factors": {"u": {"effect": 0.2, "copies": 100}},
        "blocks": {"a": COPY, "b": COPY},
    },
    "no signal, n = 30": {"n_train": 30, "blocks": {"a": NOISE, "b": NOISE}},
    "pure noise, binary": NARROW | {"outcome": {"type": "binary"}},
    "pure noise, survival": NARROW | {"outcome": {"type": "survival", "censoring": 0.3}},
}


def false_gains():
    """Each seed is an independent study."""
    strategies = [*RIDGES, "stack:lasso"]
    header("the other block", *strategies)
    seeds = {"seed": "study", "grid": {"study": list(range(STUDIES))}, "replicates": 10}
    for name, study in HOPELESS.items():
        verdicts = run(
            seeds | study | {"strategies": strategies, "n_test": 300, "folds": 5}
        ).verdicts
        rates = (verdicts.verdict == "gains").groupby(verdicts.strategy).mean()
        row(name, *(f"{rates[strategy]:.1%}" for strategy in strategies))


def false_alarms():
    """Runs of a correct sampler in which any check fails."""
    flawed = {"error_df": 5, "outliers": 0.02, "batch_variance": 0.5, "noise_spread": 1}
    assay = {"assay": "counts", "missing": 0.05, "missing_subjects": 0.1}
    rough = BESIDE_NOISE | {"blocks": {"a": SIGNAL | flawed, "b": SIGNAL | assay}}
    header("study", "replicates", "runs", "runs with an alarm")
    for name, study, replicates in [
        ("unequal-noise", "unequal-noise", 2),
        ("many complications", rough, 5),
    ]:
        document = omigauge.oracle(study).about.study
        options = {"replicates": replicates, "strategies": ["concat:ridge"], "jobs": 1}
        runs = [run(document | {"seed": seed, "n_test": 64}, **options) for seed in range(300)]
        row(name, replicates, len(runs), sum(not result.checks.passed.all() for result in runs))


def real_data_verdicts():
    """`compare` on simulated data sets, with its default 25 splits."""
    strategies = ["concat:ridge", "stack:ridge"]
    powered = {
        "n_train": 300,
        "n_test": 2,
        "outcome": {"noise": 3},
        "factors": {"u": {"effect": 1}, "v": {"effect": 1}},
        "blocks": {"a": block(20, "u", 10, 0.8), "b": block(20, "v", 10, 0.8)},
    }
    idle = powered | {"blocks": powered["blocks"] | {"b": NOISE}}
    header("data", "data sets", "mean R² of concat:ridge", *(f"{s} gains" for s in strategies))
    for name, study, permuted in [
        ("each block carries 20% of Var Y", powered, False),
        ("one block is pure noise", idle, False),
        ("the outcome is permuted", powered, True),
    ]:
        called, r2 = [], []
        for replicate in range(STUDIES):
            data = omigauge.simulate(study, replicate=replicate)
            y = data.train_outcome.outcome
            if permuted:
                y = pd.Series(np.random.default_rng(replicate).permutation(y), y.index)
            result = compare(data.train, y, strategies=strategies)
            called.append(result.verdicts.verdict == "gains")
            r2.append(result.summary.query("metric == 'r2'")["mean"].iloc[0])
        row(name, STUDIES, float(np.mean(r2)), *(f"{rate:.1%}" for rate in np.mean(called, axis=0)))


if __name__ == "__main__":
    sections([false_gains, false_alarms, real_data_verdicts])
