"""`omigauge replay`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from omigauge.analysis.tables import scored_cells
from omigauge.api.execution import Design, PathLike
from omigauge.errors import InputError
from omigauge.memory import Memory
from omigauge.render.progress import Messenger
from omigauge.strategies import host
from omigauge.study.executors import one_blas_thread
from omigauge.study.file import load, matching
from omigauge.study.folder import Folder
from omigauge.study.job import Job, study_job
from omigauge.study.planning import find_cases, plan_job
from omigauge.study.scoring import evaluate
from omigauge.study.store import METRICS
from omigauge.validation import suggest

INPUTS = (
    "A run folder keeps no data files and no plug-ins. Move it only together with them, and pass "
    "objects to `omigauge.replay` as `plugins=`, as they were passed to the run."
)


def replay(
    folder: PathLike,
    *,
    strategy: str | None = None,
    replicate: int | None = None,
    levels: Mapping[str, Any] | None = None,
    plugins: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Repeat one fit in this process, and give its scores or raise its error. Stores nothing.

    It is the first failed fit that the arguments allow or, if none failed, the first fit.
    """
    place = Folder(Path(folder))
    design = place.design()
    if design["about"]["kind"] == "oracle":
        raise InputError(f"{folder} holds the oracle's answers, and no fit to replay")
    i, name, replicate = _choose(design, place, strategy, replicate, levels or {})
    labels = design["cells"][i]["labels"]
    where = "".join(f", {axis} = {level}" for axis, level in labels.items())
    stored, say = design["lineups"][design["cells"][i]["lineup"]], Messenger(quiet=False).say
    with host.foreground(), one_blas_thread():
        try:
            cell = _job(design, place.path, _owner(stored, name), plugins).cells[i]
        except InputError as error:
            raise InputError(f"{error}\n{INPUTS}") from None
        if cell.source.key != design["cells"][i]["key"]:
            raise InputError(f"the data of {folder} have changed since it ran; run it again")
        say(f"Replaying {name}, replicate {replicate}{where}.")
        if cell.lineup.entries[name].key not in {entry["key"] for entry in stored["entries"]}:
            say(f"{name} has changed since the run, so its scores may differ from those stored.")
        split = cell.source.split(replicate, Memory())
        [row] = evaluate(split, [cell.lineup.entries[name]], catch=False)
    scores = {metric: row[metric] for metric in METRICS if metric in row}
    return pd.DataFrame([labels | {"strategy": name, "replicate": replicate} | scores])


def _choose(
    design: Design,
    folder: Folder,
    strategy: str | None,
    replicate: int | None,
    levels: Mapping[str, Any],
) -> tuple[int, str, int]:
    if replicate is not None and not 0 <= replicate < design["about"]["replicates"]:
        last = design["about"]["replicates"] - 1
        raise InputError(f"--replicate is {replicate}; this run has 0 to {last}")
    cells = scored_cells(design, folder)
    allowed = matching([cell.labels for cell in cells], levels)
    fits = [(i, name) for i in allowed for name in cells[i].scores if strategy in (None, name)]
    if not fits:
        known = cells[allowed[0]].scores
        raise InputError(
            f'--strategy "{strategy}" is not in this run; {suggest(str(strategy), known)}'
        )
    for i, name in fits:
        failed = cells[i].scores[name].failed
        if failed.any() if replicate is None else failed[replicate]:
            return i, name, int(failed.argmax()) if replicate is None else replicate
    return *fits[0], replicate or 0


def _owner(lineup: Design, name: str) -> str:
    """The strategy that a fit is, or is a baseline of."""
    needing = [c for c in lineup["comparisons"] if name in (c["entry"], *c["rivals"], *c["guards"])]
    return str(needing[0]["strategy"])


def _job(design: Design, folder: Path, strategy: str, plugins: Mapping[str, Any] | None) -> Job:
    """Of that strategy alone: the others' plug-ins need not be there."""
    if "inputs" not in design:
        start = folder / design["origin"]
        study = load(design["about"]["study"], folder=start, strategies=[strategy])
        if "cases" in design:
            sizes = [case["sizes"] for case in design["cases"]]
            return plan_job(find_cases(study, design["levels"], plugins), sizes)
        return study_job(study, plugins, design.get("additions", ()))
    from omigauge.api.compare import job_for
    from omigauge.data import dataset

    def located(given: Any) -> Any:
        if given is False:
            raise InputError(f"{folder} was run on objects in memory, which it does not keep")
        if isinstance(given, dict):
            return {name: located(value) for name, value in given.items()}
        return given and folder / given

    inputs = design["inputs"]
    data = dataset.load(located(inputs["blocks"]), located(inputs["outcome"]), **design["reading"])
    declared = plugins or located(inputs["plugins"] or None)
    return job_for(data, declared, **design["choices"] | {"strategies": [strategy]})
