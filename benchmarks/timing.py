"""What the benchmarks share: clocks, a command's peak memory, and Markdown tables."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil

from omigauge.processes import ONE_THREAD

SHARED = Path(__file__).resolve().parents[2] / "shared"
OMIGAUGE = [sys.executable, "-m", "omigauge"]
# Taken now, because starting a Dask cluster adds settings that slow the memory allocator.
ENVIRONMENT = os.environ | ONE_THREAD


def seconds(call, least=3, clock=time.perf_counter):
    """The median of at least `least` calls, and of as many as fit in a third of a second."""
    spent = []
    while len(spent) < least or sum(spent) < 0.3:
        start = clock()
        call()
        spent.append(clock() - start)
    return float(np.median(spent))


def in_turn(*measures, rounds=3):
    """Each one's median. They take turns, so that a slow minute of the machine falls on all."""
    return np.median([[measure() for measure in measures] for _ in range(rounds)], axis=0).tolist()


def run_command(*arguments, memory=False, **options):
    """Its seconds on the clock and, if asked, the peak MB of all its processes together."""
    start, peak = time.perf_counter(), 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*map(str, arguments)], env=ENVIRONMENT, **quiet | options) as process:
        while memory and process.poll() is None:
            try:
                parent = psutil.Process(process.pid)
                tree = [parent, *parent.children(recursive=True)]
                peak = max(peak, sum(p.memory_full_info().pss for p in tree))
            except psutil.Error:  # one has just ended
                pass
            time.sleep(0.1)
    if process.returncode:
        raise SystemExit(f"this failed: {' '.join(map(str, arguments))}")
    return time.perf_counter() - start, peak / 1e6


def header(*columns):
    print()
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    texts = (f"{cell:,.3g}" if isinstance(cell, float) and cell < 999 else cell for cell in cells)
    print(
        "|",
        " | ".join(f"{t:,.0f}" if isinstance(t, float) else str(t) for t in texts),
        "|",
        flush=True,
    )


def sections(available):
    """Run the functions that the command line names, or all of them."""
    by_name = {function.__name__: function for function in available}
    if unknown := set(sys.argv[1:]) - set(by_name):
        raise SystemExit(f"no such part: {', '.join(unknown)}; there are {', '.join(by_name)}")
    for name in sys.argv[1:] or by_name:
        by_name[name]()
