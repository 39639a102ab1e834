"""How much memory a job needs, and how many workers this machine can give it."""

from pathlib import Path

import psutil

from omigauge.errors import InputError
from omigauge.study.job import Job

INTERPRETER = 200 * 2**20
# The training rows as drawn, standardised and concatenated, and a solver's working copy.
COPIES = 4
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def worker_bytes(job: Job) -> int:
    """About the most that one worker holds."""

    def needs(rows: int, features: int) -> int:
        gram = 12 * min(rows, features, 2000) ** 2 + 4 * min(rows, features) ** 2
        return 8 * (COPIES * max(rows, 32) * features + gram + 100 * rows)

    largest = max(needs(*cell.source.shape) for cell in job.cells)
    return INTERPRETER + largest + min(job.memory, 16 * largest)


def total_bytes() -> int:
    limit = CONTAINER_LIMIT.read_text().strip() if CONTAINER_LIMIT.exists() else ""
    total: int = psutil.virtual_memory().total
    return min(total, int(limit)) if limit.isdigit() else total


def size(count: float) -> str:
    return f"{count / 2**30:,.1f} GB" if count >= 2**30 else f"{count / 2**20:.0f} MB"


def local_workers(job: Job, asked: int | None) -> int:
    """As many as were asked for, or as there are usable cores, but no more than memory holds."""
    from joblib import cpu_count  # it respects CPU affinity and container quotas

    if asked is not None and asked < 1:
        raise InputError(f"--jobs is {asked}; write 1 or more")
    each, total = worker_bytes(job), total_bytes()
    if each > total:
        raise InputError(
            f"one replicate needs about {size(each)} of memory, and the limit on this machine is "
            f"{size(total)}; lower n_train or features, or use --scheduler with larger workers"
        )
    free = min(total, psutil.virtual_memory().available)
    return max(1, min(asked or int(cpu_count()), free // each))
