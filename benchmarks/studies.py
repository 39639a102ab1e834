"""Whole studies and comparisons beside the scripts that they replace, on one core.

Usage: python benchmarks/studies.py [wide_noise] [unequal_noise] [comparisons]
"""

import cProfile
import os
import pstats
import subprocess
import tempfile
import time
import warnings
from functools import partial

import numpy as np
from agreement import real_files
from designs import compare, run, wide_study
from scipy.optimize import nnls
from sklearn.decomposition import PCA
from sklearn.linear_model import Lasso, LassoCV, LogisticRegressionCV, Ridge, RidgeCV
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits
from timing import OMIGAUGE, SHARED, header, in_turn, row, run_command, seconds, sections

import omigauge
from omigauge.data.dataset import load
from omigauge.processes import ONE_THREAD
from omigauge.solvers.ridge import penalty_grid
from omigauge.study.real import INNER_FOLDS, Cohort

# Where a run draws and solves. The rest is scaling, scoring, checks, storing and tables.
DRAWING_AND_SOLVING = {("sampling.py", "draw"), ("path.py", "fit_path"), ("ridge.py", "fit_ridge")}


def command_seconds(study, *options):
    with tempfile.TemporaryDirectory() as out:
        return run_command(*OMIGAUGE, "run", study, "--jobs", 1, "--out", out, *options)[0]


def wide_noise():
    run("wide-noise", replicates=1, jobs=1)  # compiles the kernels if they are not cached
    script = ["Rscript", SHARED / "baselines/wide_noise.R", "3"]

    def in_r():
        done = subprocess.run(script, capture_output=True, check=True, env=os.environ | ONE_THREAD)
        return float(done.stdout.split()[-1])

    theirs, ours = in_turn(in_r, lambda: command_seconds("wide-noise") / 100)
    header("wide-noise", "seconds a replicate", "R / ours")
    row("the R script, 3 replicates, loading left out", theirs, "")
    row("`omigauge run`, 100 replicates, start-up and report included", ours, theirs / ours)
    profile = cProfile.Profile()
    ours = seconds(partial(profile.runcall, run, "wide-noise", replicates=20, jobs=1), 1) / 20
    row("`omigauge.run`, 20 replicates, no report, under the profiler", ours, theirs / ours)
    stats = pstats.Stats(profile).strip_dirs()
    inside = sum(
        v[3] for (file, _, name), v in stats.stats.items() if (file, name) in DRAWING_AND_SOLVING
    )
    print(f"\nShare of that run outside drawing and solving: {1 - inside / stats.total_tt:.0%}")


def tuned_ridge(x, y, folds):
    """Leave-one-out tuning, which is scikit-learn's fast way, then out-of-fold predictions."""
    model = RidgeCV(len(y) * penalty_grid(x.shape[1])).fit(x, y)
    return model, lambda: cross_val_predict(Ridge(model.alpha_), x, y, cv=folds)


def tuned_lasso(x, y, folds):
    model = LassoCV(cv=folds).fit(x, y)
    return model, lambda: cross_val_predict(Lasso(model.alpha_), x, y, cv=folds)


def tuned_logistic(l1_ratio, x, y, folds):
    """Ten penalties, scikit-learn's default. Its out-of-fold predictions are not charged."""
    solver = "liblinear" if l1_ratio else "lbfgs"
    model = LogisticRegressionCV(
        cv=folds, l1_ratios=[l1_ratio], solver=solver, scoring="neg_log_loss"
    )
    return model.fit(x, y), lambda: model.decision_function(x)


def scikit_learn_split(train, y, test, folds, tune):
    """The single blocks, the concatenation, and the weights of the late rules."""
    scalers = [StandardScaler().fit(x) for x in train]
    train, test = ([s.transform(x) for s, x in zip(scalers, p, strict=True)] for p in (train, test))
    singles = [tune(x, y, folds) for x in train]
    predictions = np.array([model.predict(x) for (model, _), x in zip(singles, test, strict=True)])
    oof = np.array([refit() for _, refit in singles])
    weights = nnls((oof - y.mean()).T, y - y.mean())[0]
    return (
        np.hstack(train),
        np.hstack(test),
        [
            *predictions,
            tune(np.hstack(train), y, folds)[0].predict(np.hstack(test)),
            predictions.mean(axis=0),
            y.mean() + weights @ (predictions - y.mean()),
            predictions[((oof - y) ** 2).sum(axis=1).argmin()],
        ],
    )


def plain_unequal_noise(replicates):
    """Without the reliance, the checks or the strategies given one block, which ours includes."""
    rng, scores = np.random.default_rng(1), []
    for _ in range(replicates):
        z, e = rng.normal(size=(2, 2, 1100, 1))
        y = z.sum(axis=0)[:, 0] + 0.5**0.5 * rng.normal(size=1100)
        for noise in np.ndindex(3, 3):
            x = z + np.sqrt(np.take([0.25, 1, 4], noise))[:, None, None] * e
            train, test, predictions = scikit_learn_split(
                x[:, :100], y[:100], x[:, 100:], 10, tuned_ridge
            )
            pca = PCA().fit(train)
            fits = {k: tuned_ridge(pca.transform(train)[:, :k], y[:100], 10)[0] for k in (1, 2)}
            k = max(fits, key=lambda k: fits[k].best_score_)
            predictions.append(fits[k].predict(pca.transform(test)[:, :k]))
            scores.append([np.mean((y[100:] - p) ** 2) for p in predictions])
    return scores


def unequal_noise():
    theirs, function, command = in_turn(
        lambda: seconds(partial(plain_unequal_noise, 20), 1) * 10,
        partial(seconds, partial(run, "unequal-noise", jobs=1), 1),
        partial(command_seconds, "unequal-noise"),
        rounds=5,
    )
    header("unequal-noise, 200 replicates", "seconds", "loop / ours")
    row("a plain scikit-learn loop, from 20 replicates", theirs, "")
    row("`omigauge.run`, no report", function, theirs / function)
    row("`omigauge run`, start-up and report included", command, theirs / command)


def comparisons():
    """The default strategies. scikit-learn is timed on the first of the same splits."""
    big = omigauge.simulate(wide_study(500, 60_000, n_test=2))
    logistic = [partial(tuned_logistic, 0), partial(tuned_logistic, 1)]
    header("`compare`", "ours, seconds a split", "scikit-learn", "ratio")
    for name, inputs, options, tuners, splits in [
        (
            "breast_tcga, Her2",
            real_files("breast_tcga"),
            {"column": "subtype", "positive": "Her2"},
            logistic,
            25,
        ),
        ("500 × 60,000", (big.train, big.train_outcome), {}, [tuned_ridge, tuned_lasso], 5),
    ]:
        ours = seconds(partial(compare, *inputs, splits=splits, **options), 1) / splits
        data = load(*inputs, **options)
        cohort = Cohort(data.blocks, data.features, data.y, data.family, data.groups, 0)
        train, test = cohort.rows(0)
        parts = ([x[rows] for x in data.blocks.values()] for rows in (train, test))
        seen, unseen, folds = *parts, PredefinedSplit(cohort.folds(train, INNER_FOLDS))
        start = time.perf_counter()
        with warnings.catch_warnings(action="ignore"):
            for tune in tuners:
                scikit_learn_split(seen, data.y[train], unseen, folds, tune)
        theirs = time.perf_counter() - start
        row(name, ours, theirs, theirs / ours)
    with tempfile.TemporaryDirectory() as folder:
        big.train_outcome.to_csv(f"{folder}/outcome.csv")
        flags = ["--outcome", "outcome.csv"]
        for name, table in big.train.items():
            table.T.to_parquet(f"{folder}/{name}.parquet")
            flags += ["--block", f"{name}={name}.parquet"]
        del big, data, cohort, seen, unseen
        for jobs in (1, 2):
            arguments = *flags, "--splits", 10, "--jobs", jobs, "--out", f"out{jobs}"
            peak = run_command(*OMIGAUGE, "compare", *arguments, memory=True, cwd=folder)[1]
            print(
                f"\nPeak memory at 500 × 60,000 with --jobs {jobs}, all processes: {peak:,.0f} MB"
            )


if __name__ == "__main__":
    with threadpool_limits(1):
        sections([wide_noise, unequal_noise, comparisons])
