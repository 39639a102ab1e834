"""Run tasks on a Dask cluster."""

import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import distributed

from omigauge.errors import InputError, RunError
from omigauge.study.executors import WorkerDied, perform, receive, release
from omigauge.study.job import Job, Output, Unit
from omigauge.version import NUMERICAL_VERSION

LOST_SCHEDULER = "the scheduler went away. Finished fits are stored; the same command will go on"
# These wake a worker 150 times a second, which takes some 5% of its core. A run slows them.
MONITORS, MONITOR_MILLISECONDS = ("profile", "tick"), 500
_usual_intervals: dict[Any, float] = {}


def numerical_version() -> int:
    return NUMERICAL_VERSION


def _perform_checked(run: str, version: int, units: Sequence[Unit]) -> Output:
    """A worker may join a cluster at any time, so each task checks the one that it lands on."""
    _refuse_other_version("a worker", numerical_version(), version)
    return perform(run, units)


def _refuse_other_version(worker: str, found: int, wanted: int) -> None:
    if found != wanted:
        raise InputError(
            f"{worker} has omigauge's numerical version {found}, and this process has {wanted}; "
            "install the same omigauge on every worker"
        )


class Delivery(distributed.WorkerPlugin):
    """Brings the job, with its plug-ins' files and its data, to each worker once."""

    def __init__(self, run: str, job: Job) -> None:
        self.run, self.job = run, job

    def setup(self, worker: Any) -> None:
        receive(self.run, self.job)
        for timer in filter(None, map(worker.periodic_callbacks.get, MONITORS)):
            _usual_intervals.setdefault(timer, timer.callback_time)
            timer.callback_time = max(timer.callback_time, MONITOR_MILLISECONDS)

    def teardown(self, worker: Any) -> None:
        if release(self.run):
            for timer, interval in _usual_intervals.items():
                timer.callback_time = interval
            _usual_intervals.clear()


class Cluster:
    def __init__(self, job: Job, scheduler: Any, notify: Callable[[str], None]) -> None:
        self._run, self._notify, self._waiting = uuid.uuid4().hex, notify, False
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
                for address, version in self._client.run(numerical_version).items():
                    _refuse_other_version(f"the worker at {address}", version, NUMERICAL_VERSION)
                stack.callback(self._withdraw)
                self._client.register_plugin(Delivery(self._run, job), name=self._run)
            except ImportError as error:
                raise InputError(f"a worker cannot import omigauge: {error}") from None
            except OSError as error:
                raise RunError(
                    f"the run could not reach every worker: {error}; try again"
                ) from None
            stack.callback(lambda: self._client.cancel(list(self._pending)))
            self._exit = stack.pop_all()

    def _withdraw(self) -> None:
        # The scheduler may be what ended the run, and a worker may be just leaving or joining.
        with suppress(OSError, KeyError, ValueError):
            self._client.unregister_worker_plugin(self._run)

    @property
    def capacity(self) -> int:
        try:
            threads = int(sum(self._client.nthreads().values()))
        except (OSError, AttributeError) as error:  # a client that has closed has no scheduler
            raise RunError(LOST_SCHEDULER) from error
        if not threads and not self._waiting:
            self._notify("The cluster has no workers. Waiting for one to join.")
        self._waiting = not threads
        return 2 * max(1, threads)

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
        except distributed.KilledWorker as error:
            raise WorkerDied from error
        except CancelledError as error:
            raise RunError(LOST_SCHEDULER) from error
        finally:
            future.release()
        return output

    def close(self) -> None:
        with suppress(OSError, TimeoutError):
            self._exit.close()
