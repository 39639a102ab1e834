"""How a run scales: with cores, on Dask, with its size, and to ten million rows.

Usage: python benchmarks/runner.py [cores] [growth] [again] [stopping] [ten_million_rows]
"""

import signal
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import tomli_w
from designs import run, wide_study
from timing import OMIGAUGE, header, in_turn, row, run_command, seconds, sections

import omigauge


def cores():
    from distributed import LocalCluster

    def timed(*options):
        with tempfile.TemporaryDirectory() as out:
            return run_command(*OMIGAUGE, "run", "wide-noise", "--out", out, *options)[0]

    def on_dask():
        with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster:
            return timed("--scheduler", cluster.scheduler_address)

    run("wide-noise", replicates=1, jobs=1)  # compiles the kernels if they are not cached
    one, two, dask = in_turn(partial(timed, "--jobs", 1), partial(timed, "--jobs", 2), on_dask)
    header("`omigauge run wide-noise`", "seconds", "ratio")
    row("one core", one, "")
    row("two cores", two, f"{one / two:.2f} times as fast")
    row("two Dask workers", dask, f"{dask / two - 1:+.0%} on two cores")


def growth():
    def timed(replicates=10, cells=5, features=2000):
        study = wide_study(100, features, replicates=replicates, n_test=200)
        study["blocks"]["b0"]["noise"] = "noise"
        study["grid"] = {"noise": np.linspace(0.5, 2, cells)}
        return seconds(partial(run, study, jobs=1), 1)

    timed(1)
    base = timed()
    header("ten times the", "times the time")
    for name, count in (("replicates", 100), ("cells", 50), ("features", 20_000)):
        row(name, timed(**{name: count}) / base)


def again():
    with tempfile.TemporaryDirectory() as out:
        command = partial(run_command, *OMIGAUGE, "run", "unequal-noise", "--out", out)
        command()
        header("a finished unequal-noise", "seconds")
        row("`omigauge run` again", seconds(command))
        row("`omigauge report`", seconds(partial(run_command, *OMIGAUGE, "report", out)))


def stopping():
    header("event", "seconds")
    with tempfile.TemporaryDirectory() as folder:
        for jobs in ("1", "2"):
            arguments = [
                *OMIGAUGE,
                "run",
                "wide-noise",
                "--jobs",
                jobs,
                "--out",
                f"{folder}/{jobs}",
            ]
            with subprocess.Popen(arguments, stderr=subprocess.DEVNULL) as process:
                time.sleep(6)
                start = time.perf_counter()
                process.send_signal(signal.SIGINT)
            row(f"Ctrl-C to exit, --jobs {jobs}", time.perf_counter() - start)
        path = Path(folder, "huge.toml")
        path.write_text(tomli_w.dumps(wide_study(100, 10**9)))
        refuse = partial(subprocess.run, [*OMIGAUGE, "run", path], capture_output=True)
        row("refusing a study past a limit", seconds(refuse))
        row("`omigauge --help`", seconds(partial(run_command, *OMIGAUGE, "--help")))


def ten_million_rows():
    """A real run's rows, repeated under new replicate numbers: this times the store, not fits."""
    replicates, real = 80_000, 200
    with tempfile.TemporaryDirectory() as out:
        omigauge.run("unequal-noise", out, report=False, quiet=True)
        for name in ("rows", "checks"):
            table = pq.read_table(Path(out, name))
            column = table.schema.get_field_index("replicate")
            for first in range(real, replicates, real):
                numbers = pa.array(table["replicate"].to_numpy() + first, pa.int32())
                copy = table.set_column(column, "replicate", numbers)
                pq.write_table(copy, Path(out, name, f"{first:06}.parquet"), compression="zstd")
        arguments = "run", "unequal-noise", "--replicates", replicates, "--out", out
        header("10,080,000 rows", "seconds", "peak MB")
        row(
            "found, merged, summarised and reported",
            *run_command(*OMIGAUGE, *arguments, memory=True),
        )


if __name__ == "__main__":
    sections([cores, growth, again, stopping, ten_million_rows])
