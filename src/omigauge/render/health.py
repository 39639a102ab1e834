"""Checks and failed fits."""

from collections.abc import Iterator, Sequence

import pandas as pd

from omigauge.render.document import Caution, Code, Note, Part, Table
from omigauge.render.view import CELL, View, left_out, records
from omigauge.render.wording import count, fixed, general, listed, places, shortened

FAILED_FITS = "failed fits"
MOST_CHECKS, MOST_MESSAGES, LONGEST_MESSAGE = 25, 12, 600


def health(view: View) -> Iterator[str]:
    """The sentences. A failed fit is told once, not again as a failed check."""
    checks, failures = view.tables["checks"], view.tables["failures"]
    failed = checks[~checks["passed"].astype(bool) & (checks["check"] != FAILED_FITS)]
    if len(failed):
        kinds = listed(list(failed["check"].unique()))
        yield Caution(
            f"{len(failed):,} of {count(len(checks), 'check')} did not pass: {kinds}. "
            "See checks.csv before relying on the verdicts."
        )
    if len(failures):
        names = listed(list(failures["strategy"].unique()))
        yield Caution(
            f"{count(failures['failed'].sum(), 'fit')} failed ({names}); means and verdicts leave "
            "those out. failures.csv has each error, with a command to replay it."
        )
    if len(checks) and not len(failed):
        if len(failures):
            yield "Every other check passed."
        else:
            yield f"{count(len(checks), 'check')} ran and passed, and no fit failed."


def checks_and_failures(view: View) -> Iterator[Part]:
    checks = view.table("checks")
    if len(checks):
        if not view.about.data:
            yield (
                "Each check sets what the study asks for beside what the drawn data show, pooled "
                "over replicates. A correct run raises a false alarm in under 1 run in 100."
            )
        yield _by_kind(checks)
        if len(failed := checks[~checks["passed"].astype(bool)]):
            yield _failed_checks(view, failed)
    yield from _failures(view)


def _numbers(target: float, realised: float, allowed: float) -> list[str]:
    if not allowed > 1e-8:
        return [general(target), general(realised), "0"]
    digits = places(allowed / 4)
    return [fixed(value, digits) for value in (target, realised, allowed)]


def _by_kind(checks: pd.DataFrame) -> Table:
    miss = ((checks["realised"] - checks["target"]).abs() / (checks["allowed"] + 1e-12)).fillna(0)
    worst = checks.loc[miss.groupby(checks["check"], sort=False).idxmax()]
    passed = checks["passed"].astype(bool).groupby(checks["check"]).agg(["sum", "size"])
    rows = [
        [
            row["check"],
            "{:,} of {:,}".format(*passed.loc[row["check"]]),
            row["subject"],
            *_numbers(row["target"], row["realised"], row["allowed"]),
        ]
        for row in records(worst)
    ]
    header = ["check", "passed", "furthest from target", "target", "realised", "allowed"]
    note = (
        "One line for each kind of check, with its worst case; checks.csv has them all. "
        "Allowed is the largest difference that passes."
    )
    return Table("Checks", header, rows, [header[1], *header[3:]], note)


def _failed_checks(view: View, failed: pd.DataFrame) -> Table:
    rows: list[Sequence[str] | str] = []
    shown = failed.head(MOST_CHECKS)
    for cell, own in shown.groupby(CELL):
        rows += [view.label(cell)] * bool(view.columns)
        rows += [
            [r["check"], r["subject"], *_numbers(r["target"], r["realised"], r["allowed"])]
            for r in records(own)
        ]
    header = ["check", "subject", "target", "realised", "allowed"]
    note = left_out("checks", failures=(len(shown), len(failed)))
    return Table("Checks that did not pass", header, rows, header[2:], note)


def _failures(view: View) -> Iterator[Part]:
    failures = view.table("failures")
    totals = failures.groupby("error", sort=False)["failed"].sum()
    shown = totals.sort_values(ascending=False, kind="stable").head(MOST_MESSAGES)
    for message, total in shown.items():
        own = failures[failures["error"] == message]
        where = f" in {count(own[CELL].nunique(), 'cell')}" * bool(view.columns)
        yield Caution(
            f"{count(total, 'fit')} of {listed(list(own['strategy'].unique()))} failed{where}: "
            + shortened(str(message), LONGEST_MESSAGE)
        )
        yield Code(own["replay"].iloc[0])
    if note := left_out("failures", messages=(len(shown), len(totals))):
        yield Note(note)
