"""How often the early stop chooses the whole path's penalty, and how much time it saves.

Usage: python benchmarks/early_stop.py [--problems N] [--seed N]
"""

import argparse
import time

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from omigauge.solvers.families import FAMILIES
from omigauge.solvers.path import fit_path, warm

METHODS = {
    "lasso": ("gaussian", 0.35),
    "cooperative": ("gaussian", 0.25),
    "elastic net": ("gaussian", 0.1),
    "logistic lasso": ("binomial", 0.12),
    "multinomial lasso": ("multinomial", 0.06),
    "Cox lasso": ("cox", 0.12),
}


def draw(rng):
    """A method and its arguments: shape, correlation, sparsity, signal and folds all vary."""
    method = rng.choice(list(METHODS), p=[share for _, share in METHODS.values()])
    family = METHODS[method][0]
    n, p = rng.choice([40, 70, 100, 200, 300]), rng.choice([10, 50, 200, 500, 1000])
    correlation, groups = rng.choice([0, 0.3, 0.6, 0.9]), rng.choice([1, 5, 25])
    shared = rng.normal(size=(n, groups))[:, np.arange(p) % groups]
    x = np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * rng.normal(size=(n, p))
    x = (x - x.mean(axis=0)) / x.std(axis=0)

    classes = 3 if family == "multinomial" else 1
    causal = rng.choice(p, min(p, rng.choice([1, 5, 20, 100])), replace=False)
    eta = x[:, causal] @ rng.normal(size=(len(causal), classes))
    r2 = rng.choice([0, 0.1, 0.3, 0.6, 0.9])
    eta *= np.sqrt(r2 / (1 - r2)) / eta.std(axis=0)
    latent = eta + rng.standard_t(rng.choice([4, 100]), size=eta.shape)
    failure, censoring = rng.exponential(size=(2, n)) * [np.exp(-eta[:, 0]), np.full(n, 2.0)]
    y = {
        "gaussian": latent[:, 0],
        "binomial": (latent[:, 0] > np.quantile(latent, rng.choice([0.5, 0.75]))).astype(float),
        "multinomial": np.eye(classes)[latent.argmax(axis=1)],
        "cox": np.column_stack([np.minimum(failure, censoring), failure < censoring]),
    }[family]

    folds = np.empty(n, dtype=int)
    folds[np.argsort(FAMILIES[family].strata(y))] = np.arange(n) % rng.choice([5, 10, 10])
    options = {
        "cooperative": {"rhos": [rng.choice([0.25, 0.5, 1, 5])]},
        "elastic net": {"l1_ratio": 0.5},
    }
    data = {"xs": np.split(x, [p // 2], axis=1), "y": y, "family": FAMILIES[family], "folds": folds}
    return method, data | options.get(method, {})


def trial(rng):
    method, arguments = draw(rng)
    start = time.process_time()
    early = fit_path(**arguments)
    middle = time.process_time()
    whole = fit_path(**arguments, whole_path=True)
    return {
        "method": method,
        "same": early.penalty == whole.penalty,
        "excess": early.cv_loss / whole.cv_loss - 1,
        "early": middle - start,
        "whole": time.process_time() - middle,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--problems", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for family in FAMILIES.values():
        warm(family)
    with threadpool_limits(1):
        rngs = np.random.default_rng(options.seed).spawn(options.problems)
        trials = pd.DataFrame(map(trial, rngs))
    print("| method | problems | same penalty | worst excess loss | time, of the whole path's |")
    print("| --- | --- | --- | --- | --- |")
    for method, rows in [*trials.groupby("method"), ("all", trials)]:
        print(
            f"| {method} | {len(rows)} | {rows.same.mean():.1%} | {max(rows.excess.max(), 0):.1%} "
            f"| {rows.early.sum() / rows.whole.sum():.0%} |"
        )


if __name__ == "__main__":
    main()
