"""`omigauge plan`."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

from omigauge.api.execution import Design, Execution, PathLike
from omigauge.api.result import Result
from omigauge.api.run import with_plugins
from omigauge.api.studies import about_study, default_folder
from omigauge.errors import InputError
from omigauge.strategies import host
from omigauge.study import effort
from omigauge.study.file import StudyLike, load
from omigauge.study.planning import describe_plan, find_cases, plan_job


def plan(
    study: StudyLike,
    out: PathLike | None = None,
    *,
    sizes: Sequence[int] | None = None,
    levels: Mapping[str, Any] | None = None,
    replicates: int | None = None,
    strategies: list[str] | None = None,
    plugins: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    retry_failed: bool = False,
    report: bool = True,
    quiet: bool = False,
) -> Result:
    """From what sample size does each block add to the others?

    `sizes` are the training sizes: by default the levels of an n_train axis, or doublings around
    n_train. `levels` chooses cells of a grid. `replicates` is by default as many of the study's as
    take a few minutes. The rest is as in `run`; `out` is by default runs/NAME-plan.
    """
    if sizes is not None:
        if not all(isinstance(n, Integral) for n in sizes):
            raise InputError(f"sizes must be whole numbers, as in [50, 100, 200]; found {sizes}")
        sizes = [int(n) for n in sizes]
    study = with_plugins(load(study, replicates=replicates, strategies=strategies), plugins)
    folder = Path(out or default_folder(f"{study.name}-plan"))
    chosen = {axis: str(level) for axis, level in (levels or {}).items()}
    with host.session():
        cases = find_cases(study, chosen, plugins)
        by_case, affordable = effort.choose(cases, sizes, study.settings.replicates)
        count, job = replicates or affordable, plan_job(cases, by_case)

        def describe() -> Design:
            flags = ["--replicates", str(replicates)] if replicates else []
            flags += ["--sizes", ",".join(map(str, sizes))] if sizes else []
            flags += [word for pair in chosen.items() for word in ("--set", "=".join(pair))]
            flags += [word for name in strategies or () for word in ("--strategy", name)]
            design = about_study(study, "plan", folder, *flags)
            design["about"]["axes"] = {column: [column] for column in cases[0].labels}
            return design | {"levels": chosen} | describe_plan(job, cases, by_case, count)

        execution = Execution(folder, jobs, scheduler, retry_failed, report, quiet)
        return execution.complete(job, count, describe)
