"""Compute the rows that a folder lacks. Starting, resuming and extending are all this."""

import queue
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from math import ceil
from typing import Any

from omigauge.arrays import Mask
from omigauge.errors import RunError
from omigauge.study.executors import Executor, WorkerDied
from omigauge.study.folder import Folder
from omigauge.study.job import CHECKS, Job, Output, Unit
from omigauge.study.scoring import Row

Task = list[Unit]

# Cells that share a task share their draws and their single-block fits.
CELLS_TOGETHER = 64
TASK_SECONDS = 0.1  # short tasks are joined up to this
SAVE_SECONDS = 2.0


@dataclass(frozen=True, eq=False)
class Backlog:
    """For each cell, the names of its fits and which replicates of each are missing."""

    cells: list[tuple[list[str], Mask]]
    replicates: int

    @classmethod
    def of(cls, job: Job, folder: Folder, replicates: int) -> "Backlog":
        # Cells can share rows, as when an axis sets an option of one strategy. One computes them.
        owners: dict[str, tuple[int, str]] = {}
        for i, cell in enumerate(job.cells):
            for name in cell.names:
                owners.setdefault(cell.key(name), (i, name))
        keys = list(owners)
        missing = ~(folder.rows.done(keys, replicates) | folder.checks.done(keys, replicates))
        owned: list[dict[str, int]] = [{} for _ in job.cells]
        for position, (i, name) in enumerate(owners.values()):
            owned[i][name] = position
        return cls([(list(own), missing[list(own.values())]) for own in owned], replicates)

    @property
    def total(self) -> int:
        return self.replicates * sum(len(names) - (CHECKS in names) for names, _ in self.cells)

    @property
    def fits(self) -> int:
        """How many are missing."""
        return sum(
            int(missing[[name != CHECKS for name in names]].sum())
            for names, missing in self.cells
            if names
        )

    @property
    def units(self) -> int:
        """How many replicates of how many cells have anything missing."""
        return sum(int(missing.any(axis=0).sum()) for _, missing in self.cells)

    def __bool__(self) -> bool:
        return self.units > 0

    def tasks(self, capacity: int) -> Iterator[Task]:
        """A replicate of a run of cells each; shorter runs if replicates alone would leave a
        worker idle."""
        waiting = [i for i, (_, missing) in enumerate(self.cells) if missing.any()]
        together = CELLS_TOGETHER
        if capacity > 1:
            together = min(together, ceil(self.units / (2 * capacity)))
        for first in range(0, len(waiting), max(together, 1)):
            for replicate in range(self.replicates):
                task = []
                for i in waiting[first : first + together]:
                    names, missing = self.cells[i]
                    lacking = zip(names, missing[:, replicate].tolist(), strict=True)
                    if wanted := tuple(name for name, lacks in lacking if lacks):
                        task.append(Unit(replicate, i, wanted))
                if task:
                    yield task


class _Writer:
    """Saves rows every few seconds, so that a kill loses little and files stay few."""

    def __init__(self, folder: Folder) -> None:
        self._stores = folder.rows, folder.checks
        self._waiting: tuple[list[Row], list[Row]] = [], []
        self._saved = time.monotonic()

    def add(self, output: Output) -> None:
        self._waiting[0].extend(output.rows)
        self._waiting[1].extend(output.checks)

    def save(self, *, if_due: bool = False) -> None:
        if not if_due or time.monotonic() - self._saved >= SAVE_SECONDS:
            for store, rows in zip(self._stores, self._waiting, strict=True):
                store.append(rows)
                rows.clear()
            self._saved = time.monotonic()


class _Inquest:
    """Finds the fits that kill their worker.

    A death fails every task in flight. Those run again one at a time, and one that dies alone is
    halved until a single fit has died alone twice. From then on that fit always runs alone.
    """

    def __init__(self, job: Job) -> None:
        self._job = job
        self.suspects: deque[Task] = deque()
        self._died: set[Unit] = set()
        self._deadly: set[str] = set()

    def screen(self, task: Task) -> Task:
        """The task without the fits that are known to kill, which join the suspects."""
        if not self._deadly:
            return task
        safe = []
        for unit in task:
            for name in self._deadly.intersection(unit.names):
                self.suspects.append([unit._replace(names=(name,))])
                self._died.add(self.suspects[-1][0])
            if names := tuple(name for name in unit.names if name not in self._deadly):
                safe.append(unit._replace(names=names))
        return safe

    def died_alone(self, task: Task) -> list[Row]:
        """The failed row, if this settles one."""
        unit, half = task[0], len(task[0].names) // 2
        if len(task) > 1:
            parts = [task[: len(task) // 2], task[len(task) // 2 :]]
        elif half:
            parts = [
                [unit._replace(names=names)] for names in (unit.names[:half], unit.names[half:])
            ]
        elif unit not in self._died:
            self._died.add(unit)
            parts = [task]
        elif unit.names == (CHECKS,):
            raise RunError("drawing one replicate's data kills its worker; lower --jobs")
        else:
            self._deadly.add(unit.names[0])
            cause = "the fit killed its worker process: a crash, or too little memory"
            return [self._job.row(unit, unit.names[0], {"error": cause})]
        self.suspects.extendleft(reversed(parts))
        return []


def fill(
    job: Job, folder: Folder, backlog: Backlog, executor: Executor, advance: Callable[[int], None]
) -> None:
    """`advance` is told how many more fits are done. What is done is saved, whatever is raised."""
    capacity, writer, inquest = executor.capacity, _Writer(folder), _Inquest(job)
    tasks, joined = backlog.tasks(capacity), 1
    finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
    flying: dict[Any, tuple[Task, int]] = {}  # each with the number of tasks joined; 0 if alone
    polled = time.monotonic()

    def submit(task: Task, count: int) -> None:
        future = executor.submit(task)
        flying[future] = task, count
        future.add_done_callback(finished.put)

    try:
        while True:
            if inquest.suspects and not flying:
                suspect = inquest.suspects.popleft()
                single = len(suspect) == 1 and len(suspect[0].names) == 1
                if task := suspect if single else inquest.screen(suspect):
                    submit(task, 0)
                continue
            watching = any(count == 0 for _, count in flying.values())
            while not (inquest.suspects or watching) and len(flying) < capacity:
                if not (batch := list(islice(tasks, joined))):
                    break
                if task := inquest.screen([unit for task in batch for unit in task]):
                    submit(task, len(batch))
            if not flying and not inquest.suspects:
                return
            writer.save(if_due=True)
            if time.monotonic() - polled > SAVE_SECONDS:  # a cluster can grow and shrink
                capacity, polled = executor.capacity, time.monotonic()
            try:
                future = finished.get(timeout=0.2) if flying else None
            except queue.Empty:
                future = None
            if future is None:
                advance(0)
                continue
            task, count = flying.pop(future)
            try:
                output = executor.result(future)
            except WorkerDied:
                if count:
                    inquest.suspects.append(task)
                    continue
                output = Output(inquest.died_alone(task), [], 0)
            if count:
                joined = max(
                    1, min(2 * joined, int(count * TASK_SECONDS / (output.seconds + 1e-6)))
                )
            writer.add(output)
            if capacity == 1 and output.seconds > SAVE_SECONDS / 2:
                writer.save()  # nothing else can while the next task runs in this process
            advance(len(output.rows))
    finally:
        writer.save()
