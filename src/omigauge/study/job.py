"""A job: the cells to run, each with its source and its fits, and the work of one task."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from omigauge.errors import naming
from omigauge.identity import digest
from omigauge.memory import BUDGET, Memory
from omigauge.strategies.lineup import Entry, Lineup, Strategy, lineup
from omigauge.study.file import Cell, Study
from omigauge.study.grid import Level
from omigauge.study.real import STRESS, Cohort, Real
from omigauge.study.roster import Roster
from omigauge.study.scoring import Row, evaluate
from omigauge.study.simulated import Simulated
from omigauge.study.source import Source
from omigauge.version import NUMERICAL_VERSION

CHECKS = ""  # stands among a unit's names for the checks of its data
CHECKS_KEY = digest("checks", NUMERICAL_VERSION)

Additions = Sequence[tuple[Sequence[str], Sequence[str]]]


def row_key(source_key: str, entry_key: str) -> str:
    return f"{source_key}-{entry_key}"


@dataclass(frozen=True, eq=False)
class Arm:
    """A cell, ready to run."""

    labels: dict[str, Level]
    source: Source
    lineup: Lineup

    @property
    def names(self) -> tuple[str, ...]:
        """Of all that a replicate stores."""
        return (*self.lineup.entries, *[CHECKS] * self.source.checked)

    def key(self, name: str) -> str:
        entry_key = CHECKS_KEY if name == CHECKS else self.lineup.entries[name].key
        return row_key(self.source.key, entry_key)


class Unit(NamedTuple):
    """Some fits of one replicate of one cell."""

    replicate: int
    cell: int
    names: tuple[str, ...]


class Output(NamedTuple):
    rows: list[Row]
    checks: list[Row]
    seconds: float


@dataclass(frozen=True, eq=False)
class Job:
    cells: list[Arm]
    memory: int = BUDGET  # bytes of work that a replicate may remember

    @cached_property
    def entries(self) -> list[Entry]:
        lineups = {id(cell.lineup): cell.lineup for cell in self.cells}
        return [entry for made in lineups.values() for entry in made.entries.values()]

    def warm(self) -> None:
        """Compile the kernels, or load them, once and not in every worker at the same time."""
        if any(entry.on_path_solver for entry in self.entries):
            from omigauge.solvers.path import warm

            for family in {cell.source.family for cell in self.cells}:
                warm(family)

    def perform(self, units: Sequence[Unit]) -> Output:
        began, rows, checks = time.perf_counter(), [], []
        for replicate, together in groupby(units, key=lambda unit: unit.replicate):
            memory = Memory(self.memory)
            for unit in together:
                cell = self.cells[unit.cell]
                entries = [cell.lineup.entries[name] for name in unit.names if name != CHECKS]
                with np.errstate(all="ignore"):  # a score that is not finite is a failed row
                    split = cell.source.split(replicate, memory)
                    results = evaluate(split, entries)
                for entry, row in zip(entries, results, strict=True):
                    rows.append(self.row(unit, entry.name, row))
                if CHECKS in unit.names and split.checks:
                    checks.append(self.row(unit, CHECKS, split.checks()))
                del split  # before the next one is drawn
        return Output(rows, checks, time.perf_counter() - began)

    def row(self, unit: Unit, name: str, values: Row) -> Row:
        key = self.cells[unit.cell].key(name)
        return {"key": key, "replicate": unit.replicate, "strategy": name, **values}


def source_of(cell: Cell) -> Simulated:
    s = cell.settings
    return Simulated(cell.population, cell.files, s.seed, s.n_train, s.n_test, s.folds)


def study_job(
    study: Study, plugins: Mapping[str, Any] | None = None, additions: Additions = ()
) -> Job:
    """`plugins` are objects, by the names that `strategies` uses."""
    lineups: dict[str, Lineup] = {}
    cells = []
    for cell in study.cells:
        source, s = source_of(cell), cell.settings
        if (
            key := digest(s.strategy, source.blocks, source.incomplete, source.family.name)
        ) not in lineups:
            roster = Roster(s.strategy, study.folder, plugins or {})
            with naming(study.origin):
                strategies = roster.strategies(s.strategies, source.family.name)
                lineups[key] = lineup(strategies, source.blocks, additions, source.incomplete)
        cells.append(Arm(cell.labels, source, lineups[key]))
    return Job(cells)


def each_to_the_rest(blocks: Sequence[str]) -> Additions:
    return [([name], [other for other in blocks if other != name]) for name in blocks]


def cohort_job(
    cohort: Cohort, strategies: Sequence[Strategy], clinical: str | None, stress: bool
) -> Job:
    blocks = list(cohort.values)
    additions = list(each_to_the_rest(blocks))
    if clinical:
        omics = [name for name in blocks if name != clinical]
        additions += [(added, [clinical]) for added in (*([name] for name in omics), omics)]
    as_given = {"stressed": "(none)", "added_noise": 0.0} if stress else {}
    cells = [Arm(as_given, Real(cohort), lineup(strategies, blocks, additions))]  # type: ignore[arg-type]
    if stress:
        plain = lineup(strategies, blocks)
        cells += [
            Arm({"stressed": name, "added_noise": noise}, Real(cohort, name, noise), plain)
            for name in blocks
            for noise in STRESS
        ]
    return Job(cells)
