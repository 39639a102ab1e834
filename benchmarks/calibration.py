"""How well a calibrated study predicts: on simulated pilots, on real data, and against `compare`.

python benchmarks/calibration.py simulated [PILOTS] [SEED]
python benchmarks/calibration.py no-signal [PILOTS]
python benchmarks/calibration.py real
python benchmarks/calibration.py chance [DATA_SETS]
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import omigauge
from omigauge.data.dataset import load as load_dataset
from omigauge.memory import Memory
from omigauge.study.file import load
from omigauge.study.job import study_job
from omigauge.study.resamples import Resampled, Resamples
from omigauge.study.scoring import evaluate

DATA = Path(__file__).parents[2] / "shared" / "data"
RIDGE = "concat:ridge"
QUIET = {"jobs": 1, "report": False, "quiet": True}
PILOT, LARGER = 150, 600


def block(features, noise, *factors, run=20, loading=0.7):
    scores = [{"shares": {name: 1}, "features": run, "loading": loading} for name in factors]
    return {"features": features, "noise": noise, "scores": scores}


def scenario(factors, rna, protein, **outcome):
    factors = {name: f if isinstance(f, dict) else {"effect": f} for name, f in factors.items()}
    blocks = {"rna": rna, "protein": protein}
    study = {"factors": factors, "blocks": blocks, "outcome": outcome}
    return study | {"n_train": PILOT, "folds": 5, "strategies": [RIDGE]}


SCENARIOS = {
    "complementary": scenario(
        {"s": 0.6, "a": 0.6, "b": 0.6}, block(200, 0.5, "s", "a"), block(80, 0.5, "s", "b")
    ),
    "redundant": scenario({"s": 1.0, "b": 0}, block(200, 0.25, "s"), block(80, 1, "s", "b")),
    "noisy second block": scenario(
        {"s": 0.7, "a": 0.5, "b": 0.7}, block(150, 0.25, "s", "a"), block(150, 8, "s", "b")
    ),
    "strong nuisance": scenario(
        {"a": 0.5, "b": 0.4, "batch": {"copies": 3}},
        block(200, 0.5, "a", "batch", run=60),
        block(100, 0.5, "b", "batch", run=30),
    ),
    "many weak factors": scenario(
        {name: {"effect": 0.45, "copies": 4} for name in "sab"},
        block(150, 1, "s", "a", run=24, loading=0.6),
        block(150, 1, "s", "b", run=24, loading=0.6),
    ),
    "many strong factors": scenario(
        {"s": {"effect": 0.6, "copies": 3}, "a": {"copies": 12}, "b": {"effect": 0.1, "copies": 9}},
        block(160, 0.25, "s", "a", run=72, loading=0.9),
        block(130, 0.25, "s", "b", run=54, loading=0.9),
    ),
    "few features": scenario(
        {"a": {"effect": 0.4, "copies": 5}, "b": 0.6},
        block(10, 0.25, "a", run=5, loading=1),
        block(2, 1, "b", run=1, loading=1),
    ),
    "no signal": scenario({"s": 0, "a": 0}, block(200, 0.5, "s", "a"), block(80, 0.5, "s")),
}


def scores(study, n, replicates, resamples=None):
    """Ridge's score on each block and on all, and each block's gain: a row per replicate."""
    arm = study_job(load(study, n_train=n, strategies=[RIDGE], folds=5)).cells[0]
    source, metric = arm.source, arm.source.family.metric
    if metric == "r2":
        source, metric = replace(source, n_test=2), "r2_exact"
    source = Resampled(source, resamples) if resamples else source
    entries = list(arm.lineup.entries.values())
    rows = [evaluate(source.split(r, Memory()), entries) for r in range(replicates)]
    names = [entry.name for entry in entries]
    table = pd.DataFrame([[fit[metric] for fit in row] for row in rows], columns=names)
    return table.drop(columns="mean").assign(gain=table[RIDGE] - table[names[1]])


def predicted(calibration, n, replicates):
    """The point estimate and its 90% range, as `plan` forms them."""
    resamples = Resamples.read(calibration.study.with_suffix(".resamples.npz"))
    point = scores(calibration, n, replicates)
    change = scores(calibration, n, replicates, resamples) - point
    low, high = np.quantile(change, [0.05, 0.95], axis=0, method="weibull")
    mean = point.mean()
    return pd.DataFrame(
        {"point": mean, "low": mean + np.minimum(low, 0), "high": mean + np.maximum(high, 0)}
    )


def simulated(folder, pilots=12, seed=1):
    found = []
    for i, (name, study) in enumerate(SCENARIOS.items()):
        truth = {n: scores(study, n, 100).mean() for n in (PILOT, LARGER)}
        for replicate in range(pilots):
            data = omigauge.simulate(study | {"seed": seed + i, "n_test": 2}, replicate=replicate)
            out = folder / "pilot.toml"
            made = omigauge.calibrate(data.train, data.train_outcome, out=out, quiet=True)
            for n in truth:
                rows = predicted(made, n, 20).assign(truth=truth[n], scenario=name, n=n)
                found.append(rows.rename_axis("fit").reset_index())
    found = pd.concat(found)
    found["error"] = (found["point"] - found["truth"]).abs()
    found["covered"] = found["truth"].between(found["low"], found["high"])
    found["width"] = found["high"] - found["low"]
    summary = {"truth": "mean", "point": "mean", "error": "median", "covered": "mean"}
    summary |= {"width": "median"}
    for fits in ([RIDGE], ["rna:ridge", "protein:ridge"], ["gain"]):
        rows = found[found["fit"].isin(fits)]
        with_signal = rows[rows["scenario"] != "no signal"].assign(scenario="all with signal")
        both = pd.concat([rows, with_signal])
        show(" and ".join(fits), both.groupby(["scenario", "n"], sort=False).agg(summary))


def no_signal(folder, pilots=100):
    """How many pilots with no signal get an effect, and what `plan` then says."""
    answers = []
    for replicate in range(pilots):
        data = omigauge.simulate(SCENARIOS["no signal"] | {"n_test": 2}, replicate=replicate)
        out = folder / "pilot.toml"
        made = omigauge.calibrate(data.train, data.train_outcome, out=out, quiet=True)
        if made.factors["effect"].any():
            how = {"sizes": [PILOT, LARGER], "replicates": 20, "strategies": [RIDGE]}
            answers.append(
                list(omigauge.plan(made, folder / "plan", **how, **QUIET).plan["answer"])
            )
    print(f"{len(answers)} of {pilots} pilots got an effect. Their plans say:", *answers, sep="\n")


REAL = {
    "labor_onset": (("cytof", "proteomics"), {"column": "days_to_labor", "groups": "subject_id"}),
    "breast_tcga": (("mrna", "mirna", "protein"), {"column": "subtype", "positive": "Her2"}),
}


def real(folder):
    for name, (blocks, reading) in REAL.items():
        files = {block: next((DATA / name).glob(f"{block}.*")) for block in blocks}
        outcome = pd.read_csv(DATA / name / "outcome.csv", index_col=0)
        result = omigauge.compare(
            files, outcome, strategies=[RIDGE], out=folder / name, **reading, **QUIET
        )
        measured = result.summary.query("metric in ('r2', 'auc')").set_index("strategy")
        reach = 2.064 * measured["mcse"]  # t with 24 degrees of freedom
        table = pd.DataFrame({"measured": measured["mean"]}).loc[
            [*(f"{b}:ridge" for b in blocks), RIDGE]
        ]
        table["low"], table["high"] = table["measured"] - reach, table["measured"] + reach

        data = load_dataset(files, outcome, **reading)
        units = np.arange(len(data.y)) if data.groups is None else data.groups
        half = np.isin(units, np.random.default_rng(0).permutation(np.unique(units))[::2])
        samples = np.array(data.samples)
        for pilot, rows in {"all": samples, "half": samples[half], "other": samples[~half]}.items():
            out = folder / f"{name}-{pilot}.toml"
            made = omigauge.calibrate(files, outcome.loc[rows], out=out, quiet=True, **reading)
            # Cross-validation trains on four fifths of the samples.
            guess = predicted(made, len(samples) * 4 // 5, 40).loc[table.index]
            inside = guess["point"].between(table["low"], table["high"])
            table[f"{pilot} ({len(rows)})"] = [
                f"{g.point:.3f} ({g.low:.2f} to {g.high:.2f}), {'inside' if hit else 'outside'}"
                for g, hit in zip(guess.itertuples(), inside, strict=True)
            ]
        show(name, table)


CHANCES = {
    "unequal-noise": ({"rna_noise": 1, "protein_noise": 1}, (50, 100, 200)),
    "complementary": ({}, (50, 100, 200)),
    "redundant": ({}, (100,)),
    "diagnosis": ({"protein_noise": 0.5}, (200,)),
    "survival": ({"protein_noise": 0.5}, (150,)),
}


def chance(folder, data_sets=40):
    """The chance that `plan` gives, beside how often `compare` says that protein gains."""
    rows = []
    for name, (levels, sizes) in CHANCES.items():
        study, how = SCENARIOS.get(name, name), {"strategies": [RIDGE], **QUIET}
        plan = omigauge.plan(
            study, folder / name, sizes=sizes, levels=levels, replicates=100, **how
        )
        for row in plan.gains.query("added == 'protein'").itertuples():
            drawn, gains = load(study, n_train=row.planned_n, n_test=2, seed=row.planned_n), 0
            for replicate in range(data_sets):
                data = omigauge.simulate(drawn, replicate=replicate, levels=levels)
                survival = {"column": "time", "event": "event"} if name == "survival" else {}
                with tempfile.TemporaryDirectory() as out:
                    found = omigauge.compare(
                        data.train, data.train_outcome, out=out, **survival, **how
                    )
                gains += found.additions.set_index("added").loc["protein", "verdict"] == "gains"
            rows.append((name, row.planned_n, row.gain, row.chance, gains / data_sets))
            print(*rows[-1], file=sys.stderr, flush=True)
    table = pd.DataFrame(rows, columns=["study", "samples", "gain", "plan's chance", "compare"])
    show(f"{data_sets} data sets each", table.set_index("study"))


def show(title, table):
    table = table.reset_index().map(lambda v: f"{v:.3f}" if isinstance(v, float) else str(v))
    print(f"\n{title}\n")
    for row in (table.columns, ["---"] * table.shape[1], *table.to_numpy()):
        print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    trial = {"simulated": simulated, "no-signal": no_signal, "real": real, "chance": chance}[
        sys.argv[1]
    ]
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        trial(Path(scratch), *map(int, sys.argv[2:]))
