"""`omigauge compare`."""

import os
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from operator import index
from pathlib import Path
from typing import Any

import numpy as np

from omigauge.api.execution import Design, Execution, PathLike
from omigauge.api.result import Result
from omigauge.api.studies import default_folder, relative_to_run
from omigauge.data.dataset import Dataset, as_texts, load
from omigauge.errors import InputError
from omigauge.identity import digest
from omigauge.strategies import folder as layout
from omigauge.strategies import host
from omigauge.study import real
from omigauge.study.design import describe_job
from omigauge.study.file import DEFAULT_STRATEGIES, MARGIN, read_document
from omigauge.study.folder import Folder, versions
from omigauge.study.job import Job, cohort_job
from omigauge.study.roster import Roster, mentioning

REPEATS = 5


def compare(
    blocks: Any,
    outcome: Any = None,
    *,
    strategies: Sequence[str] | None = None,
    plugins: Mapping[str, Any] | PathLike | None = None,
    clinical: str | None = None,
    stress: bool = False,
    splits: int = REPEATS * real.OUTER_FOLDS,
    margin: float = MARGIN,
    seed: int = 0,
    out: PathLike | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    retry_failed: bool = False,
    report: bool = True,
    quiet: bool = False,
    precision: None = None,
    **reading: Any,
) -> Result:
    """Matched verdicts on real data, from repeated 5-fold cross-validation.

    `blocks` maps names to DataFrames or files, or is a MuData. `outcome` is a DataFrame, a Series
    or a file. `reading` takes `column`, `event`, `groups` and the other options of
    `omigauge.data.dataset.load`. `plugins` maps names to objects, or is a TOML file of
    [strategy.NAME] tables. `clinical` names the block that the others must add to.
    """
    if precision is not None:
        raise InputError(
            "--precision is for simulated studies: splits of one data set overlap, so more of "
            "them cannot narrow an interval at will. Only more samples can"
        )
    if splits < real.OUTER_FOLDS or splits % real.OUTER_FOLDS:
        raise InputError(f"--splits is {splits}; write a multiple of {real.OUTER_FOLDS}")
    if not margin >= 0 or seed < 0:
        raise InputError("--margin and --seed must be 0 or above")
    splits, seed, reading = index(splits), index(seed), _plain(reading)
    folder = Path(out or default_folder(_run_name(reading)))
    Folder(folder).check("run")
    strategies = [strategies] if isinstance(strategies, str) else strategies
    choices: dict[str, Any] = {"strategies": strategies, "clinical": clinical}
    choices |= {"stress": stress, "seed": seed}
    dataset = load(blocks, outcome, **reading)
    if not quiet:
        from omigauge.render.terminal import show_account

        show_account(dataset.account)
    with host.session():
        job = job_for(dataset, plugins, **choices)
        flags = choices | reading | {"splits": splits, "margin": margin}
        inputs = {"blocks": blocks, "outcome": outcome, "plugins": plugins}

        def describe() -> Design:
            design = _describe(dataset, job, splits, clinical)
            design["about"] |= {"margin": margin, "command": _command(inputs, flags)}
            paths = _with_paths(inputs, lambda path: relative_to_run(path, folder))
            return design | {"inputs": paths, "choices": choices, "reading": reading}

        execution = Execution(folder, jobs, scheduler, retry_failed, report, quiet)
        return execution.complete(job, splits, describe)


def _plain(reading: dict[str, Any]) -> dict[str, Any]:
    """The options as a command line gives them: JSON holds no NumPy scalar, set or Index."""
    lists = {key: as_texts(reading[key]) for key in ("missing", "exclude") if key in reading}
    words = [key for key in ("positive", "sample_type") if reading.get(key) is not None]
    return reading | lists | {key: str(reading[key]) for key in words}


def _run_name(reading: Mapping[str, Any]) -> str:
    """Each outcome has a folder of its own, so that one report does not replace another's."""
    parts = [reading.get(key) for key in ("column", "event", "positive")]
    name = "-".join(["compare", *(str(part) for part in parts if part is not None)])
    plain = "-".join(re.findall(r"\w+", name))[:60]
    return name if plain == name else f"{plain}-{digest(name)[:6]}"  # CD4+ is not CD4-


def job_for(
    dataset: Dataset,
    plugins: Mapping[str, Any] | PathLike | None,
    strategies: Sequence[str] | None,
    clinical: str | None,
    stress: bool,
    seed: int,
) -> Job:
    if isinstance(plugins, str | os.PathLike):
        tables = read_document(Path(plugins)).get("strategy")
        if not isinstance(tables, dict) or not all(isinstance(t, dict) for t in tables.values()):
            raise InputError(f"{plugins} must hold [strategy.NAME] tables")
        roster, objects = Roster(tables, Path(plugins).resolve().parent, {}), None
    else:
        roster, objects = Roster({}, Path.cwd(), plugins or {}), plugins
    d = dataset
    cohort = real.Cohort(d.blocks, d.features, d.y, d.family, d.groups, seed)
    names = mentioning(strategies or DEFAULT_STRATEGIES, objects)
    real.check_cohort(cohort, d.classes, clinical)
    return cohort_job(cohort, roster.strategies(names, d.family), clinical, stress)


def _describe(dataset: Dataset, job: Job, splits: int, clinical: str | None) -> Design:
    source = job.cells[0].source
    assert isinstance(source, real.Real)
    cohort = source.cohort
    outcome = layout.outcome_columns(dataset.y, dataset.family)
    if dataset.classes:
        outcome = {"outcome": np.array(dataset.classes)[outcome["outcome"]]}
    data = {
        "samples": len(dataset.samples),
        "family": dataset.family,
        "classes": dataset.classes,
        "groups": None if dataset.groups is None else len(np.unique(dataset.groups)),
        "outer_folds": real.OUTER_FOLDS,
        "inner_folds": real.INNER_FOLDS,
        "seed": cohort.seed,
        "clinical": clinical,
    }
    columns = list(job.cells[0].labels)
    about = {"name": " + ".join(dataset.blocks), "kind": "compare", "versions": versions()}
    return describe_job(job) | {
        "about": about | {"axes": {"stress": columns} if columns else {}, "data": data},
        "responses": [
            {"cell": i, "reference": 0, "block": cell.labels["stressed"]}
            | {"from_noise": 0.0, "to_noise": cell.labels["added_noise"]}
            for i, cell in enumerate(job.cells)
            if i
        ],
        "cohort": {
            "account": dataset.account.to_dict("list"),
            "samples": {layout.ID_COLUMN: dataset.samples}
            | {name: values.tolist() for name, values in outcome.items()},
            "features": dataset.features,
            "held_out": [cohort.rows(replicate)[1].tolist() for replicate in range(splits)],
        },
    }


def _with_paths(given: Any, spell: Callable[[Path], str]) -> Any:
    """The inputs as JSON. One that is not a file becomes False: it cannot be had again."""
    if isinstance(given, Mapping):
        return {name: _with_paths(value, spell) for name, value in given.items()}
    if isinstance(given, str | os.PathLike):
        return spell(Path(given))
    return None if given is None else False


def _command(inputs: dict[str, Any], flags: dict[str, Any]) -> str:
    """The command line that gives the same run, with a placeholder for a table in memory."""
    paths = _with_paths(inputs, str)
    files = {"block": paths["blocks"] or "FILE", "outcome": paths["outcome"]}
    if isinstance(paths["plugins"], str):
        files["plugins"] = paths["plugins"]
    words = ["omigauge", "compare"]
    for name, value in (files | flags).items():
        flag = "--strategy" if name == "strategies" else f"--{name.replace('_', '-')}"
        if isinstance(value, Mapping):
            value = [f"{key}={setting or 'FILE'}" for key, setting in value.items()]
        if value is True:
            words.append(flag)
        elif value is not None and (value is not False or name == "outcome"):
            for one in value if isinstance(value, list | tuple) else [value]:
                words += [flag, "FILE" if one is False else str(one)]
    return shlex.join(words)
