"""Reading a block of 500 samples × 60,000 features: omigauge beside plain pandas.

Run `python benchmarks/reading.py`. Each call runs in a fresh process, which gives its peak memory.
"read" parses the file. "load" also matches the samples, looks for copies of the outcome and
prepares the block. A second table gives the median of 25 reads of smaller files, taken in turn.
"""

import argparse
import csv
import multiprocessing
import resource
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from timing import header, in_turn, row

from omigauge.data.account import Account
from omigauge.data.dataset import load
from omigauge.data.files import read_table
from omigauge.data.options import Options

SAMPLES = [f"s{i}" for i in range(500)]
TIME_LIMIT = 12  # seconds; a pandas call that needs more is not the fastest


def read(path):
    read_table(path, Options("rna"), Account("rna"))


def load_block(path):
    load({"rna": path}, pd.Series(np.arange(len(SAMPLES)), SAMPLES))


PANDAS = {
    "pandas, C": partial(pd.read_csv, index_col=0),
    "pandas, C, low_memory=False": partial(pd.read_csv, index_col=0, low_memory=False),
    "pandas, pyarrow": partial(pd.read_csv, engine="pyarrow"),
}
OURS = {"omigauge, read": read, "omigauge, load": load_block}


def write(path, rows, columns):
    """Values with four decimals. Rows repeat, which makes writing quick and parsing no quicker."""
    values = np.random.default_rng(0).normal(size=(20, len(columns)))
    lines = [",".join(f"{x:.4f}" for x in line) for line in values]
    with path.open("w") as file:
        file.write(",".join(["id", *columns]) + "\n")
        file.writelines(f"{name},{lines[i % len(lines)]}\n" for i, name in enumerate(rows))


def timed(call, path):
    start = time.perf_counter()
    call(path)
    seconds = time.perf_counter() - start
    unit = 1 if sys.platform == "darwin" else 1024
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def measure(call, path, limit):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(timed, (call, path)).get(limit)
        except multiprocessing.TimeoutError:
            return None


def smaller_files(folder):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(20_000, 100)).round(4), columns=SAMPLES[:100])
    frame = frame.add_prefix("g", axis=0)
    frame[:1000].to_csv(folder / "1000x100.csv.gz")
    for rows, columns in ((100, 5), (150, 100), (1000, 30), (700, 100), (20_000, 20)):
        frame.iloc[:rows, :columns].to_csv(folder / f"{rows}x{columns}.csv")
    gaps = frame.mask(rng.random(frame.shape) < 0.05)
    gaps.to_csv(folder / "20000x100-quoted.csv", na_rep="NA", quoting=csv.QUOTE_NONNUMERIC)
    (300 * frame.iloc[:15_000, :40].abs()).astype(int).to_csv(folder / "15000x40-counts.csv")
    cores = pa.cpu_count()
    header("file", "kB", "ms, one core", "÷ fastest pandas", f"ms, {cores} cores", "÷ the same")
    for path in sorted(folder.glob("*x*"), key=lambda path: path.stat().st_size):
        calls = [partial(call, path) for call in (read, *PANDAS.values())]
        measures = [partial(timeit.timeit, call, number=1) for call in calls]
        cells = [path.name, path.stat().st_size / 1000]
        for threads in (1, cores):
            pa.set_cpu_count(threads)
            ours, *theirs = in_turn(*measures, rounds=25)
            cells += [1000 * ours, ours / min(theirs)]
        row(*cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--features", type=int, default=60_000)
    features = [f"g{j}" for j in range(parser.parse_args().features)]
    print("| samples in | call | seconds | ÷ fastest pandas | peak MB |")
    print("| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "block.csv"
        for way, axes in {"rows": (SAMPLES, features), "columns": (features, SAMPLES)}.items():
            write(path, *axes)
            results = {name: measure(call, path, TIME_LIMIT) for name, call in PANDAS.items()}
            fastest = min((result[0] for result in results.values() if result), default=np.nan)
            results |= {name: measure(call, path, None) for name, call in OURS.items()}
            for name, result in results.items():
                cells = f"stopped at {TIME_LIMIT} | |"
                if result:
                    cells = f"{result[0]:.2f} | {result[0] / fastest:.2f} | {result[1]:.0f}"
                print(f"| {way} | {name} | {cells} |", flush=True)
        smaller_files(Path(folder))


if __name__ == "__main__":
    main()
