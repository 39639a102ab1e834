"""Tuned ridge beside scikit-learn and glmnet, and the methods built on it beside ridge.

Usage: python benchmarks/ridge.py [--quick] [--cap SECONDS]

Everything runs on one thread and is timed in CPU seconds, on standardised features. Ours and
cv.glmnet use the same 10 folds; RidgeCV leaves one row out, over the same penalties as ours.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import timing
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from omigauge.solvers.families import FAMILIES
from omigauge.solvers.multi_ridge import fit_multi_ridge
from omigauge.solvers.pls import fit_block_pls, fit_pls
from omigauge.solvers.ridge import fit_ridge, penalty_grid

# The file `started` appears when the fit begins, so that the cap leaves out loading.
GLMNET = """
suppressMessages(library(glmnet))
arguments <- commandArgs(trailingOnly = TRUE)
folds <- scan("folds", quiet = TRUE) + 1
x <- matrix(readBin("x", "double", file.size("x") / 8), nrow = length(folds), byrow = TRUE)
y <- drop(as.matrix(read.table("y")))
if (arguments[1] == "cox") y <- survival::Surv(y[, 1], y[, 2])
invisible(file.create("started"))
spent <- system.time(suppressWarnings(
  cv.glmnet(x, y, family = arguments[1], alpha = 0, foldid = folds, standardize = FALSE)
))
cat(spent[["user.self"]] + spent[["sys.self"]])
"""


def draw(n, p, family):
    """Features that share ten factors of falling strength, three of which drive the outcome."""
    rng = np.random.default_rng([n, p])
    factors = rng.normal(size=(n, 10))
    loadings = rng.normal(size=(10, p)) * 0.7 ** np.arange(10)[:, None]
    x = scale(factors @ loadings + rng.normal(size=(n, p)))
    eta = 1.5 * factors[:, [1, 3, 5]]
    failure, censoring = rng.exponential(size=(2, n)) * [np.exp(-eta[:, 0]), np.full(n, 3.0)]
    y = {
        "gaussian": eta[:, 0] + rng.normal(size=n),
        "binomial": 1.0 * (eta[:, 0] + rng.logistic(size=n) > 0),
        "multinomial": np.eye(3)[(eta + rng.gumbel(size=eta.shape)).argmax(axis=1)],
        "cox": np.column_stack([np.minimum(failure, censoring), failure < censoring]),
    }[family]
    return x, y, rng.permutation(n) % 10


seconds = partial(timing.seconds, clock=time.process_time)


def glmnet_seconds(x, y, folds, family, cap):
    """cv.glmnet's time, or None if it is still running after `cap` seconds on the clock."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        x.tofile(folder / "x")
        np.savetxt(folder / "y", y)
        np.savetxt(folder / "folds", folds, fmt="%d")
        (folder / "fit.R").write_text(GLMNET)
        with subprocess.Popen(
            ["Rscript", "fit.R", family],
            cwd=folder,
            env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            stdout=subprocess.PIPE,
            text=True,
        ) as process:
            while process.poll() is None and not (folder / "started").exists():
                time.sleep(0.05)
            try:
                output, _ = process.communicate(timeout=cap)
            except subprocess.TimeoutExpired:
                process.kill()
                return None
    if process.returncode:
        raise SystemExit("cv.glmnet failed; R's message is above")
    return float(output)


def row(task, n, p, ours, peer, theirs, bound=""):
    print(
        f"| {task} | {n:,} × {p:,} | {ours * 1e3:,.2f} | {peer} | {bound}{theirs * 1e3:,.2f} "
        f"| {bound}{theirs / ours:.2f} |",
        flush=True,
    )


def against_scikit_learn(shapes):
    for n, p in shapes:
        x, y, folds = draw(n, p, "gaussian")
        ours = seconds(partial(fit_ridge, [x], y, FAMILIES["gaussian"], folds))
        theirs = seconds(partial(RidgeCV(n * penalty_grid(p)).fit, x, y))
        row("gaussian ridge", n, p, ours, "RidgeCV", theirs)


def against_glmnet(shapes, cap):
    for n, p in shapes:
        for family in ("binomial", "multinomial", "cox"):
            x, y, folds = draw(n, p, family)
            ours = seconds(partial(fit_ridge, [x], y, FAMILIES[family], folds))
            theirs = glmnet_seconds(x, y, folds, family, cap)
            bound = "> " if theirs is None else ""
            row(f"{family} ridge", n, p, ours, "cv.glmnet", theirs or cap, bound)


def against_ridge(shapes):
    tasks = [("multi-ridge", fit_multi_ridge, "gaussian", blocks) for blocks in (2, 3, 6)]
    tasks += [("multi-ridge", fit_multi_ridge, family, 3) for family in ("binomial", "cox")]
    tasks += [("pls", fit_pls, "gaussian", 2)]
    tasks += [("block-pls", fit_block_pls, "gaussian", blocks) for blocks in (2, 6)]
    for n, p in shapes:
        for method, solve, family, blocks in tasks:
            x, y, folds = draw(n, p, family)
            xs = [np.ascontiguousarray(block) for block in np.array_split(x, blocks, axis=1)]
            ours, ridge = (
                seconds(partial(fit, xs, y, FAMILIES[family], folds)) for fit in (solve, fit_ridge)
            )
            row(f"{family} {method}, {blocks} blocks", n, p, ours, "our ridge", ridge)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="leave out the large shapes")
    parser.add_argument("--cap", type=float, default=40, help="seconds allowed to each cv.glmnet")
    options = parser.parse_args()
    large = [] if options.quick else [(500, 10_000)]
    more = [] if options.quick else [(500, 1000), (5000, 500), (200_000, 5)]
    print("| task | n × p | ours, ms | peer | peer, ms | peer / ours |")
    print("| --- | --- | --- | --- | --- | --- |")
    with threadpool_limits(1):
        against_scikit_learn([(100, 1), (100, 2), (100, 200), (200, 1000), *large, *more])
        if shutil.which("Rscript"):
            against_glmnet([(200, 1000), *large], options.cap)
        against_ridge([(100, 200), *large])
    if not shutil.which("Rscript"):
        print("\nRscript is not on PATH, so cv.glmnet was left out.")


if __name__ == "__main__":
    main()
