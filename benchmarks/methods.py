"""Every estimator's time, what a plug-in costs beyond its own work, the oracle and the sampler.

Usage: python benchmarks/methods.py [estimators] [plugins] [oracle] [drawing]
"""

import tracemalloc
from dataclasses import replace
from functools import partial

import numpy as np
from designs import block, wide_study
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import RidgeCV
from threadpoolctl import threadpool_limits
from timing import header, row, seconds, sections

import omigauge as og
from omigauge.memory import Memory
from omigauge.solvers.ridge import penalty_grid
from omigauge.strategies import host
from omigauge.study.file import load
from omigauge.study.job import study_job
from omigauge.study.scoring import evaluate

SHAPES = [(100, 200, 2), (100, 200, 6), (500, 10_000, 2), (500, 10_000, 6)]
LEARNERS = ["ols", "ridge", "lasso", "elastic-net", "pls", "forest", "boosting"]
ESTIMATORS = {
    **{f"concat:{name}": partial(og.Concat, name) for name in LEARNERS},
    **{
        f"{r.__name__.lower()}:ridge": partial(r, "ridge")
        for r in (og.Average, og.Stack, og.Shared)
    },
    "stack:lasso": partial(og.Stack, "lasso"),
    "multi-ridge": og.MultiRidge,
    "cooperative": og.Cooperative,
    "ipf-lasso": og.IPFLasso,
    "priority-lasso": og.PriorityLasso,
    "block-pls": og.BlockPLS,
}


def peak_megabytes(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def estimators():
    problems = []
    for n, p, count in SHAPES:
        data = og.simulate(wide_study(n, p, count, n_test=2))
        width = p // count
        blocks = {name: slice(i * width, (i + 1) * width) for i, name in enumerate(data.train)}
        problems.append((blocks, np.hstack([*data.train.values()]), data.train_outcome.outcome))
    header("tuned fit, ms", *(f"{n} × {p:,}, {count} blocks" for n, p, count in SHAPES))
    for name, make in ESTIMATORS.items():
        make(blocks=problems[0][0]).fit(*problems[0][1:])  # imports
        row(name, *(1e3 * seconds(partial(make(blocks=b).fit, x, y), 1) for b, x, y in problems))
    peers = [(RidgeCV(len(x) * penalty_grid(x.shape[1])), x, y) for _, x, y in problems]
    row("scikit-learn's `RidgeCV`", *(1e3 * seconds(partial(m.fit, x, y)) for m, x, y in peers))


def nothing(train, y, test):
    return np.zeros(len(next(iter(test.values()))))


def plugins():
    """Plug-ins that do no work, on 200 training rows of 1,000 features, as a run calls them."""
    header(
        "plug-in", "held-out rows", "ms a fit on all blocks, with reliance", "mean over its 3 fits"
    )
    for name, plugin in {"function": nothing, "estimator": DummyRegressor()}.items():
        for n_test in (200, 1000):
            with host.session():
                study = load(wide_study(200, 1000, n_test=n_test, strategies=[name]))
                [cell] = study_job(study, {name: plugin}).cells
                split = cell.source.split(0, Memory(0))
                split = replace(split, held_out=partial(iter, list(split.held_out())))
                entries = [entry for entry in cell.lineup.entries.values() if entry.role != "mean"]
                whole, all_three = (
                    1e3 * seconds(partial(evaluate, split, some, catch=False), 20)
                    for some in (entries[:1], entries)
                )
            row(name, n_test, whole, all_three / 3)


def oracle():
    header("oracle, 3 blocks of 50,000 features", "seconds", "peak MB")
    for name, copies, loaded in (
        ("300 loaded features", 3, 100),
        ("all loaded, 90 factors", 30, None),
    ):
        study = {
            "n_train": 100,
            "factors": {f: {"effect": 0.3, "copies": copies} for f in "uvw"},
            "blocks": {f"b{f}": block(50_000, f, loaded, noise=1) for f in "uvw"},
        }
        seeds = iter(range(1000))  # a new seed, so that nothing is remembered

        def answer(study=study, seeds=seeds):
            og.oracle(study | {"seed": next(seeds)})

        row(name, seconds(answer), peak_megabytes(answer))


def drawing():
    n, p = 1000, 60_000

    def numpy_draws(assay):
        rng = np.random.default_rng(0)
        rng.standard_normal((n, p)), rng.standard_normal((n, p))
        if assay == "counts":
            rng.poisson(rng.gamma(10, 10, (n, p)))

    header("drawing 1,000 × 60,000", "seconds", "ours / NumPy's draws", "peak / result")
    for assay in ("gaussian", "counts", "intensity", "proportion", "binary"):
        blocks = {"a": block(p, "u", 600, noise=0.5, assay=assay)}
        study = {"n_train": n, "n_test": 2, "factors": {"u": {"effect": 1}}, "blocks": blocks}
        ours, floor = (
            seconds(partial(og.simulate, study), 2),
            seconds(partial(numpy_draws, assay), 2),
        )
        # The result is the raw values and their error-free truth.
        row(
            assay, ours, ours / floor, peak_megabytes(partial(og.simulate, study)) / (16e-6 * n * p)
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        sections([estimators, plugins, oracle, drawing])
