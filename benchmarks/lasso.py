"""Time the cross-validated lasso beside R's cv.glmnet and scikit-learn's LassoCV.

All three get the same standardised features, 10 folds, 100 penalties and one thread. A time is the
least of up to three runs. A peer that passes the cap is stopped, and its time is a lower bound.

Usage: python benchmarks/lasso.py [--quick] [--data FOLDER] [--only TEXT]
"""

import argparse
import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
import time
import warnings
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LassoCV
from sklearn.model_selection import PredefinedSplit
from threadpoolctl import threadpool_limits

from omigauge.solvers.families import FAMILIES
from omigauge.solvers.path import fit_path, warm

LARGE = [(200, 1000), (500, 10_000)]
# family, rho and shapes
METHODS = {
    "lasso": ("gaussian", 0, [(100, 200), *LARGE, (5000, 500)]),
    "cooperative, ρ = 0.5": ("gaussian", 0.5, LARGE),
    "cooperative, ρ = 9": ("gaussian", 9, LARGE[:1]),
    "logistic lasso": ("binomial", 0, LARGE),
    "multinomial lasso": ("multinomial", 0, LARGE),
    "Cox lasso": ("cox", 0, LARGE),
}
# The correlation within each of 20 groups of features, and the signal's share of the variance.
KINDS = {
    "independent, weak": (0, 0.2),
    "correlated, strong": (0.9, 0.8),
    "independent, strong": (0, 0.8),
    "correlated, weak": (0.9, 0.2),
}
# method, data set, blocks and outcome columns
REAL = [
    ("lasso", "labor_onset", ["cytof"], ["days_to_labor"]),
    ("lasso", "labor_onset", ["proteomics"], ["days_to_labor"]),
    ("cooperative, ρ = 0.5", "labor_onset", ["cytof", "proteomics"], ["days_to_labor"]),
    ("logistic lasso", "nutrimouse", ["gene"], ["genotype"]),
    ("multinomial lasso", "breast_tcga", ["mrna"], ["subtype"]),
    ("Cox lasso", "acc_tcga", ["rnaseq"], ["time", "event"]),
]


@dataclass(frozen=True)
class Case:
    method: str
    data: str
    x: np.ndarray
    y: np.ndarray
    first_width: int


def standardise(x):
    x = np.nan_to_num(x - np.nanmean(x, axis=0))
    spread = x.std(axis=0)
    return np.ascontiguousarray(x / np.where(spread > 1e-12, spread, np.inf))


def simulated(method, n, p, kind):
    rng, (correlation, r2), family = np.random.default_rng(0), KINDS[kind], METHODS[method][0]
    groups = rng.normal(size=(n, 20))[:, np.arange(p) % 20]
    x = standardise(
        np.sqrt(correlation) * groups + np.sqrt(1 - correlation) * rng.normal(size=(n, p))
    )
    eta = x[:, rng.choice(p, 20, replace=False)] @ rng.normal(size=(20, 3))
    eta *= np.sqrt(r2 / (1 - r2)) / eta.std(axis=0)
    latent = eta + rng.normal(size=eta.shape)
    failure, censoring = rng.exponential(np.exp(-eta[:, 0])), rng.exponential(3, n)
    y = {
        "gaussian": latent[:, 0],
        "binomial": 1.0 * (latent[:, 0] > 0),
        "multinomial": np.eye(3)[latent.argmax(axis=1)],
        "cox": np.column_stack([np.minimum(failure, censoring), failure < censoring]),
    }[family]
    return Case(method, kind, x, y, p // 2)


def real(folder, method, name, blocks, columns):
    outcome, *tables = (
        pd.read_csv(next((folder / name).glob(f"{file}.csv*")), index_col=0)
        for file in ["outcome", *blocks]
    )
    features = pd.concat(tables, axis=1, join="inner")
    # Labels become indicators, and of two only one is needed.
    binary = METHODS[method][0] == "binomial"
    y = pd.get_dummies(outcome.loc[features.index, columns], drop_first=binary).to_numpy(float)
    x = standardise(features.to_numpy(float))
    return Case(method, f"{name}: {' + '.join(blocks)}", x, y.squeeze(), tables[0].shape[1])


def cases(options):
    for method, (_, _, shapes) in METHODS.items():
        if options.only not in method:
            continue
        for n, p in shapes:
            kinds = (2 if n * p < 10**6 else 1) if options.quick else len(KINDS)
            yield from (simulated(method, n, p, kind) for kind in list(KINDS)[:kinds])
        if options.data.is_dir():
            yield from (real(options.data, *row) for row in REAL if row[0] == method)


def least_time(fit, cap=0):
    """Infinity if no run ends within `cap` seconds; 0 is no cap."""

    def stop(*_):
        raise TimeoutError

    times = [np.inf]
    signal.signal(signal.SIGALRM, stop)
    with contextlib.suppress(TimeoutError):
        signal.alarm(cap)
        for _ in range(3):
            start = time.perf_counter()
            fit()
            times.append(time.perf_counter() - start)
            if times[-1] > 1:
                break
        signal.alarm(0)
    return min(times)


def glmnet_time(case, folds, cap):
    family, rho, _ = METHODS[case.method]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as folder:
        for name, values in {"x": case.x, "y": case.y, "folds": folds}.items():
            values.astype(float).tofile(Path(folder, name))
        script = Path(__file__).with_suffix(".R")
        command = map(str, ["Rscript", script, folder, family, len(folds), rho, case.first_width])
        with subprocess.Popen(list(command), stdout=subprocess.PIPE, env=one_thread) as r:
            r.stdout.readline()
            try:
                if r.wait(cap):
                    raise RuntimeError(f"glmnet failed on {case.method}, {case.data}")
            except subprocess.TimeoutExpired:
                r.kill()
            return min(map(float, r.stdout), default=np.inf)


def row(case, cap):
    name, rho, _ = METHODS[case.method]
    family, (n, p) = FAMILIES[name], case.x.shape
    folds = np.empty(n, dtype=int)
    folds[np.argsort(family.strata(case.y), kind="stable")] = np.arange(n) % 10
    xs = np.split(case.x, [case.first_width], axis=1)
    fit = partial(fit_path, xs, case.y, family, folds, rhos=[rho])
    warm(family)
    ours = least_time(fit)
    whole = least_time(partial(fit, whole_path=True)) if name == "gaussian" else None
    glmnet, sklearn = glmnet_time(case, folds, cap), None
    if case.method == "lasso":
        peer = LassoCV(eps=0.01 if n < p else 1e-4, cv=PredefinedSplit(folds))
        with warnings.catch_warnings(action="ignore"):
            sklearn = least_time(partial(peer.fit, case.x, case.y), cap)

    def seconds(value):
        return "" if value is None else f"> {cap}" if value == np.inf else f"{value:.3g}"

    def speedup(value):
        bound = "> " if glmnet > cap else ""
        return "" if value is None else f"{bound}{min(glmnet, cap) / value:.1f}×"

    times = [f"{ours:.3g}", seconds(whole), seconds(glmnet), seconds(sklearn)]
    return [case.method, f"{n:,} × {p:,}", case.data, *times, speedup(ours), speedup(whole)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="fewer kinds of data and a lower cap")
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared/data")
    parser.add_argument("--only", default="", help="run the methods whose name contains this")
    options = parser.parse_args()
    if not shutil.which("Rscript"):
        parser.error("Rscript, with the glmnet package, must be on PATH")
    header = ["method", "n × p", "data", "omigauge (s)", "whole path (s)", "glmnet (s)"]
    header += ["LassoCV (s)", "against glmnet", "whole path against glmnet"]
    print("|", " | ".join(header), "|\n|" + " --- |" * len(header))
    with threadpool_limits(1):
        for case in cases(options):
            print("|", " | ".join(row(case, 5 if options.quick else 15)), "|", flush=True)


if __name__ == "__main__":
    main()
