"""The command line: arguments only. Each command imports what it needs, so `--help` is instant."""

import gc
import os
import signal
import sys
import time
import traceback
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from omigauge.errors import InputError, RunError
from omigauge.study.limits import MAX_REPLICATES
from omigauge.version import VERSION

if TYPE_CHECKING:
    from omigauge.api.result import Result

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Study = Annotated[str, Argument(metavar="STUDY", help="A study file, or a built-in's name.")]
Folder = Annotated[Path, Argument(metavar="DIR", help="A run folder.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="The run folder. [default: runs/NAME]")]
Replicates = Annotated[int | None, Option(metavar="N", help="Replaces the study's number.")]
Jobs = Annotated[int | None, Option(metavar="N", help="Worker processes. [default: every core]")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]
Retry = Annotated[bool, Option("--retry-failed", help="Fit the failed rows again.")]
Levels = Annotated[
    list[str] | None, Option("--set", metavar="AXIS=LEVEL", help="Choose a cell; once per axis.")
]


def _named(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, show_default=False)


Blocks = Annotated[list[str], _named("NAME=FILE", "A block's table; once per block. Or one .h5mu.")]
Outcome = Annotated[Path | None, _named("FILE", "The table that holds the outcome.")]
Column = Annotated[str | None, _named("NAME", "The outcome's column; with --event, the time.")]
Event = Annotated[str | None, _named("NAME", "The column that says whether the event occurred.")]
Groups = Annotated[str | None, _named("NAME", "A column of groups that folds must keep whole.")]
Kind = Annotated[str | None, _named("TYPE", "continuous, binary, multiclass or survival.")]
Positive = Annotated[str | None, _named("CLASS", "Set this class against the rest.")]
Assay = Annotated[
    list[str] | None, _named("NAME=ASSAY", "gaussian, counts, intensity, proportion or binary.")
]
SamplesIn = Annotated[list[str] | None, _named("NAME=WHERE", "rows or columns.")]
IdColumn = Annotated[list[str] | None, _named("NAME=COLUMN", "The column of sample ids.")]
Sheet = Annotated[list[str] | None, _named("NAME=SHEET", "The sheet of a workbook.")]
Decimal = Annotated[list[str] | None, _named("NAME=MARK", "The decimal mark.")]
Repeats = Annotated[str | None, _named("HOW", "What to do with repeated sample ids.")]
SampleType = Annotated[str | None, _named("CODE", "The TCGA sample type to keep, such as 01.")]
Missing = Annotated[list[str] | None, _named("TEXT", "A further spelling of a missing value.")]
Exclude = Annotated[list[str] | None, _named("FEATURE", "Leave a feature out.")]
BY_TABLE = ("assay", "samples_in", "id_column", "sheet", "decimal")


def _pairs(flag: str, given: list[str] | None) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in given or ():
        name, equals, value = text.partition("=")
        if not (name and equals and value):
            raise InputError(f"{flag} {text}: write it as NAME=VALUE")
        if name in pairs:
            raise InputError(f"{flag} gives {name} twice; give it once")
        pairs[name] = value
    return pairs


def _inputs(arguments: dict[str, Any]) -> dict[str, Any]:
    """A command's arguments, with the repeated NAME=VALUE ones as dicts and the unset left out."""
    given = {name: value for name, value in arguments.items() if value is not None}
    for name in given.keys() & BY_TABLE:
        given[name] = _pairs(f"--{name.replace('_', '-')}", given[name])
    block = given.pop("block")
    whole = len(block) == 1 and "=" not in block[0] and block[0].endswith(".h5mu")
    return given | {"blocks": block[0] if whole else _pairs("--block", block)}


def _show(result: "Result") -> None:
    from omigauge.render.terminal import console, show

    show(result.results, console())
    if result.folder:
        print(f"\nReport: {result.folder / 'report.html'}")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"omigauge {VERSION}")
        raise typer.Exit


@app.callback()
def omigauge(
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    """Does combining omics blocks predict better than the best single block, when, and why?"""


@app.command()
def run(
    study: Study,
    out: Out = None,
    replicates: Replicates = None,
    strategies: Annotated[
        list[str] | None, Option("--strategy", metavar="NAME", help="Replaces the study's list.")
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    precision: Annotated[
        float | None, _named("WIDTH", "Add replicates until every gain's interval is narrower.")
    ] = None,
    max_replicates: Annotated[
        int, Option(metavar="N", help="The cap for --precision.")
    ] = MAX_REPLICATES,
    retry_failed: Retry = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Say what it would cost, and stop.")] = False,
) -> None:
    """Run a study, or go on with one, and give its verdicts."""
    from omigauge.study.file import load

    # A bad study is refused before the numerical libraries load.
    loaded = load(study, replicates=replicates, strategies=strategies)
    from omigauge.api import run as api

    if dry_run:
        api.forecast(loaded, out, replicates=replicates, strategies=strategies, jobs=jobs)
        return
    limits: dict[str, Any] = {"precision": precision, "max_replicates": max_replicates}
    how: dict[str, Any] = {"jobs": jobs, "scheduler": scheduler, "retry_failed": retry_failed}
    _show(api.run(loaded, out, replicates=replicates, strategies=strategies, **limits, **how))


@app.command()
def oracle(
    study: Study,
    out: Annotated[Path | None, _named("DIR", "Also write the tables and a report.")] = None,
) -> None:
    """Give a study's population answers at once, with no fitting."""
    from omigauge.study.file import load

    loaded = load(study)
    from omigauge.api.oracle import oracle

    _show(oracle(loaded, out))


@app.command()
def simulate(
    study: Study,
    out: Annotated[Path, _named("DIR", "The folder to write.")],
    replicate: Annotated[int, Option(metavar="R", help="Counted from 0.")] = 0,
    levels: Levels = None,
    h5mu: Annotated[bool, Option("--h5mu", help="Also write train.h5mu and test.h5mu.")] = False,
) -> None:
    """Write one replicate's data as CSV files."""
    from omigauge.api.simulate import write_simulation

    chosen = _pairs("--set", levels)
    cell = write_simulation(study, out, replicate=replicate, levels=chosen, h5mu=h5mu)
    where = "".join(f", {axis} = {level}" for axis, level in cell.items())
    print(f"Wrote replicate {replicate}{where} to {out}.")


@app.command()
def init(
    name: Annotated[str | None, Argument(help="What to write. Without it, list them.")] = None,
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write in.")] = Path(),
) -> None:
    """List the built-in studies and plug-in examples, or write one out to edit."""
    import textwrap

    from omigauge.api.init import descriptions, init

    if name:
        path = init(name, out)
        print(f"Wrote {path}. Run it with: omigauge run {path}")
        return
    for starter, description in descriptions().items():
        print(textwrap.fill(f"{starter:20}{description}", 100, subsequent_indent=" " * 20))


@app.command()
def report(
    folder: Folder,
    latex: Annotated[str | None, _named("TABLE", "Print this table as LaTeX instead.")] = None,
) -> None:
    """Make a run's tables and report again, with no fitting."""
    from omigauge.api.report import read, report

    if latex:
        print(read(folder).latex(latex))
    else:
        _show(report(folder))


@app.command()
def replay(
    folder: Folder,
    strategy: Annotated[str | None, _named("NAME", "As in the tables.")] = None,
    replicate: Annotated[int | None, _named("R", "Counted from 0.")] = None,
    levels: Levels = None,
) -> None:
    """Repeat one fit in the foreground, with its traceback: by default the first that failed."""
    from omigauge.api.replay import replay
    from omigauge.strategies.problem import FitError

    try:
        row = replay(folder, strategy=strategy, replicate=replicate, levels=_pairs("--set", levels))
    except FitError as error:  # Its message and notes hold the cause, and our frames would hide it.
        traceback.print_exception(error, limit=0)
        raise typer.Exit(1) from None
    print(row.iloc[0].to_string())


@app.command()
def compare(
    block: Blocks,
    outcome: Outcome = None,
    column: Column = None,
    event: Event = None,
    groups: Groups = None,
    type: Kind = None,
    positive: Positive = None,
    strategies: Annotated[
        list[str] | None, Option("--strategy", metavar="NAME", help="Once per strategy.")
    ] = None,
    plugins: Annotated[
        Path | None, _named("FILE", "A TOML file of [strategy.NAME] tables.")
    ] = None,
    clinical: Annotated[str | None, _named("NAME", "Also give the gain over this block.")] = None,
    stress: Annotated[bool, Option("--stress", help="Add noise to each block in turn.")] = False,
    splits: Annotated[int | None, _named("N", "A multiple of 5. [default: 25]")] = None,
    margin: Annotated[
        float | None, _named("GAIN", "The least that matters. [default: 0.005]")
    ] = None,
    seed: Annotated[int | None, _named("N", "Of the splits. [default: 0]")] = None,
    out: Annotated[
        Path | None, _named("DIR", "The run folder. [default: runs/compare-COLUMN]")
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    retry_failed: Retry = False,
    assay: Assay = None,
    samples_in: SamplesIn = None,
    id_column: IdColumn = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
    repeats: Repeats = None,
    sample_type: SampleType = None,
    missing: Missing = None,
    exclude: Exclude = None,
    precision: Annotated[float | None, Option(hidden=True)] = None,
) -> None:
    """Give the same verdicts on your own tables."""
    arguments = _inputs(locals())
    from omigauge.api.compare import compare

    _show(compare(**arguments))


@app.command()
def calibrate(
    block: Blocks,
    out: Annotated[Path, _named("FILE", "The study file to write. Loadings go beside it.")],
    outcome: Outcome = None,
    column: Column = None,
    event: Annotated[str | None, Option(hidden=True)] = None,
    groups: Annotated[str | None, _named("NAME", "A column of groups of related samples.")] = None,
    type: Annotated[str | None, _named("TYPE", "continuous or binary.")] = None,
    positive: Positive = None,
    reliability: Annotated[
        list[str] | None, _named("NAME=SHARE", "The share of variance that is not noise.")
    ] = None,
    technical: Annotated[
        list[str] | None, _named("NAME=FILE", "A second measurement of some samples.")
    ] = None,
    seed: Annotated[int | None, _named("N", "Of the study and its resamples. [default: 0]")] = None,
    assay: Assay = None,
    samples_in: SamplesIn = None,
    id_column: IdColumn = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
    repeats: Repeats = None,
    sample_type: SampleType = None,
    missing: Missing = None,
    exclude: Exclude = None,
) -> None:
    """Write a study file whose blocks resemble your pilot data."""
    arguments = _inputs(locals())
    arguments["reliability"] = _pairs("--reliability", reliability)
    arguments["technical"] = _pairs("--technical", technical)
    from omigauge.api.calibrate import calibrate

    print(f"{calibrate(**arguments)}\n\nWrote {out}. Go on with: omigauge plan {out}")


@app.command()
def plan(
    study: Study,
    out: Annotated[Path | None, _named("DIR", "The run folder. [default: runs/NAME-plan]")] = None,
    sizes: Annotated[
        str | None, _named("N,N,...", "Training sizes. [default: doublings around n_train]")
    ] = None,
    levels: Levels = None,
    strategies: Annotated[
        list[str] | None, Option("--strategy", metavar="NAME", help="Replaces the study's.")
    ] = None,
    replicates: Annotated[int | None, _named("N", "[default: as many as take minutes]")] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    retry_failed: Retry = False,
) -> None:
    """Say from what sample size each block adds to the others."""
    arguments: dict[str, Any] = locals() | {"levels": _pairs("--set", levels)}
    if sizes is not None:
        if not all(size.strip().isdecimal() for size in sizes.split(",")):
            raise InputError(f"--sizes {sizes}: write whole numbers and commas, as in 50,100,200")
        arguments["sizes"] = [int(size) for size in sizes.split(",")]
    from omigauge.api.plan import plan

    _show(plan(**arguments))


STOPPING_SECONDS = 2
_deaf_until = 0.0


def _interrupt(*_: object) -> None:
    # A second signal must not cut short the saving of what is done. A later one must be heard,
    # because Python drops an exception that is raised inside a finaliser.
    global _deaf_until
    if time.monotonic() >= _deaf_until:
        _deaf_until = time.monotonic() + STOPPING_SECONDS
        raise KeyboardInterrupt


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt)
    # Replicates are the parallel unit; idle BLAS threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app()
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except RunError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
    finally:
        gc.freeze()  # Python's last collection would add a third of a second to every command.
