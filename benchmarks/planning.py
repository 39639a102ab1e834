"""The cost of `calibrate` against a thin SVD, and of a learning curve against its largest size.

python benchmarks/planning.py
"""

import tempfile
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import omigauge
from omigauge.model.calibration.pilot import Pilot
from omigauge.strategies.problem import Block

SIZES = [25, 50, 100, 200, 400, 800]
REPEATS = 3


def study(features):
    def block(own):
        scores = [
            {"shares": {factor: 1}, "features": features // 50, "loading": 0.6}
            for factor in ("common", own)
        ]
        return {"features": features, "noise": 1, "scores": scores}

    return {
        "n_train": 200,
        "strategies": ["concat:ridge", "stack:ridge"],
        "factors": {name: {"effect": 0.4, "copies": 3} for name in ("common", "a", "b")},
        "blocks": {"rna": block("a"), "protein": block("b")},
    }


def seconds(work):
    """The least of a few runs, each given an empty folder."""

    def once():
        with tempfile.TemporaryDirectory() as folder:
            began = time.perf_counter()
            work(Path(folder))
            return time.perf_counter() - began

    return min(once() for _ in range(REPEATS))


def calibration():
    data = omigauge.simulate(study(30_000) | {"n_test": 2})
    values = {name: table.to_numpy() for name, table in data.train.items()}
    matrix, y = np.hstack([*values.values()]), data.train_outcome["outcome"].to_numpy()

    def point_estimate(_):
        xs = {name: Block.of(name, block).x for name, block in values.items()}
        pilot = Pilot.of(xs, y, False, None)
        estimate = pilot.estimate()
        return [pilot.loadings(name, estimate) for name in xs]

    def command(folder):
        omigauge.calibrate(data.train, data.train_outcome, out=folder / "pilot.toml", quiet=True)

    svd = "one thin SVD", seconds(lambda _: np.linalg.svd(matrix, full_matrices=False))
    yield "the point estimate, 200 × 60,000", seconds(point_estimate), *svd
    yield "all of `calibrate`, with resamples and files", seconds(command), *svd


def curve():
    def plan(sizes):
        how = {"replicates": 3, "jobs": 1, "report": False, "quiet": True}
        settings = study(5_000) | {"n_train": sizes[-1]}
        return seconds(lambda folder: omigauge.plan(settings, folder, sizes=sizes, **how))

    def run(sizes):
        how = {"replicates": 3, "jobs": 1, "report": False, "quiet": True}
        settings = study(5_000) | {"n_train": "n", "grid": {"n": sizes}}
        return seconds(lambda folder: omigauge.run(settings, folder, **how))

    # A plan also raises each block's noise at one size, which makes its ratio the kinder one.
    for name, work in {"a curve": run, "a whole plan": plan}.items():
        what = f"{name} over {len(SIZES)} sizes, 10,000 features"
        yield what, work(SIZES), f"{SIZES[-1]} samples alone", work(SIZES[-1:])


if __name__ == "__main__":
    print("| work | seconds | against | seconds | ratio |\n| --- | --- | --- | --- | --- |")
    with threadpool_limits(1):
        for measure in (calibration, curve):
            for what, own, against, other in measure():
                print(f"| {what} | {own:.2f} | {against} | {other:.2f} | {own / other:.1f} |")
