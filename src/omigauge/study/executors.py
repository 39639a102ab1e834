"""Where tasks run: in this process, on the local cores, or on a Dask cluster."""

import os
import shutil
import signal
import sys
import tempfile
import uuid
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Future
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from threadpoolctl import threadpool_limits

from omigauge import parcel
from omigauge.errors import InputError, RunError
from omigauge.processes import ONE_THREAD, interrupts_held, keep_freed_memory, when_gone
from omigauge.strategies import host
from omigauge.study.job import Job, Output, Unit
from omigauge.version import NUMERICAL_VERSION

LOST_SCHEDULER = "the scheduler went away. Finished fits are stored; the same command will go on"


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


def _perform(run: str, units: Sequence[Unit]) -> Output:
    return _jobs[run].perform(units)


def _warm(run: str) -> None:
    _jobs[run].warm()


def _start_local(packed: parcel.Parcel, scratch: Path, parent: int) -> None:
    from joblib.externals.loky import process_executor

    def leave() -> None:
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears Ctrl-C, and ends its workers
    when_gone(parent, leave)
    # loky takes a worker that grows by 300 MB for a leak, and restarts it with a warning. Ours grow
    # by design, within the budget of their `Memory`.
    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize
    _receive("", parcel.Reader(scratch / "job").unpack(packed))


class Local:
    def __init__(self, job: Job, workers: int) -> None:
        self._workers, self.capacity = workers, 2 * workers
        self._scratch = Path(tempfile.mkdtemp(prefix="omigauge-"))
        self._pool: Any = None
        with ExitStack() as failure:
            failure.callback(self.close)
            # Real data are mapped by every worker, not copied to each.
            with (self._scratch / "job").open("wb") as file:
                self._packed = parcel.pack(job, file)
            self._start()
            failure.pop_all()

    def _start(self) -> None:
        from joblib.externals.loky import ProcessPoolExecutor

        arguments = self._packed, self._scratch, os.getpid()
        self._pool = ProcessPoolExecutor(
            self._workers,
            initializer=_start_local,
            initargs=arguments,
            env=ONE_THREAD,
        )
        with interrupts_held():
            started = self._pool.submit(_perform, "", [])
        # If no worker can start, that must not be blamed on the fits.
        started.result()

    def warm(self) -> None:
        with suppress(BrokenExecutor):  # the next task starts new workers
            self._pool.submit(_warm, "").result()

    def submit(self, units: Sequence[Unit]) -> Any:
        try:
            return self._pool.submit(_perform, "", units)
        except BrokenExecutor:
            self._pool.shutdown(kill_workers=True)
            self._start()
            return self.submit(units)

    def result(self, future: Future[Output]) -> Output:
        try:
            return future.result()
        except BrokenExecutor as error:
            raise WorkerDied from error

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)
        shutil.rmtree(self._scratch, ignore_errors=True)


def numerical_version() -> int:
    return NUMERICAL_VERSION


def _perform_checked(run: str, version: int, units: Sequence[Unit]) -> Output:
    """A worker may join a cluster at any time, so each task checks the one that it lands on."""
    _refuse_other_version("a worker", numerical_version(), version)
    return _perform(run, units)


def _refuse_other_version(worker: str, found: int, wanted: int) -> None:
    if found != wanted:
        raise InputError(
            f"{worker} has omigauge's numerical version {found}, and this process has {wanted}; "
            "install the same omigauge on every worker"
        )


class Cluster:
    def __init__(self, job: Job, scheduler: Any) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError(
                '--scheduler needs Dask: pip install ".[cluster]" in a clone'
            ) from None

        class Delivery(distributed.WorkerPlugin):
            """Brings the job, with its plug-ins' files and its data, to each worker once."""

            def __init__(self, run: str, job: Job) -> None:
                self.run, self.job = run, job

            def setup(self, worker: Any) -> None:
                _receive(self.run, self.job)

            def teardown(self, worker: Any) -> None:
                _release(self.run)

        self._run, self._died = uuid.uuid4().hex, distributed.KilledWorker
        self._pending: set[Any] = set()
        with ExitStack() as stack:
            self._client = scheduler
            if isinstance(scheduler, str):
                try:
                    self._client = distributed.Client(scheduler, timeout=15, set_as_default=False)
                except (OSError, ValueError) as error:
                    raise InputError(f"--scheduler {scheduler}: cannot connect: {error}") from None
                stack.callback(self._client.close, timeout=1)
            try:
                found = self._client.run(numerical_version)
            except ImportError as error:
                raise InputError(f"a worker cannot import omigauge: {error}") from None
            for address, version in found.items():
                _refuse_other_version(f"the worker at {address}", version, NUMERICAL_VERSION)
            self._client.register_plugin(Delivery(self._run, job), name=self._run)
            stack.callback(self._client.unregister_worker_plugin, self._run)
            stack.callback(lambda: self._client.cancel(list(self._pending)))
            self._exit = stack.pop_all()

    @property
    def capacity(self) -> int:
        try:
            return 2 * max(1, int(sum(self._client.nthreads().values())))
        except (OSError, AttributeError) as error:  # a client that has closed has no scheduler
            raise RunError(LOST_SCHEDULER) from error

    def warm(self) -> None:
        """Each worker compiles for itself, since they need share no disk."""

    def submit(self, units: Sequence[Unit]) -> Any:
        task = partial(_perform_checked, self._run, NUMERICAL_VERSION, units)
        future = self._client.submit(task, key=f"omigauge-{uuid.uuid4().hex}")
        self._pending.add(future)
        return future

    def result(self, future: Any) -> Output:
        self._pending.discard(future)
        try:
            output: Output = future.result()
        except self._died as error:
            raise WorkerDied from error
        except CancelledError as error:
            raise RunError(LOST_SCHEDULER) from error
        finally:
            future.release()
        return output

    def close(self) -> None:
        with suppress(OSError, TimeoutError):  # the scheduler may be what ended the run
            self._exit.close()


def _receive(run: str, job: Job) -> None:
    _jobs[run] = job
    keep_freed_memory()
    one_blas_thread()


def _release(run: str) -> None:
    _jobs.pop(run, None)
    if not _jobs:
        host.close()
