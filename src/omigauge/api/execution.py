"""What `run`, `compare` and `plan` share: fill a run folder, then publish it."""

import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from math import ceil
from pathlib import Path
from typing import Any

from omigauge.analysis.results import Results
from omigauge.api.publishing import analyse, publish
from omigauge.api.result import Result
from omigauge.api.studies import copy_study
from omigauge.errors import InputError
from omigauge.render.progress import Messenger, duration
from omigauge.study import resources
from omigauge.study.executors import Executor, Inline, Local
from omigauge.study.folder import DESIGN, Folder
from omigauge.study.job import Job, Unit
from omigauge.study.limits import within_limit
from omigauge.study.runner import Backlog, fill

PathLike = str | os.PathLike[str]
Design = dict[str, Any]

DRY_RUN_CELLS = 64


@dataclass(frozen=True)
class Forecast:
    """What a run would cost."""

    fits: int
    stored: int
    workers: int
    memory: int  # bytes, for all local workers
    seconds: float


@dataclass(frozen=True)
class Execution:
    """How to run, as opposed to what."""

    out: PathLike
    jobs: int | None = None
    scheduler: Any = None
    retry_failed: bool = False
    report: bool = True
    quiet: bool = False

    def forecast(self, job: Job, replicates: int) -> Forecast:
        """Writes nothing. The time is measured on one replicate, of at most some of the cells."""
        messenger = Messenger(self.quiet)
        folder, workers = self._prepare(job, replicates, messenger)
        backlog = Backlog.of(job, folder, replicates)
        messenger.say(_outlook(job, backlog, workers))
        cells = list(enumerate(job.cells))[:: ceil(len(job.cells) / DRY_RUN_CELLS)]
        units = [Unit(0, i, cell.names) for i, cell in cells]
        with closing(Inline(job)) as executor:
            _warm(executor, messenger)
            executor.submit([Unit(1, 0, job.cells[0].names)])  # imports are not part of the rate
            began = time.perf_counter()
            fits = len(executor.submit(units).result().rows)
        seconds = (time.perf_counter() - began) * backlog.fits / fits / workers
        messenger.say(f"Expected time: {duration(seconds)}, measured from one replicate.")
        memory = workers * resources.worker_bytes(job)
        return Forecast(backlog.total, backlog.total - backlog.fits, workers, memory, seconds)

    def complete(
        self,
        job: Job,
        replicates: int,
        describe: Callable[[], Design],
        more: Callable[[Results], int] = lambda results: 0,
    ) -> Result:
        """`more` looks at the results, and gives a larger number of replicates or 0."""
        messenger = Messenger(self.quiet)
        folder, workers = self._prepare(job, replicates, messenger)
        with _resumable(messenger), _Workers(self, job, workers) as pool, folder.claim("run"):
            design = describe()
            if self.retry_failed:
                folder.rows.forget_failures([c.key(n) for c in job.cells for n in c.names])
            while replicates:
                _record(design, replicates, folder)
                backlog = Backlog.of(job, folder, replicates)
                messenger.say(_outlook(job, backlog, None if self.scheduler else workers))
                if backlog:
                    executor = pool.executor(backlog)
                    _warm(executor, messenger)
                    with messenger.progress(backlog.fits) as advance:
                        fill(job, folder, backlog, executor, advance)
                folder.rows.merge()
                folder.checks.merge()
                results = analyse(design, folder)
                replicates = more(results)
            pool.close()
            publish(results, folder, report=self.report)
        return Result(results, design, folder.path)

    def _prepare(self, job: Job, replicates: int, messenger: Messenger) -> tuple[Folder, int]:
        within_limit("fits", replicates * sum(len(cell.lineup.entries) for cell in job.cells))
        folder = Folder(Path(self.out), messenger.say)
        folder.check("run")
        return folder, 1 if self.scheduler else resources.local_workers(job, self.jobs)


class _Workers:
    """Local workers start only if there is work. A cluster is tried before anything is written."""

    def __init__(self, execution: Execution, job: Job, count: int) -> None:
        self._job, self._count, self._in_process = job, count, execution.jobs == 1
        self._executor: Executor | None = None
        if execution.scheduler:
            if not find_spec("distributed"):
                raise InputError('--scheduler needs Dask: pip install ".[cluster]" in a clone')
            from omigauge.study.cluster import Cluster

            self._executor = Cluster(job, execution.scheduler, Messenger(execution.quiet).say)

    def executor(self, backlog: Backlog) -> Executor:
        if self._executor is None:
            count = min(self._count, backlog.units)
            self._executor = Inline(self._job) if self._in_process else Local(self._job, count)
        return self._executor

    def close(self) -> None:
        if self._executor:
            self._executor.close()
        self._executor = None

    def __enter__(self) -> "_Workers":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _warm(executor: Executor, messenger: Messenger) -> None:
    with messenger.if_slow("Compiling the solver. This takes up to a minute, the first time only."):
        executor.warm()


@contextmanager
def _resumable(messenger: Messenger) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        messenger.say(
            "Stopped. Finished fits are stored: run the same command again to go on, or "
            "`omigauge report` on the folder to see them."
        )
        raise


def _record(design: Design, replicates: int, folder: Folder) -> None:
    about = design["about"]
    about["replicates"] = replicates
    if about.get("study"):
        about["study"]["replicates"] = replicates
        copy_study(design, folder)
    folder.write(DESIGN, json.dumps(design))


def _outlook(job: Job, backlog: Backlog, workers: int | None) -> str:
    cells, each = len(job.cells), resources.worker_bytes(job)
    line = (
        f"{backlog.total:,} fits ({cells:,} cell{'s' * (cells > 1)} × {backlog.replicates:,} "
        f"replicates): {backlog.total - backlog.fits:,} stored, {backlog.fits:,} to do."
    )
    if not backlog:
        return line
    if workers is None:
        return (
            f"{line}\nEach of the cluster's threads needs about {resources.size(each)} of memory."
        )
    memory = resources.size(workers * each)
    return f"{line}\n{workers} worker{'s' * (workers > 1)}, about {memory} of memory."
