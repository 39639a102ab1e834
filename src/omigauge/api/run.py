"""`omigauge run`."""

from collections.abc import Mapping
from math import ceil
from pathlib import Path
from typing import Any

from omigauge.analysis.results import Results
from omigauge.api.execution import Design, Execution, Forecast, PathLike
from omigauge.api.result import Result
from omigauge.api.studies import about_study, default_folder
from omigauge.errors import InputError
from omigauge.strategies import host
from omigauge.study.design import describe_study
from omigauge.study.file import Study, StudyLike, load
from omigauge.study.folder import Folder
from omigauge.study.job import study_job
from omigauge.study.limits import MAX_REPLICATES, within_limit
from omigauge.study.roster import mentioning

# A width from fewer replicates is too rough to stop on.
FEWEST_FOR_PRECISION = 10


def run(
    study: StudyLike,
    out: PathLike | None = None,
    *,
    replicates: int | None = None,
    strategies: list[str] | None = None,
    plugins: Mapping[str, Any] | None = None,
    precision: float | None = None,
    max_replicates: int = MAX_REPLICATES,
    jobs: int | None = None,
    scheduler: Any = None,
    retry_failed: bool = False,
    report: bool = True,
    quiet: bool = False,
) -> Result:
    """Run a study, computing only what `out` (by default runs/NAME) does not hold yet.

    `study` is a file, a built-in's name or a dict. `replicates` and `strategies` replace the
    study's. `plugins` maps names to estimators or functions; one that `strategies` does not
    mention is added to it. With `precision`, replicates are added until every gain's interval is
    narrower than that, or until `max_replicates`. `scheduler` is a Dask address or `Client`.
    """
    study = with_plugins(load(study, replicates=replicates, strategies=strategies), plugins)
    folder = Path(out or default_folder(study.name))
    flags = [] if replicates is None else ["--replicates", str(replicates)]
    flags += [word for name in strategies or () for word in ("--strategy", name)]
    if precision is not None:
        if not precision > 0:
            raise InputError(f"--precision is {precision}; write a width above 0, such as 0.01")
        within_limit("replicates", max_replicates)
        flags += ["--precision", str(precision), "--max-replicates", str(max_replicates)]

    def more(results: Results) -> int:
        return replicates_for(precision, max_replicates, results) if precision else 0

    def describe() -> Design:
        earlier = Folder(folder).earlier_design()
        return about_study(study, "run", folder, *flags) | describe_study(study, job, earlier)

    with host.session():
        job = study_job(study, plugins)
        return Execution(folder, jobs, scheduler, retry_failed, report, quiet).complete(
            job,
            study.settings.replicates,
            describe,
            more,
        )


def forecast(
    study: StudyLike,
    out: PathLike | None = None,
    *,
    replicates: int | None = None,
    strategies: list[str] | None = None,
    plugins: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    quiet: bool = False,
) -> Forecast:
    """What `run` would cost, as `--dry-run` prints it. Writes nothing."""
    study = with_plugins(load(study, replicates=replicates, strategies=strategies), plugins)
    execution = Execution(out or default_folder(study.name), jobs, quiet=quiet)
    with host.session():
        return execution.forecast(study_job(study, plugins), study.settings.replicates)


def with_plugins(study: Study, plugins: Mapping[str, Any] | None) -> Study:
    listed = study.settings.strategies
    return load(study, strategies=mentioning(listed, plugins) if plugins else None)


def replicates_for(width: float, cap: int, results: Results) -> int:
    """How many replicates should bring every interval under `width`; 0 if no more are due.

    Only widths are read. Stopping on a verdict would raise its chance of being wrong.
    """
    now, verdicts = results.about.replicates, results.tables["verdicts"]
    widest = (verdicts["high"] - verdicts["low"]).max()
    if now < FEWEST_FOR_PRECISION:
        wanted = FEWEST_FOR_PRECISION
    elif widest >= width:
        wanted = min(4 * now, ceil(1.1 * now * (widest / width) ** 2))
    else:
        return 0
    return min(wanted, cap) if now < cap else 0
