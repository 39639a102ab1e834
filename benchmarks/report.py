"""The time that a study's report takes, beside the time of its fitting.

Usage: python benchmarks/report.py [STUDY]

The report is timed in a fresh process, with every import that it needs, and with its SVG and PDF
files. The target for unequal-noise is less time than the fitting, or under 3 seconds, and 2 MB.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import omigauge

REPEATS = 3
RENDER = """
import pickle, sys
from omigauge.render.report import report_files
report_files(pickle.load(sys.stdin.buffer))
"""


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """Seconds on the clock, and of processor time here and in finished children."""
    clock, processor = time.perf_counter(), sum(os.times()[:4])
    work()
    return time.perf_counter() - clock, sum(os.times()[:4]) - processor


def main(study: str = "unequal-noise") -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "run")

        def fit() -> bytes:
            result = omigauge.run(study, folder, jobs=1, report=False, quiet=True)
            return pickle.dumps(result.results)

        def python(*arguments: str | Path, given: bytes = b"") -> tuple[float, float]:
            command = [sys.executable, *arguments]
            return min(
                timed(lambda: subprocess.run(command, input=given, check=True, capture_output=True))
                for _ in range(REPEATS)
            )

        times = {"fitting and tables, one core": timed(fit)}
        times["report and figure files, with imports"] = python("-c", RENDER, given=fit())
        times["omigauge report: the tables too"] = python("-m", "omigauge", "report", folder)
        print(f"{study:40}{'clock':>8}{'CPU':>8}")
        for name, (clock, processor) in times.items():
            print(f"{name:40}{clock:7.2f}s{processor:7.2f}s")
        size, files = (folder / "report.html").stat().st_size, len([*folder.glob("figures/*")])
        print(f"report.html is {size / 1e6:.2f} MB, beside {files} figure files")


if __name__ == "__main__":
    main(*sys.argv[1:])
