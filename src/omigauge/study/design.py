"""The design of a run: all that its tables need besides the rows, as plain JSON values.

It is stored in the run folder, so that `report` imports no plug-in and reads no input.
"""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from omigauge.identity import digest
from omigauge.strategies.lineup import Lineup
from omigauge.study import pairings
from omigauge.study.file import Study
from omigauge.study.job import CHECKS_KEY, Job, source_of
from omigauge.study.population import Answers
from omigauge.study.simulated import Simulated

Record = dict[str, Any]


def describe_job(job: Job) -> Record:
    lineups = {id(cell.lineup): cell.lineup for cell in job.cells}
    position = {identity: i for i, identity in enumerate(lineups)}
    return {
        "checks_key": CHECKS_KEY,
        "lineups": [_lineup(lineup) for lineup in lineups.values()],
        "cells": [
            {
                "labels": cell.labels,
                "key": cell.source.key,
                "lineup": position[id(cell.lineup)],
                "metric": cell.source.family.metric,
            }
            for cell in job.cells
        ],
    }


def _lineup(lineup: Lineup) -> Record:
    shown = ("name", "key", "role", "rule", "of", "blocks")
    return {
        "blocks": lineup.blocks,
        "entries": [{f: getattr(entry, f) for f in shown} for entry in lineup.entries.values()],
        "comparisons": [asdict(comparison) for comparison in lineup.comparisons],
    }


def describe_study(study: Study, job: Job | None = None, earlier: Record | None = None) -> Record:
    """Without a job, only the population answers. Those in an `earlier` design are reused."""
    if job:
        design = describe_job(job)
        design |= {
            "responses": [*pairings.along_noise(study)],
            "mirrors": [*pairings.mirrors(study)],
        }
    else:
        design = {"lineups": [], "cells": [{"labels": cell.labels} for cell in study.cells]}
    known = dict(zip(_identities(earlier), earlier["cells"], strict=False)) if earlier else {}
    identities = _identities(design)
    answers, answered = None, ""
    for i, (cell, record) in enumerate(zip(study.cells, design["cells"], strict=True)):
        if job and identities[i] in known:
            record |= known[identities[i]] | record
            continue
        source = source_of(cell)
        if answers is None or source.population_key != answered:
            answers, answered = Answers.of(source.scenario), source.population_key
        record["population"] = {
            "oracle": answers.predictors(),
            "blocks": answers.blocks(),
            "overlap": answers.overlaps(),
        }
        record["metric"] = source.family.metric
        if job:
            record |= _expectations(answers, source, job.cells[i].lineup)
    return design


def _identities(design: Record) -> list[tuple[str, str]]:
    """What each cell's answers depend on. A lineup's keys include the numerical version."""
    lineups = [digest(lineup) for lineup in design["lineups"]]
    return [(cell["key"], lineups[cell["lineup"]]) for cell in design["cells"] if lineups]


def _expectations(answers: Answers, source: Simulated, lineup: Lineup) -> Record:
    scenario, metric = answers.scenario, source.family.metric

    def gain(blocks: Sequence[str], to: str) -> float:
        bases = [to.split("+")] if to else [[name] for name in blocks]
        return answers.best(list(blocks), metric) - max(answers.best(b, metric) for b in bases)

    sides = [(lineup.entries[c.entry].blocks, c.to) for c in lineup.comparisons]
    gains = {side: gain(*side) for side in set(sides)}
    rows = source.seed, source.n_train
    splits = metric == "r2" and scenario.basis != "gaussian"
    return {
        "oracle_gains": [gains[side] for side in sides],
        "floors": [answers.floors(entry) for entry in lineup.entries.values() if splits],
        # Cells with the same signature must hold the same Z, or the same Y.
        "signatures": [
            *([block.truth_key, *rows] for block in scenario.blocks.values()),
            [scenario.outcome.key, *rows],
        ],
    }
