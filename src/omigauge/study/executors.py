"""Where tasks run: in this process or on the local cores. `cluster` adds Dask."""

import os
import pickle
import shutil
import signal
import sys
import tempfile
import uuid
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Protocol

from threadpoolctl import threadpool_limits

from omigauge import parcel
from omigauge.errors import RunError
from omigauge.processes import ONE_THREAD, interrupts_held, keep_freed_memory, when_gone
from omigauge.strategies import host
from omigauge.study.folder import writing_to
from omigauge.study.job import Job, Output, Unit

START_ATTEMPTS = 3


class WorkerDied(Exception):
    """A task's worker ended before it answered."""


class Executor(Protocol):
    @property
    def capacity(self) -> int:
        """How many tasks to keep in flight."""

    def warm(self) -> None:
        """Have the kernels compiled, where workers can share that work."""

    def submit(self, units: Sequence[Unit]) -> Any:
        """Gives a future, with `add_done_callback`."""

    def result(self, future: Any) -> Output:
        """Raises `WorkerDied`."""

    def close(self) -> None: ...


def one_blas_thread() -> Any:
    """Replicates are the parallel unit; and a sum's last bit can depend on the thread count."""
    import scipy.linalg  # noqa: F401  (it brings a BLAS of its own, which the limit must reach)

    return threadpool_limits(1)


class Inline:
    capacity = 1

    def __init__(self, job: Job) -> None:
        self._job, self._limits = job, one_blas_thread()

    def warm(self) -> None:
        self._job.warm()

    def submit(self, units: Sequence[Unit]) -> Future[Output]:
        future: Future[Output] = Future()
        future.set_result(self._job.perform(units))
        return future

    def result(self, future: Future[Output]) -> Output:
        return future.result()

    def close(self) -> None:
        self._limits.restore_original_limits()


_jobs: dict[str, Job] = {}  # in a worker, by run


def receive(run: str, job: Job) -> None:
    _jobs[run] = job
    keep_freed_memory()
    one_blas_thread()


def release(run: str) -> bool:
    """Gives whether that was the worker's last run."""
    _jobs.pop(run, None)
    if not _jobs:
        host.close()
    return not _jobs


def perform(run: str, units: Sequence[Unit]) -> Output:
    return _jobs[run].perform(units)


def _warm(run: str) -> None:
    _jobs[run].warm()


def _reply_by_file(scratch: Path, units: Sequence[Unit]) -> str:
    """loky's workers share one pipe, and if one dies partway through a long reply, the parent waits
    for the rest for ever. A file's name is short enough to arrive whole or not at all."""
    output, reply = perform("", units), scratch / uuid.uuid4().hex
    with writing_to(reply):
        reply.write_bytes(pickle.dumps(output))
    return reply.name


def _start_local(packed: parcel.Parcel, scratch: Path, parent: int) -> None:
    from joblib.externals.loky import process_executor

    def leave() -> None:
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears Ctrl-C, and ends its workers
    when_gone(parent, leave)
    # Workers end by being killed, so the data that they hand to plug-ins must lie where the parent
    # clears up.
    tempfile.tempdir = str(scratch)
    # loky takes a worker that grows by 300 MB for a leak, and restarts it with a warning. Ours grow
    # by design, within the budget of their `Memory`.
    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize
    receive("", parcel.Reader(scratch / "job").unpack(packed))


class Local:
    def __init__(self, job: Job, workers: int) -> None:
        self._workers, self.capacity = workers, 2 * workers
        self._scratch = Path(tempfile.mkdtemp(prefix="omigauge-"))
        self._pool: Any = None
        with ExitStack() as failure:
            failure.callback(self.close)
            # Real data are mapped by every worker, not copied to each.
            with writing_to(self._scratch), (self._scratch / "job").open("wb") as file:
                self._packed = parcel.pack(job, file)
            self._start()
            failure.pop_all()

    def _start(self) -> None:
        from joblib.externals.loky import ProcessPoolExecutor

        arguments = self._packed, self._scratch, os.getpid()
        for _ in range(START_ATTEMPTS):
            if self._pool:
                self._pool.shutdown(kill_workers=True)
            self._pool = ProcessPoolExecutor(
                self._workers, initializer=_start_local, initargs=arguments, env=ONE_THREAD
            )
            # If no worker can start, that must not be blamed on the fits.
            with suppress(BrokenExecutor, BrokenPipeError):
                with interrupts_held():
                    started = self._pool.submit(perform, "", [])
                started.result()
                return
        raise RunError(
            "the workers keep dying as they start, as when memory is short. Finished fits are "
            "stored; lower --jobs, and the same command will go on"
        )

    def warm(self) -> None:
        with suppress(BrokenExecutor):  # the next task starts new workers
            self._pool.submit(_warm, "").result()

    def submit(self, units: Sequence[Unit]) -> Any:
        try:
            return self._pool.submit(_reply_by_file, self._scratch, units)
        except BrokenExecutor:
            self._start()
            return self.submit(units)

    def result(self, future: Future[str]) -> Output:
        try:
            reply = self._scratch / future.result()
        except BrokenExecutor as error:
            raise WorkerDied from error
        output: Output = pickle.loads(reply.read_bytes())
        reply.unlink()
        return output

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)
        shutil.rmtree(self._scratch, ignore_errors=True)
